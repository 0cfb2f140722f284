"""The tables that a paper prints: those of the site's pages, as LaTeX."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from toolkit.interchange.latex import latex_text
from toolkit.report.drawing import pages_of
from toolkit.report.latex import PACKAGES, latex_table
from toolkit.report.page import Page, slug
from toolkit.report.settings import Settings
from toolkit.report.view import View
from toolkit.scores.columns import Row
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.scopes import ScopeKey

_OPENING = f"% Written by toolkit export. It needs the packages {PACKAGES}.\n"
_PAGES_LEFT_OUT = ("items", "history")


class _TablesOfPage(Page):
    """A page that only notes which tables its template asks for."""

    def __init__(self, name: str, title: str) -> None:
        super().__init__(name, title, downloads=False, plots=False)
        self.asked_for: list[tuple[str, Sequence[Row], str]] = []

    def table(
        self, label: str, rows: Sequence[Row], names: str, *_: object, **__: object
    ) -> Markup:
        self.asked_for += [(label, rows, names)] if rows else []
        return Markup()

    def plot(self, *_: object, **__: object) -> Markup:
        return Markup()


def paper_tables(view: View, out: Path) -> dict[Path, bytes]:
    """Return a file for each table, and all.tex, which is a document that prints them all."""
    tables: dict[str, str] = {}
    for page, label, rows, names in _site_tables(view):
        stem = slug(label if page == "index" else f"{page} {label.removeprefix(page.title())}")
        while stem in tables:
            stem += "-more"
        tables[stem] = latex_table(rows, names, _caption(view, label, rows), stem)
    inputs = "".join(f"\\input{{{stem}}}\\clearpage\n" for stem in tables)
    tables["all"] = (
        f"\\documentclass{{article}}\n\\usepackage{{{PACKAGES}}}\n"
        f"\\begin{{document}}\n{latex_text(view.study.title)}\n\n{inputs}\\end{{document}}\n"
    )
    return {out / f"{stem}.tex": (_OPENING + text).encode() for stem, text in tables.items()}


def _site_tables(view: View) -> Iterator[tuple[str, str, Sequence[Row], str]]:
    for name, title, contents in pages_of(view, [], None, Settings(private=view.private)):
        if name not in _PAGES_LEFT_OUT:
            page = _TablesOfPage(name, title)
            page.fill(view=view, tables=view.tables, notices=[], siblings=[], **contents(view))
            yield from ((name, *table) for table in page.asked_for)


def _caption(view: View, label: str, rows: Sequence[Row]) -> str:
    """Return a table's caption. It names the scope if all rows share one, as no column does."""
    caption = label
    if {*ScopeKey._fields} <= {*rows[0].__struct_fields__}:
        scope_keys = {ScopeKey(*(getattr(row, name) for name in ScopeKey._fields)) for row in rows}
        if len(scope_keys) == 1 and not any(getattr(row, "position", None) for row in rows):
            caption += f", on {view.name(scope_keys.pop())}"
    sentences = [f"{caption}."]
    if isinstance(rows[0], ResultRow) and view.positions_note:
        sentences.append(view.positions_note)
    if not view.replayed.complete:
        sentences.append("The recording is partial.")
    return " ".join(sentences)
