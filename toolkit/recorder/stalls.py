"""Keeping the recorder's own delays out of latency: its work, and a stall as a laptop sleeps."""

import asyncio
import time

TICK_S = 0.05
MIN_STALL_S = 0.3
TOLERATED_SHARE = 0.1
"""Of an exchange's duration. A reply that took far longer than the stall was hardly delayed."""
STEPS_OF_A_TRANSFER = 3
"""About how many turns of the event loop httpx takes to send a request or take in a reply."""


class Stalls:
    def __init__(self) -> None:
        self._total_s = 0.0
        self._seen = time.time(), time.monotonic()
        self._turn = asyncio.Lock()

    async def give_way(self) -> None:
        """Before parsing and writing a reply, let the transfers that are being timed go on."""
        async with self._turn:
            for _ in range(STEPS_OF_A_TRANSFER):
                await asyncio.sleep(0)

    def total_s(self) -> float:
        # The monotonic clock stops during sleep on some systems, and the other can be set back.
        now = time.time(), time.monotonic()
        gap_s = max(after - before for before, after in zip(self._seen, now))
        self._seen = now
        if gap_s > MIN_STALL_S:
            self._total_s += gap_s
        return self._total_s

    def spoiled(self, total_before_s: float, duration_s: float) -> bool:
        """Whether stalls took up so much of an exchange that its duration is no latency."""
        return self.total_s() - total_before_s > duration_s * TOLERATED_SHARE

    async def watch(self) -> None:
        while True:
            self.total_s()
            await asyncio.sleep(TICK_S)
