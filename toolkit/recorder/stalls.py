"""Noticing that the recorder itself stood still, as it does while a laptop sleeps."""

import asyncio
import time

TICK_S = 0.05
LEAST_STALL_S = 0.3
TOLERATED_SHARE = 0.1
"""Of an exchange's duration. A reply that took far longer than the stall was hardly delayed."""


class Stalls:
    def __init__(self) -> None:
        self._total_s = 0.0
        self._seen = time.time(), time.monotonic()

    def total_s(self) -> float:
        # The monotonic clock stops during sleep on some systems, and the other can be set back.
        now = time.time(), time.monotonic()
        gap_s = max(after - before for before, after in zip(self._seen, now))
        self._seen = now
        if gap_s > LEAST_STALL_S:
            self._total_s += gap_s
        return self._total_s

    def spoiled(self, total_before_s: float, duration_s: float) -> bool:
        return self.total_s() - total_before_s > duration_s * TOLERATED_SHARE

    async def watch(self) -> None:
        while True:
            self.total_s()
            await asyncio.sleep(TICK_S)
