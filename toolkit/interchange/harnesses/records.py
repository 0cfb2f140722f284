"""A harness's JSON, down to typed records."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from toolkit.errors import BadInput, excerpt

Shape = TypeVar("Shape")
Placed = tuple[str, Any]
"""A value, after its place in the file."""

WRITE_AGAIN = "Use the file as the harness wrote it."
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


def json_values(text: str, where: object) -> Iterator[Placed]:
    """One after another, or in a list. The standard parser, since harnesses write NaN."""
    decoder, end, line, counted_to = json.JSONDecoder(), 0, 1, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line, counted_to = line + text.count("\n", counted_to, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            raise BadInput(f"{where}, line {line}: not valid JSON. {WRITE_AGAIN}") from None
        if isinstance(value, list):
            yield from ((f"record {number}", one) for number, one in enumerate(value, 1))
        else:
            yield f"line {line}", value


def typed(value: object, kind: type[Shape], where: object) -> Shape:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(f"{where}: {excerpt(str(error), 150)}. {WRITE_AGAIN}") from None


def storable(text: str) -> str:
    """JSON can hold half of a character, where a harness cut a text short. UTF-8 can't."""
    return text.encode(errors="replace").decode()
