"""Asking one model everything that it has left, and finding out whose fault a failure is.

An item that has used up its retries is a suspect. Its failure is upheld only if it fails again
and again while, in between, the server answers other requests. Otherwise its failures are voided.
"""

import asyncio
from collections import deque

from toolkit.cassette.exchange import SHOWN
from toolkit.recorder import faults
from toolkit.recorder.attempts import Attempts
from toolkit.recorder.pacing import backoff_s, pause, retry_after_s
from toolkit.recorder.sender import Sender
from toolkit.recorder.work import ENOUGH_TO_TELL, Ask
from toolkit.stats.dice import Dice

STAGGER_S = 0.002
"""Workers that start at once finish at once, and then queue for the processor."""
LEAST_CHECKS = 3
MOST_WITNESSES = 10
"""How many other items to try, while no answer has come that could serve as a control."""
CONTROLS_FOR_A_STREAK = 3


class Asker:
    def __init__(self, sender: Sender) -> None:
        self.sender, self._work, self._attempts = sender, sender.work, Attempts(sender)
        self._record = sender.prepared.study.record
        self._queue: deque[Ask] = deque()
        self._suspects: deque[Ask] = deque()
        self._heard: list[Ask] = []
        """Suspects that await the end, when it is known how flaky the server has been."""
        self._recall = asyncio.Event()
        """Calls the workers in: a hearing sends one request at a time."""
        self._waits = self._outcomes_at_last_wait = 0

    async def run(self) -> None:
        work, sender = self._work, self.sender
        # The order differs on each resume, so the same failing items don't come first again.
        dice = Dice(sender.prepared.study.seed, work.model.name, sum(work.last_numbers.values()))
        self._queue += sorted(dice.shuffled(work.pending), key=lambda ask: ask.run)
        try:
            while (self._queue or self._heard) and not sender.halt.is_set():
                await self._ask_side_by_side()
                if not await self._hear_suspects():
                    await self._wait_for_server()
                await self._check_streak()
        finally:
            await sender.close()
        self._suspects += self._heard
        self._void_open_failures()
        if len(work.useless) >= ENOUGH_TO_TELL and not sender.halt.is_set():
            sender.stop(faults.never_usable(sender.prepared, work))
        if work.stopped:  # These will be asked again, unless the user accepts them.
            work.done -= sum(exchange.final for _, exchange in work.useless)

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
                await self._attempts.make(ask, worker)
            # Until one answer is valid, other items say more than another try at this one.
            self._put_back(ask, first=not self._work.useless or bool(ask.failures))
            if self._suspects or self._cut_off or self._attempts.streak_is_suspect():
                self._recall.set()

    @property
    def _cut_off(self) -> bool:
        return self.sender.unreachable is not None

    def _put_back(self, ask: Ask, *, first: bool = False) -> None:
        if ask.is_suspect:
            self._suspects.append(ask)
        elif not ask.done:
            self._queue.insert(0 if first else len(self._queue), ask)

    async def _hear_suspects(self) -> bool:
        """False as soon as the set-up proves to be at fault."""
        while not self._cut_off:
            if self._suspects:
                ask = self._suspects.popleft()
                if not (decided := await self._hear(ask)) or not ask.is_suspect:
                    self._put_back(ask)
                else:
                    self._heard.append(ask)
                if not decided:
                    return False
            elif self._queue or not self._reopen_hearings():
                return True
        return False

    def _reopen_hearings(self) -> bool:
        """With nothing left to ask: hear again whoever needs more checks, or else uphold all."""
        needed = self._work.flakiness.checks_needed()
        self._suspects += [ask for ask in self._heard if ask.checks < needed]
        self._heard = [ask for ask in self._heard if ask.checks >= needed]
        while self._heard and not self._suspects:
            self._attempts.uphold(self._heard.pop(), SHOWN)
        return bool(self._suspects)

    async def _hear(self, ask: Ask) -> bool:
        """Ask it once, then twice, and so on, with an answer to something else on either side.

        The rounds grow, so that a server that drops every nth request can't keep in step.
        """
        latest = self._attempts.latest
        answering = latest and latest.reading.from_model
        if ask.throttled or not (answering or await self._answers_another(ask)):
            return False
        while ask.checks < max(LEAST_CHECKS, self._work.flakiness.checks_needed()):
            for _ in range(ask.checks + 1):
                sent = await self._attempts.make(ask)
                if not ask.is_suspect:
                    return True
                if not sent or sent.exchange.stalled or ask.throttled or self._cut_off:
                    return False
                ask.checks += 1
            if not await self._answers_another(ask):
                return False
        return True

    async def _answers_another(self, suspect: Ask | None = None) -> bool:
        """Try an item that is due anyway. If there is none, or it fails too, send a control."""
        for _ in range(MOST_WITNESSES):
            fresh = (ask for ask in self._queue if not ask.failures)
            witness = next((a for a in fresh if not suspect or a.item is not suspect.item), None)
            if not witness:
                break
            self._queue.remove(witness)
            sent = await self._attempts.make(witness)
            self._put_back(witness)
            if not sent or sent.reading.from_model or self._cut_off:
                return bool(sent and sent.reading.from_model)
            if self._work.answered:
                break
        return await self._attempts.control()

    async def _wait_for_server(self) -> None:
        sender, record, attempts = self.sender, self._record, self._attempts
        while not sender.halt.is_set():
            self._void_open_failures()
            progressed = attempts.outcomes > self._outcomes_at_last_wait
            self._waits = 1 if progressed else self._waits + 1
            self._outcomes_at_last_wait = attempts.outcomes
            if self._waits > (
                record.reconnects if sender.was_answered else min(1, record.reconnects)
            ):
                sender.stop(self._why_no_answer())
                return
            told_s = attempts.latest and retry_after_s(attempts.latest.exchange.headers)
            await pause(told_s or backoff_s(record.backoff_s, self._waits), sender.halt)
            if await self._answers_another():
                self._void_open_failures()
                return

    def _why_no_answer(self) -> str:
        endpoint, detail = self.sender.endpoint, self.sender.unreachable
        if detail is None and self._attempts.latest_failure:
            return faults.outage(endpoint, *self._attempts.latest_failure)
        return faults.unreachable(endpoint, self.sender.prepared.redactor.text(detail or ""))

    def _void_open_failures(self) -> None:
        self._queue += self._suspects
        self._suspects.clear()
        for ask in self._queue:
            self._attempts.void(ask, ask.failures)

    async def _check_streak(self) -> None:
        """A server can fail with replies that look whole. Then a control has no answer either."""
        attempts = self._attempts
        if not attempts.streak_is_suspect(at_the_end=not self._queue):
            return
        streak, attempts.streak = attempts.streak, {}
        for _ in range(CONTROLS_FOR_A_STREAK):
            if await attempts.control():
                return
        sample = next(iter(streak.values()))[0]
        self.sender.stop(faults.no_longer_usable(self.sender.prepared, self._work, sample))
        for ask, replies in streak.items():
            attempts.void(ask, replies)
