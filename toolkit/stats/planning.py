"""How many items would settle a question four times in five.

The rates seen so far are themselves uncertain, so each chance is averaged over their posterior
under a flat prior. Where that leaves too much doubt, no number is enough.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from toolkit.stats.calibration import Cut, spaced_cuts
from toolkit.stats.cascade import Steps, passes
from toolkit.stats.paired import POWER
from toolkit.stats.summaries import portable

_SIZES = [round(s * 10**e) for e in range(1, 5) for s in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)]
_QUANTILES = (np.arange(25) + 0.5) / 25
_CUTS_TRIED = 8


def fewest(sizes: Iterable[int | None]) -> int | None:
    """Return the smallest of the sizes that are known."""
    return min(filter(None, sizes), default=None)


def items_needed_for_threshold(
    cuts: list[Cut], n: int, max_error: float, alpha: float
) -> int | None:
    """Return how many items would show some threshold to be within `max_error`."""
    tried = spaced_cuts(cuts, _CUTS_TRIED)
    return fewest(
        items_needed_for_rate(c.wrong, c.n, n, max_error, alpha, searched=True) for c in tried
    )


@lru_cache(maxsize=4096)
def items_needed_for_rate(
    events: float, among: float, n: int, limit: float, alpha: float, *, searched: bool
) -> int | None:
    """Return how many items a binomial test needs to show that a rate is within `limit`.

    So far, `n` items gave `events` among `among` independent trials. `searched` means that the rate
    is that of a threshold which is chosen from many.
    """
    from scipy.special import bdtr, bdtrik, betainc, betaincinv

    if events >= among or portable(float(betainc(events + 1, among - events + 1, limit))) <= POWER:
        return None
    rates = betaincinv(events + 1, among - events + 1, _QUANTILES)

    def is_enough(size: int) -> bool:
        trials = int(size * among // n)
        # A little under the level that the search for a threshold would really have.
        level = alpha / (1 + 1.75 * math.log(max(1, size * limit / 3))) if searched else alpha
        if (1 - limit) ** trials > level:
            return False
        max_events = math.floor(portable(float(bdtrik(level, trials, limit))))
        return portable(float(bdtr(max_events, trials, rates).mean())) >= POWER

    return _smallest_size(is_enough, n)


def items_needed_for_difference(
    losses: float, gains: float, among: float, n: int, margin: float, alpha: float
) -> int | None:
    """Return how many items Tango's test needs, by the normal approximation.

    The `n` items so far are worth `among` independent ones.
    """
    from scipy.special import ndtri

    difference = (gains - losses - 1) / among
    variance = max(0, (gains + losses + 2) / among - difference * difference)

    def is_enough(items: int) -> bool:
        size = items * (among / n)
        needed = 0.5 / size - float(ndtri(alpha)) * math.sqrt((variance + margin) / size)
        doubt = float(ndtri(POWER)) * math.sqrt(variance * (1 / among + 1 / size))
        return difference + margin >= portable(needed + doubt)

    return _smallest_size(is_enough, n)


def items_needed_at_observed_rates(steps: Steps, n: int, margin: float, alpha: float) -> int | None:
    """Return the size at which these very rates would pass. It allows for no bad luck."""

    def is_enough(size: int) -> bool:
        counts = (totals * (size / n) for totals in (steps.kept, steps.losses, steps.gains))
        return bool(passes(Steps(steps.thresholds, *counts), margin, alpha)[-1])

    return _smallest_size(is_enough, n)


def _smallest_size(is_enough: Callable[[int], bool], n: int) -> int | None:
    """Return the smallest round size above `n` that is enough, or None if none is."""
    sizes = [size for size in _SIZES if size > n]
    index = bisect_left(sizes, True, key=is_enough)
    return sizes[index] if index < len(sizes) else None
