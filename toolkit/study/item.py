"""The item: one state, and the questions that one request asks about it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from toolkit.study.question_types import QuestionType, Traits, traits_of

Position = Literal["start", "middle", "end", "spread"]
Content = str | dict[str, Any] | list[Any]
"""Words for a model to read, as text or as JSON."""
Options = dict[str, Content | None]
"""Labels in the order in which they are asked, each with its description if it has one."""

SOLE_QUESTION = "answer"
"""The name of an item's question where the study gives it none."""
YES, NO = "yes", "no"
YES_NO: Options = {YES: None, NO: None}
CHARS_PER_TOKEN = 4
MOST_COUNTED = 1_000_000
"""The most that a task set's counts may add up to, since scoring works on each occurrence."""
TOLERANCE_TOKENS = 5
"""How far a padded state may be from its length. Stored warnings depend on it."""


def as_text(content: Content) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)
    elif isinstance(value, str):
        yield value


def most_given(labels: Iterable[str]) -> list[str]:
    """Return the label that is given most often, or those that tie for it."""
    counts = Counter(labels)
    return [label for label, times in counts.items() if times == max(counts.values())]


def majority(labels: Iterable[str]) -> str | None:
    """Return the label that is given most often. A tie has none."""
    return leaders[0] if len(leaders := most_given(labels)) == 1 else None


def type_from_options(options: Options) -> QuestionType:
    """Return the type of an imported question that states none."""
    return "yes-no" if options.keys() == YES_NO.keys() else "choice"


class Key(NamedTuple):
    """One way of asking one item. With the attempt, this is the key of an exchange."""

    task_set: str
    item: str
    padding: int = 0
    rotation: int = 0
    position: str = ""

    @property
    def unrotated(self) -> "Key":
        return self._replace(rotation=0) if self.rotation else self

    def __str__(self) -> str:
        padding = f", padding {self.padding}" if self.padding else ""
        rotation = f", rotation {self.rotation}" if self.rotation else ""
        position = f", position {self.position}" if self.position else ""
        return f"item {self.item!r} of {self.task_set}{padding}{position}{rotation}"


class State(Struct, frozen=True, gc=False):
    """What the model reads.

    Only code that builds, stores, sends or shows a state reads `text` and `content`. All else
    asks for one of the other properties, so that a new kind of state changes few files.
    """

    text: str
    tokens: int | None = None
    """In task sets that are padded: its length, or its text field's, in cl100k_base tokens."""
    is_json: bool = False
    """Whether `text` is a JSON object or list, to be sent as that where an API can take it."""

    @classmethod
    def of(cls, content: Content, tokens: int | None = None) -> "State":
        return cls(as_text(content), tokens, not isinstance(content, str))

    @property
    def content(self) -> Content:
        content: Content = json.loads(self.text) if self.is_json else self.text
        return content

    @property
    def strings(self) -> list[str]:
        """Its words: the text, or each string in its JSON."""
        return list(strings_in(self.content))

    @property
    def identity(self) -> str:
        """A value that only the same state shares. It is empty where an import gave no text."""
        return self.text

    @property
    def chars(self) -> int:
        return len(self.text)

    @property
    def rough_tokens(self) -> int:
        return self.tokens or self.chars // CHARS_PER_TOKEN


class Question(Struct, frozen=True, kw_only=True, gc=False):
    name: str = SOLE_QUESTION
    type: QuestionType = "choice"
    text: Content
    options: Options
    """A score's are its levels, lowest first."""
    gold: str | None = None
    """The right answer, if it is known."""
    picked_gold: str | None = None
    """The same, where it was sought because models disagree. Such items are no fair sample."""
    ratings: dict[str, str] = {}
    """Each rater's label."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.type)

    @property
    def levels(self) -> list[str]:
        """Its levels, lowest first. A type whose options have no rank has none."""
        return list(self.options) if self.traits.has_levels else []

    @property
    def any_gold(self) -> str | None:
        return self.picked_gold if self.gold is None else self.gold

    def is_right(self, choice: str | None) -> bool | None:
        """None where the gold is unknown. A failure has no choice, which must not equal that."""
        return None if self.gold is None else choice == self.gold

    def rotated(self, by: int) -> "Question":
        options = list(self.options.items())
        return structs.replace(self, options=dict(options[by:] + options[:by]))

    def other_of_the_pair(self, label: str) -> str:
        """Exchange the first two options, which stand for a pair's candidates."""
        first, second, *_ = self.options
        return {first: second, second: first}.get(label, label)


class GivenAnswer(Struct, frozen=True, omit_defaults=True, gc=False):
    """An answer that the task file holds."""

    choice: str | None = None
    """None if its cell names no option."""
    probabilities: dict[str, float] | None = None
    confidence: float | None = None
    """The choice's probability, where the others' are unknown."""
    is_empty: bool = False


class Answered(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the task file holds of one model for one item."""

    answers: tuple[GivenAnswer, ...]
    cost_usd: float | None = None
    latency_s: float | None = None


class Item(Struct, frozen=True, kw_only=True, gc=False):
    """An item at one padding, position and rotation."""

    task_set: str
    id: str
    padding: int = 0
    rotation: int = 0
    """How many options were moved from the front to the back. A swapped pair has 1."""
    position: str = ""
    """Where the task stands in its padding, if its task set has several positions."""
    state: State
    questions: tuple[Question, ...]
    extra: dict[str, str] = {}
    """The task file's other columns."""
    cluster: str | None = None
    """The source that it shares with other items, such as a conversation."""
    count: int = 1
    """How many times it occurred in a random sample."""
    swapped: State | None = None
    """In a pair: the state with the two candidates exchanged."""
    answered: dict[str, Answered] = {}
    """By model, for those whose service is `column`."""
    call_columns: dict[str, str] = {}
    """The cells that models name as `request` or `captured`."""

    @property
    def key(self) -> Key:
        # As Key(...), in half the time.
        return tuple.__new__(
            Key, (self.task_set, self.id, self.padding, self.rotation, self.position)
        )

    @property
    def has_named_questions(self) -> bool:
        return len(self.questions) > 1 or self.questions[0].name != SOLE_QUESTION

    @property
    def most_options(self) -> int:
        """The number of options in the widest of its questions that can be rotated."""
        return max((len(q.options) for q in self.questions if q.traits.can_rotate), default=1)

    @property
    def question_strings(self) -> list[str]:
        """The words of its questions, with their labels and descriptions."""
        return list(strings_in([[q.text, list(q.options), q.options] for q in self.questions]))

    def rotated(self, by: int) -> "Item":
        """Rotate its widest choice by `by` options, and narrower ones in proportion, rounded up."""
        questions = tuple(
            q.rotated(-(-by * len(q.options) // self.most_options)) if q.traits.can_rotate else q
            for q in self.questions
        )
        return structs.replace(self, rotation=by, questions=questions)

    def as_swapped(self, state: State) -> "Item":
        """Return the pair as it is asked the second time, when the other label is right."""
        questions = tuple(
            structs.replace(
                q,
                gold=q.gold and q.other_of_the_pair(q.gold),
                picked_gold=q.picked_gold and q.other_of_the_pair(q.picked_gold),
            )
            for q in self.questions
        )
        return structs.replace(self, rotation=1, state=state, questions=questions)


def label_counts(items: Iterable[Item]) -> tuple[int, int]:
    """The labels that accuracy may rest on, and the picked ones. Paddings share their labels."""
    asked = {(i.task_set, i.id, q.name): q for i in items for q in i.questions}.values()
    fair = sum(question.gold is not None for question in asked)
    return fair, sum(question.any_gold is not None for question in asked) - fair
