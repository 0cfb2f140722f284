"""One attempt at a time: sending it, storing it, and counting or voiding it."""

import time

from toolkit.cassette.exchange import SHOWN, Exchange
from toolkit.outcomes.rule import is_final
from toolkit.protocols.documents import parse_object
from toolkit.recorder import faults
from toolkit.recorder.pacing import pause, retry_after_s
from toolkit.recorder.sender import Sender, Sent
from toolkit.recorder.work import ACCEPTED, UNPROVEN, Ask, Streak

MOST_USELESS = 18
"""With eight requests in flight, a model that gives no valid answer stops within 25."""


class Attempts:
    def __init__(self, sender: Sender) -> None:
        self._sender, self._work = sender, sender.work
        self.latest: Sent | None = None
        self.latest_failure: Sent | None = None
        self.outcomes = 0
        self.streak = self._work.new_streak()
        self.met_a_cache = False
        """Whether the latest control came back with the id of its earlier reply."""

    async def make(
        self, ask: Ask, worker: int = 0, *, doubted: Streak | None = None
    ) -> Sent | None:
        """None if the model halted first. A valid answer voids the `doubted` streak."""
        await pause(ask.wait_s(first_backoff_s=0), self._sender.halt)
        if not (sent := await self._sender.send(ask.run, ask.item, worker)):
            return None
        exchange, reading = sent
        told_s = retry_after_s(exchange.headers) if reading.fault else None
        ask.ready_at = None if told_s is None else time.monotonic() + told_s
        ask.throttled = reading.fault == "throttled"
        if (doubted and not reading.is_usable) or (ask.is_suspect and reading.fault):
            exchange.void = exchange.void or "asked once more, to see whether it still fails"
        elif doubted and not exchange.void:
            self.void_streak(doubted)
        elif ask.is_suspect and not exchange.void:
            self.void(ask, ask.failures)
        exchange.attempt = ask.attempts_made + 1
        rules = self._sender.prepared.study.record
        exchange.final = not exchange.void and is_final(reading, exchange.attempt, rules)
        self._store(ask.run, sent)
        if not exchange.void:
            self._count(ask, sent)
        return sent

    async def control(self) -> bool:
        """Whether an item that was answered before is answered again, and not from a cache."""
        if not (answered := self._work.answered):
            return False
        answered.rotate()  # An item that was answered once by luck must not serve each time.
        run, item, before = answered[0]
        if not (sent := await self._sender.send(run, item, 0)):
            return False
        sent.exchange.void = sent.exchange.void or "a control, to see whether the server answers"
        self._store(run, sent)
        ids_differ = len({_reply_id(one.exchange) for one in answered}) > 1
        self.met_a_cache = ids_differ and _reply_id(sent.exchange) == _reply_id(before)
        return sent.reading.is_usable and not self.met_a_cache

    def streak_is_due(self, *, at_the_end: bool = False) -> bool:
        """Whether to check it now. One that goes on may soon end, which costs less."""
        streak = self.streak
        too_long = streak.length >= max(MOST_USELESS, streak.long_at)
        return bool(streak.replies and self._work.answered) and (
            at_the_end or streak.ended or too_long
        )

    def take_streak(self) -> Streak:
        streak, self.streak = self.streak, self._work.new_streak()
        return streak

    def uphold_streak(self, streak: Streak) -> None:
        """Written down, since a resume voids the last replies without a valid answer otherwise."""
        for ask, replies in streak.replies.items():
            for exchange in replies:
                self._sender.ledger.writer(self._work.model, ask.run).uphold(exchange, SHOWN)
        _release(streak)

    def void_streak(self, streak: Streak) -> None:
        while streak.replies:
            ask, replies = streak.replies.popitem()
            self._work.useless_count -= len(replies)
            self.void(ask, replies)
        self.streak.long_at = min(self.streak.long_at, streak.long_at)

    def uphold(self, ask: Ask, reason: str) -> None:
        self._sender.ledger.writer(self._work.model, ask.run).uphold(ask.failures[-1], reason)
        self._finish(ask, failed=True)

    def void(self, ask: Ask, exchanges: list[Exchange]) -> None:
        """Take back these attempts, and any that followed them."""
        if exchanges:
            kept = [one for one in ask.attempts if one.number < exchanges[0].number]
            writer = self._sender.ledger.writer(self._work.model, ask.run)
            writer.void(ask.attempts[len(kept) :], UNPROVEN)
            self._work.done -= ask.done
            self._work.failed -= ask.done
            ask.attempts, ask.failures, ask.checks, ask.done = kept, [], 0, False

    def _store(self, run: int, sent: Sent) -> None:
        self._sender.ledger.add(self._work.model, run, sent.exchange)
        self._work.flakiness.observe(run, sent.exchange.key, sent.reading)
        self.latest = sent
        if sent.reading.fault and sent.reading.fault != "unreachable":
            self.latest_failure = sent

    def _count(self, ask: Ask, sent: Sent) -> None:
        work, sender, (exchange, reading) = self._work, self._sender, sent
        ask.attempts.append(exchange)
        ask.failures = [*ask.failures, exchange] if reading.fault else []
        work.retries += not exchange.final
        work.observe(ask.run, ask.item, exchange, reading)
        if reading.is_usable:
            self._end_streak(ask)
        elif reading.is_useless and not sender.accept_errors:
            self.streak.length += 1
            self.streak.replies.setdefault(ask, []).append(exchange)
        elif reading.is_useless and not work.useless:
            sender.ledger.writer(work.model, ask.run).uphold(exchange, ACCEPTED)
        if work.useless and sender.accept_errors:
            work.accept_useless(sender.ledger)
        elif len(work.useless) >= MOST_USELESS:
            sender.stop(faults.never_usable(sender.prepared, work))
        elif (unread := work.unread_question(MOST_USELESS)) and not sender.accept_errors:
            sender.stop(faults.never_read(sender.prepared, work.model, unread))
        if ask.is_suspect and sender.accept_errors and not ask.throttled:
            self.uphold(ask, ACCEPTED)
        elif exchange.final and not reading.fault:
            self._finish(ask, failed=reading.status != "valid")

    def _end_streak(self, answered: Ask) -> None:
        self.streak.replies.pop(answered, None)
        self.streak.ended = True
        if not self.streak.in_doubt():
            _release(self.take_streak())

    def _finish(self, ask: Ask, *, failed: bool) -> None:
        ask.done, ask.failures = True, []
        if ask not in self.streak.replies:
            ask.attempts = []  # Nothing can void them now, and they would fill the memory.
        self.outcomes += 1
        self._work.done += 1
        self._work.failed += failed


def _release(streak: Streak) -> None:
    for ask in streak.replies:
        if ask.done:
            ask.attempts = []


def _reply_id(exchange: Exchange) -> str:
    return str((parse_object(exchange.reply) or {}).get("id"))
