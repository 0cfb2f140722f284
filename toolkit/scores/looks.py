"""`looks`: which items a promise may be based on, and how much of the risk it gets.

A look is one finished version in which a model was judged. An item is seen if the model's wording
may have been fitted to it.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypedDict

import numpy as np

from toolkit.earlier_rules import PLANNED_FOR_SAME_LOOK
from toolkit.scores.columns import (
    COUNT,
    FLAG,
    RATE,
    TEXT,
    WILSON,
    Column,
    ModelRow,
    high_end,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.summaries import Counts, Flags, count, share
from toolkit.study.tuning import Why

LookNumber = Annotated[
    int,
    Column(
        "Times judged",
        COUNT,
        "How many finished versions have judged it on other items or wording, this one included. "
        "Each further time, the test is stricter.",
    ),
]
SeenItems = Annotated[
    int,
    Column(
        "Seen",
        COUNT,
        "Items that the wording may have been fitted to. The other figures leave them out. If that "
        "leaves none, they are of all the items, and promise nothing.",
    ),
]
AllSeen = Annotated[
    bool, Column("All seen", FLAG, "Whether a task set has no item left that was not seen.")
]
_NONE_LEFT = "a task set has no such item that was scored"


def risk_at(look: int, shared_by: int) -> float:
    """Return the chance of a false promise that each of `shared_by` claims gets at a look.

    The first look gets 5% and the second 1.25%. However many follow, they add up to at most 6.5%.
    """
    return SIGNIFICANCE / shared_by / max(1, 4 * (look - 1) ** 3)


class LookColumns(TypedDict):
    look: int
    n_seen: int
    all_seen: bool


class Look(NamedTuple):
    """The number of a look, and the rows that a promise at that look may be based on."""

    number: int
    rows: Counts
    """The rows that were not seen or, if `all_seen`, all rows."""
    n_seen: int = 0
    all_seen: bool = False
    """Whether some task set has only seen items, so that nothing can be promised."""

    @property
    def n_asked(self) -> int:
        """The number of rows, seen or not."""
        return len(self.rows) + (0 if self.all_seen else self.n_seen)

    def risk(self, shared_by: int = 1) -> float:
        return risk_at(self.number, shared_by)

    def planning_risk(self, shared_by: int, rules: int) -> float:
        """Return the risk to plan a larger study for. Adding items makes it the next look."""
        if PLANNED_FOR_SAME_LOOK.applies_to(rules):
            return self.risk(shared_by)
        return risk_at(self.number + 1, shared_by)

    @property
    def columns(self) -> LookColumns:
        return {"look": self.number, "n_seen": self.n_seen, "all_seen": self.all_seen}


def look_at(grid: Grid, rows: Counts, models: Sequence[str], baseline: str | None = None) -> Look:
    """Return the look at these models on `rows`, alone or against a baseline.

    Adding the baseline in a later version makes no item seen, since it is the call that the user
    already runs.
    """
    seen = seen_rows(grid, models, ("changed", "joined", "quoted"))
    versions_by_model = [grid.looks.get(model, [0]) for model in models]
    if baseline:
        seen |= seen_rows(grid, [baseline], ("changed", "quoted"))
        # The pair is judged in each version that judged either, once both are in the study.
        of_baseline = grid.looks.get(baseline, [0])
        versions_by_model = [
            [n for n in {*versions, *of_baseline} if n >= max(versions[0], of_baseline[0])]
            for versions in versions_by_model
        ]
    number, unseen = max(map(len, versions_by_model)), rows[~seen[rows]]
    if len(unseen) == len(rows):
        return Look(number, rows)
    all_seen = not np.isin(grid.task_set_codes[rows], grid.task_set_codes[unseen]).all()
    return Look(number, rows if all_seen else unseen, len(rows) - len(unseen), all_seen)


def seen_rows(grid: Grid, models: Sequence[str], reasons: Sequence[Why]) -> Flags:
    """Return which rows were seen for any of these models, for one of `reasons`."""
    flags = np.zeros(len(grid.entries), bool)
    for seen, rows in zip(grid.seen, grid.rows_of_seen):
        if seen.why in reasons and any(model in seen.models for model in models):
            flags |= rows
    return flags


class LookRow(ModelRow, kw_only=True):
    """One row for each model in each scope, once any item was seen or any model judged twice."""

    look: LookNumber
    versions: Annotated[str, Column("Judged in", TEXT, "Those versions.")]
    n_seen: Annotated[
        int, Column("Seen", COUNT, "The items that its wording may have been fitted to.")
    ]
    n_quoted: Annotated[
        int,
        Column("Quoted", COUNT, "Those of them that were held out until a wording quoted them."),
    ]
    n_unseen: Annotated[int, Column("Not seen", COUNT, "The other items.")]
    seen_accuracy: Annotated[
        float | None,
        Column(
            "Accuracy, seen",
            RATE,
            "The accuracy on seen items, which is optimistic.",
            "no seen item was scored",
        ),
    ]
    accuracy: Annotated[
        float | None,
        Column("Accuracy, not seen", RATE, "What to expect on new items.", _NONE_LEFT),
    ]
    low: Annotated[float | None, low_end(WILSON, RATE, _NONE_LEFT)]
    high: Annotated[float | None, high_end(RATE, _NONE_LEFT)]


def looks_table(grid: Grid, scopes: Sequence[Scope]) -> list[LookRow]:
    if not (grid.seen or any(len(numbers) > 1 for numbers in grid.looks.values())):
        return []
    return [
        _look_row(grid, answers, scope)
        for scope in independent(scopes)
        for answers in grid.first_runs.values()
        if answers.present[scope.rows].any()
    ]


def _look_row(grid: Grid, answers: RunAnswers, scope: Scope) -> LookRow:
    rows, versions = scope.rows[answers.present[scope.rows]], grid.looks.get(answers.model, [])
    seen = seen_rows(grid, [answers.model], ("changed", "joined", "quoted"))
    scored_seen, scored_unseen = (rows[(answers.scored & part)[rows]] for part in (seen, ~seen))
    if look_at(grid, rows, [answers.model]).all_seen:  # The rest of a pool does not stand for it.
        scored_unseen = scored_unseen[:0]
    low, high = sample_of(grid, scored_unseen).interval(answers.correct[scored_unseen])
    return LookRow(
        model=answers.model,
        **scope.columns,
        look=len(versions),
        versions=", ".join(f"v{number}" for number in versions),
        n_seen=count(seen[rows]),
        n_quoted=count(seen_rows(grid, [answers.model], ("quoted",))[rows]),
        n_unseen=count(~seen[rows]),
        seen_accuracy=share(count(answers.correct[scored_seen]), len(scored_seen)),
        accuracy=share(count(answers.correct[scored_unseen]), len(scored_unseen)),
        low=low,
        high=high,
    )
