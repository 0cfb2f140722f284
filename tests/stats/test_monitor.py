"""The monitor's evidence, its false alarms and how soon it finds a rise."""

import numpy as np
import pytest
from scipy.stats import binomtest

from tests.benchmarks.watching import simulate
from toolkit.stats.monitor import ALARM_AT, monitor, trials_to_alarm, upper_bound


def test_the_evidence_is_the_worth_of_one_bet_from_each_trial():
    hits, limit, horizon = np.random.default_rng(1).random(60) < 0.15, 0.1, 50
    expected = []
    for end in range(1, 61):
        bets = [
            np.prod(np.where(hits[start:end], rate / limit, (1 - rate) / (1 - limit)))
            for rate in (0.15, 0.2, 0.3)
            for start in range(end)
        ]
        expected.append((sum(bets) / 3 + max(0, horizon - end)) / horizon)
    assert monitor(hits, limit, horizon).evidence == pytest.approx(expected)


@pytest.mark.parametrize("limit", [0.02, 0.4, 0.9])
def test_the_evidence_is_a_fair_bet_at_the_limit(limit):
    paths = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    chances = np.where(paths, limit, 1 - limit).prod(axis=1)
    evidence = np.array([monitor(path, limit, 8).evidence for path in paths])
    assert chances @ evidence == pytest.approx(np.ones(8))


def test_false_alarms_at_the_limit_are_within_five_percent():
    years = np.random.default_rng(2).random((1000, 500)) < 0.1
    assert 10 < sum(monitor(year, 0.1, 500).alarm is not None for year in years) <= 50


@pytest.mark.parametrize("study", [(2000, False), (1000, True)])
def test_years_in_the_reference_world(study):
    false_alarms, delays = simulate(*study, years=50, falls=[0.08], years_for_each_policy=5)
    assert false_alarms <= 3
    assert np.median(delays[0.08]) <= 500


def test_an_alarm_stays_and_is_dated():
    hits = np.arange(8000) % 100 == 0
    hits[1050:1450:4] = True
    found = monitor(hits, 0.02)
    assert (found.onset, found.evidence[-1] < ALARM_AT) == (1050, True)
    assert 1050 < found.alarm == monitor(hits[:1450], 0.02).alarm
    assert np.isfinite(monitor(np.ones(5000, bool), 0.001).evidence).all()


def test_the_trials_to_an_alarm_are_a_little_over_the_median():
    dice = np.random.default_rng(3)
    before = dice.random(300) < 0.02
    delays = [
        monitor(np.append(before, dice.random(4000) < 0.06), 0.03).alarm - 300 for _ in range(100)
    ]
    assert 1 < trials_to_alarm(before, 0.03) / np.median(delays) < 1.5


@pytest.mark.parametrize(("hits", "n"), [(0, 149), (23, 1000), (5, 5)])
def test_the_upper_bound_is_scipys(hits, n):
    expected = binomtest(hits, n, alternative="less").proportion_ci(method="exact").high
    assert upper_bound(hits, n) == pytest.approx(expected, rel=1e-5)
