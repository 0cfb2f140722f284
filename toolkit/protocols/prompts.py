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
        [
            f"{bullet}{label}: {as_text(meaning)}" if meaning else bullet + label
            for label, meaning in options
        ]
    )


def _questions_as_json(item: Item) -> str:
    """Return the item's questions in System One's JSON form."""
    questions = {
        question.name: systemone_question(question, question.text) for question in item.questions
    }
    return json.dumps(questions, ensure_ascii=False)


def _questions_as_text(item: Item) -> str:
    """Return the item's questions as text, each with its labels.

    A reply in labels needs this form, since System One's shows the labels only of a choice.
    """
    blocks = []
    for question in item.questions:
        note = " (levels, lowest first)" if question.traits.has_levels else ""
        options = _option_lines(question, "- ")
        blocks.append(f"{question.name}: {as_text(question.text)}{note}\n{options}")
    return "\n\n".join(blocks)


PLACEHOLDERS: dict[str, Callable[[Item, Question], str]] = {
    "text": lambda item, _: item.state.text,
    "question": lambda _, question: as_text(question.text),
    "options": lambda _, question: _option_lines(question),
    "questions": lambda item, _: _questions_as_json(item),
}
_PLACEHOLDERS_FOR_LABELS = PLACEHOLDERS | {"questions": lambda item, _: _questions_as_text(item)}


def fill(
    template: str, item: Item, question: Question | None = None, *, in_labels: bool = False
) -> str:
    """Fill a template's placeholders for `question`, or else for the item's first question.

    It takes one pass, so braces in an item's text are left alone.
    """
    text, rest = _split(template)
    question = question or item.questions[0]
    for name, following in rest:
        text += (_PLACEHOLDERS_FOR_LABELS if in_labels else PLACEHOLDERS)[name](
            item, question
        ) + following
    return text


def conversation(item: Item, model: Model, field: str = "messages") -> tuple[str, list[Document]]:
    """Return a chat model's system message, and the messages that follow it."""
    has_names = item.has_named_questions
    prompt = (has_names and model.prompt_for_questions) or model.prompt or ""
    in_labels = model.reply != "systemone" and (has_names or item.questions[0].traits.has_levels)
    system = fill(model.system, item, in_labels=in_labels) if model.system else ""
    user_message = {"role": "user", "content": fill(prompt, item, in_labels=in_labels)}
    return system, [*earlier_messages(model, field), user_message]


def earlier_messages(model: Model, field: str) -> list[Document]:
    """Return the example messages that a user's own request has in that field of `body`."""
    return model.body.get(field, []) if model.reply == "text" else []


def state_content(prompt: str | None, item: Item) -> Content:
    """Return the state to send. JSON stays JSON, unless the prompt puts words around it."""
    return item.state.content if prompt == "{text}" else fill(prompt or "", item)


def instructions_content(instructions: str, item: Item, question: Question) -> Content:
    """Return the instructions to send. JSON stays JSON, unless they put words around it."""
    return question.text if instructions == "{question}" else fill(instructions, item, question)


@cache
def _split(template: str) -> tuple[str, list[tuple[str, str]]]:
    """Split a template into its opening text, and each placeholder with the text after it."""
    opening, *rest = re.split(r"\{(" + "|".join(PLACEHOLDERS) + r")\}", template)
    return opening, list(zip(rest[::2], rest[1::2]))
