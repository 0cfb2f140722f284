"""What each model still has to be asked, worked out from its cassettes."""

import heapq
import math
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from msgspec import structs

from toolkit.cassette.exchange import Exchange
from toolkit.local.functions import LoadedFunction
from toolkit.outcomes.outcome import may_be_billed
from toolkit.planner.versions import Version
from toolkit.protocols.costs import cost_usd
from toolkit.protocols.reading import Reading
from toolkit.protocols.wire import read_reply
from toolkit.recorder.budget import Meter, is_free
from toolkit.recorder.identity import Identity
from toolkit.recorder.ledger import Ledger
from toolkit.recorder.pacing import backoff_s
from toolkit.recorder.unread import UnreadQuestion, UnreadQuestions
from toolkit.study.item import Item, Key
from toolkit.study.schema import Model

ENOUGH_TO_TELL = 5
"""Fewer replies than this can't tell a wrong setting from a poor model, so they are scored."""
ENOUGH_TO_KNOW_FLAKINESS = 30
CONTROLS = 8
CHANCE_OF_INJUSTICE = 1e-5
"""That a flaky server fails every check of a sound item, which is then blamed."""
MOST_FLAKINESS = 0.7
CHANCE_OF_A_LONG_STREAK = 1e-4
MOST_USELESSNESS = 0.8
ACCEPTED = "the user accepted it, with --accept-errors"
UNPROVEN = "it was not shown to be the model's fault"


@dataclass(eq=False, slots=True)
class Ask:
    """One item in one run, on its way to an outcome."""

    run: int
    item: Item
    earlier_attempts: int = 0
    """Those made before this recording resumed."""
    attempts: list[Exchange] = field(default_factory=list)
    failures: list[Exchange] = field(default_factory=list)
    """The provider errors that end its attempts so far."""
    checks: int = 0
    """How many more times it has failed, since it used up its retries."""
    throttled: bool = False
    """Whether its latest request met a rate limit, which is never an item's fault."""
    ready_at: float | None = None
    """When the server said to come back."""
    done: bool = False

    @property
    def attempts_made(self) -> int:
        return self.earlier_attempts + len(self.attempts)

    @property
    def is_suspect(self) -> bool:
        return bool(self.failures) and self.failures[-1].final

    def wait_s(self, first_backoff_s: float) -> float:
        if self.ready_at is not None:
            return self.ready_at - time.monotonic()
        return backoff_s(first_backoff_s, self.attempts_made) if self.failures else 0


class Answered(NamedTuple):
    run: int
    item: Item
    exchange: Exchange


@dataclass
class Flakiness:
    """How often a request has failed and then succeeded unchanged."""

    _failing: set[tuple[int, Key]] = field(default_factory=set)
    _recovered: int = 0
    _answered: int = 0

    def observe(self, run: int, key: Key, reading: Reading) -> None:
        if reading.from_model:
            self._answered += 1
            self._recovered += (run, key) in self._failing
            self._failing.discard((run, key))
        elif reading.fault in ("server", "transport", "rejected", "denied"):
            self._failing.add((run, key))

    @property
    def is_known(self) -> bool:
        return self._answered >= ENOUGH_TO_KNOW_FLAKINESS

    def checks_needed(self) -> int:
        """How many failures in a row this much flakiness would hardly ever give."""
        rate = min(MOST_FLAKINESS, 2 * self._recovered / max(1, self._answered))  # with a margin
        return math.ceil(math.log(CHANCE_OF_INJUSTICE, rate)) if rate else 0


@dataclass
class Streak:
    """Replies in a row without a valid answer. Provider errors between them don't end it."""

    long_at: int
    """The length that this model would seldom reach by chance."""
    length: int = 0
    replies: dict[Ask, list[Exchange]] = field(default_factory=dict)
    """Of the items that have had no valid answer since."""
    ended: bool = False

    def in_doubt(self) -> list[Ask]:
        """The items that a long streak has cost their outcome."""
        if self.length < self.long_at:
            return []
        return [ask for ask, its in self.replies.items() if ask.done and its[-1].final]


@dataclass
class Work:
    """One model's state. The progress display reads it while the model is asked."""

    model: Model
    meter: Meter
    identity: Identity
    pending: list[Ask] = field(default_factory=list)
    answered: deque[Answered] = field(default_factory=lambda: deque(maxlen=CONTROLS))
    """The latest items that got a valid answer. They serve as controls."""
    flakiness: Flakiness = field(default_factory=Flakiness)
    useless: list[tuple[int, Exchange]] = field(default_factory=list)
    """The model's replies, with their runs, for as long as none of them has held a valid answer."""
    is_understood: bool = False
    """Whether a reply has held a valid answer, or one without has been accepted."""
    unread: UnreadQuestions = field(default_factory=UnreadQuestions)
    usable_count: int = 0
    useless_count: int = 0
    unproven: list[tuple[int, Exchange]] = field(default_factory=list)
    """Failures, with their runs, that are to be voided before anything is asked."""
    last_numbers: dict[int, int] = field(default_factory=dict)
    total: int = 0
    done: int = 0
    failed: int = 0
    retries: int = 0
    function: LoadedFunction | None = None
    stopped: str | None = None
    """Why the model stopped early, and what to do about it."""

    def count_spend(self, exchange: Exchange, reading: Reading, request_bytes: int) -> None:
        cost = cost_usd(reading, self.meter.model.price)
        billable, paid_here = may_be_billed(reading), not exchange.reused_from
        self.meter.add(cost, request_bytes, billable=billable, paid_here=paid_here)

    def observe(self, run: int, item: Item, exchange: Exchange, reading: Reading) -> None:
        self.usable_count += reading.is_usable
        self.useless_count += reading.is_useless
        self.unread.observe(run, item, exchange, reading)
        if reading.is_usable:
            self.answered.append(Answered(run, item, exchange))
            self.is_understood, self.useless = True, []
        elif reading.is_useless and not self.is_understood:
            self.useless.append((run, exchange))

    def unread_question(self, items: int) -> UnreadQuestion | None:
        """One that was invalid on so many items, and never valid, though others were."""
        return next(iter(self.unread.on_at_least(items)), None)

    def accept_unread(self, ledger: Ledger) -> None:
        for unread in self.unread.on_at_least(1):
            ledger.writer(self.model, unread.run).uphold(unread.first, ACCEPTED)

    def new_streak(self) -> Streak:
        """Judged by the model's own habits, or one that fails at random would get second tries."""
        # The margin keeps the first few replies from passing for a habit.
        replies = self.useless_count + self.usable_count + 2 * ENOUGH_TO_TELL
        rate = min(MOST_USELESSNESS, self.useless_count / replies)
        by_chance = math.ceil(math.log(CHANCE_OF_A_LONG_STREAK, rate)) if rate else 0
        return Streak(long_at=max(ENOUGH_TO_TELL, by_chance))

    def accept_useless(self, ledger: Ledger) -> None:
        for run, exchange in self.useless:
            ledger.writer(self.model, run).uphold(exchange, ACCEPTED)
        self.is_understood, self.useless = True, []

    def open_cassettes(self, ledger: Ledger, *, accept_errors: bool) -> None:
        for run, last_number in self.last_numbers.items():
            writer = ledger.open_cassette(self.model, run, last_number)
            if unproven := [exchange for its_run, exchange in self.unproven if its_run == run]:
                writer.void(unproven, UNPROVEN)
        if accept_errors and self.useless:
            self.accept_useless(ledger)


_Attempts = dict[tuple[int, Key], list[tuple[Exchange, Reading]]]


class _Reply(NamedTuple):
    run: int
    exchange: Exchange
    is_settled: bool
    """Whether it held a valid answer, or was upheld without one."""


def find_work(
    version: Version, model: Model, limit: int | None = None, *, accept_errors: bool = False
) -> Work:
    prepared = version.reuse.prepared
    priced = structs.replace(model, price=version.manifest.price_of(model))
    work = Work(
        model, Meter(priced, is_free(priced, prepared.endpoints[model.name])), Identity(model)
    )
    made: _Attempts = {}
    replies: list[list[_Reply]] = [[] for _ in range(model.runs)]
    for run, its_replies in enumerate(replies, 1):
        made |= _review(version, work, run, its_replies)

    finished = sum(attempts[-1][0].final for attempts in made.values())
    too_few = not work.is_understood and len(work.useless) < ENOUGH_TO_TELL
    if work.answered:
        work.useless = _open_streak(replies)
    if not (accept_errors or (too_few and finished == len(prepared.asked) * model.runs)):
        # The user may have mended the server since, and its old replies would count as wrong.
        for run, first in work.useless:
            attempts = made.get((run, first.key), [])
            while attempts and attempts[-1][0].number >= first.number:
                work.unproven.append((run, attempts.pop()[0]))
        work.useless_count -= len(work.useless)
        work.useless = []
    for (run, _), attempts in made.items():  # Provider errors may have led up to those replies.
        while attempts and attempts[-1][1].fault and not attempts[-1][0].final:
            work.unproven.append((run, attempts.pop()[0]))

    chosen = _first_items(prepared.items, limit)
    wanted = [item for item in prepared.asked.values() if (item.task_set, item.id) in chosen]
    work.total = len(wanted) * model.runs
    for run, item in product(range(1, model.runs + 1), wanted):
        attempts = made.get((run, item.key), [])
        if attempts and attempts[-1][0].final:
            work.done += 1
            work.failed += attempts[-1][1].status != "valid"
        else:
            work.pending.append(Ask(run, item, len(attempts)))
    return work


def _open_streak(runs: list[list[_Reply]]) -> list[tuple[int, Exchange]]:
    """The last replies of all runs, back to one that showed the server to be sound."""
    streak: list[tuple[int, Exchange]] = []
    for run, exchange, is_settled in heapq.merge(*runs, key=lambda one: one.exchange.started):
        if is_settled:
            streak.clear()
        else:
            streak.append((run, exchange))
    return streak


def _first_items(items: list[Item], limit: int | None) -> set[tuple[str, str]]:
    """The task set and id of the first `limit` items of each task set."""
    seen: Counter[str] = Counter()
    chosen = set()
    for task_set, item_id in dict.fromkeys((item.task_set, item.id) for item in items):
        seen[task_set] += 1
        if limit is None or seen[task_set] <= limit:
            chosen.add((task_set, item_id))
    return chosen


def _review(version: Version, work: Work, run: int, replies: list[_Reply]) -> _Attempts:
    """Go over a run's exchanges as if they had just ended, and list its `replies`.

    Returns the attempts that stand.
    """
    prepared, model = version.reuse.prepared, work.model
    cassette = version.history(model, run)
    work.last_numbers[run] = cassette.exchanges[-1].number if cassette.exchanges else 0
    made: _Attempts = {}
    for exchange in cassette.exchanges:
        item = prepared.asked.get(exchange.key, prepared.items[0])
        reading = read_reply(exchange, item, model, prepared.study.scoring)
        in_one_piece = isinstance(exchange.request, str)
        work.count_spend(
            exchange, reading, len(exchange.request if in_one_piece else item.state.text)
        )
        work.flakiness.observe(run, exchange.key, reading)
        if exchange.number in cassette.voided:
            continue
        # Format 1 voided another model's reply in a line of its own, which a crash could lose.
        last = exchange is cassette.exchanges[-1] and not exchange.reused_from
        if work.identity.mismatch(reading) and last:
            work.unproven.append((run, exchange))
            continue
        work.observe(run, item, exchange, reading)
        if reading.is_usable and exchange.number in cassette.upheld:
            work.unread.accept(item)
        if reading.is_useless and exchange.number in cassette.upheld:
            work.is_understood, work.useless = True, []
        if not reading.fault:
            is_settled = reading.is_usable or exchange.number in cassette.upheld
            replies.append(_Reply(run, exchange, is_settled))
        made.setdefault((run, exchange.key), []).append((exchange, reading))
    for attempts in made.values():
        while attempts and attempts[-1][1].fault and attempts[-1][0].number not in cassette.upheld:
            work.unproven.append((run, attempts.pop()[0]))
    return {key: attempts for key, attempts in made.items() if attempts}
