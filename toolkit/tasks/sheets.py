"""More right answers, from the sheets that `toolkit label` writes."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, excerpt, listed, suggest
from toolkit.readers.tables import FileRow, column_key, fold, read_table, unguarded
from toolkit.stats.dice import rank
from toolkit.study.item import Item, Question, majority
from toolkit.study.tags import bare_text
from toolkit.tasks.labels import find_label, label_key
from toolkit.textfile import encoding_notice

RANDOM, PICKED = "random", "picked"
OWN_COLUMNS = ("id", "task_set", "text", "drawn", "check", "question", "options")
RATED_BY = "rated_by"
"""In a rater's own sheet, the column with that rater's name."""
MOST_CELL_CHARS = 32_767
Sheets = Mapping[Path, Collection[str]]
"""Each with the task sets that list it."""
_UNDO = "If a column was sorted or filled on its own, undo that."


class _Given(NamedTuple):
    gold: str
    is_random: bool
    where: str


def label_columns(item: Item) -> list[str]:
    """The heading under which each of its questions is labelled."""
    if len(item.questions) == 1:
        return ["label"]
    names = [question.name for question in item.questions]
    plain = len({*map(column_key, names), *OWN_COLUMNS}) == len(names) + len(OWN_COLUMNS)
    return names if plain else [f"label {n}: {name}" for n, name in enumerate(names, 1)]


def check_code(item_id: str, drawn: str) -> str:
    """Ties `drawn` to its row. With a letter first, no spreadsheet takes it for a number."""
    return "c" + rank("sheet", item_id, drawn).hex()[:7]


def with_labels(
    items: list[Item], sheets: Sheets, unasked: Collection[str], warn: Callable[[str], None]
) -> list[Item]:
    """For one task set's items, once they are made, so that a label never alters a request."""
    finder = _Finder(items, unasked)
    # By item and question, and then by rater. A label that is nobody's rating has an empty name.
    found: dict[tuple[str, str], dict[str, _Given]] = {}
    for path, task_sets in sheets.items():
        rows = _filled_rows(path, items[0], task_sets, warn)
        read = [(row, item) for row in rows if (item := finder.item_of(row, path))]
        for row, item in read:
            where = f"{path}, {row.place}"
            is_random, rater = _is_random(row, item, where), _rater(row, rows[0], where)
            for question, column in zip(item.questions, label_columns(item)):
                if typed := _cell(row, column):
                    given = _Given(_gold(typed, question, rater, where), is_random, where)
                    by_rater = found.setdefault((item.id, question.name), {})
                    by_rater[rater] = _agreed(by_rater.get(rater), given)
        for doubt in _doubts(read, path):
            warn(doubt)

    def labelled(item: Item, question: Question) -> Question:
        by_rater = found.get((item.id, question.name))
        return _with_given(question, by_rater) if by_rater else question

    return [replace(i, questions=tuple(labelled(i, q) for q in i.questions)) for i in items]


def _with_given(question: Question, by_rater: dict[str, _Given]) -> Question:
    """A label that is nobody's rating settles the gold. Else the majority of the ratings does."""
    ratings = question.ratings | {rater: one.gold for rater, one in by_rater.items() if rater}
    settled = by_rater[""].gold if "" in by_rater else None if question.ratings else question.gold
    gold = settled or majority(ratings.values())
    if question.gold or question.ratings or any(one.is_random for one in by_rater.values()):
        return replace(question, gold=gold, ratings=dict(sorted(ratings.items())))
    return replace(question, picked_gold=gold)  # Picked items are no fair sample of ratings either.


def _rater(row: FileRow, first: FileRow, where: str) -> str:
    if bool(rater := column_key(_cell(row, RATED_BY))) != bool(_cell(first, RATED_BY)):
        raise BadInput(f"{where}: only some rows of this sheet have {RATED_BY}. Fill it in on all.")
    return rater


def _cell(row: FileRow, column: str) -> str:
    return unguarded(row.cells.get(column_key(column), ""))


def _filled_rows(
    path: Path, item: Item, task_sets: Collection[str], warn: Callable[[str], None]
) -> list[FileRow]:
    """Those of the task set that `item` is of."""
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
    """As much of a text as a workbook's cell keeps."""
    return fold(re.sub(r"[\x00-\x1f]", " ", text[:MOST_CELL_CHARS]))


class _Finder:
    def __init__(self, items: list[Item], unasked: Collection[str]) -> None:
        self._by_id, self._unasked = {item.id: item for item in reversed(items)}, unasked
        self._by_text: dict[str, dict[str, Item]] = {}
        self._by_check: dict[str, list[Item]] = {}
        for item in self._by_id.values():
            self._by_text.setdefault(_text_key(bare_text(item)), {})[item.id] = item
            for drawn in (RANDOM, PICKED):
                self._by_check.setdefault(check_code(item.id, drawn), []).append(item)

    def item_of(self, row: FileRow, path: Path) -> Item | None:
        """None for an item that the task set's size leaves out."""
        item_id, text = _cell(row, "id"), _text_key(_cell(row, "text"))
        alike = self._by_text.get(text, {}) if text else {}
        if item_id in alike:
            return alike[item_id]
        # A spreadsheet turns an id such as 007 or 12e45 into a number, so the rest counts too.
        checked = [i for i in self._by_check.get(fold(_cell(row, "check")), ()) if i.id in alike]
        other = next(iter(checked or (alike.values() if len(alike) == 1 else ())), None)
        if other and item_id == other.id.lstrip("0").zfill(1):
            return other
        if item_id in self._by_id and alike:
            raise BadInput(
                f"{path}, {row.place}: its id is {excerpt(item_id)!r}, but its text is that of "
                f"item {excerpt(min(alike))!r}. {_UNDO} Else correct the id."
            )
        if item_id in self._by_id or (item_id in self._unasked and not checked):
            return self._by_id.get(item_id)
        if not other:
            raise BadInput(
                f"{path}, {row.place}: no item has the id {excerpt(item_id)!r}, or that text. "
                "Restore the id, or drop the row."
            )
        return other


def _doubts(read: list[tuple[FileRow, Item]], path: Path) -> Iterator[str]:
    if not read:
        yield f"no label was read from {path}. Fill it in, and save it under that name."
    if reworded := [
        row
        for row, item in read
        if _text_key(_cell(row, "text")) not in ("", _text_key(bare_text(item)))
    ]:
        yield (
            f"{path} has {counted(len(reworded), 'row')} whose text is not its item's, the first "
            f"on {reworded[0].place}. They go by id, so make sure that the labels still apply."
        )
    if unchecked := sum(
        label_key(_cell(r, "drawn")) == RANDOM and not _cell(r, "check") for r, _ in read
    ):
        yield (
            f"{path} has {counted(unchecked, 'random row')} with no check, so the draw can't be "
            "verified. Accuracy holds only if they were drawn at random."
        )


def _gold(typed: str, question: Question, rater: str, where: str) -> str:
    if (gold := find_label(typed, question.options)) is None:
        hint = suggest(typed, question.options)
        raise BadInput(f"{where}: the label {excerpt(typed)!r} is not an option. {hint}")
    if (in_file := question.ratings.get(rater) if rater else question.gold) not in (None, gold):
        raise BadInput(f"{where}: the task file gives {in_file!r}. Make the two agree.")
    return gold


def _is_random(row: FileRow, item: Item, where: str) -> bool:
    drawn, check = label_key(_cell(row, "drawn")), fold(_cell(row, "check"))
    ids = (item.id, _cell(row, "id"))
    written = [how for how in (RANDOM, PICKED) if check in (check_code(one, how) for one in ids)]
    if check and not written:
        raise BadInput(f"{where}: its check is not that of its id. {_UNDO} Else drop the row.")
    if drawn not in (allowed := written or [RANDOM, PICKED]):
        found = repr(excerpt(drawn)) if drawn else "empty"
        origin = f", but the sheet was written with {written[0]!r}" if written else ""
        raise BadInput(
            f"{where}: drawn is {found}{origin}. {_UNDO} Else write {' or '.join(allowed)}."
        )
    return drawn == RANDOM


def _agreed(earlier: _Given | None, given: _Given) -> _Given:
    if earlier and earlier.gold != given.gold:
        raise BadInput(f"{given.where}: {earlier.where} gives {earlier.gold!r}. Make them agree.")
    return earlier if earlier and earlier.is_random else given
