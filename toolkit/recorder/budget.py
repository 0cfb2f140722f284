"""A cap on spend. Each request reserves its worst case before it is sent."""

import asyncio
from dataclasses import dataclass

from toolkit.protocols.costs import CostBound
from toolkit.study.schema import Price

ASSUMED_WORST_USD = 1.0
"""The assumed worst cost of one request, where no price bounds it."""
_ROUNDING_USD = 1e-12


@dataclass
class Meter:
    """What one model has spent in this version."""

    price: Price | None
    known_usd: float | None = None
    set_aside_usd: float = 0
    """For requests that may have been billed, though no cost came back."""
    unpriced: int = 0
    max_cost_usd: float | None = None
    _seen_usd: float = 0
    _seen_bytes: int = 0

    def add_cost(self, cost_usd: float, request_bytes: int, *, paid_here: bool) -> None:
        self.known_usd = (self.known_usd or 0) + cost_usd * paid_here
        self.max_cost_usd = max(self.max_cost_usd or 0, cost_usd)
        self._seen_usd += cost_usd
        self._seen_bytes += request_bytes

    def add_unpriced(self, bound: CostBound | None, *, interrupted: bool) -> None:
        """Set money aside for a request whose cost is unknown.

        A reply may time out because it is long, so it counts at its worst case. An interruption
        says nothing of its length, so it counts at the usual cost.
        """
        self.unpriced += 1
        if bound:
            self.set_aside_usd += max(self.needed_usd(bound), 0 if interrupted else bound.worst_usd)
        else:
            self.set_aside_usd += self.max_cost_usd or ASSUMED_WORST_USD

    def needed_usd(self, bound: CostBound | None) -> float:
        """Return how much must be left to send a request. Replies may state more than a price."""
        return max(bound.usual_usd if bound else 0, self.max_cost_usd or 0)

    @property
    def mean_usd_per_byte(self) -> float | None:
        return self._seen_usd / self._seen_bytes if self._seen_bytes else None

    @property
    def cost_is_unknown(self) -> bool:
        """Whether neither a price nor a reply says what this model costs."""
        return self.max_cost_usd is None and not self.price


class Budget:
    """The limit on what all the models spend, with the amounts that requests in flight reserve."""

    def __init__(self, limit_usd: float | None, meters: list[Meter]) -> None:
        self.limit_usd = limit_usd
        self.meters = meters
        self._reserved: dict[object, tuple[Meter, float]] = {}
        self._changed = asyncio.Event()

    def spent_usd(self) -> float:
        return sum((meter.known_usd or 0) + meter.set_aside_usd for meter in self.meters)

    async def reserve(self, owner: object, meter: Meter, bound: CostBound | None) -> bool:
        """Wait until the request fits in the budget. Return False if it never will.

        A request with no price or no cap on output is sent alone once its worst case no longer
        fits, so only the last request can pass the budget. The first request of a model with no
        price is sent alone too.
        """
        while self.limit_usd is not None:
            left_usd = self.limit_usd - self.spent_usd()
            worst_usd = bound.worst_usd if bound else ASSUMED_WORST_USD
            held_usd = max(meter.needed_usd(bound), min(left_usd, worst_usd))
            free_usd = left_usd - sum(usd for _, usd in self._reserved.values())
            fits = held_usd <= free_usd + _ROUNDING_USD if held_usd else bound is not None
            if fits and not (meter.cost_is_unknown and self._has_request_in_flight(meter)):
                self._reserved[owner] = meter, held_usd
                break
            if not self._reserved:
                return False
            self._changed.clear()
            await self._changed.wait()
        return True

    def release(self, owner: object) -> None:
        self._reserved.pop(owner, None)
        self._changed.set()

    def _has_request_in_flight(self, meter: Meter) -> bool:
        return any(reserver is meter for reserver, _ in self._reserved.values())
