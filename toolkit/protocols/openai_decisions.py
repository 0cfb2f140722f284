"""OpenAI's Decisions API, where questions, answers and probabilities are lists."""

from toolkit.protocols.answers import REFUSED, choice_answer, yes_no_answer
from toolkit.protocols.documents import Document
from toolkit.protocols.prompts import fill
from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import Item, Question
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    questions = [_question(one, fill(model.instructions, item, one)) for one in item.questions]
    return {"model": model.model, "input": fill(model.prompt or "", item), "questions": questions}


def _question(question: Question, instructions: str) -> Document:
    named = {"name": question.name, "instructions": instructions}
    if question.type == "yes-no":
        return {"type": "predicate", **named}
    choices = [
        {"value": label, "description": meaning} if meaning else {"value": label}
        for label, meaning in question.options.items()
    ]
    return {"type": "choice", **named, "choices": choices}


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if "answers" not in reply:
        return None
    listed = reply["answers"] if isinstance(reply["answers"], list) else []
    given = [one if isinstance(one, dict) else {} for one in listed] + [{}] * len(item.questions)
    return tuple(_answer(one, question, scoring) for one, question in zip(given, item.questions))


def _answer(given: Document, question: Question, scoring: Scoring) -> Answer:
    if given.get("type") == "refusal":
        return REFUSED
    if question.type == "yes-no":
        return yes_no_answer(given.get("probability"))
    vector = _vector(given.get("probabilities"))
    return choice_answer(given.get("choice"), vector, question.options, scoring)


def _vector(entries: object) -> Document | None:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    vector = {str(entry.get("value")): entry.get("probability") for entry in entries}
    return vector if len(vector) == len(entries) else None
