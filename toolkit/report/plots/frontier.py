"""Accuracy against cost or latency, with every point labelled."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import INK, WIDE_IN, Estimate, Plot, labels_for, look, whiskers
from toolkit.report.plots.fonts import family_for


class Spot(NamedTuple):
    model: str
    price: float
    """In money or in time."""
    accuracy: Estimate
    on_frontier: bool


def frontier_plot(rows: list[Spot], unit: str, models: Sequence[str]) -> Plot:
    figure, axes = canvas.new_axes(WIDE_IN, 3.2 + 0.11 * len(rows))
    for row in rows:
        reach, style = whiskers([row.accuracy]), look(models, row.model)
        axes.errorbar(row.price, row.accuracy.value, reach, elinewidth=0.4, **style)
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
        axes.xaxis.set_minor_formatter(NullFormatter())
        unit += ", log scale"
    axes.margins(x=0.16, y=0.08)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: f"{at:g}" if at >= 0 else ""))
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda at, _: f"{at * 100:.4g}%" if at <= 1 else "")
    )
    axes.set(xlabel=unit, ylabel="Accuracy, 95% interval")
    canvas.lay_out(figure)
    _label(axes, sorted(rows, key=lambda row: not row.on_frontier))
    best = ", ".join(row.model for row in rows if row.on_frontier)
    return Plot(figure, f"Accuracy against {unit}. On the frontier: {best}.")


def _label(axes: Axes, rows: list[Spot]) -> None:
    """Each label takes the nearest place that is free, with a line to it if that is not close."""
    spots = [axes.transData.transform((row.price, row.accuracy.value)) for row in rows]
    taken = [Bbox.from_bounds(x - 3, y - 3, 6, 6) for x, y in spots]
    corners = sorted(tuple(spot) for spot, row in zip(spots, rows) if row.on_frontier)
    for (x0, y0), (x1, y1) in pairwise(corners):  # the frontier's steps
        taken += [
            Bbox.from_extents(x0, y0 - 1, x1, y0 + 1),
            Bbox.from_extents(x1 - 1, y0, x1 + 1, y1),
        ]
    frame, to_data = axes.get_window_extent(), axes.transData.inverted().transform
    for row, name, (x, y) in zip(rows, labels_for([row.model for row in rows], 26), spots):
        weight = "bold" if row.on_frontier else "normal"
        text = axes.text(
            row.price, row.accuracy.value, name, weight=weight, family=family_for(name)
        )
        size = text.get_window_extent()
        places = (
            (distance, box)
            for distance, box in _places(x, y, size.width, size.height)
            if frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
        )
        distance, box = _freest(places, taken)
        taken.append(box.padded(1.5))
        # Anchored on the side of its point, a label stays put if the page's font is narrower.
        side, edge = ("right", box.x1) if box.x1 <= x else ("left", box.x0)
        text.set(position=to_data((edge, box.y0 + size.height / 2)), ha=side, va="center")
        if distance > 5:
            end = to_data((min(max(x, box.x0), box.x1), min(max(y, box.y0), box.y1)))
            line = [row.price, end[0]], [row.accuracy.value, end[1]]
            axes.plot(*line, color=INK, linewidth=0.6, scalex=False, scaley=False)


def _freest(places: Iterator[tuple[int, Bbox]], taken: list[Bbox]) -> tuple[int, Bbox]:
    left, bottom, right, top = np.array([box.extents for box in taken]).T
    tried = []
    for distance, box in places:
        x0, y0, x1, y1 = box.extents
        overlaps = np.count_nonzero((left < x1) & (x0 < right) & (bottom < y1) & (y0 < top))
        tried.append((overlaps, distance, box))
        if not overlaps:
            break
    return min(tried, key=lambda place: place[0])[1:]


def _places(x: float, y: float, width: float, height: float) -> Iterator[tuple[int, Bbox]]:
    for distance in (5, 10, 17, 26, 36, 48, 60, 80, 100):
        for degrees in (0, 180, -45, 135, 45, 225, -20, 160, 20, 200, -70, 110):
            dx, dy = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            left = x + distance * dx - (width if dx < 0 else 0)
            bottom = y + distance * dy - height / 2 + dy * height / 2
            yield distance, Bbox.from_bounds(left, bottom, width, height)
