"""Choosing the confidence from which a model can be trusted."""

import math
from functools import lru_cache

import numpy as np

from toolkit.stats.calibration import Cut
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_tails
from toolkit.stats.summaries import Counts, Floats, portable

CUT_DECIMALS = 6
NOISE_DECIMALS = 12
"""Digits past this one are only rounding noise, as in 1 - 0.07."""
_HALVINGS = 12


def floored(probabilities: Floats) -> Floats:
    """Round down, so that a cut is short to write and keeps just the answers that were tested."""
    exact = probabilities.round(NOISE_DECIMALS)
    near = exact.round(CUT_DECIMALS)
    return np.where(near > exact, (near - 10.0**-CUT_DECIMALS).round(CUT_DECIMALS), near)


def widest_safe(cuts: list[Cut], max_error: float, alpha: float = SIGNIFICANCE) -> Cut | None:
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
    """Return the chance that a model which errs at `rate` passes at some size up to `n`.

    The distribution of the error count is carried forward, and each count that passes is taken out.
    """
    not_passed, reached, passed = np.ones(1), 0, 0.0
    max_length = int(12 * math.sqrt(n * rate)) + 20
    for size in _sizes_that_pass(n, rate, level).tolist():
        not_passed = np.convolve(not_passed, _binomial_probabilities(size - reached, rate))
        passed += float(not_passed[0])
        not_passed, reached = not_passed[1:max_length], size
    return portable(passed)


def _sizes_that_pass(n: int, rate: float, level: float) -> Counts:
    """Return the fewest answers among which 0, 1, 2... errors pass, up to `n` answers."""
    from scipy.special import bdtr

    errors = np.arange(int(n * rate) + 1)
    errors = errors[bdtr(errors, n, rate) <= level]
    failing, passing = errors, np.full(len(errors), n, np.int64)
    while (passing - failing > 1).any():
        middle = (failing + passing) // 2
        passes = bdtr(errors, middle, rate) <= level
        failing, passing = np.where(passes, failing, middle), np.where(passes, middle, passing)
    return passing


@lru_cache(maxsize=1024)
def _binomial_probabilities(n: int, rate: float) -> Floats:
    from scipy.special import bdtr

    return np.asarray(np.diff(bdtr(np.arange(n + 1), n, rate), prepend=0.0))
