"""Items from a user's task file."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from toolkit.errors import BadInput, excerpt, listed
from toolkit.readers.formats import json_cell
from toolkit.readers.tables import FileRow, FileTable, column_key, read_table, value_of
from toolkit.stats.dice import rank
from toolkit.study.item import as_text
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


def file_source(task: TaskSet, path: Path, models: Sequence[Model] = ()) -> Source:
    """Read a task file into drafts, with notes on anything that looks misread.

    Of the study's `models`, those whose service is `column` have their answers in the file.
    """
    column_by_role = {
        str(role): name for role, name in task.columns.items() if isinstance(name, str)
    }
    option_columns = setting if isinstance(setting := task.columns.get("options"), list) else []
    text_column = column_by_role.get("text", "text")
    state = StateTemplate(task.state, column_key(text_column)) if task.state else None
    if state and not state.columns:
        raise BadInput(f"{path} (task set {task.name!r}): its state names no column. Add {{text}}.")
    asked = questions_of(task)
    gold_columns = [
        c for name, question in asked.items() for c in question.raters or [question.label or name]
    ]
    where = f"{path} (task set {task.name!r})"
    column_models = [model for model in models if model.is_column and not model.skip]
    answer_names = [
        column for model in column_models for column in answer_columns(model, list(asked), where)
    ]
    state_columns = state.columns if state else [text_column]
    columns_to_read = [
        *state_columns,
        *gold_columns,
        *column_by_role.values(),
        *option_columns,
        *answer_names,
    ]
    columns_to_read = [
        text_column if name == column_key(text_column) else name for name in columns_to_read
    ]
    optional_columns = [*gold_columns] if task.unlabelled and not has_raters(task) else []
    # The text may be missing if every model has its answers in the file.
    needs_text = (
        bool(state)
        or "text" in column_by_role
        or not column_models
        or len(column_models) < len(models)
    )
    optional_columns += [] if needs_text else [text_column]
    table = read_table(
        path,
        [name for name in dict.fromkeys(columns_to_read) if name not in optional_columns],
        task.sheet,
        optional=optional_columns,
        header=task.header,
        encoding=task.encoding,
    )

    columns = {
        role: column_key(name) for role, name in ({"text": text_column} | column_by_role).items()
    }
    dotted_paths = [name for name in map(column_key, columns_to_read) if "." in name]
    used_columns = {
        *columns.values(),
        *map(column_key, (*gold_columns, *option_columns, *answer_names)),
    }
    used_columns |= {
        name.partition(".")[0]
        for name in dotted_paths
        if _holds_json(table, name.partition(".")[0])
    }
    optional = ("id",) if task.questions else ("id", "question", "options")
    columns |= {role: role for role in optional if role not in {*columns, *used_columns}}
    raters: list[str] = []
    if "rater" in columns:
        parts = [*map(column_key, (*state_columns, *option_columns))]
        parts += [columns[role] for role in ("question", "options", "cluster") if role in columns]
        table, raters = one_row_for_each_item(
            table,
            path,
            rater=columns["rater"],
            labels=list(map(column_key, gold_columns)),
            id_column=columns.get("id"),
            content=[column for column in parts if column in table.columns],
            used={*parts, *map(column_key, columns_to_read)},
        )
    if task.label_is == "list":
        asked = with_a_column_for_each_label(task, table, where)
        used_columns |= {column_key(question.label or "") for question in asked.values()}
    else:
        for file_row in table.rows:
            _convert_marked_options(file_row, columns, column_key(gold_columns[0]), path)
            _collapse_label_lists(
                file_row, [name for name in map(column_key, gold_columns) if "." in name], path
            )
    rows = [_row_by_role(row, columns, gold_columns[0], state) for row in table.rows]
    if needs_text and (empty := next((row for row in rows if not row.cells["text"]), None)):
        raise BadInput(f"{path}, {empty.location}: the text is empty. Fill it in or drop the row.")
    for file_row, row in zip(table.rows, rows) if option_columns else ():
        row.cells["options"] = json.dumps(
            [file_row.cells.get(column_key(c), "") for c in option_columns]
        )
    plans = [
        plan_question(task, name, question, table, rows, path, raters)
        for name, question in asked.items()
    ]
    not_extra = {*columns.values(), *used_columns, *_long_columns(state, table.rows)}
    not_extra |= {column for plan in plans for column in plan.raters.values()}

    drafts = []
    for file_row, row, item_id in zip(table.rows, rows, _item_ids(rows, path)):
        content = state.filled(file_row) if state else row.cells["text"]
        field = state.text_field(file_row) if state and not isinstance(content, str) else None
        if task.padding != [0] and not isinstance(content, str) and field is None:
            raise BadInput(
                f"{path}, {row.location}: a JSON state can be padded only in a field of text. Give "
                'state one field that is "{text}" alone, or remove padding.'
            )
        questions = tuple(read_question(plan, file_row, row, path) for plan in plans)
        find = partial(answer_option, plans, row)
        draft = Draft(
            id=item_id,
            location=row.location,
            parts=[field or row.cells["text"]],
            questions=questions,
            extra={
                key: file_row.cells[key] for key in sorted(file_row.cells) if key not in not_extra
            },
            cluster=read_cluster(row.cells.get("cluster", "")),
            count=read_count(row.cells.get("count", ""), f"{path}, {row.location}"),
            swapped=swapped_state(state, file_row, task.swap, where)
            if state and task.swap
            else None,
            answered={
                m.name: read_answered(m, file_row, questions, find, path) for m in column_models
            },
            frame=partial(state.filled, file_row) if state and field else None,
            is_json=not isinstance(content, str),
        )
        drafts.append(draft)
    check_total((draft.count for draft in drafts), str(path))
    notes = [*signs_of_misreading(table, path, plans, rows, drafts, not_extra)]
    notes += [note for m in column_models for note in check_answered(m, table.rows, drafts, path)]
    question_type = None if task.questions else task.type or "choice"
    return Source(drafts, question_type, pad_with="filler", notes=notes)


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
    row: FileRow, columns: dict[str, str], first_gold: str, state: StateTemplate | None
) -> FileRow:
    """Return the row with roles such as `label` for column names, and its whole state as `text`."""
    cells = {role: row.cells[key] for role, key in columns.items() if key in row.cells}
    if _MARKED_OPTIONS_KEY in row.cells:
        cells["options"] = row.cells.pop(_MARKED_OPTIONS_KEY)
    cells["label"] = row.cells.get(column_key(first_gold), "")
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
