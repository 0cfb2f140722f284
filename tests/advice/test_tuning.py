"""Promises hold when a wording is fitted to seen mistakes, and when a study is looked at again."""

import numpy as np
from scipy.stats import binom

from tests.benchmarks.tuning import (
    advice_at,
    with_mended_mistakes,
    with_more_items,
    with_new_wordings,
)
from tests.worlds import MARGIN, Draw, reference
from toolkit.scores.looks import risk_at


def test_mending_the_seen_mistakes_breaks_promises_only_if_they_count():
    assert with_mended_mistakes(10, 300, 10, held_out=False)["cascades"] > 0.7
    found = with_mended_mistakes(60, 300, 10)
    assert found["cascades"] <= 0.065
    assert found["kept"] >= 0.38


def test_adding_items_until_it_passes_seldom_passes_at_the_margin():
    found = with_more_items(500, range(200, 2001, 300), 0.02)
    assert found["replaced"] <= 0.065 < found["if looks were free"]


def test_trying_ten_wordings_seldom_passes_at_the_margin():
    for gains, items in ((0, 670), (0.05, 670), (0.05, 1300)):
        found = with_new_wordings(10, gains, items)
        assert found["replaced"] <= 0.065 < found["if looks were free"]


def flawless(n):
    return Draw(np.full(n, 0.9), np.zeros(n, int), np.zeros(n, int))


def test_the_risks_of_any_number_of_looks_add_up_to_six_and_a_half_percent():
    assert round(sum(risk_at(look, 1) for look in range(1, 10_000)), 4) == 0.065


def test_each_look_is_tested_at_its_own_risk():
    for look, risk in enumerate((0.05, 0.0125, 0.0125 / 8), 1):
        fewest = next(n for n in range(999) if binom.cdf(0, n, MARGIN) <= risk)
        short, enough = (advice_at(look, flawless(n)) for n in (fewest - 1, fewest))
        assert (short.verdicts[0].verdict, enough.verdicts[0].verdict) == ("undecided", "replace")
        assert (short.cascades[0].non_inferior, enough.cascades[0].non_inferior) == (False, True)
        if look > 1:
            assert advice_at(look - 1, flawless(100)).verdicts[0].fewest_items == fewest


def test_later_looks_need_more_items_and_cover_fewer():
    small, large = (reference(np.random.default_rng(1), n) for n in (120, 1000))
    first, third = advice_at(1, small), advice_at(3, small)
    assert first.verdicts[0].items_needed < third.verdicts[0].items_needed
    assert advice_at(1, large).thresholds[0].coverage > advice_at(9, large).thresholds[0].coverage
