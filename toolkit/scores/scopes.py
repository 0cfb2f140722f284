"""Scopes, the sets of items that get a row: each task set at each padding, and each pool."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple, TypedDict, TypeVar

import numpy as np

from toolkit.scores.columns import Level, QuestionName, Row, Scoped, key
from toolkit.scores.grid import WHOLE, Grid
from toolkit.stats.summaries import Counts, count
from toolkit.study.schema import ALL, Recommend

ScopedRow = TypeVar("ScopedRow", bound=Scoped)


class ScopeKey(NamedTuple):
    """What identifies a scope: its task set, padding and question."""

    task_set: str
    padding: Level
    question: str | None = None

    @classmethod
    def of(cls, row: Scoped) -> "ScopeKey":
        return cls(row.task_set, row.padding, row.question)

    @property
    def whole(self) -> "ScopeKey":
        """The same task set and padding, whatever the question."""
        return ScopeKey(self.task_set, self.padding)

    def among(self, rows: Iterable[ScopedRow]) -> list[ScopedRow]:
        """Return the table rows that are about this scope."""
        task_set, padding, question = self
        return [
            row
            for row in rows
            if row.task_set == task_set and row.padding == padding and row.question == question
        ]


class ScopeColumns(TypedDict):
    task_set: str
    question: str | None
    padding: Level


class Scope(NamedTuple):
    """A set of items that gets a row in the tables."""

    task_set: str
    question: str | None
    padding: Level
    rows: Counts
    """The grid's rows, in order. An item with a count is repeated that many times."""
    repeats_items: bool = False
    """Whether it holds one item at several paddings, or from several task sets."""

    @property
    def key(self) -> ScopeKey:
        return ScopeKey(self.task_set, self.padding, self.question)

    @property
    def columns(self) -> ScopeColumns:
        return {"task_set": self.task_set, "question": self.question, "padding": self.padding}


class PoolRow(Row, kw_only=True):
    """One row for each member of each pool."""

    pool: Annotated[str, key("Pool", "The pool's name, or `all`.")]
    task_set: Annotated[str, key("Task set", "A task set that it holds.")]
    question: QuestionName = None


def all_scopes(grid: Grid) -> list[Scope]:
    """Return each task set's scopes, then each pool's: unpadded, at full padding, and all."""
    scopes = level_scopes(grid)
    for name, question, levels in pooled_parts(grid):
        pool = partial(_pooled, grid, name, question)
        scopes += pool(0, [rows[0] for rows in levels if 0 in rows])
        if any(max(rows) for rows in levels):
            scopes += pool("full", [rows[max(rows)] for rows in levels])
            scopes += pool("all", [r for rows in levels for r in rows.values()])
    return scopes


def pooled_parts(grid: Grid) -> Iterator[tuple[str, str | None, list[dict[int, Counts]]]]:
    """Yield each pool's name, a question, and each member's rows by padding.

    The question is None for whole items. A named one is pooled only if several task sets ask it
    with the same type and levels.
    """
    for name, members in pools(grid).items():
        for question in dict.fromkeys(q for member in members for q in grid.parts[member]):
            levels = [grid.parts[m][question] for m in members if question in grid.parts[m]]
            asked = [grid.entries[rows[min(rows)][0]].question for rows in levels]
            kinds = {(q.type, *q.levels) for q in asked}
            if question is None or (len(levels) > 1 and len(kinds) == 1):
                yield name, question, levels


def single_question_scopes(grid: Grid, scopes: Sequence[Scope]) -> list[Scope]:
    """Return the scopes of single questions. Whole items have no one label or confidence."""
    return [
        scope for scope in scopes if all(e.question_index != WHOLE for e in grid.at(scope.rows))
    ]


def independent(scopes: Sequence[Scope]) -> list[Scope]:
    """Return the scopes that hold each item only once. Only these get tests and advice."""
    return [scope for scope in scopes if not scope.repeats_items]


def measurable(grid: Grid, scopes: Sequence[Scope]) -> list[Scope]:
    """Return the scopes that have a gold, so that accuracy can be measured."""
    return [scope for scope in scopes if grid.labelled[scope.rows].any()]


def is_asked_about(grid: Grid, scope: Scope, settings: Recommend) -> bool:
    """Return whether the scope is the task set, and only the question, that `settings` name."""
    if settings.task_set not in (None, scope.task_set) and len(grid.levels) > 1:
        return False
    return settings.question in (None, ALL) or all(
        entry.question.name == settings.question for entry in grid.at(scope.rows)
    )


def spans(grid: Grid, scope: Scope, rows: Counts) -> bool:
    """Return whether `rows`, which are some of the scope's, come from each of its task sets."""
    if len(rows) == len(scope.rows):
        return True
    covered, wanted = (
        {entry.key.task_set for entry in grid.at(part)} for part in (rows, scope.rows)
    )
    return covered == wanted


def level_scopes(grid: Grid) -> list[Scope]:
    """Return a scope for each question of each task set, at each padding."""
    return [
        Scope(name, question, level, grid.occurrences(rows))
        for name, questions in grid.parts.items()
        for question, levels in questions.items()
        for level, rows in levels.items()
    ]


def shortest_scopes(grid: Grid) -> list[Scope]:
    """Return a scope for each question of each task set, at its shortest padding."""
    return [s for s in level_scopes(grid) if s.padding == min(grid.levels[s.task_set])]


def pools(grid: Grid) -> dict[str, list[str]]:
    """Return the task sets in each pool. A study with one task set has no pools."""
    if len(grid.levels) < 2:
        return {}
    members = {ALL: list(grid.levels)}
    for pool in grid.study.pools:
        members[pool.name] = list(dict.fromkeys(pool.task_sets)) or [
            scope.task_set
            for scope in shortest_scopes(grid)
            if scope.question is None
            and _mean_accuracy(grid, scope.rows) >= (pool.min_accuracy or 0)
        ]
    return members


def pools_table(grid: Grid) -> list[PoolRow]:
    return [
        PoolRow(pool=name, task_set=task_set)
        for name, members in pools(grid).items()
        for task_set in members
    ]


def _pooled(
    grid: Grid,
    name: str,
    question: str | None,
    padding: Literal[0, "full", "all"],
    parts: Sequence[Counts],
) -> Iterator[Scope]:
    """Yield the scope that joins `parts`, unless there are none."""
    if parts:
        rows = np.sort(np.concatenate(parts))
        yield Scope(name, question, padding, grid.occurrences(rows), repeats_items(grid, rows))


def repeats_items(grid: Grid, rows: Counts) -> bool:
    """Return whether `rows` hold one item at several paddings, or from several task sets."""
    return len(np.unique(grid.units[rows])) < len(np.unique(rows))


def has_clusters(grid: Grid, rows: Counts) -> bool:
    """Return whether any of `rows` is in a cluster with other items."""
    return bool((grid.cluster_sizes[rows] > 1).any())


def _mean_accuracy(grid: Grid, rows: Counts) -> float:
    """Return the mean of the models' accuracies on `rows`."""
    rates = [
        count(answers.correct[rows]) / n
        for answers in grid.first_runs.values()
        if (n := count(answers.scored[rows]))
    ]
    return round(math.fsum(rates) / len(rates), 12) if rates else 0.0
