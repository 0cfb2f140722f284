"""`baselines` and `frontiers`: what a model has to beat."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    COUNT,
    FLAG,
    NO_COST,
    NO_TIME,
    RATE,
    Column,
    ModelRow,
    Row,
)
from toolkit.scores.grid import Entry, Grid, Sheet
from toolkit.scores.results import ResultRow, first_run_rows
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.summaries import Counts, count, mean, on_frontier

ENOUGH_ANSWERED = 0.5
"""Of the most items that any model has."""


class BaselineRow(Row, kw_only=True):
    """One row for each scope."""

    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    n: Annotated[int, Column("Items", COUNT, "The labelled items in the scope.")]
    chance: Annotated[float, Column("Chance", RATE, "The accuracy of a guess at random.")]
    commonest: Annotated[
        float,
        Column("Always the commonest label", RATE, "That of each task set's commonest label."),
    ]
    median_level_mae: Annotated[
        float | None,
        Column(
            "Always the median level",
            AMOUNT,
            "The mean error, in levels, of each task set's median level. No other has less.",
            "it is no score",
        ),
    ]


class FrontierRow(ModelRow, kw_only=True):
    """One row for each model in each scope, where there are several models."""

    accuracy: columns.Accuracy
    cost_per_1k_usd: columns.CostPer1k
    latency_median_s: columns.MedianLatency
    on_cost_frontier: Annotated[
        bool | None,
        Column(
            "On the cost frontier",
            FLAG,
            "No other model is as good on accuracy and cost, and better on one.",
            NO_COST,
        ),
    ]
    on_latency_frontier: Annotated[
        bool | None, Column("On the latency frontier", FLAG, "The same, for latency.", NO_TIME)
    ]


def baselines_table(grid: Grid, scopes: Sequence[Scope]) -> list[BaselineRow]:
    table = []
    for scope in scopes:
        entries = grid.at(scope.rows[grid.labelled[scope.rows]])
        chance = mean(np.array([entry.chance for entry in entries])) or 0.0
        row = BaselineRow(
            **scope.columns,
            n=len(entries),
            chance=chance,
            commonest=right_by_a_constant(entries, _golds(entries)) / len(entries),
            median_level_mae=_error_of_the_median(entries),
        )
        table.append(row)
    return table


def right_by_a_constant(entries: list[Entry], labels: Iterable[object]) -> int:
    """How many of `labels` are the commonest of their task set."""
    commonest: dict[str, int] = {}
    for (task_set, _), times in Counter(
        zip([e.key.task_set for e in entries], labels)
    ).most_common():
        commonest.setdefault(task_set, times)
    return sum(commonest.values())


def beats_a_constant(grid: Grid, sheet: Sheet, rows: Counts) -> bool:
    entries = grid.at(rows := rows[sheet.scored[rows]])
    return count(sheet.correct[rows]) > right_by_a_constant(entries, _golds(entries))


def _golds(entries: list[Entry]) -> list[str | None]:
    return [entry.question.gold for entry in entries]


def answered_enough(answered: Mapping[str, int]) -> list[str]:
    """The models that may be ranked. One with few items may have had only the easy ones."""
    least = ENOUGH_ANSWERED * max(answered.values(), default=0)
    return [model for model, n in answered.items() if n and n >= least]


def _error_of_the_median(entries: list[Entry]) -> float | None:
    levels: dict[str, list[int]] = {}
    for key, _, _, question in entries:
        if question.type != "score" or question.gold not in question.options:
            return None
        levels.setdefault(key.task_set, []).append(list(question.options).index(question.gold))
    errors = (np.abs(np.array(golds) - median_low(golds)).sum() for golds in levels.values())
    return int(sum(errors)) / len(entries)


def frontiers_table(results: Sequence[ResultRow], scopes: Sequence[Scope]) -> list[FrontierRow]:
    table = []
    for scope in independent(scopes):
        rows = first_run_rows(results, scope.place)
        by_cost = _front(rows, {row.model: row.cost_per_1k_usd for row in rows})
        by_latency = _front(rows, {row.model: row.latency_median_s for row in rows})
        table += [
            FrontierRow(
                model=row.model,
                **scope.columns,
                accuracy=row.accuracy,
                cost_per_1k_usd=row.cost_per_1k_usd,
                latency_median_s=row.latency_median_s,
                on_cost_frontier=by_cost.get(row.model),
                on_latency_frontier=by_latency.get(row.model),
            )
            for row in rows
            if len(rows) > 1
        ]
    return table


def _front(rows: list[ResultRow], prices: Mapping[str, float | None]) -> dict[str, bool]:
    known = {
        row.model: (row.accuracy, price)
        for row in rows
        if (price := prices[row.model]) is not None and row.accuracy is not None
    }
    points = known.values()
    return dict(zip(known, on_frontier([gain for gain, _ in points], [cost for _, cost in points])))
