"""One model's log: what the rule needs to know of each line in its cassettes.

Resuming fills it from the files, and recording adds to it, through the same three methods.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from toolkit.cassette.exchange import CONTROL, NOT_SENT, RECHECK, Exchange
from toolkit.protocols.documents import parse_object
from toolkit.protocols.reading import Fault, Reading
from toolkit.recorder.pacing import wait_asked_s
from toolkit.study.item import Item, Key
from toolkit.study.schema import Record

Role = Literal["attempt", "control", "recheck"]
_ROLES: dict[str | None, Role] = {
    None: "attempt",
    NOT_SENT: "attempt",
    CONTROL: "control",
    RECHECK: "recheck",
}
"""The role of an exchange, by the reason it was void when stored.

Others are left out of the log.
"""


class Ask(NamedTuple):
    """One item in one run."""

    run: int
    key: Key


@dataclass(eq=False, slots=True)
class LogEntry:
    """What the rule needs to know of one exchange."""

    ask: Ask
    number: int
    role: Role
    sent_at: float
    ended_at: float
    final: bool
    fault: Fault | None
    answered: tuple[str, ...]
    """The questions that got a valid answer."""
    unanswered: tuple[str, ...]
    """The questions that got none, in a reply that answers others, or in a control."""
    is_invalid: bool
    """Whether it has no valid answer and gives no cause, such as a refusal or a full window."""
    from_cache: bool
    round: int | None
    wait_s: float | None
    """How long the server said to wait."""
    reused_from: str | None
    failure: Exchange | None
    """The whole exchange, kept for messages only if it failed in any way."""
    is_from_earlier_call: bool = False
    """Whether it was there before this call of `record`."""
    counts: bool = False
    """Whether it is an attempt that has not been voided."""
    upheld: bool = False

    def answers(self, question: str | None) -> bool | None:
        """Return whether it answers this question, or any question if that is None.

        Return None if it shows nothing about this question, as when the whole request failed.
        """
        if question is None:
            return bool(self.answered)
        return question in self.answered or (False if question in self.unanswered else None)


@dataclass
class Log:
    """One model's exchanges in all its runs, and the state of each item."""

    items: Mapping[Key, Item]
    wanted: list[Ask]
    """What this call of `record` is to finish."""
    record: Record
    seed: str
    accept_errors: bool = False
    entries: list[LogEntry] = field(default_factory=list)
    outcomes: dict[Ask, LogEntry] = field(default_factory=dict)
    """The last attempt at each item that needs nothing more."""
    suspects: dict[Ask, LogEntry] = field(default_factory=dict)
    """The last attempt at each item that ended in a provider error which is not yet upheld."""
    missed: Counter[str] = field(default_factory=Counter)
    """How often each question went unanswered beside an answer to another."""
    was_answered: bool = False
    _attempts: dict[Ask, list[LogEntry]] = field(default_factory=dict)
    _reply_ids: dict[str, Key] = field(default_factory=dict)
    _lengths: dict[Key, int] = field(default_factory=dict)

    def add(
        self, run: int, exchange: Exchange, reading: Reading, sent_at: float
    ) -> LogEntry | None:
        """Add an exchange.

        Return None for one that says nothing of the item, such as a refused key.
        """
        if not ((role := _ROLES.get(exchange.void)) and (item := self.items.get(exchange.key))):
            return None
        names = [question.name for question in item.questions]
        from_cache = reading.is_usable and self._repeats_an_id(exchange) and role == "control"
        valid = zip(names, () if from_cache else reading.answers(len(names)))
        answered = tuple(name for name, answer in valid if answer.choice)
        unanswered = tuple(name for name in names if name not in answered)
        entry = LogEntry(
            ask=Ask(run, exchange.key),
            number=exchange.number,
            role=role,
            sent_at=sent_at,
            ended_at=sent_at + exchange.duration_us / 1e6,
            final=exchange.final,
            fault=reading.fault,
            answered=answered,
            unanswered=unanswered if answered or role == "control" else (),
            is_invalid=not answered and reading.status == "invalid",
            from_cache=from_cache,
            round=exchange.round or None,
            wait_s=wait_asked_s(exchange, reading),
            reused_from=exchange.reused_from,
            failure=exchange if unanswered else None,
            counts=not exchange.void,
        )
        self.entries.append(entry)
        if entry.counts:
            self.was_answered |= bool(answered)
            self.missed.update(entry.unanswered)
            self._attempts.setdefault(entry.ask, []).append(entry)
            self._update(entry.ask)
        return entry

    def void(self, entries: Iterable[LogEntry]) -> None:
        for entry in entries:
            if entry.counts:
                entry.counts = False
                self._attempts[entry.ask].remove(entry)
                self._update(entry.ask)

    def uphold(self, entries: Iterable[LogEntry]) -> None:
        for entry in entries:
            entry.upheld = True
            self._update(entry.ask)

    def attempts(self, ask: Ask) -> list[LogEntry]:
        return self._attempts.get(ask, [])

    def open_asks(self) -> list[Ask]:
        """List what is wanted and has attempts left."""
        return [ask for ask in self.wanted if ask not in self.outcomes and ask not in self.suspects]

    def wanted_suspects(self) -> list[LogEntry]:
        return [self.suspects[ask] for ask in self.wanted if ask in self.suspects]

    def last_errors(self, ask: Ask) -> list[LogEntry]:
        """List the provider errors with which an item's attempts end."""
        newest_first = reversed(self.attempts(ask))
        return list(takewhile(lambda entry: entry.fault and not entry.upheld, newest_first))

    def voidable(self, failures: Iterable[LogEntry]) -> list[LogEntry]:
        """List the attempts to void with these failures: each, and those that followed it.

        A failure stays if it is upheld, or if voiding it would take a later answer along.
        """
        found: dict[LogEntry, None] = {}
        for entry in (entry for entry in failures if entry.counts and not entry.upheld):
            attempts = self.attempts(entry.ask)
            later = attempts[attempts.index(entry) + 1 :]
            if not any(attempt.upheld or attempt.answered for attempt in later):
                found |= dict.fromkeys([entry, *later])
        return list(found)

    def length(self, key: Key) -> int:
        """Count the characters that an item puts into a request."""
        if key not in self._lengths:
            item = self.items[key]
            self._lengths[key] = item.state.chars + sum(map(len, item.question_strings))
        return self._lengths[key]

    def _update(self, ask: Ask) -> None:
        """File the item under outcomes, suspects or neither, by its last attempt."""
        self.outcomes.pop(ask, None)
        self.suspects.pop(ask, None)
        attempts = self.attempts(ask)
        if attempts and (last := attempts[-1]).final:
            if last.fault and not last.upheld:
                self.suspects[ask] = last
            else:
                self.outcomes[ask] = last

    def _repeats_an_id(self, exchange: Exchange) -> bool:
        """Return whether this item's reply had this id before, on a server whose ids vary."""
        reply_id = str((parse_object(exchange.reply) or {}).get("id"))
        repeats = self._reply_ids.get(reply_id) == exchange.key and len(self._reply_ids) > 1
        self._reply_ids.setdefault(reply_id, exchange.key)
        return repeats
