"""Bursts: runs of failures that are too long to be chance.

Items are first asked in random order, so a model's own failures fall at random among its answers.
Only an item's first try adds to a run's length. So a burst that is asked again is no burst again,
unless controls fail in it too.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from toolkit.recorder.log import Ask, Log, LogEntry

MAX_FALSE_BURST_PROBABILITY = 0.01

Test = Callable[[LogEntry], bool | None]
"""Says whether an exchange succeeded in one respect, or None if that does not apply to it."""


@dataclass
class _Run:
    """The failures between two successes."""

    start: float
    end: float = math.inf
    length: int = 0
    failures: list[LogEntry] = field(default_factory=list)


def find_burst(log: Log) -> list[LogEntry]:
    """List the attempts of one burst of provider errors, of junk, or of a missing answer."""
    tests: list[Test] = [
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


def chance_of_a_run(length: int, failures: int, successes: int) -> float:
    """Bound the probability that a random order holds a run of failures at least this long."""
    return (successes + 1) * chance_in_one_place(length, failures, successes)


def chance_in_one_place(length: int, failures: int, successes: int) -> float:
    """Return the probability that a random order begins with this many failures."""
    return math.prod((failures - n) / (failures + successes - n) for n in range(length))


def _bursts(entries: list[LogEntry], test: Test) -> Iterator[list[LogEntry]]:
    runs, successes = [_Run(-math.inf)], 0
    tried: set[Ask] = set()
    for entry in entries:
        if (succeeded := test(entry)) is None:
            continue
        is_first = entry.ask not in tried
        tried.add(entry.ask)
        if not succeeded:
            runs[-1].length += is_first or entry.role == "control"
            runs[-1].failures.append(entry)
            continue
        successes += is_first
        runs[-1].end = entry.ended_at
        runs.append(_Run(entry.sent_at))

    # What is void already was the server's, and so is no part of the model's own rate.
    runs = [run for run in runs if any(entry.counts for entry in run.failures)]
    failures = sum(run.length for run in runs)
    for run in runs:
        if chance_of_a_run(run.length, failures, successes) < MAX_FALSE_BURST_PROBABILITY:
            # Requests that are in flight together may reach the server in any order.
            overlapping = (e for e in entries if e.ended_at > run.start and e.sent_at < run.end)
            yield [entry for entry in overlapping if test(entry) is False]
