"""How well confidence tells right answers from wrong ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit.stats.bootstrap import ratio_interval, resample_counts
from toolkit.stats.paired import edge
from toolkit.stats.proportions import Z_95, Interval
from toolkit.stats.summaries import Counts, Flags, Floats, count, mean, share

BINS = 10
CONFIDENT = 0.9
NEAR_CERTAIN = 0.99
_MOST_BY_PRODUCT, _MOST_LEVELS = 2000, 100
"""Up to these, a product of matrices is the quicker way, and is exact in single precision."""


class Bin(NamedTuple):
    start: float
    n: int
    correct: int
    mean_confidence: float


class Cut(NamedTuple):
    """The answers whose confidence is at least `threshold`."""

    threshold: float
    n: int
    wrong: int


def auroc(correct: Flags, confidence: Floats) -> float | None:
    """The chance that a right answer outranks a wrong one, ties half (Hanley and McNeil 1982)."""
    right, wrong = np.sort(confidence[correct]), confidence[~correct]
    below, not_above = np.searchsorted(right, wrong), np.searchsorted(right, wrong, "right")
    half_pairs = 2 * len(right) * len(wrong)
    return share(half_pairs - int((below + not_above).sum()), half_pairs)


def auroc_interval(correct: Flags, confidence: Floats, units: Counts | None = None) -> Interval:
    """Resamples right and wrong answers separately; or whole `units`, when answers share them."""
    order = np.argsort(confidence, kind="stable")
    right, wrong = order[correct[order]], order[~correct[order]]
    if not len(right) or not len(wrong):
        return Interval()
    if units is None:
        strata = [len(right), len(wrong)]
        rights = _Side(confidence[right], np.arange(len(right)))
        wrongs = _Side(confidence[wrong], np.arange(len(right), len(order)))
    else:
        strata = [int(units.max()) + 1]
        rights, wrongs = _Side(confidence[right], units[right]), _Side(confidence[wrong], units[wrong])
    is_small = len(order) <= _MOST_BY_PRODUCT and len(np.unique(wrongs.ranked)) <= _MOST_LEVELS
    tally = _by_product if is_small else _by_running_sum
    half_losses, half_pairs = np.hstack(list(tally(rights, wrongs, strata))).astype(np.float64)
    return ratio_interval(half_pairs - half_losses, half_pairs)


class _Side(NamedTuple):
    """The right answers or the wrong ones, from the least confident up."""

    ranked: Floats
    units: Counts


def _by_running_sum(right: _Side, wrong: _Side, strata: list[int]) -> Iterator[Counts]:
    """For each resample: twice the pairs in which wrong outranks right, and twice all pairs."""
    below = np.searchsorted(right.ranked, wrong.ranked)
    not_above = np.searchsorted(right.ranked, wrong.ranked, "right")
    for block in resample_counts(strata):
        of_right, of_wrong = (
            np.split(block, strata[:1], axis=1)
            if len(strata) > 1
            else (block.take(right.units, 1), block.take(wrong.units, 1))
        )
        up_to = np.zeros((len(block), len(right.units) + 1), np.int64)
        np.cumsum(of_right, axis=1, out=up_to[:, 1:])
        outranked = up_to.take(below, 1) + up_to.take(not_above, 1)
        yield np.array([np.einsum("ij,ij->i", of_wrong, outranked), 2 * up_to[:, -1] * of_wrong.sum(1)])


def _by_product(right: _Side, wrong: _Side, strata: list[int]) -> Iterator[Counts]:
    """The same, several times as fast where the wrong answers have few confidences."""
    levels = np.append(np.unique(wrong.ranked), np.inf)  # The last one counts every right answer.
    outranked, at_level = np.zeros((2, sum(strata), len(levels)), np.float32)
    np.add.at(outranked, right.units, 1 + np.sign(levels - right.ranked[:, None]))
    np.add.at(at_level, (wrong.units, np.searchsorted(levels, wrong.ranked)), 1)
    of_right, of_wrong = slice(right.units.max() + 1), slice(wrong.units.min(), None)
    for block in resample_counts(strata):
        drawn = block.astype(np.float32)
        beaten = (drawn[:, of_right] @ outranked[of_right]).astype(np.int64)
        wrongs = (drawn[:, of_wrong] @ at_level[of_wrong]).astype(np.int64)
        yield np.array([np.einsum("ij,ij->i", wrongs, beaten), beaten[:, -1] * wrongs.sum(1)])


def auroc_score_interval(correct: Flags, confidence: Floats) -> Interval:
    """Newcombe's (2006) method 5, which keeps its level with few wrong answers."""
    if (found := auroc(correct, confidence)) is None:
        return Interval()
    pairs, half = count(correct) * count(~correct), len(correct) / 2

    def rejected(area: float) -> bool:
        shape = 1 + (half - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return (found - area) ** 2 * pairs > Z_95 * Z_95 * area * (1 - area) * shape

    return Interval(edge(rejected, found, 0.0), edge(rejected, found, 1.0))


def brier_loss(correct: Flags, confidence: Floats) -> float | None:
    """Brier's (1950) score of the answer given: the mean of (confidence - correct) squared."""
    gaps = confidence - correct
    return mean(gaps * gaps)


def bin_of(confidence: Floats) -> Counts:
    """Among ten equal bins. Each is closed on the left, and 1.0 is in the last."""
    return np.searchsorted(np.arange(1, BINS) / BINS, confidence, "right")


def reliability_bins(correct: Flags, confidence: Floats) -> list[Bin]:
    """Those that hold answers."""
    places = bin_of(confidence)
    members = ((place, places == place) for place in range(BINS))
    return [
        Bin(place / BINS, n, count(correct[inside]), math.fsum(confidence[inside].tolist()) / n)
        for place, inside in members
        if (n := count(inside))
    ]


def calibration_error(correct: Flags, confidence: Floats) -> float | None:
    """ECE (Naeini et al. 2015): the gap between confidence and accuracy, averaged over the bins."""
    bins = reliability_bins(correct, confidence)
    gaps = (abs(one.mean_confidence * one.n - one.correct) for one in bins)
    return share(math.fsum(gaps), len(correct))


def risk_coverage(correct: Flags, confidence: Floats) -> list[Cut]:
    """One cut for each distinct confidence, from the highest down, so ties are never split."""
    if not len(correct):
        return []
    order = np.argsort(-confidence, kind="stable")
    ranked, wrong = confidence[order], np.cumsum(~correct[order])
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return list(map(Cut, ranked[ends].tolist(), (ends + 1).tolist(), wrong[ends].tolist()))


def spaced_cuts(cuts: list[Cut], steps: int) -> list[Cut]:
    """The first cut to reach each of `steps` equal shares of the answers."""
    if not cuts:
        return []
    goals = [-(-cuts[-1].n * step // steps) for step in range(1, steps + 1)]
    reached = np.searchsorted([cut.n for cut in cuts], goals)
    return [cuts[index] for index in dict.fromkeys(reached.tolist())]
