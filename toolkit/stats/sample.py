"""How the values of a sample depend on each other, and how much each of them counts.

Every interval and test divides its counts by one factor, which says how many values are worth one
independent value. This is the effective sample size of Korn and Graubard (1998).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from toolkit.stats.paired import Paired
from toolkit.stats.proportions import Interval, wilson_interval
from toolkit.stats.summaries import Counts, Flags, Floats, share

Number = TypeVar("Number", np.int64, np.float64)
_SEED = 2


@dataclass(frozen=True)
class Sample:
    """A cluster and a weight for each value. Make one with `Sample.of` or `Sample.simple`."""

    clusters: Counts
    """Numbered from 0, in the order in which they first appear."""
    weights: Floats
    """Their mean is 1."""
    min_factor: float = 1.0
    """The lowest factor that the way of sampling allows, whatever the values turn out to be."""

    @classmethod
    def simple(cls, n: int) -> "Sample":
        """Return a sample of `n` independent values that count equally."""
        return cls(np.arange(n), np.ones(n))

    @classmethod
    def of(
        cls, clusters: Counts, weights: Floats | None = None, min_factor: float = 1.0
    ) -> "Sample":
        """Return the sample with these clusters and weights, on any numbering and any scale."""
        n = len(clusters)
        if weights is None or not n or weights.min() == weights.max():
            scaled = np.ones(n)
        else:
            scaled = weights * (n / _sum(weights))
        if (clusters[1:] > clusters[:-1]).all():
            return cls(np.arange(n), scaled, min_factor)
        _, first, cluster_index = np.unique(clusters, return_index=True, return_inverse=True)
        return cls(np.argsort(np.argsort(first))[cluster_index], scaled, min_factor)

    def where(self, chosen: Flags) -> "Sample":
        """Return the part of the sample that `chosen` flags."""
        return Sample.of(self.clusters[chosen], self.weights[chosen], self.min_factor)

    @property
    def n(self) -> int:
        return len(self.clusters)

    @cached_property
    def n_clusters(self) -> int:
        return int(self.clusters.max(initial=-1)) + 1

    @property
    def is_clustered(self) -> bool:
        return self.n_clusters < self.n

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def total(self, flags: Flags) -> float:
        """Return the weight of the flagged values."""
        return _sum(self.weights[flags]) if self.is_weighted else int(np.count_nonzero(flags))

    def share(self, flags: Flags, among: Flags | None = None) -> float | None:
        """Return the weighted share that is flagged, of all values or of those `among`."""
        among = np.ones(self.n, bool) if among is None else among
        return share(self.total(flags & among), self.total(among))

    def mean(self, values: Floats) -> float | None:
        """Return the weighted mean, or None if any value is unknown."""
        if np.isnan(values).any():
            return None
        return share(_sum(self.weights * values), _sum(self.weights))

    def factor(self, values: Flags | Counts | Floats) -> float:
        """Return how many of these values are worth one independent value of average weight.

        The values lie between -1 and 1. The factor is their variance between clusters over the
        variance that they would have if independent. One more cluster that is wholly wrong is
        added to both, since a few clusters that happen to agree show nothing about the next.
        """
        if not (self.is_clustered or self.is_weighted):
            return self.min_factor
        gaps = values - _sum(self.weights * values) / self.n
        sizes = np.bincount(self.clusters, self.weights)
        totals = np.bincount(self.clusters, self.weights * gaps)
        size = _sum(sizes * sizes) / self.n
        between, independent = _sum(totals * totals), _sum(self.weights * gaps * gaps)
        return max(self.min_factor, (between + size * size) / (independent + size))

    def effective_size(self, values: Flags | Counts) -> int:
        """Return how many independent values these are worth."""
        return round(self.n / self.factor(values))

    def effective_counts(self, flags: Flags) -> tuple[float, float]:
        """Return how many values are flagged, and how many there are, each over the factor."""
        factor = self.factor(flags)
        return self.total(flags) / factor, self.total(np.ones(self.n, bool)) / factor

    def interval(self, flags: Flags) -> Interval:
        """Return Wilson's interval for the share that is flagged."""
        return wilson_interval(*self.effective_counts(flags))

    def paired(self, a: Flags, b: Flags) -> Paired:
        """Return the table of who was right, with its counts over the factor, for paired tests."""
        factor = self.factor(a.astype(np.int64) - b)
        return Paired(*(self.total(cell) / factor for cell in (a & b, a & ~b, ~a & b, ~a & ~b)))

    def cluster_sums(self, values: NDArray[Number]) -> NDArray[Number]:
        """Add up the rows of `values` within each cluster, for a bootstrap to resample."""
        if not self.is_clustered:
            return values
        sums = np.zeros((self.n_clusters, *values.shape[1:]), values.dtype)
        np.add.at(sums, self.clusters, values)
        return sums

    def one_of_each_cluster(self) -> Counts:
        """Return the index of one value from each cluster, drawn with a fixed seed."""
        order = np.argsort(np.random.PCG64(_SEED).random_raw(self.n), kind="stable")
        return np.sort(order[np.unique(self.clusters[order], return_index=True)[1]])


def reweighted(weights: Floats, labels: Counts, shares: dict[int, float]) -> Floats:
    """Scale the weights so that each label in `shares` has that share of their total.

    The other labels share the rest in the proportions that they had. A negative label is unknown,
    and its weights stay as they are.
    """
    known = labels >= 0
    before = np.bincount(labels[known], weights[known])
    named = [label for label in shares if label < len(before) and before[label]]
    others = np.delete(before, named)
    after = before * (max(0, 1 - math.fsum(shares.values())) / (_sum(others) or 1))
    after[named] = [shares[label] for label in named]
    if not after.any():
        return weights
    scale = np.divide(after * (_sum(before) / _sum(after)), before, where=before > 0, out=after)
    return weights * np.where(known, scale[labels.clip(0)], 1)


def _sum(values: NDArray[Any]) -> float:
    return math.fsum(values.tolist())
