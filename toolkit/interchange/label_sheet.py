"""A sheet for a colleague to label. It never shows which model said what."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from toolkit.advice.picking import PickedItems
from toolkit.interchange.export import csv_cell
from toolkit.study.item import Item, Question, as_text
from toolkit.study.tags import bare_text, untagged
from toolkit.tasks.sheets import (
    MAX_CELL_CHARS,
    PICKED,
    RANDOM,
    RATED_BY,
    check_code,
    label_columns,
)

NOT_ASKED = "(not asked)"
MAX_PROMPT_CHARS = 255
_SheetRow = dict[str, str]


def sheet_bytes(
    picked: PickedItems, all_items: Sequence[Item], *, workbook: bool, rater: str = ""
) -> bytes:
    """Return the picked items as a workbook or as CSV. A rater's sheet shows no known label."""
    has_several_task_sets = len({item.task_set for item in all_items}) > 1
    drawn = [(item, PICKED) for item in picked.disputed] + [
        (item, RANDOM) for item in picked.random
    ]
    asked = _by_heading(picked.items)
    shared = shared_questions(picked.items, all_items)
    rows = [
        dict.fromkeys(asked, NOT_ASKED) | _row(item, drawn_as, shared, rater)
        for item, drawn_as in drawn
    ]
    leading = ["id", "task_set", "text"] if has_several_task_sets else ["id", "text"]
    per_item_columns = [
        name for name in ("question", "options") if any(name in row for row in rows)
    ]
    columns = [
        *leading,
        *per_item_columns,
        "drawn",
        *asked,
        *([RATED_BY] if rater else []),
        "check",
    ]
    cells = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    return _workbook(cells, shared) if workbook else _csv(cells)


def shared_questions(items: Sequence[Item], all_items: Sequence[Item]) -> dict[str, Question]:
    """Return, by heading, the questions that are the same for all items of these task sets."""
    task_sets = {item.task_set for item in items}
    asked = _by_heading(item for item in all_items if item.task_set in task_sets)
    return {
        name: questions[0]
        for name, questions in asked.items()
        if len({*map(_question_and_options, questions)}) == 1
    }


def _by_heading(items: Iterable[Item]) -> dict[str, list[Question]]:
    asked: dict[str, list[Question]] = {}
    for item in items:
        for column, question in zip(label_columns(item), item.questions):
            asked.setdefault(column, []).append(question)
    return asked


def _question_and_options(question: Question) -> tuple[str, str]:
    options = question.options.items()
    listed = " | ".join(f"{label}: {as_text(m)}" if m else label for label, m in options)
    return as_text(untagged(question.text)), listed


def _row(item: Item, drawn: str, shared: dict[str, Question], rater: str) -> _SheetRow:
    row = {"id": item.id, "task_set": item.task_set, "text": bare_text(item), "drawn": drawn}
    questions = dict(zip(label_columns(item), item.questions))
    per_item = [
        [f"{name}: " * (len(questions) > 1) + words for words in _question_and_options(question)]
        for name, question in questions.items()
        if name not in shared
    ]
    if per_item:
        row["question"], row["options"] = map("\n".join, zip(*per_item))
    # In a half-filled sheet, picked labels that came filled in would crowd the random sample.
    known = {name: q.gold if drawn == RANDOM else q.any_gold for name, q in questions.items()}
    row["check"] = check_code(item.id, drawn)
    if rater:
        return row | dict.fromkeys(questions, "") | {RATED_BY: rater}
    return row | {name: gold or "" for name, gold in known.items()}


def _csv(cells: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([csv_cell(cell) for cell in row] for row in cells)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads accents.


def _workbook(cells: list[list[str]], shared: dict[str, Question]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    def clean(text: str, max_chars: int = MAX_CELL_CHARS) -> str:
        return str(ILLEGAL_CHARACTERS_RE.sub(" ", text)[:max_chars])

    def fill(sheet: Any, rows: Iterable[Sequence[str]]) -> None:
        for row_number, row in enumerate(rows, 1):
            for column_number, text in enumerate(row, 1):
                cell = sheet.cell(row_number, column_number, clean(text) or None)
                cell.data_type, cell.number_format = "s", "@"  # Text is never read as a formula.
                cell.alignment = Alignment(wrap_text=True, vertical="top")

    book = Workbook()
    sheet, choices = book.active, book.create_sheet("options")
    sheet.title, sheet.freeze_panes, choices.sheet_state = "labels", "A2", "hidden"
    fill(sheet, cells)
    fill(choices, (list(question.options) for question in shared.values()))
    for column_number, name in enumerate(cells[0], 1):
        letter = get_column_letter(column_number)
        sheet.column_dimensions[letter].width = 80 if name == "text" else 20
        if question := shared.get(name):
            row_number, last = (
                list(shared).index(name) + 1,
                get_column_letter(len(question.options)),
            )
            menu = DataValidation(
                type="list",
                formula1=f"options!$A${row_number}:${last}${row_number}",
                allow_blank=True,
            )
            menu.prompt, menu.showInputMessage = (
                clean(_question_and_options(question)[0], MAX_PROMPT_CHARS),
                True,
            )
            menu.add(f"{letter}2:{letter}{len(cells)}")
            sheet.add_data_validation(menu)
    book.save(out := io.BytesIO())
    return out.getvalue()
