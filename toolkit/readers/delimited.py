"""Splitting CSV and TSV files into cells of text. Quoting is chosen once for the whole file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput
from toolkit.readers.formats import Layout, Line
from toolkit.textfile import MAX_FILE_MB

_LINE = re.compile(r".*\n|.+")


class _Dialect(NamedTuple):
    delimiter: str
    quote: str | None = '"'
    escape: str | None = None


def delimited_layouts(text: str, path: Path) -> list[Layout]:
    """Return a way to read the text for each delimiter that it might use."""
    csv.field_size_limit(MAX_FILE_MB * 1_000_000)
    return [
        Layout(delimiter, partial(_lines, text, _dialect(text, delimiter), path))
        for delimiter in ",;\t|"
    ]


def _dialect(text: str, delimiter: str) -> _Dialect:
    """Choose between double quotes, apostrophes and, for tabs, no quoting."""
    dialects = [_Dialect(delimiter)]
    if f"{delimiter}'" in text or f"'{delimiter}" in text:
        dialects += [_Dialect(delimiter, "'"), _Dialect(delimiter, "'", "\\")]
    if delimiter == "\t" and delimiter in text:
        dialects.append(_Dialect(delimiter, None))
    return min(dialects, key=partial(_dialect_rank, text)) if dialects[1:] else dialects[0]


def _dialect_rank(text: str, dialect: _Dialect) -> tuple[bool, int, bool, int]:
    """Return a key by which the dialect that fits best sorts first.

    In order, it prefers one that parses, has fewer uneven rows, leaves no quotes in the header and
    finds more rows.
    """
    try:
        widths = Counter(len(cells) for cells in _reader(text, dialect) if cells)
        header: list[str] = next(filter(None, _reader(text, dialect)), [])
    except csv.Error:
        return True, 0, False, 0
    keeps_quotes = any(re.fullmatch(r"""(["']).*\1""", cell) for cell in header)
    return False, widths.total() - max(widths.values(), default=0), keeps_quotes, -widths.total()


def _reader(text: str, dialect: _Dialect) -> Any:
    return csv.reader(
        (match[0] for match in _LINE.finditer(text)),
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )


def _lines(text: str, dialect: _Dialect, path: Path) -> Iterator[Line]:
    reader, start = _reader(text, dialect), 1
    try:
        for cells in reader:
            yield Line(f"line {start}", cells)
            start = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"{path}, line {start}: a quoted cell does not end where it should. "
            'Close it, and write a quote inside it as "".'
        ) from None
