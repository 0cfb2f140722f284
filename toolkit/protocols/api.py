"""What a module must provide to speak an API."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import structs

from toolkit.protocols.documents import Document
from toolkit.protocols.reading import Answers, Usage
from toolkit.protocols.usage import read_usage
from toolkit.study.item import Item
from toolkit.study.load import merged
from toolkit.study.schema import Model, Scoring

CHAT_KEYS = (
    *("effort", "max_tokens", "reply", "system"),
    *("prompt_for_questions", "answer_field", "schema_bounds"),
)
"""The keys of a model that every chat API takes."""


class Api(NamedTuple):
    """The functions and settings with which one API's requests are built and its replies read."""

    request: Callable[[Item, Model], Document]
    """Builds the body, before `model.body` is merged in. Replay rebuilds it, so it can't change."""
    read: Callable[[Document, Item, Model, Scoring], Answers | None]
    """Returns the answers in a successful reply, or None if it is no reply of this API."""
    keys: tuple[str, ...] = ()
    """The optional model keys that this API accepts. Keys that every API accepts aren't listed."""
    resolve: Callable[[Model], Model] = lambda model: model
    """Turns those keys into fields of `body`. The manifest freezes the result, so it may change."""
    setting_problems: Callable[[Model], Iterable[str]] = lambda model: ()
    """Says which of a resolved model's settings would be rejected, and what to write instead."""
    item_problems: Callable[[Item, Model], Iterable[str]] = lambda item, model: ()
    """Says why an item would be rejected, in words that follow the item's name in a sentence."""
    usage: Callable[[Document], Usage] = read_usage
    probabilities_optional: bool = False
    """Whether a decision model of this API may answer with a label alone."""
    text_of: Callable[[Document, Model], str] | None = None
    """Returns what the model wrote. An API that has this is a chat API."""
    logprobs_of: Callable[[Document], object] = lambda reply: None
    """Returns a reply's list of tokens, in OpenAI's form."""
    messages_field: str = "messages"
    """The field of a chat request that holds the conversation."""


def model_id(model: Model) -> str:
    """Return the id that decides which settings a model takes.

    A deployment may have any name, so a recognised id in `served_as` wins over `model`.
    """
    known = (name for name in model.served_as if re.search(r"(gpt|claude|gemini)-|^o\d", name))
    return next(known, model.model or "")


def with_fields(model: Model, fields: Document) -> Model:
    """Add the fields that are not None to `body`. What the user wrote there wins."""
    set_fields = {name: value for name, value in fields.items() if value is not None}
    return structs.replace(model, body=merged(set_fields, model.body))
