"""The leaderboard, and who is shown to be within the margin of the best."""

import pytest
from scipy.stats import binom, binomtest

from tests.imports import imported, outcome


def standings(errors, total, **study):
    """Return each model's row, where it gets the first `errors[model]` items wrong."""
    rows = [outcome(m, n, n >= below) for m, below in errors.items() for n in range(total)]
    return {row["model"]: row for row in imported(rows, **study)["standings"]}


def test_ties_share_a_rank_and_each_gap_is_to_the_best():
    rows = standings({"c": 12, "a": 2, "b": 2}, 40)
    assert [(name, row["rank"], row["gap"]) for name, row in rows.items()] == [
        ("a", 1, None),
        ("b", 1, 0),
        ("c", 3, -0.25),
    ]
    assert rows["c"]["p_holm"] == pytest.approx(3 * binomtest(0, 10).pvalue)


@pytest.mark.parametrize("total", [182, 183])
def test_the_margin_allows_for_the_number_of_rivals(total):
    rows = standings({"a": 0, "b": 0, "c": 20}, total)
    assert rows["b"]["within_margin"] == (binom.cdf(0, total, 0.02) <= 0.05 / 2) == (total == 183)
    assert rows["c"]["within_margin"] is False


def test_a_large_gap_that_is_not_significant_is_not_within_the_margin():
    row = standings({"a": 2, "b": 7}, 20)["b"]
    assert (row["gap"], row["p_holm"] > 0.05, row["within_margin"]) == (-0.25, True, False)
