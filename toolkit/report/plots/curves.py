"""Reliability diagrams, risk-coverage and ROC curves, and figures against length."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from toolkit.report.cells import cell_text
from toolkit.report.models import ModelList
from toolkit.report.numbers import percent
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import (
    HALF_IN,
    INK,
    THIRD_IN,
    Plot,
    accuracy_of,
    labels_for,
    line_style,
    marker_style,
    short,
)
from toolkit.scores.measures.baselines import BaselineRow
from toolkit.scores.measures.curves import ReliabilityRow, RiskCoverageRow
from toolkit.scores.measures.results import ResultRow
from toolkit.stats.calibration import risk_coverage
from toolkit.stats.recalibration import Curve
from toolkit.stats.summaries import Flags, Floats

MAX_CURVES = 7
_RELIABILITY_AXES = (0.235, 0.155, 0.745, 0.76)
"""Every reliability diagram has the same ticks, so none needs its labels measured."""


def reliability_plot(
    bins: list[ReliabilityRow], curve: Curve, result: ResultRow, models: ModelList
) -> Plot:
    model = result.model
    figure, axes = canvas.new_axes(THIRD_IN, THIRD_IN, _RELIABILITY_AXES)
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    style = marker_style(models, model)
    total = sum(row.n for row in bins)
    middles, shares = [row.bin + 0.05 for row in bins], [row.n / total for row in bins]
    axes.vlines(middles, 0, shares, style["color"], alpha=0.2, linewidth=13.5)
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=0.8)
    confidence, accuracy = [row.mean_confidence for row in bins], [row.accuracy for row in bins]
    axes.fill_between(curve.confidence, curve.low, curve.high, color=INK, alpha=0.13, linewidth=0)
    _, lows, highs = zip(*map(accuracy_of, bins))
    axes.vlines(confidence, lows, highs, style["color"], linewidth=0.5, alpha=0.6)
    axes.plot(confidence, accuracy, linestyle="", markersize=3, alpha=0.6, **style)
    axes.plot(curve.confidence, curve.accuracy, color=style["color"], linewidth=1.6)
    axes.set(xlabel=f"Confidence (ECE {cell_text(result, 'ece')})", ylabel="Accuracy")
    axes.xaxis.set_label_coords(0.5, -0.11)
    axes.yaxis.set_label_coords(-0.22, 0.5)
    axes.set_title(labels_for(models, 26)[models.index(model)])
    axes.yaxis.set_major_formatter(canvas.as_percent())
    described = ", ".join(f"{percent(a)} right at {c:.2f}" for c, a in zip(confidence, accuracy))
    return Plot(figure, f"Reliability diagram of {model}: {described}.")


def risk_coverage_plot(
    curves: dict[str, list[RiskCoverageRow]], highest: float, models: ModelList
) -> Plot:
    figure, axes = canvas.new_axes(HALF_IN, 2.9)
    lines = []
    for model, rows in curves.items():
        coverage, error = [row.coverage for row in rows], [row.error for row in rows]
        lines += axes.plot(coverage, error, **_line(models, model, len(rows)))
    axes.set(xlim=(0, 1.02), ylim=(0, max(highest, 0.01) * 1.05))
    axes.set(xlabel="Items answered, most confident first", ylabel="Error among them")
    axes.xaxis.set_major_formatter(canvas.as_percent())
    axes.yaxis.set_major_formatter(canvas.as_percent())
    canvas.legend_below(figure, lines, list(curves), 2)
    return Plot(figure, f"Error against the share of items answered, for {', '.join(curves)}.")


Classified = Mapping[str, tuple[Flags, Floats]]
"""For each model, which items are positive, and their scores."""


def roc_plot(curves: Classified, caught: str, let_through: str, models: ModelList) -> Plot:
    figure, axes = canvas.new_axes(HALF_IN, 3.1)
    lines = []
    for model, (positive, scores) in curves.items():
        flagged, hits = _flagged_and_hits(positive, scores)
        alarms = np.append(0, flagged - hits) / (~positive).sum()
        lines += axes.plot(alarms, np.append(0, hits) / hits[-1], **_line(models, model, len(hits)))
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=0.8)
    axes.set(xlabel=let_through, ylabel=short(caught))
    _finish_rates(figure, axes, lines, list(curves))
    return Plot(figure, f"{caught} against {let_through.lower()}, for {', '.join(curves)}.")


def cutoff_plot(
    curves: dict[str, list[RiskCoverageRow]], highest: float, models: ModelList
) -> Plot:
    """Draw coverage above, and error below, against the confidence from which answers are kept."""
    figure = canvas.new_figure(HALF_IN, 3.9)
    covered, erred = figure.subplots(2, sharex=True)
    lines = []
    for model, rows in curves.items():
        cuts, style = [row.threshold for row in rows], _line(models, model, len(rows))
        lines += covered.plot(cuts, [row.coverage for row in rows], **style)
        erred.plot(cuts, [row.error for row in rows], **style)
    covered.set(ylim=(0, 1.03), ylabel="Items kept")
    erred.set(
        xlim=(0, 1.02),
        ylim=(0, max(highest, 0.01) * 1.05),
        xlabel="Cutoff",
        ylabel="Error among them",
    )
    for axes in (covered, erred):
        axes.yaxis.set_major_formatter(canvas.as_percent())
    canvas.legend_below(figure, lines, list(curves), 2)
    return Plot(figure, f"Coverage and error against the cutoff, for {', '.join(curves)}.")


def _line(models: ModelList, model: str, points: int) -> dict[str, Any]:
    return line_style(models, model) | {"markevery": max(1, points // 6), "markersize": 4}


def precision_recall_plot(
    curves: Classified, label: str, prevalence: float, models: ModelList
) -> Plot:
    figure, axes = canvas.new_axes(HALF_IN, 3.1)
    lines = []
    for model, (positive, scores) in curves.items():
        flagged, hits = _flagged_and_hits(positive, scores)
        caught = prevalence * hits / hits[-1]
        alarms = (1 - prevalence) * (flagged - hits) / (~positive).sum()
        precision, style = caught / (caught + alarms), _line(models, model, len(hits))
        recall = np.append(0, hits) / hits[-1]
        lines += axes.step(recall, np.append(precision[0], precision), where="pre", **style)
    axes.axhline(prevalence, color=INK, linestyle=":", linewidth=0.8)
    axes.set(xlabel=f"Recall of {short(label, 20)}", ylabel="Precision")
    _finish_rates(figure, axes, lines, list(curves))
    return Plot(figure, f"Precision against recall of {label}, for {', '.join(curves)}.")


def _flagged_and_hits(positive: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Return how many items, and how many positives, score at least each distinct score."""
    cuts = np.array([(cut.n, cut.n - cut.wrong) for cut in risk_coverage(positive, scores)], float)
    return cuts[:, 0], cuts[:, 1]


def _finish_rates(figure: Figure, axes: Axes, lines: list[Any], names: list[str]) -> None:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.xaxis.set_major_formatter(canvas.as_percent())
    axes.yaxis.set_major_formatter(canvas.as_percent())
    canvas.legend_below(figure, lines, names, 2)


def length_plot(
    title: str,
    series: dict[str, list[ResultRow]],
    models: ModelList,
    baseline: BaselineRow,
) -> Plot:
    figure, axes = canvas.new_axes(HALF_IN, 2.9)
    levels = sorted({int(row.padding) for rows in series.values() for row in rows})
    # Models are set a little apart, so that their intervals don't hide each other.
    step = min(b - a for a, b in zip(levels, [*levels[1:], 2 * levels[-1] + 1])) * 0.2 / len(series)
    lines, names = [], list(series)
    for index, (model, rows) in enumerate(series.items()):
        x = [int(row.padding) + (index - (len(series) - 1) / 2) * step for row in rows]
        y, style = [row.accuracy or 0.0 for row in rows], line_style(models, model)
        lines += axes.plot(x, y, markersize=4, **style)
        ends = list(map(accuracy_of, rows))
        axes.vlines(
            x, [one.low for one in ends], [one.high for one in ends], style["color"], lw=0.6
        )
    for accuracy, name, dashes in canvas.guess_lines(baseline):
        lines.append(axes.axhline(accuracy, color=INK, linestyle=dashes, linewidth=0.8))
        names.append(name)
    axes.yaxis.set_major_formatter(canvas.as_percent())
    axes.set_xticks(levels)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: short_length(at)))
    ylabel = "Accuracy, 95% interval"
    axes.set(ylim=(-0.03, 1.03), xlabel="Padded to (tokens)", ylabel=ylabel)
    axes.set_title(short(title, 44))
    canvas.legend_below(figure, lines, names, 2)
    return Plot(figure, f"{ylabel} against padded length on {title}, for each model.")


def short_length(length: float) -> str:
    return f"{length / 1000:g}k" if length >= 1000 else f"{length:g}" if length else "none"
