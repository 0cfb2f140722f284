"""What all plots share: the style, each model's look, and the same bytes on every build."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os.path import commonprefix
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from toolkit.errors import excerpt
from toolkit.report.models import COLOURS, ModelList
from toolkit.report.plots.fonts import FULL, PLAIN, add_plain_font, family_for, is_plain
from toolkit.scores.measures.baselines import BaselineRow
from toolkit.scores.measures.curves import ReliabilityRow
from toolkit.scores.measures.results import ResultRow

INK = "#222222"
"""Becomes `currentColor` on the site, so that plots follow dark mode."""

WIDE_IN, PHONE_IN, HALF_IN, THIRD_IN = 7.6, 5.1, 4.2, 2.9
"""Widths. Only a wide plot has to scroll on a phone."""

MARKERS = "osD^vPX"
_DASHES = ("-", "--", ":", "-.")

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": [PLAIN, FULL],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "toolkit",
    "pdf.fonttype": 42,
    "savefig.transparent": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # Else matplotlib measures every label to place a title.
    "axes.titlelocation": "left",
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "grid.alpha": 0.12,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 5,
    "lines.linewidth": 1.3,
} | dict.fromkeys(
    ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color"),
    INK,
)


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def known(cls, value: float | None, low: float | None, high: float | None) -> "Estimate":
        """Return an estimate with NaN for what is unknown, which matplotlib leaves undrawn."""
        return cls(*(math.nan if figure is None else figure for figure in (value, low, high)))


def error_bars(estimates: Sequence[Estimate]) -> list[list[float]]:
    """Return the distances below and above each figure."""
    below = [max(0, one.value - one.low) for one in estimates]
    return [below, [max(0, one.high - one.value) for one in estimates]]


def accuracy_of(row: ResultRow | ReliabilityRow) -> Estimate:
    return Estimate.known(row.accuracy, row.accuracy_low, row.accuracy_high)


def guess_lines(baseline: BaselineRow) -> list[tuple[float, str, str]]:
    """Return the accuracies to beat, each with its name and its dashes."""
    return [(baseline.chance, "chance", ":"), (baseline.commonest, "commonest label", "--")]


class Plot(NamedTuple):
    figure: Figure
    alt: str
    links: Sequence["Link"] = ()


class Link(NamedTuple):
    """A unit square of the first axes, by its corner, that leads somewhere."""

    x: float
    y: float
    address: str
    name: str


Drawing = Callable[[], Plot]
"""A plot that is drawn only if it is shown."""


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save plots in our style, whatever the user's matplotlib settings are."""
    add_plain_font()
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # `can_print` tells of missing glyphs, once.
        warnings.filterwarnings("ignore", category=UserWarning)
        yield


def marker_style(models: ModelList, model: str) -> dict[str, Any]:
    """Return the colour and marker of a model's group, or else of the model itself.

    Past seven, the colours repeat with other markers.
    """
    repeat, colour = divmod(models.colour_index(model), len(COLOURS))
    return {"color": COLOURS[colour], "marker": MARKERS[(colour + repeat) % len(MARKERS)]}


def line_style(models: ModelList, model: str) -> dict[str, Any]:
    """Return `marker_style`, with a marker and dashes that tell a model from its group."""
    for members in (members for members in models.groups.values() if model in members):
        index = members.index(model)
        marker, dashes = MARKERS[index % len(MARKERS)], _DASHES[index % len(_DASHES)]
        return marker_style(models, model) | {"marker": marker, "linestyle": dashes}
    return marker_style(models, model)


def group_legend(figure: Figure, models: ModelList, shown: Sequence[str]) -> None:
    """Say above a plot which colour is which group."""
    groups = {name: members[0] for name, members in models.groups.items() if {*members} & {*shown}}
    if groups:
        keys = [
            Line2D([], [], linestyle="", **marker_style(models, model)) for model in groups.values()
        ]
        names = labels_for(list(groups), 16)
        figure.legend(keys, names, loc="outside upper right", ncols=4, handletextpad=0)
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(groups) // 4))


def short(name: str, max_chars: int = 32) -> str:
    """Shorten a name in the middle, since models' names often differ only at the end."""
    name = excerpt(name, 1000)
    if len(name) <= max_chars:
        return name
    head = max_chars // 3
    return f"{name[:head]}\N{HORIZONTAL ELLIPSIS}{name[head + 1 - max_chars :]}"


def labels_for(names: Sequence[str], max_chars: int = 32) -> list[str]:
    """Return short labels, no two alike. What tells similar names apart is kept."""
    labels = [short(name, max_chars) for name in names]
    for label in {label for label in labels if labels.count(label) > 1}:
        alike = [index for index, one in enumerate(labels) if one == label]
        start = max(0, len(commonprefix([names[index] for index in alike])) - 4)  # noqa: RUF071
        for index in alike:
            labels[index] = "\N{HORIZONTAL ELLIPSIS}" + excerpt(names[index][start:], max_chars - 1)
    return [
        f"{one} ({index})" if labels.count(one) > 1 else one for index, one in enumerate(labels, 1)
    ]


def new_figure(width_in: float, height_in: float) -> Figure:
    figure = Figure((width_in, height_in), dpi=72, layout="constrained")
    FigureCanvasSVG(figure)
    return figure


def new_axes(
    width_in: float, height_in: float, box: tuple[float, float, float, float] | None = None
) -> tuple[Figure, Axes]:
    """Return a figure with one axes, fitted to its labels unless `box` fixes where it stands."""
    figure = new_figure(width_in, height_in)
    if box is None:
        return figure, figure.add_subplot()
    figure.set_layout_engine(None)
    return figure, figure.add_axes(box)


def lay_out(figure: Figure) -> None:
    """Choose each label's font, and fit the figure to its labels.

    It is fitted once for all its files, since measuring the labels takes as long as drawing them.
    """
    for text in figure.findobj(Text):
        if not is_plain(text.get_text()):
            text.set_fontfamily(family_for(text.get_text()))
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def remove_frame(axes: Axes) -> None:
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)


def as_percent() -> FuncFormatter:
    return FuncFormatter(lambda rate, _: f"{round(rate * 100, 6):g}%")


def legend_below(figure: Figure, handles: list[Any], names: Sequence[str], columns: int) -> None:
    figure.legend(handles, labels_for(names, 26), loc="outside lower center", ncols=columns)
    rows = -(-len(names) // columns)
    figure.set_figheight(figure.get_figheight() + 0.18 * rows)
