"""The state and the questions in a request to a decision API."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from toolkit.protocols.documents import Document
from toolkit.study.item import NO, YES, Content, Options
from toolkit.study.schema import NamedQuestion
from toolkit.traffic.conversations import NotTextError


class _SystemOneQuestion(Struct):
    type: Literal["choice", "noul", "score"]
    instructions: Content | None = None
    criteria: Options | list[Content] | None = None


class _OpenAIOption(Struct):
    value: str | bool | int | None = None
    label: str | None = None
    description: str | None = None


class _OpenAIQuestion(Struct):
    type: Literal["choice", "predicate", "score"]
    instructions: Any = None
    name: str | None = None
    choices: list[_OpenAIOption] = []
    levels: list[_OpenAIOption] = []


def state_in(request: Document) -> Content:
    if "state" in request:
        state: Content = msgspec.convert(request["state"], Content)
        return state
    state_input = request["input"]
    if isinstance(state_input, list) and len(state_input) == 1 and "content" in state_input[0]:
        state_input = state_input[0]["content"]
    return _content(state_input)


def questions_in(request: Document) -> dict[str, NamedQuestion]:
    raw = request["questions"]
    if isinstance(raw, dict):
        named = msgspec.convert(raw, dict[str, _SystemOneQuestion])
        return {name: _from_systemone(name, question) for name, question in named.items()}
    listed = msgspec.convert(raw, list[_OpenAIQuestion])
    names = [question.name or f"question_{number}" for number, question in enumerate(listed, 1)]
    return {name: _from_openai(name, question) for name, question in zip(names, listed)}


def _from_systemone(name: str, question: _SystemOneQuestion) -> NamedQuestion:
    text, criteria = question.instructions or name, question.criteria or {}
    if question.type == "score":
        levels: Options = {str(number): level for number, level in enumerate(criteria, 1)}
        return NamedQuestion(question=text, type="score", options=levels)
    if isinstance(criteria, list):
        raise ValueError(name)
    if question.type == "choice":
        return NamedQuestion(question=text, options=criteria)
    meanings = {
        label: criteria.get(word) or criteria.get(f"{word}_description")
        for label, word in ((YES, "true"), (NO, "false"))
    }
    return NamedQuestion(question=text, type="yes-no", options=meanings)


def _from_openai(name: str, question: _OpenAIQuestion) -> NamedQuestion:
    text = _content(question.instructions or name)
    options: Options = {
        str(option.label or option.value): option.description
        for option in question.choices or question.levels
    }
    if question.type == "predicate" or {
        option.value for option in question.choices if type(option.value) is bool
    }:
        meanings = {YES: options.get("True"), NO: options.get("False")}
        return NamedQuestion(question=text, type="yes-no", options=meanings)
    return NamedQuestion(question=text, type=question.type, options=options)


def _content(value: Any) -> Content:
    """Read a string, or a list of parts that are each a text or a JSON value."""
    if isinstance(value, list):
        parts = msgspec.convert(value, list[Document])
        if any("text" not in part and part.get("type") != "input_json" for part in parts):
            raise NotTextError
        values = [part["text"] if "text" in part else part["data"] for part in parts]
        value = values[0] if len(values) == 1 else values
    content: Content = msgspec.convert(value, Content)
    return content
