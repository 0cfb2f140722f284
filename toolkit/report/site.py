"""Recordings to pages. Every page comes from a replay, so one that fails yields none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from toolkit.cassette.versions import versions
from toolkit.planner.leaks import stored_keys
from toolkit.replayer.replayed import replay_recording
from toolkit.report.page import ASSETS, Page
from toolkit.report.pages import (
    Contents,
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
from toolkit.report.rendering import html
from toolkit.report.sentences.findings import findings
from toolkit.report.view import View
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
    title: str
    summary: str
    lead: str
    """Its first finding, for the list of studies."""
    latest: str
    """The folder of the latest version's pages."""
    pages: dict[str, Page]
    """By their paths in the site, for every version."""

    def files(self) -> Iterator[tuple[str, bytes]]:
        for path, page in self.pages.items():
            folder = path.rpartition("/")[0]
            yield from ((f"{folder}/{name}", data) for name, data in page.files.items())


def study_site(folder: Path, notes: str, settings: Settings) -> StudySite:
    """`notes` is the author's own Markdown, for the first page of the latest version."""
    views = [View(replay_recording(path), settings.private) for path in versions(folder)]
    rows = list(map(history.version_row, views))
    pages, before = {}, None
    for view in views:
        address = f"{STUDIES}/{readable(folder.name)}/{view.version}"
        notices = _notices(view, views[-1].version)
        with styled():
            for name, title, contents in _pages_of(view, rows, before):
                page = pages[f"{address}/{name}.md"] = Page(
                    name, title, downloads=settings.downloads
                )
                page.fill(view=view, tables=view.tables, notices=notices, **contents(view))
        pages[f"{address}/items.md"].files |= explorer.data_files(view)
        before = view if view.replayed.complete else before
    for key in {key for view in views for key in stored_keys(view.study)}:
        for page in pages.values():
            page.mask(key)
    if notes:
        pages[f"{address}/index.md"].parts.append(notes)
    lead = next(iter(findings(view)), f"Partial: {view.replayed.progress()}.")
    return StudySite(view.study.title, overview.summary_line(view), lead, address, pages)


def _pages_of(
    view: View, versions: list[history.VersionRow], before: View | None
) -> list[tuple[str, str, Callable[[View], Contents]]]:
    """The pages that apply to a recording."""
    has = view.replayed.tables
    pages: list[tuple[object, str, str, Callable[[View], Contents]]] = [
        (True, "index", "Findings", overview.contents),
        (
            has.risk_coverage or has.verdicts,
            "recommendations",
            "When to trust",
            recommendations.contents,
        ),
        (has.lengths, "rot", "Context rot", rot.contents),
        (has.comparisons or has.wordings, "comparisons", "Comparisons", comparisons.contents),
        (has.reliability, "calibration", "Calibration", calibration.contents),
        (has.results, "cost", "Cost and latency", cost.contents),
        (has.confusion or has.option_order, "mistakes", "Mistakes", mistakes.contents),
        (has.results, "results", "All results", results.contents),
        (True, "items", "Items", lambda _: {}),
        (True, "methods", "Methods", methods.contents),
        (True, "history", "Versions", partial(history.contents, versions=versions, before=before)),
    ]
    return [(name, title, contents) for applies, name, title, contents in pages if applies]


def _notices(view: View, latest: str) -> list[str]:
    replayed, notices = view.replayed, []
    if not replayed.complete:
        notices.append(
            f"Partial recording: {replayed.progress()}. Nothing here is ranked or tested."
        )
    notices += view.provenance
    if replayed.corrections:
        notices.append("Some figures correct those that were stored. Methods lists them.")
    if view.version != latest:
        notices.append(f"This is {view.version}. The latest version is {latest}.")
    return notices


def study_list(sites: list[StudySite], root: str) -> str:
    """`root` leads from the page that shows the list to the top of the site."""
    return str(html("parts/studies.html", sites=sites, root=root, assets=ASSETS))


def shared_files(sites: list[StudySite]) -> dict[str, bytes]:
    assets = sorted((files(__package__) / "assets").iterdir(), key=lambda asset: asset.name)
    shared = {f"{ASSETS}/{asset.name}": asset.read_bytes() for asset in assets}
    return shared | {f"{STUDIES}/index.md": f"# Studies\n\n{study_list(sites, '../')}\n".encode()}
