"""What each model still has to be asked, worked out from its cassettes."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from toolkit.cassette.exchange import Exchange
from toolkit.protocols.reading import Reading
from toolkit.protocols.usage import cost_usd
from toolkit.protocols.wire import read_reply
from toolkit.record.budget import Meter, is_free
from toolkit.record.health import Health
from toolkit.record.identity import Identity
from toolkit.record.versions import Version
from toolkit.replay.outcome import may_be_billed
from toolkit.study.item import Item, Key
from toolkit.study.schema import Model


class Ask(NamedTuple):
    run: int
    item: Item
    attempts_made: int


class _Attempt(NamedTuple):
    final: bool
    valid: bool


@dataclass
class Work:
    """One model's state. The progress display reads it while the model is asked."""

    model: Model
    meter: Meter
    identity: Identity
    health: Health = field(default_factory=Health)
    pending: list[Ask] = field(default_factory=list)
    stale: list[tuple[int, Exchange]] = field(default_factory=list)
    """Set-up faults, with their runs, that an interruption left without their void line."""
    last_numbers: dict[int, int] = field(default_factory=dict)
    total: int = 0
    done: int = 0
    failed: int = 0
    retries: int = 0
    stopped: str | None = None
    """Why the model stopped early, and what to do about it."""

    def count_spend(self, exchange: Exchange, reading: Reading, request_bytes: int) -> None:
        cost = cost_usd(reading.usage, self.model.price)
        billable, paid_here = may_be_billed(reading), not exchange.reused_from
        self.meter.add(cost, request_bytes, billable=billable, paid_here=paid_here)


def _first_items(items: list[Item], limit: int | None) -> set[tuple[str, str]]:
    """The task set and id of the first `limit` items of each task set."""
    seen: Counter[str] = Counter()
    chosen = set()
    for task_set, item_id in dict.fromkeys((item.task_set, item.id) for item in items):
        seen[task_set] += 1
        if limit is None or seen[task_set] <= limit:
            chosen.add((task_set, item_id))
    return chosen


def find_work(version: Version, model: Model, limit: int | None) -> Work:
    prepared = version.reuse.prepared
    work = Work(
        model, Meter(model, is_free(model, prepared.endpoints[model.name])), Identity(model)
    )
    made: dict[tuple[int, Key], list[_Attempt]] = {}
    for run in range(1, model.runs + 1):
        for exchange, reading in _review(version, work, run):
            attempt = _Attempt(exchange.final, reading.status == "valid")
            made.setdefault((run, exchange.key), []).append(attempt)

    # If it was interrupted during an outage, give the verdict that it had no time for.
    finished = sum(attempts[-1].final for attempts in made.values())
    if finished < len(prepared.asked) * model.runs and work.health.ended_down():
        for failure in work.health.take_unexplained():
            work.stale.append((failure.run, failure.exchange))
            made[failure.run, failure.exchange.key].pop()

    chosen = _first_items(prepared.items, limit)
    wanted = [item for item in prepared.asked.values() if (item.task_set, item.id) in chosen]
    work.total = len(wanted) * model.runs
    for run, item in product(range(1, model.runs + 1), wanted):
        attempts = made.get((run, item.key), [])
        if attempts and attempts[-1].final:
            work.done += 1
            work.failed += not attempts[-1].valid
        else:
            work.pending.append(Ask(run, item, len(attempts)))
    return work


def _review(version: Version, work: Work, run: int) -> list[tuple[Exchange, Reading]]:
    """Go over a run's exchanges as if they had just ended. Returns those that count."""
    prepared, model = version.reuse.prepared, work.model
    cassette = version.history(model, run)
    work.last_numbers[run] = cassette.exchanges[-1].number if cassette.exchanges else 0
    counted = []
    for exchange in cassette.exchanges:
        item = prepared.asked.get(exchange.key, prepared.items[0])
        reading = read_reply(exchange, item, model, prepared.study.scoring)
        in_one_piece = isinstance(exchange.request, str)
        work.count_spend(exchange, reading, len(exchange.request if in_one_piece else item.text))
        if exchange.number in cassette.voided:
            continue
        mismatch = work.identity.mismatch(reading)
        # A crash can part an exchange from its void line only at the end of the file.
        if (
            exchange is cassette.exchanges[-1]
            and not exchange.reused_from
            and (mismatch or reading.fault in ("setup", "unreachable"))
        ):
            work.stale.append((run, exchange))
        else:
            work.health.observe(run, exchange, reading)
            counted.append((exchange, reading))
    return counted
