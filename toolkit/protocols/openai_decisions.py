"""OpenAI's Decisions API, where questions, answers and probabilities are lists."""

from toolkit.protocols.answers import REFUSED, choice_answer, score_answer, yes_no_answer
from toolkit.protocols.api import Api
from toolkit.protocols.documents import Document
from toolkit.protocols.prompts import instructions_content, state_content
from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import NO, YES, Content, Item, Question, as_text
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    state = _parts(state_content(model.prompt, item))
    return {
        "model": model.model,
        "input": state if isinstance(state, str) else [{"role": "user", "content": state}],
        "questions": [
            _question(one, instructions_content(model.instructions, item, one))
            for one in item.questions
        ],
    }


def _parts(content: Content) -> str | list[Document]:
    """The API takes an object, or a list of objects, as a part of its own."""
    objects = isinstance(content, list) and content and all(isinstance(o, dict) for o in content)
    as_part = objects or isinstance(content, dict)
    return [{"type": "input_json", "data": content}] if as_part else as_text(content)


def _question(question: Question, instructions: Content) -> Document:
    named = {"name": question.name, "instructions": _parts(instructions)}
    match question.type:
        case "score":
            return {"type": "score", **named, "levels": _options(question, "label")}
        case "yes-no" if not any(question.options.values()):
            return {"type": "predicate", **named}
        # A predicate takes no descriptions, so those make it a choice between true and false.
        case "choice" | "yes-no":
            return {"type": "choice", **named, "choices": _options(question, "value")}


def _options(question: Question, field: str) -> list[Document]:
    return [
        {field: label == YES if question.traits.is_yes_no else label}
        | ({"description": as_text(meaning)} if meaning else {})
        for label, meaning in question.options.items()
    ]


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if "answers" not in reply:
        return None
    listed = reply["answers"] if isinstance(reply["answers"], list) else []
    given = [one if isinstance(one, dict) else {} for one in listed]
    if len(item.questions) > 1 and all(isinstance(one.get("name"), str) for one in given):
        by_name = {one["name"]: one for one in given}
        given = [by_name.get(question.name, {}) for question in item.questions]
    elif len(item.questions) > 1 and len(given) != len(item.questions):
        given = []  # With one missing, nothing says which answer is whose.
    given += [{}] * len(item.questions)
    return tuple(_answer(one, question, scoring) for one, question in zip(given, item.questions))


def _answer(given: Document, question: Question, scoring: Scoring) -> Answer:
    if given.get("type") == "refusal":
        return REFUSED
    vector = _vector(given.get("probabilities"))
    match question.type:
        case "choice":
            return choice_answer(given.get("choice"), vector, question.options, scoring)
        case "score":
            return score_answer(vector, given.get("score"), question.options, scoring)
        case "yes-no":
            return _yes_no(given, vector, question, scoring)


def _yes_no(
    given: Document, vector: Document | None, question: Question, scoring: Scoring
) -> Answer:
    """Read a predicate's answer, or that of a choice between true and false."""
    # A captured request may have had descriptions that the study lacks, or the other way round.
    if "probability" in given or not ("choice" in given or any(question.options.values())):
        return yes_no_answer(given.get("probability"))
    labels = {"True": YES, "False": NO}
    vector = vector and {labels.get(value, value): p for value, p in vector.items()}
    return choice_answer(labels.get(str(given.get("choice"))), vector, question.options, scoring)


def _vector(entries: object) -> Document | None:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    vector = {str(entry.get("value")): entry.get("probability") for entry in entries}
    return vector if len(vector) == len(entries) else None


API = Api(request, read)
