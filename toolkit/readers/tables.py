"""Tables as people really save them, read as rows of text. The one reader of users' data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, clipped, excerpt, listed
from toolkit.readers.delimited import delimited_layouts
from toolkit.readers.formats import (
    MAX_ROWS,
    JsonRecord,
    Layout,
    Line,
    json_cell,
    json_records,
    too_many_rows,
    workbook_layouts,
)
from toolkit.readers.parquet import parquet_records
from toolkit.readers.paths import follow, structure_in
from toolkit.textfile import decode

MAX_ROWS_ABOVE_HEADER = 50


class FileRow(NamedTuple):
    location: str
    """Where it is in the file, such as 'line 7'."""
    cells: dict[str, str]
    """The cells by their header's `column_key`. An empty cell is left out."""
    typed: Mapping[str, Any] = {}
    """The cells that JSON gave as something other than a string."""


class FileTable(NamedTuple):
    columns: list[str]
    rows: list[FileRow]
    header: Sequence[str] = ()
    """The header row as it was written, in a format that has one."""
    encoding: str | None = None
    """The encoding that was detected, unless that is UTF-8."""
    class_names: Mapping[str, list[str]] = {}
    empty_rows: Sequence[str] = ()
    """The locations of rows that were left out for having only empty cells."""


class UnnamedCells(BadInput):
    """A row is wider than its header."""

    def __init__(self, where: str, names: list[str]) -> None:
        super().__init__(
            f"{where}: the row has more cells than the header. "
            "Put quotes around text that holds the separator, or name the extra column."
        )
        self.where, self.names = where, names
        """A name for every column that the file has."""


def trim(text: str) -> str:
    """Strip white space from both ends, with byte-order marks, zero-width spaces and NULs."""
    return text.strip().strip("\ufeff\u200b\0").strip()


_shared = lru_cache(maxsize=1024)(trim)
"""Trims a cell, and gives the rows that repeat it one string to hold."""


def fold(text: str) -> str:
    """Return text in a form that ignores letter case, spacing and the encoding of accents."""
    return " ".join(unicodedata.normalize("NFC", trim(text)).casefold().split())


def without_formula_guard(cell: str) -> str:
    """Remove the apostrophe that our exports put before text that a spreadsheet would run."""
    return re.sub(r"^'(?='*[=+@-])", "", cell) if cell.startswith("'") else cell


@lru_cache(maxsize=1024)
def column_key(header: str) -> str:
    """Return a column's name in a form that ignores letter case, and spaces versus `_` or `-`."""
    return re.sub(r"[ _-]+", "_", fold(header))


def read_table(
    path: Path,
    required: Collection[str] = (),
    sheet: str | None = None,
    *,
    optional: Collection[str] = (),
    header: Sequence[str] = (),
    encoding: str | None = None,
) -> FileTable:
    """Read a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file.

    The header is the first row with the `required` columns, or else with the most `optional` ones.
    Failing both, it is the first full row. A name may be a dotted path into a column of JSON.
    """
    suffix = path.suffix.lower()
    if path.name.startswith("~$"):
        raise BadInput(f"{path}: this is Excel's note that a file is open. Use {path.name[2:]}.")
    if suffix in (".xls", ".ods", ".numbers"):
        raise BadInput(f"{path}: {suffix} files can't be read. Save it as .xlsx or .csv.")
    wanted = _Wanted({*map(column_key, required)}, {*map(column_key, optional)}, list(header))
    if suffix == ".parquet":
        records, names = parquet_records(path)
        table = _from_records(records, path)
        table = table._replace(class_names={column_key(name): names[name] for name in names})
    elif suffix in (".xlsx", ".xlsm"):
        table = _from_layouts(workbook_layouts(path, sheet), wanted, path, only_one=True)
    else:
        text, detected = decode(path, encoding)
        if suffix in (".json", ".jsonl", ".ndjson"):
            table = _from_records(json_records(text, path), path)
        else:
            table = _from_layouts(delimited_layouts(text, path), wanted, path)
        table = table._replace(encoding=detected)
    add_paths(table, [*required, *optional])

    if not table.rows:
        raise BadInput(f"{path}: the file has no rows of data. Add some below the header.")
    for name in required:
        if column_key(name) not in table.columns:
            found = listed(map(excerpt, table.columns), 12)
            close = get_close_matches(column_key(clipped(name)), map(clipped, table.columns), n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "Add it, or rename a column."
            raise BadInput(f"{path}: there is no column {name!r}, only {found}. {hint}")
    return table


def value_of(row: FileRow, key: str) -> Any:
    """Return a cell's list or object, or else its text."""
    typed, text = row.typed.get(key), row.cells.get(key)
    return typed if isinstance(typed, dict | list) else (text and structure_in(text)) or text


def add_paths(table: FileTable, names: Iterable[str]) -> None:
    """Add a column for each name that is a dotted path into JSON, if any row has a value there."""
    for name in names:
        root, *steps = name.split(".")
        if not steps or (key := column_key(name)) in table.columns:
            continue
        for index, row in enumerate(table.rows):
            if cell := trim(json_cell(value := follow(value_of(row, column_key(root)), steps))):
                row.cells[key] = cell
                if not isinstance(value, str):
                    table.rows[index] = row._replace(typed={**row.typed, key: value})
        if any(key in row.cells for row in table.rows):
            table.columns.append(key)


def _from_records(records: Iterable[JsonRecord], path: Path) -> FileTable:
    columns: dict[str, None] = {}
    rows: list[FileRow] = []
    empty_rows = []
    for location, fields, values in records:
        keys = _unique_keys([name for name, _ in fields], f"{path}, {location}")
        columns |= dict.fromkeys(keys)
        if not _add_row(rows, location, keys, [value for _, value in fields], path):
            empty_rows.append(location)
            continue
        typed = {key: value for key, value in zip(keys, values) if not isinstance(value, str)}
        if typed:
            rows[-1] = rows[-1]._replace(typed=typed)
    return FileTable(list(columns), rows, empty_rows=empty_rows)


class _Wanted(NamedTuple):
    """The columns that the caller looks for, and any names that it gives for a missing header."""

    required: set[str]
    optional: set[str]
    header: list[str]

    def found(self, keys: set[str]) -> int:
        """Count the required columns among `keys`. A dotted path needs only its first part."""
        return sum(name in keys or name.partition(".")[0] in keys for name in self.required)

    def optional_in(self, line: Line) -> int:
        """Count the optional columns that a header row names."""
        return len(self.optional.intersection(map(column_key, line.cells)))


class _HeaderRow(NamedTuple):
    fit: tuple[bool, int, int]
    """Whether it has all wanted columns, how many of them, and how many rows are as wide."""
    line: Line
    below: int
    """The index of the first line of data."""
    layout: Layout


def _from_layouts(
    layouts: Iterable[Layout], wanted: _Wanted, path: Path, only_one: bool = False
) -> FileTable:
    """Read the table in the layout that fits best. With `only_one`, refuse two that both fit."""
    headers = [header for layout in layouts if (header := _find_header(layout, wanted))]
    if not headers:
        return FileTable([], [])
    complete_layouts = [header.layout.name for header in headers if header.fit[0]]
    if only_one and wanted.required and len(complete_layouts) > 1:
        raise BadInput(
            f"{path}: the sheets {listed(complete_layouts)} all hold such rows. "
            f'Keep one, or choose in the task set with sheet = "{complete_layouts[0]}".'
        )
    # With no column name to settle a tie, tabs win it, since text seldom has any.
    if wanted.header or not wanted.required:
        headers.sort(
            key=lambda header: (-wanted.optional_in(header.line), header.layout.name != "\t")
        )
    header = max(headers, key=lambda header: header.fit)
    keys = _unique_keys(header.line.cells, f"{path}, {header.line.location}")
    while keys and not (keys[-1] or wanted.header):
        keys.pop()

    rows: list[FileRow] = []
    empty_rows = []
    for location, cells in islice(header.layout.lines(), header.below, None):
        if any(map(trim, cells[len(keys) :])) and header.fit[0]:
            width = max(len(keys), len(cells), len(header.line.cells))
            names = [key or f"column_{n}" for n, key in zip_longest(range(1, width + 1), keys)]
            raise UnnamedCells(f"{path}, {location}", names)
        # A header repeats where files were joined.
        is_header = cells == header.line.cells or (wanted.header and _is_header(cells, keys))
        if cells and not is_header and not _add_row(rows, location, keys, cells, path):
            empty_rows.append(location)
    return FileTable([key for key in keys if key], rows, header.line.cells, empty_rows=empty_rows)


def _is_header(cells: list[str], keys: list[str]) -> bool:
    """Return whether a row is the file's own header, which `keys` were given to complete."""
    matches = [column_key(cell) == key for cell, key in zip(cells, keys) if trim(cell)]
    return len(matches) > 1 and all(matches)


def _find_header(layout: Layout, wanted: _Wanted) -> _HeaderRow | None:
    """Return the likeliest header among a layout's first rows, or None if they are all empty."""
    top: list[Line] = []
    # The error is raised again later if this layout is the one that is chosen.
    with suppress(BadInput):
        top.extend(islice(layout.lines(), MAX_ROWS_ABOVE_HEADER + 1))
    keys = [{column_key(cell) for cell in line.cells} - {""} for line in top]
    if not (candidates := [index for index, found in enumerate(keys) if found]):
        return None
    # A row's width runs to its last filled cell, since a header may leave a column unnamed, as
    # pandas does with its index.
    filled_width = {
        i: max(x for x, c in enumerate(top[i].cells, 1) if column_key(c)) for i in candidates
    }
    widths = Counter(filled_width[i] for i in candidates if len(keys[i]) > 1)
    usual_width, rows_as_wide = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    if wanted.header:
        rows_that_fit = sum(
            len(wanted.header) in (filled_width[i], len(top[i].cells)) for i in candidates
        )
        fit = (True, max(rows_as_wide, rows_that_fit), rows_that_fit)
        return _HeaderRow(fit, Line("header", wanted.header), 0, layout)

    def header_rank(i: int) -> tuple[int, bool, bool]:
        has_names = len(keys[i]) >= min(2, usual_width)
        return (
            wanted.found(keys[i]),
            has_names and len(wanted.optional & keys[i]) > 1,
            has_names and filled_width[i] >= usual_width,
        )

    best = max(candidates, key=header_rank)
    found = wanted.found(keys[best])
    return _HeaderRow(
        (found == len(wanted.required), found, rows_as_wide), top[best], best + 1, layout
    )


def _unique_keys(headers: list[str], where: str) -> list[str]:
    keys = [column_key(header) for header in headers]
    if repeated := [key for key, times in Counter(keys).items() if key and times > 1]:
        raise BadInput(f"{where}: the column {excerpt(repeated[0])!r} is there twice. Rename one.")
    return keys


def _add_row(
    rows: list[FileRow], location: str, keys: list[str], cells: list[str], path: Path
) -> bool:
    """Add the row unless all its cells are empty, and return whether it was added."""
    if filled := {key: text for key, cell in zip(keys, cells) if key and (text := _shared(cell))}:
        rows.append(FileRow(location, filled))
    if len(rows) > MAX_ROWS:
        raise too_many_rows(path)
    return bool(filled)
