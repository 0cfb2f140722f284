"""OpenAI-style chat completions, held to a strict JSON schema."""

import re

from toolkit.protocols.answers import choice_answer
from toolkit.protocols.documents import Document, child, first_child, parse_object
from toolkit.protocols.prompts import QUESTION_NAME, fill
from toolkit.protocols.reading import Reading
from toolkit.protocols.systemone import read_answers
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring

_PROBABILITY = {"type": "number", "minimum": 0, "maximum": 1}
_THINK_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINK_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)


def request(item: Item, model: Model) -> Document:
    messages = [{"role": "user", "content": fill(model.prompt or "", item)}]
    if model.system:
        messages.insert(0, {"role": "system", "content": fill(model.system, item)})
    schema = {"name": QUESTION_NAME, "strict": True, "schema": _reply_schema(item, model)}
    return {
        "model": model.model,
        "messages": messages,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }


def _reply_schema(item: Item, model: Model) -> Document:
    label = {"type": "string", "enum": list(item.options)}
    if model.reply == "label":
        return _object({QUESTION_NAME: label})
    vector = _object(dict.fromkeys(item.options, _PROBABILITY))
    if model.reply == "probabilities":
        return _object({QUESTION_NAME: label, "probabilities": vector})
    choice = {"choice": label, "probabilities": vector}
    answer = _object({"noul": _PROBABILITY} if item.type == "yes-no" else choice)
    return _object({"answers": _object({QUESTION_NAME: answer})})


def _object(properties: Document) -> Document:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Reading | None:
    if not (choice := first_child(reply, "choices")):
        return None
    message, finish = child(choice, "message"), choice.get("finish_reason")
    if message.get("refusal") or str(finish).startswith("content_filter"):
        return Reading("refused", cause="the model refused")
    if finish == "length":
        return Reading("truncated", cause="the output cap was reached")

    answer = _answer_object(_text_of(message.get("content")), scoring)
    if answer is None:
        return Reading("invalid", cause="the content is not a JSON object")
    if model.reply == "systemone":
        return read_answers(answer, item, scoring, stated=True)
    asked_for = {QUESTION_NAME} if model.reply == "label" else {QUESTION_NAME, "probabilities"}
    if scoring.parse == "strict" and not answer.keys() <= asked_for:
        return Reading("invalid", cause="the content has fields that were not asked for")
    vector = answer.get("probabilities") if model.reply == "probabilities" else None
    return choice_answer(answer.get(QUESTION_NAME), vector, item.options, scoring, stated=True)


def _text_of(content: object) -> str:
    """Content is a string, or a list of parts, of which thinking is no part of the answer."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
    return "".join(text for part in parts if isinstance(text := part.get("text"), str))


def _answer_object(content: str, scoring: Scoring) -> Document | None:
    # The whole text goes first: valid JSON may hold backticks or think tags in a string.
    whole = parse_object(content)
    if whole is not None or scoring.parse == "strict":
        return whole
    final = _THINK_END.split(content)[-1]
    if _THINK_START.search(final):
        return None  # The reasoning never ended, so anything in it is a draft.
    if "{" not in final:
        return {QUESTION_NAME: final} if final.strip() else None
    # Two objects don't parse as one, so no choice is made between them.
    return parse_object(final[final.find("{") : final.rfind("}") + 1])
