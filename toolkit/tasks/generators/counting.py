"""A task of counting the rows of a table that meet three conditions."""

import json
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from toolkit.stats.dice import Dice
from toolkit.tasks.generators.base import Generator, is_yes, yes_no_draft
from toolkit.tasks.source import Draft, Source

_MATCH = "open, card payment, 12:01"
_NEAR_MISSES = (
    "closed, card payment, 12:01",
    "open, cash withdrawal, 12:01",
    "open, card payment, 11:59",
)


class TicketCounting(Generator, frozen=True, kw_only=True):
    """Yes/no: do more than a third of the tickets match? The count is always off by one."""

    rows: Annotated[int, Meta(ge=6, le=9000)] = 900
    """The length of the table."""

    def source(self, size: int, seed: int) -> Source:
        return Source(self.drafts(size, seed, self._draft), "yes-no", _log_lines, position="end")

    def _draft(self, index: int, dice: Dice) -> Draft:
        limit = self.rows // 3
        matches = limit + (1 if is_yes(index) else -1)
        misses = [_NEAR_MISSES[turn % 3] for turn in range(self.rows - matches)]
        rows = dice.shuffled([_MATCH] * matches + misses)
        table = ["Ticket table: id, status, subject, time received"]
        table += [f"{number}, {row}" for number, row in enumerate(rows, 1)]
        question = (
            f"In the ticket table, are more than {limit} tickets open, about a card payment and "
            "received after 12:00?"
        )
        return yes_no_draft(index, ["\n".join(table)], question)


def _log_lines(draft: Draft, dice: Dice) -> Iterator[str]:
    while True:
        yield json.dumps(
            {
                "time": f"{dice.between(9, 15):02d}:{dice.between(0, 59):02d}",
                "service": dice.pick(("payments", "cards", "helpdesk", "cash machines")),
                "event": dice.pick(("cache refreshed", "health check passed", "worker started")),
                "ms": dice.between(2, 900),
            }
        )
