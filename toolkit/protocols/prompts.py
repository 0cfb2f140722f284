"""Filling a prompt's placeholders from an item."""

import json
import re
from collections.abc import Callable
from functools import cache

from toolkit.protocols.documents import Document
from toolkit.protocols.systemone_questions import systemone_question
from toolkit.study.item import Content, Item, Question, as_text
from toolkit.study.schema import Model


def _option_lines(question: Question, bullet: str = "") -> str:
    options = question.options.items()
    return "\n".join(
        [f"{bullet}{label}: {as_text(m)}" if m else bullet + label for label, m in options]
    )


def _as_json(item: Item) -> str:
    questions = {one.name: systemone_question(one, one.text) for one in item.questions}
    return json.dumps(questions, ensure_ascii=False)


def _as_list(item: Item) -> str:
    """For a reply in labels, which System One's form leaves out for all but a choice."""
    return "\n\n".join(
        f"{one.name}: {as_text(one.text)}{' (levels, lowest first)' * one.traits.has_levels}\n"
        + _option_lines(one, "- ")
        for one in item.questions
    )


PLACEHOLDERS: dict[str, Callable[[Item, Question], str]] = {
    "text": lambda item, _: item.state.text,
    "question": lambda _, question: as_text(question.text),
    "options": lambda _, question: _option_lines(question),
    "questions": lambda item, _: _as_json(item),
}
_FOR_LABELS = PLACEHOLDERS | {"questions": lambda item, _: _as_list(item)}


def fill(
    template: str, item: Item, question: Question | None = None, *, in_labels: bool = False
) -> str:
    """For `question`, or else the first. One pass, so braces in an item's text are left alone."""
    text, rest = _split(template)
    question = question or item.questions[0]
    for name, following in rest:
        text += (_FOR_LABELS if in_labels else PLACEHOLDERS)[name](item, question) + following
    return text


def conversation(item: Item, model: Model, field: str = "messages") -> tuple[str, list[Document]]:
    """A chat model's system message, and the messages that follow it."""
    named = item.has_named_questions
    prompt = (named and model.prompt_for_questions) or model.prompt or ""
    in_labels = model.reply != "systemone" and (named or item.questions[0].traits.has_levels)
    system = fill(model.system, item, in_labels=in_labels) if model.system else ""
    asked = {"role": "user", "content": fill(prompt, item, in_labels=in_labels)}
    return system, [*earlier_messages(model, field), asked]


def earlier_messages(model: Model, field: str) -> list[Document]:
    """A request of the user's own may open with examples, in that field of its body."""
    return model.body.get(field, []) if model.reply == "text" else []


def state_content(prompt: str | None, item: Item) -> Content:
    """JSON stays JSON, unless the prompt puts words around it."""
    return item.state.content if prompt == "{text}" else fill(prompt or "", item)


def instructions_content(instructions: str, item: Item, question: Question) -> Content:
    return question.text if instructions == "{question}" else fill(instructions, item, question)


@cache
def _split(template: str) -> tuple[str, list[tuple[str, str]]]:
    """The opening text, then each placeholder with the text that follows it."""
    opening, *rest = re.split(r"\{(" + "|".join(PLACEHOLDERS) + r")\}", template)
    return opening, list(zip(rest[::2], rest[1::2]))
