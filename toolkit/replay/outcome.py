"""What the attempts at one item came to."""

import math
from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct

from toolkit.protocols.reading import Reading, Status
from toolkit.study.item import Key

Served = tuple[str | None, str | None]
"""The model and the provider that a reply names."""


class Outcome(Struct, frozen=True, kw_only=True, gc=False):
    """Whatever is unknown is None."""

    status: Status
    choice: str | None = None
    """The label that is scored."""
    probabilities: dict[str, float] | None = None
    attempts: int | None = None
    first_attempt_correct: bool | None = None
    cost_usd: float | None = None
    """Of the final attempt."""
    cost_all_usd: float | None = None
    """Of all attempts whose cost is known."""
    unpriced_attempts: int = 0
    """Attempts that `cost_all_usd` lacks."""
    latency_s: float | None = None
    latency_all_s: float | None = None
    input_tokens: int | None = None

    @property
    def confidence(self) -> float | None:
        return self.probabilities[self.choice] if self.probabilities and self.choice else None


@dataclass
class Run:
    """One run of one model: its outcomes, and the totals that only its exchanges can give."""

    model: str
    number: int
    outcomes: dict[Key, Outcome] = field(default_factory=dict)
    exchanges: int = 0
    voided: int = 0
    accepted: int = 0
    """Provider errors that count on the user's word, or on an earlier release's."""
    billed: int = 0
    estimated: int = 0
    unpriced: int = 0
    spend_usd: float | None = None
    failures: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    """Failed attempts by status, cause and whether they were final."""
    served: Counter[Served] = field(default_factory=Counter)
    first_started: str | None = None
    last_started: str | None = None
    concurrency: int | None = None


def may_be_billed(reading: Reading) -> bool:
    """An error reply that states no usage is taken as free. A timeout or a drop is not."""
    return reading.fault in (None, "transport")


def total(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return math.fsum(known) if known else None
