"""The difference between two mean changes, which may or may not rest on the same items."""

import math
from typing import NamedTuple

from toolkit.stats.proportions import Z_95
from toolkit.stats.summaries import Counts, portable


class Changes(NamedTuple):
    """For each cluster: the sum of its gains and losses, and how many were measured."""

    gains: Counts
    pairs: Counts

    @property
    def mean(self) -> float:
        return int(self.gains.sum()) / int(self.pairs.sum())


class Contrast(NamedTuple):
    difference: float
    low: float
    high: float
    p: float


def contrast(
    a: Changes, b: Changes, cluster_size: float = 1, *, continuity_correction: bool = False
) -> Contrast:
    """Test `a`'s mean change against `b`'s, with a variance by cluster (Liang and Zeger 1986).

    The variance counts 1.96 squared more discordant clusters, so that where none differs the
    interval is as wide as an exact one. With `continuity_correction` it counts only one more, and
    the interval is widened by half a cluster's step.
    """
    n_a, n_b = int(a.pairs.sum()), int(b.pairs.sum())
    influence = (a.gains - a.mean * a.pairs) / n_a - (b.gains - b.mean * b.pairs) / n_b
    step = cluster_size / min(n_a, n_b)
    added, correction = (1, step / 2) if continuity_correction else (Z_95 * Z_95, 0)
    error = math.sqrt(math.fsum((influence * influence).tolist()) + added * step * step)
    difference, half_width = a.mean - b.mean, Z_95 * error + correction
    p = math.erfc(max(0, abs(difference) - correction) / error / math.sqrt(2))
    return Contrast(
        difference, *map(portable, (difference - half_width, difference + half_width, p))
    )
