"""A judge's agreement with raters, compared with theirs with each other."""

import math
from collections.abc import Sequence
from itertools import combinations

from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Floats, portable


def agreement_with(answer: int | None, ratings: Sequence[int], levels: int | None) -> float:
    """Return the share of raters who gave `answer`, which is 0 for no answer.

    On a scale of `levels`, a rater counts as 1 minus the share of the scale between the two.
    """
    if answer is None:
        return 0
    if not levels:
        return ratings.count(answer) / len(ratings)
    return 1 - sum(abs(answer - rating) for rating in ratings) / ((levels - 1) * len(ratings))


def agreement_among(ratings: Sequence[int], levels: int | None) -> float:
    """Return the mean agreement over all pairs of two or more raters."""
    pairs = [agreement_with(a, [b], levels) for a, b in combinations(ratings, 2)]
    return math.fsum(pairs) / len(pairs)


def upper_bound(values: Floats, sample: Sample, alpha: float) -> float:
    """Return a one-sided Student bound on the mean of values that lie between -1 and 1.

    Half an item is added to their sum and one to their squares. Without that, a few items that
    happen to agree would give a bound of no width.
    """
    from scipy.special import stdtrit

    n = sample.n / (factor := sample.factor(values))
    if n < 2:
        return 1.0
    mean = math.fsum(values.tolist()) / sample.n
    squares = math.fsum(((values - mean) ** 2).tolist()) / factor + 1
    half_width = -float(stdtrit(n - 1, alpha)) * math.sqrt(squares / (n - 1) / n)
    return min(1.0, portable(mean + 0.5 / n + half_width))
