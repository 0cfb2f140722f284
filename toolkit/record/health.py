"""Telling a server that is down from an item that always fails.

Items are asked in shuffled order. So if the fault lies in some items, answers keep arriving
between the failures; if whole items fail one after another, it lies in the set-up.
"""

from datetime import datetime
from typing import NamedTuple

from toolkit.cassette.exchange import Exchange
from toolkit.protocols.reading import Reading
from toolkit.study.item import Key

OUTAGE_ITEMS = 10
OUTAGE_ITEMS_AT_THE_END = 3
OUTAGE_ITEMS_IF_REJECTED = 25
"""A server that turns a request down is at least up, so that takes more evidence."""


class Failure(NamedTuple):
    run: int
    exchange: Exchange
    ended: float
    item_started: float
    rejected: bool


class Health:
    def __init__(self) -> None:
        self.unexplained: list[Failure] = []
        """Provider errors after which the server has answered nothing."""
        self._answered_at = 0.0
        self._item_started: dict[tuple[int, Key], float] = {}

    @property
    def has_answered(self) -> bool:
        return self._answered_at > 0

    def observe(self, run: int, exchange: Exchange, reading: Reading) -> None:
        started = datetime.fromisoformat(exchange.started).timestamp()
        if reading.status != "provider_error":
            self._answered_at = max(self._answered_at, started)
            # An item's own earlier failures go by name, in case the clock was set back.
            self.unexplained = [
                one
                for one in self.unexplained
                if one.ended > self._answered_at
                and (one.run, one.exchange.key) != (run, exchange.key)
            ]
        elif not exchange.reused_from:
            first = self._item_started.setdefault((run, exchange.key), started)
            ended = started + exchange.duration_us / 1e6
            if ended > self._answered_at:
                self.unexplained.append(
                    Failure(run, exchange, ended, first, reading.fault == "rejected")
                )

    def take_unexplained(self) -> list[Failure]:
        taken, self.unexplained = self.unexplained, []
        self._item_started.clear()
        return taken

    def looks_down(self) -> bool:
        return (
            self._lost_items(with_rejected=False) >= OUTAGE_ITEMS
            or self._lost_items(with_rejected=True) >= OUTAGE_ITEMS_IF_REJECTED
        )

    def ended_down(self) -> bool:
        """The verdict when there is nothing left to ask, so no more evidence can come."""
        if not self.has_answered:
            return self._lost_items(with_rejected=True) > 0
        return self.looks_down() or self._lost_items(with_rejected=False) >= OUTAGE_ITEMS_AT_THE_END

    def _lost_items(self, *, with_rejected: bool) -> int:
        """Items that were begun after the last answered request, and failed for good."""
        return len(
            {
                (one.exchange.task_set, one.exchange.item)
                for one in self.unexplained
                if one.exchange.final
                and one.item_started > self._answered_at
                and (with_rejected or not one.rejected)
            }
        )
