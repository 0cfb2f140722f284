"""Gemini's Decisions API. It answers as System One does, but takes text where that takes JSON."""

import re
from collections.abc import Iterator

from msgspec import structs

from toolkit.protocols import systemone
from toolkit.protocols.answers import REFUSED
from toolkit.protocols.api import Api
from toolkit.protocols.documents import Document, child, integer_amount
from toolkit.protocols.prompts import fill
from toolkit.protocols.reading import Answers, Usage
from toolkit.protocols.usage import read_usage
from toolkit.study.item import NO, YES, Item, Question, as_text
from toolkit.study.schema import Model, Scoring

_DESCRIPTION_FIELDS = {YES: "true_description", NO: "false_description"}


def request(item: Item, model: Model) -> Document:
    return {
        "model": model.model,
        "input": fill(model.prompt or "", item),
        "questions": {
            question.name: _question(question, fill(model.instructions, item, question))
            for question in item.questions
        },
    }


def _question(question: Question, instructions: str) -> Document:
    meanings = {label: as_text(meaning or "") for label, meaning in question.options.items()}
    match question.type:
        case "choice":
            return {"type": "choice", "instructions": instructions, "criteria": meanings}
        case "score":
            levels = [meaning or label for label, meaning in meanings.items()]
            return {"type": "score", "instructions": instructions, "criteria": levels}
        case "yes-no":
            descriptions = {
                _DESCRIPTION_FIELDS[label]: text for label, text in meanings.items() if text
            }
            criteria = {"criteria": descriptions} if descriptions else {}
            return {"type": "noul", "instructions": instructions} | criteria


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if child(reply, "prompt_feedback").get("block_reason"):
        return (REFUSED,) * len(item.questions)
    return systemone.read(reply, item, model, scoring)


def _usage(reply: Document) -> Usage:
    usage = child(reply, "usage")
    return structs.replace(
        read_usage(reply),  # This keeps a cost that a gateway states.
        input_tokens=integer_amount(usage.get("total_input_tokens")),
        # Google's JSON may leave out a count of 0.
        output_tokens=integer_amount(usage.get("total_output_tokens", 0)) if usage else None,
        cached_tokens=integer_amount(usage.get("total_cached_tokens")),
    )


def with_key_header(model: Model) -> Model:
    """Send the key in Google's header, unless the study names another."""
    is_default = model.key_header == "Authorization"
    return structs.replace(model, key_header="x-goog-api-key") if is_default else model


def _item_problems(item: Item, model: Model) -> Iterator[str]:
    for label in (label for q in item.questions if q.traits.can_rotate for label in q.options):
        if re.search(r"^\s|\s$|[\x00-\x1f\x7f-\x9f]", label):
            yield (
                f"has the option {label!r}, and {model.name} takes no label with outer spaces or "
                "control characters. Rename it."
            )


API = Api(request, read, resolve=with_key_header, item_problems=_item_problems, usage=_usage)
