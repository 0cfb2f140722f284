"""One page: Markdown headings around blocks of HTML, with the files that it offers."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from toolkit.interchange.export import csv_bytes
from toolkit.report.built import ASSETS, BuiltPage
from toolkit.report.cells import chosen_columns, dash_reasons, is_text, without_empty
from toolkit.report.links import address_of
from toolkit.report.models import COLOURS, ModelList
from toolkit.report.plots.canvas import PHONE_IN, Drawing
from toolkit.report.plots.files import inline_svg, link_boxes, render
from toolkit.report.plots.fonts import can_print
from toolkit.report.rendering import TEMPLATES, html
from toolkit.report.rows import shown_rows, table_row
from toolkit.report.view import View
from toolkit.scores.columns import Row
from toolkit.scores.scopes import ScopeKey

TALL_TABLE_ROWS = 32
LONG_CELL_CHARS = 48
NO_FONT = (
    "some plots have no PDF, since no installed font has all their letters. Install one such as "
    "Noto Sans CJK, and delete matplotlib's font cache."
)


class DownloadLink(NamedTuple):
    """A file to download."""

    path: str
    kind: str


class Page:
    """A page that is being filled. Its template calls `table`, `plot` and `scope`."""

    def __init__(self, name: str, title: str, *, downloads: bool, plots: bool) -> None:
        self.built = BuiltPage(name, title)
        self.dashes: dict[tuple[str, str], None] = {}
        """The heading of each column that has a dash, with its meaning, for Methods to list."""
        self._downloads, self._draws = downloads, plots
        self._plots, self._source, self._models = 0, "", ModelList({})
        self._scopes: dict[tuple[object, ...], int] = {}

    def fill(self, view: View, **context: object) -> BuiltPage:
        """Render the page's own template, or the one that the context names as `template`.

        A line that opens with # is a heading.
        """
        self._source, self._models = f"{view.study.title}, {view.version}", view.models
        text = TEMPLATES.get_template(f"{context.get('template', self.built.name)}.html").render(
            context,
            view=view,
            title=self.built.title,
            assets=f"../../../{ASSETS}",
            page=self,
            table=self.table,
            plot=self.plot,
            scope=self.scope,
            draws=self._draws,
        )
        lines = filter(None, (line.strip(" ") for line in text.split("\n")))
        for are_headings, group in groupby(lines, lambda line: line.startswith("#")):
            if are_headings:
                self.built.parts += group
            else:
                self.built.parts.append(
                    str(html("parts/block.html", inner=Markup(" ".join(group))))
                )
        return self.built

    def scope(self, scope_key: ScopeKey) -> Markup:
        """Return the attribute by which the page's selector shows or hides an element."""
        return self._scope(scope_key.task_set, scope_key.question, scope_key.padding)

    def scope_of_any_padding(self, task_set: str, question: str | None) -> Markup:
        return self._scope(task_set, question, None)

    def _scope(self, *named: object) -> Markup:
        return Markup(f' data-scope="{self._scopes.setdefault(named, len(self._scopes))}"')

    def coloured(self, model: str | None) -> Markup:
        """Return the attribute that puts a dot of its group's colour before a model's name."""
        if not (model and self._models.groups and model in self._models):
            return Markup()
        return Markup(f' data-group="{self._models.colour_index(model) % len(COLOURS)}"')

    def scopes_json(self) -> str:
        return json.dumps(list(self._scopes), ensure_ascii=False, separators=(",", ":"))

    def table(
        self,
        label: str,
        rows: Sequence[Row],
        names: str,
        link: Callable[[Row, str], str | None] = address_of,
        anchor: Callable[[Row], str | None] = lambda _: None,
    ) -> Markup:
        """Return a table of the columns `names`, and add a CSV file of every column, unrounded."""
        if not rows:
            return Markup()
        shown = shown_rows(rows)
        visible, columns = (
            [row for row, _ in shown],
            without_empty(rows, chosen_columns(rows, names)),
        )
        styles = {name: _style(visible, name) for name in columns}
        dashes = dash_reasons(visible, columns)
        self.dashes |= dict.fromkeys((columns[name].heading, why) for name, why in dashes.items())
        body = (
            table_row(
                row,
                styles,
                dashes,
                link,
                anchor(row),
                self.scope(scope_key) if scope_key else "",
                self.coloured,
            )
            for row, scope_key in shown
        )
        return html(
            "parts/table.html",
            label=label,
            body=Markup("".join(body)),
            shown=len(shown),
            total=len(rows),
            tall=len(rows) > TALL_TABLE_ROWS,
            columns=[(name, column, styles[name]) for name, column in columns.items()],
            downloads=[self._add_download(label, "csv", csv_bytes(rows))],
        )

    def plot(
        self, label: str, drawing: Drawing, caption: str = "", *, always: bool = False
    ) -> Markup:
        """Return a figure, and add its files. With `always`, even a page without plots has it."""
        if not (self._draws or always):
            return Markup()
        plot, downloads = drawing(), []
        svg = render(plot, "svg", label)
        links = list(link_boxes(plot))
        if self._downloads:
            downloads.append(self._add_download(label, "svg", svg))
            if can_print([svg.decode(), label, self._source]):
                downloads.append(
                    self._add_download(label, "pdf", render(plot, "pdf", label, self._source))
                )
            else:
                self.built.warnings = [NO_FONT]
                caption = f"There is no PDF, for lack of a font. {caption}"
        self._plots += 1
        return html(
            "parts/plot.html",
            label=label,
            has_title=len(axes := plot.figure.axes) == 1 and axes[0].get_title("left"),
            alt=plot.alt,
            width_pt=plot.figure.get_figwidth() * 72,
            wide=plot.figure.get_figwidth() > PHONE_IN,
            drawing=Markup(inline_svg(svg, f"p{self._plots}")),
            links=links,
            caption=caption,
            downloads=downloads,
        )

    def _add_download(self, label: str, kind: str, data: bytes) -> DownloadLink:
        stem = f"downloads/{self.built.name}-{slug(label)}"
        path, copy = f"{stem}.{kind}", 1
        while path in self.built.files:
            copy += 1
            path = f"{stem}-{copy}.{kind}"
        self.built.files[path] = data
        return DownloadLink(path, kind.upper())


def slug(label: str) -> str:
    """Return a label as part of a file's name."""
    return "-".join(re.findall("[a-z0-9]+", label.lower()))[:60]


def _style(rows: Sequence[Row], name: str) -> str:
    if not is_text(rows, name):
        return ""
    long = any(len(str(getattr(row, name))) > LONG_CELL_CHARS for row in rows)
    return "text long" if long else "text"
