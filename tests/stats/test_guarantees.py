"""Seeded simulations in which the truth is known."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from tests.benchmarks import guarantees
from tests.worlds import MARGIN, MAX_ERROR
from toolkit.stats.bands import band, min_items_to_show
from toolkit.stats.calibration import Cut
from toolkit.stats.cascade import Steps, passes, shown_within
from toolkit.stats.paired import Paired, tango_interval
from toolkit.stats.recalibration import calibration_error_by_chance
from toolkit.stats.sample import Sample
from toolkit.stats.selection import _chance_of_passing, floored, search_level, widest_safe_cut

STUDIES, MAX_BROKEN = 200, 17
"""At a true rate of 5%, more than this has a chance of 1%."""


@pytest.mark.parametrize(("n", "kept", "covered"), [(150, 0.4, 0.16), (300, 0.5, 0.4)])
def test_the_reference_world(n, kept, covered):
    found = guarantees.in_the_reference_world(n, STUDIES)
    assert found[0] >= kept
    assert found[1] >= covered
    assert max(found[2:]) <= MAX_BROKEN


@pytest.mark.parametrize(
    ("simulation", "arguments"),
    [
        (guarantees.thresholds_at_the_limit, {"n": 300}),
        (guarantees.verdicts_at_the_margin, {"n": 150}),
        (guarantees.verdicts_at_the_margin, {"n": 300, "gains": 0.03}),
        (guarantees.verdicts_at_the_margin, {"n": 270, "candidates": 10}),
        (guarantees.guards, {"each": 59, "limits": (0.95, None)}),
        (guarantees.guards, {"each": 300, "limits": (0.95, 0.05)}),
    ],
)
def test_each_guarantee_at_its_boundary(simulation, arguments):
    assert 0 < simulation(studies=STUDIES, **arguments) <= MAX_BROKEN


@pytest.mark.parametrize(("labels", "lazy", "min_kept"), [(0, False, 0.5), (150, True, 0.63)])
def test_few_labels_or_none(labels, lazy, min_kept):
    kept, broken = guarantees.with_few_labels(labels, 40, lazy=lazy)
    assert kept >= min_kept
    assert broken <= 5


@pytest.mark.parametrize("table", ["verdicts", "thresholds"])
def test_a_study_of_the_size_advised_usually_settles_it(table):
    advised, settled = guarantees.items_needed(100, 25, table)
    assert advised >= 10
    assert settled >= 0.75 * advised


def test_the_level_of_the_search_is_exact():
    """Against every sequence of 12 answers."""
    n, rate = 12, 0.4
    errors = np.array(list(product((0, 1), repeat=n))).cumsum(1)
    lowest = stats.binom.cdf(errors, np.arange(1, n + 1), rate).min(1)
    chances = rate ** errors[:, -1] * (1 - rate) ** (n - errors[:, -1])
    level = search_level(n, rate, 0.05)
    assert chances[lowest <= level].sum() <= 0.05 < chances[lowest <= level * 1.01].sum()
    levels = [search_level(size, MAX_ERROR, 0.05) for size in (150, 300, 500, 1000)]
    assert levels == pytest.approx([0.0262, 0.0160, 0.0115, 0.0082], abs=1e-4)


def test_the_minimum_items_for_each_promise():
    def threshold(n):
        return widest_safe_cut([Cut(1.0, n, 0)], MAX_ERROR)

    def replaced(n):
        none = np.zeros(n, bool)
        return shown_within(Steps.of(np.ones(n), none, none, Sample.simple(n)), MARGIN).replacement

    def guard(n, *limits):
        scores, positive = np.repeat([0.9, 0.1], n), np.repeat([True, False], n)
        return band(scores, positive, Sample.simple(2 * n), *limits, 0.05)

    assert (threshold(58), threshold(59).n) == (None, 59)
    assert (replaced(148), replaced(149), min_items_to_show(MARGIN, 0.05)) == (False, True, 149)
    for recall, n in ((0.9, 29), (0.95, 59), (0.99, 299)):
        assert (guard(n - 1, recall, None)[0], guard(n, recall, None)[0]) == (None, 0.9)
    assert (guard(71, 0.95, 0.05), guard(72, 0.95, 0.05)) == ((None, None), (0.9, 0.9))


@pytest.mark.parametrize("n", [100, 150, 400])
@pytest.mark.parametrize("gains", [0, 0.01, 0.05, 0.15])
def test_one_step_of_a_cascade_has_an_exact_size_under_five_percent(n, gains):
    lost, gained = (grid.ravel() for grid in np.mgrid[:n, :n])
    lost, gained = lost[lost + gained < n], gained[lost + gained < n]
    passing = passes(Steps(None, np.array([n]), lost, gained), MARGIN, 0.05)
    losses = gains + MARGIN
    chances = stats.binom.pmf(lost, n, losses) * stats.binom.pmf(
        gained, n - lost, gains / (1 - losses)
    )
    assert chances[passing].sum() <= 0.05


def test_a_step_that_passes_on_gains_is_inside_tangos_interval():
    for lost, gained in product(range(8, 40, 3), repeat=2):
        steps = Steps(None, np.array([300]), np.array([lost]), np.array([gained]))
        low = tango_interval(Paired(300 - lost - gained, gained, lost, 0)).low
        assert passes(steps, MARGIN, 0.025)[0] == (low > -MARGIN) or abs(low + MARGIN) < 0.002


def test_a_much_better_model_replaces_the_baseline_on_few_items():
    n = np.arange(60)
    steps = Steps.of(1 - n / 100, n == 0, n > 45, Sample.simple(60))
    assert shown_within(steps, MARGIN) == (None, True)


def test_a_cut_keeps_just_the_answers_that_were_tested():
    dice = np.random.default_rng(1)
    values = np.append(dice.random(5000), [1 - p / 100 for p in range(100)])
    for cut in floored(values)[::25].tolist():
        assert len(repr(cut)) <= 8
        assert [round(v, 12) >= cut for v in values.tolist()] == (floored(values) >= cut).tolist()


def test_the_test_of_calibration_keeps_its_level_and_has_power():
    dice, rejected = np.random.default_rng(1), np.zeros(2)
    for _ in range(STUDIES):
        confidence = dice.beta(3, 0.4, 150).clip(0.3, 1).round(2)
        truths = (dice.random(150) < chance for chance in (confidence, confidence**3))
        rejected += [calibration_error_by_chance(right, confidence).p <= 0.05 for right in truths]
    assert rejected[0] <= MAX_BROKEN < 0.9 * STUDIES < rejected[1]


@pytest.mark.parametrize(("n", "rate"), [(4000, 0.05), (700, 0.5), (300, 0.9)])
def test_the_chance_of_passing_over_many_strides_is_that_of_one_answer_at_a_time(n, rate):
    alive, passed = np.ones(1), 0.0
    for most in stats.binom.ppf(0.004, np.arange(1, n + 1), rate).astype(int):  # The first to fail.
        alive = np.convolve(alive, [1 - rate, rate])
        passed, alive[:most] = passed + alive[:most].sum(), 0
    assert _chance_of_passing(n, rate, 0.004) == pytest.approx(passed, rel=1e-5)
