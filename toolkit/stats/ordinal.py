"""Answers on ordered levels, which count from 0."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from toolkit.stats.summaries import Counts


def ranked_probability_loss(probabilities: Sequence[float], gold: int) -> float:
    """Return Epstein's (1969) score: the mean squared gap between cumulative distributions."""
    total, cuts = math.fsum(probabilities), len(probabilities) - 1
    gaps = (
        below / total - (gold <= cut) for cut, below in enumerate(accumulate(probabilities[:-1]))
    )
    return math.fsum(gap * gap for gap in gaps) / cuts


def loss_of_base_rates(gold: Counts, levels: int) -> float:
    """Return the mean ranked probability score of always giving the levels' shares in `gold`."""
    below = np.cumsum(np.bincount(gold, minlength=levels))[:-1].tolist()
    return sum(k * (len(gold) - k) for k in below) / (len(gold) ** 2 * (levels - 1)) or 0.0


def quadratic_kappa(gold: Counts, answer: Counts) -> float | None:
    """Return Cohen's (1968) weighted kappa, or None if both always give the same one level."""
    n = len(gold)
    squares = int((gold * gold).sum()) + int((answer * answer).sum())
    by_chance = n * squares - 2 * int(gold.sum()) * int(answer.sum())
    return 1 - n * int(((gold - answer) ** 2).sum()) / by_chance if by_chance else None
