"""A first study for a user's own file."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, excerpt, listed
from toolkit.readers.tables import FileTable, column_key, read_table
from toolkit.starter.project import Proposal, study_name
from toolkit.starter.rendering import render
from toolkit.starter.study_toml import study_toml
from toolkit.study.item import NO, YES, QuestionType
from toolkit.study.schema import NamedQuestion, TaskSet
from toolkit.tasks.files import file_source
from toolkit.tasks.labels import as_yes_no, label_key
from toolkit.textfile import read_bytes, readable

_TEXT_NAMES = ("text", "message", "input", "content", "body", "prompt", "state", "query")
_LABEL_NAMES = ("label", "gold", "category", "class", "intent", "target", "answer", "team")
_NEVER_LABELS = ("id", "question", "options")
MOST_LABELS_OF_A_LIKELY_COLUMN = 20


def propose_study(
    path: Path, text: str | None, labels: Sequence[str], questions: Sequence[str]
) -> Proposal:
    table = read_table(path, [name for name in (text, *labels) if name])
    columns = list(dict.fromkeys(map(column_key, labels)))
    text = column_key(text) if text else _text_column(table, columns, path)
    columns = columns or [_label_column(table, text, path)]
    if len(questions) not in (0, len(columns)):
        raise BadInput("Give --question once for each --label, in the same order, or not at all.")
    asked = [_question(table, *pair) for pair in zip_longest(columns, questions)]
    name = study_name(path)
    task = _task_set(name, name + readable(path.suffix.lower()), text, asked)
    drafts = file_source(task, path).drafts
    counts = {
        column: Counter(draft.questions[at].gold or "" for draft in drafts)
        for at, column in enumerate(columns)
    }
    own_options = "options" in table.columns and not task.questions
    toml = study_toml(readable(path.stem), task, drafts[0].questions, own_options=own_options)
    files = {f"{name}.toml": render("study.toml", opening=toml, baseline=None)}
    notes = [*_what_was_read(path, text, counts), *_doubts(table, text, asked, counts)]
    return Proposal(files | {task.file or "": read_bytes(path)}, notes)


def _what_was_read(path: Path, text: str, counts: dict[str, Counter[str]]) -> Iterator[str]:
    yield f"Read {counted(next(iter(counts.values())).total(), 'item')} from {path}."
    yield f"Texts are in {text!r} and labels in {listed(map(repr, counts), 100)}."
    for column, seen in counts.items():
        labels = [f"{excerpt(label)} ({times:,})" for label, times in seen.most_common()]
        where = f" in {column!r}" if len(counts) > 1 else ""
        yield f"{counted(len(labels), 'label')}{where}: {listed(labels, 100)}"


def _question(table: FileTable, column: str, text: str | None) -> NamedQuestion:
    seen = {as_yes_no(row.cells[column]) for row in table.rows if column in row.cells}
    yes_no = seen == {YES, NO} and "options" not in table.columns
    topic = column.replace("_", " ")
    guess = f"Which {topic} fits this text?"
    if yes_no and column in _LABEL_NAMES:
        guess = f"Is the right {topic} for this text yes?"
    elif yes_no:
        guess = f"Does '{topic}' apply to this text?"
    kind: QuestionType = "yes-no" if yes_no else "choice"
    return NamedQuestion(question=readable(text or guess), type=kind, label=column)


def _task_set(name: str, file: str, text: str, asked: list[NamedQuestion]) -> TaskSet:
    task, first = TaskSet(name=name, file=file, columns={"text": text}), asked[0]
    if len(asked) == 1:
        task.columns["label"] = first.label or ""
        return replace(task, question=first.question, type=first.type)
    names = [re.sub(r"[^A-Za-z0-9]+", "_", one.label or "").strip("_")[:60] for one in asked]
    if not all(names) or len(set(names)) < len(names):
        names = [f"question_{number}" for number in range(1, len(asked) + 1)]
    return replace(task, questions=dict(zip(names, asked)))


def _doubts(
    table: FileTable, text: str, asked: list[NamedQuestion], counts: dict[str, Counter[str]]
) -> Iterator[str]:
    if any(question.type == "yes-no" for question in asked):
        yield "The embedded model is at chance on yes/no, so try a hosted one."
    for column, labels in counts.items():
        rare = [label for label, times in labels.items() if times == 1]
        if rare and len(labels) < labels.total() / 10:
            yield f"Seen only once, so perhaps a typing slip: {listed(rare)}."
        if len(labels) > 2 and all(label_key(label).isdigit() for label in labels):
            yield f'If the numbers in {column!r} are levels, give its question type = "score".'
    others = [
        name
        for name in table.columns
        if name not in (text, *counts, *_NEVER_LABELS)
        and all(name in row.cells for row in table.rows)
        and _repeats(table, name, MOST_LABELS_OF_A_LIKELY_COLUMN)
    ]
    if others:
        flags = shlex.join(word for name in (*counts, others[0]) for word in ("--label", name))
        yield (
            f"Other columns look like labels too: {listed(others, 10)}. To ask about several in "
            f"one request, repeat the flag, as in {flags}."
        )


def _repeats(table: FileTable, name: str, most: float = math.inf) -> bool:
    values = [label_key(row.cells[name]) for row in table.rows if name in row.cells]
    return 2 <= len(set(values)) <= min(most, len(values) - 1)


def _text_column(table: FileTable, labels: list[str], path: Path) -> str:
    others = [name for name in table.columns if name not in (*labels, "label", "options")]
    if not others:
        raise BadInput(f"{path}: it needs a column of texts beside the labels. Add one.")
    longest = max(others, key=lambda name: sum(len(row.cells.get(name, "")) for row in table.rows))
    return next((name for name in _TEXT_NAMES if name in others), longest)


def _label_column(table: FileTable, text: str, path: Path) -> str:
    """A guess between two likely columns could score the wrong one, so that is left to the user."""
    others = [name for name in table.columns if name not in (text, *_NEVER_LABELS)]
    if "label" in others:
        return "label"

    repeating = [name for name in others if _repeats(table, name)]
    likely = [name for name in others if name in _LABEL_NAMES] or repeating or others
    if len(likely) != 1:
        choices = f"It could be {listed(likely, 10)}. " if likely else ""
        raise BadInput(f"{path}: which column holds the labels? {choices}Name it with --label.")
    return likely[0]
