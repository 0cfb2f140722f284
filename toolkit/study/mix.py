"""Reading a study's `mix` and `prevalence`, and checking that they fit the items."""

import math
from collections.abc import Sequence

from toolkit.errors import BadInput, listed, suggest
from toolkit.study.item import Item
from toolkit.study.schema import ALL, Recommend, Study, TaskSet

_SUM_TOLERANCE = 0.011
"""How far shares may sum from 1, so that 0.33, 0.33 and 0.33 are accepted."""


def mixes_of(task: TaskSet) -> dict[str | None, dict[str, float]]:
    """Return the task set's mix by question. None stands for its only question."""
    asked = [(None, task.mix), *((name, question.mix) for name, question in task.questions.items())]
    return {name: mix for name, mix in asked if mix}


def mixes_as_toml(study: Study) -> str:
    """Return a study file that gives only the mixes, for `import --study`. It is empty if none."""
    tasks = [
        {"name": task.name}
        | ({"questions": {name: {"question": name, "mix": mix}}} if name else {"mix": mix})
        for task in study.tasks
        for name, mix in mixes_of(task).items()
    ]
    import tomlkit  # It is slow to load, and every command loads this module.

    return tomlkit.dumps({"tasks": tasks}) if tasks else ""


def check_mix(task: TaskSet, items: Sequence[Item], where: str) -> None:
    """Refuse a mix that these items, which are the task set's, can't be weighted to."""
    if len(mixes := mixes_of(task)) > 1:
        raise BadInput(f"{where}: only one question can have a mix. Remove the others.")
    for name, shares in mixes.items():
        if task.balanced and name not in (None, items[0].questions[0].name):
            raise BadInput(f"{where}: balanced is about the first question. Put {name} first.")
        if name is None and len(items[0].questions) > 1:
            raise BadInput(f"{where}: it has several questions, so move mix into one of them.")
        asked = [
            question
            for item in items
            for question in item.questions
            if name in (None, question.name)
        ]
        if not asked:
            raise BadInput(f"{where}: it has no question {name!r}. Rename the one that has mix.")
        options = list(dict.fromkeys(label for question in asked for label in question.options))
        for label in (label for label in shares if label not in options):
            raise BadInput(f"{where}, mix: unknown label {label!r}. {suggest(label, options)}")
        golds, total = {question.any_gold for question in asked}, math.fsum(shares.values())
        others = sorted(label for label in golds if label and label not in shares)
        if (absent := [label for label in shares if label not in golds]) and None not in golds:
            raise BadInput(
                f"{where}, mix: no item has the label {listed(map(repr, absent))}, so nothing can "
                "stand for it. Add such items, or take it out of mix."
            )
        if others and total >= 1:
            raise BadInput(
                f"{where}, mix: its shares leave nothing for {listed(others)}. Lower them, or "
                "name every label."
            )
        if total > 1 + _SUM_TOLERANCE or (
            shares.keys() >= {*options} and total < 1 - _SUM_TOLERANCE
        ):
            raise BadInput(f"{where}, mix: its shares add up to {total:g}. Make them add up to 1.")


def check_prevalence(settings: Recommend, items: Sequence[Item], where: str) -> None:
    """Refuse a prevalence unless it is the share of one label of one question."""
    if not settings.prevalence:
        return
    if not settings.positive:
        raise BadInput(
            f"{where}: prevalence is the share of one label. Give that as --positive, or as "
            "positive under [recommend]."
        )
    if settings.question in (None, ALL):
        for item in items:
            names = [
                question.name
                for question in item.questions
                if settings.positive in question.options
            ]
            if len(names) > 1:
                raise BadInput(
                    f"{where}: {listed(names)} can all be {settings.positive!r}. Name the question "
                    "that the prevalence is for."
                )
