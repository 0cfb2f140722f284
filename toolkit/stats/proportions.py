"""One proportion: its interval, and the binomial tail."""

import math
from typing import NamedTuple

from toolkit.stats.summaries import portable

Z_95 = 1.959963984540054


class Interval(NamedTuple):
    """A 95% interval. Both ends are None where it is undefined."""

    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def wilson_interval(successes: int, n: int) -> Interval:
    """Wilson's (1927) score interval, which stays inside 0 to 1 and holds up at small n."""
    return Interval(*wilson_bounds(successes, n)) if n else Interval()


def wilson_bounds(successes: int, n: int) -> tuple[float, float]:
    z2 = Z_95 * Z_95
    centre = successes + z2 / 2
    reach = Z_95 * math.sqrt(successes * (n - successes) / n + z2 / 4)
    low = (centre - reach) / (n + z2) if successes else 0.0
    high = (centre + reach) / (n + z2) if successes < n else 1.0
    return low, high


def binomial_cdf(successes: int, n: int, rate: float) -> float:
    """P(X <= successes) for X ~ Binomial(n, rate), with 0 < rate < 1."""
    if successes <= n * rate:
        return portable(_lower_tail(successes, n, rate))
    return portable(1 - _lower_tail(n - successes - 1, n, 1 - rate)) if successes < n else 1.0


def _lower_tail(k: int, n: int, rate: float) -> float:
    """Sums from the largest term down, and stops where the rest can't matter."""
    log_ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    tail = term = math.exp(log_ways + k * math.log(rate) + (n - k) * math.log1p(-rate))
    while k and term > tail * 1e-12:
        term *= k * (1 - rate) / ((n - k + 1) * rate)
        tail += term
        k -= 1
    return tail
