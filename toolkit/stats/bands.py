"""Cuts on one label's probability, for a guard. A score of NaN is a failed answer."""

import math
from typing import NamedTuple

import numpy as np

from toolkit.stats.bootstrap import folds
from toolkit.stats.selection import CUT_DECIMALS, NOISE_DECIMALS, floored
from toolkit.stats.summaries import Flags, Floats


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
    min_recall: float | None,
    max_false_alarms: float | None,
    alpha: float,
) -> Band:
    """Each cut is an order statistic (Tong, Feng and Li 2018). Two limits share `alpha`."""
    each = alpha / 2 if min_recall and max_false_alarms else alpha
    lower = upper = None
    if min_recall:  # A failed answer is never allowed, so it is no miss.
        lower = _lowest_safe(np.nan_to_num(scores[positive], nan=1.0), 1 - min_recall, each)
    if max_false_alarms:  # Nor is it blocked.
        mirrored = _lowest_safe(-np.nan_to_num(scores[~positive]), max_false_alarms, each)
        upper = None if mirrored is None else max(0.0, -mirrored, lower or 0)
    return Band(lower, upper)


def _lowest_safe(scores: Floats, rate: float, alpha: float) -> float | None:
    """The highest score with at most `rate` of the population strictly below it."""
    from scipy.special import bdtr

    m = len(scores)
    safe = int(np.count_nonzero(bdtr(np.arange(m), m, rate) <= alpha))
    return float(np.sort(floored(scores))[safe - 1]) if safe else None


def fewest_for(rate: float, alpha: float) -> int:
    """How many items it takes to show a rate, if none of them goes wrong."""
    return math.ceil(round(math.log(alpha) / math.log1p(-max(rate, 1e-12)), CUT_DECIMALS))


def cheapest_cut(scores: Floats, positive: Flags, miss_cost: float) -> float:
    """Flag from this score up. A false alarm costs 1, and infinity flags only the failures."""
    known = ~np.isnan(scores)
    cuts, places = np.unique(floored(scores[known]), return_inverse=True)
    hits = np.cumsum(np.bincount(places[positive[known]], minlength=len(cuts)))
    passed = np.cumsum(np.bincount(places[~positive[known]], minlength=len(cuts)))
    costs = np.append(0, miss_cost * hits - passed)  # against flagging everything
    best = int(np.argmin(costs))
    return float(np.append(cuts, math.inf)[best]) if best else 0.0


def flagged_held_out(scores: Floats, positive: Flags, miss_cost: float) -> Flags:
    """Each item, by the cheapest cut of the folds that it is not in."""
    fold, flagged = folds(len(scores)), np.zeros(len(scores), bool)
    for held in (fold == number for number in np.unique(fold)):
        cut = cheapest_cut(scores[~held], positive[~held], miss_cost)
        flagged[held] = ~(floored(scores[held]) < cut)
    return flagged
