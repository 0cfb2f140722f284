"""Seeded choices that are the same on every machine and every Python."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def rank(*seeds: object) -> bytes:
    """A sort key that shuffles. One thing's place among others depends on nothing else."""
    return hashlib.sha256("\0".join(map(str, seeds)).encode()).digest()


class Dice:
    """Built on `random()` alone, the one method whose sequence Python promises to keep."""

    def __init__(self, *seeds: object) -> None:
        self._random = random.Random(int.from_bytes(rank(*seeds))).random

    def between(self, low: int, high: int) -> int:
        return low + int(self._random() * (high - low + 1))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def shuffled(self, things: Iterable[T]) -> list[T]:
        return sorted(things, key=lambda _: self._random())

    def distinct(self, choices: Sequence[T], count: int) -> list[T]:
        places: dict[int, None] = {}
        while len(places) < min(count, len(choices)):
            places[self.between(0, len(choices) - 1)] = None
        return [choices[place] for place in places]
