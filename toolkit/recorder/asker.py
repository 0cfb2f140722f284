"""Asking one model everything that it has left, and finding out whose fault a failure is.

An item that has used up its retries is a suspect. Its failure is upheld only if it fails again
and again while, in between, the server answers other requests. Otherwise its failures are voided.
That test is called a hearing, and each further failure in it is a check.
"""

import asyncio
from collections import deque

from toolkit.cassette.exchange import SHOWN
from toolkit.recorder import faults
from toolkit.recorder.attempts import Attempts
from toolkit.recorder.docket import LEAST_CHECKS, Docket
from toolkit.recorder.pacing import backoff_s, pause, retry_after_s
from toolkit.recorder.sender import Sender, lost_in_a_stall
from toolkit.recorder.streaks import streak_stands
from toolkit.recorder.work import ENOUGH_TO_TELL, Ask
from toolkit.stats.dice import Dice

STAGGER_S = 0.002
"""Workers that start at once finish at once, and then queue for the processor."""


class Asker:
    def __init__(self, sender: Sender) -> None:
        self.sender, self._work, self._attempts = sender, sender.work, Attempts(sender)
        self._record = sender.prepared.study.record
        self._docket = Docket(sender, self._attempts)
        self._recall = asyncio.Event()
        """Calls the workers in: a hearing sends one request at a time."""
        self._waits = self._outcomes_at_last_wait = 0

    async def run(self) -> None:
        work, sender = self._work, self.sender
        # The order differs on each resume, so the same failing items don't come first again.
        dice = Dice(sender.prepared.study.seed, work.model.name, sum(work.last_numbers.values()))
        self._docket.queue += sorted(dice.shuffled(work.pending), key=lambda ask: ask.run)
        try:
            while self._has_more() and not sender.halt.is_set():
                await self._ask_side_by_side()
                if not await self._hear_suspects():
                    await self._wait_for_server()
                await self._check_streak()
        finally:
            await sender.close()
            if work.answered:
                self._attempts.void_streak(self._attempts.streak)
        needed = max(LEAST_CHECKS, work.flakiness.checks_needed())
        for ask in self._docket.heard:
            if work.flakiness.is_known and ask.checks >= needed:
                self._attempts.uphold(ask, SHOWN)
            else:
                self._docket.suspects.append(ask)
        self._void_open_failures()
        if len(work.useless) >= ENOUGH_TO_TELL and not sender.halt.is_set():
            sender.stop(faults.never_usable(sender.prepared, work))
        if work.stopped:  # These will be asked again, unless the user accepts them.
            work.done -= sum(exchange.final for _, exchange in work.useless)

    def _has_more(self) -> bool:
        waiting = self._docket.queue or self._docket.suspects or self._docket.heard
        return bool(waiting) or self._attempts.streak_is_due(at_the_end=True)

    async def _ask_side_by_side(self) -> None:
        self._recall.clear()
        async with asyncio.TaskGroup() as workers:
            for worker in range(min(self.sender.concurrency, len(self._docket.queue))):
                workers.create_task(self._work_through(worker))
                await asyncio.sleep(STAGGER_S)

    async def _work_through(self, worker: int) -> None:
        signals = self._recall, self.sender.halt
        while self._docket.queue and not any(signal.is_set() for signal in signals):
            ask = self._docket.queue.popleft()
            if not await pause(ask.wait_s(self._record.backoff_s), *signals):
                await self._attempts.make(ask, worker)
            # Until one answer is valid, other items say more than another try at this one.
            self._docket.put_back(ask, first=not self._work.useless or bool(ask.failures))
            if self._docket.suspects or self._docket.cut_off or self._attempts.streak_is_due():
                self._recall.set()

    async def _hear_suspects(self) -> bool:
        """False as soon as the set-up proves to be at fault."""
        while not self._docket.cut_off:
            if self._docket.suspects:
                ask = self._docket.suspects.popleft()
                if not (decided := await self._hear(ask)) or not ask.is_suspect:
                    self._docket.put_back(ask)
                else:
                    self._docket.heard.append(ask)
                if not decided:
                    return False
            elif self._docket.queue or not self._reopen_hearings():
                return True
        return False

    def _reopen_hearings(self) -> bool:
        """With nothing left to ask: hear again whoever needs more checks, or else uphold all."""
        needed = self._work.flakiness.checks_needed()
        self._docket.suspects += [ask for ask in self._docket.heard if ask.checks < needed]
        self._docket.heard = [ask for ask in self._docket.heard if ask.checks >= needed]
        while self._docket.heard and not self._docket.suspects:
            self._attempts.uphold(self._docket.heard.pop(), SHOWN)
        return bool(self._docket.suspects)

    async def _hear(self, ask: Ask) -> bool:
        """Ask it once, then twice, and so on, with an answer to something else on either side.

        The rounds grow, so that a server that drops every nth request can't keep in step.
        """
        answering = self._docket.is_an_answer(self._attempts.latest)
        if ask.throttled or not (answering or await self._docket.answers_another(ask)):
            return False
        while ask.checks < max(LEAST_CHECKS, self._work.flakiness.checks_needed()):
            for _ in range(ask.checks + 1):
                sent = await self._attempts.make(ask)
                if not ask.is_suspect:
                    return True
                spoiled = not sent or lost_in_a_stall(sent.exchange)
                if spoiled or ask.throttled or self._docket.cut_off:
                    return False
                ask.checks += 1
            if not await self._docket.answers_another(ask):
                return False
        return True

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
                sender.stop(self._docket.why_no_answer())
                return
            told_s = attempts.latest and retry_after_s(attempts.latest.exchange.headers)
            await pause(told_s or backoff_s(record.backoff_s, self._waits), sender.halt)
            if await self._docket.answers_another():
                self._void_open_failures()
                return

    def _void_open_failures(self) -> None:
        self._docket.queue += self._docket.suspects
        self._docket.suspects.clear()
        for ask in self._docket.queue:
            self._attempts.void(ask, ask.failures)

    async def _check_streak(self) -> None:
        attempts, docket = self._attempts, self._docket
        if not attempts.streak_is_due(at_the_end=not docket.queue):
            return
        streak = attempts.take_streak()
        asks = list(streak.replies)
        try:
            if await streak_stands(streak, docket):
                attempts.uphold_streak(streak)
                return
        except asyncio.CancelledError:
            attempts.void_streak(streak)
            raise
        attempts.void_streak(streak)
        docket.heard = [ask for ask in docket.heard if ask.is_suspect]
        docket.suspects = deque(ask for ask in docket.suspects if ask.is_suspect)
        docket.queue += [ask for ask in asks if not ask.done and ask not in docket.queue]
