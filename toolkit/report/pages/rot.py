"""What padding does."""

from toolkit.errors import listed
from toolkit.report.page import Page
from toolkit.report.plots.curves import length_plot
from toolkit.report.plots.intervals import change_plot, padding_kinds_plot
from toolkit.report.view import Place, View
from toolkit.scores.grid import Row
from toolkit.study.schema import TaskSet


def write(page: Page, view: View) -> None:
    tasks = [task for task in view.study.tasks if len(task.padding) > 1]
    page.heading("Accuracy against length")
    _against_length(page, view, tasks, "accuracy")
    kinds = ("input-cut", "same-answer", "over-length")
    if warnings := [row["text"] for row in view.rows("warnings") if row["kind"] in kinds]:
        page.bullets(warnings, "tk-warnings")
    _changes(page, view)
    _kinds_of_padding(page, view, tasks)
    if view.rows("reliability"):
        page.heading("Confidence against length")
        page.text("If accuracy falls and confidence does not, the model gives no sign of the harm.")
        _against_length(page, view, tasks, "mean_confidence")

    page.heading("Tokens sent and reported")
    page.text("Medians. Tokenizers differ, but a count that stops growing means the input was cut.")
    names = ("model", "task_set", "padding", "sent_tokens", "input_tokens")
    page.table("Tokens sent and reported", view.rows("lengths"), names)


def _against_length(page: Page, view: View, tasks: list[TaskSet], figure: str) -> None:
    with page.side_by_side():
        for task in tasks:
            series: dict[str, list[Row]] = {model: [] for model in view.models}
            for level in task.padding:
                for row in view.first_runs(Place(task.name, level)):
                    if row[figure] is not None:
                        series[row["model"]].append(row)
            if series := {model: rows for model, rows in series.items() if rows}:
                baseline = view.rows("baselines", task_set=task.name)[0]
                plot = length_plot(
                    task.name, series, view.models, baseline if figure == "accuracy" else None
                )
                caption = task.pad_with and f"Padding: {task.pad_with}. Position: {task.position}."
                page.plot(f"{figure} on {task.name}", plot, caption or "")


def _changes(page: Page, view: View) -> None:
    page.heading("Changes")
    page.text(
        "Padded minus unpadded, item by item. A model that is at chance unpadded has nothing to "
        "lose, so no change there says little. Holm's correction covers the rows of all task sets "
        "together, and each pool's rows apart."
    )
    for pool in dict.fromkeys(row["pool"] for row in view.rows("pools")):
        if rows := view.rows("rot", Place(pool, "full")):
            members = listed((row["task_set"] for row in view.rows("pools", pool=pool)), 12)
            caption = f"On {view.name(Place(pool, 'full'))}: {members}."
            page.plot(f"Change on {pool}", change_plot(rows, view.models), caption)
    names = ("model", "task_set", "padding", "n", "change", "points_interval", "significant")
    page.table("Changes with padding", view.rows("rot"), (*names, "p", "p_holm"))


def _kinds_of_padding(page: Page, view: View, tasks: list[TaskSet]) -> None:
    by_kind = {
        kind: [
            row
            for task in tasks
            if task.pad_with == kind
            for row in view.rows("rot", Place(task.name, max(task.padding)))
        ]
        for kind in ("look-alike", "filler")
    }
    if all(by_kind.values()):
        page.heading("Look-alike beside filler")
        caption = "Each task set at its longest, with 95% intervals. Its task may differ too."
        page.plot("Look-alike beside filler", padding_kinds_plot(by_kind, view.models), caption)
