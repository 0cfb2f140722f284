"""The JSON schema that constrains an LLM's reply to the shape that we ask for."""

from collections.abc import Iterable

from toolkit.protocols.documents import Document
from toolkit.study.item import SOLE_QUESTION, Item, Question
from toolkit.study.schema import Model


def reply_schema(item: Item, model: Model) -> Document | None:
    """Return the schema for the model's `reply` shape. A `text` reply has none."""
    if model.reply == "text":
        return None
    if model.reply in ("label", "logprobs"):
        return _object({question.name: _label(question) for question in item.questions})
    number: Document = {"type": "number"}
    if model.schema_bounds:
        number |= {"minimum": 0, "maximum": 1}
    if model.reply == "systemone":
        answers = {
            question.name: _systemone_answer(question, number) for question in item.questions
        }
        return _object({"answers": _object(answers)})
    by_question = {
        q.name: _object({SOLE_QUESTION: _label(q), "probabilities": _vector(q.options, number)})
        for q in item.questions
    }
    return _object(by_question) if item.has_named_questions else by_question[SOLE_QUESTION]


def _systemone_answer(question: Question, number: Document) -> Document:
    match question.type:
        case "choice":
            vector = _vector(question.options, number)
            return _object({"choice": _label(question), "probabilities": vector})
        case "score":
            level_indexes = map(str, range(len(question.options)))
            return _object({"probabilities": _vector(level_indexes, number)})
        case "yes-no":
            return _object({"noul": number})


def _label(question: Question) -> Document:
    return {"type": "string", "enum": list(question.options)}


def _vector(keys: Iterable[str], number: Document) -> Document:
    return _object(dict.fromkeys(keys, number))


def _object(properties: Document) -> Document:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
