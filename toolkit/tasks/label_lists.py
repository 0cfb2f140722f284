"""Cells that list every label that applies, for `label_is = "list"`."""

import re
from functools import lru_cache

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.readers.formats import json_cell
from toolkit.readers.paths import structure_in
from toolkit.readers.tables import FileTable, column_key, trim
from toolkit.study.item import NO, YES
from toolkit.study.schema import NamedQuestion, TaskSet
from toolkit.tasks.labels import label_key, marks_no_value


def labels_in(cell: str) -> list[str]:
    """Split a JSON list, or a text with commas, semicolons or bars between its labels."""
    structure = structure_in(cell)
    parts = map(json_cell, structure) if isinstance(structure, list) else re.split(r"[,;|]", cell)
    return [label for label in map(trim, parts) if label and not marks_no_value(label)]


def with_a_column_for_each_label(
    task: TaskSet, table: FileTable, where: str
) -> dict[str, NamedQuestion]:
    """Give each row a yes or a no for each question, and return the questions that read them.

    An empty cell lists no label, unless the task set allows unlabelled rows.
    """
    if not task.questions or any(
        not q.traits.is_yes_no or q.raters for q in task.questions.values()
    ):
        raise BadInput(f'{where}: label_is = "list" needs a yes-no question for each label.')
    questions = {}
    for number, (name, question) in enumerate(task.questions.items()):
        column = column_key(question.label or name)
        questions[name] = replace(question, label=(yes_no_column := f"{column}#{number}"))
        for row in table.rows:
            if not marks_no_value(cell := row.cells.get(column, "NA")) or not task.unlabelled:
                row.cells[yes_no_column] = YES if label_key(name) in _keys_in(cell) else NO
    return questions


@lru_cache(maxsize=4096)
def _keys_in(cell: str) -> set[str]:
    return {*map(label_key, labels_in(cell))}
