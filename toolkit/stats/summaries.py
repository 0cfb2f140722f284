"""Means, percentiles and frontiers."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]


def portable(value: float) -> float:
    """Six significant digits: `log` and `exp` differ in their last bits between processors."""
    return float(f"{value:.6g}")


def share(count: float, total: float) -> float | None:
    return count / total if total else None


def count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def mean(values: Floats) -> float | None:
    return share(math.fsum(values.tolist()), len(values))


def percentiles(values: Floats, *fractions: float) -> list[float | None]:
    """Linear percentiles: Hyndman and Fan's (1996) type 7, which is numpy's default."""
    if not len(values):
        return [None] * len(fractions)
    ordered = np.sort(values)
    return [_between(ordered, fraction * (len(ordered) - 1)) for fraction in fractions]


def _between(ordered: Floats, position: float) -> float:
    below, above = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
    return below + (above - below) * (position % 1)


def on_frontier(gains: Sequence[float], prices: Sequence[float]) -> list[bool]:
    """Whether no other point gains as much for less, or more for the same. Exact ties both stay."""
    points = list(zip(gains, prices))
    return [
        not any(g >= gain and p <= price and (g, p) != (gain, price) for g, p in points)
        for gain, price in points
    ]
