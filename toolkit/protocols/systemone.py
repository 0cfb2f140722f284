"""System One, as TypeSafe, OpenRouter, Cloudflare and several local servers speak it."""

from toolkit.protocols.answers import choice_answer, yes_no_answer
from toolkit.protocols.documents import Document, child
from toolkit.protocols.prompts import QUESTION_NAME, fill, systemone_questions
from toolkit.protocols.reading import Reading
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    return {
        "model": model.model,
        "state": fill(model.prompt or "", item),
        "questions": systemone_questions(item, fill(model.instructions, item)),
    }


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Reading | None:
    return read_answers(reply, item, scoring) if "answers" in reply else None


def read_answers(reply: Document, item: Item, scoring: Scoring, *, stated: bool = False) -> Reading:
    answer = child(child(reply, "answers"), QUESTION_NAME)
    if answer.get("type") == "refusal":
        return Reading("refused", cause="the model refused")
    if item.type == "yes-no":
        return yes_no_answer(answer.get("noul"))
    # The reply's `confidence` is never read: each provider means something else by it.
    label, vector = answer.get("choice"), answer.get("probabilities")
    return choice_answer(label, vector, item.options, scoring, stated=stated)
