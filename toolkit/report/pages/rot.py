"""What padding does."""

from collections.abc import Iterator

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Plot
from toolkit.report.plots.curves import length_plot
from toolkit.report.plots.intervals import change_plot, padding_kinds_plot
from toolkit.report.view import View
from toolkit.scores.results import ResultRow
from toolkit.scores.scopes import Place
from toolkit.study.schema import TaskSet

_WARNINGS = ("input-cut", "same-answer", "over-length")


def contents(view: View) -> Contents:
    tasks = [task for task in view.study.tasks if len(task.padding) > 1]
    return {
        "accuracy_plots": _against_length(view, tasks, of_accuracy=True),
        "confidence_plots": _against_length(view, tasks, of_accuracy=False),
        "warnings": [row.text for row in view.tables.warnings if row.kind in _WARNINGS],
        "pool_plots": _pool_plots(view),
        "kinds_plot": _kinds_plot(view, tasks),
    }


def _against_length(
    view: View, tasks: list[TaskSet], *, of_accuracy: bool
) -> Iterator[tuple[TaskSet, str, Plot]]:
    for task, question in ((t, q) for t in tasks for q in view.replayed.grid.parts[t.name]):
        places = [Place(task.name, level, question) for level in task.padding]
        series: dict[str, list[ResultRow]] = {model: [] for model in view.models}
        for row in (row for place in places for row in view.first_runs(place)):
            if (row.accuracy if of_accuracy else row.mean_confidence) is not None:
                series[row.model].append(row)
        if series := {model: rows for model, rows in series.items() if rows}:
            baseline = view.baseline(places[0]) if of_accuracy else None
            title = f"{task.name}, {question}" if question else task.name
            yield task, title, length_plot(title, series, view.models, baseline)


def _pool_plots(view: View) -> Iterator[tuple[Place, list[str], Plot]]:
    for pool in dict.fromkeys(row.pool for row in view.tables.pools):
        if rows := (place := Place(pool, "full")).among(view.tables.rot):
            padded = {row.task_set for row in view.tables.rot}
            members = [
                r.task_set for r in view.tables.pools if r.pool == pool and r.task_set in padded
            ]
            yield place, members, change_plot(rows, view.models)


def _kinds_plot(view: View, tasks: list[TaskSet]) -> Plot | None:
    by_kind = {
        kind: [
            row
            for task in tasks
            if task.pad_with == kind
            for row in Place(task.name, max(task.padding)).among(view.tables.rot)
        ]
        for kind in ("look-alike", "filler")
    }
    return padding_kinds_plot(by_kind, view.models) if all(by_kind.values()) else None
