"""Percentile bootstraps (Efron 1979) that give the same bits under every numpy.

Draws come from PCG64's raw output, the one stream that numpy promises to keep, and every sum is
over whole numbers, so the order of addition can't matter.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from toolkit.stats.proportions import Interval
from toolkit.stats.summaries import Counts, Flags, Floats, percentiles

RESAMPLES = 10_000
SEED = 1
_BLOCK_CELLS = 1 << 15  # small enough to stay in the processor's cache


def resample_counts(strata: Sequence[int]) -> Iterator[Counts]:
    """Blocks of resamples: a row each, saying how many times each unit was drawn.

    `strata` gives the sizes of consecutive groups of units. Each is resampled from itself.
    """
    n = sum(strata)
    # An even number of rows uses whole 64-bit words, so the block size can't alter the draws.
    block = max(4, _BLOCK_CELLS // n // 2 * 2)
    spans = np.repeat(strata, strata).astype(np.uint64)
    starts = np.repeat(np.cumsum(strata) - strata, strata) + np.arange(block)[:, None] * n
    bits = np.random.PCG64(SEED)
    for done in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - done)
        words = bits.random_raw(rows * n // 2).astype("<u8", copy=False).view("<u4")
        scaled = words.astype(np.uint64).reshape(rows, n)
        scaled *= spans
        scaled >>= np.uint64(32)
        drawn = scaled.view(np.int64)
        drawn += starts[:rows]
        yield np.bincount(drawn.ravel(), minlength=rows * n).reshape(rows, n)


def resample_sums(columns: Counts, strata: Sequence[int] | None = None) -> Floats:
    """Each column's sum in each resample of the rows, as (columns, resamples)."""
    exact = columns.astype(np.float64)
    blocks = resample_counts(strata or [len(columns)])
    return np.concatenate([counts.astype(np.float64) @ exact for counts in blocks]).T


def ratio_interval(numerators: Floats, denominators: Floats) -> Interval:
    """The middle 95% of a ratio's resamples, less any in which it is undefined."""
    defined = denominators > 0
    return Interval(*percentiles(numerators[defined] / denominators[defined], 0.025, 0.975))


def ratio_intervals(
    numerators: Counts, denominators: Counts, strata: Sequence[int] | None = None
) -> list[Interval]:
    """For each column, the interval of its numerators' sum over its denominators' sum."""
    width = numerators.shape[1]
    sums = resample_sums(np.hstack([numerators, denominators]), strata)
    return [ratio_interval(sums[column], sums[width + column]) for column in range(width)]


def mean_interval(values: Floats) -> Interval:
    """The interval of a mean. Values are held in fixed point, so that their sums are exact."""
    scale = 2.0 ** (24 - math.frexp(float(np.abs(values).max()))[1])
    [sums] = resample_sums(np.rint(values * scale).astype(np.int64)[:, None])
    return ratio_interval(sums, np.full(RESAMPLES, len(values) * scale))


def difference_intervals(
    correct: Flags, scored: Flags, pairs: Sequence[tuple[int, int]]
) -> list[Interval]:
    """Paired intervals between columns of an (items, models) table, on items scored in both.

    All pairs share one set of draws, so adding a model moves no other interval.
    """
    right = correct.astype(np.int64)
    if scored.all():  # Then one sum a model serves all of its pairs.
        sums, n = resample_sums(right), np.full(RESAMPLES, float(len(right)))
        return [ratio_interval(sums[a] - sums[b], n) for a, b in pairs]
    first, second = (list(side) for side in zip(*pairs))
    shared = (scored[:, first] & scored[:, second]).astype(np.int64)
    return ratio_intervals((right[:, first] - right[:, second]) * shared, shared)
