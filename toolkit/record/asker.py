"""Asking one model everything that it has left."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from toolkit.cassette.blobs import Blobs
from toolkit.cassette.exchange import Exchange
from toolkit.cassette.writer import CassetteWriter
from toolkit.protocols.reading import Reading
from toolkit.protocols.wire import build_request, read_reply
from toolkit.record import faults
from toolkit.record.budget import Budget
from toolkit.record.endpoints import Endpoint
from toolkit.record.folders import long_texts
from toolkit.record.http import Connection
from toolkit.record.pacing import MAX_RETRY_AFTER_S, Pacer, backoff_s, pause, retry_after_s
from toolkit.record.prepare import Prepared
from toolkit.record.work import Ask, Work
from toolkit.replay.rule import is_final
from toolkit.tasks.dice import Dice

STAGGER_S = 0.002
"""Workers that start at once finish at once, and then queue for the processor."""


@dataclass
class Asker:
    prepared: Prepared
    work: Work
    endpoint: Endpoint
    writers: dict[int, CassetteWriter]
    blobs: Blobs
    pacer: Pacer
    budget: Budget
    concurrency: int
    accept_errors: bool
    halt: asyncio.Event = field(default_factory=asyncio.Event)
    _at_fault: bool = False
    _reached: bool = False

    async def run(self) -> None:
        work, health = self.work, self.work.health
        # The order differs on each resume, so the same failing items don't bunch up again.
        dice = Dice(self.prepared.study.seed, work.model.name, sum(work.last_numbers.values()))
        queue = deque(sorted(dice.shuffled(work.pending), key=lambda ask: ask.run))
        # Workers leave when the server looks down. A slow answer may yet show that it is not.
        while queue and not self.halt.is_set() and not self._looks_down():
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(self.concurrency, len(queue))):
                    workers.create_task(self._work_through(queue))
                    await asyncio.sleep(STAGGER_S)

        lone_item = len({(item.task_set, item.id) for item in self.prepared.items}) == 1
        if not (self.halt.is_set() or self.accept_errors or lone_item) and health.ended_down():
            self._stop_at_fault(faults.outage(self.endpoint, health.unexplained[-1].exchange))
        if self._at_fault:
            for failure in health.take_unexplained():
                self.writers[failure.run].void([failure.exchange], "the set-up was at fault")
                work.done -= failure.exchange.final
                work.failed -= failure.exchange.final

    def stop(self, reason: str) -> None:
        self.work.stopped = self.work.stopped or reason
        self.halt.set()

    def _stop_at_fault(self, reason: str) -> None:
        self._at_fault = True
        self.stop(reason)

    def _looks_down(self) -> bool:
        return not self.accept_errors and self.work.health.looks_down()

    async def _work_through(self, queue: deque[Ask]) -> None:
        connection = Connection(self.endpoint, self.prepared.study.record.timeout_s)
        async with connection.client:
            while queue and not self.halt.is_set() and not self._looks_down():
                await self._ask(connection, queue.popleft())

    async def _ask(self, connection: Connection, ask: Ask) -> None:
        """Attempts at one item, until the retry rule gives an outcome or the model halts."""
        record = self.prepared.study.record
        request = build_request(ask.item, self.work.model)
        attempt, unreachable = ask.attempts_made + 1, 0
        while ended := await self._attempt(connection, ask, request, attempt):
            exchange, reading = ended
            if reading.fault == "unreachable":
                self.writers[ask.run].void([exchange], "the server could not be reached")
                unreachable += 1
                if unreachable > (
                    record.reconnects if self._reached else min(1, record.reconnects)
                ):
                    self._stop_at_fault(faults.unreachable(self.endpoint, connection.last_error))
                await pause(backoff_s(record.backoff_s, unreachable), self.halt)
                continue
            self._reached, unreachable = True, 0
            if fault := self._setup_fault(exchange, reading):
                self.writers[ask.run].void([exchange], fault)
                self._stop_at_fault(fault)
                return
            self._count(ask.run, exchange, reading)
            wait_s = self._heed(exchange, reading)
            if exchange.final:
                return
            await pause(wait_s, self.halt)
            attempt += 1

    async def _attempt(
        self, connection: Connection, ask: Ask, request: bytes, attempt: int
    ) -> tuple[Exchange, Reading] | None:
        """One exchange, written as soon as it ends. None if the model halted first."""
        study, model, item = self.prepared.study, self.work.model, ask.item
        try:
            if not await self.budget.reserve(connection, self.work.meter, len(request)):
                self.stop(faults.over_budget(self.budget))
            await self.pacer.wait_for_turn(self.halt)
            if self.halt.is_set():
                return None
            pieces = self.blobs.split(request, long_texts(item, model))
            received = await connection.post(request)
            exchange = Exchange(
                **item.key._asdict(),
                attempt=attempt,
                concurrency=self.concurrency,
                url=model.url or "",
                request=pieces,
                **received.stored_fields(self.prepared.redactor, request),
            )
            reading = read_reply(exchange, item, model, study.scoring)
            exchange.final = is_final(reading, attempt, study.record)
            self.writers[ask.run].append(exchange)
            self.work.count_spend(exchange, reading, len(request))
            return exchange, reading
        finally:
            self.budget.release(connection)

    def _setup_fault(self, exchange: Exchange, reading: Reading) -> str | None:
        """A fault that one exchange is enough to tell."""
        unproven = not (self.work.health.has_answered or self.accept_errors)
        if reading.fault == "setup" or (reading.fault == "denied" and unproven):
            return faults.turned_away(self.endpoint, exchange)
        if reading.fault and (wait_s := retry_after_s(exchange.headers) or 0) > MAX_RETRY_AFTER_S:
            return faults.told_to_wait(self.endpoint, wait_s)
        return self.work.identity.mismatch(reading)

    def _count(self, run: int, exchange: Exchange, reading: Reading) -> None:
        work = self.work
        work.health.observe(run, exchange, reading)
        work.done += exchange.final
        work.failed += exchange.final and reading.status != "valid"
        work.retries += not exchange.final
        answered = exchange.status == 200 and not reading.fault
        unknowable = answered and work.meter.guess_usd(0) is None
        if unknowable and self.budget.limit_usd is not None:
            self.stop(faults.SPEND_UNKNOWN)

    def _heed(self, exchange: Exchange, reading: Reading) -> float:
        """Tell the pacer how it went. Returns the seconds to wait before asking again."""
        if not reading.fault:
            self.pacer.answered()
            return 0
        told_s = retry_after_s(exchange.headers)
        if reading.fault == "throttled":
            self.pacer.throttled(exchange.duration_us / 1e6, told_s)
        if told_s is not None:
            return told_s
        return backoff_s(self.prepared.study.record.backoff_s, exchange.attempt)
