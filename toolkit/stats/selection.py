"""Choosing the confidence from which a model can be trusted."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from toolkit.stats.calibration import Cut
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_tails
from toolkit.stats.summaries import Counts, Floats, portable

CUT_DECIMALS = 6
NOISE_DECIMALS = 12
"""Digits past this one are only rounding noise, as in 1 - 0.07."""
_HALVINGS = 12
_STRIDE = 64


def floored(probabilities: Floats) -> Floats:
    """Round down, so that a cut is short to write and keeps just the answers that were tested."""
    exact = probabilities.round(NOISE_DECIMALS)
    near = exact.round(CUT_DECIMALS)
    return np.where(near > exact, (near - 10.0**-CUT_DECIMALS).round(CUT_DECIMALS), near)


def widest_safe_cut(cuts: list[Cut], max_error: float, alpha: float = SIGNIFICANCE) -> Cut | None:
    """Return the widest cut whose true error is at most `max_error`, but for a chance of `alpha`.

    This is Learn then Test (Angelopoulos et al. 2021) with an exact boundary: every cut gets a
    binomial test at the one level that `search_level` finds.
    """
    sizes, wrong = np.array([cut[1:] for cut in cuts]).reshape(-1, 2).T
    tails = binomial_tails(wrong, sizes, max_error)
    if tails.min(initial=1) > alpha:  # No level is above alpha, so it need not be worked out.
        return None
    passing = np.flatnonzero(tails <= search_level(math.ceil(cuts[-1].n), max_error, alpha))
    return cuts[passing[-1]] if len(passing) else None


@lru_cache(maxsize=1024)
def search_level(n: int, max_error: float, alpha: float) -> float:
    """Return the test level at which a model just at the limit passes with chance `alpha`.

    It counts as passing if any one of its cuts does.
    """
    low, high = alpha / 100, alpha
    if _chance_of_passing(n, max_error, high) <= alpha:
        return high
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        too_often = _chance_of_passing(n, max_error, middle) > alpha
        low, high = (low, middle) if too_often else (middle, high)
    return low


def _chance_of_passing(n: int, rate: float, level: float) -> float:
    """Return the chance that a model with this error rate passes at some size up to `n`.

    It carries the distribution of the error count forward, and at each step takes out the lowest
    count, which passes. Counts too high to pass within a stride of steps cross it all at once.
    """
    sizes, not_passed, passed = [0, *_sizes_that_pass(n, rate, level).tolist()], np.ones(1), 0.0
    for start in range(0, len(sizes) - 1, _STRIDE):
        stride_sizes = sizes[start : start + _STRIDE + 1]
        low, high = not_passed[:_STRIDE], not_passed[_STRIDE:]
        added = stride_sizes[-1] - stride_sizes[0]
        max_errors = _STRIDE + int(added * rate) + _max_excess(added, rate)
        for before, size in pairwise(stride_sizes):
            low = np.convolve(low, _binomial_probabilities(size - before, rate))
            passed += float(low[0])
            low = low[1:max_errors]
        not_passed = np.zeros(len(high) + max_errors)
        not_passed[: len(low)] = low
        if len(high):
            high = np.convolve(high, _binomial_probabilities(added, rate, max_errors))
            not_passed[: len(high)] += high
        not_passed = not_passed[: _max_excess(n, rate)]
    return portable(passed)


def _max_excess(n: int, rate: float) -> int:
    """Return how far above its mean an error count may be, with a chance that matters."""
    return int(12 * math.sqrt(n * rate)) + 20


def _sizes_that_pass(n: int, rate: float, level: float) -> Counts:
    """Return the fewest answers among which 0, 1, 2... errors pass, as far as `n`."""
    from scipy.special import bdtr

    def bisect_sizes(errors: Counts, failing: Counts, passing: Counts) -> Counts:
        while len(wide := np.flatnonzero(passing - failing > 1)):
            middle = (failing[wide] + passing[wide]) // 2
            passes = bdtr(errors[wide], middle, rate) <= level
            passing[wide[passes]], failing[wide[~passes]] = middle[passes], middle[~passes]
        return passing

    errors = np.arange(int(n * rate) + 1)
    errors = errors[bdtr(errors, n, rate) <= level]
    if not len(errors):
        return np.empty(0, np.int64)
    # The sizes lie near a line through a few of them, which leaves little to search.
    anchors = errors[::_STRIDE]
    anchor_sizes = bisect_sizes(anchors, anchors.copy(), np.full(len(anchors), n))
    near = np.interp(errors, anchors, anchor_sizes).astype(np.int64)
    below, above = np.maximum(errors, near - 1), np.minimum(n, near + 2)
    failing = np.where(bdtr(errors, below, rate) <= level, errors, below)
    return bisect_sizes(errors, failing, np.where(bdtr(errors, above, rate) <= level, above, n))


@lru_cache(maxsize=1024)
def _binomial_probabilities(n: int, rate: float, max_errors: float = math.inf) -> Floats:
    from scipy.special import bdtr

    return np.asarray(np.diff(bdtr(np.arange(min(n, max_errors) + 1), n, rate), prepend=0.0))
