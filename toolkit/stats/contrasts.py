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


def contrast(a: Changes, b: Changes, cluster_size: float = 1) -> Contrast:
    """A normal test with a variance by cluster (Liang and Zeger 1986).

    One more discordant cluster and a continuity correction keep it safe where few items change.
    """
    n_a, n_b = int(a.pairs.sum()), int(b.pairs.sum())
    influence = (a.gains - a.mean * a.pairs) / n_a - (b.gains - b.mean * b.pairs) / n_b
    step = cluster_size / min(n_a, n_b)
    error = math.sqrt(math.fsum((influence * influence).tolist()) + step * step)
    difference, reach = a.mean - b.mean, Z_95 * error + step / 2
    p = math.erfc(max(0, abs(difference) - step / 2) / error / math.sqrt(2))
    return Contrast(difference, *map(portable, (difference - reach, difference + reach, p)))
