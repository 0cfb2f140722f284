"""What a file, a data set or a generator yields, before sampling and padding."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from toolkit.stats.dice import Dice
from toolkit.study.item import Answered, Content, Position, Question, State
from toolkit.study.question_types import QuestionType


class Draft(Struct, frozen=True, kw_only=True):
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
    place: str = ""
    """In its file, such as 'line 7'."""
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
        """Of the first question, by which drafts are balanced. Empty if it is unknown."""
        return self.questions[0].gold or ""

    def reworded(self, wording: Callable[[Content], Content]) -> "Draft":
        questions = tuple(replace(one, text=wording(one.text)) for one in self.questions)
        return replace(self, questions=questions)


LookAlike = Callable[[Draft, Dice], Iterator[str]]
"""Endless lines that resemble a draft's text and never bear on its answer."""


class Source(NamedTuple):
    drafts: list[Draft]
    type: QuestionType | None
    """None where each question has its own."""
    look_alike: LookAlike | None = None
    """None where a question does not name its own target. Padding then tags the target, and
    takes its look-alikes from the drafts that were not sampled."""
    pad_with: Literal["look-alike", "filler"] = "look-alike"
    position: Position = "middle"
    credit: str | None = None
    notes: Sequence[str] = ()
