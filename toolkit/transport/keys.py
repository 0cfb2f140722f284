"""What counts as a key or an account's id: the one rule for studies, fixtures and the proxy.

A name is read by its words, so `keyword` and `max_tokens` name no key. The less a name says, the
more its value must look like a key, and most of all within what a model reads or writes.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from toolkit.transport.forms import form_fields

MASK = "REDACTED"

CONTENT_FIELDS = frozenset(
    {"state", "questions", "criteria", "properties", "messages", "contents"}
    | {"answers", "choices", "candidates", "content", "content_block", "delta", "output"}
)
"""Fields that hold what a model reads or writes."""

KEY_SHAPE = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nrt]))(?:sk[-_]|gsk_|hf_|xai-|pplx-|AIza)"
    r"(?=[\w-]*?(?=[A-Za-z]*[0-9]|[a-z]+[A-Z])[A-Za-z0-9]{16})[\w-]+"
)
"""A vendor's prefix, then a random run. A key of another shape is known by its place."""
URL_PASSWORD = re.compile(r"(?<=://)[^/?#]+(?=@)")
URL_PARAMETER = re.compile(r"(?:(?<=[?&#])|\A)([^=&#?]++)=([^&#]*)")
ID_NAME = r"(?:user|account|org|organization|workspace)_?id"

CLOUDFLARE_ACCOUNT = re.compile(
    r"(?:/client/v4/accounts/|gateway\.ai\.cloudflare\.com/v1/|/accounts/(?=[^/]+/ai/))([^/?#]+)"
)
_TOKEN = re.compile(r"((Bearer|Basic|Token) )?[\w.~+/=:|-]{8,}")
_RANDOM = re.compile(r"(?![A-Z]+\b)[A-Za-z0-9]{16}|^(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])")
_TEXT_FIELD = re.compile(r'"([\w-]++)\\*+"\s*+:\s*+(?:\\*+"([^"\\]++)|(\d++))')
_PIECES_OF_TEXT = re.compile(r"logprobs|completion_probabilities", re.IGNORECASE)
"""Fields in which a `token` is a piece of a model's text."""
_JSON_LINE = re.compile(r"^(?:data: ?)?(.+)", re.MULTILINE)


class Hint(IntEnum):
    """How much a name says of its value."""

    NONE = 0
    WEAK = 1
    """Such as `azure_key`: the value must be random."""
    LIKELY = 2
    """Such as `token`: the value must be more than a word."""
    SURE = 3
    """Such as `api_key`: any value."""


_HINTS = {
    Hint.NONE: r"(^|_)(page|next|cursor|continuation|sync|cache|idempotency|public|stop)_"
    r"(key|token)$",
    Hint.SURE: r"((api|access|secret|private)_?key|pass(word|wd|_?phrase)|secret"
    r"|(access|refresh|id|auth|api|session|bearer)_?token|authorization)$",
    Hint.LIKELY: r"(token|(^|_)(auth|credentials?|jwt|bearer|pwd|cookie|api_?keys))$",
    Hint.WEAK: r"keys?$|api_?key|access_?token|secret|passw|credential|auth(?!or(s|ity)?(_|$))",
}


class Secret(NamedTuple):
    name: str
    value: str
    sure: bool
    """If not, it may be data that tells two requests apart."""


class BodyField(NamedTuple):
    name: str
    value: str
    hint: Hint
    in_content: bool


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", name).strip("_").lower()
    return next((hint for hint, rule in _HINTS.items() if re.search(rule, words)), Hint.NONE)


def hint_in_url(name: str) -> Hint:
    """Sign-in links and signed addresses have names of their own for a key."""
    if name.lower() == "key":
        return Hint.LIKELY
    signed = re.search(r"(?i)(^code|(^|[_-])sig|signature|session(_?id)?)$", name)
    return max(hint_of(name), Hint.WEAK if signed else Hint.NONE)


def is_random(text: str) -> bool:
    """Unlike the words that people put where a server wants no key, such as 'not-needed'."""
    return bool(KEY_SHAPE.search(text)) or any(map(_RANDOM.search, text.split("_")))


def may_be_issued(text: str) -> bool:
    """Random, or long and with a digit, as a UUID is."""
    return is_random(text) or (len(text) >= 16 and bool(re.search(r"\d", text)))


def is_a_word(text: str) -> bool:
    return text.isalpha() and len(text) < 16


def is_token(text: str) -> bool:
    return bool(_TOKEN.fullmatch(text))


def is_words(text: str) -> bool:
    if text.startswith("-----BEGIN") or (is_token(text) and " " in text):
        return False
    return bool(re.search(r"\s", text)) or is_a_word(text)


def key_in(field: BodyField) -> Secret | None:
    name, value, hint, in_content = field
    if not hint or not value or MASK in value:
        return None
    if hint is Hint.SURE:
        found = not (in_content and is_words(value))
    elif hint is Hint.LIKELY and not in_content:
        found = is_token(value) and not is_words(value)
    else:
        found = is_token(value) and len(value) >= 16 and is_random(value)
    if not found:
        return None
    sure = not in_content and (hint is Hint.SURE or bool(KEY_SHAPE.match(value)))
    return Secret(name, value.rpartition(" ")[2] if is_token(value) else value, sure)


def keys_in_url(url: str) -> list[Secret]:
    found = [Secret("", unquote(account), True) for account in CLOUDFLARE_ACCOUNT.findall(url)]
    for userinfo in map(unquote, URL_PASSWORD.findall(url)):
        found += [Secret("", userinfo, True), Secret("", userinfo.rpartition(":")[2], True)]
    for name, value in URL_PARAMETER.findall(url):
        name, value = unquote_plus(name), unquote(value)
        found += filter(None, [key_in(BodyField(name, value, hint_in_url(name), False))])
    return [key for key in found if key.value and MASK not in key.value] + key_shapes_in(url, True)


def key_shapes_in(text: str, sure: bool = False) -> list[Secret]:
    # Base64 may hold Google's prefix by chance, but hardly with the length of its keys too.
    shapes = (key for key in KEY_SHAPE.findall(text) if key[0] != "A" or len(key) == 39)
    return [Secret("", key, sure) for key in shapes]


def keys_in_fields(fields: Iterable[BodyField]) -> Iterator[Secret]:
    for field in fields:
        if key := key_in(field):
            yield key
        elif "=" in field.value and not re.search(r"\s", field.value):  # an address or a form
            for key in keys_in_url(field.value):
                yield key._replace(sure=key.sure and not field.in_content)


def keys_in_environment(environment: Mapping[str, str]) -> list[str]:
    named = (value for name, value in environment.items() if hint_of(name))
    return [value for value in named if is_random(value) and not value.startswith("/")]


def fields_of(body: str) -> Iterator[BodyField]:
    """Each text and whole number, at any depth of JSON, of a stream of JSON, or of a form."""
    stack = [("", document, Hint.NONE, False) for document in _documents(body)]
    while stack:
        name, value, hint, in_content = stack.pop()
        if isinstance(value, dict):
            stack += (
                (key, inner, hint_below(hint, key), in_content or key in CONTENT_FIELDS)
                for key, inner in value.items()
                if not _PIECES_OF_TEXT.search(key)
            )
        elif isinstance(value, list):
            stack += ((name, one, hint, in_content) for one in value if not isinstance(one, float))
        elif isinstance(value, str):
            if value.lstrip().startswith(("{", "[")) and (quoted := _parsed(value)):
                stack.append((name, quoted, hint, True))
            else:
                yield BodyField(name, value, hint, in_content)
        elif type(value) is int:
            yield BodyField(name, str(value), Hint.NONE, in_content)


def hint_below(parent: Hint, name: str) -> Hint:
    """Whatever lies within a field such as `auth` may be a key."""
    return max(hint_of(name), Hint.WEAK if parent >= Hint.LIKELY else Hint.NONE)


def _documents(body: str) -> list[object]:
    if (whole := _parsed(body) or form_fields(body)) is not None:
        return [whole]
    return [_parsed(line) or _loose_fields(line) for line in _JSON_LINE.findall(body)]


def _loose_fields(text: str) -> list[object]:
    """What can be made out in a page, or in JSON that was cut short."""
    fields = [{name: quoted or number} for name, quoted, number in _TEXT_FIELD.findall(text)]
    return [*fields, *(word for word in re.split(r"""[\s"'<>]+""", text) if "=" in word)]


def _parsed(text: str) -> object:
    try:
        return json.loads(text)  # Unlike msgspec, it takes the -Infinity that some servers write.
    except (ValueError, RecursionError):
        return None
