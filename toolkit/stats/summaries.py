"""Means, percentiles and frontiers."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]


def portable(value: float) -> float:
    """Round to six significant digits, since `log` and `exp` differ between processors."""
    return float(f"{value:.6g}")


def share(count: float, total: float) -> float | None:
    return count / total if total else None


def count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def mean(values: Floats) -> float | None:
    return share(math.fsum(values.tolist()), len(values))


def percentiles(values: Floats, *fractions: float) -> list[float | None]:
    """Return linear percentiles: Hyndman and Fan's (1996) type 7, which is numpy's default."""
    if not len(values):
        return [None] * len(fractions)
    ordered = np.sort(values)
    return [_interpolate(ordered, fraction * (len(ordered) - 1)) for fraction in fractions]


def _interpolate(ordered: Floats, index: float) -> float:
    below, above = float(ordered[math.floor(index)]), float(ordered[math.ceil(index)])
    return below + (above - below) * (index % 1)


def on_frontier(gains: Sequence[float], prices: Sequence[float]) -> list[bool]:
    """Return whether each point is on the frontier. Exact ties both are.

    A point is off it if another gains as much for a lower price, or more for the same.
    """
    points = list(zip(gains, prices))
    return [
        not any(g >= gain and p <= price and (g, p) != (gain, price) for g, p in points)
        for gain, price in points
    ]
