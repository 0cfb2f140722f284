"""What the attempts at one item came to."""

import math
from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct

from toolkit.protocols.reading import Answers, Reading
from toolkit.study.item import Key

Served = tuple[str | None, str | None]
"""The model and the provider that a reply names."""


class Outcome(Struct, frozen=True, kw_only=True, gc=False):
    """Whatever is unknown is None."""

    answers: Answers
    first_right: tuple[bool | None, ...]
    """For each question, whether the first attempt's answer was right."""
    attempts: int | None = None
    cost_usd: float | None = None
    """Of the final attempt."""
    cost_all_usd: float | None = None
    """Of all attempts whose cost is known."""
    unpriced_attempts: int = 0
    """Attempts that `cost_all_usd` lacks."""
    latency_s: float | None = None
    latency_all_s: float | None = None
    input_tokens: int | None = None
    call_latencies_s: tuple[float, ...] = ()
    """Where it stands for several captured calls: theirs, sorted. The other figures are means."""


@dataclass
class Traffic:
    """What only a run's exchanges can tell."""

    exchanges: int
    voided: int
    reused: int
    captured: int
    """Those of the reused ones that an application made."""
    billed: int
    estimated: int
    accepted: int
    """Provider errors that count on the user's word, or on an earlier release's."""
    served: Counter[Served]
    service_tiers: set[str | None]
    first_started: str | None
    last_started: str | None
    concurrency: int | None


@dataclass
class Run:
    """One run of one model."""

    model: str
    number: int
    outcomes: dict[Key, Outcome] = field(default_factory=dict)
    missing: int = 0
    """Outcomes that are still to be recorded."""
    spend_usd: float | None = None
    unpriced: int = 0
    failures: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    """Failed attempts by status, cause and whether they gave the outcome."""
    traffic: Traffic | None = None
    """None for outcomes that came from elsewhere."""


def may_be_billed(reading: Reading) -> bool:
    """An error reply that states no usage is taken as free. A timeout or a drop is not."""
    return reading.fault in (None, "transport")


def total(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return math.fsum(known) if known else None
