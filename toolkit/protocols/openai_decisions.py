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
            _question(question, instructions_content(model.instructions, item, question))
            for question in item.questions
        ],
    }


def _parts(content: Content) -> str | list[Document]:
    """Return an object or a list of objects as an `input_json` part, and all else as text."""
    is_list_of_objects = (
        isinstance(content, list) and content and all(isinstance(o, dict) for o in content)
    )
    as_part = is_list_of_objects or isinstance(content, dict)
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
    entries = reply["answers"] if isinstance(reply["answers"], list) else []
    answers = [answer if isinstance(answer, dict) else {} for answer in entries]
    if len(item.questions) > 1 and all(isinstance(answer.get("name"), str) for answer in answers):
        by_name = {answer["name"]: answer for answer in answers}
        answers = [by_name.get(question.name, {}) for question in item.questions]
    elif len(item.questions) > 1 and len(answers) != len(item.questions):
        answers = []  # With an answer missing, the others can't be matched to their questions.
    answers += [{}] * len(item.questions)
    return tuple(
        _answer(answer, question, scoring) for answer, question in zip(answers, item.questions)
    )


def _answer(answer_json: Document, question: Question, scoring: Scoring) -> Answer:
    if answer_json.get("type") == "refusal":
        return REFUSED
    vector = _vector(answer_json.get("probabilities"))
    match question.type:
        case "choice":
            return choice_answer(answer_json.get("choice"), vector, question.options, scoring)
        case "score":
            return score_answer(vector, answer_json.get("score"), question.options, scoring)
        case "yes-no":
            return _yes_no(answer_json, vector, question, scoring)


def _yes_no(
    answer_json: Document, vector: Document | None, question: Question, scoring: Scoring
) -> Answer:
    """Read a predicate's answer, or that of a choice between true and false."""
    # A captured request may have had descriptions that the study lacks, or the other way round.
    if "probability" in answer_json or not (
        "choice" in answer_json or any(question.options.values())
    ):
        return yes_no_answer(answer_json.get("probability"))
    labels = {"True": YES, "False": NO}
    vector = vector and {labels.get(value, value): p for value, p in vector.items()}
    return choice_answer(
        labels.get(str(answer_json.get("choice"))), vector, question.options, scoring
    )


def _vector(entries: object) -> Document | None:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    vector = {str(entry.get("value")): entry.get("probability") for entry in entries}
    return vector if len(vector) == len(entries) else None


API = Api(request, read)
