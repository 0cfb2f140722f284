"""What `record --tuning` ends with: each model on the tuning items, against its last wording."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

import numpy as np

from toolkit.cassette.folder import Folder
from toolkit.cassette.versions import versions
from toolkit.planner.asked import Recorded, recorded_in
from toolkit.protocols.reading import Answer
from toolkit.replayer.replayed import Replayed
from toolkit.replayer.runs import replay_runs
from toolkit.scores import columns
from toolkit.scores.columns import COUNT, FLAG, RATE, TEXT, Column, ModelRow, P
from toolkit.scores.grid import Entry, Grid, RunAnswers
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, shortest_scopes, single_question_scopes
from toolkit.stats.paired import SIGNIFICANCE, mcnemar_p
from toolkit.stats.summaries import Counts, count, share
from toolkit.study.item import Item
from toolkit.study.schema import Model
from toolkit.study.tags import bare_text
from toolkit.study.tuning import tuning_items

_NO_EARLIER_WORDING = "no earlier wording answered these items"
_Answers = dict[tuple[str, ...], Answer]
"""By task set, id and question, and also by text and question."""


class TuningRow(ModelRow, kw_only=True):
    """One row for each model and question, on the tuning items that have a label."""

    n: Annotated[int, Column("Items", COUNT, "Those that it answered, in both wordings.")]
    accuracy: columns.Accuracy
    against: Annotated[
        str | None,
        Column("Against", TEXT, "The last version that asked otherwise.", _NO_EARLIER_WORDING),
    ] = None
    accuracy_before: Annotated[
        float | None,
        Column("Before", RATE, "Its accuracy there, by today's labels.", _NO_EARLIER_WORDING),
    ] = None
    mended: Annotated[
        int | None, Column("Mended", COUNT, "Wrong there, right here.", _NO_EARLIER_WORDING)
    ] = None
    broken: Annotated[
        int | None, Column("Broken", COUNT, "Right there, wrong here.", _NO_EARLIER_WORDING)
    ] = None
    p: Annotated[
        float | None, Column("p", P, "McNemar's, exact and two-sided.", _NO_EARLIER_WORDING)
    ] = None
    beyond_chance: Annotated[bool, Column("Beyond chance", FLAG, "`p` is at most 5%.")] = False
    mended_ids: Annotated[tuple[str, ...], Column("Mended items", TEXT, "Their ids.")] = ()
    broken_items: Annotated[
        tuple[tuple[str, str], ...], Column("Broken items", TEXT, "Their ids and texts.")
    ] = ()


def tuning_rows(replayed: Replayed) -> list[TuningRow]:
    """Compare each model's answers to the tuning items with those of its previous wording."""
    grid, here = replayed.grid, replayed.folder.path
    paths = versions(here.parent)
    *earlier, now = recorded_in([*map(Folder, paths[: paths.index(here)]), replayed.folder])
    answers_in = cache(lambda index: _answers(earlier[index]))
    names, golds = tuning_items(grid.items, grid.study), grid.label_codes.golds
    wanted = np.array([entry.key[:2] in names for entry in grid.entries], bool) & (golds >= 0)
    table = []
    for scope in single_question_scopes(grid, shortest_scopes(grid)):
        for model in grid.study.asked_models:
            answers = grid.first_runs[model.name]
            if len(rows := scope.rows[(wanted & answers.reached)[scope.rows]]):
                against, before = _last_wording(grid.at(rows), model, now, earlier, answers_in)
                table.append(_row(grid, answers, scope, rows, against, before))
    return table


def _last_wording(
    entries: list[Entry],
    model: Model,
    now: Recorded,
    earlier: list[Recorded],
    answers_in: Callable[[int], dict[str, _Answers]],
) -> tuple[str | None, list[Answer | None]]:
    """Return the last version that asked these entries otherwise, and its answers to them."""
    wordings = {now.wordings[entry.key[:2]] for entry in entries}
    for index, version in reversed(list(enumerate(earlier))):
        is_reworded = wordings.isdisjoint(version.wordings.values())
        for old in reversed(version.predecessors(model)):
            if is_reworded or not now.has_settings_of(model, version, old):
                answers = answers_in(index)[old.name]
                keys = (_keys(entry.item, entry.question.name) for entry in entries)
                if any(
                    found := [answers.get(by_id) or answers.get(by_text) for by_id, by_text in keys]
                ):
                    return version.folder.path.name, found
    return None, []


def _keys(item: Item, question: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return (item.task_set, item.id, question), (bare_text(item), question)


def _answers(version: Recorded) -> dict[str, _Answers]:
    """Return each model's answers in its first run, at the shortest padding."""
    found: dict[str, _Answers] = {}
    items = sorted(version.items, key=lambda item: item.padding)
    for run in (run for run in replay_runs(version.folder) if run.number == 1):
        answers = found[run.model] = {}
        for item in (item for item in items if item.key in run.outcomes):
            for question, answer in zip(item.questions, run.outcomes[item.key].answers):
                for key in _keys(item, question.name) if answer.status != "provider_error" else ():
                    answers.setdefault(key, answer)
    return found


def _row(
    grid: Grid,
    answers: RunAnswers,
    scope: Scope,
    rows: Counts,
    against: str | None,
    before: list[Answer | None],
) -> TuningRow:
    rows = rows[[answer is not None for answer in before]] if against else rows
    right = grid.label_codes.choices[answers.model][rows] == grid.label_codes.golds[rows]
    n = len(rows)
    row = TuningRow(model=answers.model, **scope.columns, n=n, accuracy=share(count(right), n))
    if against:
        pairs = zip((answer for answer in before if answer is not None), grid.at(rows))
        was_right = np.array([answer.choice == entry.question.any_gold for answer, entry in pairs])
        row.against, row.accuracy_before = against, share(count(was_right), n)
        row.mended, row.broken = count(right & ~was_right), count(was_right & ~right)
        mended, broken = (
            [entry.item for entry in grid.at(np.unique(rows[flipped]))]
            for flipped in (right & ~was_right, was_right & ~right)
        )
        row.mended_ids = tuple(item.id for item in mended)
        row.broken_items = tuple((item.id, bare_text(item)) for item in broken)
        row.p = mcnemar_p(sample_of(grid, rows).paired(right, was_right))
        row.beyond_chance = row.p is not None and row.p <= SIGNIFICANCE
    return row
