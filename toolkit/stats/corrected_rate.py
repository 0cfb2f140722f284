"""A label's true share, from a judge's verdicts on all items and people's on a random part.

With q the share that the judge gives the label, and a and b the true shares where it does and
does not, the share is qa + (1 - q)b. Its interval joins the three parts' (Zou and Donner 2008).
"""

import math
from typing import NamedTuple

import numpy as np

from toolkit.stats.proportions import Z_95, wilson_bounds
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Flags, Floats, count


class BoundedShare(NamedTuple):
    share: float
    low: float
    high: float


def labelled_rate(truth: Floats, sample: Sample) -> BoundedShare:
    """Return the share by the labels alone. `truth` is 1, 0 or, for a tie, between them."""
    return _wilson(truth, sample.factor(truth))


def corrected_rate(
    given: Flags, every: Sample, given_if_labelled: Flags, truth: Floats, labelled: Sample
) -> BoundedShare:
    """`given` says where the judge gave the label, and `every` is the sample of all those items.

    The last three describe the labelled part.
    """
    q, overall = count(given) / len(given), labelled_rate(truth, labelled).share
    sides = [truth[given_if_labelled], truth[~given_if_labelled]]
    means = [_wilson(side, 1).share if len(side) else overall for side in sides]
    # One factor serves both sides, since a cluster's luck moves the two together.
    factor = labelled.factor(truth - np.where(given_if_labelled, *means))
    a, b = (_wilson(side, factor) if len(side) else BoundedShare(overall, 0, 1) for side in sides)
    share = q * a.share + (1 - q) * b.share
    of_q = Z_95 * (a.share - b.share) * math.sqrt(q * (1 - q) * every.factor(given) / every.n)

    def reach(of_a: float, of_b: float) -> float:
        return math.sqrt(math.fsum(x * x for x in (q * of_a, (1 - q) * of_b, of_q)))

    low = share - reach(a.share - a.low, b.share - b.low)
    return BoundedShare(
        share, max(0.0, low), min(1.0, share + reach(a.high - a.share, b.high - b.share))
    )


def _wilson(truth: Floats, factor: float) -> BoundedShare:
    total = math.fsum(truth.tolist())
    return BoundedShare(total / len(truth), *wilson_bounds(total / factor, len(truth) / factor))
