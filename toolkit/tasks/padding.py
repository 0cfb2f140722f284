"""Padding a task to a length."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count

from toolkit.stats.dice import Dice
from toolkit.study.item import TOLERANCE_TOKENS
from toolkit.tasks.tokens import count_tokens_by_line, first_tokens

_NOTES = (
    "The tide went out and left ripples in the sand.",
    "Low cloud hung over the hills until the middle of the morning.",
    "The bread needs another ten minutes before it cools on the rack.",
    "Ferns grow well along the shaded side of the wall.",
    "The orchestra tuned quietly while the hall filled.",
    "A heron stood still at the edge of the pond.",
    "The path climbs through birch trees and levels out near the top.",
)


def filler(dice: Dice) -> Iterator[str]:
    """Yield numbered notes without end, which have nothing to do with any task."""
    return (f"Note {number}: {dice.pick(_NOTES)}" for number in count(1))


class Padder:
    """Pads one task to any length. Every length and position takes the same lines, in order."""

    def __init__(self, parts: list[str], lines: Iterator[str]) -> None:
        self._parts = parts
        self._unused_lines = lines
        self._lines: list[str] = []
        self._tokens_before = [0]

    def pad(self, length: int, position: str) -> tuple[str, int]:
        """Return the text and its token count. A task that is already longer is left whole."""
        text = "\n".join(self._parts)
        tokens = count_tokens_by_line(text)
        budget = 0
        # Tokens can merge where lines meet, so measure the whole and correct.
        for _ in range(8):
            budget += length - tokens
            if budget <= 0:
                break
            text = self._assemble(budget, position)
            tokens = count_tokens_by_line(text)
            if abs(tokens - length) <= TOLERANCE_TOKENS // 2:
                break
        return text, tokens

    def _assemble(self, budget: int, position: str) -> str:
        """Return the task at its position among about `budget` tokens of padding."""
        parts = self._parts if position == "spread" else ["\n".join(self._parts)]
        while self._tokens_before[-1] <= budget:
            self._lines.append(next(self._unused_lines))
            self._tokens_before.append(
                self._tokens_before[-1] + count_tokens_by_line(self._lines[-1] + "\n")
            )
        whole_lines = bisect_right(self._tokens_before, budget) - 1
        partial_line = first_tokens(
            self._lines[whole_lines], max(0, budget - self._tokens_before[whole_lines] - 1)
        )
        lines = [*self._lines[:whole_lines], partial_line.rstrip()]

        if position == "start":
            pieces = [*parts, *lines]
        elif position == "end":
            pieces = [*lines, *parts]
        else:
            pieces, start = [], 0
            for number, part in enumerate(parts, 1):
                end = self._nearest_line(budget * number // (len(parts) + 1), whole_lines)
                pieces += [*lines[start:end], part]
                start = end
            pieces += lines[start:]
        return "\n".join(filter(None, pieces))

    def _nearest_line(self, tokens: int, last: int) -> int:
        """Return the index of the line, up to `last`, that starts nearest to that many tokens."""
        after = bisect_right(self._tokens_before, tokens)
        nearest = min(after - 1, after, key=lambda index: abs(self._tokens_before[index] - tokens))
        return min(nearest, last)
