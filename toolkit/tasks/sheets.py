"""More right answers, from the sheets that `toolkit label` writes."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.readers.tables import FileRow, column_key, fold, read_table, unguarded
from toolkit.study.item import Item, Question
from toolkit.study.tags import bare_text
from toolkit.tasks.labels import find_label

RANDOM, PICKED = "random", "picked"
OWN_COLUMNS = ("id", "task_set", "text", "drawn", "question", "options")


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


def with_labels(items: list[Item], sheets: Sequence[Path], unasked: Collection[str]) -> list[Item]:
    """For one task set's items, once they are made, so that a label never alters a request."""
    shortest = {item.id: item for item in reversed(items)}
    found: dict[tuple[str, str], _Given] = {}
    for path in sheets:
        for row, item in _rows(path, shortest, unasked):
            where = f"{path}, {row.place}"
            for question, column in zip(item.questions, label_columns(item)):
                if typed := unguarded(row.cells.get(column_key(column), "")):
                    given = _Given(_gold(typed, question, where), _is_random(row, where), where)
                    found[item.id, question.name] = _agreed(
                        found.get((item.id, question.name)), given
                    )

    def labelled(item: Item, question: Question) -> Question:
        if question.gold is not None or not (given := found.get((item.id, question.name))):
            return question
        return replace(question, **{"gold" if given.is_random else "picked_gold": given.gold})

    return [replace(i, questions=tuple(labelled(i, q) for q in i.questions)) for i in items]


def _rows(
    path: Path, items: dict[str, Item], unasked: Collection[str]
) -> Iterator[tuple[FileRow, Item]]:
    first = next(iter(items.values()))
    table = read_table(path, ["id", "drawn"])
    rows = [
        r
        for r in table.rows
        if unguarded(r.cells.get("task_set", first.task_set)) == first.task_set
    ]
    if not rows:
        raise BadInput(f"{path}: no row is of the task set {first.task_set}. Correct labels.")
    columns = list(map(column_key, label_columns(first)))
    if lacking := [name for name in columns if name not in table.columns]:
        raise BadInput(f"{path}: there is no column {lacking[0]!r}. Give it that heading again.")
    by_text: dict[str, list[Item]] = {}
    for item in items.values():
        by_text.setdefault(fold(bare_text(item)), []).append(item)
    for row in (row for row in rows if not row.cells.keys().isdisjoint(columns)):
        # A spreadsheet turns an id such as 007 or 12e45 into a number, so the text counts too.
        item_id = unguarded(row.cells.get("id", ""))
        alike = by_text.get(fold(unguarded(row.cells.get("text", ""))) or "\n", [])
        if len(alike) == 1 and not (item_id in unasked and item_id not in items):
            yield row, alike[0]
        elif item_id in items:
            yield row, items[item_id]
        elif item_id not in unasked:
            raise BadInput(
                f"{path}, {row.place}: no item has the id {excerpt(item_id)!r}, or that text. "
                "Restore the id, or drop the row."
            )


def _gold(typed: str, question: Question, where: str) -> str:
    if (gold := find_label(typed, question.options)) is None:
        hint = suggest(typed, question.options)
        raise BadInput(f"{where}: the label {excerpt(typed)!r} is not an option. {hint}")
    if question.gold not in (None, gold):
        raise BadInput(f"{where}: the task file gives {question.gold!r}. Make the two agree.")
    return gold


def _is_random(row: FileRow, where: str) -> bool:
    if (drawn := fold(row.cells.get("drawn", PICKED))) not in (RANDOM, PICKED):
        raise BadInput(f"{where}: drawn is {excerpt(drawn)!r}. Write {RANDOM} or {PICKED}.")
    return drawn == RANDOM


def _agreed(earlier: _Given | None, given: _Given) -> _Given:
    if earlier and earlier.gold != given.gold:
        raise BadInput(f"{given.where}: {earlier.where} gives {earlier.gold!r}. Make them agree.")
    return earlier if earlier and earlier.is_random else given
