"""Recognising a file of ratings, and the judges' verdicts that stand beside them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, listed
from toolkit.readers.tables import FileRow, FileTable, column_key
from toolkit.starter.columns import KNOWN_NAMES, LABEL_NAMES, cells_of
from toolkit.study.schema import Model, TaskSet
from toolkit.tasks.labels import find_label, label_key, marks_no_value
from toolkit.tasks.source import Draft

_PERSON = "(rater|annotator|labell?er|coder|grader|reviewer|human|expert|worker)"
_NAMES_THE_RATER = re.compile(f"{_PERSON}(_?(id|name))?")
_ONE_RATERS_LABELS = re.compile(rf"(label_)?{_PERSON}(_[^_]+|\d+)(_label)?")
_RATING_NAMES = ("rating", "grade", "annotation", "judgement", "judgment", "score")
_LABEL = "label"
_MIN_SHARE_OF_OPTIONS = 0.9
"""Of a judge's verdicts. The rest may be failures."""


class Ratings(NamedTuple):
    """Where a file keeps its ratings."""

    rater: str | None
    """The column that names each row's rater, if there is a row for each rating."""
    columns: list[str]
    """The columns of labels. Without `rater`, each is one rater's."""
    judges: list[str]
    """Other columns that hold the same labels."""

    @property
    def labels(self) -> list[str]:
        """The columns of labels in `as_one_label`."""
        return self.columns if self.rater else [_LABEL]

    def as_one_label(self, table: FileTable) -> FileTable:
        """Return the table with a row for each rating and no judges, to guess the rest from."""
        hidden = {self.rater, *self.columns, *map(column_key, self.judges)}
        names = [*(name for name in table.columns if name not in hidden), *self.labels]
        if self.rater:
            return table._replace(columns=names)
        rows = [
            FileRow(row.place, row.cells | label, row.typed)
            for row in table.rows
            for label in [{_LABEL: row.cells[c]} for c in self.columns if c in row.cells] or [{}]
        ]
        return table._replace(columns=names, rows=rows)

    def applied_to(self, task: TaskSet) -> TaskSet:
        """Turn a task set for `as_one_label` into one for the file itself."""
        if self.rater:
            return replace(task, unlabelled=False, columns=task.columns | {"rater": self.rater})
        columns = {role: name for role, name in task.columns.items() if role != "label"}
        return replace(task, unlabelled=False, columns=columns, raters=self.columns)

    @property
    def models(self) -> list[Model]:
        return [Model(name=column, service="column", answers=column) for column in self.judges]


def find_ratings(table: FileTable, raters: Sequence[str], labels: Sequence[str]) -> Ratings | None:
    """`raters` and `labels` are the columns that the user named. The rest is guessed."""
    raters, labels = list(map(column_key, raters)), list(map(column_key, labels))
    if raters[1:] and labels:
        raise BadInput("Several --rater name the columns of labels, so leave out --label.")
    named = [name for name in table.columns if name in LABEL_NAMES]
    wide = raters if raters or labels or _LABEL in named else _columns_of_raters(table)
    if wide[1:]:
        return Ratings(None, wide, _judges(table, wide, wide))
    if not (rater := next(iter(raters or _columns_that_name_raters(table)), None)):
        return None
    named = [_LABEL] if _LABEL in named else [*named, *{*table.columns} & {*_RATING_NAMES}]
    if not labels and len(named) != 1:
        raise BadInput(
            f"Which column holds the label that each {rater} gave? Name it with --label."
        )
    labels = labels or named
    return Ratings(rater, labels, [] if labels[1:] else _judges(table, labels, [rater, *labels]))


def _columns_of_raters(table: FileTable) -> list[str]:
    """Return columns such as rater_1 and rater_2, if they share a label."""
    found = {
        name: {*map(label_key, cells_of(table, name))}
        for name in table.columns
        if _ONE_RATERS_LABELS.fullmatch(name) and not _NAMES_THE_RATER.fullmatch(name)
    }
    return [a for a in found if any(found[a] & found[b] for b in found if b != a)]


def _columns_that_name_raters(table: FileTable) -> Iterator[str]:
    """Yield a column such as rater_id, if some id or text stands with two of its values."""
    others = [name for name in table.columns if name not in (*LABEL_NAMES, *_RATING_NAMES)]
    for rater in filter(_NAMES_THE_RATER.fullmatch, table.columns):
        for key in [n for n in others if n in KNOWN_NAMES] or [n for n in others if n != rater]:
            pairs = [(row.cells.get(key), row.cells.get(rater)) for row in table.rows]
            # Unlike a topic, an item seldom stands twice with one rater.
            if len({item for item, _ in pairs}) < len({*pairs}) > 0.9 * len(pairs):
                yield rater


def _judges(table: FileTable, labels: Sequence[str], taken: Sequence[str]) -> list[str]:
    cells = (cell for name in labels for cell in cells_of(table, name))
    options = tuple({label_key(cell) for cell in cells if not marks_no_value(cell)})

    def holds_options(name: str) -> bool:
        found = [find_label(cell, options) for cell in cells_of(table, name)]
        known = list(filter(None, found))
        return len({*known}) > 1 and len(known) >= _MIN_SHARE_OF_OPTIONS * len(table.rows)

    free = (name for name in table.columns if name not in (*taken, "id"))
    written = {column_key(name): name.strip() for name in table.header}
    return [written.get(name, name) for name in free if holds_options(name)]


def ratings_notes(ratings: Ratings, drafts: Sequence[Draft]) -> Iterator[str]:
    asked = [draft.questions for draft in drafts]
    raters = {rater for questions in asked for one in questions for rater in one.ratings}
    repeated = sum(any(len(one.ratings) > 1 for one in questions) for questions in asked)
    split = sum(any(len({*one.ratings.values()}) > 1 for one in questions) for questions in asked)
    ties = sum(any(one.ratings and not one.gold for one in questions) for questions in asked)
    shape = f"Each row is a rating, by the rater in {ratings.rater!r}. " if ratings.rater else ""
    yield (
        f"{shape}{counted(len(raters), 'rater')} labelled {counted(repeated, 'item')} more than "
        f"once, {split:,} with labels that conflict. Each is asked once, and its right answer is "
        "the majority's." + f" On {ties:,} the raters tie, so it is unknown." * bool(ties)
    )
    if ratings.judges:
        yield (
            f"The same labels stand in {listed(map(repr, ratings.judges), 12)}, so each is taken "
            "as a judge's verdicts. If one is not, remove its model from the study."
        )
