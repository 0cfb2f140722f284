"""The sign test, for items that have ended in a provider error.

Each round shuffles them together with one control. If failures don't depend on the item, then a
sound item fails beside an answered control no more often than the reverse, and the reverse clears
it. So it loses 20 rounds with a chance of at most one in 2^20, however flaky the server is.
"""

from toolkit.cassette.exchange import SHOWN
from toolkit.protocols.failures import TIMEOUT
from toolkit.recorder.controls import answered_items, choose_control, is_about_as_long
from toolkit.recorder.log import Ask, Log, LogEntry
from toolkit.recorder.steps import Send, Stop, UpholdFailures
from toolkit.stats.dice import Dice

ROUNDS = 20
ROUNDS_PER_TIMEOUT = 4
"""A timeout counts as this many rounds, since twenty of `timeout_s` would be too long a wait."""


def sign_test(log: Log, suspects: list[Ask], dice: Dice) -> Send | UpholdFailures | Stop:
    """Return the next round, or uphold the errors of items that have lost enough rounds."""
    controls = {e.round: e for e in log.entries if e.role == "control" and e.round and e.answered}
    rechecks: dict[Ask, list[LogEntry]] = {ask: [] for ask in suspects}
    for entry in log.entries:
        is_due = entry.role == "recheck" and entry.ask in rechecks
        if is_due and entry.number > log.suspects[entry.ask].number:
            rechecks[entry.ask].append(entry)

    def counts(recheck: LogEntry) -> bool:
        """Return whether the item lost this round. A rate limit or an outage is never its fault."""
        control = controls.get(recheck.round or 0)
        if not control or recheck.fault in ("throttled", "unreachable"):
            return False
        return is_about_as_long(log.length(control.ask.key), log.length(recheck.ask.key))

    if lost := [
        ask for ask in suspects if _count_rounds(list(filter(counts, rechecks[ask]))) >= ROUNDS
    ]:
        return UpholdFailures([log.suspects[ask] for ask in lost], SHOWN)

    def is_stuck(ask: Ask) -> bool:
        """Return whether so many rounds in a row proved nothing that more are useless."""
        since_one_counted: list[LogEntry] = []
        for recheck in rechecks[ask]:
            is_reset = recheck.is_from_earlier_call or counts(recheck)
            since_one_counted = [] if is_reset else [*since_one_counted, recheck]
        return _count_rounds(since_one_counted) >= ROUNDS

    if not (asks := [ask for ask in suspects if not is_stuck(ask)]):
        return Stop("no control", [rechecks[ask][-1] for ask in suspects])
    control = _control_for(log, asks)
    last = [rechecks[ask][-1] for ask in asks if rechecks[ask]]
    return Send(
        dice.shuffled([*asks, control] if control else asks),
        control,
        round=1 + max(entry.round or 0 for entry in log.entries),
        not_before=max((entry.ended_at + (entry.wait_s or 0) for entry in last), default=0),
        waiting_on=last[-1] if last else None,
    )


def _count_rounds(rechecks: list[LogEntry]) -> int:
    timeouts = sum(bool(e.failure and e.failure.error == TIMEOUT) for e in rechecks)
    return len(rechecks) + timeouts * (ROUNDS_PER_TIMEOUT - 1)


def _control_for(log: Log, suspects: list[Ask]) -> Ask | None:
    """Choose a control, or return None if no answered item is long enough for any suspect."""
    answered = answered_items(log)
    longest = max((log.length(ask.key) for ask in answered), default=None)
    lengths = (log.length(ask.key) for ask in suspects)
    matched = [
        length for length in lengths if longest is not None and is_about_as_long(longest, length)
    ]
    return choose_control(log, answered, max(matched)) if matched else None
