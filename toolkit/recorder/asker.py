"""Carrying out the rule's steps for one model, and storing the results."""

import asyncio
from collections import deque

from toolkit.recorder import faults
from toolkit.recorder.breaker import FailuresInARow
from toolkit.recorder.log import Ask, LogEntry
from toolkit.recorder.pacing import pause
from toolkit.recorder.rule import cleared_errors, closing_step, mark_exchange, next_step
from toolkit.recorder.sender import Sender, Sent
from toolkit.recorder.steps import Done, Send, Stop

STAGGER_S = 0.002
"""The gap between workers' starts.

If they started at once, their replies would queue for the CPU.
"""


class Asker:
    """Carries out the rule's steps for one model, until it is done or stopped."""

    def __init__(self, sender: Sender) -> None:
        self.sender, self._work, self._log = sender, sender.work, sender.work.log

    async def run(self) -> None:
        sender = self.sender
        try:
            while not sender.halt.is_set():
                match step := next_step(self._log):
                    case Done():
                        return
                    case Send():
                        await self._send_all(step)
                    case Stop():
                        sender.stop(self._explain(step))
                    case _:
                        self._work.decide(step, sender.ledger)
        finally:
            while closing := closing_step(self._log):
                self._work.decide(closing, sender.ledger)
            await sender.close()

    def _explain(self, stop: Stop) -> str:
        sender = self.sender
        error = sender.redactor.text(sender.connection_error)
        return faults.why_stopped(stop, sender.study, self._work, sender.endpoint, error)

    async def _send_all(self, step: Send) -> None:
        """Send the step's requests concurrently. Stop early after many failures in a row."""
        sender, queue, failures = self.sender, deque(step.asks), FailuresInARow()
        failure = step.waiting_on and step.waiting_on.failure
        self._work.waiting_on = faults.described(failure) if failure else None
        await pause(step.not_before - self._work.now(), sender.halt)

        async def work_through(worker: int) -> None:
            while queue and not sender.halt.is_set() and (step.round or not failures.tripped):
                ask = queue.popleft()
                sent = await sender.send(ask, worker)
                if entry := sent and self._store(ask, sent, step):
                    failures.add(entry)

        async with asyncio.TaskGroup() as workers:
            for worker in range(min(sender.concurrency, len(queue))):
                workers.create_task(work_through(worker))
                await asyncio.sleep(STAGGER_S)

    def _store(self, ask: Ask, sent: Sent, step: Send) -> LogEntry | None:
        """Write an exchange to the cassette, and add it to the log."""
        work, log, ledger = self._work, self._log, self.sender.ledger
        exchange, reading, sent_at = sent
        if cleared := cleared_errors(log, step, ask, exchange, reading):
            work.decide(cleared, ledger)
        mark_exchange(log, step, ask, exchange, reading)
        ledger.add(work.model, ask.run, exchange)
        if reading.status == "valid" and not step.round:
            work.waiting_on = None
        entry = log.add(ask.run, exchange, reading, sent_at)
        if ask != step.control:
            work.update_progress(ask)
        return entry
