"""Signs that a file was misread, whether its columns were guessed or named."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkit.errors import excerpt, listed
from toolkit.readers.tables import FileTable, column_key, fold
from toolkit.starter.columns import (
    LABEL_NAMES,
    PASSAGE_NAMES,
    QUESTION_NAMES,
    TEXT_NAMES,
    Roles,
    cells_of,
    first_value,
)
from toolkit.study.item import as_text
from toolkit.tasks.label_lists import labels_in
from toolkit.tasks.labels import label_key, marks_no_value
from toolkit.tasks.source import Draft

FEW_ROWS = 10
"""In a file with no more rows than this, it is normal that labels do not repeat."""
MAX_FEW_TEXTS = 5
MIN_ROWS_FOR_EACH_TEXT = 3
MAX_DISPUTED_SHARE = 0.05
"""Most data sets have a few texts that were labelled twice."""


class Doubt(NamedTuple):
    """A question for the user about a possible misreading."""

    question: str
    is_settled: bool
    """Whether the user's flags answer it already. If not, `init` stops."""


class NamedByUser(NamedTuple):
    """Which columns the user named."""

    texts: bool
    labels: bool


def column_doubts(table: FileTable, roles: Roles, named_by_user: NamedByUser) -> Iterator[Doubt]:
    """Yield the doubts that the columns raise, before any item is made."""
    options = [roles.options] if isinstance(roles.options, str) else roles.options or []
    read = [*roles.sent, *filter(None, [roles.question])]
    used = {column_key(name) for name in (*read, *roles.labels, *options)}
    used |= {name.partition(".")[0] for name in used}
    rest = [n for n in table.columns if n not in used and n.rpartition(".")[0] not in options]
    unsent = [n for n in rest if n not in (*LABEL_NAMES, "question") and _holds_sentences(table, n)]
    if not options and (question := _unsent_options(table, rest, roles)):
        yield Doubt(question, all(named_by_user))
    if unsent and not named_by_user.texts:
        yield Doubt(
            f"should a model read {listed(unsent)} as well as {listed(read)}? Name all that it "
            f"reads, as in --text {shlex.quote(','.join([*read, unsent[0]]))} or "
            f"--text {shlex.quote(','.join(read))}.",
            is_settled=False,
        )
    if not options and (question := _labels_never_repeat(table, roles.labels[0])):
        yield Doubt(question, named_by_user.labels)


def item_doubts(drafts: Sequence[Draft], named_by_user: NamedByUser) -> Iterator[Doubt]:
    """Yield the doubts that the items raise: too few texts, or one text with several labels."""
    texts = Counter(draft.text for draft in drafts)
    if len(texts) <= min(MAX_FEW_TEXTS, len(drafts) / MIN_ROWS_FOR_EACH_TEXT):
        yield Doubt(
            f"is the text of every item meant to be one of {listed(map(_quoted, texts))}? Name all "
            "the columns that a model reads with --text.",
            named_by_user.texts,
        )
    golds: dict[tuple[str, ...], set[str]] = {}
    for draft in drafts:
        for question in draft.questions:
            if question.gold:
                asked = draft.text, question.name, as_text(question.text), as_text(question.options)
                golds.setdefault(asked, set()).add(str(question.gold))
    if disputed := [(asked, labels) for asked, labels in golds.items() if len(labels) > 1]:
        [(text, *_), labels] = disputed[0]
        yield Doubt(
            f"why do some texts have several labels, as {_quoted(text)} has "
            f"{listed(sorted(labels))}? If another column tells the rows apart, add it to --text. "
            "If each row is one person's rating, name the column of raters with --rater. "
            "To keep each row as an item, give both --text and --label.",
            all(named_by_user) or len(disputed) <= MAX_DISPUTED_SHARE * len(golds),
        )


def list_question(table: FileTable, column: str) -> str | None:
    """Ask about a label that is a list, or that is made of labels which also stand elsewhere."""
    lists = {cell: labels_in(cell) for cell in cells_of(table, column)}
    uses = Counter(key for labels in lists.values() for key in {*map(label_key, labels)})
    for cell, labels in lists.items():
        if len(labels) > 1 and (cell[0] == "[" or all(uses[label_key(x)] > 1 for x in labels)):
            return (
                f"is {_quoted(cell)} in {column!r} a list of labels? If so, give --label-is list, "
                "which asks yes or no for each label. If it is one label, give --label-is text."
            )
    return None


def marks_in(table: FileTable, column: str) -> list[str]:
    """Return the cells, such as NA, that may mean that a row has no label."""
    named = table.class_names.get(column_key(column), ())
    return [cell for cell in cells_of(table, column) if marks_no_value(cell) and cell not in named]


def may_hold_texts(table: FileTable) -> bool:
    """Return whether any column could be something that a model reads."""
    names = {*TEXT_NAMES, *PASSAGE_NAMES, *QUESTION_NAMES}
    return any(
        name in names
        or not isinstance(first_value(table, name), str | None)
        or _holds_sentences(table, name)
        for name in table.columns
    )


def _quoted(text: str) -> str:
    return repr(excerpt(text, 40))


def _holds_sentences(table: FileTable, name: str) -> bool:
    cells = cells_of(table, name)
    # Length counts too, since some scripts have no spaces.
    long = sum(
        len(cell.split()) > 3 or (len(cell.encode()) > 40 and not cell.isascii()) for cell in cells
    )
    is_text = isinstance(first_value(table, name), str)
    return is_text and 2 * long > len(table.rows) and len({*cells}) > 1


def _labels_never_repeat(table: FileTable, column: str) -> str | None:
    cells = cells_of(table, column)
    if len(cells) <= FEW_ROWS or len({*map(label_key, cells)}) < 0.9 * len(cells):
        return None
    return f"does {column!r} hold the labels, though few of them repeat? Name them with --label."


def _unsent_options(table: FileTable, rest: list[str], roles: Roles) -> str | None:
    """Ask about bare letters or numbers as labels, beside columns that they could point into."""
    labels = {fold(cell) for cell in cells_of(table, roles.labels[0])}
    if not labels or not all(re.fullmatch(r"\(?[a-j0-9]\)?", label) for label in labels):
        return None
    lists = [name for name in rest if isinstance(first_value(table, name), list)]
    stems: dict[str, list[str]] = {}
    for name in rest:
        if re.search(r"(\d|_[a-j])$", name) and not labels >= {*map(fold, cells_of(table, name))}:
            stems.setdefault(name[:-1], []).append(name)
    numbered = [names for names in stems.values() if len(names) >= max(2, len(labels))]
    if not (suspect := next(iter(numbered), lists[:1])):
        return None
    return (
        f"do the labels in {roles.labels[0]!r} point into {listed(suspect)}? If so, give "
        f"--options {','.join(suspect)}. If they stand alone, give --text and --label."
    )
