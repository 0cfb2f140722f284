"""Reliability diagrams, risk-coverage curves, and figures against length."""

from collections.abc import Sequence

from matplotlib.ticker import FuncFormatter

from toolkit.report.columns import cell_text, percent
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import HALF_IN, INK, THIRD_IN, Plot, look, short
from toolkit.scores.grid import Row


def _reach(rows: list[Row]) -> list[list[float]]:
    """Error bars, as distances below and above each accuracy."""
    below = [max(0, row["accuracy"] - row["accuracy_low"]) for row in rows]
    return [below, [max(0, row["accuracy_high"] - row["accuracy"]) for row in rows]]


def reliability_plot(bins: list[Row], result: Row, models: Sequence[str]) -> Plot:
    model = result["model"]
    figure, axes = canvas.new_axes(THIRD_IN, THIRD_IN)
    style = look(models, model)
    total = sum(row["n"] for row in bins)
    starts, shares = [row["bin"] + 0.05 for row in bins], [row["n"] / total for row in bins]
    axes.bar(starts, shares, 0.09, color=style["color"], alpha=0.2, linewidth=0)
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=0.8)
    confidence, accuracy = ([row[key] for row in bins] for key in ("mean_confidence", "accuracy"))
    axes.errorbar(confidence, accuracy, _reach(bins), elinewidth=0.8, markersize=4, **style)
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    axes.set(xlabel=f"Confidence (ECE {cell_text(result, 'ece')})", ylabel="Accuracy")
    axes.set_title(short(model, 26))
    axes.yaxis.set_major_formatter(canvas.as_percent())
    told = ", ".join(f"{percent(a)} right at {c:.2f}" for c, a in zip(confidence, accuracy))
    return Plot(figure, f"Reliability diagram of {model}: {told}.")


def risk_coverage_plot(curves: dict[str, list[Row]], highest: float, models: Sequence[str]) -> Plot:
    figure, axes = canvas.new_axes(HALF_IN, 2.9)
    lines = []
    for model, rows in curves.items():
        coverage, error = ([row[key] for row in rows] for key in ("coverage", "error"))
        every = max(1, len(rows) // 6)
        lines += axes.plot(coverage, error, markevery=every, markersize=4, **look(models, model))
    axes.set(xlim=(0, 1.02), ylim=(0, max(highest, 0.01) * 1.05))
    axes.set(xlabel="Items answered, most confident first", ylabel="Error among them")
    axes.xaxis.set_major_formatter(canvas.as_percent())
    axes.yaxis.set_major_formatter(canvas.as_percent())
    canvas.legend_below(figure, lines, list(curves), 2)
    return Plot(figure, f"Error against the share of items answered, for {', '.join(curves)}.")


def length_plot(
    title: str, series: dict[str, list[Row]], models: Sequence[str], baseline: Row | None
) -> Plot:
    """Accuracy with its intervals and baselines; or with no baseline, mean confidence."""
    figure, axes = canvas.new_axes(HALF_IN, 2.9)
    figure_name = "accuracy" if baseline else "mean_confidence"
    levels = sorted({row["padding"] for rows in series.values() for row in rows})
    # Models are set a little apart, so that their intervals don't hide each other.
    step = min(b - a for a, b in zip(levels, [*levels[1:], 2 * levels[-1] + 1])) * 0.2 / len(series)
    lines, names = [], list(series)
    for place, (model, rows) in enumerate(series.items()):
        x = [row["padding"] + (place - (len(series) - 1) / 2) * step for row in rows]
        y = [row[figure_name] for row in rows]
        style = look(models, model)
        lines += axes.plot(x, y, markersize=4, **style)
        if baseline:
            axes.errorbar(x, y, _reach(rows), fmt="none", ecolor=style["color"], elinewidth=0.6)
    if baseline:
        for key, name, dashes in (
            ("chance", "chance", ":"),
            ("commonest", "commonest label", "--"),
        ):
            lines.append(axes.axhline(baseline[key], color=INK, linestyle=dashes, linewidth=0.8))
            names.append(name)
        axes.yaxis.set_major_formatter(canvas.as_percent())
    axes.set_xticks(levels)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: _tokens(at)))
    ylabel = "Accuracy, 95% interval" if baseline else "Mean confidence"
    axes.set(ylim=(-0.03, 1.03), xlabel="Padded to (tokens)", ylabel=ylabel)
    axes.set_title(short(title, 44))
    canvas.legend_below(figure, lines, names, 2)
    return Plot(figure, f"{ylabel} against padded length on {title}, for each model.")


def _tokens(length: float) -> str:
    return f"{length / 1000:g}k" if length >= 1000 else f"{length:g}" if length else "none"
