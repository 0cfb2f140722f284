"""Holding failures in doubt: they count only once a later request has got a valid answer.

It applies to whole replies, and to each question that a reply can lack while it answers others.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

from toolkit.cassette.exchange import UNPROVEN
from toolkit.recorder.controls import answered_items, choose_control
from toolkit.recorder.log import Ask, Log, LogEntry
from toolkit.recorder.pacing import backoff_s
from toolkit.recorder.steps import Send, Stop, VoidFailures

MAX_FAILURES_IN_A_ROW = 18
MIN_REPLIES_TO_STOP = 5
"""Fewer replies can't tell a wrong setting from a poor model, so they are scored."""
MAX_WAITS_AFTER_A_REFUSAL = 5
"""Waiting seldom mends a 404 or a 400, whatever `reconnects` allows. By default this is 31 s."""
MAX_NEEDLESS_STOP_PROBABILITY = 1e-3
"""The accepted chance that a poor model on a working server is stopped by its failed controls."""
MAX_OWN_FAILURE_RATE = 0.8
"""The cap on a model's estimated failure rate, which limits how many controls are sent."""
_TEMPORARY_FAULTS = ("throttled", "server", "transport", "unreachable")
_NEVER_ACCEPTED_FAULTS = ("throttled", "unreachable")


@dataclass
class FailuresInARow:
    """Counts failures as replies arrive, to end a pass early so that `breaker` can read the log."""

    _counts: Counter[str | None] = field(default_factory=Counter)
    tripped: bool = False

    def add(self, entry: LogEntry) -> None:
        for question in (None, *entry.answered, *entry.unanswered):
            self._counts[question] = 0 if entry.answers(question) else self._counts[question] + 1
            self.tripped |= self._counts[question] >= MAX_FAILURES_IN_A_ROW


def breaker(log: Log) -> Send | VoidFailures | Stop | None:
    """Return the step that the latest failures call for, or None if they call for none."""
    for question in (None, *log.missed):
        if failures := _last_failures(log, question):
            answered = answered_items(log, question)
            if step := _step_after_failures(log, question, failures, answered):
                return step
    return None


def unproven_failures(log: Log) -> list[LogEntry]:
    """List the failures to void at a stop.

    Replies stay if none ever held a valid answer: they may be read once the study is mended.
    """
    found: list[LogEntry] = []
    for question in (None, *log.missed):
        failures = _last_failures(log, question)
        if not answered_items(log, question):
            failures = [entry for entry in failures if entry in log.last_errors(entry.ask)]
        found += failures
    return log.voidable(found)


def _last_failures(log: Log, question: str | None) -> list[LogEntry]:
    """List the failures that came back after the last valid answer had been asked for."""

    def succeeded(entry: LogEntry) -> bool | None:
        accepted = log.accept_errors and entry.fault not in _NEVER_ACCEPTED_FAULTS
        return accepted or entry.answers(question)

    since = max((entry.sent_at for entry in log.entries if succeeded(entry)), default=-math.inf)
    failures = [
        entry for entry in log.entries if entry.ended_at > since and succeeded(entry) is False
    ]
    in_doubt = set(log.voidable(failures))

    def matters(entry: LogEntry) -> bool:
        is_a_check = entry.role == "control" or entry.fault == "unreachable"
        return entry in in_doubt or (is_a_check and not entry.is_from_earlier_call)

    return sorted(filter(matters, failures), key=lambda entry: entry.sent_at)


def _step_after_failures(
    log: Log, question: str | None, failures: list[LogEntry], answered: list[Ask]
) -> Send | VoidFailures | Stop | None:
    """Void failures from before a restart, send a control, or stop a model that never answered."""
    nothing_left = not log.open_asks()
    too_few = len(failures) < MIN_REPLIES_TO_STOP and not log.suspects
    if not answered and nothing_left and too_few:
        return None
    # An answer today says nothing of the server as it was before a stop or a kill.
    if old := log.voidable(entry for entry in failures if entry.is_from_earlier_call):
        return VoidFailures(old, UNPROVEN)
    if answered:
        return _send_control_or_stop(log, question, failures, answered)
    last = failures[-1]
    waited_enough = last.fault and len(log.attempts(last.ask)) > _waits_allowed(log, last)
    if nothing_left or waited_enough or len(failures) >= MAX_FAILURES_IN_A_ROW:
        return Stop("never answered", failures, question)
    return None


def _send_control_or_stop(
    log: Log, question: str | None, failures: list[LogEntry], answered: list[Ask]
) -> Send | Stop:
    """Return the next control, after a backoff if needed, or a stop if too many have failed."""
    last = failures[-1]
    failed_controls = sum(entry.role == "control" for entry in failures)
    waits = failed_controls - _failures_by_chance(log, question, before=failures[0].sent_at)
    if waits > _waits_allowed(log, last):
        return Stop("controls failed", failures, question)
    # A model may do worse on long items, so only an error calls for a long control.
    lengths = [
        log.length(entry.ask.key) for entry in failures if entry.fault or entry.role == "control"
    ]
    control = choose_control(log, answered, max(lengths, default=0))
    wait_s = last.wait_s or (backoff_s(log.record.backoff_s, waits) if waits > 0 else 0)
    return Send(
        [control], control, not_before=last.ended_at + wait_s, waiting_on=last if wait_s else None
    )


def _waits_allowed(log: Log, last: LogEntry) -> int:
    reconnects = log.record.reconnects
    return (
        reconnects
        if last.fault in _TEMPORARY_FAULTS
        else min(reconnects, MAX_WAITS_AFTER_A_REFUSAL)
    )


def _failures_by_chance(log: Log, question: str | None, before: float) -> int:
    """Count how many controls in a row this model could plausibly fail on a working server."""
    # Voided tries count too, or a flaky server would look sound once its items were cleared.
    firsts = {entry.ask: entry for entry in reversed(log.entries) if entry.sent_at < before}
    results = Counter(first.answers(question) for first in firsts.values())
    rate = min(MAX_OWN_FAILURE_RATE, results[False] / (results[False] + results[True] + 1))
    return int(math.log(MAX_NEEDLESS_STOP_PROBABILITY, rate)) if rate else 0
