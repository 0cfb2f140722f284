"""Asking one model everything that it has left, and finding out whose fault a failure is.

An item that has used up its retries is a suspect. Its failure is upheld only if it fails again
and again while, in between, the server answers other requests. Otherwise its failures are voided.

A server can also fail with replies that look whole. So a streak of replies without a valid answer
stands only once a valid answer follows it, and a long one only if its items then fail again.
"""

import asyncio
from collections import deque

from toolkit.cassette.exchange import SHOWN, Exchange
from toolkit.recorder import faults
from toolkit.recorder.attempts import Attempts
from toolkit.recorder.pacing import backoff_s, pause, retry_after_s
from toolkit.recorder.sender import Sender, Sent
from toolkit.recorder.work import ENOUGH_TO_TELL, Ask, Streak
from toolkit.stats.dice import Dice

STAGGER_S = 0.002
"""Workers that start at once finish at once, and then queue for the processor."""
LEAST_CHECKS = 3
MOST_WITNESSES = 10
"""How many other items to try, while no answer has come that could serve as a control."""
CONTROLS_IF_FLAKY = 3
ASKED_AGAIN = 2
"""How many items of a long streak to ask again. One alone may be too hard for the model."""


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
        for ask in self._heard:
            if work.flakiness.is_known and ask.checks >= needed:
                self._attempts.uphold(ask, SHOWN)
            else:
                self._suspects.append(ask)
        self._void_open_failures()
        if len(work.useless) >= ENOUGH_TO_TELL and not sender.halt.is_set():
            sender.stop(faults.never_usable(sender.prepared, work))
        if work.stopped:  # These will be asked again, unless the user accepts them.
            work.done -= sum(exchange.final for _, exchange in work.useless)

    def _has_more(self) -> bool:
        waiting = self._queue or self._suspects or self._heard
        return bool(waiting) or self._attempts.streak_is_due(at_the_end=True)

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
            if self._suspects or self._cut_off or self._attempts.streak_is_due():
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
        answering = self._is_an_answer(self._attempts.latest)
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

    def _is_an_answer(self, sent: Sent | None) -> bool:
        """Once the model has given a valid answer, nothing less shows that the server is sound."""
        if not sent:
            return False
        return sent.reading.is_usable if self._work.answered else sent.reading.from_model

    async def _answers_another(self, suspect: Ask | None = None) -> bool:
        """Try an item that is due anyway. If there is none, or it fails too, send a control."""
        for _ in range(MOST_WITNESSES):
            fresh = (ask for ask in self._queue if not ask.attempts)
            witness = next((a for a in fresh if not suspect or a.item is not suspect.item), None)
            if not witness:
                break
            self._queue.remove(witness)
            sent = await self._attempts.make(witness)
            self._put_back(witness)
            if not sent or self._is_an_answer(sent) or self._cut_off:
                return self._is_an_answer(sent)
            if self._work.answered:
                break
        # On a flaky server one failed control says little, and a hearing has more rounds.
        flaky = self._work.flakiness.checks_needed() > LEAST_CHECKS
        for _ in range(CONTROLS_IF_FLAKY if flaky and suspect else 1):
            if await self._attempts.control():
                return True
        return False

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
            last, reading = self._attempts.latest_failure
            return faults.outage(endpoint, last, reading, cached=self._attempts.met_a_cache)
        return faults.unreachable(endpoint, self.sender.prepared.redactor.text(detail or ""))

    def _void_open_failures(self) -> None:
        self._queue += self._suspects
        self._suspects.clear()
        for ask in self._queue:
            self._attempts.void(ask, ask.failures)

    async def _check_streak(self) -> None:
        attempts = self._attempts
        if not attempts.streak_is_due(at_the_end=not self._queue):
            return
        streak = attempts.take_streak()
        asks = list(streak.replies)
        try:
            if await self._streak_stands(streak):
                attempts.uphold_streak(streak)
                return
        except asyncio.CancelledError:
            attempts.void_streak(streak)
            raise
        attempts.void_streak(streak)
        self._heard = [ask for ask in self._heard if ask.is_suspect]
        self._suspects = deque(ask for ask in self._suspects if ask.is_suspect)
        self._queue += [ask for ask in asks if not ask.done and ask not in self._queue]

    async def _streak_stands(self, streak: Streak) -> bool:
        """Wait for a valid answer. If the streak is long, its items must fail between two."""
        sender, attempts = self.sender, self._attempts
        sample = next(iter(streak.replies.values()))[0]
        failed_again = False
        for _ in range(streak.long_at):
            if sender.halt.is_set():
                return False
            if (last := attempts.latest) and last.reading.fault:
                told_s = retry_after_s(last.exchange.headers)
                await pause(told_s or self._record.backoff_s, sender.halt)
            if not await self._answers_another():
                streak.length += 1
                failed_again = False
            elif failed_again or not streak.in_doubt():
                return True
            else:
                failed_again = await self._fails_again(streak)
                if not streak.replies:
                    return False
        if not sender.halt.is_set():
            sender.stop(self._why_unproven(sample))
        return False

    async def _fails_again(self, streak: Streak) -> bool:
        # An item that already failed before the streak says least about it.
        asks = sorted(streak.in_doubt(), key=lambda a: len(a.attempts) - len(streak.replies[a]))
        for ask in asks[:ASKED_AGAIN]:
            sent = await self._attempts.make(ask, doubted=streak)
            if not (sent and sent.reading.is_useless):
                return False
        return True

    def _why_unproven(self, sample: Exchange) -> str:
        attempts = self._attempts
        if attempts.latest and attempts.latest.reading.fault:
            return self._why_no_answer()
        prepared = self.sender.prepared
        return faults.no_longer_usable(prepared, self._work, sample, cached=attempts.met_a_cache)
