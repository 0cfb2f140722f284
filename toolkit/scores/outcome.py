"""Outcomes, and the runs that hold them."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import Struct

from toolkit.protocols.reading import Answers, Reading
from toolkit.study.item import Key

Served = tuple[str | None, str | None]
"""The model and the provider that a reply names."""


class Outcome(Struct, frozen=True, kw_only=True, gc=False):
    """The result of all attempts at one item. A value that is unknown is None."""

    answers: Answers
    first_right: tuple[bool | None, ...]
    """For each question, whether the first attempt's answer was right."""
    attempts: int | None = None
    cost_usd: float | None = None
    """The cost of the final attempt."""
    cost_all_usd: float | None = None
    """The total cost of the attempts whose cost is known."""
    unpriced_attempts: int = 0
    """How many attempts `cost_all_usd` leaves out, although they may have been billed."""
    latency_s: float | None = None
    latency_all_s: float | None = None
    input_tokens: int | None = None
    call_latencies_s: tuple[float, ...] = ()
    """The sorted latencies of the captured calls that it stands for, if there are several.

    Its cost, latency and tokens are then the means over those calls.
    """


@dataclass
class Traffic:
    """Totals over a run's HTTP exchanges."""

    exchanges: int
    voided: int
    reused: int
    captured: int
    """How many of the reused exchanges were captured from an application."""
    billed: int
    estimated: int
    accepted: int
    """Provider errors that count without evidence: the user or an earlier release accepted them."""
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
    """How many outcomes are still to be recorded."""
    spend_usd: float | None = None
    unpriced: int = 0
    failures: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    """Failed attempts by status, cause and whether they gave the outcome."""
    traffic: Traffic | None = None
    """None if the outcomes were imported or read from the task file."""


@lru_cache(maxsize=1024)
def shared_flags(*flags: bool | None) -> tuple[bool | None, ...]:
    """Return the flags as a cached tuple, so that outcomes with equal flags share its memory."""
    return flags


def may_be_billed(reading: Reading) -> bool:
    """Return whether an attempt that states no usage may still have cost money.

    An error reply is taken as free. A timeout or a dropped connection is not.
    """
    return reading.fault in (None, "transport")


def total(amounts: list[float | None]) -> float | None:
    """Return the sum of the known amounts, or None if none is known."""
    known = [amount for amount in amounts if amount is not None]
    return math.fsum(known) if known else None
