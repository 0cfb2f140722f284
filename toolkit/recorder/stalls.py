"""Keeping the recorder's own delays out of latency: its work, and a stall as a laptop sleeps."""

import asyncio
import time

TICK_S = 0.05
MIN_STALL_S = 0.3
TOLERATED_SHARE = 0.1
"""The share of an exchange's duration that stalls may take before its latency is left out."""
STEPS_OF_A_TRANSFER = 3
"""About how many turns of the event loop httpx takes to send a request or take in a reply."""


class Stalls:
    """Measures the time for which the event loop stood still."""

    def __init__(self) -> None:
        self._total_s = 0.0
        self._seen = time.time(), time.monotonic()
        self._turn = asyncio.Lock()

    async def yield_to_transfers(self) -> None:
        """Before parsing and writing a reply, let the transfers that are being timed go on."""
        async with self._turn:
            for _ in range(STEPS_OF_A_TRANSFER):
                await asyncio.sleep(0)

    def total_s(self) -> float:
        """Return the time stalled so far, including any stall since the last call."""
        # The monotonic clock stops during sleep on some systems, and the other can be set back.
        now = time.time(), time.monotonic()
        gap_s = max(after - before for before, after in zip(self._seen, now))
        self._seen = now
        if gap_s > MIN_STALL_S:
            self._total_s += gap_s
        return self._total_s

    def spoiled(self, total_before_s: float, duration_s: float) -> bool:
        """Return whether stalls took up so much of an exchange that its duration is no latency."""
        return self.total_s() - total_before_s > duration_s * TOLERATED_SHARE

    async def watch(self) -> None:
        while True:
            self.total_s()
            await asyncio.sleep(TICK_S)
