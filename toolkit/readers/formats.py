"""Delimited text, JSON and workbooks, each down to cells of text."""

import csv
import datetime
import io
import json
import re
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.textfile import MAX_FILE_MB, MAX_NESTING, read_bytes, too_deep

MAX_COLUMNS = 1000
MAX_ROWS = 2_000_000

_LINE = re.compile(r".*\n|.+")
_BETWEEN_RECORDS = re.compile(r"[\s\ufeff]*")


class Line(NamedTuple):
    place: str
    cells: list[str]


class JsonRecord(NamedTuple):
    place: str
    cells: list[tuple[str, str]]
    values: list[Any]
    """The same cells in their own types."""


class Layout(NamedTuple):
    name: str
    lines: Callable[[], Iterator[Line]]


def delimited_layouts(text: str, path: Path) -> list[Layout]:
    csv.field_size_limit(MAX_FILE_MB * 1_000_000)
    layouts = {mark: partial(_delimited_lines, text, mark, path) for mark in ",;\t|"}
    layouts["\t"] = partial(_tabbed_lines, text)
    return [Layout(*layout) for layout in layouts.items()]


def too_many_rows(path: Path) -> BadInput:
    return BadInput(f"{path}: the file is over the limit of {MAX_ROWS:,} rows. Use a part of it.")


def _physical_lines(text: str, start: int = 0) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text, start))


def _reader(lines: Iterator[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _delimited_lines(text: str, delimiter: str, path: Path) -> Iterator[Line]:
    reader, start = _reader(_physical_lines(text), delimiter), 1
    try:
        for cells in reader:
            yield Line(f"line {start}", cells)
            start = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"{path}, line {start}: a quoted cell does not end where it should. "
            'Close it, and write a quote inside it as "".'
        ) from None


def _tabbed_lines(text: str) -> Iterator[Line]:
    """Such files often have no quoting, so each row is read as quoted only if that makes sense."""
    # Only the first row is sure to be whole, and not a part of a quoted cell with tabs in it.
    tabs = next((line.count("\t") for line in islice(_physical_lines(text), 50) if "\t" in line), 0)
    quoting, at, number = _Quoting(text), 0, 1
    while match := _LINE.match(text, at):
        cells, spanned = _split(match[0]), [match[0]]
        if '"' in match[0]:
            with suppress(csv.Error):
                quoted = next(reader := _reader(_physical_lines(text, at), "\t"))
                lines = list(islice(_physical_lines(text, at), reader.line_num))
                meant = len(lines) == 1 or any(re.fullmatch('".*"', cell) for cell in cells)
                if (
                    (meant and len(quoted) == len(cells))
                    or not _may_be_rows(lines, quoted, tabs)
                    or (len(lines) > 1 and len(quoted) <= tabs + 1 and quoting.may_join(lines))
                ):
                    cells, spanned = quoted, lines
        yield Line(f"line {number}", cells)
        at, number = at + sum(map(len, spanned)), number + len(spanned)


def _split(line: str) -> list[str]:
    return line.rstrip("\n").split("\t")


def _may_be_rows(lines: list[str], quoted: list[str], tabs: int) -> bool:
    """Whether what reads as one row with a quoted cell could be whole rows with stray quotes."""
    ends = [line.count("\t") for line in (lines[0], lines[-1])]
    swallows_tabs = any("\t" in cell and "\n" in cell for cell in quoted)
    return ends == [tabs, tabs] or (swallows_tabs and all(0 < n <= tabs for n in ends))


@dataclass
class _Quoting:
    """What the whole file shows of whether a quote opens a cell."""

    text: str

    def may_join(self, lines: list[str]) -> bool:
        """Not if each line has a cell that other lines have too, as rows share their labels."""
        if not self._parses:
            return False
        rows = (enumerate(_split(line)) for line in lines)
        repeated = ({at for at, cell in row if self._uses[at, cell] > 1} for row in rows)
        return not set.intersection(*repeated)

    @cached_property
    def _parses(self) -> bool:
        try:
            deque(_reader(_physical_lines(self.text), "\t"), maxlen=0)
        except csv.Error:
            return False
        return True

    @cached_property
    def _uses(self) -> Counter[tuple[int, str]]:
        return Counter(
            cell for line in _physical_lines(self.text) for cell in enumerate(_split(line))
        )


def json_records(text: str, path: Path) -> Iterator[JsonRecord]:
    """Objects one after another, in a list, or in a list that one object wraps."""
    if too_deep(text):
        raise BadInput(f"{path}: values nest more than {MAX_NESTING} deep. Flatten them.")
    opening = list(islice(values := _json_values(text, path), 2))
    records: Iterable[tuple[str, Any]] = chain(opening, values)
    if len(opening) == 1 and (inner := _wrapped_list(opening[0][1])) is not None:
        records = ((f"record {number}", value) for number, value in enumerate(inner, 1))
    for place, record in records:
        if not isinstance(record, dict):
            raise BadInput(f'{path}, {place}: expected an object, as in {{"text": "..."}}.')
        fields = [(key, json_cell(value)) for key, value in record.items()]
        if any(re.search("[\ud800-\udfff]", key + cell) for key, cell in fields):
            raise BadInput(f"{path}, {place}: it holds half of a \\u escape pair. Remove it.")
        yield JsonRecord(place, fields, list(record.values()))


def _json_values(text: str, path: Path) -> Iterator[tuple[str, Any]]:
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
            at = line if text[start] == "{" and error.lineno == line + 1 else error.lineno
            raise BadInput(f"{path}, line {at}: not valid JSON ({error.msg}). Mend it.") from None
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
    if isinstance(value, dict):
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        # A lone row may have a list of its own, of messages or of options.
        own = lists and (
            "role" in lists[0][0] or not value.keys().isdisjoint(("choices", "options"))
        )
        return lists[0] if len(lists) == 1 and not own else None
    return value if isinstance(value, list) else None


def json_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return _cell(value)


def _cell(value: Any) -> str:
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
    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_FILE_MB * 1e6:
            raise BadInput(f"{path}: it unpacks to over {MAX_FILE_MB} MB. Use a part of it.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            sheets = load_workbook(data, read_only=True, data_only=True).worksheets
            names = [one.title for one in sheets]
            if sheet and sheet not in names:
                raise BadInput(f"{path}: there is no sheet {sheet!r}. {suggest(sheet, names)}")
            shown = [
                s for s in sheets if (s.title == sheet if sheet else s.sheet_state == "visible")
            ]
            return [Layout(one.title, _sheet_lines(one, path).__iter__) for one in shown]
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
    if cell.data_type == "e":  # such as #N/A, which is no label
        return ""
    text = _cell(cell.value).replace("_x000D_", "")
    shown_as = cell.number_format or "" if cell.data_type == "n" and text else ""
    if re.fullmatch(r"0(\.0+)?%", shown_as):  # Typing 25% stores 0.25.
        return f"{Decimal(f'{cell.value:.15g}').scaleb(2):f}%"
    return text.zfill(len(shown_as)) if re.fullmatch("0+", shown_as) and text.isdigit() else text
