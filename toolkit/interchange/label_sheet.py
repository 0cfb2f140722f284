"""A sheet for a colleague to label. It never shows which model said what."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from toolkit.advice.picking import Picked
from toolkit.interchange.export import csv_cell
from toolkit.study.item import Item, Question, as_text
from toolkit.study.tags import bare_text, untagged
from toolkit.tasks.sheets import (
    MOST_CELL_CHARS,
    PICKED,
    RANDOM,
    RATED_BY,
    check_code,
    label_columns,
)

NOT_ASKED = "(not asked)"
MOST_PROMPT_CHARS = 255
_SheetRow = dict[str, str]


def sheet_bytes(picked: Picked, every: Sequence[Item], *, workbook: bool, rater: str = "") -> bytes:
    """`every` is all the recording's items. A rater's own sheet shows no label that is known."""
    several = len({item.task_set for item in every}) > 1
    drawn = [(item, PICKED) for item in picked.disputed] + [(i, RANDOM) for i in picked.random]
    asked = _by_heading(picked.items)
    shared = shared_questions(picked.items, every)
    rows = [dict.fromkeys(asked, NOT_ASKED) | _row(item, how, shared, rater) for item, how in drawn]
    leading = ["id", "task_set", "text"] if several else ["id", "text"]
    own = [name for name in ("question", "options") if any(name in row for row in rows)]
    columns = [*leading, *own, "drawn", *asked, *([RATED_BY] if rater else []), "check"]
    cells = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    return _workbook(cells, shared) if workbook else _csv(cells)


def shared_questions(items: Sequence[Item], every: Sequence[Item]) -> dict[str, Question]:
    """By heading, where the task sets of `items` ask the same of all their items."""
    task_sets = {item.task_set for item in items}
    asked = _by_heading(item for item in every if item.task_set in task_sets)
    return {name: own[0] for name, own in asked.items() if len({*map(_asks, own)}) == 1}


def _by_heading(items: Iterable[Item]) -> dict[str, list[Question]]:
    asked: dict[str, list[Question]] = {}
    for item in items:
        for column, question in zip(label_columns(item), item.questions):
            asked.setdefault(column, []).append(question)
    return asked


def _asks(question: Question) -> tuple[str, str]:
    options = question.options.items()
    listed = " | ".join(f"{label}: {as_text(m)}" if m else label for label, m in options)
    return as_text(untagged(question.text)), listed


def _row(item: Item, drawn: str, shared: dict[str, Question], rater: str) -> _SheetRow:
    row = {"id": item.id, "task_set": item.task_set, "text": bare_text(item), "drawn": drawn}
    labelled = dict(zip(label_columns(item), item.questions))
    own = [
        [f"{name}: " * (len(labelled) > 1) + words for words in _asks(question)]
        for name, question in labelled.items()
        if name not in shared
    ]
    if own:
        row["question"], row["options"] = map("\n".join, zip(*own))
    # In a half-filled sheet, picked labels that came filled in would crowd the random sample.
    known = {name: q.gold if drawn == RANDOM else q.any_gold for name, q in labelled.items()}
    row["check"] = check_code(item.id, drawn)
    if rater:
        return row | dict.fromkeys(labelled, "") | {RATED_BY: rater}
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

    def clean(text: str, most: int = MOST_CELL_CHARS) -> str:
        return str(ILLEGAL_CHARACTERS_RE.sub(" ", text)[:most])

    def fill(sheet: Any, rows: Iterable[Sequence[str]]) -> None:
        for y, row in enumerate(rows, 1):
            for x, text in enumerate(row, 1):
                cell = sheet.cell(y, x, clean(text) or None)
                cell.data_type, cell.number_format = "s", "@"  # never a formula or a number
                cell.alignment = Alignment(wrap_text=True, vertical="top")

    book = Workbook()
    sheet, choices = book.active, book.create_sheet("options")
    sheet.title, sheet.freeze_panes, choices.sheet_state = "labels", "A2", "hidden"
    fill(sheet, cells)
    fill(choices, (list(question.options) for question in shared.values()))
    for x, name in enumerate(cells[0], 1):
        letter = get_column_letter(x)
        sheet.column_dimensions[letter].width = 80 if name == "text" else 20
        if question := shared.get(name):
            y, last = list(shared).index(name) + 1, get_column_letter(len(question.options))
            menu = DataValidation(
                type="list", formula1=f"options!$A${y}:${last}${y}", allow_blank=True
            )
            menu.prompt, menu.showInputMessage = clean(_asks(question)[0], MOST_PROMPT_CHARS), True
            menu.add(f"{letter}2:{letter}{len(cells)}")
            sheet.add_data_validation(menu)
    book.save(out := io.BytesIO())
    return out.getvalue()
