"""`baselines` and `frontiers`: what a model has to beat."""

import math
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    COUNT,
    FLAG,
    NO_COST,
    NO_ITEMS,
    NO_TIME,
    RATE,
    Column,
    ModelRow,
    Row,
    low_end,
)
from toolkit.scores.grid import Entry, Grid, RunAnswers
from toolkit.scores.measures.results import ResultRow, first_run_rows
from toolkit.scores.sampling import Mix, sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.proportions import Interval, wilson_of_the_best
from toolkit.stats.summaries import Counts, Floats, mean, on_frontier

MIN_ANSWERED_SHARE = 0.5
"""To be ranked, a model needs this share of the largest number of items that any model has."""


class BaselineRow(Row, kw_only=True):
    """One row for each scope."""

    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    n: Annotated[int, Column("Items", COUNT, "The labelled items in the scope.")]
    chance: Annotated[float, Column("Chance", RATE, "The accuracy of a guess at random.")]
    commonest: Annotated[
        float,
        Column("Always the commonest label", RATE, "The accuracy of giving it in each task set."),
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
    picked_low: Annotated[
        float | None,
        low_end(
            "Wilson's method at 5% over the number of models, so that it holds for whichever is "
            "picked as the best",
            RATE,
            NO_ITEMS,
            "95% interval, if picked",
        ),
    ]
    picked_high: columns.RateHigh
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
        bool | None,
        Column("On the latency frontier", FLAG, "Likewise, for accuracy and latency.", NO_TIME),
    ]


def baselines_table(grid: Grid, scopes: Sequence[Scope]) -> list[BaselineRow]:
    table = []
    for scope in scopes:
        entries = grid.at(rows := scope.rows[grid.labelled[scope.rows]])
        golds = grid.label_codes.golds[rows]
        chance = mean(np.array([entry.chance for entry in entries])) or 0.0
        row = BaselineRow(
            **scope.columns,
            n=len(entries),
            chance=chance,
            commonest=right_by_a_constant(grid, rows, golds, np.ones(len(rows))) / len(rows),
            median_level_mae=_error_of_the_median(entries),
        )
        table.append(row)
    return table


def right_by_a_constant(grid: Grid, rows: Counts, labels: Counts, weights: Floats) -> float:
    """Return the weight that is right when always giving each task set's commonest label."""
    task_sets = grid.task_set_codes[rows]
    masks = (task_sets == code for code in np.unique(task_sets))
    return math.fsum(
        np.bincount(labels[in_task_set], weights[in_task_set]).max() for in_task_set in masks
    )


def beats_a_constant(grid: Grid, answers: RunAnswers, rows: Counts, mix: Mix) -> bool:
    """Return whether the model is right more often than the commonest label would be."""
    sample = mix.sample(rows := rows[answers.scored[rows]])
    constant = right_by_a_constant(grid, rows, grid.label_codes.golds[rows], sample.weights)
    return sample.total(answers.correct[rows]) > constant * (1 + 1e-9)


def rankable_models(answered: Mapping[str, int]) -> list[str]:
    """Return the models with enough items to be ranked. A few items may all be easy ones."""
    minimum = MIN_ANSWERED_SHARE * max(answered.values(), default=0)
    return [model for model, n in answered.items() if n and n >= minimum]


def _error_of_the_median(entries: list[Entry]) -> float | None:
    """Return the mean error of always giving each task set's median level. None if no score."""
    gold_levels: dict[str, list[int]] = {}
    for key, _, _, question in entries:
        if question.gold not in (levels := question.levels):
            return None
        gold_levels.setdefault(key.task_set, []).append(levels.index(question.gold))
    errors = (np.abs(np.array(golds) - median_low(golds)).sum() for golds in gold_levels.values())
    return int(sum(errors)) / len(entries)


def frontiers_table(
    grid: Grid, results: Sequence[ResultRow], scopes: Sequence[Scope]
) -> list[FrontierRow]:
    table = []
    for scope in independent(scopes):
        rows = first_run_rows(results, scope.key)
        if len(rows) < 2:
            continue
        by_cost = _frontier_by_model(rows, {row.model: row.cost_per_1k_usd for row in rows})
        by_latency = _frontier_by_model(rows, {row.model: row.latency_median_s for row in rows})
        for row in rows:
            picked = _interval_if_picked(grid, grid.first_runs[row.model], scope, len(rows))
            frontier = FrontierRow(
                model=row.model,
                **scope.columns,
                accuracy=row.accuracy,
                picked_low=picked.low,
                picked_high=picked.high,
                cost_per_1k_usd=row.cost_per_1k_usd,
                latency_median_s=row.latency_median_s,
                on_cost_frontier=by_cost.get(row.model),
                on_latency_frontier=by_latency.get(row.model),
            )
            table.append(frontier)
    return table


def _interval_if_picked(grid: Grid, answers: RunAnswers, scope: Scope, n_models: int) -> Interval:
    """Return an accuracy interval that still holds if the model is picked as the best."""
    if not len(rows := scope.rows[answers.scored[scope.rows]]):
        return Interval()
    return wilson_of_the_best(
        *sample_of(grid, rows).effective_counts(answers.correct[rows]), n_models
    )


def _frontier_by_model(
    rows: list[ResultRow], prices: Mapping[str, float | None]
) -> dict[str, bool]:
    """Return, for each model with both figures, whether it is on the accuracy-price frontier."""
    known = {
        row.model: (row.accuracy, price)
        for row in rows
        if (price := prices[row.model]) is not None and row.accuracy is not None
    }
    points = known.values()
    return dict(
        zip(known, on_frontier([accuracy for accuracy, _ in points], [cost for _, cost in points]))
    )
