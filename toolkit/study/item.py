"""The item: one state, and the questions that one request asks about it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from toolkit.study.question_types import DEFAULT_TYPE, QuestionType, Traits, traits_of

Position = Literal["start", "middle", "end", "spread"]
Content = str | dict[str, Any] | list[Any]
"""Something for a model to read, as text or as JSON."""
Options = dict[str, Content | None]
"""Labels in the order in which they are asked, each with its description if it has one."""

SOLE_QUESTION = "answer"
"""The name of an item's question where the study gives it none."""
YES, NO = "yes", "no"
YES_NO: Options = {YES: None, NO: None}
CHARS_PER_TOKEN = 4
"""A rough figure, for estimates where no tokens were counted."""
MAX_TOTAL_COUNT = 1_000_000
"""The most that a task set's counts may add up to, since scoring works on each occurrence."""
TOLERANCE_TOKENS = 5
"""How far a padded state may be from its length. Stored warnings depend on it."""


def as_text(content: Content) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def strings_in(value: object) -> Iterator[str]:
    """Yield each string in a JSON value, at any depth, but not the keys."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)
    elif isinstance(value, str):
        yield value


def commonest_labels(labels: Iterable[str]) -> list[str]:
    """Return the label that is given most often, or those that tie for it."""
    counts = Counter(labels)
    most = max(counts.values(), default=0)
    return [label for label, times in counts.items() if times == most]


def majority(labels: Iterable[str]) -> str | None:
    """Return the label that is given most often. A tie has none."""
    return leaders[0] if len(leaders := commonest_labels(labels)) == 1 else None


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
        """The key of the same item with its options in their original order."""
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
    """Its length in cl100k_base tokens, or its text field's. Only padded task sets have one."""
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
        """The text, or each string in its JSON."""
        return list(strings_in(self.content))

    @property
    def searchable_text(self) -> str:
        """The text that a server gets, as one string to search or measure."""
        return self.text

    @property
    def identity(self) -> str:
        """A value that is equal only for equal states. It is empty if an import gave no text."""
        return self.text

    @property
    def chars(self) -> int:
        return len(self.text)

    @property
    def rough_tokens(self) -> int:
        """Its length in tokens, estimated from its characters if they were not counted."""
        return self.tokens or self.chars // CHARS_PER_TOKEN


class Question(Struct, frozen=True, kw_only=True, gc=False):
    """One question about a state, with its options and what is known of its answer."""

    name: str = SOLE_QUESTION
    type: QuestionType = DEFAULT_TYPE
    text: Content
    options: Options
    """Its options. Those of a score are its levels, lowest first."""
    gold: str | None = None
    """The right answer, if it is known."""
    picked_gold: str | None = None
    """The right answer, if it was labelled because models disagree, which makes no fair sample."""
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
        """The right answer, whether or not the item was picked for labelling."""
        return self.picked_gold if self.gold is None else self.gold

    def is_right(self, choice: str | None) -> bool | None:
        """Return whether the choice is the gold, or None if the gold is unknown."""
        return None if self.gold is None else choice == self.gold

    def rotated(self, by: int) -> "Question":
        """Return the question with its first `by` options moved to the end."""
        options = list(self.options.items())
        return structs.replace(self, options=dict(options[by:] + options[:by]))

    def other_of_the_pair(self, label: str) -> str:
        """Return the other of the first two options, or any later option unchanged.

        The first two stand for a pair's candidates.
        """
        first, second, *_ = self.options
        return {first: second, second: first}.get(label, label)


class GivenAnswer(Struct, frozen=True, omit_defaults=True, gc=False):
    """An answer that the task file holds."""

    choice: str | None = None
    """The option that its cell names, if any."""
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
    """For a pair, the state with the two candidates exchanged."""
    answered: dict[str, Answered] = {}
    """The answers of each model whose service is `column`, by its name."""
    call_columns: dict[str, str] = {}
    """The cells that models name as `request` or `captured`."""

    @property
    def key(self) -> Key:
        # This equals Key(...), and takes half the time.
        return tuple.__new__(
            Key, (self.task_set, self.id, self.padding, self.rotation, self.position)
        )

    @property
    def has_named_questions(self) -> bool:
        return len(self.questions) > 1 or self.questions[0].name != SOLE_QUESTION

    @property
    def max_rotatable_options(self) -> int:
        """The number of options in the widest of its questions that can be rotated."""
        return max((len(q.options) for q in self.questions if q.traits.can_rotate), default=1)

    @property
    def question_strings(self) -> list[str]:
        """Every string in its questions, their labels and their descriptions."""
        return list(strings_in([[q.text, list(q.options), q.options] for q in self.questions]))

    def rotated(self, by: int) -> "Item":
        """Rotate its widest choice by `by` options, and narrower ones in proportion, rounded up."""
        questions = tuple(
            q.rotated(-(-by * len(q.options) // self.max_rotatable_options))
            if q.traits.can_rotate
            else q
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
    """Count the labels that accuracy may use, and the picked ones. Paddings count once."""
    asked = {(i.task_set, i.id, q.name): q for i in items for q in i.questions}.values()
    fair = sum(question.gold is not None for question in asked)
    return fair, sum(question.any_gold is not None for question in asked) - fair
