"""Raising an alarm when a rate rises above a limit, however often one looks.

This is a Shiryaev-Roberts e-detector (Shin, Ramdas and Rinaldo 2023). Each trial starts a bet of
1/horizon that the rate has just risen. The evidence is what all the bets are worth, plus the stake
that is still to be placed. It starts at 1 and, while the rate is within the limit, does not grow on
average. So by Ville's inequality it reaches `ALARM_AT` with a chance of at most 5% in one horizon,
and at most 5% more in each further one.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from toolkit.stats.summaries import Flags, Floats, portable

ALARM_AT = 20
HORIZON = 10_400
"""A year of 200 trials a week."""
MAX_EVIDENCE = 1e6
"""A bet is capped here, so that it can't overflow. A cap can only make an alarm less likely."""
_MULTIPLES = (1.5, 2.0, 3.0)


class MonitorResult(NamedTuple):
    """The evidence after each trial, and any alarm that it raised."""

    evidence: Floats
    alarm: int | None
    """The index of the trial that raised the alarm."""
    onset: int | None
    """The index at which the rise most likely began, given the trials up to the alarm."""


def monitor(hits: Flags, limit: float, horizon: int = HORIZON) -> MonitorResult:
    """Test trials in their order. Later trials never change what earlier ones gave."""
    evidence = np.fromiter(_evidence(hits.tolist(), limit, horizon), np.float64, len(hits))
    if not len(raised := np.flatnonzero(evidence >= ALARM_AT)):
        return MonitorResult(evidence, None, None)
    return MonitorResult(evidence, int(raised[0]), _onset(hits[: raised[0] + 1], limit))


def raised_rate(limit: float, multiple: float = 2) -> float:
    """Return a multiple of the limit, but no more than half way from it to 1."""
    return min(multiple * limit, (1 + limit) / 2)


def trials_to_alarm(hits: Flags, limit: float, horizon: int = HORIZON) -> int:
    """Return how many more trials raise the alarm if hits come evenly, at `raised_rate`."""
    rate = raised_rate(limit)

    def continued() -> Iterator[bool]:
        yield from hits.tolist()
        yield from (int(n * rate + 0.5) > int((n - 1) * rate + 0.5) for n in count(1))

    numbered = enumerate(_evidence(continued(), limit, horizon), 1 - len(hits))
    return next(more for more, evidence in numbered if more > 0 and evidence >= ALARM_AT)


def upper_bound(hits: float, n: float) -> float:
    """Return the one-sided 95% Clopper-Pearson (1934) bound. The counts need not be whole."""
    from scipy.special import betaincinv

    return portable(float(betaincinv(hits + 1, n - hits, 0.95))) if hits < n else 1.0


def _payoffs(limit: float) -> list[tuple[float, float]]:
    """For each rate that is bet on, return what a miss and what a hit multiply the bet by."""
    rates = (raised_rate(limit, multiple) for multiple in _MULTIPLES)
    return [((1 - rate) / (1 - limit), rate / limit) for rate in rates]


def _evidence(hits: Iterable[bool], limit: float, horizon: int) -> Iterator[float]:
    """Yield the evidence after each trial. `low`, `middle` and `high` bet on the three rates."""
    payoffs, stake = _payoffs(limit), 1 / horizon
    low = middle = high = 0.0
    for done, hit in enumerate(hits, 1):
        low = min((low + stake) * payoffs[0][hit], MAX_EVIDENCE)
        middle = min((middle + stake) * payoffs[1][hit], MAX_EVIDENCE)
        high = min((high + stake) * payoffs[2][hit], MAX_EVIDENCE)
        yield (low + middle + high) / 3 + max(0, horizon - done) / horizon


def _onset(hits: Flags, limit: float) -> int:
    """Return the start of the single bet that has won most."""
    winnings = [np.cumprod(np.where(hits[::-1], hit, miss)) for miss, hit in _payoffs(limit)]
    return len(hits) - 1 - int(np.max(winnings, axis=0).argmax())
