"""How often the intervals and the verdict on a judge hold, with simulated raters and judges.

The tests run a share of these. For all 1,000 studies: python -m tests.benchmarks.judges
"""

import sys

import numpy as np
from scipy.special import ndtr

from tests.worlds import correlated
from toolkit.stats.corrected_rate import corrected_rate, labelled_rate
from toolkit.stats.kappa import GoldsAndAnswers, kappa_interval
from toolkit.stats.raters import upper_bound
from toolkit.stats.sample import Sample

TABLES = {
    "even, kappa 0.7": [[0.425, 0.075], [0.075, 0.425]],
    "nearly perfect": [[0.69, 0.01], [0.01, 0.29]],
    "one rare label": [[0.873, 0.027], [0.04, 0.06]],
    "three labels": [[0.4, 0.06, 0.04], [0.05, 0.2, 0.05], [0.03, 0.04, 0.13]],
    "four levels": [
        [0.12, 0.05, 0.01, 0.005],
        [0.05, 0.18, 0.06, 0.01],
        [0.01, 0.06, 0.2, 0.05],
        [0.005, 0.01, 0.05, 0.13],
    ],
}
RATES = [
    # The true rate, and the judge's sensitivity and specificity.
    (0.7, 0.9, 0.7),
    (0.9, 0.97, 0.6),
    (0.8, 0.98, 0.95),
    (0.95, 0.99, 0.9),
]
UNLABELLED = 2000
MARGIN = 0.05
RATER_RIGHT = 0.85
AT_THE_MARGIN = RATER_RIGHT - MARGIN / (RATER_RIGHT - (1 - RATER_RIGHT) / 2)
"""A judge that is right this often, on three options, has a gap of exactly the margin."""


def luck(dice, clusters):
    """Uniform draws. A cluster's items share half of theirs, on a normal scale."""
    return ndtr(correlated(dice, clusters, 0.5))


def kappa_covers(name, n, size, studies):
    table, are_levels = np.array(TABLES[name]), "levels" in name
    gaps = np.subtract(*np.indices(table.shape)) ** 2
    gaps = gaps if are_levels else gaps > 0
    truth = 1 - (table * gaps).sum() / (np.outer(table.sum(1), table.sum(0)) * gaps).sum()
    # With the cells in order of agreement, a cluster's luck is in both its labels and its errors.
    order = np.argsort(gaps.ravel(), kind="stable")
    dice, clusters, covered = np.random.default_rng(n), np.arange(n) // size, 0
    for _ in range(studies):
        cells = order[np.searchsorted(np.cumsum(table.ravel()[order]), luck(dice, clusters))]
        pairs = GoldsAndAnswers(*np.divmod(cells, len(table)), len(table), are_levels)
        low, high = kappa_interval(pairs, Sample.of(clusters))
        covered += low is not None and low <= truth <= high
    return covered / studies


def rate_covers(setting, labels, size, studies):
    """Return the coverage, the mean width, and that of the labels alone."""
    rate, sensitivity, specificity = setting
    dice, clusters = np.random.default_rng(labels), np.arange(labels + UNLABELLED) // size
    every, part, found = Sample.of(clusters), Sample.of(clusters[:labels]), []
    for _ in range(studies):
        passes = luck(dice, clusters) < rate
        given = passes == (luck(dice, clusters) < np.where(passes, sensitivity, specificity))
        truth = passes[:labels] * 1.0
        own = corrected_rate(given * 1, every, given[:labels] * 1, truth, part)
        alone = labelled_rate(truth, part)
        found.append((own.low <= rate <= own.high, own.high - own.low, alone.high - alone.low))
    return np.mean(found, 0)


def judge_passes(right, n, size, studies):
    """Count the studies in which a judge is shown to be within the margin of three raters."""
    dice, clusters, passed = np.random.default_rng(n), np.arange(n) // size, 0

    def labels(share_right):
        return (luck(dice, clusters) > share_right) * dice.integers(1, 3, n)

    for _ in range(studies):
        (a, b, c), judge = (labels(RATER_RIGHT) for _ in range(3)), labels(right)
        gaps = np.mean([a == b, a == c, b == c], 0) - np.mean(judge == [a, b, c], 0)
        passed += upper_bound(gaps, Sample.of(clusters), 0.05) <= MARGIN
    return passed


def main(studies):
    for size in (1, 5):
        print(f"Clusters of {size}. Kappa's interval covers, at 50, 100 and 300 items:")
        for name in TABLES:
            shares = (kappa_covers(name, n, size, studies) for n in (50, 100, 300))
            print(f"  {name}:", *(f"{share:.1%}" for share in shares), flush=True)
        print("The corrected rate's coverage, width and width alone, at 50, 150 and 300 labels:")
        for setting in RATES:
            found = (rate_covers(setting, labels, size, studies) for labels in (50, 150, 300))
            print(f"  {setting}:", *("{:.1%}/{:.1%}/{:.1%}".format(*one) for one in found))
        print("Studies in which a judge passes, at 50, 100 and 300 items:")
        for right in (RATER_RIGHT, AT_THE_MARGIN, 0.775, 0.7):
            counts = (judge_passes(right, n, size, studies) for n in (50, 100, 300))
            print(f"  right on {right:.1%}:", *counts, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
