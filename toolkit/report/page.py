"""One page: Markdown headings around blocks of HTML, with the files that it offers."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from toolkit.interchange.export import csv_bytes
from toolkit.report.cells import chosen_columns, is_text
from toolkit.report.links import address_of
from toolkit.report.plots.canvas import PHONE_IN, Plot, inline_svg, render
from toolkit.report.rendering import TEMPLATES, escape, html
from toolkit.scores.columns import Row
from toolkit.transport.redaction import MASK

ASSETS = "assets/toolkit"
MOST_ROWS_SHOWN = 1000
TALL_TABLE_ROWS = 32
LONG_CELL_CHARS = 48


class Offer(NamedTuple):
    """A file to download."""

    path: str
    kind: str


class Page:
    def __init__(self, name: str, title: str, *, downloads: bool) -> None:
        self.name, self.title = name, title
        self.files: dict[str, bytes] = {}
        """By their paths from the page's folder."""
        self.parts: list[str] = []
        """Markdown, or as `Markup` finished HTML, which Markdown must leave alone."""
        self._downloads = downloads
        self._plots = 0

    def markdown(self, parts: Iterable[str] | None = None) -> str:
        body = "\n\n".join(self.parts if parts is None else parts)
        return f"---\nhide: [toc]\n---\n\n{body}\n"

    def fill(self, **context: object) -> None:
        """From the template of the page's name, in which a line that opens with # is a heading."""
        text = TEMPLATES.get_template(f"{self.name}.html").render(
            context, title=self.title, assets=f"../../../{ASSETS}", table=self.table, plot=self.plot
        )
        lines = filter(None, (line.strip(" ") for line in text.split("\n")))
        for are_headings, group in groupby(lines, lambda line: line.startswith("#")):
            if are_headings:
                self.parts += group
            else:
                self.parts.append(html("parts/block.html", inner=Markup(" ".join(group))))

    def table(
        self,
        label: str,
        rows: Sequence[Row],
        names: str,
        link: Callable[[Row, str], str | None] = address_of,
    ) -> Markup:
        """Shows the columns `names`. The download has every column, unrounded."""
        if not rows:
            return Markup()
        shown, columns = rows[:MOST_ROWS_SHOWN], chosen_columns(rows, names)
        # In words, since a tooltip is lost on a phone and on a keyboard.
        dashes: dict[str, list[str]] = {}
        for name, column in columns.items():
            explained = column.opens_interval or column.null_reads
            if not explained and any(getattr(row, name) is None for row in shown):
                dashes.setdefault(column.undefined, []).append(column.heading)
        return html(
            "parts/table.html",
            label=label,
            rows=shown,
            total=len(rows),
            tall=len(rows) > TALL_TABLE_ROWS,
            columns=[(name, column, _style(shown, name)) for name, column in columns.items()],
            link=link,
            dashes=dashes,
            offers=[self._offer(label, "csv", csv_bytes(rows))],
        )

    def plot(self, label: str, plot: Plot, caption: str = "") -> Markup:
        svg, offers = render(plot, "svg"), []
        if self._downloads:
            offers = [
                self._offer(label, "svg", svg),
                self._offer(label, "pdf", render(plot, "pdf")),
            ]
        self._plots += 1
        return html(
            "parts/plot.html",
            label=label,
            alt=plot.alt,
            width_pt=plot.figure.get_figwidth() * 72,
            wide=plot.figure.get_figwidth() > PHONE_IN,
            drawing=Markup(inline_svg(svg, f"plot{self._plots}")),
            caption=caption,
            offers=offers,
        )

    def mask(self, secret: str) -> None:
        self.parts = [type(p)(str(p).replace(escape(secret), MASK)) for p in self.parts]
        self.files = {
            path: data.replace(secret.encode(), MASK.encode()) for path, data in self.files.items()
        }

    def _offer(self, label: str, kind: str, data: bytes) -> Offer:
        stem = f"downloads/{self.name}-" + "-".join(re.findall("[a-z0-9]+", label.lower()))[:60]
        path, copy = f"{stem}.{kind}", 1
        while path in self.files:
            copy += 1
            path = f"{stem}-{copy}.{kind}"
        self.files[path] = data
        return Offer(path, kind.upper())


def _style(rows: Sequence[Row], name: str) -> str:
    if not is_text(rows, name):
        return ""
    long = any(len(str(getattr(row, name))) > LONG_CELL_CHARS for row in rows)
    return "text long" if long else "text"
