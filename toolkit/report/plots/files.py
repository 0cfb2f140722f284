"""A plot as SVG, as PDF, and inside a page. Each gives the same bytes on every build."""

import io
import re
from collections.abc import Iterator
from typing import Any, Literal

from matplotlib.transforms import Bbox

from toolkit.report.plots.canvas import INK, Link, Plot, lay_out, short
from toolkit.report.plots.fonts import family_for

TITLE_IN = 0.45


def render(plot: Plot, kind: Literal["svg", "pdf"], title: str, source: str = "") -> bytes:
    """Return a plot as a file. A PDF has no page around it, so it shows its title and `source`."""
    figure, out = plot.figure, io.BytesIO()
    lay_out(figure)
    metadata: dict[str, Any] = {"Creator": None}
    if kind == "svg":
        metadata |= dict.fromkeys(("Date", "Format", "Type"))
        figure.savefig(out, format=kind, metadata=metadata)
    else:
        width, height = figure.get_size_inches()
        for text, above_in, size in ((title, 0.26, 9), (source, 0.1, 7)):
            line = short(text, int(width * 126 / size))
            figure.text(0.02, 1 + above_in / height, line, family=family_for(text), size=size)
        page = Bbox.from_bounds(0, 0, width, height + TITLE_IN)
        metadata |= {"CreationDate": None, "Title": title, "Subject": source}
        figure.savefig(out, format=kind, metadata=metadata, bbox_inches=page)
    return out.getvalue()


def inline_svg(svg: bytes, prefix: str) -> str:
    """Return what is between `<svg` and `</svg>`, in the page's ink and with its ids prefixed."""
    text = svg.decode()
    text = re.sub(r"<style.*?</style>", "", text[text.index("<svg") :], flags=re.DOTALL)

    def rewrite(tag: re.Match[str]) -> str:
        unnamed = re.sub(r'^<g id="[^"]*"', "<g", tag[0])
        prefixed = re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}-", unnamed)
        return re.sub(r"(\.\d\d)\d+", r"\1", prefixed).replace(INK, "currentColor")

    text = re.sub(r"\s+", " ", re.sub(r"<[^>]*>", rewrite, text)).replace("> <", "><")
    text = text.replace("{", "&#123;").replace("}", "&#125;").replace("$", "&#36;")
    return text.strip().removeprefix("<svg").removesuffix("</svg>")


def link_boxes(plot: Plot) -> Iterator[tuple[Link, str]]:
    """Yield each link, with the path of its square in the SVG's units."""
    figure = plot.figure
    for link in plot.links:
        corners = figure.axes[0].transData.transform([(link.x, link.y), (link.x + 1, link.y + 1)])
        (x0, y0), (x1, y1) = corners * 72 / figure.dpi
        top = figure.get_figheight() * 72
        yield link, f"M{x0:.1f} {top - y0:.1f}H{x1:.1f}V{top - y1:.1f}H{x0:.1f}z"
