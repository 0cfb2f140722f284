"""Bursts: streaks of failures that are too long to be chance.

Items are first asked in random order, so a model's own failures fall at random among its answers.
Only an item's first try adds to a streak's length. So a burst that is asked again does not count as
a second burst, unless controls fail in it too.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from toolkit.recorder.log import Ask, Log, LogEntry

MAX_FALSE_BURST_PROBABILITY = 0.01

SuccessTest = Callable[[LogEntry], bool | None]
"""Says whether an exchange succeeded in one respect, or None if that does not apply to it."""


@dataclass
class _Streak:
    """The failures between two successes."""

    start: float
    end: float = math.inf
    length: int = 0
    failures: list[LogEntry] = field(default_factory=list)


def find_burst(log: Log) -> list[LogEntry]:
    """List the attempts of one burst of provider errors, of junk, or of a missing answer."""
    tests: list[SuccessTest] = [
        lambda entry: not entry.fault,
        lambda entry: None if entry.fault else bool(entry.answered),
        *(partial(LogEntry.answers, question=question) for question in log.missed),
    ]
    # Each version shuffled only what it asked itself.
    by_version: dict[str | None, list[LogEntry]] = {}
    for entry in sorted(log.entries, key=lambda entry: entry.sent_at):
        if entry.role != "recheck":
            by_version.setdefault(entry.reused_from, []).append(entry)
    bursts = (
        log.voidable(burst)
        for entries in by_version.values()
        for test in tests
        for burst in _bursts(entries, test)
    )
    return next(filter(None, bursts), [])


def chance_of_a_streak(length: int, failures: int, successes: int) -> float:
    """Bound the probability that a random order holds this many failures in a row."""
    return (successes + 1) * chance_of_leading_failures(length, failures, successes)


def chance_of_leading_failures(length: int, failures: int, successes: int) -> float:
    """Return the probability that a random order begins with this many failures."""
    return math.prod((failures - n) / (failures + successes - n) for n in range(length))


def _bursts(entries: list[LogEntry], test: SuccessTest) -> Iterator[list[LogEntry]]:
    """Yield the failed attempts of each streak that is too long for the model's failure rate."""
    streaks, successes = [_Streak(-math.inf)], 0
    tried: set[Ask] = set()
    for entry in entries:
        if (succeeded := test(entry)) is None:
            continue
        is_first = entry.ask not in tried
        tried.add(entry.ask)
        if not succeeded:
            streaks[-1].length += is_first or entry.role == "control"
            streaks[-1].failures.append(entry)
            continue
        successes += is_first
        streaks[-1].end = entry.ended_at
        streaks.append(_Streak(entry.sent_at))

    # Voided failures were the server's fault, so they do not count in the model's own rate.
    streaks = [streak for streak in streaks if any(entry.counts for entry in streak.failures)]
    failures = sum(streak.length for streak in streaks)
    for streak in streaks:
        if chance_of_a_streak(streak.length, failures, successes) < MAX_FALSE_BURST_PROBABILITY:
            # Requests that are in flight together may reach the server in any order.
            overlapping = (
                other
                for other in entries
                if other.ended_at > streak.start and other.sent_at < streak.end
            )
            yield [entry for entry in overlapping if test(entry) is False]
