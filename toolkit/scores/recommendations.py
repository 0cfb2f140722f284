"""`thresholds` and `cascades`: when a model can be trusted, and what that would save."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import (
    CHANGE,
    COUNT,
    FLAG,
    GAP,
    NO_COST,
    NO_TIME,
    RATE,
    SECONDS,
    THRESHOLD,
    UNSHARED,
    USD,
    Column,
    ModelRow,
    Row,
    key,
    low_end,
)
from toolkit.scores.grid import WHOLE, Grid, Sheet, known_mean, per_1k
from toolkit.scores.scopes import Scope, independent, of_single_questions
from toolkit.stats.dice import rank
from toolkit.stats.paired import tango_interval
from toolkit.stats.selection import cascade, items_needed, safe_cut
from toolkit.stats.summaries import Counts, Flags, count, share
from toolkit.study.schema import Recommend

CHOOSING_ONE_IN = 3
_NONE = "no threshold qualifies"


class ThresholdRow(ModelRow, kw_only=True):
    """One row for each model in each scope."""

    max_error: Annotated[float, Column("Error accepted", RATE, "As `[recommend]` gives it.")]
    n: columns.Scored
    n_probability: columns.WithProbability
    threshold: Annotated[
        float | None,
        Column(
            "Threshold",
            THRESHOLD,
            "From here up, the true error is at most `max_error`, with 95% certainty.",
            _NONE,
        ),
    ]
    coverage: Annotated[
        float | None,
        Column("Items covered", RATE, "The share of `n` at the threshold or above.", _NONE),
    ]
    error: Annotated[
        float | None,
        Column(
            "Error seen there",
            RATE,
            "The share wrong among the covered items. It flatters, since they chose the threshold.",
            _NONE,
        ),
    ]
    items_needed: Annotated[
        int | None,
        Column(
            "Items needed",
            COUNT,
            "About how many would give a threshold if they erred at the same rates, up to 100,000.",
            "it has a threshold, or more would not help",
        ),
    ]


class CascadeRow(Row, kw_only=True):
    """One row for each model with probabilities, in front of the baseline, in each scope."""

    model: columns.ModelName
    baseline: Annotated[str, key("Baseline", "The model that gets the other items.")]
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    n: Annotated[int, Column("Items", COUNT, "The items that had no part in choosing the cut.")]
    threshold: Annotated[
        float | None,
        Column("Threshold", THRESHOLD, "From here up, the model's own answer is kept.", _NONE),
    ]
    escalated: Annotated[float, Column("Escalated", RATE, "The share passed to the baseline.")]
    accuracy: Annotated[float, Column("Accuracy", RATE, "Of the two together.")]
    baseline_accuracy: Annotated[float, Column("Baseline accuracy", RATE, "Of the baseline alone.")]
    difference: Annotated[
        float | None, Column("Difference (points)", CHANGE, "The first minus the second.", UNSHARED)
    ]
    low: Annotated[float | None, low_end("Tango's (1998) score method", CHANGE, UNSHARED)]
    high: columns.ChangeHigh
    margin: Annotated[float, Column("Margin (points)", GAP, "As `[recommend]` gives it.")]
    non_inferior: Annotated[
        bool,
        Column("Shown no worse", FLAG, "Some answers are kept, and `low` is above minus `margin`."),
    ]
    cost_per_1k_usd: Annotated[
        float | None,
        Column(
            "USD per 1,000",
            USD,
            "The model for every item, and the baseline for those escalated.",
            NO_COST,
        ),
    ]
    baseline_cost_per_1k_usd: Annotated[
        float | None, Column("Baseline USD per 1,000", USD, "Of the baseline alone.", NO_COST)
    ]
    latency_mean_s: Annotated[
        float | None, Column("Mean latency (s)", SECONDS, "Counted as the cost is.", NO_TIME)
    ]
    baseline_latency_mean_s: Annotated[
        float | None, Column("Baseline latency (s)", SECONDS, "Of the baseline alone.", NO_TIME)
    ]


def thresholds_table(
    grid: Grid, scopes: Sequence[Scope], settings: Recommend
) -> list[ThresholdRow]:
    usable = of_single_questions(grid, independent(scopes))
    return [
        _threshold(sheet, scope, settings.max_error)
        for sheet in grid.first_runs.values()
        for scope in usable
        if sheet.scored[scope.rows].any()
    ]


def _threshold(sheet: Sheet, scope: Scope, max_error: float) -> ThresholdRow:
    correct, confidence = sheet.calibrated(scope.rows)
    n = count(sheet.scored[scope.rows])
    cut = safe_cut(correct, confidence, max_error)
    needed = None if cut else items_needed(correct, confidence, max_error)
    return ThresholdRow(
        model=sheet.model,
        **scope.columns,
        max_error=max_error,
        n=n,
        n_probability=len(correct),
        threshold=cut.threshold if cut else None,
        coverage=cut.n / n if cut else None,
        error=cut.wrong / cut.n if cut else None,
        items_needed=needed and _rounded_up(needed * n // len(correct)),
    )


def _rounded_up(items: int) -> int:
    """To two digits, since it is only a guide."""
    step: int = 10 ** max(1, len(str(items)) - 2)
    return -(-items // step) * step


def cascades_table(grid: Grid, scopes: Sequence[Scope], settings: Recommend) -> list[CascadeRow]:
    baseline = grid.first_runs[settings.baseline or _most_accurate(grid)]
    table = []
    for scope in of_single_questions(grid, independent(scopes)):
        choosing = _choosing(grid, scope.rows)
        for cheap in grid.first_runs.values():
            shared = (cheap.scored & baseline.scored)[scope.rows]
            usable = cheap.has_probability[scope.rows].any() and (shared & ~choosing).any()
            if cheap is not baseline and usable:
                both = scope._replace(rows=scope.rows[shared])
                table.append(_cascade(cheap, baseline, both, choosing[shared], settings.margin))
    return table


def _most_accurate(grid: Grid) -> str:
    runs = grid.first_runs
    single = np.array([entry.place != WHOLE for entry in grid.entries], bool)
    return max(
        runs,
        key=lambda m: share(count(runs[m].correct[single]), count(runs[m].scored[single])) or 0,
    )


def _choosing(grid: Grid, rows: Counts) -> Flags:
    """A third of the items, picked by their ids alone."""
    ranks = [rank("cascade", entry.item.task_set, entry.item.id) for entry in grid.at(rows)]
    last = sorted(ranks)[(len(ranks) - 1) // CHOOSING_ONE_IN]
    return np.array([one <= last for one in ranks], bool)


def _cascade(
    cheap: Sheet, baseline: Sheet, scope: Scope, choosing: Flags, margin: float
) -> CascadeRow:
    rows = scope.rows
    threshold, kept, table = cascade(
        cheap.correct[rows], cheap.confidence[rows], baseline.correct[rows], choosing
    )
    tested = rows[~choosing]
    low, high = tango_interval(table)
    cost = cheap.cost_usd[tested] + np.where(kept, 0, baseline.cost_usd[tested])
    latency = cheap.latency_s[tested] + np.where(kept, 0, baseline.latency_s[tested])
    return CascadeRow(
        model=cheap.model,
        baseline=baseline.model,
        **scope.columns,
        n=table.n,
        threshold=threshold,
        escalated=count(~kept) / table.n,
        accuracy=(table.both + table.only_a) / table.n,
        baseline_accuracy=(table.both + table.only_b) / table.n,
        difference=table.difference,
        low=low,
        high=high,
        margin=margin,
        non_inferior=bool(kept.any()) and low is not None and low > -margin,
        cost_per_1k_usd=per_1k(cost),
        baseline_cost_per_1k_usd=per_1k(baseline.cost_usd[tested]),
        latency_mean_s=known_mean(latency),
        baseline_latency_mean_s=known_mean(baseline.latency_s[tested]),
    )
