"""What padding does."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Drawing
from toolkit.report.plots.curves import length_plot
from toolkit.report.plots.intervals import change_plot, padding_kinds_plot
from toolkit.report.plots.positions import positions_plot
from toolkit.report.sentences.rot import (
    headline_rot,
    is_a_drop,
    pooled_rot,
    rot_changes,
    rot_details,
    untested_changes,
)
from toolkit.report.sentences.safe_lengths import safe_length_columns, safe_length_findings
from toolkit.report.view import View
from toolkit.scores.columns import (
    COUNT,
    NO_PROBABILITY,
    RATE,
    SCORE,
    Column,
    ModelName,
    ModelRow,
    Row,
)
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.measures.rot import RotRow
from toolkit.scores.scopes import ScopeKey
from toolkit.study.schema import TaskSet

_WARNINGS = ("input-cut", "same-answer", "over-length")


class DropsRow(Row, kw_only=True):
    """One row for each model."""

    model: ModelName
    drops: Annotated[
        int,
        Column("Significant drops", COUNT, "After Holm's correction, less those from failures."),
    ]
    uncorrected: Annotated[
        int, Column("With no correction", COUNT, "Losses whose bootstrap interval excludes 0.")
    ]
    tests: Annotated[int, Column("Tests", COUNT, "One for each task set, padding and position.")]


class ConfidenceRow(ModelRow, kw_only=True):
    """One row for each model with probabilities, in each scope."""

    accuracy: Annotated[float | None, Column("Accuracy", RATE, "As in `results`.", NO_PROBABILITY)]
    mean_confidence: Annotated[
        float | None, Column("Mean confidence", SCORE, "The same.", NO_PROBABILITY)
    ]
    near_certain: Annotated[
        float | None,
        Column("At 0.99 or more", RATE, "Of answers with a probability.", NO_PROBABILITY),
    ]


def contents(view: View) -> Contents:
    tasks = [task for task in view.study.tasks if len(task.padding) > 1]
    return {
        "lead": [s.text for s in rot_changes(view)] or list(untested_changes(view)),
        "safe_lengths": list(safe_length_findings(view)),
        "details": list(rot_details(view)),
        "safe_columns": safe_length_columns(view.tables.safe_lengths),
        "position_plots": position_plots(view),
        "accuracy_plots": list(_against_length(view, tasks)),
        "warnings": [row.text for row in view.tables.warnings if row.kind in _WARNINGS],
        "pool_plots": list(_pool_plots(view)),
        "kinds_plot": _kinds_plot(view, tasks),
        "drops": [_drops(view, model) for model in view.models] if headline_rot(view) else [],
        "confidences": [
            _confidence_row(r)
            for p in view.scope_keys
            for r in view.first_runs(p)
            if r.n_probability
        ],
    }


def position_plots(view: View) -> dict[str, Drawing]:
    """Return a heat map for each task set that has several positions."""
    by_task_set: dict[str, list[RotRow]] = {}
    for row in (row for row in view.tables.rot if row.position and not row.question):
        by_task_set.setdefault(row.task_set, []).append(row)
    return {name: partial(positions_plot, rows) for name, rows in by_task_set.items()}


def _drops(view: View, model: str) -> DropsRow:
    rows = [
        row
        for row in view.tables.rot
        if row.model == model and row.task_set in view.outline.paddings and not row.question
        if row.position or row.task_set not in view.outline.with_positions
    ]
    uncorrected = sum(row.significant and row.change < 0 for row in rows)
    return DropsRow(
        model=model, drops=sum(map(is_a_drop, rows)), uncorrected=uncorrected, tests=len(rows)
    )


def _confidence_row(row: ResultRow) -> ConfidenceRow:
    return ConfidenceRow(
        model=row.model,
        **ScopeKey.of(row)._asdict(),
        accuracy=row.accuracy,
        mean_confidence=row.mean_confidence,
        near_certain=(row.n_near_certain or 0) / row.n_probability,
    )


def _against_length(
    view: View, tasks: list[TaskSet]
) -> Iterator[tuple[TaskSet, str | None, str, Drawing]]:
    """Yield a plot of accuracy against length for each task set and question."""
    for task, question in ((t, q) for t in tasks for q in view.outline.questions[t.name]):
        scope_keys = [ScopeKey(task.name, level, question) for level in task.padding]
        series: dict[str, list[ResultRow]] = {model: [] for model in view.models}
        for row in (row for scope_key in scope_keys for row in view.first_runs(scope_key)):
            if row.accuracy is not None:
                series[row.model].append(row)
        if series := {model: rows for model, rows in series.items() if rows}:
            title = f"{task.name}, {question}" if question else task.name
            yield (
                task,
                question,
                title,
                partial(length_plot, title, series, view.models, view.baseline(scope_keys[0])),
            )


def _pool_plots(view: View) -> Iterator[tuple[ScopeKey, list[str], Drawing]]:
    pooled = pooled_rot(view)
    for pool in dict.fromkeys(row.pool for row in view.tables.pools):
        if rows := (scope_key := ScopeKey(pool, "full")).among(pooled):
            yield (
                scope_key,
                view.padded_members(pool),
                partial(change_plot, rows, pooled, view.models),
            )


def _kinds_plot(view: View, tasks: list[TaskSet]) -> Drawing | None:
    by_kind = {
        kind: [
            row
            for task in tasks
            if task.pad_with == kind
            for row in ScopeKey(task.name, max(task.padding)).among(view.tables.rot)
            if not row.position
        ]
        for kind in ("look-alike", "filler")
    }
    return partial(padding_kinds_plot, by_kind, view.models) if all(by_kind.values()) else None
