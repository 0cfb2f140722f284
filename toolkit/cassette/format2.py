"""The lines that format 2 adds, for what one text with one question can't hold.

Later formats use them too, and add only fields that are left out when unset.
"""

from typing import Annotated

from msgspec import Meta, Struct

from toolkit.cassette.blobs import Blob, Blobs
from toolkit.protocols.reading import Status
from toolkit.study.item import (
    MAX_TOTAL_COUNT,
    Answered,
    Content,
    Item,
    Key,
    Options,
    Question,
    State,
)
from toolkit.study.question_types import QuestionType


class StoredQuestion(Struct, kw_only=True, omit_defaults=True, gc=False):
    name: str
    type: QuestionType
    question: Content
    options: Annotated[Options, Meta(min_length=1)]
    gold: str | None
    picked_gold: str | None = None
    ratings: dict[str, str] = {}


class QuestionsLine(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A line of items.jsonl."""

    task_set: str
    id: str
    padding: int = 0
    position: str = ""
    state: str | Blob
    json: bool = False
    tokens: int | None = None
    questions: Annotated[list[StoredQuestion], Meta(min_length=1)]
    extra: dict[str, str] = {}
    cluster: str | None = None
    count: Annotated[int, Meta(ge=1, le=MAX_TOTAL_COUNT)] = 1
    swapped: str | Blob | None = None
    answered: dict[str, Answered] = {}
    call_columns: dict[str, str] = {}

    def to_item(self, blobs: Blobs) -> Item:
        text = blobs.text(self.state) if isinstance(self.state, Blob) else self.state
        swapped = blobs.text(self.swapped) if isinstance(self.swapped, Blob) else self.swapped
        return Item(
            task_set=self.task_set,
            id=self.id,
            padding=self.padding,
            position=self.position,
            state=State(text, self.tokens, self.json),
            questions=tuple(
                Question(
                    name=q.name,
                    type=q.type,
                    text=q.question,
                    options=q.options,
                    gold=q.gold,
                    picked_gold=q.picked_gold,
                    ratings=q.ratings,
                )
                for q in self.questions
            ),
            extra=self.extra,
            cluster=self.cluster,
            count=self.count,
            swapped=None if swapped is None else State(swapped, None, self.json),
            answered=self.answered,
            call_columns=self.call_columns,
        )


class StoredAnswer(Struct, omit_defaults=True, gc=False):
    status: Status
    choice: str | None
    probabilities: dict[str, float] | None
    first_attempt_correct: bool | None
    confidence: float | None = None
    """The choice's probability, stored only where there is no vector."""


class AnswersLine(Struct, kw_only=True):
    """A line of an import's outcomes.jsonl."""

    model: str
    run: int
    key: Key
    answers: list[StoredAnswer]
    attempts: int | None
    cost_usd: float | None
    cost_all_usd: float | None
    unpriced_attempts: int
    latency_s: float | None
    latency_all_s: float | None
    input_tokens: int | None
