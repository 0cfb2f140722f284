"""The calls in one or more files of traffic, sampled if there are too many."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput
from toolkit.stats.dice import rank
from toolkit.traffic.calls import CapturedCall, read_call
from toolkit.traffic.entries import CLUSTER_FIELDS, LeftOut, LoggedExchange
from toolkit.traffic.formats import Reader
from toolkit.traffic.sharing import with_sources

MAX_CALLS = 50_000
MAX_BODY_CHARS = 100_000_000
"""The limit on all sampled bodies. At three bytes a character, the task file still fits its own."""


class TrafficLog(NamedTuple):
    calls: list[CapturedCall]
    """In the order of the files."""
    left_out: Counter[LeftOut]
    unsampled: int
    """How many entries the sample passed over."""


def read_log(
    paths: Sequence[Path], cluster: str | None = None, *, sample: bool = True
) -> TrafficLog | None:
    """Return the calls in the files, or None if the only file is not traffic.

    `cluster` is a dotted path into each entry.
    """
    reader = Reader([*filter(None, [cluster]), *CLUSTER_FIELDS])
    sources = []
    for path in paths:
        if (found := reader.entries(path)) is not None:
            sources.append(found)
        elif len(paths) > 1:
            raise BadInput(f"{path}: this is no traffic, and only traffic can be in several files.")
    if not sources:
        return None
    left_out: Counter[LeftOut] = Counter()
    entries = _usable(chain(*sources, reader.batch_entries(paths[0])), left_out)
    chosen, unsampled = _sample(entries) if sample else (list(entries), 0)
    calls = []
    for call in map(read_call, chosen):
        if isinstance(call, LeftOut):
            left_out[call] += 1
        else:
            calls.append(call)
    return TrafficLog(with_sources(calls), left_out, unsampled)


def is_traffic(path: Path) -> bool:
    """Return whether the file is a log of calls, even one that can't be read.

    An unreadable log counts too, since it still holds users' words.
    """
    try:
        return Reader(()).entries(path) is not None
    except BadInput:
        return True


def _usable(
    entries: Iterable[LoggedExchange | LeftOut], left_out: Counter[LeftOut]
) -> Iterator[LoggedExchange]:
    """Yield the usable entries, and count the others in `left_out`."""
    for entry in entries:
        if isinstance(entry, LeftOut):
            left_out[entry] += 1
        else:
            yield entry


def _sample(entries: Iterable[LoggedExchange]) -> tuple[list[LoggedExchange], int]:
    """Return a seeded random sample within the limits, and how many entries it passed over.

    Each entry draws a number, and those with the lowest are dropped until the rest fit.
    """
    heap: list[tuple[bytes, int, LoggedExchange]] = []
    cutoff, chars, total = b"", 0, 0
    for total, entry in enumerate(entries, 1):
        if (number := rank("traffic", total)) > cutoff:
            heapq.heappush(heap, (number, total, entry))
            chars += _chars(entry)
        while len(heap) > MAX_CALLS or chars > MAX_BODY_CHARS:
            cutoff, _, dropped = heapq.heappop(heap)
            chars -= _chars(dropped)
    return [entry for _, _, entry in sorted(heap, key=lambda drawn: drawn[1])], total - len(heap)


def _chars(entry: LoggedExchange) -> int:
    return len(entry.request) + len(entry.reply or "")
