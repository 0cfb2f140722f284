"""Warnings that a task file may have been misread.

None is an error, since the file may mean just what was read.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from toolkit.errors import excerpt, listed
from toolkit.readers.tables import FileRow, FileTable
from toolkit.tasks.choices import named_option, option_columns
from toolkit.tasks.labels import marks_no_value
from toolkit.tasks.raters import conflicting_copies
from toolkit.tasks.row_questions import ALLOW_UNLABELLED, QuestionPlan
from toolkit.tasks.source import Draft


def signs_of_misreading(
    table: FileTable,
    path: Path,
    plans: list[QuestionPlan],
    rows: list[FileRow],
    drafts: list[Draft],
    used: set[str],
) -> Iterator[str]:
    """Yield a warning for each sign.

    `rows` are the table's rows with roles for column names, and `used` has the columns that were
    read.
    """
    yield from _doubtful_settings(table, plans[0], rows, drafts, used)
    yield from _doubtful_options(plans)
    yield from _shifted_rows(plans, table)
    yield from _joined_rows(table, path)
    yield from conflicting_copies(drafts)


def _doubtful_settings(
    table: FileTable, plan: QuestionPlan, rows: list[FileRow], drafts: list[Draft], used: set[str]
) -> Iterator[str]:
    """Warn of a guessed encoding, of unused option columns, and of labels that may be numbers."""
    if table.encoding:
        yield f'its file looks like {table.encoding}. Confirm with encoding = "{table.encoding}".'
    described = any(drafts[0].questions[0].options.values()) or "options" in rows[0].cells
    if not described and (unsent := [c for c in option_columns(table.columns) if c not in used]):
        yield f"no model sees {listed(unsent)}. If they are options, list them as columns.options."
    golds = [(row.cells["label"], draft.questions[0]) for row, draft in zip(rows, drafts)]
    if plan.label_is or "options" not in rows[0].cells:
        return
    for reading in ("index", "number"):
        by_number = [named_option(label, q.options, reading, by_text=False) for label, q in golds]
        if all(by_number) and by_number != [question.gold for _, question in golds]:
            yield (
                "each label was matched to an option's text, but could be its place. Set "
                f'label_is = "text" or "{reading}".'
            )
            return


def _doubtful_options(plans: list[QuestionPlan]) -> Iterator[str]:
    """Warn of a mark such as NA that has become an option."""
    for plan in (plan for plan in plans if plan.asked.options is None):
        if marks := [repr(label) for label in plan.options if marks_no_value(label)]:
            yield (
                f"{listed(marks)} in {plan.gold_column!r} is taken as an option. List the options "
                f"to confirm that. If it means no label, leave it out and {ALLOW_UNLABELLED}."
            )


def _shifted_rows(plans: list[QuestionPlan], table: FileTable) -> Iterator[str]:
    """Warn of a row in which an unquoted comma moved part of the text into the label column."""
    for plan in (plan for plan in plans if plan.asked.options is None and plan.options):
        following = dict(pairwise(table.columns)).get(plan.gold_column)
        pairs = [(r.cells.get(plan.gold_column), r.cells.get(following or "")) for r in table.rows]
        uses = Counter(label for label, _ in pairs if label)
        for row, (label, next_cell) in zip(table.rows, pairs):
            if label and next_cell and uses[label] == 1 and uses[next_cell] > 1:
                yield (
                    f"on {row.location}, the label {excerpt(label)!r} seems to end the text, "
                    "since the next cell holds a label. Put quotes around text that has a comma."
                )
                break


def _joined_rows(table: FileTable, path: Path) -> Iterator[str]:
    """Warn of TSV rows that two stray quotes may have joined.

    They look just like a quoted cell that holds tabs and line ends.
    """
    if path.suffix.lower() not in (".tsv", ".tab", ".txt"):
        return
    for row in table.rows:
        if any("\t" in cell and "\n" in cell for cell in row.cells.values()):
            yield (
                f"on {row.location}, a quote opens a cell that holds tabs and several lines. If "
                "those are rows of their own, save the file as CSV, xlsx or JSON Lines."
            )
            break
