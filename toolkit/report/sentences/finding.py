"""A finding as a value. Its kind names the macro in `templates/findings.jinja` that words it."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from types import MappingProxyType
from typing import NamedTuple

from toolkit.scores.columns import Row


class Weight(IntEnum):
    MAIN = 0
    """The answer, which stands above the picture."""
    SUPPORTING = 1
    """What must be read with it."""
    DETAIL = 2
    """What stands below the leaderboard."""


class Finding(NamedTuple):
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


def quoted(sentences: Iterable[str], first: Weight, rest: Weight) -> list[Finding]:
    """Return sentences that the terminal also prints, as findings."""
    return [
        Finding("quoted", rest if at else first, facts={"sentence": one})
        for at, one in enumerate(sentences)
    ]
