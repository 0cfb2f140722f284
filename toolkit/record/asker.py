"""Asking one model everything that it has left, and finding out whose fault a failure is.

An item that has used up its retries is a suspect. Its failure is upheld only if it fails again
and again while, in between, the server answers other requests. Otherwise its failures are voided.
"""

import asyncio
import time
from collections import deque

from toolkit.cassette.exchange import SHOWN
from toolkit.record import faults
from toolkit.record.pacing import backoff_s, pause, retry_after_s
from toolkit.record.sender import Sender, Sent
from toolkit.record.work import ACCEPTED, ENOUGH_UNREADABLE, UNPROVEN, Ask
from toolkit.replay.rule import is_final
from toolkit.tasks.dice import Dice

STAGGER_S = 0.002
"""Workers that start at once finish at once, and then queue for the processor."""
HEARING = (1, 2)
"""How often a suspect is asked between one answer and the next. The counts differ, so that a
server that drops every second or third request can't make an item look bad."""
MOST_WITNESSES = 10
"""How many other items to try, while no answer has come that could serve as a control."""
MOST_UNREADABLE = 18
"""With eight requests in flight, a model whose replies are all unreadable stops within 25."""


class Asker:
    def __init__(self, sender: Sender) -> None:
        self.sender, self._work = sender, sender.work
        self._record = sender.prepared.study.record
        self._queue: deque[Ask] = deque()
        self._suspects: deque[Ask] = deque()
        self._recall = asyncio.Event()
        """Calls the workers in: a hearing sends one request at a time."""
        self._latest: Sent | None = None
        self._latest_failure: Sent | None = None
        self._waits = 0
        """For the server, since the last outcome."""

    async def run(self) -> None:
        work, sender = self._work, self.sender
        # The order differs on each resume, so the same failing items don't come first again.
        dice = Dice(sender.prepared.study.seed, work.model.name, sum(work.last_numbers.values()))
        self._queue += sorted(dice.shuffled(work.pending), key=lambda ask: ask.run)
        try:
            while self._queue and not sender.halt.is_set():
                await self._ask_side_by_side()
                if not await self._hear_suspects():
                    await self._wait_for_server()
        finally:
            await sender.close()
        self._void_open_failures()
        if len(work.unreadable) >= ENOUGH_UNREADABLE and not sender.halt.is_set():
            self._stop_as_unreadable()
        if work.stopped:  # These will be asked again, unless the user accepts them.
            work.done -= sum(exchange.final for _, exchange in work.unreadable)

    async def _ask_side_by_side(self) -> None:
        self._recall.clear()
        async with asyncio.TaskGroup() as workers:
            for worker in range(min(self.sender.concurrency, len(self._queue))):
                workers.create_task(self._work_through(worker))
                await asyncio.sleep(STAGGER_S)

    async def _work_through(self, worker: int) -> None:
        signals = self._recall, self.sender.halt
        while self._queue and not any(signal.is_set() for signal in signals):
            ask = self._queue.popleft()
            if not await pause(ask.wait_s(self._record.backoff_s), *signals):
                await self._attempt(ask, worker)
            # Until one reply is readable, other items say more than another try at this one.
            self._put_back(ask, first=not self._work.unreadable or bool(ask.failures))
            if self._suspects or self.sender.unreachable is not None:
                self._recall.set()

    def _put_back(self, ask: Ask, *, first: bool = False) -> None:
        if ask.is_suspect:
            self._suspects.append(ask)
        elif not ask.done:
            self._queue.insert(0 if first else len(self._queue), ask)

    async def _hear_suspects(self) -> bool:
        """False as soon as the set-up proves to be at fault."""
        while self._suspects and self.sender.unreachable is None:
            decided = await self._hear(ask := self._suspects.popleft())
            self._put_back(ask)
            if not decided:
                return False
        return self.sender.unreachable is None

    async def _hear(self, ask: Ask) -> bool:
        just_answered = self._latest and self._latest.reading.from_model
        if ask.throttled or not (just_answered or await self._answers_another(ask)):
            return False
        for times in HEARING:
            for _ in range(times):
                sent = await self._attempt(ask)
                if not ask.is_suspect:
                    return True
                if not sent or ask.throttled or sent.exchange.stalled:
                    return False
                if self.sender.unreachable is not None:
                    return False
            if not await self._answers_another(ask):
                return False
        self._uphold(ask, SHOWN)
        return True

    async def _answers_another(self, suspect: Ask | None = None) -> bool:
        """Try an item that is due anyway. If there is none, or it fails too, send a control."""
        for _ in range(MOST_WITNESSES):
            fresh = (ask for ask in self._queue if not ask.failures)
            witness = next((a for a in fresh if not suspect or a.item is not suspect.item), None)
            if not witness:
                break
            self._queue.remove(witness)
            sent = await self._attempt(witness)
            self._put_back(witness)
            if not sent or sent.reading.from_model or self.sender.unreachable is not None:
                return bool(sent and sent.reading.from_model)
            if self._work.answered:
                break
        return await self._answers_control()

    async def _answers_control(self) -> bool:
        if not (answered := self._work.answered):
            return False
        answered.rotate()  # An item that was answered once by luck must not serve each time.
        run, item = answered[0]
        if not (sent := await self.sender.send(run, item, 0)):
            return False
        sent.exchange.void = sent.exchange.void or "a control, to see whether the server answers"
        self._store(run, sent)
        return sent.reading.from_model

    async def _wait_for_server(self) -> None:
        sender, record = self.sender, self._record
        while not sender.halt.is_set():
            self._void_open_failures()
            self._waits += 1
            if self._waits > min(
                record.reconnects, record.reconnects if sender.was_answered else 1
            ):
                sender.stop(self._why_no_answer())
                return
            told_s = self._latest and retry_after_s(self._latest.exchange.headers)
            await pause(told_s or backoff_s(record.backoff_s, self._waits), sender.halt)
            if await self._answers_another():
                self._void_open_failures()
                return

    def _why_no_answer(self) -> str:
        endpoint, detail = self.sender.endpoint, self.sender.unreachable
        if detail is None and self._latest_failure:
            return faults.outage(endpoint, *self._latest_failure)
        return faults.unreachable(endpoint, self.sender.prepared.redactor.text(detail or ""))

    async def _attempt(self, ask: Ask, worker: int = 0) -> Sent | None:
        await pause(ask.wait_s(first_backoff_s=0), self.sender.halt)
        if not (sent := await self.sender.send(ask.run, ask.item, worker)):
            return None
        exchange, reading = sent
        told_s = retry_after_s(exchange.headers) if reading.fault else None
        ask.ready_at = None if told_s is None else time.monotonic() + told_s
        ask.throttled = reading.fault == "throttled"
        if ask.is_suspect and reading.fault:
            exchange.void = exchange.void or "asked once more, to see whether it still fails"
        elif ask.is_suspect and not exchange.void:
            self._void_failures(ask)
        exchange.attempt = ask.attempts_made + 1
        exchange.final = not exchange.void and is_final(reading, exchange.attempt, self._record)
        self._store(ask.run, sent)
        if not exchange.void:
            self._count(ask, sent)
        return sent

    def _store(self, run: int, sent: Sent) -> None:
        self.sender.ledger.add(self._work.model, run, sent.exchange)
        self._latest = sent
        if sent.reading.fault and sent.reading.fault != "unreachable":
            self._latest_failure = sent

    def _count(self, ask: Ask, sent: Sent) -> None:
        work, (exchange, reading) = self._work, sent
        ask.attempts_made += 1
        ask.failures = [*ask.failures, exchange] if reading.fault else []
        work.retries += not exchange.final
        work.observe(ask.run, ask.item, exchange, reading)
        if work.unreadable and self.sender.accept_errors:
            work.accept_unreadable(self.sender.ledger)
        elif len(work.unreadable) >= MOST_UNREADABLE:
            self._stop_as_unreadable()
        if ask.is_suspect and self.sender.accept_errors:
            self._uphold(ask, ACCEPTED)
        elif exchange.final and not reading.fault:
            self._finish(ask, failed=reading.status != "valid")

    def _uphold(self, ask: Ask, reason: str) -> None:
        self.sender.ledger.writer(self._work.model, ask.run).uphold(ask.failures[-1], reason)
        self._finish(ask, failed=True)

    def _finish(self, ask: Ask, *, failed: bool) -> None:
        ask.done, ask.failures, self._waits = True, [], 0
        self._work.done += 1
        self._work.failed += failed

    def _void_open_failures(self) -> None:
        self._queue += self._suspects
        self._suspects.clear()
        for ask in self._queue:
            self._void_failures(ask)

    def _void_failures(self, ask: Ask) -> None:
        if ask.failures:
            self.sender.ledger.writer(self._work.model, ask.run).void(ask.failures, UNPROVEN)
            ask.attempts_made -= len(ask.failures)
            ask.failures = []

    def _stop_as_unreadable(self) -> None:
        self.sender.stop(faults.unreadable(self.sender.prepared, self._work))
