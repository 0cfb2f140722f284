"""`rot` and `lengths`: what padding does to accuracy, and what the host says it read."""

import numpy as np

from toolkit.scores.comparisons import with_holm
from toolkit.scores.grid import Grid, Row
from toolkit.scores.scopes import Scope, level_scopes, pools, unit_sums, units_of
from toolkit.stats.bootstrap import ratio_intervals
from toolkit.stats.paired import Paired, mcnemar_p
from toolkit.stats.summaries import Counts, Floats, percentiles, share
from toolkit.study.item import YES


def rot_table(grid: Grid) -> list[Row]:
    """The rows of all task sets are one Holm family, and those of each pool another."""
    unpadded = {(i.task_set, i.id): row for row, i in enumerate(grid.items) if not i.padding}
    twins = np.array([unpadded.get((item.task_set, item.id), -1) for item in grid.items], np.int64)
    padded = [scope for scope in level_scopes(grid) if scope.padding]
    table = with_holm([row for s in padded for row in _changes(grid, s, twins, stratify=True)])

    for name, members in pools(grid).items():
        longest = [levels[max(levels)] for m in members if max(levels := grid.levels[m])]
        if longest:
            scope = Scope(name, "full", np.sort(np.concatenate(longest)))
            table += with_holm(_changes(grid, scope, twins, stratify=False))
    return table


def _changes(grid: Grid, scope: Scope, twins: Counts, *, stratify: bool) -> list[Row]:
    rows = scope.rows[twins[scope.rows] >= 0]
    if not len(rows):
        return []
    strata = None
    if stratify and grid.items[rows[0]].type == "yes-no":
        is_yes = np.array([grid.items[row].label == YES for row in rows.tolist()])
        groups = [group for group in (rows[is_yes], rows[~is_yes]) if len(group)]
        rows, strata = np.concatenate(groups), [len(group) for group in groups]

    runs, before = grid.first_runs.values(), twins[rows]
    shared = np.stack([a.scored[rows] & a.scored[before] for a in runs], 1).astype(np.int64)
    gains = np.stack([a.correct[rows].astype(np.int64) - a.correct[before] for a in runs], 1)
    units = units_of(grid, rows)
    gains, shared = unit_sums(gains * shared, units), unit_sums(shared, units)

    table = []
    intervals = ratio_intervals(gains, shared, strata)
    for model, gain, pairs, interval in zip(grid.first_runs, gains.T, shared.T, intervals):
        if n := int(pairs.sum()):
            table.append(
                {"model": model, **scope.columns, "n": n, "change": share(int(gain.sum()), n)}
                | interval._asdict()
                | {"significant": interval.excludes_zero}
                | {"p": mcnemar_p(Paired.of(gain > 0, gain < 0))}
            )
    return table


def lengths_table(grid: Grid) -> list[Row]:
    table = []
    sent = np.array([item.tokens or item.padding or None for item in grid.items], np.float64)
    for model, answers in grid.first_runs.items():
        reported = answers.column("input_tokens")
        for scope in level_scopes(grid):
            if max(grid.levels[scope.task_set]):
                table.append(
                    {"model": model, **scope.columns}
                    | {"sent_tokens": _median(sent[scope.rows])}
                    | {"input_tokens": _median(reported[scope.rows])}
                )
    return table


def _median(values: Floats) -> float | None:
    return percentiles(values[~np.isnan(values)], 0.5)[0]
