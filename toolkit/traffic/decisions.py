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


class _Listed(Struct):
    value: str | bool | int | None = None
    label: str | None = None
    description: str | None = None


class _OpenAIQuestion(Struct):
    type: Literal["choice", "predicate", "score"]
    instructions: Any = None
    name: str | None = None
    choices: list[_Listed] = []
    levels: list[_Listed] = []


def state_in(request: Document) -> Content:
    if "state" in request:
        state: Content = msgspec.convert(request["state"], Content)
        return state
    given = request["input"]
    if isinstance(given, list) and len(given) == 1 and "content" in given[0]:
        given = given[0]["content"]
    return _content(given)


def questions_in(request: Document) -> dict[str, NamedQuestion]:
    given = request["questions"]
    if isinstance(given, dict):
        named = msgspec.convert(given, dict[str, _SystemOneQuestion])
        return {name: _from_systemone(name, one) for name, one in named.items()}
    listed = msgspec.convert(given, list[_OpenAIQuestion])
    names = [one.name or f"question_{number}" for number, one in enumerate(listed, 1)]
    return {name: _from_openai(name, one) for name, one in zip(names, listed)}


def _from_systemone(name: str, one: _SystemOneQuestion) -> NamedQuestion:
    text, given = one.instructions or name, one.criteria or {}
    if one.type == "score":
        levels: Options = {str(number): level for number, level in enumerate(given, 1)}
        return NamedQuestion(question=text, type="score", options=levels)
    if isinstance(given, list):
        raise ValueError(name)
    if one.type == "choice":
        return NamedQuestion(question=text, options=given)
    meanings = {
        label: given.get(word) or given.get(f"{word}_description")
        for label, word in ((YES, "true"), (NO, "false"))
    }
    return NamedQuestion(question=text, type="yes-no", options=meanings)


def _from_openai(name: str, one: _OpenAIQuestion) -> NamedQuestion:
    text = _content(one.instructions or name)
    options: Options = {str(o.label or o.value): o.description for o in one.choices or one.levels}
    if one.type == "predicate" or {o.value for o in one.choices if type(o.value) is bool}:
        meanings = {YES: options.get("True"), NO: options.get("False")}
        return NamedQuestion(question=text, type="yes-no", options=meanings)
    return NamedQuestion(question=text, type=one.type, options=options)


def _content(given: Any) -> Content:
    """Read a string, or a list of parts that are each a text or a JSON value."""
    if isinstance(given, list):
        parts = msgspec.convert(given, list[Document])
        if any("text" not in part and part.get("type") != "input_json" for part in parts):
            raise NotTextError
        values = [part["text"] if "text" in part else part["data"] for part in parts]
        given = values[0] if len(values) == 1 else values
    content: Content = msgspec.convert(given, Content)
    return content
