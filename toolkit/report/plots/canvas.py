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
from toolkit.report.plots.fonts import OWN, PLAIN, add_plain_font, family_for
from toolkit.report.roster import COLOURS, Roster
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
    "font.sans-serif": [PLAIN, OWN],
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
        """matplotlib draws nothing for NaN."""
        return cls(*(math.nan if figure is None else figure for figure in (value, low, high)))


def whiskers(estimates: Sequence[Estimate]) -> list[list[float]]:
    """Error bars, as distances below and above each figure."""
    below = [max(0, one.value - one.low) for one in estimates]
    return [below, [max(0, one.high - one.value) for one in estimates]]


def accuracy_of(row: ResultRow | ReliabilityRow) -> Estimate:
    return Estimate.known(row.accuracy, row.accuracy_low, row.accuracy_high)


def guesses(baseline: BaselineRow) -> list[tuple[float, str, str]]:
    """The accuracies to beat, each with its name and its dashes."""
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
    """A context in which to draw and save plots, whatever the user's own matplotlib settings."""
    add_plain_font()
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # `can_print` tells of missing glyphs, once.
        warnings.filterwarnings("ignore", category=UserWarning)
        yield


def look(models: Roster, model: str) -> dict[str, Any]:
    """The colour and marker of a model's group, or else its own. Past seven, the pair differs."""
    lap, place = divmod(models.place(model), len(COLOURS))
    return {"color": COLOURS[place], "marker": MARKERS[(place + lap) % len(MARKERS)]}


def line_look(models: Roster, model: str) -> dict[str, Any]:
    """The same for a line, whose marker and dashes must tell it from the rest of its group."""
    for members in (own for own in models.groups.values() if model in own):
        at = members.index(model)
        marker, dashes = MARKERS[at % len(MARKERS)], _DASHES[at % len(_DASHES)]
        return look(models, model) | {"marker": marker, "linestyle": dashes}
    return look(models, model)


def group_legend(figure: Figure, models: Roster, shown: Sequence[str]) -> None:
    """Say above a plot which colour is which group."""
    groups = {name: own[0] for name, own in models.groups.items() if {*own} & {*shown}}
    if groups:
        keys = [Line2D([], [], linestyle="", **look(models, model)) for model in groups.values()]
        names = labels_for(list(groups), 16)
        figure.legend(keys, names, loc="outside upper right", ncols=4, handletextpad=0)
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(groups) // 4))


def short(name: str, most: int = 32) -> str:
    """Keeps both ends, since a model's name often differs from its siblings' only in the last."""
    name = excerpt(name, 1000)
    return (
        name
        if len(name) <= most
        else f"{name[: most // 3]}\N{HORIZONTAL ELLIPSIS}{name[most // 3 + 1 - most :]}"
    )


def labels_for(names: Sequence[str], most: int = 32) -> list[str]:
    """Short, and no two alike. Where the cut would take what tells them apart, that is kept."""
    labels = [short(name, most) for name in names]
    for label in {label for label in labels if labels.count(label) > 1}:
        alike = [at for at, one in enumerate(labels) if one == label]
        start = max(0, len(commonprefix([names[at] for at in alike])) - 4)  # noqa: RUF071
        for at in alike:
            labels[at] = "\N{HORIZONTAL ELLIPSIS}" + excerpt(names[at][start:], most - 1)
    return [f"{one} ({at})" if labels.count(one) > 1 else one for at, one in enumerate(labels, 1)]


def new_figure(width_in: float, height_in: float) -> Figure:
    figure = Figure((width_in, height_in), dpi=72, layout="constrained")
    FigureCanvasSVG(figure)
    return figure


def new_axes(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = new_figure(width_in, height_in)
    return figure, figure.add_subplot()


def lay_out(figure: Figure) -> None:
    """Once for all its files, since measuring the labels takes as long as drawing them."""
    if engine := figure.get_layout_engine():
        for text in figure.findobj(Text):
            text.set_fontfamily(family_for(text.get_text()))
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
