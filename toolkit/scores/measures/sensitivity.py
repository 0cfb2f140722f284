"""`sensitivity` and `sensitivity_comparisons`: the results under other ways of counting."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import Row, key
from toolkit.scores.grid import Grid
from toolkit.scores.measures import comparisons
from toolkit.scores.measures.comparisons import compare_on, families, with_holm
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.summaries import Flags, count, share
from toolkit.study.checks import BOTH_VALID, FIRST_ATTEMPT

Analysis = Annotated[
    str, key("Analysis", "A subset, `first-attempt`, or `both-valid` (valid answers only).")
]


class SensitivityRow(Row, kw_only=True):
    """One row for each model in each scope, under each analysis."""

    analysis: Analysis
    model: columns.ModelName
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    n: columns.Scored
    correct: columns.Correct
    accuracy: columns.Accuracy
    accuracy_low: columns.AccuracyLow
    accuracy_high: columns.RateHigh


class SensitivityComparisonRow(Row, kw_only=True):
    """One row for each row of `comparisons`, under each analysis that leaves it items."""

    analysis: Analysis
    family: comparisons.FamilyName
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    a: comparisons.ModelA
    b: comparisons.ModelB
    n: columns.Shared
    only_a: comparisons.OnlyA
    only_b: comparisons.OnlyB
    difference: comparisons.Difference
    newcombe_low: comparisons.NewcombeLow
    newcombe_high: columns.ChangeHigh
    p: columns.McNemar
    p_holm: columns.Holm = None


class _Counted(NamedTuple):
    """Which rows one analysis includes for one model, and which of them it counts as right."""

    included: Flags
    correct: Flags


def _analyses(grid: Grid) -> Iterator[tuple[str, dict[str, _Counted]]]:
    """Yield each analysis by name: the study's subsets, first attempts, and valid answers."""
    runs = grid.first_runs.items()
    for subset in grid.study.subsets:
        kept = np.array(list(map(subset.selector(), (entry.item for entry in grid.entries))), bool)
        yield subset.name, {name: _Counted(s.scored & kept, s.correct) for name, s in runs}
    yield (
        FIRST_ATTEMPT,
        {n: _Counted(s.scored & ~np.isnan(s.first_right), s.first_right == 1) for n, s in runs},
    )
    yield BOTH_VALID, {name: _Counted(s.scored & s.valid, s.correct) for name, s in runs}


def sensitivity_table(grid: Grid, scopes: Sequence[Scope]) -> list[SensitivityRow]:
    return [
        _accuracy(grid, analysis, model, scope, counted)
        for analysis, by_model in _analyses(grid)
        for scope in independent(scopes)
        for model, counted in by_model.items()
        if counted.included[scope.rows].any()
    ]


def _accuracy(
    grid: Grid, analysis: str, model: str, scope: Scope, counted: _Counted
) -> SensitivityRow:
    rows = scope.rows[counted.included[scope.rows]]
    correct = count(counted.correct[rows])
    low, high = sample_of(grid, rows).interval(counted.correct[rows])
    return SensitivityRow(
        analysis=analysis,
        model=model,
        **scope.columns,
        n=len(rows),
        correct=correct,
        accuracy=share(correct, len(rows)),
        accuracy_low=low,
        accuracy_high=high,
    )


def sensitivity_comparisons_table(
    grid: Grid, scopes: Sequence[Scope]
) -> list[SensitivityComparisonRow]:
    table = []
    for analysis, by_model in _analyses(grid):
        for scope in independent(scopes):
            for family, pairs in families(grid).items():
                rows = [
                    SensitivityComparisonRow(
                        analysis=analysis,
                        family=family,
                        **scope.columns,
                        a=a,
                        b=b,
                        **_compare(grid, scope, by_model[a], by_model[b]),
                    )
                    for a, b in pairs
                ]
                table += with_holm([row for row in rows if row.n])
    return table


def _compare(grid: Grid, scope: Scope, a: _Counted, b: _Counted) -> comparisons.PairFigures:
    shared = scope.rows[(a.included & b.included)[scope.rows]]
    return compare_on(grid, shared, a.correct, b.correct)[0]
