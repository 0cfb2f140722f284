"""Tables as people really save them, read as rows of text. The one reader of users' data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, excerpt, listed, suggest
from toolkit.readers.formats import (
    JsonRecord,
    Layout,
    Line,
    delimited_layouts,
    json_records,
    workbook_layouts,
)
from toolkit.textfile import read_text

MAX_ROWS = 2_000_000
MAX_ROWS_ABOVE_HEADER = 50


class FileRow(NamedTuple):
    place: str
    """Such as 'line 7'."""
    cells: dict[str, str]
    """By `column_key` of the header. An empty cell is left out."""
    typed: Mapping[str, Any] = {}
    """The cells that JSON gave as something other than a string."""


class FileTable(NamedTuple):
    columns: list[str]
    rows: list[FileRow]


def trim(text: str) -> str:
    return text.strip().strip("\ufeff\u200b\0").strip()


def fold(text: str) -> str:
    """The form in which letter case, spacing and the encoding of accents don't matter."""
    return " ".join(unicodedata.normalize("NFC", trim(text)).casefold().split())


def unguarded(cell: str) -> str:
    """Our exports put an apostrophe before text that a spreadsheet would run."""
    return re.sub(r"^'(?='*[=+@-])", "", cell)


def column_key(header: str) -> str:
    return re.sub(r"[ _-]+", "_", fold(header))


def read_table(path: Path, required: Collection[str] = (), sheet: str | None = None) -> FileTable:
    """The header is the first row with the `required` columns; with none, the first full row."""
    wanted = {column_key(name) for name in required}
    suffix = path.suffix.lower()
    if path.name.startswith("~$"):
        raise BadInput(f"{path}: this is Excel's note that a file is open. Use {path.name[2:]}.")
    if suffix in (".xls", ".ods", ".numbers", ".parquet"):
        raise BadInput(f"{path}: {suffix} files can't be read. Save it as .xlsx or .csv.")
    if suffix in (".json", ".jsonl", ".ndjson"):
        table = _from_records(json_records(read_text(path), path), path)
    elif suffix in (".xlsx", ".xlsm"):
        table = _from_layouts(workbook_layouts(path, sheet), wanted, path, only_one=True)
    else:
        table = _from_layouts(delimited_layouts(read_text(path), path), wanted, path)

    if not table.rows:
        raise BadInput(f"{path}: the file has no rows of data. Add some below the header.")
    for name in required:
        if column_key(name) not in table.columns:
            found = listed(map(excerpt, table.columns), 12)
            hint = suggest(name, table.columns)
            hint = hint if hint.startswith("Did") else "Add it, or rename a column."
            raise BadInput(f"{path}: there is no column {name!r}, only {found}. {hint}")
    return table


def _from_records(records: Iterable[JsonRecord], path: Path) -> FileTable:
    columns: dict[str, None] = {}
    rows: list[FileRow] = []
    for place, fields, values in records:
        keys = _unique_keys([name for name, _ in fields], f"{path}, {place}")
        columns |= dict.fromkeys(keys)
        _add_row(rows, place, keys, [value for _, value in fields], path)
        typed = {key: value for key, value in zip(keys, values) if not isinstance(value, str)}
        if typed and rows and rows[-1].place is place:
            rows[-1] = rows[-1]._replace(typed=typed)
    return FileTable(list(columns), rows)


class _HeaderRow(NamedTuple):
    fitness: tuple[bool, int, int]
    """Whether it has all wanted columns, how many of them, and how many rows are as wide."""
    line: Line
    below: int
    layout: Layout


def _from_layouts(
    layouts: Iterable[Layout], wanted: set[str], path: Path, only_one: bool = False
) -> FileTable:
    """Each layout is one way to read the file: a delimiter, or a sheet."""
    headers = [header for layout in layouts if (header := _find_header(layout, wanted))]
    if not headers:
        return FileTable([], [])
    rivals = [header.layout.name for header in headers if header.fitness[0]]
    if only_one and wanted and len(rivals) > 1:
        raise BadInput(
            f"{path}: the sheets {listed(rivals)} all hold such rows. "
            f'Keep one, or choose in the task set with sheet = "{rivals[0]}".'
        )
    header = max(headers, key=lambda header: header.fitness)
    keys = _unique_keys(header.line.cells, f"{path}, {header.line.place}")
    while keys and not keys[-1]:
        keys.pop()

    rows: list[FileRow] = []
    for place, cells in islice(header.layout.lines(), header.below, None):
        if any(map(trim, cells[len(keys) :])) and header.fitness[0]:
            raise BadInput(
                f"{path}, {place}: the row has more cells than the header. "
                "Put quotes around text that holds the separator, or name the extra column."
            )
        if cells != header.line.cells:  # A header repeats where files were joined.
            _add_row(rows, place, keys, cells, path)
    return FileTable([key for key in keys if key], rows)


def _find_header(layout: Layout, wanted: set[str]) -> _HeaderRow | None:
    top: list[Line] = []
    with suppress(BadInput):  # It is raised again if this proves to be the way to read the file.
        top.extend(islice(layout.lines(), MAX_ROWS_ABOVE_HEADER + 1))
    keys = [{column_key(cell) for cell in line.cells} - {""} for line in top]
    widths = Counter(len(found) for found in keys if len(found) > 1)
    usual, rows_as_wide = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    candidates = [place for place, found in enumerate(keys) if found]
    if not candidates:
        return None
    best = max(candidates, key=lambda at: (len(wanted & keys[at]), len(keys[at]) >= usual))
    fitness = (wanted <= keys[best], len(wanted & keys[best]), rows_as_wide)
    return _HeaderRow(fitness, top[best], best + 1, layout)


def _unique_keys(headers: list[str], where: str) -> list[str]:
    keys = [column_key(header) for header in headers]
    if repeated := [key for key, times in Counter(keys).items() if key and times > 1]:
        raise BadInput(f"{where}: the column {excerpt(repeated[0])!r} is there twice. Rename one.")
    return keys


def _add_row(
    rows: list[FileRow], place: str, keys: list[str], cells: list[str], path: Path
) -> None:
    if filled := {key: text for key, cell in zip(keys, cells) if key and (text := trim(cell))}:
        rows.append(FileRow(place, filled))
    if len(rows) > MAX_ROWS:
        raise BadInput(
            f"{path}: the file is over the limit of {MAX_ROWS:,} rows. Use a part of it."
        )
