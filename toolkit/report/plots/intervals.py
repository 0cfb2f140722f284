"""A figure and its interval for each model: accuracy, error in levels, or change with padding."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from toolkit.report.models import ModelList
from toolkit.report.numbers import MINUS, percent, points, significant
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import (
    INK,
    MARKERS,
    PHONE_IN,
    WIDE_IN,
    Estimate,
    Plot,
    accuracy_of,
    labels_for,
    marker_style,
)
from toolkit.scores.looks import LookRow
from toolkit.scores.measures.baselines import BaselineRow
from toolkit.scores.measures.judges import JudgeRow
from toolkit.scores.measures.ordinal import OrdinalRow
from toolkit.scores.measures.repeatability import RepeatabilityRow
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.measures.rot import RotRow

ROW_IN = 0.2


def _model_axis(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), labels_for(names, 26))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _mark(axes: Axes, y: float, estimate: Estimate, style: dict[str, Any]) -> None:
    axes.plot([estimate.low, estimate.high], [y, y], color=style["color"], solid_capstyle="butt")
    axes.plot([estimate.value], [y], linestyle="", clip_on=False, **style)


def _change_of(row: RotRow) -> Estimate:
    return Estimate.known(row.change, *row.interval)


def _by_model(
    marks: Sequence[tuple[str, Estimate]], text: Callable[[float], str], models: ModelList
) -> tuple[Figure, Axes, str]:
    """Draw a row for each model with its value on the right, and return the values in words too."""
    figure, axes = canvas.new_axes(PHONE_IN, 0.9 + ROW_IN * max(len(marks), 3))
    for y, (model, estimate) in enumerate(marks):
        _mark(axes, y, estimate, marker_style(models, model))
    _model_axis(axes, [model for model, _ in marks])
    canvas.group_legend(figure, models, [model for model, _ in marks])
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(marks)), [text(estimate.value) for _, estimate in marks])
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    return figure, axes, ", ".join(f"{model} {text(one.value)}" for model, one in marks)


def accuracy_plot(rows: list[ResultRow], baseline: BaselineRow, models: ModelList) -> Plot:
    marks = [(row.model, accuracy_of(row)) for row in rows if row.accuracy is not None]
    figure, axes, scores = _by_model(marks, percent, models)

    # A baseline far below every model would squeeze the differences that matter.
    lowest = min((estimate.low for _, estimate in marks), default=0)
    lines, names = [], []
    for accuracy, name, dashes in canvas.guess_lines(baseline):
        if accuracy > lowest - 0.25:
            lines.append(axes.axvline(accuracy, color=INK, linestyle=dashes, linewidth=0.8))
            names.append(f"{name}, {percent(accuracy)}")
    if lines:
        canvas.legend_below(figure, lines, names, 2)
    left, right = axes.get_xlim()
    axes.set_xlim(max(left, -0.005), min(right, 1.005))
    axes.xaxis.set_major_formatter(canvas.as_percent())
    axes.set_xlabel("Accuracy, with its 95% interval")
    return Plot(figure, f"Accuracy of each model with 95% intervals: {scores}.")


def unseen_plot(rows: list[LookRow], models: ModelList) -> Plot:
    marks = [(row.model, Estimate.known(row.accuracy, row.low, row.high)) for row in rows]
    figure, axes, scores = _by_model(marks, percent, models)
    axes.xaxis.set_major_formatter(canvas.as_percent())
    axes.set_xlim(right=min(axes.get_xlim()[1], 1.005))
    axes.set_xlabel("Accuracy on unseen items, 95% interval")
    return Plot(figure, f"Accuracy on items that the wording was not fitted to: {scores}.")


def error_plot(rows: list[OrdinalRow], models: ModelList) -> Plot:
    marks = [(row.model, Estimate(row.mae, row.mae_low, row.mae_high)) for row in rows]
    figure, axes, errors = _by_model(marks, significant, models)
    axes.set_xlim(left=0)
    axes.set_xlabel("Mean error in levels, 95% interval")
    return Plot(figure, f"Mean error in levels of each model with 95% intervals: {errors}.")


def repeatability_plot(rows: list[RepeatabilityRow], models: ModelList) -> Plot:
    marks = [
        (r.model, Estimate(r.agreement or 0, r.agreement_low or 0, r.agreement_high or 1))
        for r in rows
    ]
    figure, axes, shares = _by_model(marks, percent, models)
    axes.xaxis.set_major_formatter(canvas.as_percent())
    axes.set_xlim(right=min(axes.get_xlim()[1], 1.002))
    axes.set_xlabel("Same label in every run, 95% interval")
    return Plot(figure, f"Share of items with the same label in every run: {shares}.")


def _change_axis(axes: Axes) -> None:
    axes.axvline(0, color=INK, linewidth=0.8)
    in_points = FuncFormatter(
        lambda change, _: f"{round(change * 100, 6) + 0:g}".replace("-", MINUS)
    )
    axes.xaxis.set_major_formatter(in_points)


def rater_plot(rows: list[JudgeRow], models: ModelList) -> Plot:
    marks = [
        (row.model, Estimate(row.gap, row.gap, row.shared_gap_high))
        for row in rows
        if row.gap is not None and row.shared_gap_high is not None
    ]
    figure, axes, gaps = _by_model(marks, points, models)
    _change_axis(axes)
    margin = axes.axvline(rows[0].margin, color=INK, linestyle="--", linewidth=0.8)
    canvas.legend_below(figure, [margin], ["Margin"], 1)
    axes.set_xlabel("Points short of a rater overall (left is better)")
    return Plot(figure, f"Points by which each model falls short of a rater: {gaps}.")


def change_plot(rows: list[RotRow], beside: list[RotRow], models: ModelList) -> Plot:
    """Draw each model's change, on a scale that also fits `beside` so that pools compare."""
    marks = [(row.model, _change_of(row)) for row in sorted(rows, key=lambda row: -row.change)]
    figure, axes, changes = _by_model(marks, points, models)
    _change_axis(axes)
    axes.update_datalim([(end, 0) for row in beside for end in row.interval if end is not None])
    axes.autoscale(axis="x")
    axes.set_xlabel("Change in accuracy (points), 95% interval")
    return Plot(figure, f"Change in accuracy with padding, in points: {changes}.")


def padding_kinds_plot(by_kind: dict[str, list[RotRow]], models: ModelList) -> Plot:
    """Draw a panel for each kind of padding, with a mark for each model and task set."""
    sets = {kind: list(dict.fromkeys(r.task_set for r in rows)) for kind, rows in by_kind.items()}
    max_sets = max(map(len, sets.values()))
    figure = canvas.new_figure(
        WIDE_IN, 1.2 + (0.14 + 0.1 * max_sets) * len(models) + 0.17 * max_sets
    )
    panels = figure.subplots(1, len(by_kind), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (kind, rows) in zip(panels, by_kind.items()):
        names = sets[kind]
        for row in rows:
            index = names.index(row.task_set)
            y = models.index(row.model) + 0.8 * ((index + 0.5) / len(names) - 0.5)
            style = marker_style(models, row.model) | {
                "marker": MARKERS[index % len(MARKERS)],
                "markersize": 4,
            }
            _mark(axes, y, _change_of(row), style)
        keys = [
            Line2D([], [], color=INK, linestyle="", marker=MARKERS[i % len(MARKERS)])
            for i in range(len(names))
        ]
        axes.legend(keys, labels_for(names), loc="lower left", bbox_to_anchor=(0, 1), ncols=1)
        axes.set_xlabel(f"Change with {kind} padding (points)")
        _model_axis(axes, models)
        _change_axis(axes)
        axes.grid(axis="y", visible=False)
    return Plot(
        figure, "Change in accuracy at full padding, look-alike beside filler, by task set."
    )
