"""Finding a secret within a longer text by what precedes it, as in `password = "x"`."""

import re
from collections.abc import Iterator

from toolkit.masking.masks import MASK
from toolkit.masking.names import SecretNames, is_placeholder
from toolkit.masking.shapes import Span

# An assignment is a name, an optional suffix, a separator and a value. Each line below matches
# the form that its comment shows.
_NAME_SUFFIXES = (
    r"""\\*+["']\]?""",  # "password" or env["password"]
    r"\*\*",  # **password**
    r"\[\d*]",  # char password[]
    # password: str, password: &str, password?: string or password: Optional[str] | None
    r"\??[: ] ?(?:&(?:'static )?|\w+\[|Secret)?[Ss]tr(?:ing)?[\]?]?(?: \| \w+)*(?= ?=)",
    r"""(?: [\w:]++="[^"<>]*+")++(?=>)""",  # <password type="text">
)
_SEPARATORS = (
    r": ++[|>][\d+-]{0,2} *+(?:#.{0,200}+)?[\r\n]++(?P<indent> ++)",  # password: | (YAML)
    r"[ \t]*+(?P<sign>:=|=>|<-|[:=](?![=:]))(?:\*\* )?[ \t]*+",  # password = x, but not == or ::
    r">\s*+(?P<tag>(?:<!\[CDATA\[)?)",  # <password>x
    r""",?\s++"?value"?[:=] *+""",  # name: password, value: x
    r"(?P<space>,? ++)(?!-)",  # --password x, or PASSWORD 'x' in SQL
)
_OPENING_QUOTE = r"""(?:[bfru@](?=["']))?(?P<quote>"{3}|'{3}|\\*+["'`])"""
_BLOCK_VALUE = r".++(?:\n[\r\n]*+(?P=indent).++)*+"
_QUOTED_VALUE = r"(?:(?!(?P=quote))(?:\\.|.))++(?=(?P=quote))"
_XML_VALUE = r"[^<\]\n]{1,999}+(?=\s*+(?:</|\]\]>))"
_BARE_VALUE = r"""[^\s"'`\\<]{1,200}+"""  # Without a limit, a text full of names would be slow.

# In a regular expression, (?(group)a|b) matches a if the group has matched, and otherwise b.
_AFTER_NAME = re.compile(
    f"(?:{'|'.join(_NAME_SUFFIXES)})?"
    f"(?:{'|'.join(_SEPARATORS)})"
    f"(?(indent)|(?:{_OPENING_QUOTE})?)"
    "(?:(?:Bearer|Basic|Token) )?"
    f"(?P<value>(?(indent){_BLOCK_VALUE}|"
    f"(?(quote){_QUOTED_VALUE}|(?(tag){_XML_VALUE}|{_BARE_VALUE}))))"
)

# These decide where a value without quotes ends, and whether it is code or prose instead.
_NAME_AT_LINE_START = re.compile(r"(?:\A|\n)[ \t]*+(?:- |export )?[\w.-]++\Z")
_ENVIRONMENT_VALUE = re.compile(
    r"""=(?!["'`$\\]|[\w.]+[(\[]\\*["'])"""  # not quoted, $OTHER or getenv("OTHER")
    r"((?:(?!\\n|[&;,]\w+=)\S){3,}+)"  # anything up to a space or the next setting
)
_NEXT_SETTING = re.compile(r"[&;,](?=[\w ]+=|$)|;(?=\w+$)")
"""The sign that ends a value in a query or in a connection string."""
_VARIABLE = re.compile(r"(?:[\w.]+\.)?(\w+)")  # settings.API_KEY
_CALL = re.compile(r"[A-Za-z_.]++[(\[](?:.{0,200}[)\]](?!\w)|[\"'{]|\s|\\+n)")  # getpass()
_MORE_WORDS = re.compile(r"(?: ++[^\s#:=|][^\s:=]*+){1,20}+(?<![.?!,;{])(?= *+(?:[\r\n#]|\Z))")
"""The rest of a line that holds no other setting, and does not end as a sentence does."""
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n#;&]|\\+n|--?[a-z]|\Z)")
_REST_OF_VALUE = re.compile(r"""[^\s"'`\\<&;]*""")
_PEM_START = "-----"
"""A private key is masked by its shape, which keeps its first and last lines."""
_MIN_VALUE_CHARS = 3

_MARKED_VALUE = re.compile(
    r"Bearer ((?=[\w.~+/-]{20}|[A-Za-z_.~+/-]*[0-9])[\w.~+/-]{7,}[\w=]=?)"  # long, or with a digit
    r"""|://[^\s/:?#"@]*+:([^\s/?#"]+)@"""  # postgres://user:x@host
    r"|[?&](?i:sig|[\w-]*signature)=([\w%.~+/=-]{20,})"  # ?sig=x
    r"""|[Aa]uthorization[\\"':= ]+Basic ([\w+/]{8,}=*)"""  # Authorization: Basic x
)
_EXAMPLE_KEY = "0123456789abcdefghijKLMN"


def named_spans(text: str, names: SecretNames) -> Iterator[Span]:
    """Yield the span of each secret that follows its name."""
    done = 0
    # The lower case of İ is two characters, which would shift every later offset.
    for word in names.last_word.finditer(text.replace("İ", "I").lower()):
        if word.start() < done or not (assignment := _AFTER_NAME.match(text, word.end())):
            continue
        before = text[max(0, word.start() - 80) : word.end()]
        phrase = re.split(r"\\[nrt]|[^\w -]", before)[-1]
        last_word = phrase.rpartition(" ")[2]
        if assignment["space"] and not _may_precede_a_space(last_word, assignment):
            continue
        name = phrase if word[0] == "key" else last_word  # as in "API key:"
        starts_line = bool(_NAME_AT_LINE_START.search(before))
        for start, end in _value_spans(name, assignment, starts_line=starts_line):
            if not names.is_secret(name, text[start:end]):
                break
            done = end
            yield start, end


def marked_spans(text: str) -> Iterator[Span]:
    """Yield the span of what follows `Bearer` or `Basic`, and of a URL's password or signature."""
    if not ("Bearer " in text or "://" in text or "=" in text or "Basic " in text):
        return  # This is far quicker than the search, and most texts end here.
    for match in _MARKED_VALUE.finditer(text):
        value = match[match.lastindex or 0]
        if not value.startswith(MASK) and not is_placeholder(value):
            yield match.span(match.lastindex or 0)


def is_masked_between(before: str, after: str, names: SecretNames) -> bool:
    """Return whether a key would be masked if it stood between these two texts."""
    text = before + _EXAMPLE_KEY + after
    spans = (*named_spans(text, names), *marked_spans(text))
    return any(start == len(before) for start, _ in spans)


def _may_precede_a_space(name: str, assignment: re.Match[str]) -> bool:
    """Return whether a space assigns a value here, as after a flag or SQL's PASSWORD."""
    is_quoted = assignment[0].startswith(" '") and assignment["value"][0] != " "
    return name.startswith("--") or (name.lower() == "password" and is_quoted)


def _value_spans(name: str, assignment: re.Match[str], *, starts_line: bool) -> list[Span]:
    """Return the spans of the assigned value. There are none if it is prose or source code."""
    text, start, value = assignment.string, assignment.start("value"), assignment["value"]
    if assignment["indent"] and value.startswith(_PEM_START):
        return []
    if assignment["quote"] or assignment["indent"] or assignment["tag"] is not None:
        return [(start, start + len(value.rstrip()))]
    is_environment_line = starts_line and name.isupper()  # PASSWORD=a(b) may hold any sign.
    if is_environment_line and (whole := _ENVIRONMENT_VALUE.match(text, assignment.start())):
        return [] if value.startswith((_PEM_START, MASK)) else [whole.span(1)]
    return _bare_value_spans(name, assignment, starts_line=starts_line)


def _bare_value_spans(name: str, assignment: re.Match[str], *, starts_line: bool) -> list[Span]:
    """Return the spans of a value that no quote, tag or indent delimits."""
    text, start, value = assignment.string, assignment.start("value"), assignment["value"]
    has_equals_sign = assignment["sign"] == "="
    if has_equals_sign:
        value = _NEXT_SETTING.split(value)[0]
    value = value.rstrip(",;:.)]}")
    end = start + len(value)
    if _is_variable(value, name) or _CALL.match(text, start):
        return []
    if value.startswith((_PEM_START, MASK)):
        return []

    is_short = len(value) < _MIN_VALUE_CHARS
    is_config_line = starts_line and assignment[0].startswith((":", " = "))  # YAML or INI
    if is_config_line and (more := _MORE_WORDS.match(text, end)):
        if is_short or value.isalpha():
            return [(start, more.end())]
        # The first word may be the whole secret, which a reply may repeat by itself.
        return [(start, end), (more.end() - len(more[0].lstrip()), more.end())]

    starts_a_sentence = value.isalpha() and not has_equals_sign and not _LINE_END.match(text, end)
    if is_short or starts_a_sentence:
        return []
    # The value may be longer than `_BARE_VALUE` reads.
    rest = _REST_OF_VALUE.match(text, end) if end == assignment.end() else None
    return [(start, rest.end() if rest else end)]


def _is_variable(value: str, name: str) -> bool:
    """Return whether the value only repeats the name, as `settings.API_KEY` does, or is a type."""
    variable = _VARIABLE.fullmatch(value)
    return variable is not None and variable[1].lower() in (name.lower(), "str", "string")
