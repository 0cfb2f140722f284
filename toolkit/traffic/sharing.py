"""Which calls come from one source, and which words are the application's and not a user's."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from toolkit.stats.dice import rank
from toolkit.traffic.calls import CapturedCall

NEARLY_ALL = 0.9
MIN_SOURCES = 3
T = TypeVar("T", bound=Hashable)


class Clusters(NamedTuple):
    names: list[str | None]
    """For each call."""
    field: str | None
    """The field of the log that gave them. None if they come from the turns."""


def find_clusters(calls: Sequence[CapturedCall], fields: Iterable[str]) -> Clusters:
    """Return each call's cluster, from the first field with several values, or else the turns."""
    for field in fields:
        names = [call.entry.clusters.get(field) for call in calls]
        if len({*names} - {None}) > 1:
            return Clusters(names, field)
    return Clusters(_conversations(calls), None)


def with_sources(calls: Sequence[CapturedCall]) -> list[CapturedCall]:
    """Give each call its source, by whichever field shows the fewest users.

    Where none does, it is the call's conversation or else its turns, so repeats are one source.
    """
    by_turns = [name or call.turns for call, name in zip(calls, _conversations(calls))]
    candidates = [by_turns]
    for field in sorted({field for call in calls for field in call.entry.clusters}):
        names = [call.entry.clusters.get(field) for call in calls]
        if len({*names} - {None}) > 1:
            candidates.append([name or source for name, source in zip(names, by_turns)])
    fewest = min(candidates, key=lambda sources: len({*sources}))
    return [call._replace(source=source) for call, source in zip(calls, fewest)]


def sources_of(calls: Iterable[CapturedCall]) -> list[Hashable]:
    return [call.source for call in calls]


def shared(values_by_call: Iterable[Iterable[T]], sources: Iterable[Hashable]) -> set[T]:
    """Return the values that nearly every source has."""
    counts: Counter[T] = Counter()
    seen: set[Hashable] = set()
    for values, source in zip(values_by_call, sources):
        if source not in seen:  # One busy user must not make their own words common.
            seen.add(source)
            counts.update(set(values))
    min_sources = max(MIN_SOURCES, NEARLY_ALL * len(seen))
    return {value for value, count in counts.items() if count >= min_sources}


def _conversations(calls: Sequence[CapturedCall]) -> list[str | None]:
    """Return each call's conversation, or None if it is alone in one.

    Calls are in one conversation if one continues the other's turns. Many conversations may open
    with the same few words, so only a call that is unique can start one.
    """
    call_counts = Counter(call.turns for call in calls)
    openings = [
        next((turns[:n] for n in range(1, len(turns) + 1) if call_counts[turns[:n]] == 1), None)
        for turns in (call.turns for call in calls)
    ]
    sizes = Counter(openings)
    return [
        "c" + rank(opening).hex()[:12] if opening and sizes[opening] > 1 else None
        for opening in openings
    ]
