"""What a file, a data set or a generator yields, before sampling and padding."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from toolkit.study.item import ItemType, Options
from toolkit.tasks.dice import Dice


class Draft(Struct, frozen=True, kw_only=True):
    id: str
    parts: list[str]
    """The text, in the pieces that padding may come between."""
    question: str
    options: Options
    label: str
    extra: dict[str, str] = {}

    @property
    def text(self) -> str:
        return "\n".join(self.parts)


LookAlike = Callable[[Draft, Dice], Iterator[str]]
"""Endless lines that resemble a draft's text and never bear on its answer."""


class Source(NamedTuple):
    drafts: list[Draft]
    type: ItemType
    look_alike: LookAlike | None = None
    """None where a question does not name its own target. Padding then tags the target, and
    takes its look-alikes from the drafts that were not sampled."""
    pad_with: Literal["look-alike", "filler"] = "look-alike"
    position: Literal["start", "middle", "end", "spread"] = "middle"
    credit: str | None = None
