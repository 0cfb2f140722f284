"""Saying that nothing changed, which takes a narrow interval and not just a large p."""

from collections.abc import Iterable

from toolkit.report.numbers import unsigned_points
from toolkit.stats.proportions import Interval

MAX_STEADY_CHANGE = 0.05


def reach(interval: Interval) -> float:
    """Return how far an interval extends from 0. An undefined one rules nothing out."""
    low, high = interval
    return 1 if low is None or high is None else max(-low, high)


def is_steady(interval: Interval) -> bool:
    return reach(interval) <= MAX_STEADY_CHANGE


def uncorrected(intervals: Iterable[Interval]) -> str:
    """Return a note if an interval leaves out 0 though no difference is claimed."""
    note = (
        " An interval can leave out 0 though the test finds nothing, since the test is stricter "
        "and allows for the number of comparisons."
    )
    return note if any(interval.excludes_zero for interval in intervals) else ""


def within(interval: Interval) -> str:
    return f"within {unsigned_points(reach(interval))} points"
