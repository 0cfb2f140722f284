"""Each type of question in System One's form: how it is asked, and how its answer is read."""

from toolkit.protocols.answers import REFUSED, choice_answer, score_answer, yes_no_answer
from toolkit.protocols.documents import Document
from toolkit.protocols.reading import Answer
from toolkit.study.item import NO, YES, Content, Question
from toolkit.study.schema import Scoring

_NOUL_KEYS = {YES: "true", NO: "false"}


def systemone_question(question: Question, instructions: Content) -> Document:
    options = question.options
    match question.type:
        case "choice":
            return {"type": "choice", "instructions": instructions, "criteria": options}
        case "score":
            levels = [meaning or label for label, meaning in options.items()]
            return {"type": "score", "instructions": instructions, "criteria": levels}
        case "yes-no":
            meanings = {_NOUL_KEYS[label]: meaning for label, meaning in options.items() if meaning}
            criteria = {"criteria": meanings} if meanings else {}
            return {"type": "noul", "instructions": instructions} | criteria


def systemone_answer(
    answer_json: Document, question: Question, scoring: Scoring, stated: bool
) -> Answer:
    """Read one question's answer.

    Its `confidence` is ignored, since each provider defines that differently.
    """
    if answer_json.get("type") == "refusal":
        return REFUSED
    vector, options = answer_json.get("probabilities"), question.options
    match question.type:
        case "choice":
            return choice_answer(answer_json.get("choice"), vector, options, scoring, stated=stated)
        case "score":
            return score_answer(vector, answer_json.get("score"), options, scoring, stated=stated)
        case "yes-no":
            return yes_no_answer(answer_json.get("noul"))
