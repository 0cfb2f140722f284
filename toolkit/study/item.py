"""The item: one state, and the questions that one request asks about it."""

from typing import Literal, NamedTuple

from msgspec import Struct, structs

QuestionType = Literal["choice", "yes-no"]
Options = dict[str, str | None]
"""Labels in the order in which they are asked, each with its description if it has one."""

SOLE_QUESTION = "answer"
"""The name of an item's question where the study gives it none."""
YES, NO = "yes", "no"
YES_NO: Options = {YES: None, NO: None}
TOLERANCE_TOKENS = 5
"""How far a padded state may be from its length. Stored warnings depend on it."""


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


class State(Struct, frozen=True, gc=False):
    """What the model reads."""

    text: str
    tokens: int | None = None
    """Its length in cl100k_base tokens, in task sets that are padded."""


class Question(Struct, frozen=True, kw_only=True, gc=False):
    name: str = SOLE_QUESTION
    type: QuestionType = "choice"
    text: str
    options: Options
    gold: str | None = None
    """The right answer, if it is known."""

    def is_right(self, choice: str | None) -> bool | None:
        """None where the gold is unknown. A failure has no choice, which must not equal that."""
        return None if self.gold is None else choice == self.gold

    def rotated(self, by: int) -> "Question":
        options = list(self.options.items())
        return structs.replace(self, options=dict(options[by:] + options[:by]))


class Item(Struct, frozen=True, kw_only=True, gc=False):
    """An item at one padding and one rotation."""

    task_set: str
    id: str
    padding: int = 0
    rotation: int = 0
    """How many options were moved from the front to the back."""
    state: State
    questions: tuple[Question, ...]
    extra: dict[str, str] = {}
    """The task file's other columns."""

    @property
    def key(self) -> Key:
        return Key(self.task_set, self.id, self.padding, self.rotation)

    @property
    def most_options(self) -> int:
        return max(len(question.options) for question in self.questions)

    def rotated(self, by: int) -> "Item":
        questions = tuple(question.rotated(by) for question in self.questions)
        return structs.replace(self, rotation=by, questions=questions)
