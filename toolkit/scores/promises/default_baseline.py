"""Choosing the baseline, where the user has named none."""

import math
from typing import NamedTuple

import numpy as np

from toolkit.scores.grid import WHOLE, Grid
from toolkit.scores.measures.baselines import rankable_models
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import pools, shortest_scopes
from toolkit.stats.summaries import Counts
from toolkit.study.schema import ALL, Recommend


class DefaultBaseline(NamedTuple):
    """The chosen baseline, and the reason as a phrase for the user."""

    model: str
    why: str
    passed_over: list[str]
    """The models that answered too few items to be considered."""
    chosen_among: int = 1
    """How many models could have been the baseline, had they been more accurate."""


def default_baseline(grid: Grid, settings: Recommend, margin: float) -> DefaultBaseline:
    """Return the most expensive model within `margin` of the best accuracy.

    The cheapest model is never the baseline, since nothing could replace it. If no other is within
    the margin, the most accurate of the others is. Prices and accuracies are weighted to the mix.
    If all models are free, latency is used as the price.
    """
    rows, runs = _rows_asked_about(grid, settings), grid.first_runs
    reached = {model: rows[answers.reached[rows]] for model, answers in runs.items()}
    ranked = rankable_models({model: len(model_rows) for model, model_rows in reached.items()})
    passed_over = [model for model in runs if model not in (*ranked, settings.model)]
    mix = Mix(grid, settings)
    samples = {model: mix.sample(reached[model]) for model in ranked}
    prices = {m: samples[m].mean(runs[m].billed_usd[reached[m]]) for m in ranked}
    superlative = "dearest"
    if all(price == 0 for price in prices.values()):
        prices = {m: samples[m].mean(runs[m].waited_s[reached[m]]) for m in ranked}
        superlative = "slowest"
    known_prices = {model: price for model, price in prices.items() if price is not None}

    def price(model: str) -> float:
        return known_prices.get(model, math.inf)

    def accuracy(model: str) -> float:
        scored = reached[model][runs[model].scored[reached[model]]]
        return mix.sample(scored).share(runs[model].correct[scored]) or 0

    others = [model for model in ranked if model != settings.model] or ranked or list(runs)
    if not grid.labelled[rows].any():
        why = f"the {superlative} model, since no accuracy is known"
        return DefaultBaseline(max(others, key=price), why, passed_over)
    cheapest = min(known_prices.values()) if len(known_prices) > 1 else -1
    eligible = [model for model in others if price(model) > cheapest] or others
    best = max(map(accuracy, others))
    if within_margin := [model for model in eligible if accuracy(model) >= best - margin - 1e-12]:
        chosen = max(within_margin, key=lambda model: (price(model), accuracy(model)))
        why = f"the {superlative} model that scored within the margin of the best"
        why = (
            why if chosen in known_prices else "the most accurate of the models that have no price"
        )
    else:
        chosen = max(eligible, key=accuracy)
        why = (
            f"the most accurate of the {'slower' if superlative == 'slowest' else 'dearer'} models"
        )
    return DefaultBaseline(chosen, why, passed_over, len(eligible))


def _rows_asked_about(grid: Grid, settings: Recommend) -> Counts:
    """Return the rows of the question and task sets in `settings`, at the shortest padding."""
    named = settings.task_set or ALL
    task_sets = [named] if named in grid.levels else pools(grid).get(named, list(grid.levels))
    rows = np.concatenate([s.rows for s in shortest_scopes(grid) if s.task_set in task_sets])
    is_asked = [
        entry.question_index != WHOLE and settings.question in (None, ALL, entry.question.name)
        for entry in grid.at(rows)
    ]
    return rows[is_asked]
