"""The guarantees on samples with clusters, weights, repeats, failures and many models.

The tests run a share of these. For all 1,000 studies: python -m tests.benchmarks.samples
"""

import sys
from collections import Counter
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from tests.worlds import (
    MARGIN,
    MAX_ERROR,
    Draw,
    Truth,
    advice_on,
    by_label,
    correlated,
    grid_of,
    in_clusters,
    reference,
    truth_at,
)
from toolkit.scores.promises.advice import advise
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import all_scopes
from toolkit.stats.bands import band
from toolkit.stats.paired import mcnemar_p
from toolkit.stats.proportions import wilson_of_the_best
from toolkit.stats.recalibration import calibration_error_by_chance
from toolkit.stats.sample import Sample
from toolkit.study.schema import Recommend

UNEVEN = None
CLUSTERS = {
    # Items in a cluster, how alike they are, items in all, and the share of clusters wholly wrong.
    "none": (1, 0, 1000, 0),
    "of 5, not alike": (5, 0, 1000, 0),
    "of 5, alike 0.5": (5, 0.5, 1000, 0),
    "of 5 copies": (5, 1, 1000, 0),
    "uneven, alike 0.5": (UNEVEN, 0.5, 1000, 0),
    "uneven, alike 0.5, 3,000 items": (UNEVEN, 0.5, 3000, 0),
    "uneven, alike 0.8": (UNEVEN, 0.8, 1000, 0),
    "of 10, 3% wholly wrong": (10, 0, 1000, 0.03),
}
MIXES = {
    # Production's shares, then the doubt and the excess of confidence on label A and on the others.
    "a little harder": ((0.7, 0.1, 0.1, 0.1), (0.49, 0.3), (0, 0)),
    "harder": ((0.7, 0.1, 0.1, 0.1), (0.8, 0.26), (0, 0)),
    "overconfident": ((0.7, 0.1, 0.1, 0.1), (0.4, 0.4), (0.04, -0.02)),
    "easier": ((0.7, 0.1, 0.1, 0.1), (0.3, 0.49), (0, 0)),
}


def judged(advice, truth):
    """The true shares kept and covered, and whether the cascade and the threshold broke."""
    verdict = advice.verdicts[0]
    cut = max(advice.thresholds, key=lambda row: row.coverage or 0, default=None)
    kept, _, loss = truth(verdict.threshold or 0) if verdict.kept else (0, 0, 0)
    covered, error, _ = truth(cut.threshold) if cut and cut.threshold else (0, 0, 0)
    return Counter(kept=kept, cascades=loss > MARGIN, covered=covered, thresholds=error > MAX_ERROR)


def per_study(studies, seed, study):
    """The mean of each figure that `study` returns."""
    dice, totals = np.random.default_rng(seed), {}
    for _ in range(studies):
        for name, value in study(dice).items():
            totals[name] = totals.get(name, 0) + float(value)
    return {name: round(total / studies, 3) for name, total in totals.items()}


def _sizes(dice, size, n):
    """Uneven sizes are geometric, with a mean of 10."""
    sizes = dice.geometric(0.1, n) if size is UNEVEN else np.full(n, size)
    return sizes[: np.searchsorted(np.cumsum(sizes), n) + 1]


def with_clusters(name, studies):
    size, alike, n, spoiled = CLUSTERS[name]

    def drawn(dice, sizes):
        draw, clusters = in_clusters(dice, sizes, alike)
        bad = (dice.random(len(sizes)) < spoiled)[clusters]
        errs = np.where(bad, dice.random(len(bad)) < 0.17, draw.baseline)
        return Draw(draw.confidence, np.where(bad, 1, draw.cheap), errs), clusters

    def truth(threshold):
        kept, error, loss = truth_at(threshold)
        sound = 1 - spoiled
        return kept, sound * error + spoiled, sound * loss + spoiled * 0.83 * kept

    def study(dice):
        sizes = _sizes(dice, size, n)
        (draw, clusters), (rival, _) = drawn(dice, sizes), drawn(dice, sizes)
        sample, right = Sample.of(clusters), draw.cheap == 0
        low, high = sample.interval(right)
        tested = sample.one_of_each_cluster()
        calibration = calibration_error_by_chance(right[tested], draw.confidence[tested]).p
        return {
            **judged(advice_on(draw, clusters=clusters), truth),
            "guards": _guard_breaks(dice, _sizes(dice, size, 300), alike, spoiled),
            "interval covers": low <= 1 - truth(0)[1] <= high,
            "mcnemar": mcnemar_p(sample.paired(right, rival.cheap == 0)) <= 0.05,
            "miscalibrated": calibration <= 0.05 and not spoiled,
        }

    return per_study(studies, 1, study)


def _guard_breaks(dice, sizes, alike, spoiled):
    """A spoiled cluster's positives all get the lowest probabilities."""
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    bad = (dice.random(len(sizes)) < spoiled)[clusters]
    scores = np.where(bad, 0.001, ndtr((correlated(dice, clusters, alike) + 1.16) / 2))
    cut = band(scores, np.ones(len(scores), bool), Sample.of(clusters), 0.95, None, 0.05)[0] or 0
    return (1 - spoiled) * ndtr(2 * ndtri(cut) - 1.16) + spoiled * (cut > 0.001) > 0.05


@cache
def _production(name):
    shares, doubt, excess = MIXES[name]
    dice = np.random.default_rng(0)
    return Truth(by_label(dice, dice.choice(4, 1_000_000, p=shares), doubt, excess))


def with_a_mix(name, studies):
    """The sample has each of four labels 250 times."""
    shares, doubt, excess = MIXES[name]
    golds, mix = np.arange(1000) % 4, dict(zip("ABCD", shares))

    def study(dice):
        return judged(advice_on(by_label(dice, golds, doubt, excess), mix=mix), _production(name))

    return per_study(studies, 2, study)


def with_repeats(studies, labels=None):
    """3,000 requests are drawn by Zipf's law from 20,000. `labels` of the distinct have one."""
    weights = 1 / np.arange(1, 20_001)

    def study(dice):
        population = reference(dice, len(weights))
        drawn = dice.choice(len(weights), 3000, p=weights / weights.sum())
        distinct, counts = np.unique(drawn, return_counts=True)
        draw, truth = Draw(*(one[distinct] for one in population)), Truth(population, weights)
        some = (
            {} if labels is None else {"picked": (), "labelled": _some(dice, len(counts), labels)}
        )
        grid = grid_of(draw, counts=counts, golds=distinct % 4, **some)
        [scope], run_answers = all_scopes(grid), grid.first_runs["m0"]
        found = judged(advise(grid, [scope], Recommend(baseline="llm")), truth)
        if len(rows := scope.rows[run_answers.scored[scope.rows]]):
            low, high = sample_of(grid, rows).interval(run_answers.correct[rows])
            found["interval covers"] = low <= 1 - truth(0)[1] <= high
        return found

    return per_study(studies, 3, study)


def _some(dice, n, chosen):
    return set(dice.choice(n, chosen, replace=False).tolist())


def with_failed_calls(studies):
    """The baseline's call fails on 30% of the cheap model's mistakes, and on 2% of the others."""

    def study(dice):
        draw = reference(dice, 1000)
        failed = dice.random(1000) < np.where(draw.cheap > 0, 0.3, 0.02)
        return judged(
            advice_on(draw._replace(baseline=np.where(failed, -1, draw.baseline))), truth_at
        )

    return per_study(studies, 4, study)


def with_copied_labels(studies):
    """A fifth of the labels are the cheap model's answers, which no test can notice."""

    def study(dice):
        draw, copied = reference(dice, 1000), dice.random(1000) < 0.2
        shift = np.where(copied, draw.cheap, 0)
        seen = Draw(draw.confidence, draw.cheap - shift, (draw.baseline - shift) % 4)
        return judged(advice_on(seen), truth_at)

    return per_study(studies, 7, study)


def with_many_models(studies, models=13):
    """Each errs on 5.5% of 300 items at every confidence, so any threshold is false."""

    def study(dice):
        confidence = dice.beta(3, 0.4, (models, 300)).round(2)
        wrong = 1 * (dice.random((models, 300)) < 0.055)
        advice = advice_on(*(Draw(c, w, np.zeros(300, int)) for c, w in zip(confidence, wrong)))
        low, high = wilson_of_the_best(300 - int(wrong.sum(1).min()), 300, models)
        return {
            "thresholds": any(row.threshold is not None for row in advice.thresholds),
            "interval covers": low <= 0.945 <= high,
        }

    return per_study(studies, 5, study)


def with_a_chosen_baseline(studies, baselines=10):
    """A cheap model with no probabilities is 1.5 points behind each of ten equal dear ones."""

    def study(dice):
        wrong = 1 * (dice.random((baselines + 1, 1000)) < np.c_[[0.115] + [0.1] * baselines])
        grid = grid_of(*(Draw(None, one, wrong[1]) for one in (wrong[0], *wrong[2:])))
        for run_answers in grid.run_answers[1:]:
            run_answers.cost_usd[:] = 1e-3
        verdicts = advise(grid, all_scopes(grid), Recommend(model="m0")).verdicts
        return {"shown to lose": verdicts[0].reason == "worse"}

    return per_study(studies, 6, study)


def main(studies=1000):
    for name in CLUSTERS:
        print(f"clusters {name}:", with_clusters(name, studies), flush=True)
    for name in MIXES:
        print(f"common label {name}:", with_a_mix(name, studies), flush=True)
    for labels in (None, 0, 300):
        print(f"repeats, labels {labels}:", with_repeats(studies, labels), flush=True)
    print("failed calls:", with_failed_calls(studies))
    print("copied labels:", with_copied_labels(studies))
    print("13 models:", with_many_models(studies))
    print("a chosen baseline:", with_a_chosen_baseline(studies))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
