"""A server can fail with replies that look whole. So a streak of replies without a valid answer
stands only once a valid answer follows it, and a long one only if its items then fail again.
"""

from toolkit.cassette.exchange import Exchange
from toolkit.recorder import faults
from toolkit.recorder.docket import Docket
from toolkit.recorder.pacing import pause, retry_after_s
from toolkit.recorder.work import Streak

ASKED_AGAIN = 2
"""How many items of a long streak to ask again. One alone may be too hard for the model."""


async def streak_stands(streak: Streak, docket: Docket) -> bool:
    """Wait for a valid answer. If the streak is long, its items must fail between two."""
    sender, attempts = docket.sender, docket.attempts
    sample = next(iter(streak.replies.values()))[0]
    failed_again = False
    for _ in range(streak.long_at):
        if sender.halt.is_set():
            return False
        if (last := attempts.latest) and last.reading.fault:
            told_s = retry_after_s(last.exchange.headers)
            await pause(told_s or sender.prepared.study.record.backoff_s, sender.halt)
        if not await docket.answers_another():
            streak.length += 1
            failed_again = False
        elif failed_again or not streak.in_doubt():
            return True
        else:
            failed_again = await _fails_again(streak, docket)
            if not streak.replies:
                return False
    if not sender.halt.is_set():
        sender.stop(_why_unproven(sample, docket))
    return False


async def _fails_again(streak: Streak, docket: Docket) -> bool:
    # An item that already failed before the streak says least about it.
    asks = sorted(streak.in_doubt(), key=lambda a: len(a.attempts) - len(streak.replies[a]))
    for ask in asks[:ASKED_AGAIN]:
        sent = await docket.attempts.make(ask, doubted=streak)
        if not (sent and sent.reading.is_useless):
            return False
    return True


def _why_unproven(sample: Exchange, docket: Docket) -> str:
    attempts = docket.attempts
    if attempts.latest and attempts.latest.reading.fault:
        return docket.why_no_answer()
    prepared = docket.sender.prepared
    return faults.no_longer_usable(
        prepared, docket.sender.work, sample, cached=attempts.met_a_cache
    )
