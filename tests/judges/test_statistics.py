"""The statistics on judges, against other libraries and in short simulations."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.proportion import proportion_confint

from tests.benchmarks import judges
from toolkit.stats.corrected_rate import corrected_rate, random_part_p
from toolkit.stats.kappa import GoldsAndAnswers, kappa, kappa_interval
from toolkit.stats.raters import upper_bound
from toolkit.stats.sample import Sample


def noisy_pairs(seed, n, labels, are_levels=False):
    rng = np.random.default_rng(seed)
    gold = rng.integers(0, labels, n)
    answer = np.where(rng.random(n) < 0.7, gold, rng.integers(0, labels, n))
    return GoldsAndAnswers(gold, answer, labels, are_levels)


@pytest.mark.parametrize("are_levels", [False, True])
@pytest.mark.parametrize(("n", "labels"), [(8, 2), (30, 5), (200, 3)])
def test_kappa_and_its_interval(n, labels, are_levels):
    pairs = noisy_pairs(n, n, labels, are_levels)
    weights = "quadratic" if are_levels else None
    expected = cohen_kappa_score(*pairs[:2], labels=range(labels), weights=weights)
    assert kappa(pairs) == pytest.approx(expected)

    counts = np.bincount(pairs.gold * labels + pairs.answer, minlength=labels**2)
    rng = np.random.default_rng(0)
    tables = [rng.dirichlet(counts + extra / labels**2, 20_000) for extra in (1, 2)]
    tables = np.reshape(tables, (-1, labels, labels))
    gaps = np.subtract(*np.indices((labels, labels))) ** 2
    gaps = gaps if are_levels else gaps > 0
    by_chance = np.einsum("da,db,ab->d", tables.sum(2), tables.sum(1), gaps)
    kappas = 1 - (tables * gaps).sum((1, 2)) / by_chance
    ends = np.quantile(kappas.reshape(2, -1), [0.025, 0.975], axis=1)
    low, high = ends.min(), ends.max()
    found = kappa_interval(pairs, Sample.simple(n))
    assert found == pytest.approx((low, max(high, expected)), abs=0.07 * (high - low))


def test_kappa_with_one_label_throughout_and_with_no_error():
    same = np.zeros(9, np.int64)
    assert kappa(GoldsAndAnswers(same, same, 2)) is None
    assert kappa_interval(GoldsAndAnswers(same, same, 2), Sample.simple(9)) == (None, None)
    low, high = kappa_interval(GoldsAndAnswers(*[np.arange(20) % 2] * 2, 2), Sample.simple(20))
    assert 0.6 < low < 0.9 < high == 1


def test_copies_in_one_cluster_narrow_nothing():
    gold, answer, *_ = pairs = noisy_pairs(1, 100, 2)
    copies = GoldsAndAnswers(gold.repeat(5), answer.repeat(5), 2)
    once = kappa_interval(pairs, Sample.simple(100))
    assert kappa_interval(copies, Sample.of(np.arange(500) // 5)) == pytest.approx(once, abs=0.01)


def test_the_bound_on_the_gap_is_a_little_above_students():
    gaps = np.random.default_rng(1).choice([-2 / 3, 0, 0, 1 / 3, 1], 400)
    plain = stats.ttest_1samp(gaps, 0, alternative="less").confidence_interval().high
    assert plain < upper_bound(gaps, Sample.simple(400), 0.05) < plain + 0.002
    assert upper_bound(np.zeros(20), Sample.simple(20), 0.05) > 0.1
    assert upper_bound(np.zeros(1), Sample.simple(1), 0.05) == 1


def test_the_corrected_rate_joins_wilson_intervals():
    is_flagged = np.arange(1000) % 10 < 7
    truth = np.where(is_flagged[:100], np.arange(100) >= 10, np.arange(100) < 20) * 1.0
    found = corrected_rate(
        is_flagged, Sample.simple(1000), is_flagged[:100], truth, Sample.simple(100)
    )
    a, b = proportion_confint(63, 70, method="wilson"), proportion_confint(6, 30, method="wilson")
    of_q = 1.959964 * 0.7 * stats.sem(is_flagged, ddof=0)
    down, up = (np.linalg.norm([0.7 * (x - 0.9), 0.3 * (y - 0.2), of_q]) for x, y in zip(a, b))
    assert found == pytest.approx((0.69, 0.69 - down, 0.69 + up))


def test_a_verdict_that_no_labelled_item_got_could_hide_any_rate():
    is_flagged = np.arange(100) >= 60
    found = corrected_rate(
        is_flagged, Sample.simple(100), is_flagged[:50], np.zeros(50), Sample.simple(50)
    )
    assert found.low == 0
    assert found.high > 0.4


@pytest.mark.parametrize(
    ("flagged", "share"), [(0, 0.1), (1, 0.001), (20, 0.4), (50, 0.9), (50, 1)]
)
def test_the_p_of_a_random_part_is_twice_the_smaller_binomial_tail(flagged, share):
    tails = (stats.binomtest(flagged, 50, share, side).pvalue for side in ("less", "greater"))
    found = random_part_p(np.arange(50) < flagged, Sample.simple(50), share)
    assert found == pytest.approx(min(1, 2 * min(tails)))


@pytest.mark.parametrize("size", [1, 5])
def test_intervals_cover_and_judges_pass_as_often_as_promised(size):
    assert judges.kappa_covers("nearly perfect", 50, size, 100) >= 0.9
    covered, width, alone = judges.rate_covers(judges.RATES[1], 150, size, 200)
    assert covered >= 0.935
    assert width < alone
    assert judges.judge_passes(judges.AT_THE_MARGIN, 100, size, 400) <= 26
    assert judges.judge_passes(judges.RATER_RIGHT, 300, size, 100) >= (70 if size == 1 else 30)
