"""`comparisons`: pairs of models on the same items, in the first run."""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, TypedDict, TypeVar

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import CHANGE, COUNT, GAP, UNSHARED, Column, Row, Tested, key, low_end
from toolkit.scores.grid import Grid
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats import paired
from toolkit.stats.bootstrap import difference_intervals
from toolkit.stats.summaries import Counts, Flags, count, share
from toolkit.study.checks import pairs_of
from toolkit.study.wording import variants

ALL_PAIRS, WORDING = "all-pairs", "wording"
TestedRow = TypeVar("TestedRow", bound=Tested)

FamilyName = Annotated[str, key("Family", "The comparisons that are corrected together.")]
ModelA = Annotated[str, key("Model A", "One model of the pair.")]
ModelB = Annotated[str, key("Model B", "The other model.")]
OnlyA = Annotated[int, Column("Only A right", COUNT, "Items that only `a` got right.")]
OnlyB = Annotated[int, Column("Only B right", COUNT, "Items that only `b` got right.")]
Difference = Annotated[
    float | None,
    Column("Difference (points)", CHANGE, "The accuracy of `a` minus `b`'s.", UNSHARED),
]
NewcombeLow = Annotated[
    float | None, low_end("Newcombe's (1998) method 10", CHANGE, UNSHARED, "Newcombe 95% interval")
]


class ComparisonRow(Row, kw_only=True):
    """One row for each pair of a family in each scope. A family is corrected scope by scope."""

    family: FamilyName
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    a: ModelA
    b: ModelB
    n: columns.Shared
    only_a: OnlyA
    only_b: OnlyB
    difference: Difference
    newcombe_low: NewcombeLow
    newcombe_high: columns.ChangeHigh
    p: columns.McNemar
    p_holm: columns.Holm = None
    bootstrap_low: Annotated[
        float | None,
        low_end(
            "a paired bootstrap whose draws all pairs share",
            CHANGE,
            UNSHARED,
            "Bootstrap 95% interval",
        ),
    ]
    bootstrap_high: columns.ChangeHigh
    detectable: Annotated[
        float | None,
        Column(
            "Detectable alone",
            GAP,
            "The smallest true difference that a test at 0.05 would find four times in five, by "
            "Connor's (1987) formula with a continuity correction.",
            "too few items to detect any difference",
        ),
    ]
    detectable_holm: Annotated[
        float | None,
        Column(
            "Detectable (points)",
            GAP,
            "As `detectable`, with 0.05 divided by the number of pairs in the family.",
            "too few items to detect any",
        ),
    ]


def families(grid: Grid) -> dict[str, list[tuple[str, str]]]:
    """Return the pairs of models in each family: the study's families, or else all pairs."""
    named = {family.name: pairs_of(family, grid.study) for family in grid.study.families}
    reworded = [
        (a.name, b.name) for models in variants(grid.study) for a, b in combinations(models, 2)
    ]
    if named and reworded:
        named.setdefault(WORDING, reworded)
    return named or {ALL_PAIRS: list(combinations(grid.first_runs, 2))}


def with_holm(rows: list[TestedRow]) -> list[TestedRow]:
    """Fill in `p_holm`, taking the rows as one family."""
    for row, corrected in zip(rows, paired.holm([row.p for row in rows])):
        row.p_holm = corrected
    return rows


def is_significant(row: Tested) -> bool:
    return row.p_holm is not None and row.p_holm <= paired.SIGNIFICANCE


class PairFigures(TypedDict):
    n: int
    only_a: int
    only_b: int
    difference: float | None
    newcombe_low: float | None
    newcombe_high: float | None
    p: float | None


def compare_on(grid: Grid, rows: Counts, a: Flags, b: Flags) -> tuple[PairFigures, paired.Paired]:
    """Compare two models' right answers on `rows`. Also return the table that was tested."""
    a, b = a[rows], b[rows]
    table = sample_of(grid, rows).paired(a, b)
    low, high = paired.newcombe_interval(table)
    figures = PairFigures(
        n=len(rows),
        only_a=count(a & ~b),
        only_b=count(b & ~a),
        difference=share(count(a) - count(b), len(rows)),
        newcombe_low=low,
        newcombe_high=high,
        p=paired.mcnemar_p(table),
    )
    return figures, table


def comparisons_table(grid: Grid, scopes: Sequence[Scope]) -> list[ComparisonRow]:
    return [row for scope in independent(scopes) for row in _compare(grid, scope)]


def _compare(grid: Grid, scope: Scope) -> list[ComparisonRow]:
    """Return one scope's rows. All its pairs share one bootstrap."""
    column_of = {model: column for column, model in enumerate(grid.first_runs)}
    correct = np.stack([answers.correct[scope.rows] for answers in grid.first_runs.values()], 1)
    scored = np.stack([answers.scored[scope.rows] for answers in grid.first_runs.values()], 1)
    by_family = families(grid)
    column_pairs = [(column_of[a], column_of[b]) for pairs in by_family.values() for a, b in pairs]
    sample = sample_of(grid, scope.rows)
    intervals = iter(
        difference_intervals(correct, scored, sample, column_pairs) if column_pairs else []
    )

    table = []
    for family, pairs in by_family.items():
        strictest_level = paired.SIGNIFICANCE / max(1, len(pairs))
        rows = []
        for (a, b), bootstrap in zip(pairs, intervals):
            shared = scope.rows[scored[:, column_of[a]] & scored[:, column_of[b]]]
            right = (grid.first_runs[model].correct for model in (a, b))
            figures, counts = compare_on(grid, shared, *right)
            row = ComparisonRow(
                family=family,
                **scope.columns,
                a=a,
                b=b,
                **figures,
                bootstrap_low=bootstrap.low,
                bootstrap_high=bootstrap.high,
                detectable=paired.detectable_difference(counts),
                detectable_holm=paired.detectable_difference(counts, level=strictest_level),
            )
            rows.append(row)
        table += with_holm(rows)
    return table
