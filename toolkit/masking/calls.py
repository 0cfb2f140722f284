"""Masking an application's request and its reply, for a test's cassette or the proxy's."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from toolkit.masking import credentials
from toolkit.masking.credentials import HeaderPairs
from toolkit.masking.fields import BodyText, prompts_in, query_texts, rewritten, texts_in
from toolkit.masking.masks import ANY_MASK, MASK, is_distinct, replace_known, tagged
from toolkit.masking.names import SecretNames
from toolkit.masking.shapes import reports_an_error, without_account_ids
from toolkit.masking.texts import TextMasker, mask_across_events

_MODEL_IN_URL = re.compile(r"/models/[^/]+:|/model/.+/(invoke|converse)|/ai/run/|/completions")
_MIN_ECHO_CHARS = 6


class CallMasker:
    """Masks one request, as `url` and `body`, and then its reply."""

    def __init__(
        self,
        url: str,
        headers: HeaderPairs,
        body: str,
        names: SecretNames,
        service_keys: Iterable[str] = (),
        issued: Mapping[str, str] | None = None,
    ) -> None:
        """Mask the request. `issued` has the mask of each secret that an earlier reply gave out."""
        self._names, self._accounts = names, list(credentials.account_values(headers))
        keys = [*service_keys, *credentials.header_keys(headers, names)]
        keys += credentials.possible_keys(headers, names)
        known = {key: tagged(key) for key in keys if _is_maskable(key)}
        known |= dict.fromkeys(filter(_is_maskable, credentials.passwords(url, headers)), MASK)
        self.issued: dict[str, str] = {}
        """The mask of each secret that the reply gave out."""
        self.lost: set[str] = set()
        """The masks in the reply whose values this request can't put back."""

        address, mark, query = url.partition("?")
        for pattern in (credentials.URL_USER, credentials.CLOUDFLARE_ACCOUNT):
            address = pattern.sub(MASK, address)
        in_query, in_body = query_texts(query), texts_in(body)
        self._is_to_a_model = bool(_MODEL_IN_URL.search(address)) or any(
            text.name == "model" for text in in_body
        )
        masker = TextMasker(names, known | dict(issued or {}), keep_sentences=self._is_to_a_model)
        if self._is_to_a_model and any(
            names.is_secret(text.name or "", text.value) for text in in_body
        ):
            masker.prompts = prompts_in(body)
        in_url = [BodyText("", address, 0, 0), *map(_signature_as_key, in_query)]
        values = masker.mask([*in_url, *in_body])
        query = rewritten(query, in_query, values[1 : len(in_url)])
        self.url = values[0] + mark + replace_known(query, masker.known)
        self.body = rewritten(body, in_body, values[len(in_url) :])
        # A tag in the reply is put back when it is played, so there even a word can be masked.
        self._known = masker.known | {
            value: mask
            for value, mask in masker.found.items()
            if mask != MASK and len(value) >= _MIN_ECHO_CHARS
        }

    def text(self, text: str) -> str:
        """Mask the request's secrets in a message."""
        return replace_known(text, self._known)

    def reply(
        self, status: int | None, headers: HeaderPairs, body: str, sent: bytes
    ) -> tuple[dict[str, str], str]:
        """Return the headers that may be stored and the body, both masked.

        `sent` is the request as it is stored. What it holds is no secret, and may be the answer.
        """
        request = sent.decode()
        cookies = {
            key: tagged(key) for key in credentials.cookie_keys(headers) if key not in request
        }
        masker = TextMasker(self._names, cookies | self._known, request=request)
        kept = _storable_headers(headers)
        in_headers = [BodyText(name, text, 0, 0) for name, text in kept.items()]
        kept = dict(zip(kept, masker.mask(in_headers)))  # first, since the body may repeat one
        unmasked, texts = body, texts_in(body)
        values = masker.mask(texts, by_name=not self._is_to_a_model)
        if texts and texts[0].name is None:
            values = mask_across_events(texts, values, masker.known)
        body = rewritten(body, texts, values)
        kept = {name: replace_known(text, masker.known) for name, text in kept.items()}
        self.lost = {
            *masker.found.values(),
            *cookies.values(),
            *([] if MASK in unmasked else [MASK]),
        }
        for value, mask in masker.found.items():
            if is_distinct(value):  # A URL that a reply gives out is sent back, and then decoded.
                self.issued |= {value: mask, unquote(value): mask}

        if (status or 0) >= 400 or (self._is_to_a_model and reports_an_error(body)):
            accounts = [*self._accounts, *credentials.account_values(headers)]
            accounts = [value for value in accounts if is_distinct(value) and value not in request]
            body = replace_known(without_account_ids(body, request), dict.fromkeys(accounts, MASK))
        return kept, body


def _storable_headers(headers: HeaderPairs) -> dict[str, str]:
    """Return the headers that are not private, with repeated ones joined."""
    kept: dict[str, str] = {}
    for name, text in ((name.lower(), text) for name, text in headers):
        if not credentials.is_private_header(name):
            kept[name] = f"{kept[name]}, {text}" if name in kept else text
    return kept


def _signature_as_key(parameter: BodyText) -> BodyText:
    """Rename a URL's signature to `key`, so that it is masked as one."""
    is_signature = re.search(r"(?i)^sig$|signature$", parameter.name or "")
    return replace(parameter, name="key") if is_signature else parameter


def _is_maskable(value: str) -> bool:
    return is_distinct(value) and not ANY_MASK.fullmatch(value)
