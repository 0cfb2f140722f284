"""Accuracy against cost or latency."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import Bbox

from toolkit.report.models import ModelList
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import INK, PHONE_IN, Estimate, Plot, labels_for, marker_style
from toolkit.report.plots.fonts import family_for

MAX_MODELS_ALL_NAMED = 8
NEAR_PT = 5
"""A label no further than this many points from its model needs no line to it."""


class ModelPoint(NamedTuple):
    model: str
    price: float
    """In money or in time."""
    accuracy: Estimate
    on_frontier: bool


def frontier_plot(rows: list[ModelPoint], unit: str, models: ModelList, *, is_brief: bool) -> Plot:
    """Draw accuracy against price. `rows` has the most accurate first.

    A brief plot names the models off the frontier only where they fit.
    """
    figure, axes = canvas.new_axes(PHONE_IN, 3.1 + (0 if is_brief else 0.13 * len(rows)))
    _, lows, highs = zip(*(row.accuracy for row in rows))
    colours = [models.colour(row.model) for row in rows]
    axes.vlines([row.price for row in rows], lows, highs, colours, linewidth=0.7, alpha=0.55)
    for row in rows:
        axes.plot(row.price, row.accuracy.value, **marker_style(models, row.model))
    front = sorted((row.price, row.accuracy.value) for row in rows if row.on_frontier)
    axes.step(*zip(*front), where="post", color=INK, linewidth=0.8, linestyle="--")

    paid = [row.price for row in rows if row.price]
    if paid and max(paid) > 8 * min(paid):
        if len(paid) < len(rows):  # A log axis has no place for what is free.
            axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(min(paid))))
        else:
            axes.set_xscale("log")
            steps = (1,) if max(paid) > 1000 * min(paid) else (1, 3)
            axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(NullLocator())
        unit += ", log scale"
    axes.margins(x=0.16, y=0.08)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: f"{at:g}" if at >= 0 else ""))
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda at, _: f"{at * 100:.4g}%" if at <= 1 else "")
    )
    axes.set(xlabel=unit, ylabel="Accuracy, 95% interval")
    canvas.group_legend(figure, models, [row.model for row in rows])
    canvas.lay_out(figure)
    named = {
        row.model
        for row in rows
        if row.on_frontier or not is_brief or len(rows) <= MAX_MODELS_ALL_NAMED
    }
    for members in models.groups.values():
        named.update([row.model for row in rows if row.model in members][:1])
    _label(axes, sorted(rows, key=lambda row: (not row.on_frontier, row.model not in named)), named)
    best = ", ".join(row.model for row in rows if row.on_frontier)
    return Plot(figure, f"Accuracy against {unit}. On the frontier: {best}.")


def _label(axes: Axes, rows: list[ModelPoint], named: set[str]) -> None:
    """Name each point at the nearest free spot, with a line to it if that is not close."""
    points = [axes.transData.transform((row.price, row.accuracy.value)) for row in rows]
    taken = [Bbox.from_bounds(x - 3, y - 3, 6, 6) for x, y in points]
    corners = sorted(tuple(point) for point, row in zip(points, rows) if row.on_frontier)
    for (x0, y0), (x1, y1) in pairwise(corners):  # the frontier's steps
        taken += [
            Bbox.from_extents(x0, y0 - 1, x1, y0 + 1),
            Bbox.from_extents(x1 - 1, y0, x1 + 1, y1),
        ]
    frame, to_data = axes.get_window_extent(), axes.transData.inverted().transform
    for row, name, (x, y) in zip(rows, labels_for([row.model for row in rows], 26), points):
        is_crowded = sum(math.dist((x, y), point) < 14 for point in points) > 1
        weight = "bold" if row.on_frontier else "normal"
        text = axes.text(
            row.price, row.accuracy.value, name, weight=weight, family=family_for(name)
        )
        size = text.get_window_extent()
        boxes = (
            (distance, box)
            for distance, box in _boxes_around(x, y, size.width, size.height)
            if frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
        )
        overlaps, distance, box = _least_overlapping(boxes, taken)
        if row.model not in named and (overlaps or distance > NEAR_PT or is_crowded):
            text.remove()
            continue
        taken.append(box.padded(1.5))
        # Anchored on the side of its point, a label stays put if the page's font is narrower.
        side, edge = ("right", box.x1) if box.x1 <= x else ("left", box.x0)
        text.set(position=to_data((edge, box.y0 + size.height / 2)), ha=side, va="center")
        if distance > NEAR_PT:
            end = to_data((min(max(x, box.x0), box.x1), min(max(y, box.y0), box.y1)))
            line = [row.price, end[0]], [row.accuracy.value, end[1]]
            axes.plot(*line, color=INK, linewidth=0.6, scalex=False, scaley=False)


def _least_overlapping(
    boxes: Iterator[tuple[int, Bbox]], taken: list[Bbox]
) -> tuple[int, int, Bbox]:
    """Return the first box that overlaps nothing, or else the one that overlaps least."""
    left, bottom, right, top = np.array([box.extents for box in taken]).T
    tried = []
    for distance, box in boxes:
        x0, y0, x1, y1 = box.extents
        overlaps = np.count_nonzero((left < x1) & (x0 < right) & (bottom < y1) & (y0 < top))
        tried.append((int(overlaps), distance, box))
        if not overlaps:
            break
    return min(tried, key=lambda attempt: attempt[0])


def _boxes_around(x: float, y: float, width: float, height: float) -> Iterator[tuple[int, Bbox]]:
    """Yield the boxes in which a point's label could stand, nearest first."""
    for distance in (NEAR_PT, 10, 17, 26, 36, 48, 60, 80, 100):
        for degrees in (0, 180, -45, 135, 45, 225, -20, 160, 20, 200, -70, 110):
            dx, dy = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            left = x + distance * dx - (width if dx < 0 else 0)
            bottom = y + distance * dy - height / 2 + dy * height / 2
            yield distance, Bbox.from_bounds(left, bottom, width, height)
