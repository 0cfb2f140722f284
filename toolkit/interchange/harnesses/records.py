"""Parsing a harness's JSON into typed records."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from toolkit.errors import BadInput, excerpt

Shape = TypeVar("Shape")
LocatedValue = tuple[str, Any]
"""A location in the file, such as 'line 7', and the value there."""

WRITE_AGAIN = "Use the file as the harness wrote it."
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


def json_values(text: str, where: object) -> Iterator[LocatedValue]:
    """Yield JSON values that follow one another or are in a list.

    It uses the standard parser, since harnesses write NaN.
    """
    decoder, end, line, counted_to = json.JSONDecoder(), 0, 1, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line, counted_to = line + text.count("\n", counted_to, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            raise BadInput(f"{where}, line {line}: not valid JSON. {WRITE_AGAIN}") from None
        if isinstance(value, list):
            yield from ((f"record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"line {line}", value


def typed(value: object, kind: type[Shape], where: object) -> Shape:
    """Convert the value to `kind`, or raise `BadInput` that names `where`."""
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(f"{where}: {excerpt(str(error), 150)}. {WRITE_AGAIN}") from None


def storable(text: str) -> str:
    """Replace any half of a character, which JSON allows in a cut text and UTF-8 does not."""
    return text.encode(errors="replace").decode()
