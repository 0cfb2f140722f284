"""`baselines` and `frontiers`: what a model has to beat."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toolkit.scores.grid import Grid, Row
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.summaries import mean, on_frontier


def baselines_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    """A guess at random, and always each task set's commonest label."""
    table = []
    for scope in scopes:
        items = [grid.items[row] for row in scope.rows.tolist()]
        commonest: dict[str, int] = {}
        for (task_set, _), times in Counter((i.task_set, i.label) for i in items).most_common():
            commonest.setdefault(task_set, times)
        chance = mean(np.array([1 / len(item.options) for item in items]))
        best_constant = sum(commonest.values()) / len(items)
        table.append(
            {**scope.columns, "n": len(items), "chance": chance, "commonest": best_constant}
        )
    return table


def first_run_rows(results: Sequence[Row], task_set: str, padding: object) -> list[Row]:
    """Each model's first row of `results` in one scope."""
    rows: dict[str, Row] = {}
    for row in results:
        if (row["task_set"], row["padding"]) == (task_set, padding):
            rows.setdefault(row["model"], row)
    return list(rows.values())


def frontiers_table(results: Sequence[Row], scopes: Sequence[Scope]) -> list[Row]:
    table = []
    for scope in independent(scopes):
        rows = first_run_rows(results, scope.task_set, scope.padding)
        by_cost, by_latency = _front(rows, "cost_per_1k_usd"), _front(rows, "latency_median_s")
        table += [
            {"model": row["model"], **scope.columns}
            | {name: row[name] for name in ("accuracy", "cost_per_1k_usd", "latency_median_s")}
            | {"on_cost_frontier": by_cost.get(row["model"])}
            | {"on_latency_frontier": by_latency.get(row["model"])}
            for row in rows
            if len(rows) > 1
        ]
    return table


def _front(rows: list[Row], price: str) -> dict[str, bool]:
    known = [row for row in rows if row[price] is not None and row["accuracy"] is not None]
    flags = on_frontier([row["accuracy"] for row in known], [row[price] for row in known])
    return {row["model"]: flag for row, flag in zip(known, flags)}
