"""Masking for a study's recording: its models' URLs and headers, and their replies."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from toolkit.masking import credentials
from toolkit.masking.credentials import URL_USER, HeaderPairs
from toolkit.masking.fields import texts_in
from toolkit.masking.masks import ANY_MASK, MASK, replace_known
from toolkit.masking.names import names_with
from toolkit.masking.shapes import reports_an_error, shaped_secrets, without_account_ids
from toolkit.masking.texts import TextMasker

MIN_SECRET_CHARS = 8  # A shorter value would also match ordinary words in a reply.
KEPT_HEADERS = frozenset(
    {"content-type", "retry-after", "retry-after-ms", "x-openrouter-cache-status"}
    | {"x-request-id", "x-typesafe-request-id", "cf-ai-req-id"}
    | {"openai-processing-ms", "x-envoy-upstream-service-time"}
)
"""The only reply headers that a study stores."""

# A study's fingerprint covers its masked URLs and headers, so these three must never change.
_PRIVATE_SETTING = re.compile(
    r"key|token(?!s|iz)|secret|passw|auth|credential|cookie|session|sig(nature)?$|^code$"
    r"|account|organi[sz]ation|project|user(?!-agent)",
    re.IGNORECASE,
)
_URL_ACCOUNT = re.compile(r"(?:(?<=/accounts/)|(?<=gateway\.ai\.cloudflare\.com/v1/))[^/?#]+")
_URL_PARAMETER = re.compile(r"(?:(?<=[?&#])|\A)([^=&#?]++)=([^&#]*)")


def secrets_in_url(url: str) -> list[str]:
    """Return the keys and account ids in a model's URL."""
    found = [*credentials.passwords(url, []), *shaped_secrets(url), *_URL_ACCOUNT.findall(url)]
    for name, value in _URL_PARAMETER.findall(url):
        is_private = _PRIVATE_SETTING.search(re.sub("(?i)keyword|author(?!iz)", "", name))
        if is_private or names_with().is_secret(name, value):
            found.append(unquote(value))
    return [value for value in found if value != "{account_id}"]


def secrets_in_headers(headers: Iterable[tuple[str, str]]) -> list[str]:
    """Return the keys, cookies and account ids in a model's headers, or in its reply's."""
    found: list[str] = []
    for name, value in headers:
        if "cookie" in name.lower():
            found += credentials.cookie_values([(name, value)])
        elif _PRIVATE_SETTING.search(name):
            found.append(value.rpartition(" ")[2])
        else:
            found += shaped_secrets(value)
    return found


def secrets_in_setting(text: str) -> list[str]:
    """Return the secrets that a name or a shape reveals in a header's value or a JSON `body`."""
    masker = TextMasker(names_with())
    masker.mask(texts_in(text))
    return list(masker.found)


class Redactor:
    """Masks the secrets of a study's own requests, wherever they stand."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._masks = _bare_masks(secrets)

    def finds_secret_in(self, text: str) -> bool:
        return any(secret in text for secret in self._masks)

    def text(self, text: str) -> str:
        return replace_known(text, self._masks)

    def url(self, url: str) -> str:
        url = _URL_ACCOUNT.sub(MASK, URL_USER.sub(MASK, url))
        address, mark, query = url.partition("?")
        query = _URL_PARAMETER.sub(
            lambda match: f"{match[1]}={MASK}" if _PRIVATE_SETTING.search(match[1]) else match[0],
            query,
        )
        return self.text(address + mark + query)

    def request_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: MASK if _PRIVATE_SETTING.search(name) else self.text(value)
            for name, value in headers.items()
        }

    def reply(
        self, status: int | None, headers: HeaderPairs, body: str, request: bytes
    ) -> tuple[dict[str, str], str]:
        """Return the headers that a study keeps and the body, both masked.

        What the request holds is no secret, and may well be the answer.
        """
        found = [
            value
            for value in (*secrets_in_headers(headers), *shaped_secrets(body))
            if not any(
                spelling.encode(errors="replace") in request
                for spelling in _plain_and_escaped(value)
            )
        ]
        masks = self._masks | _bare_masks(found)
        body = replace_known(body, masks)
        if status is None or status >= 400 or reports_an_error(body):
            body = without_account_ids(body, request.decode(errors="replace"))
        kept = ((name.lower(), text) for name, text in headers if name.lower() in KEPT_HEADERS)
        return {name: replace_known(text, masks) for name, text in kept}, body


def _plain_and_escaped(value: str) -> tuple[str, str]:
    return value, json.dumps(value)[1:-1]


def _bare_masks(secrets: Iterable[str]) -> dict[str, str]:
    """Map each secret that is long enough to the mask with no tag."""
    long_enough = (secret for secret in secrets if len(secret) >= MIN_SECRET_CHARS)
    return {secret: MASK for secret in long_enough if not ANY_MASK.fullmatch(secret)}
