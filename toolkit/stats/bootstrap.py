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
_MOST_WORDS_KEPT = 1 << 24  # 64 MiB


def next_words(bits: np.random.PCG64, count: int) -> NDArray[np.uint32]:
    return bits.random_raw(count // 2).astype("<u8", copy=False).view("<u4")


class _Stream:
    """Every bootstrap draws the same words, so the opening ones are made only once."""

    kept = np.empty(0, np.uint32)

    @classmethod
    def blocks(cls, total: int, size: int) -> Iterator[NDArray[np.uint32]]:
        bits, starts = np.random.PCG64(SEED), range(0, total, size)
        if total > _MOST_WORDS_KEPT:
            return (next_words(bits, min(size, total - at)) for at in starts)
        if len(words := cls.kept) < total:
            words = cls.kept = next_words(
                bits, 1 << (total - 1).bit_length()
            )  # So it seldom grows.
        return (words[at : min(at + size, total)] for at in starts)


def resample_counts(strata: Sequence[int]) -> Iterator[NDArray[np.uint8]]:
    """Blocks of resamples: a row each, saying how many times each unit was drawn.

    `strata` gives the sizes of consecutive groups of units. Each is resampled from itself.
    A byte holds a count, since the chance of 256 is below 1 in 10 to the 500.
    """
    n = sum(strata)
    # A block uses whole 64-bit words, so the block size can't alter the draws.
    block = max(1 + n % 2, _BLOCK_CELLS // n // 2 * 2)
    spans = np.tile(np.repeat(strata, strata).astype(np.uint64), block)
    starts = (np.repeat(np.cumsum(strata) - strata, strata) + np.arange(block)[:, None] * n).ravel()
    buffer = np.empty(block * n, np.uint64)
    for words in _Stream.blocks(RESAMPLES * n, block * n):
        scaled = buffer[: len(words)]
        scaled[:] = words
        scaled *= spans[: len(words)]
        scaled >>= np.uint64(32)
        drawn = scaled.view(np.int64)
        drawn += starts[: len(words)]
        counts = np.zeros(len(words), np.uint8)
        np.add.at(counts, drawn, np.uint8(1))
        yield counts.reshape(-1, n)


def folds(n: int) -> Counts:
    """Deals n places into ten folds at random, for cross-fitting."""
    return np.argsort(np.random.PCG64(SEED).random_raw(n), kind="stable") % FOLDS


def resample_sums(columns: Counts, strata: Sequence[int] | None = None) -> Floats:
    """Each column's sum in each resample of the rows, as (columns, resamples)."""
    # No sum exceeds this bound, and float32 is exact up to 2 to the 24.
    is_small = len(columns) * int(np.abs(columns).max(initial=0)) <= 1 << 24
    exact = np.asfortranarray(columns, np.float32 if is_small else np.float64)
    blocks = resample_counts(strata or [len(columns)])
    return np.concatenate([one.astype(exact.dtype) @ exact for one in blocks], dtype=np.float64).T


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


def mean_intervals(columns: Sequence[Floats], sample: Sample) -> list[Interval]:
    """Return each column's interval. Values are held in fixed point, so that sums are exact."""
    scales = [2.0 ** (24 - math.frexp(float(np.abs(values).max()))[1]) for values in columns]
    exact = np.rint(np.stack([*columns, np.ones(sample.n)], 1) * [*scales, 1]).astype(np.int64)
    *sums, sizes = resample_sums(sample.cluster_sums(exact))
    return [ratio_interval(one, sizes * scale) for one, scale in zip(sums, scales)]


def difference_intervals(
    correct: Flags, scored: Flags, sample: Sample, pairs: Sequence[tuple[int, int]]
) -> list[Interval]:
    """Paired intervals between columns of an (items, models) table, on items scored in both.

    All pairs share one set of draws, so adding a model moves no other interval.
    """
    right = correct.astype(np.int64)
    if scored.all():  # Then one sum a model serves all of its pairs.
        *sums, n = resample_sums(sample.cluster_sums(np.hstack([right, scored[:, :1]])))
        return [ratio_interval(sums[a] - sums[b], n) for a, b in pairs]
    first, second = (list(side) for side in zip(*pairs))
    shared = (scored[:, first] & scored[:, second]).astype(np.int64)
    gains = (right[:, first] - right[:, second]) * shared
    return ratio_intervals(sample.cluster_sums(gains), sample.cluster_sums(shared))


def sign_flip_p(differences: Floats, *, one_sided: bool = False) -> float:
    """Fisher's (1935) randomisation test that paired differences centre on 0, by random flips.

    One-sided, it tests that they are above 0. The observed signs count as one more draw.
    """
    if not len(moved := differences[differences != 0]):
        return 1.0
    exact = np.rint(moved * 2.0 ** (24 - math.frexp(float(np.abs(moved).max()))[1]))
    observed, bits, as_extreme = exact.sum(), np.random.PCG64(SEED), 0
    words = -(-len(exact) // 64)
    for _ in range(RESAMPLES // _FLIPS_AT_ONCE):
        raw = bits.random_raw(_FLIPS_AT_ONCE * words).astype("<u8").view(np.uint8)
        flipped = np.unpackbits(raw).reshape(_FLIPS_AT_ONCE, -1)[:, : len(exact)]
        sums = observed - 2 * (flipped @ exact)
        # Rounding to fixed point must not split a tie.
        reach = (sums if one_sided else abs(sums)) + len(exact)
        as_extreme += int((reach >= (observed if one_sided else abs(observed))).sum())
    return (as_extreme + 1) / (RESAMPLES + 1)


def loss_of_the_best(losses: Counts, sample: Sample) -> float | None:
    """The mean loss to expect of the best of several columns, allowing for having picked it.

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
