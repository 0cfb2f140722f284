"""Invalid replies to long items count only once an item about as long has been answered after them.

Credit can run out for long requests alone. Short ones then go on being answered, so the breaker
sees nothing.
"""

from toolkit.cassette.exchange import UNPROVEN
from toolkit.recorder.breaker import MAX_FAILURES_IN_A_ROW, MIN_REPLIES_TO_STOP
from toolkit.recorder.bursts import MAX_FALSE_BURST_PROBABILITY, chance_of_leading_failures
from toolkit.recorder.controls import answered_items, choose_control, is_about_as_long
from toolkit.recorder.log import Log, LogEntry
from toolkit.recorder.steps import Send, Stop, VoidFailures
from toolkit.study.item import Key


def check_long_items(log: Log) -> Send | VoidFailures | Stop | None:
    """Return the step that invalid replies to long items call for, or None if there are none."""
    if not (failures := unproven_by_length(log)):
        return None
    if old := log.voidable(entry for entry in failures if entry.is_from_earlier_call):
        return VoidFailures(old, UNPROVEN)
    if len(failures) < MIN_REPLIES_TO_STOP and log.open_asks():
        return None  # What is still to be asked may serve as the control, at no cost.
    longer = _longer_than_any_answered(log, failures)
    if others := [entry for entry in failures if entry.ask.key not in longer]:
        last = max(others, key=lambda entry: (log.length(entry.ask.key), entry.sent_at))
        controls = (e for e in log.entries if e.role == "control" and e.sent_at > last.sent_at)
        if sum(not control.answered for control in controls) < MAX_FAILURES_IN_A_ROW:
            control = choose_control(log, answered_items(log), log.length(last.ask.key))
            return Send([control], control)
    return Stop("no control", failures)


def unproven_by_length(log: Log) -> list[LogEntry]:
    """List the invalid replies that no valid answer to an item about as long has followed.

    The longest items can have no control. If only they are left, and chance explains them, they
    are scored.
    """
    invalid = {entry for entry in log.entries if entry.is_invalid and entry.counts}
    if log.accept_errors or not invalid or not (answered := answered_items(log)):
        return []
    failures: list[LogEntry] = []
    longest_since = 0
    for entry in sorted(log.entries, key=lambda entry: entry.sent_at, reverse=True):
        length = log.length(entry.ask.key)
        if entry.answered:
            longest_since = max(longest_since, length)
        elif entry in invalid and not is_about_as_long(longest_since, length):
            failures.append(entry)
    failures = log.voidable(reversed(failures))

    longer = _longer_than_any_answered(log, failures)
    if all(entry.ask.key in longer for entry in failures):
        failed = longer | {entry.ask.key for entry in invalid}
        succeeded = {ask.key for ask in answered} - failed
        chance = chance_of_leading_failures(len(longer), len(failed), len(succeeded))
        return failures if chance < MAX_FALSE_BURST_PROBABILITY else []
    return failures


def _longer_than_any_answered(log: Log, failures: list[LogEntry]) -> set[Key]:
    longest = max(log.length(ask.key) for ask in answered_items(log))
    return {e.ask.key for e in failures if not is_about_as_long(longest, log.length(e.ask.key))}
