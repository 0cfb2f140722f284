"""Choosing a control: an item that was answered before, asked again to check the server."""

from collections import Counter

from toolkit.recorder.log import Ask, Log

MIN_LENGTH_SHARE, SLACK_CHARS = 0.9, 100


def is_about_as_long(control_length: int, length: int) -> bool:
    return control_length >= MIN_LENGTH_SHARE * length - SLACK_CHARS


def answered_items(log: Log, question: str | None = None) -> list[Ask]:
    """List the items whose outcome answers this question, or any question if it is None."""
    return [ask for ask, last in log.outcomes.items() if last.answers(question)]


def choose_control(log: Log, answered: list[Ask], length: int) -> Ask:
    """Choose an item that is about this long, or else about as long as the longest.

    Credit can run out for long requests alone, and then a short control would pass.
    """
    length = min(length, max(log.length(ask.key) for ask in answered))
    controls = (entry for entry in log.entries if entry.role == "control")
    failed = Counter(entry.ask.key for entry in controls if entry.failure)

    def preference(ask: Ask) -> tuple[int, bool, int]:
        # An item that was answered once by luck must not serve each time.
        excess = log.length(ask.key) - length
        return failed[ask.key], excess < 0, abs(excess)

    long_enough = (ask for ask in answered if is_about_as_long(log.length(ask.key), length))
    return min(long_enough, key=preference)
