"""Seeded choices that are the same on every machine and every Python."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def rank(*seeds: object) -> bytes:
    """Return a sort key that shuffles. Two things' order depends on their own seeds alone."""
    return hashlib.sha256("\0".join(map(str, seeds)).encode()).digest()


class Dice:
    """A seeded source of random choices.

    It uses `random()` alone, the one method whose sequence Python promises to keep.
    """

    def __init__(self, *seeds: object) -> None:
        self._random = random.Random(int.from_bytes(rank(*seeds))).random

    def between(self, low: int, high: int) -> int:
        """Return a whole number from `low` to `high`, both included."""
        return low + int(self._random() * (high - low + 1))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def shuffled(self, things: Iterable[T]) -> list[T]:
        return sorted(things, key=lambda _: self._random())

    def distinct(self, choices: Sequence[T], count: int) -> list[T]:
        """Return up to `count` of the choices, drawn without replacement."""
        indexes: dict[int, None] = {}
        while len(indexes) < min(count, len(choices)):
            indexes[self.between(0, len(choices) - 1)] = None
        return [choices[index] for index in indexes]
