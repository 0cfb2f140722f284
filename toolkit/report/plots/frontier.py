"""Accuracy against cost or latency."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import INK, PHONE_IN, Estimate, Plot, labels_for, look
from toolkit.report.plots.fonts import family_for
from toolkit.report.roster import Roster

ALL_FIT = 8
NEXT_TO = 5
"""A label no further than this many points from its model needs no line to it."""


class Spot(NamedTuple):
    model: str
    price: float
    """In money or in time."""
    accuracy: Estimate
    on_frontier: bool


def frontier_plot(rows: list[Spot], unit: str, models: Roster, *, is_brief: bool) -> Plot:
    """`rows` has the most accurate first. A brief plot names the lesser models only if they fit."""
    figure, axes = canvas.new_axes(PHONE_IN, 3.1 + (0 if is_brief else 0.13 * len(rows)))
    _, lows, highs = zip(*(row.accuracy for row in rows))
    colours = [models.colour(row.model) for row in rows]
    axes.vlines([row.price for row in rows], lows, highs, colours, linewidth=0.7, alpha=0.55)
    for row in rows:
        axes.plot(row.price, row.accuracy.value, **look(models, row.model))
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
    canvas.group_legend(figure, models, [row.model for row in rows])
    canvas.lay_out(figure)
    named = {row.model for row in rows if row.on_frontier or not is_brief or len(rows) <= ALL_FIT}
    for members in models.groups.values():
        named.update([row.model for row in rows if row.model in members][:1])
    _label(axes, sorted(rows, key=lambda row: (not row.on_frontier, row.model not in named)), named)
    best = ", ".join(row.model for row in rows if row.on_frontier)
    return Plot(figure, f"Accuracy against {unit}. On the frontier: {best}.")


def _label(axes: Axes, rows: list[Spot], named: set[str]) -> None:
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
        is_crowded = sum(math.dist((x, y), spot) < 14 for spot in spots) > 1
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
        overlaps, distance, box = _freest(places, taken)
        if row.model not in named and (overlaps or distance > NEXT_TO or is_crowded):
            text.remove()
            continue
        taken.append(box.padded(1.5))
        # Anchored on the side of its point, a label stays put if the page's font is narrower.
        side, edge = ("right", box.x1) if box.x1 <= x else ("left", box.x0)
        text.set(position=to_data((edge, box.y0 + size.height / 2)), ha=side, va="center")
        if distance > NEXT_TO:
            end = to_data((min(max(x, box.x0), box.x1), min(max(y, box.y0), box.y1)))
            line = [row.price, end[0]], [row.accuracy.value, end[1]]
            axes.plot(*line, color=INK, linewidth=0.6, scalex=False, scaley=False)


def _freest(places: Iterator[tuple[int, Bbox]], taken: list[Bbox]) -> tuple[int, int, Bbox]:
    left, bottom, right, top = np.array([box.extents for box in taken]).T
    tried = []
    for distance, box in places:
        x0, y0, x1, y1 = box.extents
        overlaps = np.count_nonzero((left < x1) & (x0 < right) & (bottom < y1) & (y0 < top))
        tried.append((int(overlaps), distance, box))
        if not overlaps:
            break
    return min(tried, key=lambda place: place[0])


def _places(x: float, y: float, width: float, height: float) -> Iterator[tuple[int, Bbox]]:
    for distance in (NEXT_TO, 10, 17, 26, 36, 48, 60, 80, 100):
        for degrees in (0, 180, -45, 135, 45, 225, -20, 160, 20, 200, -70, 110):
            dx, dy = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            left = x + distance * dx - (width if dx < 0 else 0)
            bottom = y + distance * dy - height / 2 + dy * height / 2
            yield distance, Bbox.from_bounds(left, bottom, width, height)
