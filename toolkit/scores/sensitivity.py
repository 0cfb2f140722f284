"""`sensitivity` and `sensitivity_comparisons`: do the findings survive other ways of counting?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from toolkit.scores.comparisons import contrast, families, with_holm
from toolkit.scores.grid import Grid, Row
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.paired import Paired
from toolkit.stats.proportions import wilson_interval
from toolkit.stats.summaries import Flags, count, share
from toolkit.study.checks import BOTH_VALID, FIRST_ATTEMPT


class _Counted(NamedTuple):
    included: Flags
    correct: Flags


def _analyses(grid: Grid) -> Iterator[tuple[str, dict[str, _Counted]]]:
    runs = grid.first_runs.items()
    for subset in grid.study.subsets:
        kept = np.array(list(map(subset.selector(), grid.items)), bool)
        yield subset.name, {name: _Counted(a.scored & kept, a.correct) for name, a in runs}
    first = {name: answers.column("first_attempt_correct") for name, answers in runs}
    yield (
        FIRST_ATTEMPT,
        {name: _Counted(a.scored & ~np.isnan(first[name]), first[name] == 1) for name, a in runs},
    )
    yield BOTH_VALID, {name: _Counted(a.valid, a.correct) for name, a in runs}


def sensitivity_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    table = []
    for analysis, by_model in _analyses(grid):
        for scope in independent(scopes):
            for model, (included, right) in by_model.items():
                if n := count(included[scope.rows]):
                    correct = count((included & right)[scope.rows])
                    low, high = wilson_interval(correct, n)
                    table.append(
                        {"analysis": analysis, "model": model, **scope.columns, "n": n}
                        | {"correct": correct, "accuracy": share(correct, n)}
                        | {"accuracy_low": low, "accuracy_high": high}
                    )
    return table


def sensitivity_comparisons_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    table = []
    for analysis, by_model in _analyses(grid):
        for scope in independent(scopes):
            for family, pairs in families(grid).items():
                names = {"analysis": analysis, "family": family, **scope.columns}
                rows = [
                    names | {"a": a, "b": b} | contrast(_paired(by_model[a], by_model[b], scope))
                    for a, b in pairs
                ]
                table += with_holm([row for row in rows if row["n"]])
    return table


def _paired(a: _Counted, b: _Counted, scope: Scope) -> Paired:
    shared = scope.rows[(a.included & b.included)[scope.rows]]
    return Paired.of(a.correct[shared], b.correct[shared])
