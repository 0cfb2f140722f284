"""A cap on spend that allows for requests in flight."""

import asyncio
from dataclasses import dataclass

from toolkit.protocols.costs import cost_usd
from toolkit.protocols.reading import Reading, Usage
from toolkit.protocols.services import SERVICES
from toolkit.study.schema import Model
from toolkit.transport.endpoints import Endpoint

BYTES_PER_TOKEN = 4
ASSUMED_OUTPUT_TOKENS = 200
"""For an LLM with no `max_tokens`. Reasoning can take many times more."""
MOST_OUTPUT_TOKENS = 32_000
MOST_USD_A_REQUEST = 1.0
"""What a request that brought back no cost is taken to have cost, while nothing else is known."""


def is_free(model: Model, endpoint: Endpoint) -> bool:
    """Priced at nothing, or a server of your own: on loopback, with no key and no price."""
    if price := model.price:
        return price.is_free
    return SERVICES[model.service].url is None and endpoint.is_loopback and not endpoint.key_env


def priced_guess_usd(model: Model, request_bytes: int) -> float | None:
    usage = Usage(request_bytes // BYTES_PER_TOKEN, model.max_tokens or ASSUMED_OUTPUT_TOKENS)
    return cost_usd(Reading((), usage), model.price)


def worst_guess_usd(model: Model, request_bytes: int) -> float:
    usage = Usage(request_bytes, model.max_tokens or MOST_OUTPUT_TOKENS)
    cost = cost_usd(Reading((), usage), model.price)
    return MOST_USD_A_REQUEST if cost is None else cost


@dataclass
class Meter:
    """What one model has spent, and the most that its next request is likely to cost."""

    model: Model
    free: bool
    known_usd: float | None = None
    dearest_usd: float | None = None
    dearest_per_byte_usd: float = 0.0
    observed_usd: float = 0.0
    observed_bytes: int = 0
    unpriced: int = 0
    """Attempts that may have been billed, with no cost to show for it."""
    longest_unpriced_bytes: int = 0

    def add(
        self, cost: float | None, request_bytes: int, *, billable: bool, paid_here: bool
    ) -> None:
        if cost is None and billable and paid_here:
            self.unpriced += 1
            self.longest_unpriced_bytes = max(self.longest_unpriced_bytes, request_bytes)
        elif cost is not None and (cost or billable):
            self.known_usd = (self.known_usd or 0) + cost * paid_here
            self.observed_usd += cost
            self.observed_bytes += request_bytes
            self.dearest_usd = max(self.dearest_usd or 0, cost)
            self.dearest_per_byte_usd = max(self.dearest_per_byte_usd, cost / max(1, request_bytes))

    def guess_usd(self, request_bytes: int) -> float | None:
        if self.dearest_usd == 0:  # A cache may have answered, so the price still stands.
            return priced_guess_usd(self.model, request_bytes) or 0.0
        if self.dearest_usd is not None:
            return max(self.dearest_usd, self.dearest_per_byte_usd * request_bytes)
        if self.free:
            return 0.0
        # A request that never came back may well be one on which the model thought at length.
        return (worst_guess_usd if self.unpriced else priced_guess_usd)(self.model, request_bytes)

    def expected_usd(self, request_bytes: int) -> float | None:
        """At the average so far, where `guess_usd` takes the worst."""
        if self.observed_bytes:
            return self.observed_usd / self.observed_bytes * request_bytes
        return 0.0 if self.free else priced_guess_usd(self.model, request_bytes)

    def assumed_usd(self) -> float:
        each = self.guess_usd(self.longest_unpriced_bytes) if self.unpriced else None
        return self.unpriced * (each or 0)

    @property
    def is_blind(self) -> bool:
        """Whether neither a price nor a reply says what this model costs."""
        return self.dearest_usd is None and not (self.free or self.model.price)

    @property
    def untried(self) -> bool:
        """Whether the guess rests on no reply, and is not yet the worst that the price allows."""
        return self.is_blind or (self.dearest_usd is None and not self.unpriced)


class Budget:
    def __init__(self, limit_usd: float | None, meters: list[Meter]) -> None:
        self.limit_usd = limit_usd
        self.meters = meters
        self._reserved: dict[object, float] = {}
        self._probe: object = None
        self._changed = asyncio.Event()

    def spent_usd(self) -> float:
        return sum((meter.known_usd or 0) + meter.assumed_usd() for meter in self.meters)

    async def reserve(self, owner: object, meter: Meter, request_bytes: int) -> bool:
        """Wait until the request fits. False if it never will."""
        while self.limit_usd is not None:
            guess = meter.guess_usd(request_bytes)
            left = self.limit_usd - self.spent_usd() - sum(self._reserved.values())
            fits = guess == 0 or (left > 0 if guess is None else guess <= left + 1e-12)
            # Only one request of unproven cost is out at a time, which bounds any overshoot.
            if fits and not (meter.untried and self._probe):
                self._reserved[owner] = guess or 0.0
                self._probe = owner if meter.untried else self._probe
                break
            if not self._reserved:
                return False
            self._changed.clear()
            await self._changed.wait()
        return True

    def release(self, owner: object) -> None:
        self._reserved.pop(owner, None)
        self._probe = None if self._probe is owner else self._probe
        self._changed.set()
