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
_NO_VALUE = re.compile(r"(?i:yes|no|true|false|null|none)|\$[{(].*|\{\{.*|\$[A-Z_]+|<.*>")
"""A switch, or a template's place for a value."""
_FILE = re.compile(r"(?!\w+://)(?:.+\.[a-z][a-z0-9]{1,6}|[^A-Z]*/[^A-Z]*)")
"""It has an extension, or a slash and no capital. A key in base64 has a capital."""
_FOLDER = re.compile(r"(?:~|[A-Z]:)?(?:[/\\][\w .-]+)+[/\\]?")
_CALL = re.compile(r"[A-Za-z_.]++[(\[](?:.{0,200}[)\]](?!\w)|[\"'{]|\s|\\+n)")
_VARIABLE = re.compile(r"(?:[\w.]+\.)?(\w+)")
_NAME_END = (
    r"""\\*+["']\]?|\*\*|\[\d*]"""  # its quote, Markdown's bold, or an array in C
    # a type in source code
    r"|\??[: ][ ]?(?:&(?:'static[ ])?|\w+\[|Secret)?[Ss]tr(?:ing)?[\]?]?(?:[ ]\|[ ]\w+)*(?=[ ]?=)"
    r"""|(?:[ ][\w:]++="[^"<>]*+")++(?=>)"""  # the attributes of an XML tag
)
_SEPARATOR = (
    r":[ ]++[|>][\d+-]{0,2}[ ]*+(?:#.{0,200}+)?[\r\n]++(?P<indent>[ ]++)"  # a block in YAML
    r"|[ \t]*+(?P<sign>:=|=>|<-|[:=](?![=:]))(?:\*\*[ ])?[ \t]*+"
    r"|>\s*+(?P<tag>(?:<!\[CDATA\[)?)"
    r"""|,?\s++"?value"?[:=][ ]*+"""  # a name and a value that are two fields
    r"|(?P<space>,?[ ]++)(?!-)"  # after a command's flag, or before a quote as in SQL
)
_AFTER_NAME = re.compile(
    rf"(?:{_NAME_END})?(?:{_SEPARATOR})"
    r"""(?(indent)|(?:(?:[bfru@](?=["']))?(?P<quote>"{3}|'{3}|\\*+["'`]))?)"""
    r"""(?:(?:Bearer|Basic|Token)[ ])?(?P<value>"""
    r"(?(indent).++(?:\n[\r\n]*+(?P=indent).++)*+"
    r"|(?(quote)(?:(?!(?P=quote))(?:\\.|.))++(?=(?P=quote))"
    r"""|(?(tag)[^<\]\n]{1,999}+(?=\s*+(?:</|\]\]>))|[^\s"'`\\<]{1,200}+))))"""
)
"""It reads only the start of an unquoted value, or a text full of names would be slow."""
_LINE_START = re.compile(r"(?:\A|\n)[ \t]*+(?:- |export )?[\w.-]++\Z")
_ENVIRONMENT_VALUE = re.compile(
    r"""=(?!["'`$\\]|[\w.]+[(\[]\\*["'])((?:(?!\\n|[&;,]\w+=)\S){3,}+)"""
)
"""In a line such as PASSWORD=a(b), the value may hold any sign, unless it is plainly code."""
_MORE_WORDS = re.compile(r"(?:[ ]++[^\s#:=|][^\s:=]*+){1,20}+(?<![.?!,;{])(?=[ ]*+(?:[\r\n#]|\Z))")
"""The rest of a line that holds no other setting, and does not end as a sentence does."""
_REST_OF_VALUE = re.compile(r"""[^\s"'`\\<&;]*""")
_BY_POSITION = re.compile(
    r"Bearer[ ]((?=[\w.~+/-]{20}|[A-Za-z_.~+/-]*[0-9])[\w.~+/-]{7,}[\w=]=?)"
    r"""|://[^\s/:?#"@]*+:([^\s/?#"]+)@"""
    r"|[?&](?i:sig|[\w-]*signature)=([\w%.~+/=-]{20,})"
    r"""|[Aa]uthorization[\\"':= ]+Basic[ ]([\w+/]{8,}=*)"""
)
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n#;&]|\\+n|--?[a-z]|\Z)")
_LIKE_A_KEY = "0123456789abcdefghijKLMN"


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
        if kind is NameKind.VAGUE:
            return is_key_like(value) and not (
                name.lower().endswith("key") and _FILE.fullmatch(value)
            )
        is_working_folder = name.lower() == "pwd" and _FOLDER.fullmatch(value)
        return not (is_working_folder or _NO_VALUE.fullmatch(value))

    def masks_between(self, before: str, after: str) -> bool:
        """Return whether a key that stood between these two texts would be masked for its place."""
        text = before + _LIKE_A_KEY + after
        spans = (*self.spans(text), *positioned_spans(text))
        return any(start == len(before) for start, _ in spans)

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the place of each value that follows a listed name within a text."""
        done = 0
        # Lower case changes the length of one letter, and so would move the places.
        for word in self._last_word.finditer(text.replace("İ", "I").lower()):
            if word.start() < done or not (after := _AFTER_NAME.match(text, word.end())):
                continue
            before = text[max(0, word.start() - 80) : word.end()]
            words = re.split(r"\\[nrt]|[^\w -]", before)[-1]
            last = words.rpartition(" ")[2]
            if after["space"] and not (last.startswith("--") or _is_quoted_in_sql(last, after)):
                continue
            name = words if word[0] == "key" else last  # as in "API key:"
            starts_a_line = bool(_LINE_START.search(before))
            for start, end in _value_spans(name, after, starts_a_line=starts_a_line):
                if not self.is_secret(name, text[start:end]):
                    break
                yield start, (done := end)


def _is_quoted_in_sql(name: str, after: re.Match[str]) -> bool:
    return name.lower() == "password" and after[0].startswith(" '") and after["value"][0] != " "


def _value_spans(name: str, after: re.Match[str], *, starts_a_line: bool) -> list[Span]:
    """Return the place of the value. There is none where a sentence or source code goes on."""
    text, start, value = after.string, after.start("value"), after["value"]
    if after["quote"] or after["indent"] or after["tag"] is not None:
        is_pem = after["indent"] and value.startswith("-----")  # Its shape masks it.
        return [] if is_pem else [(start, start + len(value.rstrip()))]
    if (
        starts_a_line
        and name.isupper()
        and (whole := _ENVIRONMENT_VALUE.match(text, after.start()))
    ):
        return [] if value.startswith(("-----", MASK)) else [whole.span(1)]
    if after["sign"] == "=":  # The next setting of a query or of a connection string may follow.
        value = re.split(r"[&;,](?=[\w ]+=|$)|;(?=\w+$)", value)[0]
    value = value.rstrip(",;:.)]}")
    end = start + len(value)
    variable = _VARIABLE.fullmatch(value)  # such as settings.API_KEY, or a type
    is_variable = variable and variable[1].lower() in (name.lower(), "str", "string")
    if is_variable or _CALL.match(text, start) or value.startswith(("-----", MASK)):
        return []
    is_setting = starts_a_line and after[0].startswith((":", " = "))  # as in YAML or an INI file
    more = _MORE_WORDS.match(text, end) if is_setting else None
    is_word = len(value) < 3 or value.isalpha()
    if more and is_word:
        return [(start, more.end())]
    if more:  # The first word may be the whole secret, which a reply may repeat by itself.
        return [(start, end), (more.end() - len(more[0].lstrip()), more.end())]
    if len(value) < 3 or (is_word and after["sign"] != "=" and not _LINE_END.match(text, end)):
        return []
    rest = _REST_OF_VALUE.match(text, end) if end == after.end() else None
    return [(start, rest.end() if rest else end)]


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
