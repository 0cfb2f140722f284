"""Recordings to pages. Every page comes from a replay, so one that fails yields none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from toolkit.cassette.folder import versions
from toolkit.report.findings import findings
from toolkit.report.markup import escape
from toolkit.report.page import ASSETS, Page
from toolkit.report.pages import (
    calibration,
    comparisons,
    cost,
    explorer,
    history,
    methods,
    mistakes,
    overview,
    recommendations,
    results,
    rot,
)
from toolkit.report.plots.canvas import styled
from toolkit.report.view import View
from toolkit.scores.grid import Row
from toolkit.scores.replayed import Replayed, replay_recording
from toolkit.textfile import readable

STUDIES = "studies"


@dataclass(frozen=True)
class Settings:
    private: bool = False
    """Leave out item texts, requests and replies."""
    downloads: bool = True
    """Also draw each plot as SVG and PDF files."""


@dataclass
class StudySite:
    title: str = ""
    card: str = ""
    """A summary in HTML, for the list of studies."""
    latest: str = ""
    """The folder of the latest version's pages."""
    pages: dict[str, Page] = field(default_factory=dict)
    """By their paths in the site, for every version."""

    def files(self) -> Iterator[tuple[str, bytes]]:
        for path, page in self.pages.items():
            folder = path.rpartition("/")[0]
            yield from ((f"{folder}/{name}", data) for name, data in page.files.items())


def study_site(folder: Path, notes: str, settings: Settings) -> StudySite:
    """`notes` is the author's own Markdown, for the first page of the latest version."""
    recordings = [replay_recording(path) for path in versions(folder)]
    rows = list(map(history.version_row, recordings))
    site, before = StudySite(), None
    for replayed in recordings:
        view = View(replayed, settings.private)
        version = replayed.folder.path.name
        site.latest = f"{STUDIES}/{readable(folder.name)}/{version}"
        with styled():
            for name, title, write in _contents(view, rows, before):
                page = Page(name, title, downloads=settings.downloads)
                page.open(view.study.title if name == "index" else title)
                own = (
                    overview.summary_line(view)
                    if name == "index"
                    else f"{view.study.title}, {version}"
                )
                page.text(own, "tk-note tk-subtitle")
                _notices(page, replayed, rows[-1]["version"])
                write(page, view)
                site.pages[f"{site.latest}/{name}.md"] = page
        before = replayed if replayed.complete else before
    if notes:
        site.pages[f"{site.latest}/index.md"].parts.append(notes)
    site.title = view.study.title
    lead = next(iter(findings(view)), f"Partial: {replayed.progress()}.")
    site.card = (
        f'<strong>{escape(site.title)}</strong><span class="tk-note">'
        f"{escape(overview.summary_line(view))}</span><span>{escape(lead)}</span>"
    )
    return site


def _contents(
    view: View, versions: list[Row], before: Replayed | None
) -> list[tuple[str, str, Callable[[Page, View], None]]]:
    """The pages that apply to a recording."""
    has = view.rows
    pages: list[tuple[object, str, str, Callable[[Page, View], None]]] = [
        (True, "index", "Findings", overview.write),
        (has("lengths"), "rot", "Context rot", rot.write),
        (has("comparisons"), "comparisons", "Comparisons", comparisons.write),
        (has("reliability"), "calibration", "Calibration", calibration.write),
        (has("risk_coverage"), "recommendations", "When to trust", recommendations.write),
        (has("results"), "cost", "Cost and latency", cost.write),
        (view.replayed.tables["confusion"], "mistakes", "Mistakes", mistakes.write),
        (has("results"), "results", "All results", results.write),
        (True, "items", "Items", explorer.write),
        (True, "methods", "Methods", methods.write),
        (True, "history", "Versions", partial(history.write, versions=versions, before=before)),
    ]
    return [(name, title, write) for applies, name, title, write in pages if applies]


def _notices(page: Page, replayed: Replayed, latest: str) -> None:
    notices = []
    if not replayed.complete:
        notices.append(
            f"Partial recording: {replayed.progress()}. Nothing here is ranked or tested."
        )
    if replayed.grid.imported:
        notices.append("These outcomes were imported, so no exchanges stand behind them.")
    if replayed.corrections:
        notices.append("Some figures correct those that were stored. Methods lists them.")
    if (version := replayed.folder.path.name) != latest:
        notices.append(f"This is {version}. The latest version is {latest}.")
    if notices:
        page.bullets(notices, "tk-warnings")


def study_list(sites: list[StudySite], root: str) -> str:
    """`root` leads from the page that shows the list to the top of the site."""
    cards = "".join(
        f'<a class="tk-card" href="{root}{quote(site.latest)}/index.html">{site.card}</a>'
        for site in sites
    )
    nothing = "<p>No recordings yet. Make one with <code>toolkit record</code>.</p>"
    style = f'<link rel="stylesheet" href="{root}{ASSETS}/report.css">'
    return f'<div class="tk tk-cards mathjax_ignore tex2jax_ignore">{style}{cards or nothing}</div>'


def shared_files(sites: list[StudySite]) -> dict[str, bytes]:
    assets = sorted((files(__package__) / "assets").iterdir(), key=lambda asset: asset.name)
    shared = {f"{ASSETS}/{asset.name}": asset.read_bytes() for asset in assets}
    return shared | {f"{STUDIES}/index.md": f"# Studies\n\n{study_list(sites, '../')}\n".encode()}
