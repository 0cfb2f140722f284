"""Testing whether probabilities are calibrated, and correcting them where they are not."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit.stats.bootstrap import FOLDS, SEED, folds, next_words
from toolkit.stats.calibration import bin_of
from toolkit.stats.summaries import Counts, Flags, Floats, portable

CLIP = 0.005
"""A probability that is given as 0 or 1 was rounded, and could be this far from it."""
DRAWS = 1000
_BLOCK_CELLS = 1 << 18
_RIDGE = 1e-6
"""Holds the slope at 1 where every probability is the same."""


class ChanceError(NamedTuple):
    expected: float
    p: float


class Platt(NamedTuple):
    slope: float
    intercept: float
    held_out_brier: float


class Curve(NamedTuple):
    confidence: Floats
    accuracy: Floats
    low: Floats
    high: Floats


def _calibrated_draws(ranked: Floats, starts: Counts) -> Iterator[Counts]:
    """Yield blocks of draws from a calibrated model: the right answers from each of `starts`."""
    n, bits = len(ranked), np.random.PCG64(SEED)
    limits = (ranked.clip(CLIP, 1 - CLIP) * 2.0**32).astype(np.uint32)
    block = max(2, _BLOCK_CELLS // n // 2 * 2)
    for done in range(0, DRAWS, block):
        rows = min(block, DRAWS - done)
        words = next_words(bits, rows * n)
        yield np.add.reduceat(words.reshape(rows, n) < limits, starts, axis=1, dtype=np.int64)


def calibration_error_by_chance(correct: Flags, confidence: Floats) -> ChanceError:
    """Return the ECE to expect of a calibrated model, and how often it reaches the one seen."""
    order = np.argsort(confidence, kind="stable")
    ranked = confidence[order]
    starts = np.unique(bin_of(ranked), return_index=True)[1]
    # In millionths, so that every sum is exact.
    claimed = np.add.reduceat(np.rint(ranked * 1e6).astype(np.int64), starts)
    seen = np.add.reduceat(correct[order], starts, dtype=np.int64)
    counts = np.concatenate([seen[None], *_calibrated_draws(ranked, starts)])
    errors = np.abs(counts * 1_000_000 - claimed).sum(axis=1)
    expected = int(errors[1:].sum()) / (DRAWS * len(ranked) * 1_000_000)
    return ChanceError(expected, int((errors >= errors[0]).sum()) / len(errors))


def isotonic_curve(correct: Flags, confidence: Floats) -> Curve:
    """Return the CORP reliability curve (Dimitriadis, Gneiting and Jordan 2021), with its band.

    At each confidence, the band holds 95% of a calibrated model's curves (Bröcker and Smith 2007).
    """
    from scipy.optimize import isotonic_regression

    order = np.argsort(confidence, kind="stable")
    ranked = confidence[order].round(3)  # No plot shows more, and it bounds the work.
    levels, starts, sizes = np.unique(ranked, return_index=True, return_counts=True)

    seen = np.add.reduceat(correct[order], starts, dtype=np.int64)
    rates = np.concatenate([seen[None], *_calibrated_draws(ranked, starts)]) / sizes
    # Each row is lifted above the one before, so that one call fits them all and pools none.
    lifts, weights = 2.0 * np.arange(len(rates))[:, None], np.tile(sizes, len(rates))
    fitted = isotonic_regression((rates + lifts).ravel(), weights=weights).x
    curves = fitted.reshape(rates.shape) - lifts
    low, high = np.percentile(curves[1:], [2.5, 97.5], axis=0)
    return Curve(levels, curves[0], low, high)


def platt(happened: Flags, probability: Floats) -> Platt | None:
    """Fit Platt (1999) scaling with smoothed targets, and score it by cross-fitting."""
    if (n := len(happened)) < FOLDS:
        return None
    clipped = probability.clip(CLIP, 1 - CLIP)
    logits, fold = np.log(clipped / (1 - clipped)), folds(n)
    # A row for each fit: one without each fold, and the last with every item.
    used = fold != np.arange(FOLDS + 1)[:, None]
    yes, no = ((used & side).sum(1, keepdims=True) for side in (happened, ~happened))
    slope, intercept = _fit_logistic(
        logits, np.where(happened, (yes + 1) / (yes + 2), 1 / (no + 2)), used
    )
    gaps = _logistic(slope[fold] * logits + intercept[fold]) - happened
    brier = math.fsum((gaps * gaps).tolist()) / n
    # Adding 0.0 keeps a -0.0 from being stored.
    return Platt(*(portable(round(float(x), 7)) + 0.0 for x in (slope[-1], intercept[-1], brier)))


def _fit_logistic(x: Floats, targets: Floats, used: Flags) -> tuple[Floats, Floats]:
    """Return a slope and an intercept for each row of `used`, by Newton's method."""
    slope, intercept = np.zeros(len(used)), np.zeros(len(used))
    for _ in range(100):
        fitted = _logistic(slope[:, None] * x + intercept[:, None])
        gap, weight = (fitted - targets) * used, fitted * (1 - fitted) * used
        by_slope, by_intercept = (gap * x).sum(1) + _RIDGE * (slope - 1), gap.sum(1)
        xx, x1, ones = (weight * x * x).sum(1) + _RIDGE, (weight * x).sum(1), weight.sum(1)
        determinant = xx * ones - x1 * x1
        step = np.array([ones * by_slope - x1 * by_intercept, xx * by_intercept - x1 * by_slope])
        step /= determinant
        slope, intercept = slope - step[0], intercept - step[1]
        if np.abs(step).max() < 1e-7:
            break
    return slope, intercept


def _logistic(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-x.clip(-50, 50))))
