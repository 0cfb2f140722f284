"""What a file, a data set or a generator yields, before sampling and padding."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from toolkit.stats.dice import Dice
from toolkit.study.item import Answered, Content, Position, Question, State
from toolkit.study.question_types import QuestionType


class Draft(Struct, frozen=True, kw_only=True):
    """An item before sampling and padding."""

    id: str
    parts: list[str]
    """The text, in the pieces that padding may come between."""
    questions: tuple[Question, ...]
    extra: dict[str, str] = {}
    cluster: str | None = None
    count: int = 1
    swapped: State | None = None
    answered: dict[str, Answered] = {}
    call_columns: dict[str, str] = {}
    location: str = ""
    """Its location in its file, such as 'line 7'."""
    is_json: bool = False
    frame: Callable[[str], Content] | None = None
    """Makes a JSON state around the text, where the text is one field of it."""

    def state(self, text: str, tokens: int | None) -> State:
        return (
            State.of(self.frame(text), tokens) if self.frame else State(text, tokens, self.is_json)
        )

    @property
    def text(self) -> str:
        return "\n".join(self.parts)

    @property
    def gold(self) -> str:
        """The first question's gold, by which drafts are balanced. It is empty if unknown."""
        return self.questions[0].gold or ""

    def reworded(self, wording: Callable[[Content], Content]) -> "Draft":
        questions = tuple(
            replace(question, text=wording(question.text)) for question in self.questions
        )
        return replace(self, questions=questions)


LookAlike = Callable[[Draft, Dice], Iterator[str]]
"""A function that yields endless lines which resemble a draft but never affect its answer."""


class Source(NamedTuple):
    """A task set's drafts, with the defaults for padding them."""

    drafts: list[Draft]
    type: QuestionType | None
    """The type of all the questions, or None if each named question has its own."""
    look_alike: LookAlike | None = None
    """The maker of look-alike padding, or None if a question doesn't say which text it is about.

    Padding then tags the item's text, and takes look-alikes from drafts that were not sampled.
    """
    pad_with: Literal["look-alike", "filler"] = "look-alike"
    position: Position = "middle"
    credit: str | None = None
    notes: Sequence[str] = ()
