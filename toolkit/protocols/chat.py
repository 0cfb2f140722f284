"""OpenAI-style chat completions, held to a strict JSON schema."""

import re

from toolkit.protocols.answers import REFUSED, choice_answer
from toolkit.protocols.documents import Document, child, first_child, parse_object
from toolkit.protocols.prompts import fill
from toolkit.protocols.reading import Answer, Answers
from toolkit.protocols.systemone import read_answers
from toolkit.study.item import SOLE_QUESTION, Item
from toolkit.study.schema import Model, Scoring

_PROBABILITY = {"type": "number", "minimum": 0, "maximum": 1}
_THINK_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINK_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)


def request(item: Item, model: Model) -> Document:
    messages = [{"role": "user", "content": fill(model.prompt or "", item)}]
    if model.system:
        messages.insert(0, {"role": "system", "content": fill(model.system, item)})
    schema = {"name": SOLE_QUESTION, "strict": True, "schema": _reply_schema(item, model)}
    return {
        "model": model.model,
        "messages": messages,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }


def _reply_schema(item: Item, model: Model) -> Document:
    [question] = item.questions
    label = {"type": "string", "enum": list(question.options)}
    if model.reply == "label":
        return _object({SOLE_QUESTION: label})
    vector = _object(dict.fromkeys(question.options, _PROBABILITY))
    if model.reply == "probabilities":
        return _object({SOLE_QUESTION: label, "probabilities": vector})
    choice = {"choice": label, "probabilities": vector}
    answer = _object({"noul": _PROBABILITY} if question.type == "yes-no" else choice)
    return _object({"answers": _object({SOLE_QUESTION: answer})})


def _object(properties: Document) -> Document:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if not (choice := first_child(reply, "choices")):
        return None
    message, finish = child(choice, "message"), choice.get("finish_reason")
    if message.get("refusal") or str(finish).startswith("content_filter"):
        return (REFUSED,)
    if finish == "length":
        return (Answer("truncated", cause="the output cap was reached"),)

    if not (content := text_of(reply)) and not finish:
        return None  # The model neither wrote nor stopped, so it never ran.
    answer = _answer_object(content, scoring)
    if answer is None:
        return (Answer("invalid", cause="the content is not a JSON object"),)
    if model.reply == "systemone":
        return read_answers(answer, item, scoring, stated=True)
    asked_for = {SOLE_QUESTION} if model.reply == "label" else {SOLE_QUESTION, "probabilities"}
    if scoring.parse == "strict" and not answer.keys() <= asked_for:
        return (Answer("invalid", cause="the content has fields that were not asked for"),)
    vector = answer.get("probabilities") if model.reply == "probabilities" else None
    options = item.questions[0].options
    return (choice_answer(answer.get(SOLE_QUESTION), vector, options, scoring, stated=True),)


def text_of(reply: Document) -> str:
    """Content is a string, or a list of parts, of which thinking is no part of the answer."""
    content = child(first_child(reply, "choices"), "message").get("content")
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
        return {SOLE_QUESTION: final} if final.strip() else None
    # Two objects don't parse as one, so no choice is made between them.
    return parse_object(final[final.find("{") : final.rfind("}") + 1])
