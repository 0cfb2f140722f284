"""The texts within a body, decoded, so that one can be changed and every other byte kept."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote_plus, unquote_plus

from msgspec import Struct

PROMPT_FIELDS = frozenset(
    {"messages", "contents", "input", "inputs", "prompt", "system", "instructions"}
    | {"state", "questions"}
)
"""The fields of a request that a model reads."""
FORM = re.compile(r"[\w.%\[\]+-]++=[^&\s]*+(?:&[^&\s]*+)*+")
BOUNDARY = re.compile(r"--[^\r\n]{1,70}(?=\r\n)")
PLAIN_PART = re.compile(r'content-disposition: form-data; name="([^"]*)"', re.IGNORECASE)

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_JSON_TEXT = re.compile(
    rf"({_STRING})(?:(\s*+:)\s*+(?:(?:\[\s*+)?({_STRING})|(\d{{4,}}+)(?![.eE]))?)?"
)
"""A string.

If it is a key, then also its value: a string, a list's first string or a long integer.
"""
_JSON_LINE = re.compile(r"^(?:data: ?)?([{\[].*)", re.MULTILINE)
_FORM_FIELD = re.compile(r"([^=&]*+)=([^&]*+)")


class BodyText(Struct, frozen=True, gc=False):
    """One decoded text in a body, with its offsets and the way to encode a replacement."""

    name: str | None
    """Its field's name. It is "" in a list and for a JSON key, and None outside any field."""
    value: str
    start: int
    end: int
    encode: Callable[[str], str] = str


def texts_in(body: str) -> list[BodyText]:
    """Return the texts of JSON, of a stream of JSON, of a form or of a multipart body.

    Anything else, such as XML or YAML, is one text.
    """
    if _is_json(body):
        return list(_json_texts(body, 0, len(body)))
    if FORM.fullmatch(body):
        return query_texts(body)
    if parts := list(multipart_parts(body)):
        return [
            BodyText(
                name[1] if (name := PLAIN_PART.match(head)) else "",
                body[span],
                span.start,
                span.stop,
            )
            for head, span in parts
        ]
    texts, done = [], 0
    for line in _JSON_LINE.finditer(body):
        if _is_json(line[1]):
            texts.append(BodyText(None, body[done : line.start(1)], done, line.start(1)))
            texts += _json_texts(body, *line.span(1))
            done = line.end(1)
    return [*texts, BodyText(None, body[done:], done, len(body))]


def prompts_in(body: str) -> set[str]:
    """Return the texts that a model would read in a JSON request."""
    if not _is_json(body) or not isinstance(request := json.loads(body), dict):
        return set()
    names = PROMPT_FIELDS & request.keys()
    return {text.value for name in names for text in texts_in(json.dumps(request[name]))}


def query_texts(query: str) -> list[BodyText]:
    def encode(value: str) -> str:
        return quote_plus(value, errors="surrogateescape")

    return [
        BodyText(
            unquote_plus(field[1]),
            unquote_plus(field[2], errors="surrogateescape"),
            *field.span(2),
            encode,
        )
        for field in _FORM_FIELD.finditer(query)
    ]


def multipart_parts(body: str) -> Iterator[tuple[str, slice]]:
    """Yield each part's headers and the span of its content. A body of another kind has none."""
    if not (boundary := BOUNDARY.match(body)) or not body.rstrip().endswith(f"{boundary[0]}--"):
        return
    between, start = f"\r\n{boundary[0]}", boundary.end()
    while (end := body.find(between, start)) >= 0:
        head, gap, _ = body[start:end].partition("\r\n\r\n")
        yield head.strip(), slice(start + len(head) + len(gap), end)
        start = end + len(between)


def rewritten(body: str, texts: Sequence[BodyText], values: Sequence[str]) -> str:
    """Return the body with each of its texts replaced by the value at the same index."""
    pieces, done = [], 0
    for text, value in zip(texts, values):
        if value != text.value:
            pieces += [body[done : text.start], text.encode(value)]
            done = text.end
    return "".join([*pieces, body[done:]])


def _json_texts(body: str, start: int, end: int) -> Iterator[BodyText]:
    """Yield each string between the offsets, and each integer that could be a PIN."""

    def text(name: str, match: re.Match[str], group: int) -> BodyText:
        raw = match[group]
        if "\\" not in raw:
            return BodyText(name, raw.strip('"'), *match.span(group), _as_json)
        encode = json.dumps if "\\u" in raw else _as_json
        return BodyText(name, json.loads(raw), *match.span(group), encode)

    for match in _JSON_TEXT.finditer(body, start, end):
        yield (first := text("", match, 1))
        if match[3] or match[4]:
            yield text(first.value, match, 3 if match[3] else 4)


def _as_json(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)  # Unlike msgspec, it takes the -Infinity that some servers write.
    except (ValueError, RecursionError):
        return False
    return True
