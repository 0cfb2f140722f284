"""A ledger of dated entries, with the traps of the stacked sets."""

from datetime import date, timedelta
from itertools import pairwise

from toolkit.stats.dice import Dice

PREAMBLE = (
    "This ledger shows the position on 2026-09-30. Entries are in no order. A later date replaces "
    "an earlier one. A voided entry, or a draft that was not approved, changes nothing."
)
# Each is the day of the year on which a period of 80 days begins.
_OLD_FROM_DAY, _CURRENT_FROM_DAY, _LATER_FROM_DAY = 0, 90, 180


class LedgerText:
    """A ledger that is being written.

    Each entry has a sort key from 0 to 1,000, and misleading entries choose theirs to stand where
    they mislead most.
    """

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._numbers = iter(dice.distinct(range(1000, 5000), 100))
        self._lines: list[tuple[int, str]] = []

    def current(self, fact: str) -> None:
        self._add(fact, _CURRENT_FROM_DAY, self._dice.between(100, 899))

    def outdated(self, fact: str, *, listed_last: bool = True) -> None:
        self._add(fact, _OLD_FROM_DAY, self._dice.between(0, 99) + (900 if listed_last else 0))

    def draft(self, fact: str) -> None:
        self._add(f"draft, not approved: {fact}", _LATER_FROM_DAY, self._dice.between(100, 899))

    def voided(self, fact: str, *, voiding_first: bool = False) -> None:
        early, late = sorted(self._dice.distinct(range(100, 900), 2))
        number = self._add(fact, _LATER_FROM_DAY, late if voiding_first else early)
        self._lines.append((early if voiding_first else late, f"Entry {number} is voided."))

    def parts(self, count: int) -> list[str]:
        """Return the preamble, then the entries in `count - 1` parts."""
        lines = [line for _, line in sorted(self._lines)]
        cuts = [len(lines) * part // (count - 1) for part in range(count)]
        return [PREAMBLE, *("\n".join(lines[a:b]) for a, b in pairwise(cuts) if a < b)]

    def _add(self, fact: str, from_day: int, sort_key: int) -> int:
        number = next(self._numbers)
        self._lines.append((sort_key, entry(number, from_day + self._dice.between(0, 80), fact)))
        return number


def entry(number: int, day: int, fact: str) -> str:
    return f"Entry {number} ({date(2026, 1, 1) + timedelta(day)}): {fact}"
