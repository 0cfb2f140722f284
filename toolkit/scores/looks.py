"""`looks`: which items a promise may rest on, and how much of the risk it gets."""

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
from toolkit.scores.grid import Grid, Sheet
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.summaries import Counts, Flags, count, share
from toolkit.study.tuning import Why

LookNumber = Annotated[
    int,
    Column(
        "Look",
        COUNT,
        "How many finished versions have judged it on other items or wording, this one included. "
        "Each further look gets less of the risk.",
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
NoneLeft = Annotated[
    bool, Column("All seen", FLAG, "Whether a task set has no item left that was not seen.")
]
_NONE_LEFT = "a task set has no such item that was scored"


def risk_at(look: int, shared_by: int) -> float:
    """Return the chance of a false promise that each of so many claims gets at that look.

    The first gets 5% and the second 1.25%. However many follow, all add up to 6.5%.
    """
    return SIGNIFICANCE / shared_by / max(1, 4 * (look - 1) ** 3)


class LookColumns(TypedDict):
    look: int
    n_seen: int
    all_seen: bool


class Look(NamedTuple):
    number: int
    rows: Counts
    """Those that were not seen. If `all_seen`, all of them."""
    n_seen: int = 0
    all_seen: bool = False
    """Whether nothing can be promised, since a task set has no other items."""

    @property
    def n_asked(self) -> int:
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

    A baseline that merely joined later is the call that the user already runs, so it sees nothing.
    """
    seen = seen_rows(grid, models, ("changed", "joined", "quoted"))
    numbers = [grid.looks.get(model, [0]) for model in models]
    if baseline:
        seen |= seen_rows(grid, [baseline], ("changed", "quoted"))
        theirs = grid.looks.get(baseline, [0])
        numbers = [[n for n in {*own, *theirs} if n >= max(own[0], theirs[0])] for own in numbers]
    number, unseen = max(map(len, numbers)), rows[~seen[rows]]
    if len(unseen) == len(rows):
        return Look(number, rows)
    all_seen = not np.isin(grid.task_set_codes[rows], grid.task_set_codes[unseen]).all()
    return Look(number, rows if all_seen else unseen, len(rows) - len(unseen), all_seen)


def seen_rows(grid: Grid, models: Sequence[str], reasons: Sequence[Why]) -> Flags:
    flags = np.zeros(len(grid.entries), bool)
    for seen, own in zip(grid.seen, grid.rows_of_seen):
        if seen.why in reasons and any(model in seen.models for model in models):
            flags |= own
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
        float | None, Column("Accuracy, seen", RATE, "It flatters.", "no seen item was scored")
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
        _look_row(grid, sheet, scope)
        for scope in independent(scopes)
        for sheet in grid.first_runs.values()
        if sheet.present[scope.rows].any()
    ]


def _look_row(grid: Grid, sheet: Sheet, scope: Scope) -> LookRow:
    rows, numbers = scope.rows[sheet.present[scope.rows]], grid.looks.get(sheet.model, [])
    seen = seen_rows(grid, [sheet.model], ("changed", "joined", "quoted"))
    old, new = (rows[(sheet.scored & part)[rows]] for part in (seen, ~seen))
    if look_at(grid, rows, [sheet.model]).all_seen:  # The rest of a pool does not stand for it.
        new = new[:0]
    low, high = sample_of(grid, new).interval(sheet.correct[new])
    return LookRow(
        model=sheet.model,
        **scope.columns,
        look=len(numbers),
        versions=", ".join(f"v{number}" for number in numbers),
        n_seen=count(seen[rows]),
        n_quoted=count(seen_rows(grid, [sheet.model], ("quoted",))[rows]),
        n_unseen=count(~seen[rows]),
        seen_accuracy=share(count(sheet.correct[old]), len(old)),
        accuracy=share(count(sheet.correct[new]), len(new)),
        low=low,
        high=high,
    )
