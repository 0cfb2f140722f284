"""Keeping keys, cookies, account ids and user ids out of every file and message."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote, urlsplit

MASK = "REDACTED"
MIN_SECRET_CHARS = 8  # A shorter value would also match ordinary words in a reply.
MOST_IDS_IN_A_REPLY = 100

KEPT_HEADERS = frozenset(
    {"content-type", "retry-after", "retry-after-ms", "x-openrouter-cache-status"}
    | {"x-request-id", "x-typesafe-request-id", "cf-ai-req-id"}
    | {"openai-processing-ms", "x-envoy-upstream-service-time"}
)
"""The only reply headers that are stored. Request headers never are."""

_SECRET_NAME = re.compile(
    r"key|token(?!s|iz)|secret|passw|auth|credential|cookie|session|sig(nature)?$|^code$"
    r"|account|organi[sz]ation|project|user(?!-agent)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@?#]+(?=@)")
_URL_ACCOUNT = re.compile(r"(?:(?<=/accounts/)|(?<=gateway\.ai\.cloudflare\.com/v1/))[^/?#]+")
_URL_PARAMETER = re.compile(r"(?<=[?&])([^=&#]+)=([^&#]*)")
_IDENTITY_FIELD = re.compile(
    r'("(?:(?:user|account|org|organization|workspace)_?id|api_?key|(?:access|refresh)_?token)'
    r'\\*+"\s*+:\s*+)(?:(\\*+")([^"\\]+)|\d{4,}(?![\d.]))',
    re.IGNORECASE,
)
_IDENTITY_TEXT = re.compile(r"\b(?:org-|user_|proj_)(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20,}")
_HALF_HIDDEN_KEY = re.compile(r"(?<![\w-])[\w-]{3,20}\*{3,}[\w-]{2,8}")
_KEY_PAGE = re.compile(r"(?<=/keys/)[0-9a-f]{32,}")
_KEY_SHAPE = re.compile(
    r"(?<![\w-])(?:sk[-_]|gsk_|hf_|xai-|pplx-|AIza)"
    r"(?=[\w-]*?(?=[A-Za-z]*[0-9]|[a-z]+[A-Z])[A-Za-z0-9]{16})[\w-]+"
)
"""A vendor's prefix, then a random run. A key of another shape is known by its place."""


def key_shapes_in(text: str) -> list[str]:
    return _KEY_SHAPE.findall(text)


def without_key_shapes(text: str) -> str:
    return _KEY_SHAPE.sub(MASK, text)


def secrets_in_url(url: str) -> list[str]:
    found = [*_URL_ACCOUNT.findall(url), *_KEY_SHAPE.findall(url)]
    for userinfo in _URL_PASSWORD.findall(url):
        found += [userinfo, userinfo.rpartition(":")[2]]
    found += [value for name, value in _URL_PARAMETER.findall(url) if _SECRET_NAME.search(name)]
    return [unquote(value) for value in found if value != "{account_id}"]


def secrets_in_headers(headers: Iterable[tuple[str, str]]) -> list[str]:
    found = []
    for name, value in headers:
        if "cookie" in name.lower():
            cookies = value.split(";")[: 1 if name.lower() == "set-cookie" else None]
            found += [cookie.partition("=")[2].strip(' "') for cookie in cookies]
        elif _SECRET_NAME.search(name):
            found.append(value.rpartition(" ")[2])
        elif key := _KEY_SHAPE.search(value):
            found.append(key[0])
    return found


def is_credential(name: str) -> bool:
    """Whether a header or field of this name grants access, and does not merely identify."""
    return bool(re.search(r"api.?key|access.?token|secret|passw|auth(?!or$)", name, re.IGNORECASE))


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = _maskable(secrets)

    def finds_secret_in(self, text: str) -> bool:
        return any(secret in text for secret in self._secrets)

    def text(self, text: str) -> str:
        may_be_escaped = "\\" in text or "%" in text
        for secret in self._secrets:
            text = (
                _spellings(secret).sub(MASK, text) if may_be_escaped else text.replace(secret, MASK)
            )
        return text

    def url(self, url: str) -> str:
        url = _URL_ACCOUNT.sub(MASK, _URL_PASSWORD.sub(MASK, url))
        url = _URL_PARAMETER.sub(
            lambda match: f"{match[1]}={MASK}" if _SECRET_NAME.search(match[1]) else match[0], url
        )
        return self.text(url)

    def request_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: MASK if _SECRET_NAME.search(name) else self.text(value)
            for name, value in headers.items()
        }

    def reply(
        self, status: int | None, headers: list[tuple[str, str]], body: str, request: bytes
    ) -> tuple[dict[str, str], str]:
        """The headers worth keeping, and the body, both masked."""
        fields = islice(_IDENTITY_FIELD.finditer(body), MOST_IDS_IN_A_REPLY)
        found = secrets_in_headers(headers) + [field[3] or "" for field in fields]
        # A cookie that happens to equal a label must not cost us the answer.
        revealed = _maskable(
            value for value in found if value.encode(errors="replace") not in request
        )

        def masked(text: str) -> str:
            text = self.text(text)
            for value in revealed:  # These differ in every reply, too often to compile a pattern.
                text = text.replace(value, MASK)
            return text

        body = _IDENTITY_FIELD.sub(_mask_field, masked(body))
        if status != 200 or '"error"' in body:
            for pattern in (_IDENTITY_TEXT, _HALF_HIDDEN_KEY, _KEY_PAGE, _KEY_SHAPE):
                body = pattern.sub(MASK, body)
        kept = {name.lower(): value for name, value in headers if name.lower() in KEPT_HEADERS}
        return {name: masked(value) for name, value in kept.items()}, body


def _maskable(secrets: Iterable[str]) -> list[str]:
    long_enough = {s for s in secrets if MIN_SECRET_CHARS <= len(s) <= 4096 and s != MASK}
    return sorted(long_enough, key=lambda secret: (-len(secret), secret))


def _mask_field(match: re.Match[str]) -> str:
    return match[1] + (match[2] + MASK if match[2] else "0")


@lru_cache(maxsize=256)
def _spellings(secret: str) -> re.Pattern[str]:
    """Each character as itself, or escaped for JSON or for a URL."""

    def forms(char: str) -> str:
        slashes = r"\\{0,3}" if char in '/"\\' else ""
        return rf"(?:{slashes}{re.escape(char)}|(?i:\\{{1,4}}u{ord(char):04x}|%{ord(char):02x}))"

    return re.compile("".join(map(forms, secret)))
