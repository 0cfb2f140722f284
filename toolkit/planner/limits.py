"""What a model is known to be unable to take, caught before anything is paid for."""

import re
from collections.abc import Iterator

from toolkit.errors import BadInput
from toolkit.planner.prepare import Prepared
from toolkit.protocols import chat
from toolkit.protocols.services import QUESTION_LIMITS, SERVICES
from toolkit.study.item import Item
from toolkit.study.schema import Model

_UNCHECKED = 'If that limit has changed, use service = "systemone" with its url.'


def check_limits(prepared: Prepared, models: list[Model]) -> None:
    # A task set's items differ in nothing that is limited but their number of options.
    by_width = sorted(prepared.items, key=lambda i: max(len(q.options) for q in i.questions))
    for model in models:
        for item in {item.task_set: item for item in by_width}.values():
            if problem := next(_problems(item, model), None):
                raise BadInput(f"{prepared.path}: {item.key} {problem}")


def _problems(item: Item, model: Model) -> Iterator[str]:
    service, name = SERVICES[model.service], model.name
    if model.max_options and item.most_options > model.max_options:
        yield (
            f"has {item.most_options} options, and {name} takes at most {model.max_options}. Drop "
            "that model or task set, or raise the model's max_options if its limit has changed."
        )
    own = (most for part, most in QUESTION_LIMITS.items() if part in (model.model or ""))
    most = next(own, service.max_questions) if service.url and service.api is not chat else None
    if most and len(item.questions) > most:
        yield (
            f"has {len(item.questions)} questions, and {name} takes at most {most}. Split them "
            f"between two task sets. {_UNCHECKED}"
        )
    for question in item.questions:
        levels = len(question.options) if question.type == "score" else 0
        if service.max_levels and levels > service.max_levels:
            yield (
                f"has {levels} levels in {question.name}, and {name} takes at most "
                f"{service.max_levels}. Merge some. {_UNCHECKED}"
            )
        if model.service == "cloudflare" and not re.fullmatch(r"[A-Za-z0-9_.-]+", question.name):
            yield (
                f"has the question {question.name!r}, and {name} takes only letters, digits, _, . "
                "and - in a name. Rename it."
            )
    is_chat = service.api is chat
    prompt = (is_chat and item.has_named_questions and model.prompt_for_questions) or model.prompt
    if len(item.questions) > 1 and re.search(r"\{(question|options)\}", f"{prompt} {model.system}"):
        yield (
            f"has several questions, and the prompt of {name} has room for one. Use {{questions}} "
            "in place of {question} and {options}."
        )
