"""Cohen's (1960) kappa, and its quadratic weighting (1968), with a Bayesian interval.

The bootstrap covers too seldom where a judge is nearly perfect on few items. So one more item is
spread evenly over the table's cells, and tables are drawn from that Dirichlet distribution.
A rare label needs two such items, which are too many for a nearly perfect judge. So each end is the
wider of the two.
"""

from typing import NamedTuple

import numpy as np

from toolkit.stats.ordinal import quadratic_kappa
from toolkit.stats.proportions import Interval
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Floats, count, percentiles, portable

DRAWS = 2000
_SEED = 3
_PIECES = 12
"""An extra item is broken into this many pieces, which leaves out about 1/4,000 of it."""


class GoldsAndAnswers(NamedTuple):
    """Each item's gold and answer, as label numbers that count from 0."""

    gold: Counts
    answer: Counts
    """An answer that matches no gold has the number `labels`."""
    labels: int
    """How many labels there are."""
    are_levels: bool = False
    """Whether the labels are ordered, which makes the kappa a quadratic one."""


def kappa(pairs: GoldsAndAnswers) -> float | None:
    """Return the kappa, or None if both sides always give the same single label."""
    gold, answer, labels, are_levels = pairs
    if are_levels:
        return quadratic_kappa(gold, answer)
    n = len(gold)
    golds, answers = (np.bincount(side, minlength=labels + 1) for side in (gold, answer))
    by_chance = n * n - int(golds @ answers)
    return 1 - n * count(gold != answer) / by_chance if by_chance else None


def kappa_interval(pairs: GoldsAndAnswers, sample: Sample) -> Interval:
    if (estimate := kappa(pairs)) is None:
        return Interval()
    gold, answer, weights = _drawn_tables(pairs, sample.factor(_influence(pairs, estimate)))
    # No drawn table is perfect, so the ends are moved out to hold an estimate that is.
    ends = [estimate]
    for width in (-_PIECES, None):  # With one extra item, and with two.
        kappas = _kappas(pairs, gold[:, :width], answer[:, :width], weights[:, :width])
        ends += (portable(end or 0) for end in percentiles(kappas, 0.025, 0.975))
    return Interval(min(ends), max(ends))


def _kappas(pairs: GoldsAndAnswers, gold: Counts, answer: Counts, weights: Floats) -> Floats:
    """Return the kappa of each drawn table."""
    weights = weights / weights.sum(1, keepdims=True)
    if pairs.are_levels:
        observed = (weights * (gold - answer) ** 2).sum(1)
        squares = (weights * (gold**2 + answer**2)).sum(1)
        by_chance = squares - 2 * (weights * gold).sum(1) * (weights * answer).sum(1)
    else:
        observed = (weights * (gold != answer)).sum(1)
        golds, answers = (_shares(side, weights, pairs.labels + 1) for side in (gold, answer))
        by_chance = 1 - (golds * answers).sum(1)
    kappas: Floats = 1 - observed / by_chance.clip(1e-12)
    return kappas


def _influence(pairs: GoldsAndAnswers, estimate: float) -> Floats:
    """Return how far each item pulls kappa, on a scale from 0 to 1.

    Clusters matter through this, and not through agreement alone: if a cluster's items share their
    label, the agreement to expect by chance is uncertain too.
    """
    gold, answer, labels, are_levels = pairs
    n = len(gold)
    if are_levels:
        distance = (gold - answer) ** 2
        by_chance = sum(
            side**2 - 2 * side * int(other.sum()) / n + int((other**2).sum()) / n
            for side, other in ((gold, answer), (answer, gold))
        )
    else:
        distance = gold != answer
        golds, answers = (np.bincount(side, minlength=labels + 1) for side in (gold, answer))
        by_chance = 2 - (answers[gold] + golds[answer]) / n
    influence: Floats = distance - (1 - estimate) * by_chance
    return (influence - float(influence.min())) / (float(np.ptp(influence)) or 1)


def _drawn_tables(pairs: GoldsAndAnswers, factor: float) -> tuple[Counts, Counts, Floats]:
    """Return a row for each table: its cells' golds, answers and weights, the extra items' last.

    An extra item's weight is broken up at random and dealt to random cells (Sethuraman 1994). That
    gives the same distribution as a draw for each cell, but the work doesn't grow with the labels.
    """
    from scipy.special import gammaincinv

    cells, counts = np.unique(pairs.gold * (pairs.labels + 1) + pairs.answer, return_counts=True)
    bits = np.random.PCG64(_SEED)

    def uniform(columns: int) -> Floats:
        words = bits.random_raw(DRAWS * columns).reshape(DRAWS, columns)
        return ((words >> np.uint64(12)).astype(np.float64) + 0.5) / 2.0**52

    def extra_item() -> Floats:
        return -np.diff(np.cumprod(np.hstack([-np.log(uniform(1)), uniform(_PIECES)]), 1))

    def with_random_labels(seen: Counts) -> Counts:
        drawn = (uniform(2 * _PIECES) * pairs.labels).astype(np.int64)
        return np.hstack([np.tile(seen, (DRAWS, 1)), drawn])

    gold, answer = map(with_random_labels, np.divmod(cells, pairs.labels + 1))
    observed_weights = gammaincinv(counts / factor, uniform(len(cells)))
    return gold, answer, np.hstack([observed_weights, extra_item(), extra_item()])


def _shares(labels: Counts, weights: Floats, width: int) -> Floats:
    """Return each label's total weight in each drawn table."""
    indexes = labels + np.arange(DRAWS)[:, None] * width
    shares = np.bincount(indexes.ravel(), weights.ravel(), DRAWS * width)
    return shares.reshape(DRAWS, width).astype(np.float64)
