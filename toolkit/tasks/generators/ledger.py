"""A ledger of dated entries, with the traps of the stacked sets."""

from datetime import date, timedelta
from itertools import pairwise

from toolkit.stats.dice import Dice

RULES = (
    "This ledger shows the position on 2026-09-30. Entries are in no order. A later date replaces "
    "an earlier one. A voided entry, or a draft that was not approved, changes nothing."
)
_OLD, _CURRENT, _LATER = 0, 90, 180  # days into the year; each spans 80


class LedgerText:
    """Each entry gets a place from 0 to 1,000. Traps choose theirs so as to mislead."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._numbers = iter(dice.distinct(range(1000, 5000), 100))
        self._lines: list[tuple[int, str]] = []

    def current(self, fact: str) -> None:
        self._add(fact, _CURRENT, self._dice.between(100, 899))

    def outdated(self, fact: str, *, listed_last: bool = True) -> None:
        self._add(fact, _OLD, self._dice.between(0, 99) + (900 if listed_last else 0))

    def draft(self, fact: str) -> None:
        self._add(f"draft, not approved: {fact}", _LATER, self._dice.between(100, 899))

    def voided(self, fact: str, *, voiding_first: bool = False) -> None:
        early, late = sorted(self._dice.distinct(range(100, 900), 2))
        number = self._add(fact, _LATER, late if voiding_first else early)
        self._lines.append((early if voiding_first else late, f"Entry {number} is voided."))

    def parts(self, count: int) -> list[str]:
        """The rules, then the entries in `count - 1` parts."""
        lines = [line for _, line in sorted(self._lines)]
        cuts = [len(lines) * part // (count - 1) for part in range(count)]
        return [RULES, *("\n".join(lines[a:b]) for a, b in pairwise(cuts) if a < b)]

    def _add(self, fact: str, from_day: int, place: int) -> int:
        number = next(self._numbers)
        self._lines.append((place, entry(number, from_day + self._dice.between(0, 80), fact)))
        return number


def entry(number: int, day: int, fact: str) -> str:
    return f"Entry {number} ({date(2026, 1, 1) + timedelta(day)}): {fact}"
