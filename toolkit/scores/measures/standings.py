"""`standings`: the leaderboard, with each model compared with the most accurate."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import CHANGE, COUNT, FLAG, GAP, TEXT, Column, ModelRow, P
from toolkit.scores.grid import Grid
from toolkit.scores.looks import look_at
from toolkit.scores.measures.baselines import rankable_models
from toolkit.scores.measures.comparisons import ComparisonRow
from toolkit.scores.measures.results import ResultRow, first_run_rows
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.cascade import Steps, passes
from toolkit.stats.paired import SIGNIFICANCE, newcombe_interval
from toolkit.stats.proportions import Interval

_NO_GAP = "it is the best, has no rank, or shares no scored item with the best"
_UNTESTED = "it has no gap, or no family has the pair"

Rank = Annotated[
    int | None,
    Column(
        "Rank",
        COUNT,
        "By accuracy. Models that tie share a rank.",
        "it has under half as many scored items as another model",
    ),
]
GroupName = Annotated[
    str | None, Column("Group", TEXT, "Its group in the study.", "it is in no group")
]
GapToBest = Annotated[
    float | None,
    Column(
        "Gap (points)", CHANGE, "Its accuracy minus the best's, on the items they share.", _NO_GAP
    ),
]


class StandingRow(ModelRow, kw_only=True):
    """One row for each model in each scope, where there are several models.

    The best comes first. It is the most accurate, and the cheapest of those that tie.
    """

    rank: Rank
    group: GroupName
    accuracy: columns.Accuracy
    cost_per_1k_usd: columns.CostPer1k
    gap: GapToBest = None
    gap_low: Annotated[
        float | None, columns.low_end("Newcombe's (1998) method 10", CHANGE, _NO_GAP)
    ] = None
    gap_high: Annotated[float | None, columns.high_end(CHANGE, _NO_GAP)] = None
    p_holm: Annotated[
        float | None,
        Column("p, Holm", P, "The largest that the pair has in `comparisons`.", _UNTESTED),
    ] = None
    margin: Annotated[float, Column("Margin (points)", GAP, "As `[recommend]` gives it.")]
    within_margin: Annotated[
        bool | None,
        Column(
            "Shown within the margin",
            FLAG,
            "Whether it is shown to lose at most `margin` against the best, by the test of "
            "`verdicts` on unseen items. The scope's models share the 5%.",
            _NO_GAP,
        ),
    ] = None

    @property
    def interval(self) -> Interval:
        return Interval(self.gap_low, self.gap_high)

    @property
    def is_behind(self) -> bool:
        """Whether it is significantly less accurate than the best, in every family."""
        return self.p_holm is not None and self.p_holm <= SIGNIFICANCE and (self.gap or 0) < 0


def best_first(rows: Sequence[ResultRow]) -> list[ResultRow]:
    """Sort one scope's first runs. Models with too few scored items to be ranked come last."""
    ranked = rankable_models({row.model: row.n for row in rows})

    def sort_key(row: ResultRow) -> tuple[bool, float, float]:
        cost = math.inf if row.cost_per_1k_usd is None else row.cost_per_1k_usd
        return row.model not in ranked, -(row.accuracy or 0), cost

    return sorted(rows, key=sort_key)


def standings_table(
    grid: Grid,
    results: Sequence[ResultRow],
    comparisons: Sequence[ComparisonRow],
    scopes: Sequence[Scope],
) -> list[StandingRow]:
    table: list[StandingRow] = []
    for scope in independent(scopes):
        if len(rows := best_first(first_run_rows(results, scope.key))) > 1:
            table += _standings(grid, scope, rows, scope.key.among(comparisons))
    return table


def _standings(
    grid: Grid, scope: Scope, results: list[ResultRow], comparisons: list[ComparisonRow]
) -> list[StandingRow]:
    groups = {model.name: model.group for model in grid.study.models}
    ranked = rankable_models({row.model: row.n for row in results})
    accuracies = [row.accuracy for row in results]
    rows = [
        StandingRow(
            model=result.model,
            **scope.columns,
            rank=accuracies.index(result.accuracy) + 1 if result.model in ranked else None,
            group=groups.get(result.model),
            accuracy=result.accuracy,
            cost_per_1k_usd=result.cost_per_1k_usd,
            margin=grid.study.recommend.margin,
        )
        for result in results
    ]
    best, *rivals = rows
    for row in rivals[: max(0, len(ranked) - 1)]:
        _compare_with_best(row, best.model, grid, scope, len(ranked) - 1)
        pairs = (pair for pair in comparisons if {pair.a, pair.b} == {row.model, best.model})
        row.p_holm = max((pair.p_holm for pair in pairs if pair.p_holm is not None), default=None)
    return rows


def _compare_with_best(
    row: StandingRow, best: str, grid: Grid, scope: Scope, n_rivals: int
) -> None:
    """Fill in the row's gap to the best model, and whether it is shown to be within the margin."""
    answers, best_answers = grid.first_runs[row.model], grid.first_runs[best]
    if not len(shared := scope.rows[(answers.scored & best_answers.scored)[scope.rows]]):
        return
    table = sample_of(grid, shared).paired(answers.correct[shared], best_answers.correct[shared])
    row.gap, (row.gap_low, row.gap_high) = table.difference, newcombe_interval(table)

    look = look_at(grid, shared, [row.model], best)
    right, best_right = answers.correct[look.rows], best_answers.correct[look.rows]
    no_confidence = np.full(len(look.rows), np.nan)
    steps = Steps.of(
        no_confidence, best_right & ~right, right & ~best_right, sample_of(grid, look.rows)
    )
    row.within_margin = not look.all_seen and bool(
        passes(steps, row.margin, look.risk(n_rivals))[-1]
    )
