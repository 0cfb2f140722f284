"""Reading more right answers from the label sheets that `toolkit label` writes."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, excerpt, listed, suggest
from toolkit.readers.tables import FileRow, column_key, fold, read_table, without_formula_guard
from toolkit.stats.dice import rank
from toolkit.study.item import Item, Question, majority
from toolkit.study.tags import bare_text
from toolkit.tasks.labels import find_label, label_key
from toolkit.textfile import encoding_notice

RANDOM, PICKED = "random", "picked"
FIXED_COLUMNS = ("id", "task_set", "text", "drawn", "check", "question", "options")
RATED_BY = "rated_by"
"""In a rater's own sheet, the column with that rater's name."""
MAX_CELL_CHARS = 32_767
LabelSheets = Mapping[Path, Collection[str]]
"""The path of each label sheet, with the names of the task sets that list it."""
_UNDO_HINT = "If a column was sorted or filled on its own, undo that."


class _SheetLabel(NamedTuple):
    gold: str
    is_random: bool
    where: str


def label_columns(item: Item) -> list[str]:
    """Return the heading under which each of the item's questions is labelled."""
    if len(item.questions) == 1:
        return ["label"]
    names = [question.name for question in item.questions]
    names_are_unique = len({*map(column_key, names), *FIXED_COLUMNS}) == len(names) + len(
        FIXED_COLUMNS
    )
    return names if names_are_unique else [f"label {n}: {name}" for n, name in enumerate(names, 1)]


def check_code(item_id: str, drawn: str) -> str:
    """Return a hash that ties `drawn` to its row.

    It starts with a letter, so that no spreadsheet takes it for a number.
    """
    return "c" + rank("sheet", item_id, drawn).hex()[:7]


def with_labels(
    items: list[Item], sheets: LabelSheets, source_ids: Collection[str], warn: Callable[[str], None]
) -> list[Item]:
    """Add the sheets' labels to one task set's items.

    This comes after the items are built, so that a label never alters a request. `source_ids` has
    the ids of unsampled rows too.
    """
    finder = _ItemFinder(items, source_ids)
    # Labels are kept by item and question, and then by rater. A sheet with no rater has the name
    # "".
    found: dict[tuple[str, str], dict[str, _SheetLabel]] = {}
    for path, task_sets in sheets.items():
        rows = _filled_rows(path, items[0], task_sets, warn)
        matched = [(row, item) for row in rows if (item := finder.item_of(row, path))]
        for row, item in matched:
            where = f"{path}, {row.location}"
            is_random, rater = _is_random(row, item, where), _rater(row, rows[0], where)
            for question, column in zip(item.questions, label_columns(item)):
                if cell := _cell(row, column):
                    label = _SheetLabel(_gold(cell, question, rater, where), is_random, where)
                    by_rater = found.setdefault((item.id, question.name), {})
                    by_rater[rater] = _merge_labels(by_rater.get(rater), label)
        for warning in _sheet_warnings(matched, path):
            warn(warning)

    def labelled(item: Item, question: Question) -> Question:
        by_rater = found.get((item.id, question.name))
        return _with_sheet_labels(question, by_rater) if by_rater else question

    return [replace(i, questions=tuple(labelled(i, q) for q in i.questions)) for i in items]


def _with_sheet_labels(question: Question, by_rater: dict[str, _SheetLabel]) -> Question:
    """Add one question's labels. A label with no rater is the gold, or else the majority is."""
    ratings = question.ratings | {rater: label.gold for rater, label in by_rater.items() if rater}
    settled = by_rater[""].gold if "" in by_rater else None if question.ratings else question.gold
    gold = settled or majority(ratings.values())
    if question.gold or question.ratings or any(label.is_random for label in by_rater.values()):
        return replace(question, gold=gold, ratings=dict(sorted(ratings.items())))
    return replace(question, picked_gold=gold)  # Picked items are no fair sample of ratings either.


def _rater(row: FileRow, first: FileRow, where: str) -> str:
    """Return the row's rater, which is empty in a sheet that has none."""
    if bool(rater := column_key(_cell(row, RATED_BY))) != bool(_cell(first, RATED_BY)):
        raise BadInput(f"{where}: only some rows of this sheet have {RATED_BY}. Fill it in on all.")
    return rater


def _cell(row: FileRow, column: str) -> str:
    return without_formula_guard(row.cells.get(column_key(column), ""))


def _filled_rows(
    path: Path, item: Item, task_sets: Collection[str], warn: Callable[[str], None]
) -> list[FileRow]:
    """Return the sheet's rows that have a label and belong to the task set of `item`."""
    table = read_table(path, ["id", "drawn"])
    if table.encoding:
        warn(encoding_notice(path, table.encoding))
    names = [_cell(row, "task_set") or item.task_set for row in table.rows]
    if unread := [name for name in names if name not in task_sets]:
        warn(
            f"{path} has {counted(len(unread), 'row')} for "
            f"{listed(map(excerpt, dict.fromkeys(unread)))}, which no task set reads. List the "
            "sheet in labels there too, or correct its column task_set."
        )
    rows = [row for row, name in zip(table.rows, names) if name == item.task_set]
    columns = list(map(column_key, label_columns(item)))
    if rows and (lacking := [name for name in columns if name not in table.columns]):
        raise BadInput(f"{path}: there is no column {lacking[0]!r}. Give it that heading again.")
    return [row for row in rows if not row.cells.keys().isdisjoint(columns)]


def _text_key(text: str) -> str:
    """Return a text in the form in which it is compared, cut to what a workbook's cell keeps."""
    return fold(re.sub(r"[\x00-\x1f]", " ", text[:MAX_CELL_CHARS]))


class _ItemFinder:
    """Matches a sheet's rows to items, by id, text and check code."""

    def __init__(self, items: list[Item], source_ids: Collection[str]) -> None:
        self._by_id, self._source_ids = {item.id: item for item in reversed(items)}, source_ids
        self._by_text: dict[str, dict[str, Item]] = {}
        self._by_check: dict[str, list[Item]] = {}
        for item in self._by_id.values():
            self._by_text.setdefault(_text_key(bare_text(item)), {})[item.id] = item
            for drawn in (RANDOM, PICKED):
                self._by_check.setdefault(check_code(item.id, drawn), []).append(item)

    def item_of(self, row: FileRow, path: Path) -> Item | None:
        """Return the row's item, or None if the task set's `size` leaves it out."""
        item_id, text = _cell(row, "id"), _text_key(_cell(row, "text"))
        same_text = self._by_text.get(text, {}) if text else {}
        if item_id in same_text:
            return same_text[item_id]
        # A spreadsheet turns an id such as 007 or 12e45 into a number, so the check code and the
        # text are used too.
        same_check = [
            i for i in self._by_check.get(fold(_cell(row, "check")), ()) if i.id in same_text
        ]
        other = next(iter(same_check or (same_text.values() if len(same_text) == 1 else ())), None)
        if other and item_id == other.id.lstrip("0").zfill(1):
            return other
        if item_id in self._by_id and same_text:
            raise BadInput(
                f"{path}, {row.location}: its id is {excerpt(item_id)!r}, but its text is that of "
                f"item {excerpt(min(same_text))!r}. {_UNDO_HINT} Else correct the id."
            )
        if item_id in self._by_id or (item_id in self._source_ids and not same_check):
            return self._by_id.get(item_id)
        if not other:
            raise BadInput(
                f"{path}, {row.location}: no item has the id {excerpt(item_id)!r}, or that text. "
                "Restore the id, or drop the row."
            )
        return other


def _sheet_warnings(matched: list[tuple[FileRow, Item]], path: Path) -> Iterator[str]:
    if not matched:
        yield f"no label was read from {path}. Fill it in, and save it under that name."
    if reworded := [
        row
        for row, item in matched
        if _text_key(_cell(row, "text")) not in ("", _text_key(bare_text(item)))
    ]:
        yield (
            f"{path} has {counted(len(reworded), 'row')} whose text is not its item's, the first "
            f"on {reworded[0].location}. They go by id, so make sure that the labels still apply."
        )
    if unchecked := sum(
        label_key(_cell(r, "drawn")) == RANDOM and not _cell(r, "check") for r, _ in matched
    ):
        yield (
            f"{path} has {counted(unchecked, 'random row')} with no check, so the draw can't be "
            "verified. Accuracy holds only if they were drawn at random."
        )


def _gold(cell: str, question: Question, rater: str, where: str) -> str:
    """Return the option that a cell names, and refuse one that contradicts the task file."""
    if (gold := find_label(cell, question.options)) is None:
        hint = suggest(cell, question.options)
        raise BadInput(f"{where}: the label {excerpt(cell)!r} is not an option. {hint}")
    if (in_file := question.ratings.get(rater) if rater else question.gold) not in (None, gold):
        raise BadInput(f"{where}: the task file gives {in_file!r}. Make the two agree.")
    return gold


def _is_random(row: FileRow, item: Item, where: str) -> bool:
    """Return whether the row was drawn at random, and refuse a `drawn` that its check denies."""
    drawn, check = label_key(_cell(row, "drawn")), fold(_cell(row, "check"))
    ids = (item.id, _cell(row, "id"))
    written = [
        drawn_as
        for drawn_as in (RANDOM, PICKED)
        if check in (check_code(item_id, drawn_as) for item_id in ids)
    ]
    if check and not written:
        raise BadInput(f"{where}: its check is not that of its id. {_UNDO_HINT} Else drop the row.")
    if drawn not in (allowed := written or [RANDOM, PICKED]):
        found = repr(excerpt(drawn)) if drawn else "empty"
        origin = f", but the sheet was written with {written[0]!r}" if written else ""
        raise BadInput(
            f"{where}: drawn is {found}{origin}. {_UNDO_HINT} Else write {' or '.join(allowed)}."
        )
    return drawn == RANDOM


def _merge_labels(earlier: _SheetLabel | None, label: _SheetLabel) -> _SheetLabel:
    """Refuse two labels that differ. Of two that agree, prefer one that was drawn at random."""
    if earlier and earlier.gold != label.gold:
        raise BadInput(f"{label.where}: {earlier.where} gives {earlier.gold!r}. Make them agree.")
    return earlier if earlier and earlier.is_random else label
