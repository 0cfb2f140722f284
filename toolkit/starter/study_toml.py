"""A proposed study as TOML, with comments that say what the user should edit."""

from collections.abc import Sequence
from typing import Any

import tomlkit
from msgspec.structs import asdict
from tomlkit.items import KeyType, SingleKey, Table

from toolkit.protocols.price_list import list_price
from toolkit.protocols.services import SERVICES
from toolkit.study.item import Content, Question, as_text
from toolkit.study.question_types import DEFAULT_TYPE
from toolkit.study.schema import Model, NamedQuestion, Price, Section, TaskSet

_JUDGE_PRICE = "price = { request = 0.002 }  # USD for each verdict"
_COMMENTS = {
    "tuning": "The share of items that you may study to improve a model. The rest are held out.",
    "request": "The column with each request, which is sent as it is.",
    "captured": "The column with its reply. To ask again, record with --new.",
}


def study_toml(
    title: str, task: TaskSet, asked: Sequence[Question], models: Sequence[Model]
) -> str:
    question_keys = ("question", "type", "options")
    keys = _set_keys(task, TaskSet(name=""))
    table = _table({key: value for key, value in keys.items() if key not in question_keys})
    if task.questions:
        named = tomlkit.table(is_super_table=True)
        for question in asked:
            question_table = tomlkit.table().add("label", task.questions[question.name].label)
            named.add(
                question.name, _with_question(question_table, question, question.text, shared=True)
            )
        table.add("questions", named)
    else:
        _with_question(table, asked[0], task.question, shared="options" not in task.columns)
    tasks = tomlkit.aot()
    tasks.append(table)
    judges = tomlkit.aot()
    for model in models:
        judges.append(_table(_set_keys(model, Model(name=""))).add(tomlkit.comment(_JUDGE_PRICE)))
    return tomlkit.dumps({"title": title, "tasks": tasks} | ({"models": judges} if models else {}))


def _with_question(
    table: Table, question: Question, text: Content | None, *, shared: bool
) -> Table:
    if text:
        words = tomlkit.string(as_text(text))
        table.add("question", words.comment("Models read this, so make it your own."))
    if question.type != DEFAULT_TYPE:
        table.add("type", question.type)
        if question.levels:
            table.add("options", _inline(question.levels))
    elif shared:
        meanings = tomlkit.table()
        meanings.comment("Say what each label means. That helps any model.")
        for label in question.options:  # In quotes, 1 and true don't look like other types.
            meanings.add(SingleKey(label, KeyType.Basic), "")
        table.add("options", meanings)
    return table


def traffic_toml(title: str, tasks: list[TaskSet], model: Model) -> str:
    tables = tomlkit.aot()
    for task in tasks:
        table = _table(_set_keys(task, TaskSet(name="")))
        if task.type == DEFAULT_TYPE and not task.options:
            table.add(tomlkit.comment('options = ["first label", "second label"]'))
        if task.questions:
            named = tomlkit.table(is_super_table=True)
            for name, question in task.questions.items():
                named.add(name, _table(_set_keys(question, NamedQuestion(question=""))))
            table["questions"] = named
        tables.append(table)
    baseline = _table(_set_keys(model, Model(name="")))
    if model.url:
        baseline.add(tomlkit.comment('key_env = "MY_KEY"  # the variable that holds its key'))
    if not (model.price or SERVICES[model.service].states_cost or list_price(model)):
        baseline.add(
            tomlkit.comment("price = { input = 0.10, output = 0.50 }  # USD per million tokens")
        )
    models = tomlkit.aot()
    models.append(baseline)
    return tomlkit.dumps({"title": title, "tasks": tables, "models": models})


def _set_keys(section: Section, unset: Section) -> dict[str, Any]:
    """Return the keys of a section that differ from their defaults, apart from its questions."""
    keys = {key: value for key, value in asdict(section).items() if value != getattr(unset, key)}
    return {key: value for key, value in keys.items() if key != "questions" and value != {}}


def _table(keys: dict[str, Any]) -> Table:
    table = tomlkit.table()
    for key, value in keys.items():
        if key == "options":  # TOML has no null, and an empty description is none.
            value = {label: meaning or "" for label, meaning in value.items()}
        table.add(key, _inline(value))
        if key in _COMMENTS:
            table[key].comment(_COMMENTS[key])
    return table


def _inline(value: Any) -> Any:
    if isinstance(value, Price):
        value = _set_keys(value, Price())
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(inner) for key, inner in value.items() if inner is not None})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_inline(inner) for inner in value if inner is not None)
        return array
    return value
