"""Checking items against each model's known limits, before anything is paid for."""

import re
from collections.abc import Iterator
from pathlib import Path

from toolkit.errors import BadInput, counted
from toolkit.protocols.price_list import context_window
from toolkit.protocols.services import SERVICES, limits_of
from toolkit.study.item import CHARS_PER_TOKEN, Item
from toolkit.study.schema import Model

_IF_LIMIT_CHANGED = 'If that limit has changed, use service = "systemone" with its url.'


def check_limits(items: list[Item], models: list[Model], path: Path) -> None:
    """Raise `BadInput` if an item has more options, questions or levels than a model takes."""
    # The limits bear only on a task set's labels, which most of its items share.
    distinct = {
        (item.task_set, *(tuple(q.options) for q in item.questions)): item for item in items
    }
    widest_first = sorted(distinct.values(), key=lambda item: -item.max_rotatable_options)
    for model in models:
        for item in widest_first:
            if problem := next(_problems(item, model), None):
                raise BadInput(f"{path}: {item.key} {problem}")


def _problems(item: Item, model: Model) -> Iterator[str]:
    name = model.name
    if model.max_options and item.max_rotatable_options > model.max_options:
        yield (
            f"has {item.max_rotatable_options} options, and {name} takes at most "
            f"{model.max_options}. Drop that model or task set, or raise the model's max_options "
            "if its limit has changed."
        )
    limits = limits_of(model)
    if limits.questions and len(item.questions) > limits.questions:
        yield (
            f"has {len(item.questions)} questions, and {name} takes at most {limits.questions}. "
            f"Split them between two task sets. {_IF_LIMIT_CHANGED}"
        )
    for question in item.questions:
        if limits.levels and len(question.levels) > limits.levels:
            yield (
                f"has {len(question.options)} levels in {question.name}, and {name} takes at most "
                f"{limits.levels}. Merge some. {_IF_LIMIT_CHANGED}"
            )
    yield from SERVICES[model.service].api.item_problems(item, model)
    prompt = (item.has_named_questions and model.prompt_for_questions) or model.prompt
    if len(item.questions) > 1 and re.search(r"\{(question|options)\}", f"{prompt} {model.system}"):
        yield (
            f"has several questions, and the prompt of {name} has room for one. Use {{questions}} "
            "in place of {question} and {options}."
        )


def over_windows(items: list[Item], models: list[Model]) -> Iterator[str]:
    """Yield a warning for each model whose context window some items may exceed.

    This is no error, since windows change and each model counts tokens in its own way.
    """
    for model in models:
        if not (window := context_window(model)):
            continue
        if over := [item for item in items if _rough_tokens(item, model) > window]:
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
