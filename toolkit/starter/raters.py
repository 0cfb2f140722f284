"""Recognising a file of ratings, and the judges' verdicts that stand beside them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, listed
from toolkit.readers.tables import FileRow, FileTable, column_key
from toolkit.starter.columns import KNOWN_NAMES, LABEL_NAMES, cells_of
from toolkit.study.schema import Model, TaskSet
from toolkit.tasks.files import file_source
from toolkit.tasks.labels import find_label, label_key, marks_no_value
from toolkit.tasks.source import Draft

_PERSON = "(rater|annotator|labell?er|coder|grader|reviewer|human|expert|worker)"
_NAMES_THE_RATER = re.compile(f"{_PERSON}(_?(id|name))?")
_ONE_RATERS_LABELS = re.compile(rf"(label_)?{_PERSON}(_[^_]+|\d+)(_label)?")
_RATING_NAMES = ("rating", "grade", "annotation", "judgement", "judgment", "score")
_VERDICTS = re.compile(r"(llm_)?(judge|(judge_)?verdict)")
_LABEL = "label"
_LEVEL_COUNTS = range(3, 12)
_MIN_SHARE_OF_OPTIONS = 0.9
"""The share of a judge's verdicts that must be labels. The rest may be failures."""


class Ratings(NamedTuple):
    """Where a file keeps its ratings."""

    rater: str | None
    """The column that names each row's rater, if there is a row for each rating."""
    columns: list[str]
    """The columns of labels. Without `rater`, each is one rater's, and there may be none yet."""
    judges: list[str]
    """Other columns that hold the same labels."""

    @property
    def labels(self) -> list[str]:
        """The columns of labels in `as_one_label`."""
        return self.columns if self.rater else [_LABEL]

    def as_one_label(self, table: FileTable) -> FileTable:
        """Return the table with a row for each rating and no judges, to guess the rest from."""
        hidden = {self.rater, *self.columns, *map(column_key, self.judges)}
        names = [name for name in table.columns if name not in hidden]
        if self.rater:
            return table._replace(columns=[*names, *self.labels])
        rows = [
            FileRow(
                row.location,
                row.cells | ({_LABEL: row.cells[column]} if column in row.cells else {}),
                row.typed,
            )
            for column in self.columns or map(column_key, self.judges)
            for row in table.rows
        ]
        return table._replace(columns=names, rows=rows)

    def applied_to(self, task: TaskSet) -> TaskSet:
        """Turn a task set for `as_one_label` into one for the file itself."""
        if levels := _levels(task.options or ()):
            task = replace(task, type="score", options=levels)
        if self.rater:
            return replace(task, unlabelled=False, columns=task.columns | {"rater": self.rater})
        columns = {role: name for role, name in task.columns.items() if role != "label"}
        return replace(task, unlabelled=not self.columns, columns=columns, raters=self.columns)

    def models(self, task: TaskSet, path: Path) -> list[Model]:
        """Return the judges, each with its column of confidences if that holds probabilities."""
        models = [Model(name=column, service="column", answers=column) for column in self.judges]
        for index, model in enumerate(models):
            stem = column_key(model.name).removesuffix("_verdict")
            for column in [f"{stem}_confidence", *["confidence"] * (len(models) == 1)]:
                with suppress(BadInput):
                    file_source(
                        task, path, [with_probability := replace(model, probability=column)]
                    )
                    models[index] = with_probability
                    break
        return models


def _levels(labels: Iterable[str | int]) -> list[str | int]:
    """Return the scale of ratings such as 1 to 5, with any level that nobody gave."""
    keys = [label_key(str(label)) for label in labels]
    if len(keys) not in _LEVEL_COUNTS or not all(re.fullmatch(r"-?\d{1,2}", key) for key in keys):
        return []
    scale = range(min(map(int, keys)), max(map(int, keys)) + 1)
    return list(map(str, scale)) if len(scale) in _LEVEL_COUNTS else []


def find_verdicts(table: FileTable) -> Ratings | None:
    """Find a judge's verdicts by their column's name, in a file that has no labels."""
    judges = list(filter(_VERDICTS.fullmatch, table.columns))
    has_labels = {*table.columns} & {*LABEL_NAMES, *table.class_names}
    return Ratings(None, [], judges) if judges and not has_labels else None


def find_ratings(table: FileTable, raters: Sequence[str], labels: Sequence[str]) -> Ratings | None:
    """Return where the file keeps its ratings, or None if it has none.

    `raters` and `labels` are the columns that the user named. The rest is guessed.
    """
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
            has_several_raters = len({item for item, _ in pairs}) < len({*pairs})
            if has_several_raters and len({*pairs}) > 0.9 * len(pairs):
                yield rater


def _judges(table: FileTable, labels: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Return the other columns that hold the same labels, and so may be a judge's verdicts."""
    cells = (cell for name in labels for cell in cells_of(table, name))
    options = tuple({label_key(cell) for cell in cells if not marks_no_value(cell)})

    def holds_options(name: str) -> bool:
        found = [find_label(cell, options) for cell in cells_of(table, name)]
        known = list(filter(None, found))
        return len({*known}) > 1 and len(known) >= _MIN_SHARE_OF_OPTIONS * len(table.rows)

    free = (name for name in table.columns if name not in (*taken, "id"))
    written = {column_key(name): name.strip() for name in table.header}
    return [written.get(name, name) for name in free if holds_options(name)]


def ratings_notes(
    ratings: Ratings, judges: Sequence[Model], drafts: Sequence[Draft]
) -> Iterator[str]:
    if ratings.columns:
        yield _who_rated(ratings, drafts)
    if (first := drafts[0].questions[0]).traits.has_levels:
        yield (
            f"The labels {listed(first.options, 12)} are taken as levels, so a near miss counts in "
            "part. If they have no order, remove type."
        )
    if judges:
        columns = (
            repr(judge.name)
            + f" (with the probabilities in {judge.probability!r})" * bool(judge.probability)
            for judge in judges
        )
        yield (
            f"A judge's verdicts are read from {listed(columns, 12)}, and nothing is sent. If a "
            "column holds something else, remove its model from the study."
        )
    if not ratings.columns:
        yield "Once it is recorded, toolkit label --random N --rater NAME writes sheets for raters."


def _who_rated(ratings: Ratings, drafts: Sequence[Draft]) -> str:
    asked = [draft.questions for draft in drafts]
    raters = {rater for questions in asked for question in questions for rater in question.ratings}
    repeated = sum(any(len(question.ratings) > 1 for question in questions) for questions in asked)
    split = sum(
        any(len({*question.ratings.values()}) > 1 for question in questions) for questions in asked
    )
    ties = sum(
        any(question.ratings and not question.gold for question in questions) for questions in asked
    )
    shape = f"Each row is a rating, by the rater in {ratings.rater!r}. " if ratings.rater else ""
    return (
        f"{shape}{counted(len(raters), 'rater')} labelled {counted(repeated, 'item')} more than "
        f"once, {split:,} with labels that conflict. Each is asked once, and its right answer is "
        "the majority's." + f" On {ties:,} the raters tie, so it is unknown." * bool(ties)
    )
