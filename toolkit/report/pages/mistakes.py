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

MAX_MATRICES = 4
MAX_LABELS_IN_A_MATRIX = 12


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
    drawn = list(islice(_small_matrices(view, commonest), MAX_MATRICES))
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
        "commonest": {
            scope_key: row for scope_key, row in commonest.items() if scope_key in view.scope_keys
        },
        "confusion": confusion,
        "suspects": [row for row in _suspects(view) if row.weight > 0],
        "mistakes": [_shown(view, row) for row in wrong_answers(view.replayed.grid)],
        "limits": {"matrices": MAX_MATRICES, "labels": MAX_LABELS_IN_A_MATRIX},
        "tuned": tuned,
        "address_of": address_of,
        "to_mistakes": partial(_to_mistakes, tuned),
        "to_mistake": partial(_to_mistake, tuned),
    }


def _to_mistakes(tuned: list[str], scope_key: ScopeKey, **filters: object) -> str:
    split = "tuning" if scope_key.task_set in tuned else None
    return items_address(scope_key, show="wrong", split=split, **filters)


def _to_mistake(tuned: list[str], row: MistakeRow, name: str) -> str | None:
    """Return an item's address among that model's mistakes, so that Next leads to another."""
    if name != "item_id":
        return None
    return _to_mistakes(tuned, ScopeKey.of(row), model=row.model, item=row.item_id)


def _shown(view: View, row: MistakeRow) -> MistakeRow:
    asked = row.task_set, row.question, row.item_id
    return replace(
        row,
        gold=view.privacy.label(asked, row.gold) or "",
        answer=view.privacy.label(asked, row.answer),
        text="" if view.private else excerpt(row.text, TEXT_CHARS),
    )


def _suspects(view: View) -> Iterator[ShownSuspectRow]:
    folder, texts = view.replayed.folder, Texts(view)
    locations: dict[tuple[str, str], str] = {}
    for task in view.study.tasks if view.tables.suspect_items else ():
        ids = dict.fromkeys(item.id for item in folder.items if item.task_set == task.name)
        stored = unpacked(folder.manifest.places.get(task.name, ""))
        locations |= {
            (task.name, item_id): location if view.private else f"{task.file}, {location}"
            for item_id, location in zip(ids, stored)
        }
    for row in view.tables.suspect_items:
        yield ShownSuspectRow(
            **asdict(row),
            text=texts.opening((row.task_set, row.item_id)),
            where=locations.get((row.task_set, row.item_id), ""),
        )


def _small_matrices(
    view: View, commonest: dict[ScopeKey, ConfusionRow]
) -> Iterator[tuple[list[ConfusionRow], list[str]]]:
    """Yield the matrices with few enough labels to draw, each with its axis.

    Those with a scope's commonest mistake come first, and then the most accurate models'.
    """
    by_matrix: dict[tuple[ScopeKey, str], list[ConfusionRow]] = {}
    for row in view.tables.confusion:
        by_matrix.setdefault((ScopeKey.of(row), row.model), []).append(row)
    scope_keys = dict.fromkeys([*commonest, *(scope_key for scope_key, _ in by_matrix)])
    named = [(scope_key, row.model) for scope_key, row in commonest.items()]
    ranked = [
        (scope_key, row.model)
        for row in view.first_runs(view.featured[0])
        for scope_key in scope_keys
    ]
    for scope_key, model in dict.fromkeys([*named, *ranked]):
        rows = by_matrix.get((scope_key, model))
        if rows and len(axis := _axis(view, scope_key, rows)) <= MAX_LABELS_IN_A_MATRIX:
            yield rows, axis


def _axis(view: View, scope_key: ScopeKey, rows: list[ConfusionRow]) -> list[str]:
    """Return a matrix's labels. A score has every level in order, so distance shows the error."""
    levels = view.outline.score_levels(scope_key)
    seen = {label for row in rows for label in (row.gold, row.choice) if label is not None}
    return [*levels, *sorted(seen.difference(levels))]
