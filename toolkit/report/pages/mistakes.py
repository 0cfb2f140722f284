"""Where it goes wrong."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Annotated

from msgspec.structs import asdict, replace

from toolkit.cassette.locations import unpacked
from toolkit.errors import excerpt
from toolkit.report.links import address_of, items_address
from toolkit.report.pages import Contents
from toolkit.report.pages.texts import TEXT_CHARS, Texts
from toolkit.report.plots.matrix import confusion_plot
from toolkit.report.view import View
from toolkit.scores.columns import TEXT, Column
from toolkit.scores.measures.mistakes import ConfusionRow, SuspectRow
from toolkit.scores.measures.wrong_answers import MistakeRow, wrong_answers
from toolkit.scores.scopes import ScopeKey

MOST_MATRICES = 4
MOST_LABELS_IN_A_MATRIX = 12


class ShownSuspectRow(SuspectRow, kw_only=True):
    """A row of `suspect_items`, with what it takes to check and correct the label."""

    text: Annotated[str, Column("Text", TEXT, "Its opening.")]
    where: Annotated[
        str, Column("In the task file", TEXT, "As the file stood when it was recorded.")
    ]


def contents(view: View) -> Contents:
    confusion = sorted(view.tables.confusion, key=lambda r: (r.gold == r.choice, -r.n))
    commonest: dict[ScopeKey, ConfusionRow] = {}
    for row in (row for row in confusion if row.choice not in (None, row.gold)):
        commonest.setdefault(ScopeKey.of(row), row)  # So the page opens where most goes wrong.
    drawn = list(islice(_small_matrices(view, list(commonest)), MOST_MATRICES))
    with_matrix = {ScopeKey.of(rows[0]) for rows, _ in drawn}
    tuned = [task.name for task in view.study.tasks if task.tuning]
    return {
        "matrices": [
            (ScopeKey.of(rows[0]), rows[0].model, partial(confusion_plot, rows, axis, view.models))
            for rows, axis in drawn
        ],
        "without_matrix": [
            p for p in dict.fromkeys(map(ScopeKey.of, confusion)) if p not in with_matrix
        ],
        "commonest": {place: row for place, row in commonest.items() if place in view.places},
        "confusion": confusion,
        "suspects": list(_suspects(view)),
        "mistakes": [_shown(view, row) for row in wrong_answers(view.replayed.grid)],
        "limits": {"matrices": MOST_MATRICES, "labels": MOST_LABELS_IN_A_MATRIX},
        "tuned": tuned,
        "address_of": address_of,
        "to_mistakes": partial(_to_mistakes, tuned),
        "to_mistake": partial(_to_mistake, tuned),
    }


def _to_mistakes(tuned: list[str], place: ScopeKey, **filters: object) -> str:
    split = "tuning" if place.task_set in tuned else None
    return items_address(place, show="wrong", split=split, **filters)


def _to_mistake(tuned: list[str], row: MistakeRow, name: str) -> str | None:
    """The item opens among that model's other mistakes, so that Next leads to one."""
    if name != "item_id":
        return None
    return _to_mistakes(tuned, ScopeKey.of(row), model=row.model, item=row.item_id)


def _shown(view: View, row: MistakeRow) -> MistakeRow:
    asked = row.task_set, row.question, row.item_id
    return replace(
        row,
        gold=view.cover.label(asked, row.gold) or "",
        answer=view.cover.label(asked, row.answer),
        text="" if view.private else excerpt(row.text, TEXT_CHARS),
    )


def _suspects(view: View) -> Iterator[ShownSuspectRow]:
    folder, texts = view.replayed.folder, Texts(view)
    places: dict[tuple[str, str], str] = {}
    for task in view.study.tasks if view.tables.suspect_items else ():
        ids = dict.fromkeys(item.id for item in folder.items if item.task_set == task.name)
        stored = unpacked(folder.manifest.places.get(task.name, ""))
        places |= {(task.name, one): f"{task.file}, {place}" for one, place in zip(ids, stored)}
    for row in view.tables.suspect_items:
        where = places.get((row.task_set, row.item_id), "")
        yield ShownSuspectRow(
            **asdict(row),
            text=texts.opening((row.task_set, row.item_id)),
            where=where.rpartition(", ")[2] if view.private else where,
        )


def _small_matrices(
    view: View, first: list[ScopeKey]
) -> Iterator[tuple[list[ConfusionRow], list[str]]]:
    """Those with few enough labels to draw, from the most accurate model down."""
    for result in view.first_runs(view.featured[0]):
        own = [row for row in view.tables.confusion if row.model == result.model]
        for place in dict.fromkeys([*first, *map(ScopeKey.of, own)]):
            rows = place.among(own)
            if rows and len(axis := _axis(view, place, rows)) <= MOST_LABELS_IN_A_MATRIX:
                yield rows, axis


def _axis(view: View, place: ScopeKey, rows: list[ConfusionRow]) -> list[str]:
    """A score has every level, in order, so that distance from the diagonal is the error."""
    grid = view.replayed.grid
    first = grid.parts[place.task_set][place.question][int(place.padding)][0]
    question = grid.entries[first].question
    levels = question.levels
    seen = {label for row in rows for label in (row.gold, row.choice) if label is not None}
    return [*levels, *sorted(seen.difference(levels))]
