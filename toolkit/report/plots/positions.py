"""A heat map of accuracy by padded length and by the task's position."""

from matplotlib.axes import Axes
from matplotlib.collections import Collection

from toolkit.report.numbers import percent
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import HALF_IN, WIDE_IN, Plot, short
from toolkit.report.plots.curves import short_length
from toolkit.scores.measures.comparisons import is_significant
from toolkit.scores.measures.rot import RotRow

MAX_LENGTHS_SIDE_BY_SIDE = 5
_WHITE_TEXT_FROM = 0.6


def positions_plot(rows: list[RotRow]) -> Plot:
    """Draw a panel for each model, from one task set's rows about single positions."""
    models = list(dict.fromkeys(row.model for row in rows))
    positions = list(dict.fromkeys(row.position or "" for row in rows))
    lengths = sorted({0, *(int(row.padding) for row in rows)})
    is_wide = len(lengths) > MAX_LENGTHS_SIDE_BY_SIDE
    across = 1 if is_wide else min(2, len(models))
    down = -(-len(models) // across)
    width_in = WIDE_IN if is_wide or across > 1 else HALF_IN + 0.8
    figure = canvas.new_figure(width_in, down * (0.95 + 0.36 * len(positions)))
    panels = [figure.add_subplot(down, across, at) for at in range(1, len(models) + 1)]
    for model, axes in zip(models, panels):
        mesh = _panel(axes, [row for row in rows if row.model == model], positions, lengths)
        axes.set_title(short(model))
    bar = figure.colorbar(mesh, ax=panels, label="Accuracy", format=canvas.as_percent())
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    worst = min(rows, key=lambda row: row.change)
    return Plot(
        figure,
        f"Accuracy by length and position. It is lowest, against the unpadded items, for "
        f"{worst.model} at {worst.padding:,} tokens and position {worst.position}: "
        f"{percent(worst.accuracy)}.",
    )


def _panel(axes: Axes, rows: list[RotRow], positions: list[str], lengths: list[int]) -> Collection:
    cells = [[float("nan")] * len(lengths) for _ in positions]

    def label(x: int, y: float, accuracy: float, mark: str = "") -> None:
        colour = "#ffffff" if accuracy >= _WHITE_TEXT_FROM else "#000000"
        axes.text(x + 0.5, y, percent(accuracy) + mark, color=colour, ha="center", va="center")

    for row in rows:
        x, y = lengths.index(int(row.padding)), positions.index(row.position or "")
        cells[y][x] = row.accuracy
        label(x, y + 0.5, row.accuracy, " \N{BULLET}" * is_significant(row))
    for line in cells:  # The unpadded items have no position, so one cell spans them all.
        line[0] = rows[0].unpadded_accuracy
    label(0, len(positions) / 2, rows[0].unpadded_accuracy)
    mesh = axes.pcolor(cells, cmap="Blues", vmin=0, vmax=1, edgecolor="face")
    axes.vlines(range(1, len(lengths)), 0, len(positions), "#ffffff", lw=1)
    axes.hlines(range(1, len(positions)), 1, len(lengths), "#ffffff", lw=1)
    axes.set_xticks([x + 0.5 for x in range(len(lengths))], map(short_length, lengths))
    axes.set_yticks([y + 0.5 for y in range(len(positions))], positions)
    axes.set(xlabel="Padded to (tokens)", ylim=(len(positions), 0))
    canvas.remove_frame(axes)
    return mesh
