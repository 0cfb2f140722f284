"""Filling a prompt's placeholders from an item."""

import json
import re
from collections.abc import Callable
from functools import cache

from toolkit.protocols.documents import Document
from toolkit.study.item import Item

QUESTION_NAME = "answer"


def systemone_questions(item: Item, instructions: str) -> Document:
    if item.type == "yes-no":
        return {QUESTION_NAME: {"type": "noul", "instructions": instructions}}
    choice = {"type": "choice", "instructions": instructions, "criteria": item.options}
    return {QUESTION_NAME: choice}


def _option_lines(item: Item) -> str:
    options = item.options.items()
    return "\n".join([f"{label}: {meaning}" if meaning else label for label, meaning in options])


PLACEHOLDERS: dict[str, Callable[[Item], str]] = {
    "text": lambda item: item.text,
    "question": lambda item: item.question,
    "options": _option_lines,
    "questions": lambda item: json.dumps(
        systemone_questions(item, item.question), ensure_ascii=False
    ),
}


def fill(template: str, item: Item) -> str:
    """One pass, so braces in an item's own text are left alone."""
    text, rest = _split(template)
    for name, following in rest:
        text += PLACEHOLDERS[name](item) + following
    return text


@cache
def _split(template: str) -> tuple[str, list[tuple[str, str]]]:
    """The opening text, then each placeholder with the text that follows it."""
    opening, *rest = re.split(r"\{(" + "|".join(PLACEHOLDERS) + r")\}", template)
    return opening, list(zip(rest[::2], rest[1::2]))
