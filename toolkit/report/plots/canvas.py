"""What all plots share: the style, each model's look, and the same bytes on every build."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from toolkit.errors import excerpt
from toolkit.scores.baselines import BaselineRow
from toolkit.scores.curves import ReliabilityRow
from toolkit.scores.results import ResultRow

INK = "#222222"
"""Becomes `currentColor` on the site, so that plots follow dark mode."""

WIDE_IN, PHONE_IN, HALF_IN, THIRD_IN = 7.6, 5.1, 4.2, 2.9
"""Widths. Only a wide plot has to scroll on a phone."""

# Paul Tol's "vibrant" scheme, which is colour-blind safe and reads on light and on dark.
_COLOURS = ("#0077BB", "#EE7733", "#009988", "#CC3311", "#33BBEE", "#EE3377", "#999999")
MARKERS = "osD^vPX"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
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
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.alpha": 0.12,
    "legend.frameon": False,
    "legend.fontsize": 8,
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


@contextmanager
def styled() -> Iterator[None]:
    """A context in which to draw and save plots, whatever the user's own matplotlib settings."""
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning)  # glyphs that a font lacks
        yield


def look(models: Sequence[str], model: str) -> dict[str, Any]:
    """A model's colour and marker. Past seven models, the pair is still its own."""
    lap, place = divmod(models.index(model), len(_COLOURS))
    return {"color": _COLOURS[place], "marker": MARKERS[(place + lap) % len(MARKERS)]}


def short(name: str, most: int = 32) -> str:
    return excerpt(name, most)


def new_axes(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure((width_in, height_in), layout="constrained")
    return figure, figure.add_subplot()


def as_percent() -> FuncFormatter:
    return FuncFormatter(lambda rate, _: f"{round(rate * 100, 6):g}%")


def legend_below(figure: Figure, handles: list[Any], names: Sequence[str], columns: int) -> None:
    figure.legend(handles, list(map(short, names)), loc="outside lower center", ncols=columns)
    rows = -(-len(names) // columns)
    figure.set_figheight(figure.get_figheight() + 0.18 * rows)


def render(plot: Plot, kind: Literal["svg", "pdf"]) -> bytes:
    undated: dict[str, Any] = {"Creator": None}
    undated |= dict.fromkeys(("Date", "Format", "Type") if kind == "svg" else ("CreationDate",))
    out = io.BytesIO()
    plot.figure.savefig(out, format=kind, metadata=undated)
    plot.figure.set_layout_engine("none")  # The next format keeps this layout.
    return out.getvalue()


def inline_svg(svg: bytes, prefix: str) -> str:
    """What follows `<svg`, in the page's ink and sharing no id or style with another plot."""
    text = svg.decode()
    text = re.sub(r"<style.*?</style>", "", text[text.index("<svg") :], flags=re.DOTALL)

    def rewrite(tag: re.Match[str]) -> str:
        own_ids = re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}-", tag[0])
        return own_ids.replace(INK, "currentColor")

    text = re.sub(r"\s+", " ", re.sub(r"<[^>]*>", rewrite, text))
    text = text.replace("{", "&#123;").replace("}", "&#125;").replace("$", "&#36;")
    return text.removeprefix("<svg")
