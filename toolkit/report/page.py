"""One page: Markdown headings around blocks of HTML, with the files that it offers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from toolkit.report.export import csv_bytes
from toolkit.report.markup import TALL_TABLE_ROWS, Link, dash_reasons, escape, table_html
from toolkit.report.plots.canvas import PHONE_IN, Plot, inline_svg, render
from toolkit.scores.grid import Row

ASSETS = "assets/toolkit"
MOST_ROWS_SHOWN = 1000


class Block(str):
    """Finished HTML, which Markdown must leave alone."""


class Page:
    def __init__(self, name: str, title: str, *, downloads: bool, depth: int = 3) -> None:
        self.name, self.title = name, title
        self.files: dict[str, bytes] = {}
        """By their paths from the page's folder."""
        self.parts: list[str] = []
        self._downloads = downloads
        self._assets = "../" * depth + ASSETS
        self._grid: list[str] | None = None

    def markdown(self, parts: Iterable[str] | None = None) -> str:
        body = "\n\n".join(self.parts if parts is None else parts)
        return f"---\nhide: [toc]\n---\n\n{body}\n"

    def open(self, heading: str) -> None:
        self.heading(heading, 1)
        self.html(f'<link rel="stylesheet" href="{self._assets}/report.css">')
        self.script("report.js")

    def script(self, name: str) -> None:
        self.html(f'<script defer src="{self._assets}/{name}"></script>')

    def heading(self, text: str, level: int = 2) -> None:
        self.parts.append(f"{'#' * level} {escape(text)}")

    def html(self, html: str) -> None:
        if self._grid is None:
            self.parts.append(Block(f'<div class="tk mathjax_ignore tex2jax_ignore">{html}</div>'))
        else:
            self._grid.append(html)

    def text(self, text: str, style: str = "") -> None:
        self.html(f'<p class="{style}">{escape(text)}</p>' if style else f"<p>{escape(text)}</p>")

    def bullets(self, texts: Iterable[str], style: str = "tk-list") -> None:
        self.html(
            f'<ul class="{style}">' + "".join(f"<li>{escape(t)}</li>" for t in texts) + "</ul>"
        )

    def code(self, text: str) -> None:
        self.html(f'<pre class="tk-raw" tabindex="0">{escape(text)}</pre>')

    @contextmanager
    def side_by_side(self, style: str = "tk-grid") -> Iterator[None]:
        cells = self._grid = []
        yield
        self._grid = None
        self.html(f'<div class="{style}">{"".join(cells)}</div>')

    def table(
        self, label: str, rows: Sequence[Row], names: Sequence[str], link: Link | None = None
    ) -> None:
        """Shows the columns `names`. The download has every column, unrounded."""
        if not rows:
            return
        shown = rows[:MOST_ROWS_SHOWN]
        note = dash_reasons(shown, names)
        if len(rows) > TALL_TABLE_ROWS:
            note = f"{len(rows):,} rows; the table scrolls. {note}"
        if len(shown) < len(rows):
            note += f" The first {len(shown):,} are shown, and the download has all."
        download = self._offer(label, "csv", csv_bytes(rows))
        footer = f'<p class="tk-note">{download} {escape(note)}</p>'
        self.html(table_html(shown, names, label, link) + footer)

    def plot(self, label: str, plot: Plot, caption: str = "") -> None:
        svg = render(plot, "svg")
        links = ""
        if self._downloads:
            links = self._offer(label, "svg", svg) + self._offer(label, "pdf", render(plot, "pdf"))
        drawing = inline_svg(
            svg, escape(plot.alt), f"plot{len(self.parts)}-{len(self._grid or [])}"
        )
        wide = " tk-wide" if plot.figure.get_figwidth() > PHONE_IN else ""
        self.html(
            f'<figure class="tk-plot{wide}"><div class="tk-scroll" tabindex="0">{drawing}</div>'
            f'<figcaption class="tk-note">{links} {escape(caption)}</figcaption></figure>'
        )

    def _offer(self, label: str, kind: str, data: bytes) -> str:
        stem = f"downloads/{self.name}-" + "-".join(re.findall("[a-z0-9]+", label.lower()))[:60]
        path, copy = f"{stem}.{kind}", 1
        while path in self.files:
            copy += 1
            path = f"{stem}-{copy}.{kind}"
        self.files[path] = data
        name = f"Download {escape(label)} as {kind.upper()}"
        return (
            f'<a class="tk-download" href="{path}" aria-label="{name}" download>{kind.upper()}</a>'
        )
