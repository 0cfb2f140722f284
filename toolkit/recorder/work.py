"""One model's state while it is recorded, as first read from its cassettes."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from toolkit.cassette.exchange import Exchange
from toolkit.cassette.reader import Cassette
from toolkit.planner.versions import Version
from toolkit.protocols.costs import cost_bound, cost_usd
from toolkit.protocols.failures import INTERRUPTED
from toolkit.protocols.reading import Reading
from toolkit.protocols.wire import build_request, read_reply
from toolkit.recorder.budget import Meter
from toolkit.recorder.identity import Identity
from toolkit.recorder.ledger import Ledger
from toolkit.recorder.log import Ask, Log
from toolkit.recorder.rule import next_step
from toolkit.recorder.steps import Done, UpholdFailures, VoidFailures
from toolkit.scores.outcome import may_be_billed
from toolkit.study.item import Item, Key
from toolkit.study.schema import Model


@dataclass
class Work:
    """One model's log, spend and progress. The progress display reads it from another thread."""

    model: Model
    log: Log
    meter: Meter
    identity: Identity
    last_numbers: dict[int, int] = field(default_factory=dict)
    """The number of each run's last stored exchange."""
    done: set[Ask] = field(default_factory=set)
    failed: set[Ask] = field(default_factory=set)
    """Those that are done, and lack a valid answer."""
    failing: set[Ask] = field(default_factory=set)
    """Those that have failed so far, and are not done."""
    pending: list[Ask] = field(default_factory=list)
    """What was left to ask at the start."""
    unwritten: list[VoidFailures | UpholdFailures] = field(default_factory=list)
    """Verdicts that were due at the start. The log has them, and the cassettes don't yet."""
    waiting_on: str | None = None
    """The server's last words, while the model waits for it or rechecks errors."""
    stopped: str | None = None
    """Why the model stopped early, and what to do about it."""
    has_ended: bool = False
    """Whether asking is over. Controls may still be sent, and fail, once every item is done."""
    _clock_offset: float = 0

    @property
    def total(self) -> int:
        return len(self.log.wanted)

    def is_finished(self) -> bool:
        """Return whether the rule has nothing left to send or to write."""
        return not self.unwritten and next_step(self.log) == Done()

    def now(self) -> float:
        """Return the time for the log. It never runs backwards, even if the wall clock does."""
        return time.perf_counter() + self._clock_offset

    def start_clock(self) -> None:
        latest = max((entry.ended_at for entry in self.log.entries), default=0)
        self._clock_offset = max(time.time(), latest) - time.perf_counter()

    def open_cassettes(self, ledger: Ledger, *, new_part: bool) -> None:
        for run, last_number in self.last_numbers.items():
            ledger.open_cassette(self.model, run, last_number, new_part=new_part)
        while self.unwritten:
            self._write(self.unwritten.pop(0), ledger)

    def decide(self, verdict: VoidFailures | UpholdFailures, ledger: Ledger) -> None:
        """Append a verdict to the cassettes, and apply it to the log."""
        self._write(verdict, ledger)
        verdict.apply(self.log)
        for entry in verdict.entries:
            if entry.ask in self.done or entry.ask in self.failing:
                self.update_progress(entry.ask)

    def _write(self, verdict: VoidFailures | UpholdFailures, ledger: Ledger) -> None:
        by_run = sorted(verdict.entries, key=lambda entry: (entry.ask.run, entry.number))
        for run, entries in groupby(by_run, lambda entry: entry.ask.run):
            writer = ledger.writer(self.model, run)
            if isinstance(verdict, VoidFailures):
                writer.void(list(entries), verdict.reason)
            else:
                for entry in entries:
                    writer.uphold(entry, verdict.reason)

    def update_progress(self, ask: Ask) -> None:
        """Bring the figures for the progress display up to date for one item."""
        outcome = self.log.outcomes.get(ask)
        if outcome:
            self.done.add(ask)
            self.failing.discard(ask)
        else:
            self.done.discard(ask)
            self.failing.add(ask)
        if outcome and outcome.failure:
            self.failed.add(ask)
        else:
            self.failed.discard(ask)

    def count_spend(self, exchange: Exchange, reading: Reading, item: Item, request: bytes) -> None:
        """Add an exchange's cost to the meter, or set money aside if the cost is unknown."""
        price, billable = self.meter.price, may_be_billed(reading)
        cost = cost_usd(reading, price, exchange.started)
        if cost is not None and (cost or billable):
            self.meter.add_cost(cost, len(request), paid_here=not exchange.reused_from)
        elif cost is None and billable and not exchange.reused_from:
            bound = cost_bound(request, item, self.model, price)
            self.meter.add_unpriced(bound, interrupted=exchange.error == INTERRUPTED)


def find_work(
    version: Version, model: Model, keys: Collection[Key], *, accept_errors: bool = False
) -> Work:
    """Read a model's cassettes. `keys` says which items are to be finished."""
    study, runs = version.prepared.study, range(1, model.runs + 1)
    wanted = [Ask(run, key) for run in runs for key in keys]
    seed = f"{study.seed} {model.name}"
    log = Log(version.prepared.asked, wanted, study.record, seed, accept_errors)
    work = Work(model, log, Meter(version.manifest.price_of(model)), Identity(model))
    for run in runs:
        _read_cassette(work, run, version.history(model, run), version)
    work.start_clock()

    # What a stop or a kill left in doubt is voided first, and so is due again.
    while isinstance(verdict := next_step(log), VoidFailures | UpholdFailures):
        verdict.apply(log)
        work.unwritten.append(verdict)
    work.pending = [ask for ask in wanted if ask not in log.outcomes]
    for ask in filter(log.attempts, wanted):
        work.update_progress(ask)
    return work


def _read_cassette(work: Work, run: int, cassette: Cassette, version: Version) -> None:
    prepared, log = version.prepared, work.log
    work.last_numbers[run] = cassette.exchanges[-1].number if cassette.exchanges else 0
    for exchange in cassette.exchanges:
        # A voided exchange may outlive its item, and only its cost matters.
        item = prepared.asked.get(exchange.key, prepared.items[0])
        reading = read_reply(exchange, item, work.model, prepared.study.scoring)
        stored = exchange.request
        request = stored.encode() if isinstance(stored, str) else build_request(item, work.model)
        work.count_spend(exchange, reading, item, request)
        sent_at = datetime.fromisoformat(exchange.started).timestamp() if exchange.started else 0
        if not (entry := log.add(run, exchange, reading, sent_at)):
            continue
        entry.is_from_earlier_call = True
        if exchange.number in cassette.voided:
            log.void([entry])
            continue
        work.identity.mismatch(reading)  # This tells it which build has answered so far.
        if exchange.number in cassette.upheld:
            log.uphold([entry])
