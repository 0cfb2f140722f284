"""What a model is known to be unable to take, caught before anything is paid for."""

import re
from collections.abc import Iterator

from toolkit.errors import BadInput, counted
from toolkit.planner.prepare import Prepared
from toolkit.protocols.price_list import context_window
from toolkit.protocols.services import SERVICES, limits_of
from toolkit.study.item import CHARS_PER_TOKEN, Item
from toolkit.study.schema import Model

_UNCHECKED = 'If that limit has changed, use service = "systemone" with its url.'


def check_limits(prepared: Prepared, models: list[Model]) -> None:
    # The limits bear only on a task set's labels, which most of its items share.
    distinct = {(i.task_set, *(tuple(q.options) for q in i.questions)): i for i in prepared.items}
    widest_first = sorted(distinct.values(), key=lambda item: -item.most_options)
    for model in models:
        for item in widest_first:
            if problem := next(_problems(item, model), None):
                raise BadInput(f"{prepared.path}: {item.key} {problem}")


def _problems(item: Item, model: Model) -> Iterator[str]:
    name = model.name
    if model.max_options and item.most_options > model.max_options:
        yield (
            f"has {item.most_options} options, and {name} takes at most {model.max_options}. Drop "
            "that model or task set, or raise the model's max_options if its limit has changed."
        )
    limits = limits_of(model)
    if limits.questions and len(item.questions) > limits.questions:
        yield (
            f"has {len(item.questions)} questions, and {name} takes at most {limits.questions}. "
            f"Split them between two task sets. {_UNCHECKED}"
        )
    for question in item.questions:
        if limits.levels and len(question.levels) > limits.levels:
            yield (
                f"has {len(question.options)} levels in {question.name}, and {name} takes at most "
                f"{limits.levels}. Merge some. {_UNCHECKED}"
            )
    yield from SERVICES[model.service].api.item_problems(item, model)
    prompt = (item.has_named_questions and model.prompt_for_questions) or model.prompt
    if len(item.questions) > 1 and re.search(r"\{(question|options)\}", f"{prompt} {model.system}"):
        yield (
            f"has several questions, and the prompt of {name} has room for one. Use {{questions}} "
            "in place of {question} and {options}."
        )


def over_windows(prepared: Prepared, models: list[Model]) -> Iterator[str]:
    """Only a warning, since windows change and each model counts tokens in its own way."""
    for model in models:
        if not (window := context_window(model)):
            continue
        if over := [item for item in prepared.items if _rough_tokens(item, model) > window]:
            longest = max(over, key=lambda item: item.state.rough_tokens)
            yield (
                f"{model.name} has a window of {window:,} tokens, which "
                f"{counted(len(over), 'item')} may exceed: {longest.key} has about "
                f"{_rough_tokens(longest, model):,}. Expect such an item to be cut or rejected."
            )


def _rough_tokens(item: Item, model: Model) -> int:
    asked = " ".join(item.question_strings)
    around = f"{model.system or ''}{model.prompt}{asked}"
    return item.state.rough_tokens + len(around) // CHARS_PER_TOKEN
