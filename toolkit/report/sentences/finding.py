"""A finding as a value. Its kind names the macro in `templates/findings.jinja` that words it."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from types import MappingProxyType
from typing import NamedTuple

from toolkit.scores.columns import Row


class Weight(IntEnum):
    """How much a finding matters, which decides where it is shown."""

    MAIN = 0
    """The answer, which stands above the picture."""
    SUPPORTING = 1
    """What must be read with it."""
    DETAIL = 2
    """What stands below the leaderboard, or on the advice's own page."""
    OFF_PAGE = 3
    """What the site leaves to Methods or to a table, and the terminal prints."""


class Sentence(NamedTuple):
    """A finding that is worded in Python, since the terminal prints it too."""

    text: str
    weight: Weight


class Finding(NamedTuple):
    """A finding about one row of a table."""

    kind: str
    weight: Weight
    row: Row | None = None
    """The row whose cells it quotes."""
    facts: Mapping[str, object] = MappingProxyType({})
    """The macro's other arguments, such as names and further rows."""

    @property
    def text(self) -> str:
        from toolkit.report.rendering import sentence  # The terminal's results need no Jinja.

        return sentence(self.kind, self.row, **self.facts)


def weighted(texts: Iterable[str], weight: Weight) -> list[Sentence]:
    return [Sentence(text, weight) for text in texts]


def with_a_lead(texts: Iterable[str]) -> list[Sentence]:
    """Return the first text as the answer, and the others as its support."""
    return [Sentence(text, Weight.SUPPORTING if i else Weight.MAIN) for i, text in enumerate(texts)]
