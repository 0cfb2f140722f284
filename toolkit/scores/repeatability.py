"""`repeatability`: whether a model says the same thing when asked again."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from toolkit.scores.grid import Answers, Grid, Row
from toolkit.scores.scopes import Scope
from toolkit.stats.summaries import Floats, count, mean, share


def repeatability_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    table = []
    for model in grid.first_runs:
        for scope in scopes:
            runs = [answers for answers in grid.runs_of(model) if answers.present[scope.rows].any()]
            if len(runs) > 1:
                table.append({"model": model, **scope.columns} | _repeats(runs, scope))
    return table


def _repeats(runs: list[Answers], scope: Scope) -> Row:
    """Labels are compared on items valid in every run; vectors on those with one in every run."""
    valid = scope.rows[np.all([answers.valid[scope.rows] for answers in runs], axis=0)]
    usable = valid[np.all([answers.has_probability[valid] for answers in runs], axis=0)]
    labels = [np.array(answers.choices, dtype=object)[valid] for answers in runs]
    same_label = np.array([a == b for a, b in combinations(labels, 2)], bool)
    shifts = np.array([abs(a.confidence - b.confidence)[usable] for a, b in combinations(runs, 2)])
    vectors = [
        [o.probabilities for row in usable.tolist() if (o := a.outcomes[row]) and o.probabilities]
        for a in runs
    ]
    same_vector = sum(len(found) == found.count(found[0]) for found in zip(*vectors))
    return {
        "runs": len(runs),
        "n": len(valid),
        "agreement": share(int(same_label.all(axis=0).sum()), len(valid)),
        "pairwise_agreement": share(count(same_label), same_label.size),
        "n_probability": len(usable),
        "same_vector": share(same_vector, len(usable)),
        "same_confidence": share(count((shifts == 0).all(axis=0)), len(usable)),
        "mean_total_variation": mean(_total_variations(vectors)),
        "mean_confidence_change": mean(shifts.ravel()),
    }


def _total_variations(vectors: list[list[dict[str, float]]]) -> Floats:
    """For each pair of runs and each item: half the distance between the normalised vectors."""
    distances = []
    for first, second in combinations(vectors, 2):
        for p, q in zip(first, second):
            p_sum, q_sum = math.fsum(p.values()), math.fsum(q.values())
            gaps = [abs(p.get(label, 0) / p_sum - q.get(label, 0) / q_sum) for label in p | q]
            distances.append(math.fsum(gaps) / 2)
    return np.array(distances, np.float64)
