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

LONGEST_SLICE_CHARS = 100
"""A column of the state is also kept to slice results by, unless it is longer than this."""
_MARKED = "marked options"  # No column's key has a space.


def file_source(task: TaskSet, path: Path, models: Sequence[Model] = ()) -> Source:
    """`models` are the study's. Those whose service is `column` have their answers in the file."""
    named = {str(role): name for role, name in task.columns.items() if isinstance(name, str)}
    spread = given if isinstance(given := task.columns.get("options"), list) else []
    text_column = named.get("text", "text")
    state = StateTemplate(task.state, column_key(text_column)) if task.state else None
    if state and not state.columns:
        raise BadInput(f"{path} (task set {task.name!r}): its state names no column. Add {{text}}.")
    asked = questions_of(task)
    gold_columns = [c for name, one in asked.items() for c in one.raters or [one.label or name]]
    where = f"{path} (task set {task.name!r})"
    in_file = [model for model in models if model.is_column and not model.skip]
    answers = [column for model in in_file for column in answer_columns(model, list(asked), where)]
    shown = state.columns if state else [text_column]
    read = [*shown, *gold_columns, *named.values(), *spread, *answers]
    read = [text_column if name == column_key(text_column) else name for name in read]
    optional_columns = [*gold_columns] if task.unlabelled and not has_raters(task) else []
    # If no model is asked, none needs a text.
    needs_text = bool(state) or "text" in named or not in_file or len(in_file) < len(models)
    optional_columns += [] if needs_text else [text_column]
    table = read_table(
        path,
        [name for name in dict.fromkeys(read) if name not in optional_columns],
        task.sheet,
        optional=optional_columns,
        header=task.header,
        encoding=task.encoding,
    )

    columns = {role: column_key(name) for role, name in ({"text": text_column} | named).items()}
    paths = [name for name in map(column_key, read) if "." in name]
    taken = {*columns.values(), *map(column_key, (*gold_columns, *spread, *answers))}
    taken |= {
        name.partition(".")[0] for name in paths if _holds_json(table, name.partition(".")[0])
    }
    optional = ("id",) if task.questions else ("id", "question", "options")
    columns |= {role: role for role in optional if role not in {*columns, *taken}}
    raters: list[str] = []
    if "rater" in columns:
        parts = [*map(column_key, (*shown, *spread))]
        parts += [columns[role] for role in ("question", "options", "cluster") if role in columns]
        table, raters = one_row_for_each_item(
            table,
            path,
            rater=columns["rater"],
            labels=list(map(column_key, gold_columns)),
            id_column=columns.get("id"),
            content=[column for column in parts if column in table.columns],
            used={*parts, *map(column_key, read)},
        )
    if task.label_is == "list":
        asked = with_a_column_for_each_label(task, table, where)
        taken |= {column_key(one.label or "") for one in asked.values()}
    for whole in table.rows if task.label_is != "list" else ():
        _settle_marks(whole, columns, column_key(gold_columns[0]), path)
        _settle_labels(whole, [name for name in map(column_key, gold_columns) if "." in name], path)
    rows = [_by_role(row, columns, gold_columns[0], state) for row in table.rows]
    if needs_text and (empty := next((row for row in rows if not row.cells["text"]), None)):
        raise BadInput(f"{path}, {empty.place}: the text is empty. Fill it in or drop the row.")
    for whole, row in zip(table.rows, rows) if spread else ():
        row.cells["options"] = json.dumps([whole.cells.get(column_key(c), "") for c in spread])
    plans = [
        plan_question(task, name, one, table, rows, path, raters) for name, one in asked.items()
    ]
    not_extra = {*columns.values(), *taken, *_long_columns(state, table.rows)}
    not_extra |= {column for plan in plans for column in plan.raters.values()}

    drafts = []
    for whole, row, item_id in zip(table.rows, rows, _ids(rows, path)):
        content = state.filled(whole) if state else row.cells["text"]
        field = state.text_field(whole) if state and not isinstance(content, str) else None
        if task.padding != [0] and not isinstance(content, str) and field is None:
            raise BadInput(
                f"{path}, {row.place}: a JSON state can be padded only in a field of text. Give "
                'state one field that is "{text}" alone, or remove padding.'
            )
        questions = tuple(read_question(plan, whole, row, path) for plan in plans)
        find = partial(answer_option, plans, row)
        draft = Draft(
            id=item_id,
            place=row.place,
            parts=[field or row.cells["text"]],
            questions=questions,
            extra={key: whole.cells[key] for key in sorted(whole.cells) if key not in not_extra},
            cluster=read_cluster(row.cells.get("cluster", "")),
            count=read_count(row.cells.get("count", ""), f"{path}, {row.place}"),
            swapped=swapped_state(state, whole, task.swap, where) if state and task.swap else None,
            answered={m.name: read_answered(m, whole, questions, find, path) for m in in_file},
            frame=partial(state.filled, whole) if state and field else None,
            is_json=not isinstance(content, str),
        )
        drafts.append(draft)
    check_total((draft.count for draft in drafts), str(path))
    notes = [*signs_of_misreading(table, path, plans, rows, drafts, not_extra)]
    notes += [note for m in in_file for note in check_answered(m, table.rows, drafts, path)]
    kind = None if task.questions else task.type or "choice"
    return Source(drafts, kind, pad_with="filler", notes=notes)


def _settle_marks(row: FileRow, columns: dict[str, str], gold: str, path: Path) -> None:
    """Options that are each marked 0 or 1 become lettered ones, and a label."""
    if (own := columns.get("options", "")) not in row.cells or gold not in row.cells:
        return
    if isinstance(marks := value_of(row, gold), str):
        return
    marked = marked_options(value_of(row, own), marks)
    if not marked or find_label(row.cells[gold], marked.options.values()):  # It may be [0, 1].
        return
    if len(marked.right) != 1:
        raise BadInput(
            f"{path}, {row.place}: {len(marked.right)} of its options are marked right, and a "
            "choice has one. Use another column, or drop the row."
        )
    row.cells[gold] = marked.right[0]
    row.cells[_MARKED] = json.dumps(marked.options, ensure_ascii=False)


def _holds_json(table: FileTable, column: str) -> bool:
    return any(isinstance(value_of(row, column), dict | list) for row in table.rows)


def _settle_labels(row: FileRow, paths: list[str], path: Path) -> None:
    """A path may lead to a list, such as the choice of each person who labelled the row."""
    for column in paths:
        if _MARKED not in row.cells and isinstance(found := row.typed.get(column), list):
            if len(labels := distinct_labels(map(json_cell, found))) > 1:
                raise BadInput(
                    f"{path}, {row.place}: it has the labels {listed(labels)}. Keep one."
                )
            row.cells.pop(column, None)
            row.cells.update((column, label) for label in labels if label)


def _long_columns(state: StateTemplate | None, rows: list[FileRow]) -> list[str]:
    keys = map(column_key, state.columns if state else ())
    return [k for k in keys if any(len(row.cells.get(k, "")) > LONGEST_SLICE_CHARS for row in rows)]


def _by_role(
    row: FileRow, columns: dict[str, str], first_gold: str, state: StateTemplate | None
) -> FileRow:
    """The row under our column names, with its whole state as the text."""
    cells = {role: row.cells[key] for role, key in columns.items() if key in row.cells}
    if _MARKED in row.cells:
        cells["options"] = row.cells.pop(_MARKED)
    cells["label"] = row.cells.get(column_key(first_gold), "")
    if state and any(column_key(name) in row.cells for name in state.columns):
        cells["own text"] = cells.get("text", "")
        cells["text"] = as_text(state.filled(row))
    elif state or "text" not in cells:
        cells["text"] = ""
    return FileRow(row.place, cells)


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
