"""OpenAI's Decisions API, where questions, answers and probabilities are lists."""

from toolkit.protocols.answers import choice_answer, yes_no_answer
from toolkit.protocols.documents import Document, first_child
from toolkit.protocols.prompts import QUESTION_NAME, fill
from toolkit.protocols.reading import Reading
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    question: Document = {
        "type": "predicate" if item.type == "yes-no" else "choice",
        "name": QUESTION_NAME,
        "instructions": fill(model.instructions, item),
    }
    if item.type == "choice":
        question["choices"] = [
            {"value": label, "description": meaning} if meaning else {"value": label}
            for label, meaning in item.options.items()
        ]
    return {"model": model.model, "input": fill(model.prompt or "", item), "questions": [question]}


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Reading | None:
    if "answers" not in reply:
        return None
    answer = first_child(reply, "answers")
    if answer.get("type") == "refusal":
        return Reading("refused", cause="the model refused")
    if item.type == "yes-no":
        return yes_no_answer(answer.get("probability"))
    vector = _vector(answer.get("probabilities"))
    return choice_answer(answer.get("choice"), vector, item.options, scoring)


def _vector(entries: object) -> Document | None:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    vector = {str(entry.get("value")): entry.get("probability") for entry in entries}
    return vector if len(vector) == len(entries) else None
