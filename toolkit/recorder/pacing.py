"""When the next request may start."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from toolkit.cassette.exchange import Exchange
from toolkit.protocols.reading import Reading

MAX_DOUBLINGS = 6
MAX_RETRY_AFTER_S = 900
"""A longer wait stops the model instead, so that the user hears of it."""


def backoff_s(first_s: float, failures: int) -> float:
    """Return the wait after this many failures. It doubles with each, up to a limit."""
    return first_s * (1 << min(failures - 1, MAX_DOUBLINGS))


def wait_asked_s(exchange: Exchange, reading: Reading) -> float | None:
    """Return how long an error reply says to wait, in its headers or its body."""
    return (retry_after_s(exchange.headers) or reading.wait_s) if reading.fault else None


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit_s
    with suppress(ValueError, OverflowError):
        return max(
            0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    return None


async def pause(seconds: float, *signals: asyncio.Event) -> bool:
    """Sleep, but wake at any of the signals. Return whether one of them is set."""
    if seconds > 0:
        waiting = [asyncio.create_task(signal.wait()) for signal in signals]
        try:
            await asyncio.wait(waiting, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in waiting:
                task.cancel()
    return any(signal.is_set() for signal in signals)


class Pacer:
    """Spaces the requests of all the models of one provider."""

    def __init__(self, requests_per_minute: float | None, first_backoff_s: float) -> None:
        self._limit_gap_s = 60 / requests_per_minute if requests_per_minute else 0.0
        self._first_backoff_s = first_backoff_s
        self._throttled_gap_s = 0.0
        self._slowed_at = 0.0
        self._next_at = 0.0
        self._queue = asyncio.Lock()

    @property
    def gap_s(self) -> float:
        """The least time from one request's start to the next's."""
        return max(self._limit_gap_s, self._throttled_gap_s)

    async def wait_for_turn(self, halt: asyncio.Event) -> None:
        async with self._queue:
            while not halt.is_set() and (wait_s := self._next_at - time.monotonic()) > 0:
                await pause(wait_s, halt)
            if not halt.is_set():
                self._next_at = time.monotonic() + self.gap_s

    def throttled(self, duration_s: float, wait_s: float | None) -> None:
        """Slow down after a rate limit: wait as the server asked, and double the gap."""
        now = time.monotonic()
        self._next_at = max(self._next_at, now + (wait_s or 0))
        if now - duration_s >= self._slowed_at:  # It was sent after the last slowdown.
            doubled = max(2 * self._throttled_gap_s, self._first_backoff_s / 32)
            self._throttled_gap_s, self._slowed_at = min(doubled, 4 * self._first_backoff_s), now

    def answered(self) -> None:
        """Speed up a little after an answer."""
        self._throttled_gap_s *= 0.8
        if self._throttled_gap_s < self._first_backoff_s / 1000:
            self._throttled_gap_s = 0
