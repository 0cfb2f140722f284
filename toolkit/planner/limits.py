"""What a model is known to be unable to take, caught before anything is paid for."""

import re
from collections.abc import Iterator

from toolkit.errors import BadInput, counted
from toolkit.local.catalogue import MINILM, MINILM_WINDOW
from toolkit.planner.prepare import Prepared
from toolkit.protocols.services import QUESTION_LIMITS, SERVICES, WINDOWS, is_chat
from toolkit.study.item import CHARS_PER_TOKEN, Item, strings_in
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
    decides = service.url and not (is_chat(model) or service.embedded)
    most = next(own, service.max_questions) if decides else None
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
    prompt = (item.has_named_questions and model.prompt_for_questions) or model.prompt
    if len(item.questions) > 1 and re.search(r"\{(question|options)\}", f"{prompt} {model.system}"):
        yield (
            f"has several questions, and the prompt of {name} has room for one. Use {{questions}} "
            "in place of {question} and {options}."
        )


def over_windows(prepared: Prepared, models: list[Model]) -> Iterator[str]:
    """Only a warning, since windows change and each model counts tokens in its own way."""
    for model in models:
        if not (window := _window(model)):
            continue
        if over := [item for item in prepared.items if _rough_tokens(item, model) > window]:
            longest = max(over, key=lambda item: item.state.rough_tokens)
            yield (
                f"{model.name} has a window of {window:,} tokens, which "
                f"{counted(len(over), 'item')} may exceed: {longest.key} has about "
                f"{_rough_tokens(longest, model):,}. Expect such an item to be cut or rejected."
            )


def _rough_tokens(item: Item, model: Model) -> int:
    """MiniLM reads the state apart from the question."""
    asked = " ".join(strings_in([[q.text, list(q.options), q.options] for q in item.questions]))
    around = "" if model.service == "local" else f"{model.system or ''}{model.prompt}{asked}"
    return item.state.rough_tokens + len(around) // CHARS_PER_TOKEN


def _window(model: Model) -> int | None:
    if (model.service, model.model, model.reads) == ("local", MINILM, "whole"):
        return MINILM_WINDOW
    service = SERVICES[model.service]
    name = re.sub(r"-\d{8}$|(?<=\.\d\d)\.\d+$|:\w+$", "", (model.model or "").rpartition("/")[2])
    return WINDOWS.get(name) if service.url and not service.embedded else None
