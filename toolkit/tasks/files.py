"""Items from a user's task file."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput, counted, excerpt, listed
from toolkit.readers.formats import json_cell
from toolkit.readers.tables import FileRow, FileTable, column_key, read_table, value_of
from toolkit.stats.dice import rank
from toolkit.study.item import as_text
from toolkit.study.question_types import DEFAULT_TYPE
from toolkit.study.schema import Model, TaskSet
from toolkit.tasks.answered import answer_columns, check_answered, read_answered
from toolkit.tasks.counts import check_total, read_cluster, read_count
from toolkit.tasks.label_lists import with_a_column_for_each_label
from toolkit.tasks.labels import distinct_labels, find_label
from toolkit.tasks.marks import marked_options
from toolkit.tasks.misreadings import signs_of_misreading
from toolkit.tasks.raters import one_row_for_each_item
from toolkit.tasks.row_questions import (
    answer_option,
    has_raters,
    plan_question,
    questions_of,
    read_question,
)
from toolkit.tasks.source import Draft, Source
from toolkit.tasks.states import StateTemplate
from toolkit.tasks.swap import swapped_state

MAX_SLICE_CHARS = 100
"""A column of the state is also kept for slicing results, unless a cell is longer than this."""
_MARKED_OPTIONS_KEY = "marked options"  # No real column's key has a space.


class _NamedColumns(NamedTuple):
    """The columns that a task set and its models name, spelled as in the study file."""

    by_role: dict[str, str]
    """Those under `columns`, such as the id's, apart from a list of options."""
    text: str
    state: list[str]
    gold: list[str]
    options: list[str]
    """A column for each option, if the file has them side by side."""
    answers: list[str]
    """Those that `column` models read."""

    @property
    def all(self) -> list[str]:
        names = [*self.state, *self.gold, *self.by_role.values(), *self.options, *self.answers]
        return [self.text if name == column_key(self.text) else name for name in names]


def file_source(
    task: TaskSet, path: Path, models: Sequence[Model] = (), *, skip_empty: bool = False
) -> Source:
    """Read a task file into drafts, with notes on anything that looks misread.

    Of the study's `models`, those whose service is `column` have their answers in the file.
    With `skip_empty`, a row with no text is left out with a note, unless every row is like that.
    """
    where = f"{path} (task set {task.name!r})"
    column_models = [model for model in models if model.is_column and not model.skip]
    state = _state_template(task, where)
    named = _named_columns(task, state, column_models, where)
    # The text may be missing if every model has its answers in the file.
    asks_no_model = bool(column_models) and len(column_models) == len(models)
    needs_text = bool(state) or "text" in named.by_role or not asks_no_model
    table = _read_task_table(task, path, named, needs_text=needs_text)

    key_by_role, used_keys = _column_keys(task, table, named)
    table, raters = _merge_ratings(table, path, named, key_by_role)
    asked = questions_of(task)
    if task.label_is == "list":
        asked = with_a_column_for_each_label(task, table, where)
        used_keys |= {column_key(question.label or "") for question in asked.values()}
    else:
        gold_paths = [key for key in map(column_key, named.gold) if "." in key]
        for file_row in table.rows:
            _convert_marked_options(file_row, key_by_role, column_key(named.gold[0]), path)
            _collapse_label_lists(file_row, gold_paths, path)

    rows = [_row_by_role(file_row, key_by_role, named, state) for file_row in table.rows]
    notes = []
    if empty := [row.location for row in rows if needs_text and not row.cells["text"]]:
        if not skip_empty or len(empty) == len(rows):
            raise BadInput(f"{path}, {empty[0]}: the text is empty. Fill it in or drop the row.")
        notes.append(
            f"left out {counted(len(empty), 'row')} with no text, the first on {empty[0]}."
        )
        table = table._replace(
            rows=[kept for kept, row in zip(table.rows, rows) if row.cells["text"]]
        )
        rows = [row for row in rows if row.cells["text"]]
    plans = [plan_question(task, name, q, table, rows, path, raters) for name, q in asked.items()]
    used_keys |= {*key_by_role.values(), *_long_columns(state, table.rows)}
    used_keys |= {key for plan in plans for key in plan.raters.values()}

    def draft_of(file_row: FileRow, row: FileRow, item_id: str) -> Draft:
        content = state.filled(file_row) if state else row.cells["text"]
        is_json = not isinstance(content, str)
        text_field = state.text_field(file_row) if state and is_json else None
        if task.padding != [0] and is_json and text_field is None:
            raise BadInput(
                f"{path}, {row.location}: a JSON state can be padded only in a field of text. Give "
                'state one field that is "{text}" alone, or remove padding.'
            )
        questions = tuple(read_question(plan, file_row, row, path) for plan in plans)
        count = read_count(row.cells.get("count", ""), f"{path}, {row.location}")
        swapped = swapped_state(state, file_row, task.swap, where) if state and task.swap else None
        find_option = partial(answer_option, plans, row)
        return Draft(
            id=item_id,
            location=row.location,
            parts=[text_field or row.cells["text"]],
            questions=questions,
            extra={
                key: cell for key, cell in sorted(file_row.cells.items()) if key not in used_keys
            },
            cluster=read_cluster(row.cells.get("cluster", "")),
            count=count,
            swapped=swapped,
            answered={
                model.name: read_answered(model, file_row, questions, find_option, path)
                for model in column_models
            },
            frame=partial(state.filled, file_row) if state and text_field else None,
            is_json=is_json,
        )

    drafts = list(map(draft_of, table.rows, rows, _item_ids(rows, path)))
    check_total((draft.count for draft in drafts), str(path))
    notes += signs_of_misreading(table, path, plans, rows, drafts, used_keys)
    for model in column_models:
        notes += check_answered(model, table.rows, drafts, path)
    question_type = None if task.questions else task.type or DEFAULT_TYPE
    return Source(drafts, question_type, pad_with="filler", notes=notes)


def _text_column(task: TaskSet) -> str:
    name = task.columns.get("text")
    return name if isinstance(name, str) else "text"


def _state_template(task: TaskSet, where: str) -> StateTemplate | None:
    if not task.state:
        return None
    state = StateTemplate(task.state, column_key(_text_column(task)))
    if not state.columns:
        raise BadInput(f"{where}: its state names no column. Add {{text}}.")
    return state


def _named_columns(
    task: TaskSet, state: StateTemplate | None, column_models: Sequence[Model], where: str
) -> _NamedColumns:
    asked, options = questions_of(task), task.columns.get("options")
    return _NamedColumns(
        by_role={role: name for role, name in task.columns.items() if isinstance(name, str)},
        text=_text_column(task),
        state=state.columns if state else [_text_column(task)],
        gold=[column for name, q in asked.items() for column in q.raters or [q.label or name]],
        options=options if isinstance(options, list) else [],
        answers=[c for model in column_models for c in answer_columns(model, list(asked), where)],
    )


def _read_task_table(
    task: TaskSet, path: Path, named: _NamedColumns, *, needs_text: bool
) -> FileTable:
    optional = [*named.gold] if task.unlabelled and not has_raters(task) else []
    if not needs_text:
        optional.append(named.text)
    required = [name for name in dict.fromkeys(named.all) if name not in optional]
    return read_table(
        path, required, task.sheet, optional=optional, header=task.header, encoding=task.encoding
    )


def _column_keys(
    task: TaskSet, table: FileTable, named: _NamedColumns
) -> tuple[dict[str, str], set[str]]:
    """Return each role's column key, and the keys of the columns that must not slice results.

    A column called id, question or options takes that role, unless the study uses it otherwise.
    """
    names = {"text": named.text} | named.by_role
    key_by_role = {role: column_key(name) for role, name in names.items()}
    used = {*key_by_role.values(), *map(column_key, (*named.gold, *named.options, *named.answers))}
    path_roots = {key.partition(".")[0] for key in map(column_key, named.all) if "." in key}
    used |= {root for root in path_roots if _holds_json(table, root)}
    for role in ("id",) if task.questions else ("id", "question", "options"):
        if role not in used:
            key_by_role.setdefault(role, role)
    return key_by_role, used


def _merge_ratings(
    table: FileTable, path: Path, named: _NamedColumns, key_by_role: dict[str, str]
) -> tuple[FileTable, list[str]]:
    """Return the table with one row for each item, and the raters if a column names them."""
    if "rater" not in key_by_role:
        return table, []
    content = [*map(column_key, (*named.state, *named.options))]
    content += [key_by_role[r] for r in ("question", "options", "cluster") if r in key_by_role]
    return one_row_for_each_item(
        table,
        path,
        rater=key_by_role["rater"],
        labels=list(map(column_key, named.gold)),
        id_column=key_by_role.get("id"),
        content=[key for key in content if key in table.columns],
        used={*content, *map(column_key, named.all)},
    )


def _convert_marked_options(row: FileRow, columns: dict[str, str], gold: str, path: Path) -> None:
    """Rewrite a row whose options are each marked 0 or 1, to have lettered options and a label."""
    if (options_column := columns.get("options", "")) not in row.cells or gold not in row.cells:
        return
    if isinstance(marks := value_of(row, gold), str):
        return
    marked = marked_options(value_of(row, options_column), marks)
    # A label such as [0, 1] may be the text of an option, and then it is no list of marks.
    if not marked or find_label(row.cells[gold], marked.options.values()):
        return
    if len(marked.right) != 1:
        raise BadInput(
            f"{path}, {row.location}: {len(marked.right)} of its options are marked right, and a "
            "choice has one. Use another column, or drop the row."
        )
    row.cells[gold] = marked.right[0]
    row.cells[_MARKED_OPTIONS_KEY] = json.dumps(marked.options, ensure_ascii=False)


def _holds_json(table: FileTable, column: str) -> bool:
    return any(isinstance(value_of(row, column), dict | list) for row in table.rows)


def _collapse_label_lists(row: FileRow, paths: list[str], path: Path) -> None:
    """Replace each list that a label's dotted path leads to with the one label that it holds.

    Such a list may have the choice of each person who labelled the row.
    """
    for column in paths:
        if _MARKED_OPTIONS_KEY not in row.cells and isinstance(
            found := row.typed.get(column), list
        ):
            if len(labels := distinct_labels(map(json_cell, found))) > 1:
                raise BadInput(
                    f"{path}, {row.location}: it has the labels {listed(labels)}. Keep one."
                )
            row.cells.pop(column, None)
            row.cells.update((column, label) for label in labels if label)


def _long_columns(state: StateTemplate | None, rows: list[FileRow]) -> list[str]:
    """Return the state's columns that are too long to slice results by."""
    keys = map(column_key, state.columns if state else ())
    return [k for k in keys if any(len(row.cells.get(k, "")) > MAX_SLICE_CHARS for row in rows)]


def _row_by_role(
    row: FileRow, columns: dict[str, str], named: _NamedColumns, state: StateTemplate | None
) -> FileRow:
    """Return the row with roles such as `label` for column names, and its whole state as `text`."""
    cells = {role: row.cells[key] for role, key in columns.items() if key in row.cells}
    if _MARKED_OPTIONS_KEY in row.cells:
        cells["options"] = row.cells.pop(_MARKED_OPTIONS_KEY)
    if named.options:
        cells["options"] = json.dumps([row.cells.get(column_key(c), "") for c in named.options])
    cells["label"] = row.cells.get(column_key(named.gold[0]), "")
    if state and any(column_key(name) in row.cells for name in state.columns):
        cells["text column"] = cells.get("text", "")
        cells["text"] = as_text(state.filled(row))
    elif state or "text" not in cells:
        cells["text"] = ""
    return FileRow(row.location, cells)


def _item_ids(rows: list[FileRow], path: Path) -> list[str]:
    """Return each row's id, and refuse duplicates.

    A missing id is a hash of the row's content, so it survives edits to other rows.
    """
    ids = [row.cells.get("id", "") for row in rows]
    repeats: Counter[str] = Counter()
    for index in sorted(
        range(len(rows)), key=lambda i: (rows[i].cells["label"], rows[i].cells["text"])
    ):
        if not ids[index]:
            cells = rows[index].cells
            # The text column is used, so that a change of `state` keeps the id.
            text = cells.get("text column") or cells["text"]
            content = [text, cells.get("question"), cells.get("options")]
            stem = rank(json.dumps(content)).hex()[:12]
            repeats[stem] += 1
            ids[index] = stem if repeats[stem] == 1 else f"{stem}-{repeats[stem]}"

    first_location: dict[str, str] = {}
    for item_id, row in zip(ids, rows):
        if item_id in first_location:
            raise BadInput(
                f"{path}, {row.location}: duplicate id {excerpt(item_id)!r}, first used on "
                f"{first_location[item_id]}. Give each row its own."
            )
        first_location[item_id] = row.location
    return ids
