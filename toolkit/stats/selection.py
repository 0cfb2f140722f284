"""Choosing when to trust a model: safe thresholds, and cascades."""

import math
from typing import NamedTuple

import numpy as np

from toolkit.stats.calibration import Cut, risk_coverage, spaced_cuts
from toolkit.stats.paired import SIGNIFICANCE, Paired
from toolkit.stats.proportions import binomial_cdf
from toolkit.stats.summaries import Flags, Floats

CANDIDATES = 20
MOST_ITEMS_WORTH_ASKING = 100_000


class Cascade(NamedTuple):
    threshold: float | None
    """None if the cheap model loses answers however confident it is."""
    kept: Flags
    """Which of the test items the cheap model answers."""
    against_baseline: Paired


def safe_cut(correct: Flags, confidence: Floats, max_error: float) -> Cut | None:
    """The widest cut whose true error is at most `max_error`, with 95% certainty.

    This is Learn then Test (Angelopoulos et al. 2021). The candidates depend on confidence alone,
    and each gets an exact binomial test. The 5% is shared among them by Wiens's (2003) fallback
    procedure, in which a candidate that passes hands its share on to the next.
    """
    return _widest_passing(spaced_cuts(risk_coverage(correct, confidence), CANDIDATES), max_error)


def _widest_passing(cuts: list[Cut], max_error: float) -> Cut | None:
    def could_pass(cut: Cut, among: int) -> bool:
        return binomial_cdf(0, cut.n, max_error) <= SIGNIFICANCE / among

    while cuts and not could_pass(cuts[0], len(cuts)):
        cuts = cuts[1:]  # Too small even with no error, so it would only waste its share.
    widest, shares = None, 1
    for cut in cuts:
        level = SIGNIFICANCE * shares / len(cuts)
        if cut.wrong < cut.n * max_error and binomial_cdf(cut.wrong, cut.n, max_error) <= level:
            widest, shares = cut, shares + 1
        else:
            shares = 1
    return widest


def items_needed(correct: Flags, confidence: Floats, max_error: float) -> int | None:
    """About how many answers would give a safe cut, if they erred as these do.

    None if no cut looks safe enough for any practical number.
    """
    cuts = spaced_cuts(risk_coverage(correct, confidence), CANDIDATES)
    if all(cut.wrong >= cut.n * max_error for cut in cuts):
        return None
    scale = 1.0
    while (size := math.ceil(len(correct) * scale)) <= MOST_ITEMS_WORTH_ASKING:
        grown = [Cut(c.threshold, math.ceil(c.n * scale), math.ceil(c.wrong * scale)) for c in cuts]
        if _widest_passing(grown, max_error):
            return size
        scale *= 1.2
    return None


def cascade(cheap: Flags, confidence: Floats, baseline: Flags, choosing: Flags) -> Cascade:
    """Choose a threshold on the `choosing` items, and score it on the others alone.

    The threshold is the lowest at which the cheap model loses no accuracy against the baseline.
    An answer whose confidence is NaN always goes to the baseline.
    """
    usable = choosing & ~np.isnan(confidence)
    cuts = risk_coverage(cheap[usable], confidence[usable])
    baseline_cuts = risk_coverage(baseline[usable], confidence[usable])
    lossless = [
        cut.threshold for cut, other in zip(cuts, baseline_cuts) if cut.wrong <= other.wrong
    ]
    threshold = min(lossless, default=None)

    testing = ~choosing
    kept = confidence[testing] >= (math.inf if threshold is None else threshold)
    combined = np.where(kept, cheap[testing], baseline[testing])
    return Cascade(threshold, kept, Paired.of(combined, baseline[testing]))
