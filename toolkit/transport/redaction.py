"""Keeping keys, cookies, account ids and user ids out of every file and message."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from toolkit.transport import keys
from toolkit.transport.keys import KEY_SHAPE, URL_PARAMETER, URL_PASSWORD, Hint, Secret
from toolkit.transport.keys import MASK as MASK

MIN_SECRET_CHARS = 8  # A shorter value would also match ordinary words in a reply.
MOST_SPELLED_CHARS = 4096
ANY_MASK = re.compile(rf"{MASK}(-(?:[0-9a-f]{{4}}){{1,2}})?")
RANDOM_MASK = re.compile(rf"{MASK}-[0-9a-f]{{8}}")
"""Of a value that looks like a real key. One that may be words has a shorter tag."""

KEPT_HEADERS = frozenset(
    {"content-type", "retry-after", "retry-after-ms", "x-openrouter-cache-status"}
    | {"x-request-id", "x-typesafe-request-id", "cf-ai-req-id"}
    | {"openai-processing-ms", "x-envoy-upstream-service-time"}
)
"""The only reply headers that a study stores. Request headers never are."""
CLIENT_HEADERS = KEPT_HEADERS | {"location", "link", "request-id", "x-should-retry"}
"""An own cassette also stores those that steer an application's client."""

_PRIVATE_NAME = re.compile(
    r"key|token(?!s|iz)|secret|passw|auth|credential|cookie|session|sig(nature)?$|^code$"
    r"|account|organi[sz]ation|project|user(?!-agent)",
    re.IGNORECASE,
)
"""Wider than the rule for keys. It is for headers and a study's settings, which hold no data."""
_URL_ACCOUNT = re.compile(r"(?:(?<=/accounts/)|(?<=gateway\.ai\.cloudflare\.com/v1/))[^/?#]+")
_ID_FIELD = re.compile(
    rf'("{keys.ID_NAME}\\*+"\s*+:\s*+)(?:(\\*+")([^"\\]+)|(\d{{4,}})(?![\d.]))', re.IGNORECASE
)
_FAILURE = re.compile(r'"errors?"\s*+:\s*+(?:\[\s*+)?[{"]')
_MODEL_REPLY = re.compile(r'"(?:answers|choices|candidates|usage)"\s*+:')
_IN_A_FAILURE = re.compile(
    r"\b(?:org-|user_|proj_)(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20,}"  # an account's id
    r"|(?<![\w-])[\w-]{3,20}\*{3,}[\w-]{2,8}"  # a key with its middle hidden
    r"|(?<=/keys/)[0-9a-f]{32,}"  # the page that manages a key
)


def without_key_shapes(text: str) -> str:
    return KEY_SHAPE.sub(MASK, text)


def secrets_in_url(url: str) -> list[str]:
    """Of a study's URL, which is published: its keys, and whatever names an account."""
    found = [key.value for key in keys.keys_in_url(url)] + _URL_ACCOUNT.findall(url)
    for name, value in URL_PARAMETER.findall(url):
        if _PRIVATE_NAME.search(re.sub("(?i)keyword|author(?!iz)", "", name)):
            found.append(unquote(value))
    return [value for value in found if value != "{account_id}"]


def secrets_in_headers(headers: Iterable[tuple[str, str]]) -> list[Secret]:
    """One that is not `sure` may only name an account, a user or a language."""
    found = []
    for name, value in headers:
        if "cookie" in name.lower():
            for cookie in value.split(";")[: 1 if name.lower() == "set-cookie" else None]:
                value = cookie.partition("=")[2].strip(' "')
                found.append(Secret(name, value, len(value) >= 16 and keys.is_random(value)))
        elif (hint := keys.hint_of(name)) or _PRIVATE_NAME.search(name):
            value = value.rpartition(" ")[2]
            wordy = not (keys.is_random(value) or re.search(r"\d", value))  # such as a routing key
            sure = hint > Hint.WEAK or (hint is Hint.WEAK and not wordy)
            found.append(Secret(name, value, sure))
        else:
            found += keys.key_shapes_in(value, sure=True)
    return found


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


class Redactor:
    """Masks `secrets` wherever they stand, and `ids` where a service names its caller."""

    def __init__(self, secrets: Iterable[str], ids: Iterable[str] = ()) -> None:
        self._secrets, self._ids = _maskable(secrets), list(ids)
        self.revealed: list[str] = []
        """The keys that the latest reply gave out."""

    def finds_secret_in(self, text: str) -> bool:
        return any(secret in text for secret in self._secrets)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = _replaced(text, secret, MASK)
        return text

    def url(self, url: str) -> str:
        """A study's URL. Its fingerprint covers the result, so what is masked here must stay so."""
        url = _URL_ACCOUNT.sub(MASK, URL_PASSWORD.sub(MASK, url))
        address, mark, query = url.partition("?")
        query = URL_PARAMETER.sub(
            lambda match: f"{match[1]}={MASK}" if _PRIVATE_NAME.search(match[1]) else match[0],
            query,
        )
        return self.text(address + mark + query)

    def request_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: MASK if _PRIVATE_NAME.search(name) else self.text(value)
            for name, value in headers.items()
        }

    def request(self, url: str, body: str) -> tuple[str, str, "Redactor"]:
        """An application's URL and body with only their keys masked, and what masks the reply."""
        found = [*keys.keys_in_url(url), *keys.keys_in_fields(keys.fields_of(body))]
        found += keys.key_shapes_in(body)
        url, body = (_without(self.text(text), found, _telling_mask) for text in (url, body))
        echoes = [key.value for key in found if _is_distinct(key.value)]
        return _masked_account(url), body, Redactor([*self._secrets, *echoes], self._ids)

    def reply(
        self,
        status: int | None,
        headers: list[tuple[str, str]],
        body: str,
        request: bytes,
        *,
        own: bool = False,
    ) -> tuple[dict[str, str], str]:
        """The headers worth keeping, and the body, both masked.

        `request` is as it is stored. What it holds is no secret, and may well be the answer.
        `own` is for an application's call, which need not be to a model.
        """

        def is_new(value: str) -> bool:
            spellings = (value, json.dumps(value)[1:-1])
            return not any(one.encode(errors="replace") in request for one in spellings)

        body, kept = self.text(body), CLIENT_HEADERS if own else KEPT_HEADERS
        stored = {name.lower(): self.text(text) for name, text in headers if name.lower() in kept}
        fields, in_headers = list(keys.fields_of(body)), secrets_in_headers(headers)
        found = [*keys.keys_in_fields(fields), *keys.key_shapes_in(body)]
        for address in re.findall(r"[^\s<>]+", " ".join(stored.values())):
            found += keys.keys_in_url(address)
        found = [key for key in found if is_new(key.value) and not _is_prose(key.value)]
        self.revealed = [key.value for key in found if _is_distinct(key.value)]

        private = [secret.value for secret in in_headers if secret.sure]
        failed = status is None or status >= 400 or bool(_FAILURE.search(body))
        # In any other reply, an id is what the caller asked for.
        if failed or not own or _MODEL_REPLY.search(body):
            ids = set(filter(is_new, _ids_in(fields, failed)))
            body = _ID_FIELD.sub(lambda field: _masked_id(field, ids), body)
            private += [*ids, *self._ids, *(secret.value for secret in in_headers)]
        if failed:
            body = _IN_A_FAILURE.sub(lambda match: MASK if is_new(match[0]) else match[0], body)
        elif own:
            private = [value for value in private if not keys.is_a_word(value)]
        private = _maskable(filter(is_new, private))

        def masked(text: str) -> str:
            text = _without(text, found, lambda key: MASK)
            for value in private:  # These differ in every reply, too often to compile a pattern.
                text = _without_id(text, value)
            return text

        return {name: masked(text) for name, text in stored.items()}, masked(body)


def _ids_in(fields: Iterable[keys.BodyField], failed: bool) -> list[str]:
    named = (field for field in fields if re.fullmatch(keys.ID_NAME, field.name, re.IGNORECASE))
    return [field.value for field in named if failed or not field.in_content]


def _masked_id(field: re.Match[str], ids: set[str]) -> str:
    if (field[3] or field[4]) not in ids:
        return field[0]
    return field[1] + (field[2] + MASK if field[2] else "0")


def _without_id(text: str, value: str) -> str:
    if value.isdigit():  # It may stand as a number, which must stay one.
        return re.sub(rf"(?<![\d.]){value}(?!\.?\d)", "0", text)
    return text.replace(value, MASK)


def _masked_account(url: str) -> str:
    """Also when it is too short to be masked by its value, as a test's stand-in may be."""
    url = URL_PASSWORD.sub(MASK, url)
    return keys.CLOUDFLARE_ACCOUNT.sub(lambda match: match[0].removesuffix(match[1]) + MASK, url)


def _is_prose(value: str) -> bool:
    """Such as the complaint in {"password": "is too short"}."""
    return " " in value and keys.is_words(value)


def _is_distinct(value: str) -> bool:
    """Whether it can be masked wherever it stands, with no harm to other text."""
    ordinary = value.isdigit() or keys.is_a_word(value)
    return len(value) >= MIN_SECRET_CHARS and not ordinary


def _telling_mask(key: Secret) -> str:
    """What may be data gets a mask of its own, so that two requests stay two."""
    if key.sure:
        return MASK
    return f"{MASK}-{_tag(key.value)[: 8 if keys.may_be_issued(key.value) else 4]}"


@lru_cache(maxsize=4096)
def _tag(value: str) -> str:
    """Short and slow to compute, so that it is of little help in guessing the value."""
    secret = value.encode(errors="backslashreplace")
    return hashlib.pbkdf2_hmac("sha256", secret, b"toolkit mask", 20_000, 4).hex()


def _without(text: str, found: Iterable[Secret], mask_for: Callable[[Secret], str]) -> str:
    for key in sorted(set(found), key=lambda key: (-len(key.value), not key.sure, key)):
        if _is_distinct(key.value):
            text = _replaced(text, key.value, mask_for(key))
        elif key.name:
            # In JSON, in a query or a form, and in a multipart body.
            between = r'\\*"\s*:\s*(?:\[[^\]]*?)?\\*"|=|"\r\n(?:.+\r\n)*\r\n'
            place = f"({_spellings(key.name).pattern}(?:{between})(?:(?:Bearer|Basic|Token) )?)"
            value = rf"""{_spellings(key.value).pattern}(?=[\\"'&#<>\s]|\Z)"""
            text = re.sub(place + value, rf"\1{mask_for(key)}", text)
    return text


def _maskable(secrets: Iterable[str]) -> list[str]:
    long_enough = {s for s in secrets if len(s) >= MIN_SECRET_CHARS and not ANY_MASK.fullmatch(s)}
    return sorted(long_enough, key=lambda secret: (-len(secret), secret))


def _replaced(text: str, secret: str, mask: str) -> str:
    may_be_escaped = "\\" in text or "%" in text or " " in secret
    if may_be_escaped and len(secret) <= MOST_SPELLED_CHARS:
        return _spellings(secret).sub(mask, text)
    return text.replace(secret, mask).replace(json.dumps(secret)[1:-1], mask)


@lru_cache(maxsize=512)
def _spellings(secret: str) -> re.Pattern[str]:
    """Each character as itself, or escaped for JSON or for a URL."""

    def forms(char: str) -> str:
        units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
        in_url = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="surrogatepass"))
        itself = (r"\\{0,3}" if char in '/"\\' else "") + re.escape(char)
        short = {" ": r"|\+", "\n": r"|\\{1,4}n", "\r": r"|\\{1,4}r", "\t": r"|\\{1,4}t"}
        return f"(?:(?i:{in_json}|{in_url})|{itself}{short.get(char, '')})"

    return re.compile("".join(map(forms, secret)))
