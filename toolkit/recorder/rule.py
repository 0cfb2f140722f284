"""Choosing the next step from a model's log, and so whose fault a failure is. It is pure.

1. Passes. Each pass shuffles the open items. A retry waits for the next pass.
2. Breaker. Failures need a valid answer after them, from a control if nothing else gives one.
3. Bursts. A streak of failures that is too long for the model's own rate is voided.
4. Sign test. A provider error counts once its item has failed 20 rounds that a control passed.
5. Long items. An invalid reply needs a valid answer after it to an item about as long.
"""

from toolkit.cassette.exchange import (
    ACCEPTED,
    BURST,
    CONTROL,
    NOT_SENT,
    RECHECK,
    UNPROVEN,
    Exchange,
)
from toolkit.protocols.reading import Reading
from toolkit.recorder.breaker import breaker, unproven_failures
from toolkit.recorder.bursts import find_burst
from toolkit.recorder.log import Ask, Log
from toolkit.recorder.long_items import check_long_items, unproven_by_length
from toolkit.recorder.pacing import backoff_s
from toolkit.recorder.sign_test import sign_test
from toolkit.recorder.steps import Done, Send, Step, UpholdFailures, VoidFailures
from toolkit.replayer.retries import is_final
from toolkit.stats.dice import Dice

MIN_PASS_REQUESTS = 100
"""Runs are finished one by one, except that short ones share passes, to keep the workers busy."""


def next_step(log: Log) -> Step:
    """Return what the recorder must do next for this model."""
    if step := _uphold_accepted(log) or breaker(log) or _void_burst(log) or check_long_items(log):
        return step
    runs_at_once = max(1, MIN_PASS_REQUESTS // len(log.items))

    def priority(ask: Ask) -> tuple[int, bool, int]:
        is_suspect = ask in log.suspects
        attempts = 0 if is_suspect else len(log.attempts(ask))
        return (ask.run - 1) // runs_at_once, is_suspect, attempts

    priorities = {ask: priority(ask) for ask in log.wanted if ask not in log.outcomes}
    if not priorities:
        return Done()
    first = min(priorities.values())
    due = [ask for ask, ask_priority in priorities.items() if ask_priority == first]
    dice = Dice(log.seed, len(log.entries))
    return sign_test(log, due, dice) if due[0] in log.suspects else _next_pass(log, due, dice)


def closing_step(log: Log) -> VoidFailures | UpholdFailures | None:
    """Return what is still to be written when a model stops early, for any reason."""
    if failures := unproven_failures(log) or unproven_by_length(log):
        return VoidFailures(failures, UNPROVEN)
    return _uphold_accepted(log) or _void_burst(log)


def cleared_errors(
    log: Log, step: Send, ask: Ask, exchange: Exchange, reading: Reading
) -> VoidFailures | None:
    """Return the errors to void before a reply is stored, if it clears an item in the sign test."""
    clears = step.round and ask != step.control and not (exchange.void or reading.fault)
    return VoidFailures(log.last_errors(ask), UNPROVEN) if clears else None


def mark_exchange(log: Log, step: Send, ask: Ask, exchange: Exchange, reading: Reading) -> None:
    """Set the exchange's attempt number, or else the reason why it is not an attempt."""
    if step.round:
        exchange.round = step.round
    if exchange.void:
        return
    if ask == step.control:
        exchange.void = CONTROL
    elif step.round and reading.fault:
        exchange.void = RECHECK
    elif reading.fault == "unreachable":
        exchange.void = NOT_SENT
    else:
        exchange.attempt = len(log.attempts(ask)) + 1
        exchange.final = is_final(reading, exchange.attempt, log.record)


def _next_pass(log: Log, asks: list[Ask], dice: Dice) -> Send:
    """Return the items in random order, to be sent once the longest backoff has passed."""
    waits = {
        last: last.ended_at + (last.wait_s or backoff_s(log.record.backoff_s, len(attempts)))
        for attempts in map(log.attempts, asks)
        for last in attempts[-1:]
        if last.fault
        and (last.wait_s or not last.is_from_earlier_call)  # The user may have mended the fault.
    }
    return Send(
        sorted(dice.shuffled(asks), key=lambda ask: ask.run),
        not_before=max(waits.values(), default=0),
        waiting_on=max(waits, key=waits.__getitem__, default=None),
    )


def _uphold_accepted(log: Log) -> UpholdFailures | None:
    """With --accept-errors, count every failure but a rate limit against the model."""
    if not log.accept_errors:
        return None
    ended = (*log.outcomes.values(), *log.suspects.values())
    failed = [
        entry
        for entry in ended
        if entry.failure and not entry.upheld and entry.fault != "throttled"
    ]
    return UpholdFailures(failed, ACCEPTED) if failed else None


def _void_burst(log: Log) -> VoidFailures | None:
    burst = not log.accept_errors and find_burst(log)
    return VoidFailures(burst, BURST) if burst else None
