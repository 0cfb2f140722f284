"""Seeded simulations in which the truth is known."""

import numpy as np
import pytest
from scipy import optimize, stats

from toolkit.stats.paired import Paired, tango_interval
from toolkit.stats.selection import cascade, items_needed, safe_cut

TRIALS, MOST_FAILURES = 1000, 65
MAX_ERROR = 0.05

# What a model reports, and its true chance of being right, from a Beta(3, 0.5) draw.
MODELS = {
    "calibrated": (lambda c: c, lambda c: c),
    "overconfident": (lambda c: c, lambda c: c * 0.965),
    "two decimals": (lambda c: c.round(2), lambda c: c),
    "just too wrong": (lambda c: c, lambda c: np.full_like(c, 0.949)),
}
POPULATION = stats.beta.ppf((np.arange(50_000) + 0.5) / 50_000, 3, 0.5)


def simulate(name, n):
    """The true error and coverage at each trial's threshold, where it gave one."""
    reported, chance = MODELS[name]
    everyone, errors = reported(POPULATION), 1 - chance(POPULATION)
    random, found = np.random.default_rng(n), []
    for _ in range(TRIALS):
        draw = random.beta(3, 0.5, n)
        if cut := safe_cut(random.random(n) < chance(draw), reported(draw), MAX_ERROR):
            above = errors[np.searchsorted(everyone, cut.threshold) :]
            found.append((above.mean(), len(above) / len(errors)))
    return np.array(found).reshape(-1, 2).T


@pytest.mark.parametrize("n", [300, 2000])
@pytest.mark.parametrize("name", MODELS)
def test_a_threshold_keeps_its_promise(name, n):
    errors, _ = simulate(name, n)
    assert (errors > MAX_ERROR).sum() <= MOST_FAILURES


def test_a_threshold_keeps_most_of_the_best_coverage():
    best = optimize.brentq(
        lambda t: (1 - POPULATION[t <= POPULATION]).mean() - MAX_ERROR, 0.1, 0.99
    )
    _, coverages = simulate("calibrated", 2000)
    assert coverages.sum() / TRIALS >= 0.7 * (best <= POPULATION).mean()


def test_fifty_nine_right_answers_are_the_fewest_that_do():
    assert safe_cut(np.ones(59, bool), np.ones(59), MAX_ERROR).n == 59
    assert safe_cut(np.ones(58, bool), np.ones(58), MAX_ERROR) is None
    assert 59 <= items_needed(np.ones(20, bool), np.ones(20), MAX_ERROR) <= 75
    assert items_needed(np.arange(20) % 2 == 0, np.ones(20), MAX_ERROR) is None


@pytest.mark.parametrize(("n", "gains"), [(150, 0), (400, 0), (400, 0.03), (2000, 0.01)])
def test_a_cascade_worse_by_the_margin_is_seldom_passed(n, gains):
    random, margin, passed, passed_if_always_tested = np.random.default_rng(n), 0.02, 0, 0
    for _ in range(TRIALS):
        kind = random.choice(3, n, p=[gains, gains + margin, 1 - 2 * gains - margin])
        cheap, baseline = kind != 1, kind != 0
        _, kept, table = cascade(cheap, np.ones(n), baseline, np.arange(n) % 3 == 0)
        passed += kept.any() and tango_interval(table).low > -margin
        passed_if_always_tested += tango_interval(Paired.of(cheap, baseline)).low > -margin
    assert passed <= MOST_FAILURES
    assert passed_if_always_tested <= MOST_FAILURES


def test_a_cascade_is_scored_only_on_items_that_did_not_choose_it():
    choosing = np.arange(90) < 30
    threshold, _, table = cascade(choosing.copy(), np.full(90, 0.8), np.ones(90, bool), choosing)
    assert (threshold, table.n, table.difference) == (0.8, 60, -1)
