"""Warnings about settings that are valid, but that are probably mistakes."""

import re
from collections.abc import Iterator, Sequence

from toolkit.protocols.costs import MIN_CACHED_TOKENS
from toolkit.protocols.price_list import list_price
from toolkit.protocols.services import SERVICES, is_chat
from toolkit.readers.tables import column_key
from toolkit.study.item import Item, strings_in
from toolkit.study.schema import Model, TaskSet
from toolkit.tasks.row_questions import questions_of
from toolkit.tasks.states import StateTemplate


def task_warnings(task: TaskSet) -> Iterator[str]:
    state = StateTemplate(task.state or "", str(task.columns.get("text", "text")))
    shown = set(map(column_key, state.columns))
    for name, asked in questions_of(task).items():
        where = f"task set {task.name!r}" + (f", question {name!r}" if task.questions else "")
        for column in asked.raters or [asked.label or name]:
            if column_key(column) in shown:
                yield f"{where}: the state shows the model its right answer. Remove {{{column}}}."
        levels = [str(level) for level in asked.options or () if asked.traits.has_levels]
        if all(level.isdecimal() for level in levels) and levels != sorted(levels, key=int):
            yield f"{where}: its levels count in the order given, so {levels[0]} is the lowest."
        braces = (
            match for text in strings_in(asked.question) for match in re.findall(r"\{\w+\}", text)
        )
        if task.state and (placeholder := next(braces, None)):
            yield f"{where}: {placeholder} is sent as it stands. Only state takes columns."


def price_warnings(model: Model, items: Sequence[Item]) -> Iterator[str]:
    if not (price := model.price) or model.skip:
        return
    where = f"model {model.name!r}"
    if model.function and (price.input or price.output):
        yield (
            f"{where}: a function counts no tokens, so its cost will be unknown. Give it the USD "
            "for each item instead, as in price = { request = 0.002 }."
        )
    if is_chat(model) and price.input and not price.output:
        yield (
            f"{where}: its price has no output, so what it writes counts as free, also for "
            "--budget. Add it, as in price = { input = 0.1, output = 0.5 }."
        )
    vendor = SERVICES[model.service].listed_under or ""
    if (
        vendor.startswith("openai")
        and price.input
        and price.cache_write is None
        and any(item.state.rough_tokens >= MIN_CACHED_TOKENS for item in items)
        and (listed := list_price(model))
        and listed.cache_write
    ):
        yield (
            f"{where}: its price has no cache_write, at which OpenAI bills most of a long prompt. "
            f"Add it (the list has {listed.cache_write:g}), or remove price to use the list."
        )
