"""A first study for a user's own file."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import tomlkit

from toolkit.errors import BadInput, listed
from toolkit.readers.tables import FileTable, column_key, read_table
from toolkit.starter.rendering import render
from toolkit.study.item import NO, YES, Options
from toolkit.study.schema import TaskSet
from toolkit.tasks.files import file_source
from toolkit.tasks.labels import as_yes_no, label_key
from toolkit.textfile import read_bytes, readable

_TEXT_NAMES = ("text", "message", "input", "content", "body", "prompt", "state", "query")
_LABEL_NAMES = ("label", "gold", "category", "class", "intent", "target", "answer", "team")


class Proposal(NamedTuple):
    files: dict[str, bytes]
    text_column: str
    label_column: str
    labels: Counter[str]
    doubts: list[str]


def propose_study(
    path: Path, text: str | None, label: str | None, question: str | None
) -> Proposal:
    table = read_table(path, [name for name in (text, label) if name])
    text = column_key(text) if text else _text_column(table, label, path)
    label = column_key(label) if label else _label_column(table, text, path)
    seen = {as_yes_no(row.cells[label]) for row in table.rows if label in row.cells}
    yes_no = seen == {YES, NO} and "options" not in table.columns
    topic = label.replace("_", " ")
    guess = (
        f"Is the right {topic} for this text yes?" if yes_no else f"Which {topic} fits this text?"
    )
    name = re.sub(r"[^\w-]+", "-", path.stem).strip("-").lower() or "study"
    task = TaskSet(
        name=name,
        file=name + readable(path.suffix.lower()),
        question=readable(question or guess),
        type="yes-no" if yes_no else "choice",
        columns={"text": text, "label": label},
    )
    drafts = file_source(task, path).drafts
    labels = Counter(draft.gold for draft in drafts)

    shared = None if yes_no or "options" in table.columns else drafts[0].questions[0].options
    study = render("study.toml", task_set=_as_toml(readable(path.stem), task, shared))
    files = {f"{name}.toml": study, task.file or "": read_bytes(path)}
    doubts = ["The embedded model is at chance on yes/no, so try a hosted one."] if yes_no else []
    if len(labels) < len(drafts) / 10 and (rare := [one for one, n in labels.items() if n == 1]):
        doubts.append(f"Seen only once, so perhaps a typing slip: {listed(rare)}.")
    return Proposal(files, text, label, labels, doubts)


def _as_toml(title: str, task: TaskSet, options: Options | None) -> str:
    columns = tomlkit.inline_table()
    columns.update(task.columns)
    table = tomlkit.table().add("name", task.name).add("file", task.file).add("columns", columns)
    question = tomlkit.string(task.question or "")
    table.add("question", question.comment("Models read this, so make it your own."))
    if task.type != "choice":
        table.add("type", task.type)
    if options:
        meanings = tomlkit.table().comment("A few words on what each label means help any model.")
        table.add("options", meanings)
        table["options"].update(dict.fromkeys(options, ""))
    tasks = tomlkit.aot()
    tasks.append(table)
    return tomlkit.dumps({"title": title, "tasks": tasks})


def _text_column(table: FileTable, label: str | None, path: Path) -> str:
    others = [
        name for name in table.columns if name not in (column_key(label or ""), "label", "options")
    ]
    if not others:
        raise BadInput(f"{path}: it needs a column of texts beside the labels. Add one.")
    longest = max(others, key=lambda name: sum(len(row.cells.get(name, "")) for row in table.rows))
    return next((name for name in _TEXT_NAMES if name in others), longest)


def _label_column(table: FileTable, text: str, path: Path) -> str:
    """A guess between two likely columns could score the wrong one, so that is left to the user."""
    others = [name for name in table.columns if name not in (text, "id", "question", "options")]
    if "label" in others:
        return "label"

    def repeats(name: str) -> bool:
        values = [label_key(row.cells[name]) for row in table.rows if name in row.cells]
        return 2 <= len(set(values)) < len(values)

    likely = (
        [name for name in others if name in _LABEL_NAMES] or list(filter(repeats, others)) or others
    )
    if len(likely) != 1:
        choices = f"It could be {listed(likely, 10)}. " if likely else ""
        raise BadInput(f"{path}: which column holds the labels? {choices}Name it with --label.")
    return likely[0]
