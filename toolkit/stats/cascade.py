"""Testing that a cheap model loses at most a margin against a baseline, alone or in front of it."""

from typing import NamedTuple

import numpy as np

from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_tails
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Flags, Floats

SECOND_TEST_SHARE = 1 / 50
"""The share of alpha that the second test gets, so that the two together barely exceed alpha."""


class Steps(NamedTuple):
    """Totals over the kept items at each threshold, highest first. The last step keeps them all.

    Counts are weighted, and divided by the sample's factor.
    """

    thresholds: Floats
    """The last is minus infinity."""
    kept: Floats
    losses: Floats
    gains: Floats

    @classmethod
    def of(cls, confidence: Floats, losses: Flags, gains: Flags, sample: Sample) -> "Steps":
        """Total the items at each threshold. A NaN confidence is kept only at the last step."""
        known = np.nan_to_num(confidence, nan=-1.0)
        order = np.argsort(-known, kind="stable")
        ranked = known[order]
        ends = np.flatnonzero((ranked != np.append(ranked[1:], -1.0)) & (ranked >= 0))
        thresholds, ends = np.append(ranked[ends], -np.inf), np.append(ends, len(ranked) - 1)
        weights = sample.weights / sample.factor(losses.astype(np.int64) - gains)
        totals = (np.cumsum((weights * flags)[order])[ends] for flags in (True, losses, gains))
        return cls(thresholds, *totals)

    @property
    def n(self) -> float:
        return float(self.kept[-1])

    @property
    def last(self) -> int:
        return len(self.kept) - 1


class ShownWithinMargin(NamedTuple):
    """What the data show to be within the margin."""

    cascade: int | None
    """The last step with a threshold that is shown to be within the margin."""
    replacement: bool
    """Whether keeping every answer is shown to be within it."""


def shown_within(steps: Steps, margin: float, alpha: float = SIGNIFICANCE) -> ShownWithinMargin:
    """Return the steps that are shown to lose at most the margin.

    Thresholds are tested from the highest down, and the walk stops at the first failure, so each
    test can have all of alpha. Replacement is the last step, and may also pass alone. Where the
    items are too few for the walk to start without gains, replacement is the first test and the
    walk the second.
    """
    walk_first = steps.last > 0 and (1 - margin) ** steps.n <= alpha
    second_alpha = alpha * SECOND_TEST_SHARE
    walked = np.logical_and.accumulate(passes(steps, margin, alpha if walk_first else second_alpha))
    alone = passes(steps, margin, second_alpha if walk_first else alpha)[-1]
    reached = int(walked[:-1].sum())
    return ShownWithinMargin(reached - 1 if reached else None, bool(walked[-1] or alone))


def passes(steps: Steps, margin: float, level: float) -> Flags:
    """Return whether each step, tested alone at `level`, is within the margin.

    It passes by an exact test of the losses alone, or by Tango's (1998) test with a continuity
    correction.
    """
    from scipy.special import ndtri

    excess, spread = _tango_statistic(steps, margin)
    exact = binomial_tails(steps.losses, steps.n, margin) <= level
    return exact | (excess - 0.5 > -float(ndtri(level)) * spread)


def shown_beyond(steps: Steps, margin: float, alpha: float = SIGNIFICANCE) -> Flags:
    """Return whether each step is shown to lose more than the margin."""
    from scipy.special import ndtri

    excess, spread = _tango_statistic(steps, margin)
    return excess + 0.5 < float(ndtri(alpha)) * spread


def _tango_statistic(steps: Steps, margin: float) -> tuple[Floats, Floats]:
    """Return its numerator and denominator, at a difference of minus the margin."""
    n, gains, losses, delta = steps.n, steps.gains, steps.losses, -margin
    linear = (2 * n - gains + losses) * delta - gains - losses
    root = np.sqrt(np.maximum(0, linear * linear + 8 * n * losses * delta * (1 - delta)))
    variance = n * ((root - linear) / (2 * n) + delta * (1 - delta))
    return gains - losses - n * delta, np.sqrt(np.maximum(0, variance))
