"""What the generators share."""

from collections.abc import Callable

from msgspec import Struct

from toolkit.stats.dice import Dice
from toolkit.study.item import NO, YES, YES_NO, Question
from toolkit.tasks.source import Draft, Source

CITIES = (
    *("Lisbon", "Porto", "Tampere", "Dunedin", "Osaka", "Denver", "Leeds", "Munich"),
    *("Perth", "Calgary", "Naples", "Seville", "Durban", "Bergen", "Lyon", "Boston"),
)
_SHADES = (
    "amber",
    "cobalt",
    "coral",
    "hazel",
    "indigo",
    "ivory",
    "olive",
    "russet",
    "slate",
    "teal",
)
_ANIMALS = ("badger", "falcon", "lynx", "otter", "wren")
HANDLES = tuple(f"{shade}-{animal}" for shade in _SHADES for animal in _ANIMALS)


class Generator(Struct, frozen=True, kw_only=True):
    """The base of all generators. A subclass's fields are its settings."""

    def source(self, size: int, seed: int) -> Source:
        raise NotImplementedError

    def drafts(self, size: int, seed: int, make: Callable[[int, Dice], Draft]) -> list[Draft]:
        """Make `size` drafts. Each is seeded apart, so a larger size keeps the earlier items."""
        return [make(index, Dice(seed, type(self).__name__, index)) for index in range(size)]


def item_id(index: int) -> str:
    return f"{index + 1:03d}"


def is_yes(index: int) -> bool:
    return index % 2 == 0


def yes_no_draft(index: int, parts: list[str], question: str) -> Draft:
    label = YES if is_yes(index) else NO
    return Draft(
        id=item_id(index),
        parts=parts,
        questions=(Question(type="yes-no", text=question, options=YES_NO, gold=label),),
    )
