"""Percentile bootstraps (Efron 1979) that give the same bits under every numpy.

Draws come from PCG64's raw output, the one stream that numpy promises to keep, and every sum is
over whole numbers, so the order of addition can't matter.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from toolkit.stats.proportions import Interval
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags, Floats, percentiles

RESAMPLES = 10_000
PICKING_RESAMPLES = 300
FOLDS = 10
SEED = 1
_FLIPS_AT_ONCE = 100
_BLOCK_CELLS = 1 << 15  # small enough to stay in the processor's cache
_MAX_CACHED_WORDS = 1 << 24  # 64 MiB


def next_words(bits: np.random.PCG64, count: int) -> NDArray[np.uint32]:
    """Return the generator's next `count` 32-bit words. `count` must be even."""
    return bits.random_raw(count // 2).astype("<u8", copy=False).view("<u4")


class _RandomWords:
    """The random words for bootstraps. All draw the same ones, so the first are cached."""

    cached = np.empty(0, np.uint32)

    @classmethod
    def blocks(cls, total: int, size: int) -> Iterator[NDArray[np.uint32]]:
        bits, starts = np.random.PCG64(SEED), range(0, total, size)
        if total > _MAX_CACHED_WORDS:
            return (next_words(bits, min(size, total - start)) for start in starts)
        if len(words := cls.cached) < total:
            # Rounding up to a power of two means that the cache seldom has to grow.
            words = cls.cached = next_words(bits, 1 << (total - 1).bit_length())
        return (words[start : min(start + size, total)] for start in starts)


def cache_random_words(units: int) -> None:
    """Cache the words for resampling so many units, so that forked processes share them."""
    _RandomWords.blocks(RESAMPLES * units, units)


def resample_counts(strata: Sequence[int]) -> Iterator[NDArray[np.uint8]]:
    """Yield blocks of resamples. Each is a row that says how often each unit was drawn.

    `strata` gives the sizes of consecutive groups of units. Each is resampled from itself.
    A byte holds a count, since the chance of 256 is below 1 in 10 to the 500.
    """
    n = sum(strata)
    # A block uses whole 64-bit words, so the block size can't alter the draws.
    block = max(1 + n % 2, _BLOCK_CELLS // n // 2 * 2)
    spans = np.tile(np.repeat(strata, strata).astype(np.uint64), block)
    starts = (np.repeat(np.cumsum(strata) - strata, strata) + np.arange(block)[:, None] * n).ravel()
    buffer = np.empty(_BLOCK_CELLS, np.uint64)
    for words in _RandomWords.blocks(RESAMPLES * n, block * n):
        counts = np.zeros(len(words), np.uint8)
        for first in range(0, len(words), _BLOCK_CELLS):  # One resample may overflow the cache.
            part = slice(first, min(first + _BLOCK_CELLS, len(words)))
            scaled = buffer[: part.stop - first]
            scaled[:] = words[part]
            scaled *= spans[part]
            scaled >>= np.uint64(32)
            drawn = scaled.view(np.int64)
            drawn += starts[part]
            np.add.at(counts, drawn, np.uint8(1))
        yield counts.reshape(-1, n)


def folds(n: int) -> Counts:
    """Assign each of `n` indexes to one of ten folds at random, for cross-fitting."""
    return np.argsort(np.random.PCG64(SEED).random_raw(n), kind="stable") % FOLDS


def resample_sums(columns: Counts, strata: Sequence[int] | None = None) -> Floats:
    """Return each column's sum in each resample of the rows, shaped (columns, resamples)."""
    # No sum exceeds this bound, and float32 is exact up to 2 to the 24.
    is_small = len(columns) * int(np.abs(columns).max(initial=0)) <= 1 << 24
    exact = np.asfortranarray(columns, np.float32 if is_small else np.float64)
    blocks = resample_counts(strata or [len(columns)])
    return np.concatenate(
        [block.astype(exact.dtype) @ exact for block in blocks], dtype=np.float64
    ).T


def ratio_interval(numerators: Floats, denominators: Floats) -> Interval:
    """Return the middle 95% of a ratio's resamples, leaving out any where it is undefined."""
    defined = denominators > 0
    return Interval(*percentiles(numerators[defined] / denominators[defined], 0.025, 0.975))


def ratio_intervals(
    numerators: Counts, denominators: Counts, strata: Sequence[int] | None = None
) -> list[Interval]:
    """Return, for each column, the interval of its numerators' sum over its denominators' sum."""
    width = numerators.shape[1]
    sums = resample_sums(np.hstack([numerators, denominators]), strata)
    return [ratio_interval(sums[column], sums[width + column]) for column in range(width)]


def mean_intervals(columns: Sequence[Floats], sample: Sample) -> list[Interval]:
    """Return each column's interval. Values are held in fixed point, so that sums are exact."""
    scales = [2.0 ** (24 - math.frexp(float(np.abs(values).max()))[1]) for values in columns]
    exact = np.rint(np.stack([*columns, np.ones(sample.n)], 1) * [*scales, 1]).astype(np.int64)
    *sums, sizes = resample_sums(sample.cluster_sums(exact))
    return [ratio_interval(column_sums, sizes * scale) for column_sums, scale in zip(sums, scales)]


def difference_intervals(
    correct: Flags, scored: Flags, sample: Sample, pairs: Sequence[tuple[int, int]]
) -> list[Interval]:
    """Return paired intervals between columns of an (items, models) table, on shared items.

    All pairs share one set of draws, so adding a model moves no other interval.
    """
    right = correct.astype(np.int64)
    if scored.all():  # Then each model needs only one sum, whatever it is paired with.
        *sums, n = resample_sums(sample.cluster_sums(np.hstack([right, scored[:, :1]])))
        return [ratio_interval(sums[a] - sums[b], n) for a, b in pairs]
    first, second = (list(side) for side in zip(*pairs))
    shared = (scored[:, first] & scored[:, second]).astype(np.int64)
    gains = (right[:, first] - right[:, second]) * shared
    return ratio_intervals(sample.cluster_sums(gains), sample.cluster_sums(shared))


def sign_flip_p(differences: Floats, *, one_sided: bool = False) -> float:
    """Return the p-value of Fisher's (1935) randomisation test that differences centre on 0.

    Signs are flipped at random, and the observed signs count as one more draw. One-sided, it tests
    that the differences are above 0.
    """
    if not len(non_zero := differences[differences != 0]):
        return 1.0
    exact = np.rint(non_zero * 2.0 ** (24 - math.frexp(float(np.abs(non_zero).max()))[1]))
    observed, bits, as_extreme = exact.sum(), np.random.PCG64(SEED), 0
    words = -(-len(exact) // 64)
    for _ in range(RESAMPLES // _FLIPS_AT_ONCE):
        raw = bits.random_raw(_FLIPS_AT_ONCE * words).astype("<u8").view(np.uint8)
        flipped = np.unpackbits(raw).reshape(_FLIPS_AT_ONCE, -1)[:, : len(exact)]
        sums = observed - 2 * (flipped @ exact)
        # Rounding to fixed point must not split a tie.
        statistic = (sums if one_sided else abs(sums)) + len(exact)
        as_extreme += int((statistic >= (observed if one_sided else abs(observed))).sum())
    return (as_extreme + 1) / (RESAMPLES + 1)


def loss_of_the_best(losses: Counts, sample: Sample) -> float | None:
    """Return the mean loss to expect of the best column, allowing for having picked it.

    Each resample picks a column, which is scored on the rows left out (Tsamardinos et al. 2018).
    """
    means: list[float] = []
    sums, sizes = sample.cluster_sums(losses), np.bincount(sample.clusters)
    for block in resample_counts([len(sums)]):
        for counts in block[: PICKING_RESAMPLES - len(means)]:
            if (left_out := counts == 0).any():
                best = int(np.argmin(counts @ sums))
                means.append(int(sums[left_out, best].sum()) / int(sizes[left_out].sum()))
        if len(means) >= PICKING_RESAMPLES:
            break
    return math.fsum(means) / len(means) if means else None
