"""`repeatability`: whether a model says the same thing when asked again."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Annotated

import numpy as np

from toolkit.scores.columns import (
    AMOUNT,
    COUNT,
    NO_PROBABILITY,
    RATE,
    WILSON,
    Column,
    ModelRow,
    high_end,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope
from toolkit.stats.summaries import Floats, count, mean, share

_NEVER_VALID = "no item was valid in every run"


class RepeatabilityRow(ModelRow, kw_only=True):
    """One row for each model that has several runs, in each scope."""

    runs: Annotated[int, Column("Runs", COUNT, "How many runs there are.")]
    n: Annotated[int, Column("Items", COUNT, "The items that were valid in every run.")]
    agreement: Annotated[
        float | None,
        Column("Same label in all runs", RATE, "The share of `n` with one label.", _NEVER_VALID),
    ]
    agreement_low: Annotated[float | None, low_end(WILSON, RATE, _NEVER_VALID)]
    agreement_high: Annotated[float | None, high_end(RATE, _NEVER_VALID)]
    pairwise_agreement: Annotated[
        float | None,
        Column("In any two runs", RATE, "The share of pairs of runs that agree.", _NEVER_VALID),
    ]
    n_probability: Annotated[
        int, Column("With a probability", COUNT, "Those of `n` with a confidence in every run.")
    ]
    same_vector: Annotated[
        float | None,
        Column(
            "Same probabilities",
            RATE,
            "The share of those whose probabilities never change.",
            NO_PROBABILITY,
        ),
    ]
    same_confidence: Annotated[
        float | None,
        Column(
            "Same confidence", RATE, "The share whose confidence never changes.", NO_PROBABILITY
        ),
    ]
    mean_total_variation: Annotated[
        float | None,
        Column(
            "Mean total variation",
            AMOUNT,
            "Half the summed gap between two runs' normalised vectors, averaged over pairs of "
            "runs and over items.",
            NO_PROBABILITY,
        ),
    ]
    mean_confidence_change: Annotated[
        float | None,
        Column(
            "Mean change in confidence",
            AMOUNT,
            "The gap between two runs' confidences, averaged in the same way.",
            NO_PROBABILITY,
        ),
    ]


def repeatability_table(grid: Grid, scopes: Sequence[Scope]) -> list[RepeatabilityRow]:
    table = []
    for model in grid.first_runs:
        for scope in scopes:
            runs = [
                answers
                for answers in grid.answers_of_model(model)
                if answers.present[scope.rows].any()
            ]
            if len(runs) > 1:
                table.append(_repeatability_row(grid, runs, scope))
    return table


def _repeatability_row(grid: Grid, runs: list[RunAnswers], scope: Scope) -> RepeatabilityRow:
    rows = np.unique(scope.rows)  # An item was asked once in each run, whatever its count.
    valid = rows[np.all([answers.valid[rows] for answers in runs], axis=0)]
    usable = valid[~np.isnan([answers.confidence[valid] for answers in runs]).any(axis=0)]
    labels = [np.array(answers.choices, dtype=object)[valid] for answers in runs]
    same_label = np.array([a == b for a, b in combinations(labels, 2)], bool)
    shifts = np.array([abs(a.confidence - b.confidence)[usable] for a, b in combinations(runs, 2)])
    with_vector = usable[np.all([answers.has_vector[usable] for answers in runs], axis=0)]
    vectors = [
        [
            a.probabilities
            for row in with_vector.tolist()
            if (a := s.by_row[row]) and a.probabilities
        ]
        for s in runs
    ]
    same_vector = sum(
        len(of_one_item) == of_one_item.count(of_one_item[0]) for of_one_item in zip(*vectors)
    )
    low, high = sample_of(grid, valid).interval(np.asarray(same_label.all(axis=0)))
    return RepeatabilityRow(
        model=runs[0].model,
        **scope.columns,
        runs=len(runs),
        n=len(valid),
        agreement=share(int(same_label.all(axis=0).sum()), len(valid)),
        agreement_low=low,
        agreement_high=high,
        pairwise_agreement=share(count(same_label), same_label.size),
        n_probability=len(usable),
        same_vector=share(same_vector, len(with_vector)),
        same_confidence=share(count((shifts == 0).all(axis=0)), len(usable)),
        mean_total_variation=mean(_total_variations(vectors)),
        mean_confidence_change=mean(shifts.ravel()),
    )


def _total_variations(vectors: list[list[dict[str, float]]]) -> Floats:
    """Return half the distance between the normalised vectors, for each pair of runs and item."""
    distances = []
    for first, second in combinations(vectors, 2):
        distances += [0.0 if p == q else _total_variation(p, q) for p, q in zip(first, second)]
    return np.array(distances, np.float64)


def _total_variation(p: dict[str, float], q: dict[str, float]) -> float:
    p_sum, q_sum = math.fsum(p.values()), math.fsum(q.values())
    gaps = [abs(p.get(label, 0) / p_sum - q.get(label, 0) / q_sum) for label in p | q]
    return math.fsum(gaps) / 2
