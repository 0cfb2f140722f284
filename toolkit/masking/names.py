"""Secrets that are known by the name before them."""

import re
from collections.abc import Collection, Iterator
from enum import Enum
from functools import lru_cache

from toolkit.masking.masks import ANY_MASK, LONG_CHARS, MASK
from toolkit.masking.shapes import Span

SECRET_NAMES = (
    *("password", "passwd", "passphrase", "pwd", "db_pass", "smtp_pass", "secret"),
    *("api_key", "access_key", "secret_key", "private_key"),
    *("access_token", "refresh_token", "auth_token", "api_token", "session_token"),
)
"""A name is listed if it ends in one of these, whatever its case and its separators."""

_VAGUE_NAME = re.compile(r"(?:token|key|authorization)$")
_PUBLIC_NAME = re.compile(
    r"(?:page|next|cursor|continuation|sync|cache|idempotency|public)(?:token|key)$"
)
_UNBROKEN_RUN = re.compile(r"[A-Za-z0-9]{12}")
_NO_VALUE = re.compile(r"(?i:yes|no|true|false|null|none)|\$\{.*|\{\{.*|\$[A-Z_]+|<.*>")
"""A switch, or a template's place for a value."""
_CODE = re.compile(r"[A-Za-z_.]+[(\[].*|(?:[\w.]+\.)?(?P<variable>\w+)")
_AFTER_NAME = re.compile(
    # The end of the name: its quote, a type in source code, or the attributes of an XML tag.
    r"""(?:\\*+["']\]?|:[ ]?str(?=[ ]?=)|(?:[ ][\w:]++="[^"<>]*+")++(?=>))?"""
    r"""(?:[ \t]*+(?P<sign>:=|=>|[:=](?![=:]))[ \t]*+|>\s*+(?P<tag>(?:<!\[CDATA\[)?)"""
    r"""|\s++value:[ ]++)"""
    r"""(?:(?P<quote>\\*+["'`]))?(?:(?:Bearer|Basic|Token)[ ])?"""
    r"""(?P<value>(?(quote)(?:(?!(?P=quote))(?:\\.|.))++(?=(?P=quote))"""
    r"""|(?(tag)[^<\]\n]{1,999}+(?=\s*+(?:</|\]\]>))|[^\s"'`\\<]{1,200}+)))"""
)
"""It reads only the start of an unquoted value, or a text full of names would be slow."""
_REST_OF_VALUE = re.compile(r"""[^\s"'`\\<&;]*""")
_BY_POSITION = re.compile(
    r"Bearer[ ]((?=[\w.~+/-]{20}|[A-Za-z_.~+/-]*[0-9])[\w.~+/-]{7,}[\w=]=?)"
    r"""|://[^\s/:?#"@]*+:([^\s/?#"]+)@"""
    r"|[?&](?i:sig|[\w-]*signature)=([\w%.~+/=-]{20,})"
    r"""|[Aa]uthorization[\\"':= ]+Basic[ ]([\w+/]{8,}=*)"""
)
_NAME_AT_END = re.compile(
    r"""(?:([\w-]+)(?:[\\"'\]]*|: ?str|(?: [\w:]+="[^"]*")+)\s*(?:[:=>]+|value:)\s*"""
    r"""(?:[\\"'`]*|<!\[CDATA\[)(?:(?:Bearer|Basic|Token) )?|Bearer |://[^\s/:]*:)\Z"""
)
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n#;&]|\\+n|\Z)")


class NameKind(Enum):
    OTHER = "other"
    VAGUE = "vague"
    """Such as `token` or `key`, whose value is a secret only if it is like a key."""
    LISTED = "listed"


class SecretNames:
    """The listed names, with those that a user adds."""

    def __init__(self, added: Collection[str] = ()) -> None:
        words = [re.findall(r"[^\W_]+", name.lower()) for name in (*SECRET_NAMES, *added)]
        self._endings = tuple("".join(parts) for parts in words if parts)
        last = sorted({parts[-1] for parts in words if parts} | {"authorization"})
        self._last_word = re.compile(rf"(?:{'|'.join(last)})(?![\w-])")
        self.kind = lru_cache(maxsize=4096)(self._kind)

    def _kind(self, name: str) -> NameKind:
        letters = re.sub(r"[\W_]", "", name.lower())
        if letters.endswith(self._endings):
            return NameKind.LISTED
        is_vague = _VAGUE_NAME.search(letters) and not _PUBLIC_NAME.search(letters)
        return NameKind.VAGUE if is_vague else NameKind.OTHER

    def is_secret(self, name: str, value: str) -> bool:
        """Return whether the whole value is a secret, given its name."""
        kind = self.kind(name)
        if kind is NameKind.OTHER or not value or ANY_MASK.fullmatch(value):
            return False
        return not _NO_VALUE.fullmatch(value) if kind is NameKind.LISTED else is_key_like(value)

    def announces_a_secret(self, before: str) -> bool:
        """Return whether a value that follows this text stands under a name, or is a password."""
        named = _NAME_AT_END.search(before)
        return bool(named and (not named[1] or self.kind(named[1]) is not NameKind.OTHER))

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the place of each value that follows a listed name within a text."""
        done = 0
        # Lower case changes the length of one letter, and so would move the places.
        for word in self._last_word.finditer(text.replace("İ", "I").lower()):
            if word.start() >= done and (after := _AFTER_NAME.match(text, word.end())):
                before = text[max(0, word.start() - 40) : word.end()]
                name = re.split(r"\\[nrt]|[^\w -]", before)[-1]
                name = name if word[0] == "key" else name.rpartition(" ")[2]  # as in "API key:"
                start, end = _value_span(name, after)
                if self.is_secret(name, text[start:end]):
                    is_cut = end == after.end() and not after["quote"] and after["tag"] is None
                    rest = _REST_OF_VALUE.match(text, end) if is_cut else None
                    yield start, (done := rest.end() if rest else end)


def _value_span(name: str, after: re.Match[str]) -> Span:
    """Return the place of the value. It is empty where a sentence or source code goes on."""
    start, value = after.start("value"), after["value"]
    if after["quote"] or after["tag"] is not None:
        return start, start + len(value.rstrip())
    if after["sign"] == "=":  # The next setting of a query or of a connection string may follow.
        value = re.split(r"[&;,](?=[\w ]+=|$)|;(?=\w+$)", value)[0]
    value = value.rstrip(",;:.)]}")
    end = start + len(value)
    is_prose = after["sign"] != "=" and value.isalpha() and not _LINE_END.match(after.string, end)
    code = _CODE.fullmatch(value)  # such as getpass(), settings.API_KEY or a type
    is_code = code and (code["variable"] or name).lower() in (name.lower(), "str", "string")
    is_none = is_prose or is_code or len(value) < 3 or value.startswith("-----")
    return start, start if is_none else end


def is_key_like(value: str) -> bool:
    """Return whether a value is long, and is no path or phrase of short words."""
    return len(value) >= LONG_CHARS and " " not in value and bool(_UNBROKEN_RUN.search(value))


def positioned_spans(text: str) -> Iterator[Span]:
    """Yield the place of what follows `Bearer`, and of a URL's password or signature."""
    for match in _BY_POSITION.finditer(text):
        value = match[match.lastindex or 0]
        if not value.startswith(MASK) and not _NO_VALUE.fullmatch(value):
            yield match.span(match.lastindex or 0)


@lru_cache(maxsize=64)
def names_with(added: frozenset[str] = frozenset()) -> SecretNames:
    return SecretNames(added)
