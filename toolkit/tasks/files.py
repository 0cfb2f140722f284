"""Items from a user's task file."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, excerpt, listed, suggest
from toolkit.readers.formats import json_cell
from toolkit.readers.tables import FileRow, FileTable, column_key, read_table, value_of
from toolkit.stats.dice import rank
from toolkit.study.item import SOLE_QUESTION, Options, Question, as_text, majority
from toolkit.study.schema import LabelIs, Model, NamedQuestion, TaskSet
from toolkit.tasks.answered import answer_columns, check_answered, read_answered
from toolkit.tasks.choices import READINGS, named_option, option_columns, own_options
from toolkit.tasks.counts import check_total, read_cluster, read_count
from toolkit.tasks.label_lists import with_a_column_for_each_label
from toolkit.tasks.labels import distinct_labels, find_label, label_key, marks_no_value
from toolkit.tasks.marks import marked_options
from toolkit.tasks.options import shared_options
from toolkit.tasks.raters import conflicting_copies, one_row_for_each_item, rating_column
from toolkit.tasks.source import Draft, Source
from toolkit.tasks.states import StateTemplate
from toolkit.tasks.swap import swapped_state

_ALLOW_UNLABELLED = "give the task set unlabelled = true"
LONGEST_SLICE_CHARS = 100
"""A column of the state is also kept to slice results by, unless it is longer than this."""
_MARKED = "marked options"  # No column's key has a space.


class LabelMissing(BadInput):
    """A row has no label. `init` ends the message with its own flag, in place of the key."""

    def __init__(self, opening: str) -> None:
        super().__init__(f"{opening} {_ALLOW_UNLABELLED}.")
        self.opening = opening


class _Plan(NamedTuple):
    """One question, with where its rows keep their gold."""

    name: str
    asked: NamedQuestion
    gold_column: str
    options: Options
    label_is: LabelIs | None
    options_in_columns: bool
    unlabelled: bool
    raters: dict[str, str]
    """The column of each rater's labels, which then take the place of `gold_column`."""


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
    optional_columns = [*gold_columns] if task.unlabelled and not _has_raters(task) else []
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
    plans = [_plan(task, name, one, table, rows, path, raters) for name, one in asked.items()]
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
        questions = tuple(_question(plan, whole, row, path) for plan in plans)
        find = partial(_answer_option, plans, row)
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
    notes = [*_notes(table, plans[0], rows, drafts, not_extra), *_doubtful_options(plans)]
    notes += [*_shifted_rows(plans, table), *_joined_rows(table, path), *conflicting_copies(drafts)]
    notes += [note for m in in_file for note in check_answered(m, table.rows, drafts, path)]
    kind = None if task.questions else task.type or "choice"
    return Source(drafts, kind, pad_with="filler", notes=notes)


def _notes(
    table: FileTable, plan: _Plan, rows: list[FileRow], drafts: list[Draft], used: set[str]
) -> Iterator[str]:
    """Signs of a misreading. A study that a release took must go on working, so they only warn."""
    if table.encoding:
        yield f'its file looks like {table.encoding}. Confirm with encoding = "{table.encoding}".'
    described = any(drafts[0].questions[0].options.values()) or "options" in rows[0].cells
    if not described and (unsent := [c for c in option_columns(table.columns) if c not in used]):
        yield f"no model sees {listed(unsent)}. If they are options, list them as columns.options."
    golds = [(row.cells["label"], draft.questions[0]) for row, draft in zip(rows, drafts)]
    for reading in ("index", "number") if "options" in rows[0].cells and not plan.label_is else ():
        other = [named_option(label, q.options, reading, by_text=False) for label, q in golds]
        if all(other) and other != [question.gold for _, question in golds]:
            yield (
                "each label was matched to an option's text, but could be its place. Set "
                f'label_is = "text" or "{reading}".'
            )
            return


def _doubtful_options(plans: list[_Plan]) -> Iterator[str]:
    for plan in (plan for plan in plans if plan.asked.options is None):
        if marks := [repr(label) for label in plan.options if marks_no_value(label)]:
            yield (
                f"{listed(marks)} in {plan.gold_column!r} is taken as an option. List the options "
                f"to confirm that. If it means no label, leave it out and {_ALLOW_UNLABELLED}."
            )


def _shifted_rows(plans: list[_Plan], table: FileTable) -> Iterator[str]:
    """A comma outside quotes moves the rest of a text into the column of labels."""
    for plan in (plan for plan in plans if plan.asked.options is None and plan.options):
        following = dict(pairwise(table.columns)).get(plan.gold_column)
        pairs = [(r.cells.get(plan.gold_column), r.cells.get(following or "")) for r in table.rows]
        uses = Counter(label for label, _ in pairs if label)
        for row, (label, next_cell) in zip(table.rows, pairs):
            if label and next_cell and uses[label] == 1 and uses[next_cell] > 1:
                yield (
                    f"on {row.place}, the label {excerpt(label)!r} seems to end the text, "
                    "since the next cell holds a label. Put quotes around text that has a comma."
                )
                break


def _joined_rows(table: FileTable, path: Path) -> Iterator[str]:
    """Two stray quotes in a TSV file look just like a quoted cell that holds tabs and lines."""
    for row in table.rows if path.suffix.lower() in (".tsv", ".tab", ".txt") else ():
        if any("\t" in cell and "\n" in cell for cell in row.cells.values()):
            yield (
                f"on {row.place}, a quote opens a cell that holds tabs and several lines. If those "
                "are rows of their own, save the file as CSV, xlsx or JSON Lines."
            )
            break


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


def questions_of(task: TaskSet) -> dict[str, NamedQuestion]:
    sole = NamedQuestion(
        question=task.question or "",
        type=task.type or "choice",
        options=task.options,
        label=str(task.columns.get("label", "label")),
        raters=task.raters,
    )
    return task.questions or {SOLE_QUESTION: sole}


def _has_raters(task: TaskSet) -> bool:
    return "rater" in task.columns or any(one.raters for one in questions_of(task).values())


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


def _plan(
    task: TaskSet,
    name: str,
    asked: NamedQuestion,
    table: FileTable,
    rows: list[FileRow],
    path: Path,
    raters_in_rows: list[str],
) -> _Plan:
    column, whole = column_key(asked.label or name), table.rows
    raters = {rater: rating_column(column, rater) for rater in raters_in_rows}
    raters |= {key: key for key in sorted(map(column_key, asked.raters))}
    unlabelled = task.unlabelled or bool(raters)
    if asked.options is None and asked.type != "yes-no" and column in table.class_names:
        asked = replace(asked, options=[*table.class_names[column]])
    of_question = f" for {name}" if task.questions else ""
    if not unlabelled and (empty := next((r for r in whole if column not in r.cells), None)):
        raise LabelMissing(
            f"{path}, {empty.place}: the label{of_question} is empty. Fill it in, drop the row, or"
        )
    shared = [one.cells for one, row in zip(whole, rows) if "options" not in row.cells]
    labels = [cells.get(column) for cells in shared]
    if raters:
        rated = ([cells[c] for c in raters.values() if c in cells] for cells in shared)
        known = [[label for label in own if not marks_no_value(label)] for own in rated]
        labels = [label for own in known for label in own] + [None] * (not all(known))
    elif unlabelled:
        labels = [None if marks_no_value(label or "") else label for label in labels]
    where = f"{path} (task set {task.name!r}{f', question {name!r}' if task.questions else ''})"
    if None in labels and asked.options is None and asked.type != "yes-no":
        raise BadInput(
            f'{where}: with labels missing, list its options, as in options = ["a", "b"].'
        )
    if labels and asked.options is None and task.label_is not in (None, "text", "list"):
        raise BadInput(f"{where}: label_is needs options to count in. List them, or remove it.")
    if asked.options is None and labels and all(_means_no_label(x or "") for x in labels):
        raise LabelMissing(f"{where}: every label is {labels[0]!r}. If none is known,")
    options = shared_options(asked, list(filter(None, labels)), where)
    in_columns = isinstance(task.columns.get("options"), list)
    return _Plan(name, asked, column, options, task.label_is, in_columns, unlabelled, raters)


def _means_no_label(typed: str) -> bool:
    """For a label that is no option. Test splits hide theirs behind -1."""
    return marks_no_value(typed) or label_key(typed) == "-1"


def _question(plan: _Plan, whole: FileRow, row: FileRow, path: Path) -> Question:
    where = f"{path}, {row.place}"
    own = row.cells.get("options") if plan.asked.type != "yes-no" else None
    in_columns = bool(own) and plan.options_in_columns
    options = own_options(own, plan.label_is, where, in_columns=in_columns) if own else plan.options
    typed = {rater: whole.cells.get(column) for rater, column in plan.raters.items()}
    found = {rater: _label(plan, x, options, row, where) for rater, x in typed.items() if x}
    ratings = {rater: label for rater, label in found.items() if label}
    gold = majority(ratings.values())
    if not plan.raters and (label := whole.cells.get(plan.gold_column)):
        gold = _label(plan, label, options, row, where)
    if not (text := row.cells.get("question") or plan.asked.question):
        raise BadInput(f'{where}: there is no question. Give the task set question = "...".')
    return Question(
        name=plan.name, type=plan.asked.type, text=text, options=options, gold=gold, ratings=ratings
    )


def _option(plan: _Plan, typed: str, options: Options, row: FileRow) -> str | None:
    if plan.asked.type == "yes-no":
        return named_option(typed, options, None, by_text=False)
    by_text = plan.options_in_columns and "options" in row.cells
    return named_option(typed, options, plan.label_is, by_text=by_text)


def _answer_option(plans: list[_Plan], row: FileRow, typed: str, question: Question) -> str | None:
    [plan] = (plan for plan in plans if plan.name == question.name)
    return _option(plan, typed, question.options, row)


def _label(plan: _Plan, typed: str, options: Options, row: FileRow, where: str) -> str | None:
    """Return the option that a label's cell names, or None if the cell says that there is none."""
    own = plan.asked.type != "yes-no" and "options" in row.cells
    in_columns = own and plan.options_in_columns
    gold = _option(plan, typed, options, row)
    if gold is None and not (plan.unlabelled and _means_no_label(typed)):
        of = "" if plan.name == SOLE_QUESTION else f" of {plan.name}"
        fits = (r for r in READINGS if own and named_option(typed, options, r, by_text=in_columns))
        hint = (
            f'Is label_is = "{fit}" meant?'
            if (fit := next(fits, None))
            else suggest(typed, options)
        )
        problem = f"{where}: the label {excerpt(typed)!r} is not an option{of}."
        if _means_no_label(typed):
            raise LabelMissing(f"{problem} If it means that there is none,")
        raise BadInput(f"{problem} {hint}")
    return gold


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
