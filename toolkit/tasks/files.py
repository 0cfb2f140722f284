"""Items from a user's task file."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.readers.tables import FileRow, column_key, read_table
from toolkit.stats.dice import rank
from toolkit.study.item import SOLE_QUESTION, Options, Question, as_text
from toolkit.study.schema import NamedQuestion, TaskSet
from toolkit.tasks.labels import find_label
from toolkit.tasks.options import checked, parse_options, shared_options
from toolkit.tasks.source import Draft, Source
from toolkit.tasks.states import StateTemplate

LONGEST_SLICE_CHARS = 100
"""A column of the state is also kept to slice results by, unless it is longer than this."""


class _Plan(NamedTuple):
    """One question, with where its rows keep their gold."""

    name: str
    asked: NamedQuestion
    gold_column: str
    options: Options


def file_source(task: TaskSet, path: Path) -> Source:
    named = {str(role): name for role, name in task.columns.items()}
    text_column = named.get("text", "text")
    state = StateTemplate(task.state, column_key(text_column)) if task.state else None
    if state and not state.columns:
        raise BadInput(f"{path} (task set {task.name!r}): its state names no column. Add {{text}}.")
    asked = questions_of(task)
    gold_columns = [question.label or name for name, question in asked.items()]
    labels = () if task.unlabelled else gold_columns
    required = [*(state.columns if state else [text_column]), *labels, *named.values()]
    table = read_table(path, list(dict.fromkeys(required)), task.sheet)

    columns = {role: column_key(name) for role, name in ({"text": text_column} | named).items()}
    taken = {*columns.values(), *map(column_key, gold_columns)}
    optional = ("id",) if task.questions else ("id", "question", "options")
    columns |= {role: role for role in optional if role not in {*columns, *taken}}
    rows = [_by_role(row, columns, gold_columns[0], state, path) for row in table.rows]
    plans = [_plan(task, name, one, table.rows, rows, path) for name, one in asked.items()]
    not_extra = {*columns.values(), *taken, *_long_columns(state, table.rows)}

    drafts = []
    for whole, row, item_id in zip(table.rows, rows, _ids(rows, path)):
        content = state.filled(whole) if state else row.cells["text"]
        field = state.text_field(whole) if state and not isinstance(content, str) else None
        if task.padding != [0] and not isinstance(content, str) and field is None:
            raise BadInput(
                f"{path}, {row.place}: a JSON state can be padded only in a field of text. Give "
                'state one field that is "{text}" alone, or remove padding.'
            )
        draft = Draft(
            id=item_id,
            parts=[field or row.cells["text"]],
            questions=tuple(_question(plan, whole, row, path) for plan in plans),
            extra={key: whole.cells[key] for key in sorted(whole.cells) if key not in not_extra},
            frame=partial(state.filled, whole) if state and field else None,
            is_json=not isinstance(content, str),
        )
        drafts.append(draft)
    return Source(drafts, None if task.questions else task.type or "choice", pad_with="filler")


def questions_of(task: TaskSet) -> dict[str, NamedQuestion]:
    sole = NamedQuestion(
        question=task.question or "",
        type=task.type or "choice",
        options=task.options,
        label=task.columns.get("label", "label"),
    )
    return task.questions or {SOLE_QUESTION: sole}


def _long_columns(state: StateTemplate | None, rows: list[FileRow]) -> list[str]:
    keys = map(column_key, state.columns if state else ())
    return [k for k in keys if any(len(row.cells.get(k, "")) > LONGEST_SLICE_CHARS for row in rows)]


def _by_role(
    row: FileRow, columns: dict[str, str], first_gold: str, state: StateTemplate | None, path: Path
) -> FileRow:
    """The row under our column names, with its whole state as the text."""
    cells = {role: row.cells[key] for role, key in columns.items() if key in row.cells}
    cells["label"] = row.cells.get(column_key(first_gold), "")
    if state and any(column_key(name) in row.cells for name in state.columns):
        cells["own text"] = cells.get("text", "")
        cells["text"] = as_text(state.filled(row))
    elif state or "text" not in cells:
        raise BadInput(f"{path}, {row.place}: the text is empty. Fill it in or drop the row.")
    return FileRow(row.place, cells)


def _plan(
    task: TaskSet,
    name: str,
    asked: NamedQuestion,
    whole: list[FileRow],
    rows: list[FileRow],
    path: Path,
) -> _Plan:
    column = column_key(asked.label or name)
    of_question = f" for {name}" if task.questions else ""
    if not task.unlabelled and (empty := next((r for r in whole if column not in r.cells), None)):
        raise BadInput(
            f"{path}, {empty.place}: the label{of_question} is empty. Fill it in, drop the row, "
            "or give the task set unlabelled = true."
        )
    labels = [one.cells.get(column) for one, row in zip(whole, rows) if "options" not in row.cells]
    where = f"{path} (task set {task.name!r}{f', question {name!r}' if task.questions else ''})"
    if None in labels and asked.options is None and asked.type != "yes-no":
        raise BadInput(
            f'{where}: with labels missing, list its options, as in options = ["a", "b"].'
        )
    return _Plan(name, asked, column, shared_options(asked, list(filter(None, labels)), where))


def _question(plan: _Plan, whole: FileRow, row: FileRow, path: Path) -> Question:
    where = f"{path}, {row.place}"
    own = row.cells.get("options") if plan.asked.type != "yes-no" else None
    options = checked(parse_options(own, where), where) if own else plan.options
    typed, gold = whole.cells.get(plan.gold_column), None
    if typed and (gold := find_label(typed, options)) is None:
        of = "" if plan.name == SOLE_QUESTION else f" of {plan.name}"
        hint = suggest(typed, options)
        raise BadInput(f"{where}: the label {excerpt(typed)!r} is not an option{of}. {hint}")
    if not (text := row.cells.get("question") or plan.asked.question):
        raise BadInput(f'{where}: there is no question. Give the task set question = "...".')
    return Question(name=plan.name, type=plan.asked.type, text=text, options=options, gold=gold)


def _ids(rows: list[FileRow], path: Path) -> list[str]:
    """A missing id comes from the row's content, so it survives edits to other rows."""
    ids = [row.cells.get("id", "") for row in rows]
    repeats: Counter[str] = Counter()
    for index in sorted(
        range(len(rows)), key=lambda at: (rows[at].cells["label"], rows[at].cells["text"])
    ):
        if not ids[index]:
            cells = rows[index].cells
            text = cells.get("own text") or cells["text"]  # The same, whatever the state.
            content = [text, cells.get("question"), cells.get("options")]
            stem = rank(json.dumps(content)).hex()[:12]
            repeats[stem] += 1
            ids[index] = stem if repeats[stem] == 1 else f"{stem}-{repeats[stem]}"

    first_at: dict[str, str] = {}
    for item_id, row in zip(ids, rows):
        if item_id in first_at:
            raise BadInput(
                f"{path}, {row.place}: duplicate id {excerpt(item_id)!r}, first used on "
                f"{first_at[item_id]}. Give each row its own."
            )
        first_at[item_id] = row.place
    return ids
