"""The effective size, against other implementations and in a quick share of the simulations."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from tests.benchmarks import samples
from toolkit.stats.paired import Paired, mcnemar_p
from toolkit.stats.proportions import binomial_tails, wilson_interval
from toolkit.stats.sample import Sample, reweighted


def test_independent_items_of_equal_weight_move_no_figure():
    dice = np.random.default_rng(1)
    for n in (1, 7, 300):
        a, b = dice.random((2, n)) < 0.8
        sample = Sample.of(dice.permutation(n), np.full(n, 0.37))
        assert sample.factor(a) == 1
        assert sample.interval(a) == wilson_interval(int(a.sum()), n)
        assert sample.paired(a, b) == Paired.of(a, b)


def test_the_factor_is_the_design_effect_of_a_cluster_robust_regression():
    dice = np.random.default_rng(2)
    clusters = dice.integers(0, 4000, 20_000)
    right = (dice.random(4000)[clusters] + dice.random(20_000)) < 1.4
    weights = dice.choice([0.5, 2.0], 20_000)
    fit = sm.WLS(right * 1.0, np.ones(20_000), weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}
    )
    [rate], [error] = fit.params, fit.bse
    effect = error**2 / (rate * (1 - rate) / 20_000)
    assert Sample.of(clusters, weights).factor(right) == approx(effect, rel=0.01)


def test_copies_that_all_agree_are_worth_one_item_each():
    sample = Sample.of(np.repeat(np.arange(12), 20))
    assert sample.effective_size(np.ones(240, bool)) == 12


def test_the_factor_ignores_order_numbering_and_scale():
    dice = np.random.default_rng(3)
    for _ in range(50):
        clusters, weights = dice.integers(0, 20, 80), dice.random(80) + 0.1
        values, order = dice.integers(-1, 2, 80), dice.permutation(80)
        factor = Sample.of(clusters, weights).factor(values)
        assert factor >= 1
        assert Sample.of(99 - clusters[order], 7 * weights[order]).factor(values[order]) == approx(
            factor
        )


def test_tails_of_counts_that_are_not_whole_lie_between_their_neighbours():
    whole = stats.binom.cdf([3, 4, 50], 50, 0.1)
    assert binomial_tails([3, 4, 50], 50, 0.1) == approx(whole)
    assert whole[0] < binomial_tails(3.5, 50, 0.1) < whole[1]
    assert mcnemar_p(Paired(9, 3 + 1e-9, 12, 0)) == approx(stats.binomtest(3, 15).pvalue, rel=1e-5)


def test_labels_that_a_mix_does_not_name_keep_their_proportions():
    labels = np.array([0, 0, 1, 1, 1, 2, -1])
    weights = reweighted(np.ones(7), labels, {0: 0.1})
    assert np.bincount(labels[:6], weights[:6]) / 6 == approx([0.1, 0.675, 0.225])
    assert weights[6] == 1


STUDIES, MAX_BROKEN = 60, 8 / 60
"""At a true rate of 5%, more than this has a chance of 0.3%."""


@pytest.mark.parametrize(
    ("simulation", "arguments", "min_kept"),
    [
        (samples.with_clusters, ["of 5, alike 0.5"], 0.55),
        (samples.with_clusters, ["of 5 copies"], 0.3),
        (samples.with_a_mix, ["overconfident"], 0.25),
        (samples.with_failed_calls, [], 0.55),
    ],
)
def test_the_promises_hold_and_still_keep_much(simulation, arguments, min_kept):
    found = simulation(*arguments, STUDIES)
    assert found.pop("kept") >= min_kept
    assert 1 - found.pop("interval covers", 1) <= MAX_BROKEN
    assert max(value for name, value in found.items() if name != "covered") <= MAX_BROKEN


def test_repeats_that_are_counted_keep_more_and_break_no_more():
    found = samples.with_repeats(15)
    assert found["kept"] >= 0.62
    assert found["cascades"] <= 0.2


def test_choosing_among_many_models_is_allowed_for():
    assert samples.with_many_models(40)["thresholds"] <= 0.1
