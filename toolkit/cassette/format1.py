"""Format 1 as it is stored, and its conversion to the current types.

Recordings in this format are released, so only the conversion may change.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from toolkit.cassette.blobs import Blob, Blobs
from toolkit.protocols.reading import Status
from toolkit.study.item import Item, Key, Options, Question, State


class ItemLine(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A line of items.jsonl: one text with one question. Later formats keep it for such items."""

    task_set: str
    id: str
    padding: int = 0
    type: Literal["choice", "yes-no"] = "choice"
    text: str | Blob
    question: str
    options: dict[str, str | None]
    label: str
    tokens: int | None = None
    extra: dict[str, str] = {}

    def to_item(self, blobs: Blobs) -> Item:
        text = blobs.text(self.text) if isinstance(self.text, Blob) else self.text
        options: Options = dict(self.options)
        asked = Question(type=self.type, text=self.question, options=options, gold=self.label)
        return Item(
            task_set=self.task_set,
            id=self.id,
            padding=self.padding,
            state=State(text, self.tokens),
            questions=(asked,),
            extra=self.extra,
        )


class FlatOutcome(Struct, kw_only=True, gc=False):
    status: Status
    choice: str | None = None
    probabilities: dict[str, float] | None = None
    attempts: int | None = None
    first_attempt_correct: bool | None = None
    cost_usd: float | None = None
    cost_all_usd: float | None = None
    unpriced_attempts: int = 0
    latency_s: float | None = None
    latency_all_s: float | None = None
    input_tokens: int | None = None


class OutcomeLine(Struct):
    """A line of an import's outcomes.jsonl."""

    model: str
    run: int
    key: Key
    outcome: FlatOutcome


class _TaskSet(Struct):
    name: str
    file: str | None = None
    dataset: str | None = None
    generator: str | None = None
    question: str | None = None
    options: dict[str, str | None] | list[str] | None = None
    type: str | None = None
    columns: dict[str, str] = {}
    sheet: str | None = None
    size: int | None = None
    balanced: bool = False
    settings: dict[str, int | bool | str] = {}
    padding: list[int] = field(default_factory=lambda: [0])
    pad_with: str | None = None
    position: str | None = None
    tag_unpadded: bool = False
    rotations: int = 1
    credit: str | None = None


class _Model(Struct):
    name: str
    service: str | None = None
    model: str | None = None
    title: str | None = None
    group: str | None = None
    runs: int = 1
    url: str | None = None
    key_env: str | None = None
    key_header: str = "Authorization"
    headers: dict[str, str] = {}
    price: dict[str, float | None] | None = None
    provider: str | None = None
    served_as: list[str] = []
    effort: str | None = None
    thinking: bool | None = None
    max_tokens: int | None = None
    max_tokens_field: str = "max_tokens"
    reply: str = "label"
    system: str | None = None
    prompt: str | None = None
    instructions: str = "{question}"
    body: dict[str, Any] = {}
    max_options: int | None = None
    revision: str | None = None
    reads: str = "whole"
    concurrency: int | None = None
    requests_per_minute: float | None = None


class _Study(Struct):
    """Format 1's study. Its plain tables were always written whole, so they need no defaults."""

    title: str
    description: str
    seed: int
    tasks: list[_TaskSet]
    models: list[_Model]
    record: dict[str, Any]
    scoring: dict[str, Any]
    families: list[dict[str, Any]]
    subsets: list[dict[str, Any]]
    pools: list[dict[str, Any]]
    recommend: dict[str, Any]


def upgraded_study(stored: object) -> object:
    """Return a format 1 study under the current keys.

    That format put bounds on every probability in a schema, which is now `schema_bounds`.
    """
    study = msgspec.to_builtins(msgspec.convert(stored, _Study))
    for model in study["models"]:
        model["schema_bounds"] = model["reply"] != "label"
    return study
