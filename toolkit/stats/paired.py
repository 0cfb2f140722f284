"""Comparing two models, or two conditions, on the same items."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from toolkit.stats.proportions import Z_95, Interval, binomial_cdf, wilson_bounds
from toolkit.stats.summaries import Flags, count, portable, share

SIGNIFICANCE = 0.05
POWER = 0.8


class Paired(NamedTuple):
    """The 2 x 2 table of who was right. `Sample.paired` gives counts that need not be whole."""

    both: float
    only_a: float
    only_b: float
    neither: float

    @classmethod
    def of(cls, a: Flags, b: Flags) -> "Paired":
        both = count(a & b)
        only_a, only_b = count(a) - both, count(b) - both
        return cls(both, only_a, only_b, len(a) - both - only_a - only_b)

    @property
    def n(self) -> float:
        return math.fsum(self)

    @property
    def difference(self) -> float | None:
        """The accuracy of a, minus that of b."""
        return share(self.only_a - self.only_b, self.n)


def mcnemar_p(table: Paired) -> float | None:
    """Return the p-value of McNemar's (1947) test, exact and two-sided."""
    if not table.n:
        return None
    fewer, more = sorted((table.only_a, table.only_b))
    if fewer % 1 or more % 1:
        return min(1.0, 2 * binomial_cdf(fewer, fewer + more, 0.5))
    discordant = int(fewer + more)
    ways = tail = 1  # Whole numbers give every digit, and stored figures have them all.
    for k in range(int(fewer)):
        ways = ways * (discordant - k) // (k + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << discordant))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's (1979) step-down correction. A test that could not be made is not counted."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(tested):
        highest = max(highest, min(1.0, p * (len(tested) - rank)))
        adjusted[index] = highest
    return adjusted


def newcombe_interval(table: Paired) -> Interval:
    """Return Newcombe's (1998) interval 10 for a paired difference, from two Wilson intervals."""
    n = table.n
    if not n:
        return Interval()
    right_a, right_b = table.both + table.only_a, table.both + table.only_b
    (low_a, high_a), (low_b, high_b) = wilson_bounds(right_a, n), wilson_bounds(right_b, n)
    cross = table.both * table.neither - table.only_a * table.only_b
    if cross > 0:
        cross = max(cross - n / 2, 0)
    margins = right_a * (n - right_a) * right_b * (n - right_b)
    phi = cross / math.sqrt(margins) if margins else 0.0

    def half_width(x: float, y: float) -> float:
        return math.sqrt(max(0.0, x * x - 2 * phi * x * y + y * y))

    a, b = right_a / n, right_b / n
    return Interval(
        a - b - half_width(a - low_a, high_b - b), a - b + half_width(high_a - a, b - low_b)
    )


def tango_interval(table: Paired) -> Interval:
    """Return Tango's (1998) score interval for a paired difference.

    Use it for non-inferiority: it keeps its level with few discordant pairs, or none, where a
    percentile bootstrap is too narrow.
    """
    n, a, b = table.n, table.only_a, table.only_b
    if not n:
        return Interval()

    def rejected(delta: float) -> bool:
        linear = (2 * n - a + b) * delta - a - b
        root = math.sqrt(max(0.0, linear * linear + 8 * n * b * delta * (1 - delta)))
        variance = n * ((root - linear) / (2 * n) + delta * (1 - delta))
        excess = a - b - n * delta
        return excess * excess > Z_95 * Z_95 * variance

    observed = (a - b) / n
    return Interval(find_boundary(rejected, observed, -1.0), find_boundary(rejected, observed, 1.0))


def detectable_difference(table: Paired, *, level: float = SIGNIFICANCE) -> float | None:
    """Return the smallest true difference that McNemar's test would find four times in five.

    This is Connor's (1987) power formula with a continuity correction, at the observed share of
    discordant pairs. It is None if there are too few items to find any difference.
    """
    from scipy.special import ndtri

    n = table.n
    if not n:
        return None
    z_level, z_power = -float(ndtri(level / 2)), float(ndtri(POWER))

    def is_detected(delta: float) -> bool:
        discordant = max((table.only_a + table.only_b) / n, delta)
        noise = z_level * math.sqrt(discordant) + z_power * math.sqrt(discordant - delta * delta)
        return delta * n - 1 >= noise * math.sqrt(n)

    return find_boundary(is_detected, 0.0, 1.0) if is_detected(1.0) else None


def find_boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Bisect for the point between the two where `holds` starts to be true.

    scipy's root finders stop elsewhere, which moves the sixth digit of some stored figures.
    """
    for _ in range(40):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if holds(middle) else (middle, outside)
    return portable(outside)
