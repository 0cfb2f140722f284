"""How well confidence tells right answers from wrong ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.stats.bootstrap import ratio_interval, resample_counts
from toolkit.stats.paired import find_boundary
from toolkit.stats.proportions import Z_95, Interval
from toolkit.stats.summaries import Counts, Flags, Floats, count, mean, share

BINS = 10
CONFIDENT = 0.9
NEAR_CERTAIN = 0.99
_MAX_ANSWERS_BY_PRODUCT, _MAX_LEVELS_BY_PRODUCT = 2000, 100
"""Up to this many answers and confidences, a matrix product is quicker, and exact in float32."""
_MIN_ANSWERS_PER_TIE = 10
"""With this many answers to a confidence, on average, it is quicker to add up each tie first."""


class Bin(NamedTuple):
    """The answers whose confidence falls in one tenth of the range from 0 to 1."""

    start: float
    n: int
    correct: int
    mean_confidence: float


class Cut(NamedTuple):
    """The answers whose confidence is at least `threshold`."""

    threshold: float
    n: float
    wrong: float


def auroc(correct: Flags, confidence: Floats) -> float | None:
    """Return the chance that a right answer outranks a wrong one (Hanley and McNeil 1982).

    A tie counts as half.
    """
    right, wrong = np.sort(confidence[correct]), confidence[~correct]
    below, not_above = np.searchsorted(right, wrong), np.searchsorted(right, wrong, "right")
    half_pairs = 2 * len(right) * len(wrong)
    return share(half_pairs - int((below + not_above).sum()), half_pairs)


def auroc_interval(correct: Flags, confidence: Floats, units: Counts | None = None) -> Interval:
    """Return a bootstrap interval for the AUROC.

    Right and wrong answers are resampled separately. If `units` is given, whole units are resampled
    instead.
    """
    if correct.all() or not correct.any():
        return Interval()
    levels = np.unique(confidence[~correct])
    if (
        units is not None
        and len(units) <= _MAX_ANSWERS_BY_PRODUCT
        and len(levels) <= _MAX_LEVELS_BY_PRODUCT
    ):
        blocks = _by_product(correct, confidence, units, levels)
    else:
        blocks = _by_running_sum(correct, confidence, units)
    half_losses, half_pairs = np.hstack(list(blocks)).astype(np.float64)
    return ratio_interval(half_pairs - half_losses, half_pairs)


def _by_running_sum(correct: Flags, confidence: Floats, units: Counts | None) -> Iterator[Counts]:
    """Yield for each resample twice the pairs where wrong outranks right, and twice all pairs."""
    order = np.argsort(confidence, kind="stable")
    right, wrong = order[correct[order]], order[~correct[order]]
    n_wrong = len(wrong)
    blocks: Iterator[NDArray[np.integer]]
    if units is None:
        blocks = resample_counts([len(right), n_wrong])
        right_starts, wrong_starts = (
            np.unique(confidence[side], return_index=True)[1] for side in (right, wrong)
        )
        starts = np.append(right_starts, len(right) + wrong_starts)
        if len(correct) >= _MIN_ANSWERS_PER_TIE * len(starts):
            # Answers that tie are counted together, and the first of them stands for all.
            blocks = (np.add.reduceat(block, starts, 1, np.int32) for block in blocks)
            right, wrong = right[right_starts], wrong[wrong_starts]
        weights = ((block[:, : len(right)], block[:, len(right) :]) for block in blocks)
    else:
        blocks = resample_counts([int(units.max()) + 1])
        right, right_times = _without_repeats(right, confidence, units)
        wrong, wrong_times = _without_repeats(wrong, confidence, units)
        right_units, wrong_units = units[right], units[wrong]
        weights = (
            (block.take(right_units, 1) * right_times, block.take(wrong_units, 1) * wrong_times)
            for block in blocks
        )
    below = np.searchsorted(confidence[right], confidence[wrong])
    not_above = np.searchsorted(confidence[right], confidence[wrong], "right")
    for of_right, of_wrong in weights:
        up_to = np.empty((len(of_right), len(right) + 1), np.int64)
        up_to[:, 0], up_to[:, 1:] = 0, of_right
        np.cumsum(up_to, axis=1, out=up_to)
        outranked = up_to.take(below, 1) + up_to.take(not_above, 1)
        drawn_wrong = n_wrong if units is None else of_wrong.sum(axis=1, dtype=np.int64)
        half_losses = np.einsum("ij,ij->i", of_wrong.astype(np.int64), outranked)
        yield np.array([half_losses, 2 * up_to[:, -1] * drawn_wrong])


def _without_repeats(answers: Counts, confidence: Floats, units: Counts) -> tuple[Counts, Counts]:
    """Return the first of each run of answers with one confidence and unit, and its length."""
    is_new = (np.diff(confidence[answers]) != 0) | (np.diff(units[answers]) != 0)
    starts = np.flatnonzero(np.append(True, is_new))
    return answers[starts], np.diff(starts, append=len(answers))


def _by_product(
    correct: Flags, confidence: Floats, units: Counts, levels: Floats
) -> Iterator[Counts]:
    """Yield what `_by_running_sum` does, where wrong answers have few confidence `levels`."""
    levels = np.append(levels, np.inf)  # This one outranks, and so counts, every right answer.
    outranked, at_level = np.zeros((2, int(units.max()) + 1, len(levels)), np.float32)
    np.add.at(outranked, units[correct], 1 + np.sign(levels - confidence[correct, None]))
    np.add.at(at_level, (units[~correct], np.searchsorted(levels, confidence[~correct])), 1)
    for block in resample_counts([len(outranked)]):
        drawn = block.astype(np.float32)
        beaten, wrong = ((drawn @ table).astype(np.int64) for table in (outranked, at_level))
        yield np.array([np.einsum("ij,ij->i", wrong, beaten), beaten[:, -1] * wrong.sum(1)])


def auroc_score_interval(correct: Flags, confidence: Floats, factor: float = 1) -> Interval:
    """Return Newcombe's (2006) interval 5, which keeps its level with few wrong answers.

    `factor` is how many answers are worth one independent answer.
    """
    if (observed := auroc(correct, confidence)) is None:
        return Interval()
    pairs, half = count(correct) * count(~correct) / factor**2, len(correct) / factor / 2

    def rejected(area: float) -> bool:
        shape = 1 + max(0, half - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return (observed - area) ** 2 * pairs > Z_95 * Z_95 * area * (1 - area) * shape

    return Interval(find_boundary(rejected, observed, 0.0), find_boundary(rejected, observed, 1.0))


def brier_loss(correct: Flags, confidence: Floats) -> float | None:
    """Return Brier's (1950) score of the answers: the mean of (confidence - correct) squared."""
    gaps = confidence - correct
    return mean(gaps * gaps)


def bin_of(confidence: Floats) -> Counts:
    """Return the index of each confidence among ten equal bins.

    Each bin is closed on the left, and 1.0 is in the last.
    """
    return np.searchsorted(np.arange(1, BINS) / BINS, confidence, "right")


def reliability_bins(correct: Flags, confidence: Floats) -> list[Bin]:
    """Return the bins that hold at least one answer."""
    indexes = bin_of(confidence)
    members = ((index, indexes == index) for index in range(BINS))
    return [
        Bin(index / BINS, n, count(correct[inside]), math.fsum(confidence[inside].tolist()) / n)
        for index, inside in members
        if (n := count(inside))
    ]


def calibration_error(correct: Flags, confidence: Floats) -> float | None:
    """Return the ECE (Naeini et al. 2015): the bins' mean gap between confidence and accuracy."""
    bins = reliability_bins(correct, confidence)
    gaps = (abs(mean_confidence * n - right) for _, n, right, mean_confidence in bins)
    return share(math.fsum(gaps), len(correct))


def risk_coverage(correct: Flags, confidence: Floats, weights: Floats | None = None) -> list[Cut]:
    """Return a cut for each distinct confidence, highest first, so that ties are never split."""
    if not len(correct):
        return []
    order = np.argsort(-confidence, kind="stable")
    each = np.ones(len(order)) if weights is None else weights[order]
    ranked, kept, wrong = confidence[order], np.cumsum(each), np.cumsum(each * ~correct[order])
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return list(map(Cut, ranked[ends].tolist(), kept[ends].tolist(), wrong[ends].tolist()))


def spaced_cuts(cuts: list[Cut], steps: int) -> list[Cut]:
    """Return the first cut to reach each of `steps` equal shares of the answers."""
    if not cuts:
        return []
    goals = [min(cuts[-1].n, cuts[-1].n * step / steps) for step in range(1, steps + 1)]
    reached = np.searchsorted([cut.n for cut in cuts], goals)
    return [cuts[index] for index in dict.fromkeys(reached.tolist())]
