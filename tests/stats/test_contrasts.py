"""The contrast of two changes, against statsmodels and against a known truth."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import binom, binomtest

from toolkit.stats.contrasts import Changes, contrast
from toolkit.stats.proportions import Z_95


@pytest.mark.parametrize("shared", [True, False])
def test_it_is_a_regression_with_errors_clustered_by_item(shared):
    dice, n = np.random.default_rng(0), 300
    gains = dice.choice([-1, 0, 1], (2, n, 3), p=[0.2, 0.7, 0.1])
    gains[1] = np.where(dice.random((n, 1)) < 0.5, gains[0], gains[1])
    asked = dice.random(gains.shape) < 0.9
    if not shared:
        asked[0, :100], asked[1, 100:] = False, False
    found = contrast(*map(Changes, (gains * asked).sum(2), asked.sum(2)))

    side, item, _ = np.nonzero(asked)
    options = {"groups": item, "use_correction": False}
    fit = sm.OLS(gains[asked], sm.add_constant(1.0 - side)).fit("pinv", "cluster", options)
    step = 1 / asked.sum((1, 2)).min()
    assert found.difference == pytest.approx(fit.params[1])
    reach = Z_95 * np.hypot(fit.bse[1], Z_95 * step)
    assert found.high - found.difference == pytest.approx(reach, rel=1e-4)


@pytest.mark.parametrize(("n", "rate"), [(20, 0.05), (20, 0.3), (200, 0.02), (200, 0.2)])
def test_equal_losses_are_told_apart_at_most_one_time_in_twenty(n, rate):
    losses = -1 * (np.random.default_rng(n).random((2000, 2, n)) < rate)
    pairs = np.ones(n, int)
    found = [contrast(Changes(a, pairs), Changes(b, pairs)) for a, b in losses]
    assert sum(one.p <= 0.05 for one in found) <= 110
    assert all((one.p < 0.05) == (one.low > 0 or one.high < 0) for one in found)


@pytest.mark.parametrize("n", [10, 120, 1000])
def test_it_holds_where_few_answers_differ(n):
    pairs, differing = np.ones(n, int), np.arange(min(n, 60) + 1)
    same = Changes(0 * pairs, pairs)
    found = [contrast(Changes(1 * (np.arange(n) < k), pairs), same) for k in differing]
    exact = binomtest(0, n).proportion_ci().high
    assert exact <= found[0].high == -found[0].low <= 1.25 * exact
    _, low, high, _ = np.transpose(found)
    rates = np.linspace(0, min(0.5, 20 / n), 400)[:, None]
    covered = binom.pmf(differing, n, rates) * ((low <= rates) & (rates <= high))
    assert covered.sum(1).min() >= 0.95
