"""A label's true share, from a judge's verdicts on all items and people's on a random part.

The items fall into strata by their verdict. The share is the sum of each stratum's size times the
true share among its labelled items. Its interval joins those of the parts (Zou and Donner 2008).
"""

import math
from typing import NamedTuple

import numpy as np

from toolkit.stats.proportions import Z_95, binomial_cdf, wilson_bounds
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags, Floats, count


class BoundedShare(NamedTuple):
    """A share with its 95% interval."""

    share: float
    low: float
    high: float


def labelled_rate(truth: Floats, sample: Sample) -> BoundedShare:
    """Return the share by the labels alone. `truth` is 1, 0 or, for a tie, between them."""
    return _wilson(truth, sample.factor(truth))


def corrected_rate(
    strata: Counts, every: Sample, strata_if_labelled: Counts, truth: Floats, labelled: Sample
) -> BoundedShare:
    """Return the label's true share among all items.

    `strata` has a code for each item, and `every` is the sample of all those items. The last three
    arguments describe the labelled part.
    """
    codes, overall = np.unique(strata), labelled_rate(truth, labelled).share
    sizes = [count(strata == code) / len(strata) for code in codes]
    truths = [truth[strata_if_labelled == code] for code in codes]
    means = np.array([_wilson(stratum, 1).share if len(stratum) else overall for stratum in truths])
    # One factor serves all strata, since a cluster's luck moves them together.
    factor = labelled.factor(truth - means[np.searchsorted(codes, strata_if_labelled)])
    parts = [
        _wilson(stratum, factor) if len(stratum) else BoundedShare(overall, 0, 1)
        for stratum in truths
    ]
    share = math.fsum(size * part.share for size, part in zip(sizes, parts))
    spread = math.fsum(size * (part.share - share) ** 2 for size, part in zip(sizes, parts))
    size_term = Z_95**2 * spread * max(every.factor(strata == code) for code in codes) / every.n

    def distance_to(ends: list[float]) -> float:
        squares = ((size * (end - part.share)) ** 2 for size, part, end in zip(sizes, parts, ends))
        return math.sqrt(math.fsum([*squares, size_term]))

    low, high = (
        share - distance_to([p.low for p in parts]),
        share + distance_to([p.high for p in parts]),
    )
    return BoundedShare(share, max(0.0, low), min(1.0, high))


def random_part_p(flags: Flags, part: Sample, share: float) -> float:
    """Return the two-sided binomial p-value of `flags`, if all items have `share` flagged.

    It errs on the high side, the more so the larger the part, since that is drawn without
    replacement.
    """
    flagged, n = part.effective_counts(flags)
    return min(
        1.0, 2 * binomial_cdf(flagged, n, share), 2 * binomial_cdf(n - flagged, n, 1 - share)
    )


def _wilson(truth: Floats, factor: float) -> BoundedShare:
    total = math.fsum(truth.tolist())
    return BoundedShare(total / len(truth), *wilson_bounds(total / factor, len(truth) / factor))
