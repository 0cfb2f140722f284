"""Matrices: models against each other, and labels against answers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from toolkit.report.links import address_of
from toolkit.report.models import ModelList
from toolkit.report.numbers import points
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import (
    HALF_IN,
    INK,
    WIDE_IN,
    Link,
    Plot,
    labels_for,
    marker_style,
    short,
)
from toolkit.scores.measures.comparisons import ComparisonRow, is_significant
from toolkit.scores.measures.mistakes import ConfusionRow

MAX_MODELS_WITH_NUMBERS = 10
_BEHIND_TO_AHEAD = LinearSegmentedColormap.from_list(
    "differences", [(0, "#CC3311aa"), (0.5, "#CC331100"), (0.5, "#0077BB00"), (1, "#0077BBaa")], 21
)
"""It is clear at 0, so that no difference looks like the page, whether light or dark."""


def pairwise_plot(
    rows: list[ComparisonRow], ranked: Sequence[str], address: Callable[[ComparisonRow], str | None]
) -> Plot:
    """Draw each pair's difference in accuracy, as row minus column."""
    names = [name for name in ranked if any(name in (row.a, row.b) for row in rows)]
    side_in = min(WIDE_IN, 3.4 + 0.45 * len(names))
    figure, axes = canvas.new_axes(side_in, side_in - 0.9)
    reach = max(0.01, *(abs(row.difference or 0) for row in rows))
    cells = np.full((len(names), len(names)), np.nan)
    dots = []
    links = []
    for row in rows:
        a, b = names.index(row.a), names.index(row.b)
        lead = row.difference or 0.0
        for y, x, difference in ((a, b, lead), (b, a, -lead)):
            cells[y, x] = difference * 100
            if target := address(row):
                links.append(Link(x, y, target, f"{names[y]} and {names[x]}"))
            if len(names) <= MAX_MODELS_WITH_NUMBERS:
                text = points(difference) + (" \N{BULLET}" if is_significant(row) else "")
                axes.text(x + 0.5, y + 0.5, text, ha="center", va="center")
            elif is_significant(row):
                dots.append((x + 0.5, y + 0.5))
    if dots:
        axes.plot(*zip(*dots), ".", color=INK, markersize=3)

    limit = reach * 100
    mesh = axes.pcolor(np.ma.masked_invalid(cells), cmap=_BEHIND_TO_AHEAD, vmin=-limit, vmax=limit)
    mesh.set(edgecolor="#999999", linewidth=0.3)  # Else a difference of 0 would look like no cell.
    bar = figure.colorbar(mesh, label="Row minus column (points)", shrink=0.6)
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="none")
    middles, labels = np.arange(len(names)) + 0.5, labels_for(names, 26)
    axes.set_xticks(middles, labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, labels)
    axes.set(xlim=(0, len(names)), ylim=(len(names), 0))
    canvas.remove_frame(axes)
    found = sum(map(is_significant, rows))
    return Plot(
        figure, f"Differences in accuracy for {len(rows)} pairs; {found} are significant.", links
    )


def confusion_plot(rows: list[ConfusionRow], golds: list[str], models: ModelList) -> Plot:
    """Draw one model's answers against the right labels. A cell's shade is its share of the row."""
    model = rows[0].model
    choices: list[str | None] = [*golds, *{row.choice for row in rows} & {None}]
    figure, axes = canvas.new_axes(HALF_IN, 1.6 + 0.28 * len(golds))
    totals = {gold: sum(row.n for row in rows if row.gold == gold) for gold in golds}
    links = []
    for row in rows:
        x, y = choices.index(row.choice), golds.index(row.gold)
        name = f"{row.choice or 'A failure'} where {row.gold} is right"
        links.append(Link(x - 0.5, y - 0.5, address_of(row, "n") or "", name))
        shade = 0.06 + 0.55 * row.n / totals[row.gold]
        colour = marker_style(models, model)["color"]
        axes.add_patch(Rectangle((x - 0.48, y - 0.47), 0.96, 0.94, color=colour, alpha=shade, lw=0))
        axes.text(x, y, f"{row.n:,}", ha="center", va="center")
    names = labels_for(["(failed)" if choice is None else choice for choice in choices], 16)
    tilt: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 28 else {}
    axes.set_xticks(range(len(choices)), names, **tilt)
    axes.set_yticks(range(len(golds)), names[: len(golds)])
    axes.set(xlim=(-0.5, len(choices) - 0.5), ylim=(len(golds) - 0.5, -0.5))
    axes.set(xlabel="Chosen", ylabel="Right label", title=short(model))
    canvas.remove_frame(axes)
    return Plot(figure, f"Confusion matrix of {model}. The table below has its counts.", links)
