"""The item: one question with one right answer."""

from typing import Literal, NamedTuple

from msgspec import Struct, structs

ItemType = Literal["choice", "yes-no"]
Options = dict[str, str | None]
"""Labels in the order in which they are asked, each with its description if it has one."""

YES, NO = "yes", "no"
YES_NO: Options = {YES: None, NO: None}


class Key(NamedTuple):
    """One way of asking one item. With the attempt, this is the key of an exchange."""

    task_set: str
    item: str
    padding: int = 0
    rotation: int = 0

    def __str__(self) -> str:
        padding = f", padding {self.padding}" if self.padding else ""
        rotation = f", rotation {self.rotation}" if self.rotation else ""
        return f"item {self.item!r} of {self.task_set}{padding}{rotation}"


class Item(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """An item at one padding and one rotation."""

    task_set: str
    id: str
    padding: int = 0
    rotation: int = 0
    """How many options were moved from the front to the back."""
    type: ItemType = "choice"
    text: str
    question: str
    options: Options
    label: str
    """The right answer."""
    tokens: int | None = None
    """The length of `text` in cl100k_base tokens, in task sets that are padded."""
    extra: dict[str, str] = {}
    """The task file's other columns."""

    @property
    def key(self) -> Key:
        return Key(self.task_set, self.id, self.padding, self.rotation)

    def rotated(self, by: int) -> "Item":
        options = list(self.options.items())
        return structs.replace(self, rotation=by, options=dict(options[by:] + options[:by]))
