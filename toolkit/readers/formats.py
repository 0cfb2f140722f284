"""Reading JSON files and workbooks as cells of text."""

import datetime
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.textfile import MAX_FILE_MB, MAX_NESTING, read_bytes, too_deep

MAX_COLUMNS = 1000
MAX_ROWS = 2_000_000

_BETWEEN_RECORDS = re.compile(r"[\s\ufeff]*")


class Line(NamedTuple):
    """A row of a CSV file or a sheet, with its location, such as 'line 7'."""

    location: str
    cells: list[str]


class JsonRecord(NamedTuple):
    """A JSON object or a Parquet row, as pairs of a column's name and its text."""

    location: str
    cells: list[tuple[str, str]]
    values: list[Any]
    """The same cells in their own types."""


class Layout(NamedTuple):
    """One way to read a file: with one delimiter, or from one sheet."""

    name: str
    lines: Callable[[], Iterator[Line]]


def too_many_rows(path: Path) -> BadInput:
    return BadInput(f"{path}: the file is over the limit of {MAX_ROWS:,} rows. Use a part of it.")


def json_records(text: str, path: Path) -> Iterator[JsonRecord]:
    """Read objects one after another, in a list, in a list that one object wraps, or by id."""
    if too_deep(text):
        raise BadInput(f"{path}: values nest more than {MAX_NESTING} deep. Flatten them.")
    opening = list(islice(values := _json_values(text, path), 2))
    records: Iterable[tuple[str, Any]] = chain(opening, values)
    if len(opening) == 1 and (inner := _wrapped_list(opening[0][1])) is not None:
        records = ((f"record {number}", value) for number, value in enumerate(inner, 1))
    elif len(opening) == 1 and (by_id := _rows_by_id(opening[0][1])):
        records = ((f"record {excerpt(key)!r}", row) for key, row in by_id.items())
    for location, record in records:
        if not isinstance(record, dict):
            raise BadInput(f'{path}, {location}: expected an object, as in {{"text": "..."}}.')
        fields = [(key, json_cell(value)) for key, value in record.items()]
        if any(re.search("[\ud800-\udfff]", key + cell) for key, cell in fields):
            raise BadInput(f"{path}, {location}: it holds half of a \\u escape pair. Remove it.")
        yield JsonRecord(location, fields, list(record.values()))


def _json_values(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each top-level JSON value with its location."""
    decoder = json.JSONDecoder(object_pairs_hook=_object_without_repeats)
    end = counted_to = 0
    line = 1
    while (gap := _BETWEEN_RECORDS.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # In JSON Lines, a record that was cut short is noticed only on the next line.
            error_line = line if text[start] == "{" and error.lineno == line + 1 else error.lineno
            problem = re.sub("( starting)? at$", "", error.msg)
            raise BadInput(
                f"{path}, line {error_line}: not valid JSON ({problem}). Mend it."
            ) from None
        except ValueError as error:
            raise BadInput(f"{path}, line {line}: {excerpt(str(error))}. Mend it.") from None
        yield f"line {line}", value


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"the key {key!r} is given twice")
        record[key] = value
    return record


def _wrapped_list(value: Any) -> list[Any] | None:
    """Return the list of rows that a value is, or that is its only list of objects, or None."""
    if isinstance(value, dict):
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        # A lone row may have a list of its own, of messages or of options.
        is_part_of_row = lists and (
            "role" in lists[0][0] or not value.keys().isdisjoint(("choices", "options"))
        )
        return lists[0] if len(lists) == 1 and not is_part_of_row else None
    return value if isinstance(value, list) else None


def _rows_by_id(value: Any) -> dict[str, dict[str, Any]]:
    """Return the rows of an object that holds only objects with a key in common.

    Its keys are their ids, unless it is in pandas' default form, with a key for each column.
    """
    inner = list(value.values()) if isinstance(value, dict) else []
    if len(inner) < 2 or not all(isinstance(member, dict) for member in inner):
        return {}
    if not set(inner[0]).intersection(*inner):
        return {}
    if all(key.isdigit() for key in inner[0]):
        return {key: {name: value[name].get(key) for name in value} for key in inner[0]}
    has_ids = any(name.lower() == "id" for row in inner for name in row)
    return {key: row if has_ids else {"id": key} | row for key, row in value.items()}


def json_cell(value: Any) -> str:
    """Return a value as a cell's text, in which a list or an object is JSON."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return _cell(value)


def _cell(value: Any) -> str:
    """Return a scalar as a spreadsheet would show it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value != value:  # pandas writes NaN for an empty cell
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
    return re.sub(r"\r\n?", "\n", str(value))


def workbook_layouts(path: Path, sheet: str | None) -> list[Layout]:
    """Return a layout for the named sheet, or else for each visible one."""
    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_FILE_MB * 1e6:
            raise BadInput(f"{path}: it unpacks to over {MAX_FILE_MB} MB. Use a part of it.")
        # The warnings are about styles, which we don't read.
        with warnings.catch_warnings(action="ignore"):
            sheets = load_workbook(data, read_only=True, data_only=True).worksheets
            names = [worksheet.title for worksheet in sheets]
            if sheet and sheet not in names:
                raise BadInput(f"{path}: there is no sheet {sheet!r}. {suggest(sheet, names)}")
            shown = [
                s for s in sheets if (s.title == sheet if sheet else s.sheet_state == "visible")
            ]
            return [
                Layout(worksheet.title, _sheet_lines(worksheet, path).__iter__)
                for worksheet in shown
            ]
    except BadInput:
        raise
    except Exception:  # noqa: BLE001 - a damaged workbook fails in a dozen ways
        raise BadInput(
            f"{path}: not a readable workbook. Save it again as .xlsx or .csv."
        ) from None


def _sheet_lines(sheet: Any, path: Path) -> list[Line]:
    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    lines = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        if any(cells := [_sheet_cell(cell) for cell in row[:MAX_COLUMNS]]):
            lines.append(Line(f"row {number}", cells))
        if len(lines) > MAX_ROWS + 1:
            raise too_many_rows(path)
    return lines


def _sheet_cell(cell: Any) -> str:
    """Return a cell's text, with the percent sign or leading zeros that its format shows."""
    if cell.data_type == "e":  # An error such as #N/A is no label.
        return ""
    text = _cell(cell.value).replace("_x000D_", "")
    shown_as = (cell.number_format or "") if cell.data_type == "n" and text else ""
    if re.fullmatch(r"0(\.0+)?%", shown_as):  # Typing 25% stores 0.25.
        return f"{Decimal(f'{cell.value:.15g}').scaleb(2):f}%"
    return text.zfill(len(shown_as)) if re.fullmatch("0+", shown_as) and text.isdigit() else text
