"""OpenAI-style chat completions, held to a strict JSON schema."""

import re
from collections.abc import Iterable

from toolkit.protocols.answers import REFUSED, labelled_answer
from toolkit.protocols.documents import Document, child, first_child, parse_object
from toolkit.protocols.prompts import fill
from toolkit.protocols.reading import Answer, Answers
from toolkit.protocols.systemone import read_answers
from toolkit.study.item import SOLE_QUESTION, Item, Question
from toolkit.study.schema import Model, Scoring

_PROBABILITY = {"type": "number", "minimum": 0, "maximum": 1}
_UNASKED = Answer("invalid", cause="the content has fields that were not asked for")
_THINK_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINK_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)


def request(item: Item, model: Model) -> Document:
    named = item.has_named_questions
    prompt = (named and model.prompt_for_questions) or model.prompt or ""
    in_labels = model.reply != "systemone" and (named or item.questions[0].type == "score")
    messages = [{"role": "user", "content": fill(prompt, item, in_labels=in_labels)}]
    if model.system:
        system = fill(model.system, item, in_labels=in_labels)
        messages.insert(0, {"role": "system", "content": system})
    schema = {"name": SOLE_QUESTION, "strict": True, "schema": _reply_schema(item, model)}
    return {
        "model": model.model,
        "messages": messages,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }


def _reply_schema(item: Item, model: Model) -> Document:
    if model.reply == "label":
        return _object({one.name: _label(one) for one in item.questions})
    if model.reply == "systemone":
        return _object({"answers": _object({q.name: _systemone_schema(q) for q in item.questions})})
    each = {
        one.name: _object({SOLE_QUESTION: _label(one), "probabilities": _vector(one.options)})
        for one in item.questions
    }
    return _object(each) if item.has_named_questions else each[SOLE_QUESTION]


def _systemone_schema(question: Question) -> Document:
    if question.type == "yes-no":
        return _object({"noul": _PROBABILITY})
    if question.type == "score":
        return _object({"probabilities": _vector(map(str, range(len(question.options))))})
    return _object({"choice": _label(question), "probabilities": _vector(question.options)})


def _label(question: Question) -> Document:
    return {"type": "string", "enum": list(question.options)}


def _vector(keys: Iterable[str]) -> Document:
    return _object(dict.fromkeys(keys, _PROBABILITY))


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
    message, finish, each = (
        child(choice, "message"),
        choice.get("finish_reason"),
        len(item.questions),
    )
    if message.get("refusal") or str(finish).startswith("content_filter"):
        return (REFUSED,) * each
    if finish == "length":
        return (Answer("truncated", cause="the output cap was reached"),) * each
    if not (content := text_of(reply)) and not finish:
        return None  # The model neither wrote nor stopped, so it never ran.
    if (
        given := _answer_object(content, item.questions[0].name if each == 1 else "", scoring)
    ) is None:
        return (Answer("invalid", cause="the content is not a JSON object"),) * each
    if model.reply == "systemone":
        return read_answers(given, item, scoring, stated=True)
    with_vectors = model.reply == "probabilities"
    if with_vectors and not item.has_named_questions:
        given = {SOLE_QUESTION: given}
    if scoring.parse == "strict" and not given.keys() <= {one.name for one in item.questions}:
        return (_UNASKED,) * each
    return tuple([_answer(given.get(q.name), q, scoring, with_vectors) for q in item.questions])


def _answer(given: object, question: Question, scoring: Scoring, with_vector: bool) -> Answer:
    if not (with_vector and isinstance(given, dict)):
        label = None if with_vector and scoring.parse == "strict" else given
        return labelled_answer(label, None, question, scoring)
    if scoring.parse == "strict" and not given.keys() <= {SOLE_QUESTION, "probabilities"}:
        return _UNASKED
    label, vector = given.get(SOLE_QUESTION), given.get("probabilities")
    return labelled_answer(label, vector, question, scoring, stated=True)


def text_of(reply: Document) -> str:
    """Content is a string, or a list of parts, of which thinking is no part of the answer."""
    content = child(first_child(reply, "choices"), "message").get("content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
    return "".join(text for part in parts if isinstance(text := part.get("text"), str))


def _answer_object(content: str, name: str, scoring: Scoring) -> Document | None:
    """Bare words are taken as the answer to the question `name`, if there is one."""
    # The whole text goes first: valid JSON may hold backticks or think tags in a string.
    whole = parse_object(content)
    if whole is not None or scoring.parse == "strict":
        return whole
    final = _THINK_END.split(content)[-1]
    if _THINK_START.search(final):
        return None  # The reasoning never ended, so anything in it is a draft.
    if "{" not in final:
        return {name: final} if name and final.strip() else None
    # Two objects don't parse as one, so no choice is made between them.
    return parse_object(final[final.find("{") : final.rfind("}") + 1])
