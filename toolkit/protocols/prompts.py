"""Filling a prompt's placeholders from an item."""

import json
import re
from collections.abc import Callable
from functools import cache

from toolkit.protocols.documents import Document
from toolkit.study.item import Item, Question


def systemone_question(question: Question, instructions: str) -> Document:
    if question.type == "yes-no":
        return {"type": "noul", "instructions": instructions}
    return {"type": "choice", "instructions": instructions, "criteria": question.options}


def _option_lines(question: Question) -> str:
    options = question.options.items()
    return "\n".join([f"{label}: {meaning}" if meaning else label for label, meaning in options])


def _as_json(item: Item) -> str:
    questions = {one.name: systemone_question(one, one.text) for one in item.questions}
    return json.dumps(questions, ensure_ascii=False)


PLACEHOLDERS: dict[str, Callable[[Item, Question], str]] = {
    "text": lambda item, _: item.state.text,
    "question": lambda _, question: question.text,
    "options": lambda _, question: _option_lines(question),
    "questions": lambda item, _: _as_json(item),
}


def fill(template: str, item: Item, question: Question | None = None) -> str:
    """For `question`, or else the first. One pass, so braces in an item's text are left alone."""
    text, rest = _split(template)
    question = question or item.questions[0]
    for name, following in rest:
        text += PLACEHOLDERS[name](item, question) + following
    return text


@cache
def _split(template: str) -> tuple[str, list[tuple[str, str]]]:
    """The opening text, then each placeholder with the text that follows it."""
    opening, *rest = re.split(r"\{(" + "|".join(PLACEHOLDERS) + r")\}", template)
    return opening, list(zip(rest[::2], rest[1::2]))
