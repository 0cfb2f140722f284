"""Cuts on one label's probability, for a guard. A score of NaN is a failed answer."""

import math
from typing import NamedTuple

import numpy as np

from toolkit.stats.bootstrap import folds
from toolkit.stats.proportions import binomial_tails
from toolkit.stats.sample import Sample
from toolkit.stats.selection import CUT_DECIMALS, NOISE_DECIMALS, floored
from toolkit.stats.summaries import Flags, Floats, count


class Band(NamedTuple):
    """A guard's two cuts. Scores between them go to review."""

    allow_below: float | None = None
    block_above: float | None = None

    def allows(self, scores: Floats) -> Flags:
        return scores.round(NOISE_DECIMALS) < (self.allow_below or 0)

    def blocks(self, scores: Floats) -> Flags:
        cut = math.inf if self.block_above is None else self.block_above
        return scores.round(NOISE_DECIMALS) > cut


def band(
    scores: Floats,
    positive: Flags,
    sample: Sample,
    min_recall: float | None,
    max_false_alarms: float | None,
    alpha: float,
) -> Band:
    """Return the two cuts. Each is an order statistic (Tong, Feng and Li 2018).

    Two limits share `alpha`. A score may be infinite, to count it against a cut wherever that is.
    """
    alpha_per_limit = alpha / 2 if min_recall and max_false_alarms else alpha
    positives, negatives = _classes(scores, positive, sample)
    lower = upper = None
    if min_recall:
        lower = _highest_safe_cut(positives, 1 - min_recall, alpha_per_limit)
    if max_false_alarms:
        mirrored = _highest_safe_cut(negatives, max_false_alarms, alpha_per_limit)
        upper = None if mirrored is None else max(0.0, -mirrored, lower or 0)
    return Band(lower, upper)


def effective_size(scores: Floats, positive: Flags, sample: Sample) -> int:
    """Return how many independent items the two classes are worth to their cuts."""
    classes = _classes(scores, positive, sample)
    return round(sum(side.sample.n / side.factor for side in classes))


class _ClassScores(NamedTuple):
    """The positives' scores, or the negatives' negated, so that a low score is always bad."""

    scores: Floats
    sample: Sample

    @property
    def factor(self) -> float:
        """The sample's factor for the lowest tenth of the scores, where the cut falls."""
        if not len(self.scores):
            return 1.0
        edge = np.sort(self.scores)[(len(self.scores) - 1) // 10]
        # Ties at the edge could be in that tenth or not, so take the worse case.
        return max(map(self.sample.factor, (self.scores < edge, self.scores <= edge)))


def _classes(scores: Floats, positive: Flags, sample: Sample) -> tuple[_ClassScores, _ClassScores]:
    failed = np.isnan(scores)  # These go to review, so they are neither allowed nor blocked.
    return (
        _ClassScores(np.where(failed, 1.0, scores)[positive], sample.where(positive)),
        _ClassScores(-np.where(failed, 0.0, scores)[~positive], sample.where(~positive)),
    )


def _highest_safe_cut(members: _ClassScores, rate: float, alpha: float) -> float | None:
    """Return the highest score with at most `rate` of the population strictly below it."""
    order, factor = np.argsort(members.scores, kind="stable"), members.factor
    weights = members.sample.weights[order]
    below = np.cumsum(weights) - weights
    safe = count(binomial_tails(below / factor, len(weights) / factor, rate) <= alpha)
    cut = float(floored(members.scores[order])[safe - 1]) if safe else -math.inf
    return None if cut == -math.inf else cut


def min_items_to_show(rate: float, alpha: float) -> int:
    """Return how many items it takes to show that a rate is below `rate`, if none fails."""
    return math.ceil(round(math.log(alpha) / math.log1p(-max(rate, 1e-12)), CUT_DECIMALS))


def cheapest_cut(scores: Floats, positive: Flags, weights: Floats, miss_cost: float) -> float:
    """Return the score from which flagging costs least, where a false alarm costs 1.

    Infinity means that only failed answers are flagged.
    """
    known = ~np.isnan(scores)
    cuts, cut_index = np.unique(floored(scores[known]), return_inverse=True)
    positives_below, negatives_below = (
        np.cumsum(np.bincount(cut_index, (weights * side)[known], len(cuts)))
        for side in (positive, ~positive)
    )
    # Each cost is relative to that of flagging everything.
    costs = np.append(0, miss_cost * positives_below - negatives_below)
    best = int(np.argmin(costs))
    return float(np.append(cuts, math.inf)[best]) if best else 0.0


def flagged_held_out(scores: Floats, positive: Flags, sample: Sample, miss_cost: float) -> Flags:
    """Flag each item by the cheapest cut of the other folds. A cluster stays in one fold."""
    fold, flagged = folds(sample.n_clusters)[sample.clusters], np.zeros(len(scores), bool)
    for held_out in (fold == number for number in np.unique(fold)):
        cut = cheapest_cut(
            scores[~held_out], positive[~held_out], sample.weights[~held_out], miss_cost
        )
        flagged[held_out] = ~(floored(scores[held_out]) < cut)
    return flagged
