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
    each = alpha / 2 if min_recall and max_false_alarms else alpha
    positives, negatives = _classes(scores, positive, sample)
    lower = upper = None
    if min_recall:
        lower = _lowest_safe(positives, 1 - min_recall, each)
    if max_false_alarms:
        mirrored = _lowest_safe(negatives, max_false_alarms, each)
        upper = None if mirrored is None else max(0.0, -mirrored, lower or 0)
    return Band(lower, upper)


def effective_size(scores: Floats, positive: Flags, sample: Sample) -> int:
    """Return how many independent items the two classes are worth to their cuts."""
    return round(sum(one.sample.n / one.factor for one in _classes(scores, positive, sample)))


class _Class(NamedTuple):
    """The positives' scores, or the negatives' with their signs turned, so that low is bad."""

    scores: Floats
    sample: Sample

    @property
    def factor(self) -> float:
        """That of the lowest tenth, which is where the cut falls."""
        if not len(self.scores):
            return 1.0
        edge = np.sort(self.scores)[(len(self.scores) - 1) // 10]
        # Ties at the edge could be in that tenth or not, so take the worse case.
        return max(map(self.sample.factor, (self.scores < edge, self.scores <= edge)))


def _classes(scores: Floats, positive: Flags, sample: Sample) -> tuple[_Class, _Class]:
    failed = np.isnan(scores)  # These go to review, so they are neither allowed nor blocked.
    return (
        _Class(np.where(failed, 1.0, scores)[positive], sample.where(positive)),
        _Class(-np.where(failed, 0.0, scores)[~positive], sample.where(~positive)),
    )


def _lowest_safe(members: _Class, rate: float, alpha: float) -> float | None:
    """Return the highest score with at most `rate` of the population strictly below it."""
    order, factor = np.argsort(members.scores, kind="stable"), members.factor
    weights = members.sample.weights[order]
    below = np.cumsum(weights) - weights
    safe = count(binomial_tails(below / factor, len(weights) / factor, rate) <= alpha)
    cut = float(floored(members.scores[order])[safe - 1]) if safe else -math.inf
    return None if cut == -math.inf else cut


def fewest_for(rate: float, alpha: float) -> int:
    """How many items it takes to show a rate, if none of them goes wrong."""
    return math.ceil(round(math.log(alpha) / math.log1p(-max(rate, 1e-12)), CUT_DECIMALS))


def cheapest_cut(scores: Floats, positive: Flags, weights: Floats, miss_cost: float) -> float:
    """Flag from this score up. A false alarm costs 1, and infinity flags only the failures."""
    known = ~np.isnan(scores)
    cuts, places = np.unique(floored(scores[known]), return_inverse=True)
    hits, passed = (
        np.cumsum(np.bincount(places, (weights * side)[known], len(cuts)))
        for side in (positive, ~positive)
    )
    costs = np.append(0, miss_cost * hits - passed)  # against flagging everything
    best = int(np.argmin(costs))
    return float(np.append(cuts, math.inf)[best]) if best else 0.0


def flagged_held_out(scores: Floats, positive: Flags, sample: Sample, miss_cost: float) -> Flags:
    """Flag each item by the cheapest cut of the other folds. A cluster stays in one fold."""
    fold, flagged = folds(sample.n_clusters)[sample.clusters], np.zeros(len(scores), bool)
    for held in (fold == number for number in np.unique(fold)):
        cut = cheapest_cut(scores[~held], positive[~held], sample.weights[~held], miss_cost)
        flagged[held] = ~(floored(scores[held]) < cut)
    return flagged
