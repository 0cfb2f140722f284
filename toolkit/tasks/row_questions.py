"""The questions of a task file's row, each with its options, ratings and gold."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.readers.tables import FileRow, FileTable, column_key
from toolkit.study.item import SOLE_QUESTION, Options, Question, majority
from toolkit.study.question_types import DEFAULT_TYPE
from toolkit.study.schema import LabelIs, NamedQuestion, TaskSet
from toolkit.tasks.choices import READINGS, named_option, row_options
from toolkit.tasks.labels import label_key, marks_no_value
from toolkit.tasks.options import shared_options
from toolkit.tasks.raters import rating_column

ALLOW_UNLABELLED = "give the task set unlabelled = true"


class LabelMissing(BadInput):
    """A row has no label. `init` ends the message with its own flag, in place of the key."""

    def __init__(self, opening: str) -> None:
        super().__init__(f"{opening} {ALLOW_UNLABELLED}.")
        self.opening = opening


class QuestionPlan(NamedTuple):
    """What all of a file's rows share for one question, such as its options and gold column."""

    name: str
    asked: NamedQuestion
    gold_column: str
    options: Options
    label_is: LabelIs | None
    options_in_columns: bool
    unlabelled: bool
    raters: dict[str, str]
    """The column of each rater's labels. If there are any, `gold_column` is not read."""


def questions_of(task: TaskSet) -> dict[str, NamedQuestion]:
    """Return the task set's questions by name, including a single unnamed one."""
    sole = NamedQuestion(
        question=task.question or "",
        type=task.type or DEFAULT_TYPE,
        options=task.options,
        label=str(task.columns.get("label", "label")),
        raters=task.raters,
    )
    return task.questions or {SOLE_QUESTION: sole}


def has_raters(task: TaskSet) -> bool:
    return "rater" in task.columns or any(
        question.raters for question in questions_of(task).values()
    )


def plan_question(
    task: TaskSet,
    name: str,
    asked: NamedQuestion,
    table: FileTable,
    rows: list[FileRow],
    path: Path,
    raters_in_rows: list[str],
) -> QuestionPlan:
    """Work out what all the rows share for one question. `rows` have roles for column names."""
    column, file_rows = column_key(asked.label or name), table.rows
    raters = {rater: rating_column(column, rater) for rater in raters_in_rows}
    raters |= {key: key for key in sorted(map(column_key, asked.raters))}
    unlabelled = task.unlabelled or bool(raters)
    if asked.options is None and not asked.traits.is_yes_no and column in table.class_names:
        asked = replace(asked, options=[*table.class_names[column]])
    of_question = f" for {name}" if task.questions else ""
    if not unlabelled and (empty := next((r for r in file_rows if column not in r.cells), None)):
        raise LabelMissing(
            f"{path}, {empty.location}: the label{of_question} is empty. Fill it in, drop the "
            "row, or"
        )
    shared = [
        original.cells for original, row in zip(file_rows, rows) if "options" not in row.cells
    ]
    labels = [cells.get(column) for cells in shared]
    if raters:
        rated = ([cells[c] for c in raters.values() if c in cells] for cells in shared)
        known = [
            [label for label in row_labels if not marks_no_value(label)] for row_labels in rated
        ]
        labels = [label for row_labels in known for label in row_labels]
        if not all(known):
            labels.append(None)
    elif unlabelled:
        labels = [None if marks_no_value(label or "") else label for label in labels]
    where = f"{path} (task set {task.name!r}{f', question {name!r}' if task.questions else ''})"
    if None in labels and asked.options is None and not asked.traits.is_yes_no:
        raise BadInput(
            f'{where}: with labels missing, list its options, as in options = ["a", "b"].'
        )
    if labels and asked.options is None and task.label_is not in (None, "text", "list"):
        raise BadInput(f"{where}: label_is needs options to count in. List them, or remove it.")
    if asked.options is None and labels and all(_means_no_label(x or "") for x in labels):
        raise LabelMissing(f"{where}: every label is {labels[0]!r}. If none is known,")
    options = shared_options(asked, list(filter(None, labels)), where)
    in_columns = isinstance(task.columns.get("options"), list)
    return QuestionPlan(name, asked, column, options, task.label_is, in_columns, unlabelled, raters)


def _means_no_label(cell: str) -> bool:
    """Return whether a cell that names no option means no label. Test splits use -1 for that."""
    return marks_no_value(cell) or label_key(cell) == "-1"


def read_question(plan: QuestionPlan, file_row: FileRow, row: FileRow, path: Path) -> Question:
    """Return one row's question. `row` is `file_row` with roles for column names."""
    where = f"{path}, {row.location}"
    options_cell = row.cells.get("options") if not plan.asked.traits.is_yes_no else None
    in_columns = bool(options_cell) and plan.options_in_columns
    options = (
        row_options(options_cell, plan.label_is, where, in_columns=in_columns)
        if options_cell
        else plan.options
    )
    cells = {rater: file_row.cells.get(column) for rater, column in plan.raters.items()}
    found = {
        rater: _read_label(plan, cell, options, row, f"{where}, rater {excerpt(rater)!r}")
        for rater, cell in cells.items()
        if cell
    }
    ratings = {rater: label for rater, label in found.items() if label}
    gold = majority(ratings.values())
    if not plan.raters and (label := file_row.cells.get(plan.gold_column)):
        gold = _read_label(plan, label, options, row, where)
    if not (text := row.cells.get("question") or plan.asked.question):
        raise BadInput(f'{where}: there is no question. Give the task set question = "...".')
    return Question(
        name=plan.name, type=plan.asked.type, text=text, options=options, gold=gold, ratings=ratings
    )


def _find_option(plan: QuestionPlan, cell: str, options: Options, row: FileRow) -> str | None:
    if plan.asked.traits.is_yes_no:
        return named_option(cell, options, None, by_text=False)
    by_text = plan.options_in_columns and "options" in row.cells
    return named_option(cell, options, plan.label_is, by_text=by_text)


def answer_option(
    plans: list[QuestionPlan], row: FileRow, cell: str, question: Question
) -> str | None:
    """Return the option that a model's answer names, by the same rule as for the row's label."""
    [plan] = (plan for plan in plans if plan.name == question.name)
    return _find_option(plan, cell, question.options, row)


def _read_label(
    plan: QuestionPlan, cell: str, options: Options, row: FileRow, where: str
) -> str | None:
    """Return the option that a label's cell names, or None if the cell says that there is none."""
    has_row_options = not plan.asked.traits.is_yes_no and "options" in row.cells
    in_columns = has_row_options and plan.options_in_columns
    gold = _find_option(plan, cell, options, row)
    if gold is None and not (plan.unlabelled and _means_no_label(cell)):
        of_question = "" if plan.name == SOLE_QUESTION else f" of {plan.name}"
        fits = (
            r
            for r in READINGS
            if has_row_options and named_option(cell, options, r, by_text=in_columns)
        )
        hint = (
            f'Is label_is = "{fit}" meant?' if (fit := next(fits, None)) else suggest(cell, options)
        )
        problem = f"{where}: the label {excerpt(cell)!r} is not an option{of_question}."
        if _means_no_label(cell):
            raise LabelMissing(f"{problem} If it means that there is none,")
        raise BadInput(f"{problem} {hint}")
    return gold
