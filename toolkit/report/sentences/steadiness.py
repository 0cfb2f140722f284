"""Saying that nothing changed, which takes a narrow interval and not just a large p."""

from toolkit.report.numbers import unsigned_points
from toolkit.stats.proportions import Interval

STEADY_WITHIN = 0.05


def reach(interval: Interval) -> float:
    low, high = interval
    return 1 if low is None or high is None else max(-low, high)


def is_steady(interval: Interval) -> bool:
    return reach(interval) <= STEADY_WITHIN


def within(interval: Interval) -> str:
    return f"within {unsigned_points(reach(interval))} points"
