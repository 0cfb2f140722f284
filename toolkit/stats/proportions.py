"""One proportion: its interval, and the binomial tail."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from toolkit.stats.summaries import Floats, portable

Z_95 = 1.959963984540054


class Interval(NamedTuple):
    """A 95% interval. Both ends are None where it is undefined."""

    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def wilson_interval(successes: float, n: float) -> Interval:
    """Return Wilson's (1927) interval, which stays inside 0 to 1 and holds up at small n."""
    return Interval(*wilson_bounds(successes, n)) if n else Interval()


def wilson_bounds(successes: float, n: float, z: float = Z_95) -> tuple[float, float]:
    z2 = z * z
    centre = successes + z2 / 2
    half_width = z * math.sqrt(successes * (n - successes) / n + z2 / 4)
    low = (centre - half_width) / (n + z2) if successes else 0.0
    high = (centre + half_width) / (n + z2) if successes < n else 1.0
    return low, high


def wilson_of_the_best(successes: float, n: float, among: int) -> Interval:
    """Return an interval that holds for whichever of `among` rates was picked (Bonferroni)."""
    from scipy.special import ndtri

    return Interval(*map(portable, wilson_bounds(successes, n, -float(ndtri(0.025 / among)))))


def binomial_tails(successes: ArrayLike, n: ArrayLike, rate: float) -> Floats:
    """Return P(X <= successes) for X ~ Binomial(n, rate). The counts need not be whole."""
    from scipy.special import betainc  # It takes longer to load than a small study takes to score.

    failures = np.subtract(n, successes)
    return np.where(failures > 0, betainc(failures, np.add(successes, 1), 1 - rate), 1.0)


def binomial_cdf(successes: float, n: float, rate: float) -> float:
    """Return P(X <= successes) for one count, rounded so that it can be stored."""
    return portable(float(binomial_tails(successes, n, rate)))
