"""How much the advice keeps, and how often each guarantee is broken, in seeded studies.

The tests run a share of these. For all 1,000: python -m tests.benchmarks.guarantees
"""

import numpy as np
from scipy.stats import norm

from tests.benchmarks.tuning import advice_at
from tests.worlds import MARGIN, MAX_ERROR, advice_on, at_the_margin, reference, truth_at
from toolkit.stats.bands import band
from toolkit.stats.calibration import risk_coverage
from toolkit.stats.sample import Sample
from toolkit.stats.selection import widest_safe_cut


def in_the_reference_world(n, studies):
    """Mean shares kept and covered, and how many cascades and thresholds broke their promise."""
    dice, found = np.random.default_rng(n), []
    for _ in range(studies):
        advice = advice_on(reference(dice, n))
        verdict, cut = advice.verdicts[0], advice.thresholds[0].threshold
        kept, _, loss = truth_at(verdict.threshold or 0) if verdict.kept else (0, 0, 0)
        covered, error, _ = truth_at(cut) if cut else (0, 0, 0)
        found.append((kept / studies, covered / studies, loss > MARGIN, error > MAX_ERROR))
    return np.sum(found, axis=0).tolist()


def with_few_labels(labels, studies, n=2000, *, lazy=False):
    """A lazy labeller skips the items that the baseline gets right."""
    dice, kept, broken = np.random.default_rng(labels), 0, 0
    for _ in range(studies):
        draw = reference(dice, n)
        surest = np.argsort(-draw.confidence, kind="stable")
        sheet = surest[(draw.cheap != draw.baseline)[surest]][:labels]
        picked = set(sheet[draw.baseline[sheet] > 0] if lazy else sheet)
        if (verdict := advice_on(draw, picked=picked).verdicts[0]).kept:
            share, _, loss = truth_at(verdict.threshold or 0)
            kept, broken = kept + share / studies, broken + (loss > MARGIN)
    return kept, broken


def thresholds_at_the_limit(n, studies):
    dice = np.random.default_rng(n)
    draws = ((dice.random(n) > MAX_ERROR + 1e-4, dice.random(n)) for _ in range(studies))
    return sum(widest_safe_cut(risk_coverage(*draw), MAX_ERROR) is not None for draw in draws)


def verdicts_at_the_margin(n, studies, gains=0.0, candidates=1):
    """With several candidates, the baseline is always right, so that they are independent."""
    dice, broken = np.random.default_rng(n), 0
    for _ in range(studies):
        draws = [at_the_margin(dice, n, gains) for _ in range(candidates)]
        broken += advice_on(*draws).verdicts[0].verdict == "replace"
    return broken


def leading_verdicts(n, studies, candidates=10):
    """Each candidate is a draw of the reference world, against one baseline that never errs."""
    dice, broken = np.random.default_rng(n), 0
    for _ in range(studies):
        draws = [reference(dice, n)._replace(baseline=np.zeros(n, int)) for _ in range(candidates)]
        if (lead := advice_on(*draws).verdicts[0]).kept:
            kept, error, _ = truth_at(lead.threshold or 0)
            broken += kept * error > MARGIN
    return broken


def guards(each, studies, limits):
    """Scores are continuous, which is the boundary: no tie makes a cut safer than it need be."""
    dice, broken, positive = np.random.default_rng(each), 0, np.arange(2 * each) < each
    for _ in range(studies):
        scores = norm.cdf(dice.normal(np.where(positive, 1.16, -1.16)) / 2)
        lower, upper = band(scores, positive, Sample.simple(2 * each), *limits, 0.05)
        missed = norm.cdf(2 * norm.ppf(lower) - 1.16) if lower else 0
        alarms = norm.sf(2 * norm.ppf(upper) + 1.16) if upper else 0
        broken += missed > 1 - limits[0] or alarms > (limits[1] or 1)
    return broken


def items_needed(n, studies, table):
    """How many numbers were given, and how many of them did at a second look of that size."""
    dice, given, did = np.random.default_rng(n), 0, 0
    for _ in range(studies):
        if size := getattr(advice_on(reference(dice, n)), table)[0].items_needed:
            row = getattr(advice_at(2, reference(dice, min(size, 3000))), table)[0]
            given += 1
            did += bool(row.kept if table == "verdicts" else row.threshold)
    return given, did


def main(studies=1000):
    for n in (150, 300, 1000):
        print(n, "items: kept, covered, broken", in_the_reference_world(n, studies))
        print(" thresholds at the limit", thresholds_at_the_limit(n, studies))
        for gains in (0, 0.03):
            print(f" at the margin, gains {gains}", verdicts_at_the_margin(n, studies, gains))
        for limits in ((0.95, None), (0.95, 0.05)):
            print(" guards", limits, guards(n // 2, studies, limits), flush=True)
    for labels, lazy in ((0, False), (150, False), (150, True)):
        print(f"{labels} labels, lazy {lazy}:", with_few_labels(labels, studies, lazy=lazy))
    print("ten candidates", leading_verdicts(500, studies))
    print(" at the margin", verdicts_at_the_margin(400, studies, candidates=10))
    for table in ("verdicts", "thresholds"):
        for n in (50, 100):
            print(f"items needed, {table}, from {n}", items_needed(n, studies, table), flush=True)


if __name__ == "__main__":
    main()
