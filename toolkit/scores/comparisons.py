"""`comparisons`: pairs of models on the same items, in the first run."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from toolkit.scores.grid import Grid, Row
from toolkit.scores.scopes import Scope, independent
from toolkit.stats import paired
from toolkit.stats.bootstrap import difference_intervals
from toolkit.study.checks import pairs_of

ALL_PAIRS = "all-pairs"


def families(grid: Grid) -> dict[str, list[tuple[str, str]]]:
    named = {family.name: pairs_of(family, grid.study) for family in grid.study.families}
    return named or {ALL_PAIRS: list(combinations(grid.first_runs, 2))}


def with_holm(rows: list[Row]) -> list[Row]:
    """Fill in `p_holm`, taking the rows as one family."""
    return [row | {"p_holm": p} for row, p in zip(rows, paired.holm([row["p"] for row in rows]))]


def contrast(table: paired.Paired) -> Row:
    low, high = paired.newcombe_interval(table)
    return {
        "n": table.n,
        "only_a": table.only_a,
        "only_b": table.only_b,
        "difference": table.difference,
        "newcombe_low": low,
        "newcombe_high": high,
        "p": paired.mcnemar_p(table),
        "p_holm": None,
    }


def comparisons_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    return [row for scope in independent(scopes) for row in _compare(grid, scope)]


def _compare(grid: Grid, scope: Scope) -> list[Row]:
    place = {model: column for column, model in enumerate(grid.first_runs)}
    correct = np.stack([answers.correct[scope.rows] for answers in grid.first_runs.values()], 1)
    scored = np.stack([answers.scored[scope.rows] for answers in grid.first_runs.values()], 1)
    by_family = families(grid)
    columns = [(place[a], place[b]) for pairs in by_family.values() for a, b in pairs]
    intervals = iter(difference_intervals(correct, scored, columns) if columns else [])

    table = []
    for family, pairs in by_family.items():
        strictest = paired.SIGNIFICANCE / max(1, len(pairs))
        rows = []
        for (a, b), (low, high) in zip(pairs, intervals):
            shared = scored[:, place[a]] & scored[:, place[b]]
            counts = paired.Paired.of(correct[shared, place[a]], correct[shared, place[b]])
            rows.append(
                {"family": family, **scope.columns, "a": a, "b": b}
                | contrast(counts)
                | {"bootstrap_low": low, "bootstrap_high": high}
                | {"detectable": paired.detectable_difference(counts)}
                | {"detectable_holm": paired.detectable_difference(counts, level=strictest)}
            )
        table += with_holm(rows)
    return table
