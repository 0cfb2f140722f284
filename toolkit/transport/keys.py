"""What counts as a key or an account's id: the one rule for studies, fixtures and the proxy.

A name is read by its words, so `keyword` and `max_tokens` name no key. The less a name says, the
more its value must look like a key, and most of all within what a model reads or writes.
"""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from toolkit.transport.forms import form_fields

MASK = "REDACTED"

CONTENT_FIELDS = frozenset(
    {"state", "questions", "criteria", "properties", "messages", "contents"}
    | {"answers", "choices", "candidates", "content", "content_block", "delta", "output"}
    | {"completion", "generated_text", "predictions"}
)
"""Fields that hold what a model reads or writes."""
_INPUT_FIELDS = frozenset({"input", "inputs", "prompt", "instances"})
"""So do these, at the top or beside `model`. Deeper, as in GraphQL, they may hold a sign-in."""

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
_SCORE = re.compile(r"probs?$|probabilit|logit", re.IGNORECASE)
_LETTERS = re.compile(r"[A-Za-z][a-z]{0,23}")
_MARKUP_FIELD = re.compile(
    r"<(?:[\w.-]++:)?([\w.-]++)[^<>]*+(?<!/)>\s*+(?:<!\[CDATA\[(.{1,256}?)]]>|([^<]++)(?=</))"
    r"""|\s([\w-]++)=(?:"([^"<>]++)"|'([^'<>]++)')"""
)
_SETTINGS = re.compile(r"(?:[\w -]++=[^;\n]*+(?:;|\Z))++")
_SETTING = re.compile(r"(?<![\w-])([\w-]++)=([^;\s]++)")
_PASSWORD_BEFORE_HOST = re.compile(r"""://[^\s/:?#"]*+:([^\s/?#"]+)@""")
_JSON_LINE = re.compile(r"^(?:data: ?)?(.+)", re.MULTILINE)
_ADDRESS = re.compile(r"[a-z][\w+.-]*://|/", re.IGNORECASE)
_WITH_SIGNS = re.compile(r"(?![<\[])[!-~]{8,}")  # but not a model's <|endoftext|>
_PATH = re.compile(r"~?/|[A-Za-z]:\\")
_PHRASE = re.compile(r"[A-Za-z][a-z]{0,14}([ _-][A-Za-z][a-z]{0,14})*|[A-Z]{1,15}(_[A-Z]{1,15})*")
_FLAG = re.compile(r"yes|no|true|false|on|off|none|null|0|1", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Hint(IntEnum):
    """How much a name says of its value."""

    NONE = 0
    WEAK = 1
    """Such as `azure_key`: the value must be random."""
    WITHIN = 2
    """Any name within a field such as `auth`: the value must be random, or like a password."""
    LIKELY = 3
    """Such as `share_token`, which only ends like a key: the value must be more than a word."""
    USUAL = 4
    """Such as `token`: likewise, but a random value is taken for a key."""
    SURE = 5
    """Such as `api_key` or `db_password`: any value."""


class FieldScope(IntEnum):
    """Where a field lies. Outside `PLAIN`, the reply may depend on any value."""

    PLAIN = 0
    INPUT = 1
    QUOTED = 2
    """In JSON or a form that is itself the text of a field."""
    CONTENT = 3


_PASSWORD = r"pass(word|wd|_?phrase)|pwd"
_KEY = (
    rf"{_PASSWORD}|(api|access|secret|private)_?key|(client|api|app|consumer)_?secret"
    r"|(access|refresh|id|auth|api|session|bearer)_?token"
)
_KEY_ALONE = r"secret|(proxy_)?authorization"
"""After another word these are ordinary English, as in `trade_secret`."""
_USUAL = r"token|auth|credentials?|jwt|bearer|cookie|api_?keys"
_HINTS = {
    Hint.NONE: r"(^|_)(page|next|cursor|continuation|sync|cache|idempotency|public|stop)_"
    r"(key|token)$",
    Hint.SURE: rf"((^|_)({_KEY})|^({_KEY_ALONE})|api_?key|passw(or)?d)$",
    Hint.USUAL: rf"^({_USUAL})$",
    Hint.LIKELY: rf"(token|secret|authorization|(access|secret|private)_?key|_({_USUAL}))$",
    Hint.WEAK: r"keys?$|api_?key|access_?token|secret|passw|(^|_)pass$|credential"
    r"|auth(?!or(s|ity)?(_|$))",
}


class Secret(NamedTuple):
    name: str
    value: str
    sure: bool
    """If not, it may be data that tells two requests apart."""
    hint: Hint = Hint.NONE


class BodyField(NamedTuple):
    name: str
    value: str
    hint: Hint
    scope: FieldScope = FieldScope.PLAIN


@lru_cache(maxsize=4096)
def _words_of(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", name).strip("_").lower()
    return words.removeprefix("x_")


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    words = _words_of(name)
    return next((hint for hint, rule in _HINTS.items() if re.search(rule, words)), Hint.NONE)


def is_exact(name: str) -> bool:
    """Whether the whole name is a key's, and not just its end."""
    return bool(re.fullmatch(f"{_KEY}|{_KEY_ALONE}|{_USUAL}", _words_of(name)))


def names_a_password(name: str) -> bool:
    return bool(re.search(rf"({_PASSWORD}|(^|_)pass)$", _words_of(name)))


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
    return (len(text) >= 16 and is_random(text)) or bool(_UUID.fullmatch(text))


def _is_like_a_password(text: str) -> bool:
    """Letters, digits and a sign that no id has. An address or an e-mail address is not."""
    mixed = all(re.search(kind, text) for kind in (r"[^\W\d]", r"\d", r"[!@#$%^&*?]"))
    return mixed and len(text) >= 8 and not re.search(r"\s|://|@[\w.-]+\.[A-Za-z]+$", text)


def is_a_word(text: str) -> bool:
    return text.isalpha() and len(text) < 16


def is_token(text: str) -> bool:
    return bool(_TOKEN.fullmatch(text))


def is_words(text: str) -> bool:
    if text.startswith("-----BEGIN") or (is_token(text) and " " in text):
        return False
    return bool(re.search(r"\s", text)) or is_a_word(text)


def key_in(field: BodyField, *, in_reply: bool = False) -> Secret | None:
    name, value, hint, scope = field
    if not hint or not value or MASK in value or _is_plain_data(name, value):
        return None
    if in_reply and _is_an_answer(field):
        return None
    as_text = scope >= FieldScope.QUOTED
    # A hash of a password would give it away, so it must not be taken for data.
    is_password = hint in (Hint.WITHIN, Hint.USUAL) or names_a_password(name)
    is_password = is_password and not as_text and _is_like_a_password(value)
    if hint is Hint.SURE or _words_of(name).endswith("secret"):
        found = not (as_text and is_words(value))
    elif hint >= Hint.LIKELY and not as_text:
        signed = hint is Hint.USUAL and bool(_WITH_SIGNS.fullmatch(value))
        found = (is_token(value) or signed or _is_like_a_password(value)) and not is_words(value)
    else:
        found = is_token(value) and len(value) >= 16 and is_random(value)
    if not (found or is_password):
        return None
    sure = not scope and (hint is Hint.SURE or is_password or bool(KEY_SHAPE.match(value)))
    return Secret(name, value.rpartition(" ")[2] if is_token(value) else value, sure, hint)


def _is_plain_data(name: str, value: str) -> bool:
    """A switch, a working folder or a verdict, under a name that could also be a key's."""
    words = _words_of(name)
    if words.endswith("authorization"):
        return bool(_PHRASE.fullmatch(value)) and not re.match("(?i)(bearer|basic|token) ", value)
    if words == "pwd":
        return bool(_PATH.match(value))
    return bool(_FLAG.fullmatch(value)) and (words == "secret" or not is_exact(name))


def _is_an_answer(field: BodyField) -> bool:
    """What a model wrote is a key only by an exact name, or by a vendor's shape."""
    if field.scope is FieldScope.CONTENT:
        return not is_exact(field.name) or bool(_PHRASE.fullmatch(field.value))
    return field.scope is FieldScope.QUOTED and field.hint < Hint.LIKELY


def keys_in_url(
    url: str, scope: FieldScope = FieldScope.PLAIN, *, in_reply: bool = False
) -> list[Secret]:
    values = list(map(unquote, CLOUDFLARE_ACCOUNT.findall(url)))
    for userinfo in map(unquote, URL_PASSWORD.findall(url)):
        values += [userinfo, userinfo.rpartition(":")[2]]
    is_answer = in_reply and scope is FieldScope.CONTENT
    found = [] if is_answer else [Secret("", value, not scope) for value in values]
    for name, value in URL_PARAMETER.findall(url):
        name = unquote_plus(name)
        field = BodyField(name, unquote(value), hint_in_url(name), scope)
        found += filter(None, [key_in(field, in_reply=in_reply)])
    found = [key for key in found if key.value and MASK not in key.value]
    return found + key_shapes_in(url, not scope)


def key_shapes_in(text: str, sure: bool = False) -> list[Secret]:
    # Base64 may hold Google's prefix by chance, but hardly with the length of its keys too.
    shapes = (key for key in KEY_SHAPE.findall(text) if key[0] != "A" or len(key) == 39)
    return [Secret("", key, sure, Hint.SURE) for key in shapes]


def keys_in_fields(fields: Iterable[BodyField], *, in_reply: bool = False) -> Iterator[Secret]:
    for field in fields:
        if key := key_in(field, in_reply=in_reply):
            yield key
            continue
        has_spaces = bool(re.search(r"\s", field.value))
        if not (in_reply and (has_spaces or field.scope is FieldScope.CONTENT)):
            for password in _PASSWORD_BEFORE_HOST.findall(field.value):
                if MASK not in password:
                    yield Secret("", unquote(password), not field.scope)
        if len(settings := _settings_in(field.value)) > 1:  # a connection string
            named = (BodyField(name, text, hint_of(name), field.scope) for name, text in settings)
            yield from keys_in_fields(named, in_reply=in_reply)
        elif "=" in field.value and not has_spaces:  # an address or a form
            # Whatever its field is called, a text such as "password=1" may be the question.
            is_text = field.name and not in_reply and not _ADDRESS.match(field.value)
            scope = max(field.scope, FieldScope.INPUT if is_text else FieldScope.PLAIN)
            yield from keys_in_url(field.value, scope, in_reply=in_reply)


def _settings_in(text: str) -> list[tuple[str, str]]:
    return _SETTING.findall(text) if _SETTINGS.fullmatch(text) else []


def keys_in_environment(environment: Mapping[str, str]) -> list[str]:
    def is_a_key(value: str, hint: Hint) -> bool:
        if hint >= Hint.LIKELY and (may_be_issued(value) or _is_like_a_password(value)):
            return True
        return bool(hint) and is_random(value)

    named = ((value, hint_of(name)) for name, value in environment.items())
    return [value for value, hint in named if is_a_key(value, hint) and not value.startswith("/")]


def keys_in_setting(text: str) -> list[str]:
    """Of a study's `body` or a header's value. What may well be data is left to stand."""
    found = keys_in_fields(fields_of(text))
    # A server that wants no key is given one such as "EMPTY".
    real = (key for key in found if len(key.value) >= 8 or not re.search("(?i)key|token", key.name))
    return [key.value for key in real if key.sure or may_be_issued(key.value)]


def fields_of(body: str) -> Iterator[BodyField]:
    """Each text and whole number, at any depth of JSON, a stream of JSON, a form or XML."""
    stack = [("", document, Hint.NONE, FieldScope.PLAIN) for document in _documents(body)]
    while stack:
        name, value, hint, scope = stack.pop()
        if isinstance(value, dict):
            signs_in = "user" in value or "username" in value
            for key, inner in value.items():
                if not _is_a_piece_of_text(name, key, value):
                    label = label_of(key, value)
                    below = Hint.SURE if signs_in and key == "pass" else hint_below(hint, label)
                    within = scope_below(key, value, at_top=not name)
                    stack.append((label, inner, below, max(scope, within)))
        elif isinstance(value, list):
            for place, one in enumerate(value):
                if not isinstance(one, float):
                    below = Hint.NONE if type(one) is int else hint_at(hint, place, value)
                    stack.append((name, one, below, scope))
        elif isinstance(value, str):
            if value.lstrip().startswith(("{", "[")) and (quoted := _parsed(value)):
                stack.append((name, quoted, hint, max(scope, FieldScope.QUOTED)))
            else:
                yield BodyField(name, value, hint, scope)
                if value.startswith("<") and not scope:
                    stack.append((name, _markup_fields(value), hint, FieldScope.QUOTED))
        elif type(value) is int:
            # Under a name such as `time_to_first_token`, a number is a measure.
            is_named = hint >= Hint.USUAL and scope < FieldScope.QUOTED
            yield BodyField(name, str(value), hint if is_named else Hint.NONE, scope)


def _is_a_piece_of_text(parent: str, name: str, fields: Mapping[str, object]) -> bool:
    if name != "token":
        return bool(_PIECES_OF_TEXT.search(name))
    is_a_listed_word = parent == "tokens" and bool(_LETTERS.fullmatch(str(fields[name])))
    numbers = (key for key, value in fields.items() if type(value) in (int, float))
    return is_a_listed_word or any(map(_SCORE.search, numbers))


def label_of(name: str, fields: Mapping[str, object]) -> str:
    """In {"name": "Authorization", "value": ...}, one field names the other."""
    if name.lower() == "value":
        for key, label in fields.items():
            if key.lower().endswith(("name", "key")) and _hint_as_label(label):
                return str(label)
    return name


def hint_at(parent: Hint, place: int, entries: Sequence[object]) -> Hint:
    """["x-api-key", ...] may be a name and its value, or just two names."""
    if place == 1 and len(entries) == 2:
        return max(parent, min(_hint_as_label(entries[0]), Hint.WITHIN))
    return parent


def _hint_as_label(label: object) -> Hint:
    is_a_name = isinstance(label, str) and re.fullmatch(r"[\w.-]{1,64}", label)
    return hint_of(label) if is_a_name else Hint.NONE


def hint_below(parent: Hint, name: str) -> Hint:
    """Whatever lies within a field such as `auth` may be a key."""
    if parent and names_a_password(name):
        return Hint.SURE
    if parent >= Hint.USUAL:
        return max(hint_of(name), Hint.WITHIN)
    return max(hint_of(name), Hint.WEAK if parent is Hint.LIKELY else Hint.NONE)


def scope_below(name: str, siblings: Container[str], *, at_top: bool) -> FieldScope:
    if name in CONTENT_FIELDS:
        return FieldScope.CONTENT
    is_input = name in _INPUT_FIELDS and (at_top or "model" in siblings)
    return FieldScope.INPUT if is_input else FieldScope.PLAIN


def _documents(body: str) -> list[object]:
    if (whole := _parsed(body) or form_fields(body)) is not None:
        return [whole]
    lines = [_parsed(line) or _loose_fields(line) for line in _JSON_LINE.findall(body)]
    return [*lines, _markup_fields(body)] if body.lstrip("\ufeff \r\n").startswith("<") else lines


def _markup_fields(text: str) -> list[object]:
    """The elements and attributes of XML."""
    found = (filter(None, groups) for groups in _MARKUP_FIELD.findall(text))
    return [{name: value.strip()} for name, value in found]


def _loose_fields(text: str) -> list[object]:
    """What can be made out in a page, or in JSON that was cut short."""
    fields = [{name: quoted or number} for name, quoted, number in _TEXT_FIELD.findall(text)]
    words = re.split(r"""[\s"'<>]+""", text)
    return [*fields, *(word for word in words if "=" in word or "@" in word)]


def _parsed(text: str) -> object:
    try:
        return json.loads(text)  # Unlike msgspec, it takes the -Infinity that some servers write.
    except (ValueError, RecursionError):
        return None
