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
    place: str
    """Such as 'line 7'."""
    cells: dict[str, str]
    """By `column_key` of the header. An empty cell is left out."""
    typed: Mapping[str, Any] = {}
    """The cells that JSON gave as something other than a string."""


class FileTable(NamedTuple):
    columns: list[str]
    rows: list[FileRow]
    header: Sequence[str] = ()
    """The header row as it was written, in a format that has one."""
    encoding: str | None = None
    """As it was detected, unless that is UTF-8."""
    class_names: Mapping[str, list[str]] = {}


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
    return text.strip().strip("\ufeff\u200b\0").strip()


def fold(text: str) -> str:
    """The form in which letter case, spacing and the encoding of accents don't matter."""
    return " ".join(unicodedata.normalize("NFC", trim(text)).casefold().split())


def unguarded(cell: str) -> str:
    """Our exports put an apostrophe before text that a spreadsheet would run."""
    return re.sub(r"^'(?='*[=+@-])", "", cell) if cell.startswith("'") else cell


@lru_cache(maxsize=1024)
def column_key(header: str) -> str:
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
    """The header is the first row with the `required` columns, or else the most `optional` ones.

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
    """A cell's list or object, or else its text."""
    typed, text = row.typed.get(key), row.cells.get(key)
    return typed if isinstance(typed, dict | list) else (text and structure_in(text)) or text


def add_paths(table: FileTable, names: Iterable[str]) -> None:
    """Each name that is a dotted path, and no column, becomes one if any row has it."""
    for name in names:
        root, *steps = name.split(".")
        if not steps or (key := column_key(name)) in table.columns:
            continue
        for place, row in enumerate(table.rows):
            if cell := trim(json_cell(value := follow(value_of(row, column_key(root)), steps))):
                row.cells[key] = cell
                if not isinstance(value, str):
                    table.rows[place] = row._replace(typed={**row.typed, key: value})
        if any(key in row.cells for row in table.rows):
            table.columns.append(key)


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


class _Wanted(NamedTuple):
    required: set[str]
    optional: set[str]
    header: list[str]

    def found(self, keys: set[str]) -> int:
        return sum(name in keys or name.partition(".")[0] in keys for name in self.required)


class _HeaderRow(NamedTuple):
    fitness: tuple[bool, int, int]
    """Whether it has all wanted columns, how many of them, and how many rows are as wide."""
    line: Line
    below: int
    layout: Layout


def _from_layouts(
    layouts: Iterable[Layout], wanted: _Wanted, path: Path, only_one: bool = False
) -> FileTable:
    """Each layout is one way to read the file: a delimiter, or a sheet."""
    headers = [header for layout in layouts if (header := _find_header(layout, wanted))]
    if not headers:
        return FileTable([], [])
    rivals = [header.layout.name for header in headers if header.fitness[0]]
    if only_one and wanted.required and len(rivals) > 1:
        raise BadInput(
            f"{path}: the sheets {listed(rivals)} all hold such rows. "
            f'Keep one, or choose in the task set with sheet = "{rivals[0]}".'
        )
    if wanted.header or not wanted.required:  # No name settles a tie, and text seldom has tabs.
        headers.sort(key=lambda header: header.layout.name != "\t")
    header = max(headers, key=lambda header: header.fitness)
    keys = _unique_keys(header.line.cells, f"{path}, {header.line.place}")
    while keys and not (keys[-1] or wanted.header):
        keys.pop()

    rows: list[FileRow] = []
    for place, cells in islice(header.layout.lines(), header.below, None):
        if any(map(trim, cells[len(keys) :])) and header.fitness[0]:
            width = max(len(keys), len(cells), len(header.line.cells))
            names = [key or f"column_{n}" for n, key in zip_longest(range(1, width + 1), keys)]
            raise UnnamedCells(f"{path}, {place}", names)
        # A header repeats where files were joined.
        if cells != header.line.cells and not (wanted.header and _is_header(cells, keys)):
            _add_row(rows, place, keys, cells, path)
    return FileTable([key for key in keys if key], rows, header.line.cells)


def _is_header(cells: list[str], keys: list[str]) -> bool:
    """Given names may complete a header that leaves some columns unnamed."""
    alike = [column_key(cell) == key for cell, key in zip(cells, keys) if trim(cell)]
    return len(alike) > 1 and all(alike)


def _find_header(layout: Layout, wanted: _Wanted) -> _HeaderRow | None:
    top: list[Line] = []
    with suppress(BadInput):  # It is raised again if this proves to be the way to read the file.
        top.extend(islice(layout.lines(), MAX_ROWS_ABOVE_HEADER + 1))
    keys = [{column_key(cell) for cell in line.cells} - {""} for line in top]
    if not (candidates := [place for place, found in enumerate(keys) if found]):
        return None
    # How far a row reaches, since a header may leave a column unnamed, as pandas does its index.
    reach = {
        at: max(x for x, c in enumerate(top[at].cells, 1) if column_key(c)) for at in candidates
    }
    widths = Counter(reach[at] for at in candidates if len(keys[at]) > 1)
    usual, rows_as_wide = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    if wanted.header:
        fitting = sum(len(wanted.header) in (reach[at], len(top[at].cells)) for at in candidates)
        fitness = (True, max(rows_as_wide, fitting), fitting)
        return _HeaderRow(fitness, Line("header", wanted.header), 0, layout)

    def merit(at: int) -> tuple[int, bool, bool]:
        named = len(keys[at]) >= min(2, usual)
        return (
            wanted.found(keys[at]),
            named and len(wanted.optional & keys[at]) > 1,
            named and reach[at] >= usual,
        )

    best = max(candidates, key=merit)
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
    rows: list[FileRow], place: str, keys: list[str], cells: list[str], path: Path
) -> None:
    if filled := {key: text for key, cell in zip(keys, cells) if key and (text := trim(cell))}:
        rows.append(FileRow(place, filled))
    if len(rows) > MAX_ROWS:
        raise too_many_rows(path)
