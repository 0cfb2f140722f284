"""A proposed task set as TOML, with comments that say what to make one's own."""

from collections.abc import Sequence

import tomlkit
from tomlkit.items import KeyType, SingleKey, Table

from toolkit.study.item import Question, as_text
from toolkit.study.schema import TaskSet


def study_toml(title: str, task: TaskSet, asked: Sequence[Question], *, own_options: bool) -> str:
    columns = tomlkit.inline_table()
    columns.update(task.columns)
    table = tomlkit.table().add("name", task.name).add("file", task.file).add("columns", columns)
    if task.questions:
        named = tomlkit.table(is_super_table=True)
        for question in asked:
            own = tomlkit.table().add("label", task.questions[question.name].label)
            named.add(question.name, _with_question(own, question, own_options=False))
        table.add("questions", named)
    else:
        _with_question(table, asked[0], own_options=own_options)
    tasks = tomlkit.aot()
    tasks.append(table)
    return tomlkit.dumps({"title": title, "tasks": tasks})


def _with_question(table: Table, question: Question, *, own_options: bool) -> Table:
    text = tomlkit.string(as_text(question.text))
    table.add("question", text.comment("Models read this, so make it your own."))
    if question.type != "choice":
        table.add("type", question.type)
    elif not own_options:
        meanings = tomlkit.table()
        meanings.comment("Say what each label means. That helps any model.")
        for label in question.options:  # In quotes, 1 and true don't look like other types.
            meanings.add(SingleKey(label, KeyType.Basic), "")
        table.add("options", meanings)
    return table
