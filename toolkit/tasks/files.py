"""Items from a user's task file."""

import json
from collections import Counter
from pathlib import Path

import msgspec

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.readers.tables import FileRow, column_key, read_table, trim
from toolkit.stats.dice import rank
from toolkit.study.item import YES_NO, Options, Question
from toolkit.study.schema import TaskSet
from toolkit.tasks.labels import distinct_labels, find_label
from toolkit.tasks.source import Draft, Source

MAX_OPTIONS = 1000

_ROLES = ("text", "label", "id", "question", "options")


def file_source(task: TaskSet, path: Path) -> Source:
    named = {str(role): name for role, name in task.columns.items()}
    required = {"text": "text", "label": "label"} | named
    table = read_table(path, list(required.values()), task.sheet)
    columns = {role: column_key(name) for role, name in required.items()}
    columns |= {role: role for role in _ROLES if role not in {*columns, *columns.values()}}
    rows = [_by_role(row, columns, path) for row in table.rows]

    shared = _shared_options(task, [row for row, _ in rows], path)
    drafts = []
    for (row, extra), item_id in zip(rows, _ids([row for row, _ in rows], path)):
        where = f"{path}, {row.place}"
        own = row.cells.get("options") if task.type != "yes-no" else None
        options = _checked(_parse_options(own, where), where) if own else shared
        if (label := find_label(typed := row.cells["label"], options)) is None:
            hint = suggest(typed, options)
            raise BadInput(f"{where}: the label {excerpt(typed)!r} is not an option. {hint}")
        if not (question := row.cells.get("question") or task.question):
            raise BadInput(f'{where}: there is no question. Give the task set question = "...".')
        parts = [row.cells["text"]]
        drafts.append(
            Draft(
                id=item_id,
                parts=parts,
                questions=(
                    Question(
                        type=task.type or "choice", text=question, options=options, gold=label
                    ),
                ),
                extra=extra,
            )
        )
    return Source(drafts, task.type or "choice", pad_with="filler")


def _by_role(row: FileRow, columns: dict[str, str], path: Path) -> tuple[FileRow, dict[str, str]]:
    """The row under our column names, and its other cells."""
    cells = {role: row.cells[key] for role, key in columns.items() if key in row.cells}
    for role in ("text", "label"):
        if role not in cells:
            raise BadInput(f"{path}, {row.place}: the {role} is empty. Fill it in or drop the row.")
    extra = {key: row.cells[key] for key in sorted(row.cells) if key not in columns.values()}
    return FileRow(row.place, cells), extra


def _shared_options(task: TaskSet, rows: list[FileRow], path: Path) -> Options:
    where = f"{path} (task set {task.name!r})"
    if task.type == "yes-no":
        if task.options and set(task.options) != set(YES_NO):
            raise BadInput(f"{where}: a yes-no task set takes no options. Remove them.")
        return YES_NO
    if task.options is not None:
        return _checked(task.options, where)
    labels = [row.cells["label"] for row in rows if "options" not in row.cells]
    return _checked(distinct_labels(labels), where) if labels else {}


def _parse_options(cell: str, where: str) -> Options | list[str]:
    """A JSON list or object, or labels with | between them."""
    if cell[0] not in "[{":
        return cell.split("|")
    try:
        parsed = msgspec.json.decode(cell, type=list[str | int] | Options)
    except (msgspec.DecodeError, RecursionError):
        raise BadInput(
            f'{where}: can\'t read the options. Write a|b, ["a", "b"] or {{"a": "meaning"}}.'
        ) from None
    return parsed if isinstance(parsed, dict) else [str(label) for label in parsed]


def _checked(given: Options | list[str], where: str) -> Options:
    described = given if isinstance(given, dict) else dict.fromkeys(given)
    options = {trim(label): trim(meaning or "") or None for label, meaning in described.items()}
    if len(options) < len(given) or "" in options:
        raise BadInput(f"{where}: an option is empty or repeated. Give each once.")
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise BadInput(
            f"{where}: a choice needs 2 to {MAX_OPTIONS:,} options, not {len(options):,}. "
            'Check the label column, or list them with options = ["a", "b"].'
        )
    return options


def _ids(rows: list[FileRow], path: Path) -> list[str]:
    """A missing id comes from the row's content, so it survives edits to other rows."""
    ids = [row.cells.get("id", "") for row in rows]
    repeats: Counter[str] = Counter()
    for index in sorted(range(len(rows)), key=lambda index: rows[index].cells["label"]):
        if not ids[index]:
            content = [rows[index].cells.get(role) for role in ("text", "question", "options")]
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
