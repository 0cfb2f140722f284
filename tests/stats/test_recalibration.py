"""Platt scaling, isotonic curves, Newcombe's interval and cheapest cuts, against other sources."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special
from sklearn.calibration import _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression

from toolkit.stats.bands import cheapest_cut, flagged_held_out
from toolkit.stats.bootstrap import folds
from toolkit.stats.calibration import auroc, auroc_score_interval
from toolkit.stats.recalibration import isotonic_curve, platt
from toolkit.stats.sample import Sample


def overconfident(seed, n=200):
    dice = np.random.default_rng(seed)
    confidence = dice.beta(3, 0.6, n).round(2)
    return dice.random(n) < confidence**2, confidence


@pytest.mark.parametrize("seed", range(5))
def test_platt_scaling(seed):
    right, confidence = overconfident(seed)
    logits, fold, held_out = special.logit(confidence.clip(0.005, 0.995)), folds(200), np.zeros(200)
    for held in (fold == number for number in range(10)):
        a, b = _sigmoid_calibration(logits[~held], right[~held])
        held_out[held] = special.expit(-a * logits[held] - b)
    a, b = _sigmoid_calibration(logits, right)
    assert platt(right, confidence) == approx((-a, -b, ((held_out - right) ** 2).mean()), abs=1e-4)


@pytest.mark.parametrize("right", [np.arange(20) < 12, np.ones(20, bool)])
@pytest.mark.parametrize("confidence", [np.ones(20), np.linspace(1, 0, 20)])
def test_platt_scaling_of_one_value_one_class_or_a_clean_split(right, confidence):
    slope, intercept, _ = platt(right, confidence)
    scaled = special.expit(slope * special.logit(confidence.clip(0.005, 0.995)) + intercept)
    assert scaled.mean() == approx(right.mean(), abs=0.05)


def test_the_isotonic_curve_and_its_band():
    right, confidence = overconfident(1, 2000)
    curve = isotonic_curve(right, confidence)
    assert curve.accuracy == approx(IsotonicRegression().fit(confidence, right).predict(curve[0]))
    middle = (curve.confidence > 0.5) & (curve.confidence < 0.9)
    assert ((curve.low < curve.confidence) & (curve.confidence < curve.high))[middle].all()
    assert (curve.accuracy < curve.low)[middle].mean() > 0.8


def test_newcombes_interval_solves_his_equation_and_covers():
    right, confidence = overconfident(1, 60)
    found, m, n = auroc(right, confidence), right.sum(), (~right).sum()

    def gap(t):  # Hanley and McNeil's variance, with both sizes replaced by their mean
        spread = t * (1 - t) + (29) * (t / (2 - t) - t * t) + (29) * (2 * t * t / (1 + t) - t * t)
        return abs(found - t) - 1.959964 * np.sqrt(spread / (m * n))

    ends = [optimize.brentq(gap, found, end) for end in (1e-9, 1 - 1e-9)]
    assert auroc_score_interval(right, confidence) == approx(ends, abs=1e-5)
    dice, right, truth = np.random.default_rng(1), np.arange(50) < 44, special.ndtr(1.9 / 2**0.5)
    intervals = [auroc_score_interval(right, dice.normal(1.9 * right)) for _ in range(400)]
    assert sum(low <= truth <= high for low, high in intervals) >= 0.94 * 400


@pytest.mark.parametrize("miss_cost", [0.01, 1, 5, 1000])
def test_the_cheapest_cut_is_cheapest(miss_cost):
    positive, scores = overconfident(2)
    scores[:9] = np.nan

    def cost(flagged):
        return miss_cost * (positive & ~flagged).sum() + (~positive & flagged).sum()

    least = min(cost(~(scores < cut)) for cut in (*scores[9:], np.inf))
    assert cost(
        ~(scores < cheapest_cut(scores, positive, np.ones(len(scores)), miss_cost))
    ) == approx(least)
    assert flagged_held_out(scores, positive, Sample.simple(len(scores)), miss_cost)[:9].all()


def test_held_out_items_have_no_say_in_their_cut():
    positive, scores = np.arange(40) < 20, np.linspace(1, 0.01, 40).round(3)
    assert np.flatnonzero(
        flagged_held_out(scores, positive, Sample.simple(len(scores)), 10) != positive
    ).tolist() == [19]
