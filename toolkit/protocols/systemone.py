"""System One, as TypeSafe, OpenRouter, Cloudflare and several local servers speak it."""

import re
from collections.abc import Iterator

from msgspec import structs

from toolkit.protocols.api import Api
from toolkit.protocols.documents import Document, child
from toolkit.protocols.prompts import instructions_content, state_content
from toolkit.protocols.reading import Answers
from toolkit.protocols.systemone_questions import systemone_answer, systemone_question
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    return {
        "model": model.model,
        "state": state_content(model.prompt, item),
        "questions": {
            question.name: systemone_question(
                question, instructions_content(model.instructions, item, question)
            )
            for question in item.questions
        },
    }


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    return read_answers(reply, item, scoring) if "answers" in reply else None


def read_answers(reply: Document, item: Item, scoring: Scoring, *, stated: bool = False) -> Answers:
    answers = child(reply, "answers")
    return tuple(
        [
            systemone_answer(child(answers, question.name), question, scoring, stated)
            for question in item.questions
        ]
    )


def _resolve_cloudflare(model: Model) -> Model:
    return structs.replace(model, model=(model.model or "").removeprefix("@cf/cloudflare/"))


def _cloudflare_problems(item: Item, model: Model) -> Iterator[str]:
    for question in item.questions:
        if not re.fullmatch(r"[A-Za-z0-9_.-]+", question.name):
            yield (
                f"has the question {question.name!r}, and {model.name} takes only letters, digits, "
                "_, . and - in a name. Rename it."
            )


API = Api(request, read)
CLOUDFLARE = API._replace(resolve=_resolve_cloudflare, item_problems=_cloudflare_problems)
LOCAL = API._replace(keys=("revision", "reads"))
