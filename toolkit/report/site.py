"""Recordings to pages. Every page comes from a replay, so one that fails yields none."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace

from toolkit.cassette.manifest import read_manifest
from toolkit.cassette.versions import versions
from toolkit.masking.study_keys import stored_keys
from toolkit.replayer.replayed import replay_recording
from toolkit.report.built import ASSETS, BuiltPage
from toolkit.report.cache import PageCache
from toolkit.report.rendering import html
from toolkit.report.settings import Settings
from toolkit.report.versions import VersionRow, version_row
from toolkit.report.view import View
from toolkit.textfile import readable

STUDIES = "studies"


@dataclass
class StudySite:
    title: str
    summary: str
    lead: str
    """Its first finding, for the list of studies."""
    latest: str
    """The folder of the latest version's pages."""
    pages: dict[str, BuiltPage]
    """By their paths in the site, for every version."""
    is_hurried: bool
    """Whether plots were left out, to be drawn later."""

    def files(self) -> Iterator[tuple[str, bytes]]:
        for path, page in self.pages.items():
            folder = path.rpartition("/")[0]
            yield from ((f"{folder}/{name}", data) for name, data in page.files.items())


def study_site(
    folder: Path,
    notes: str,
    settings: Settings,
    cache: PageCache | None = None,
    *,
    hurry: bool = False,
) -> StudySite:
    """`notes` is the author's own Markdown, for the first page of the latest version."""
    if any(read_manifest(path).study.watch for path in versions(folder)):
        settings = dataclasses.replace(settings, private=True)  # Audits are live users' requests.
    cache = cache or PageCache(None, private=settings.private)
    paths, name = versions(folder), readable(folder.name)
    keys = sorted({key for path in paths for key in stored_keys(read_manifest(path).study)})
    pages: dict[str, BuiltPage] = {}
    rows: list[VersionRow] = []
    before = None
    for path in paths:
        view = View(replay_recording(path), settings.private)
        rows.append(version_row(view))
        address, is_latest = f"{STUDIES}/{name}/{view.version}", path == paths[-1]
        # A partial recording has no digest, so the hashes of its files stand for it.
        recorded = view.replayed.folder.manifest, view.replayed.folder.hashes
        key = name, recorded, rows, settings, keys, is_latest
        built = cache.get(key)
        is_hurried = hurry and is_latest and built is None
        if built is None:
            from toolkit.report.drawing import draw_version  # matplotlib is slow to load

            chosen = dataclasses.replace(settings, plots="first") if is_hurried else settings
            built = draw_version(view, rows, before, chosen, keys, is_latest=is_latest)
            if not is_hurried:
                cache.put(key, built)
        pages |= {f"{address}/{page.name}.md": page for page in built.pages}
        before = view if view.replayed.complete else before
    assert built  # `versions` gives at least one.
    if notes:
        first = pages[f"{address}/index.md"]
        pages[f"{address}/index.md"] = replace(first, parts=[*first.parts, notes])
    return StudySite(view.study.title, built.summary, built.lead, address, pages, is_hurried)


def study_list(sites: list[StudySite], root: str) -> str:
    """`root` leads from the page that shows the list to the top of the site."""
    return str(html("parts/studies.html", sites=sites, root=root, assets=ASSETS))


def shared_files(sites: list[StudySite]) -> dict[str, bytes]:
    assets = sorted((files(__package__) / "assets").iterdir(), key=lambda asset: asset.name)
    shared = {f"{ASSETS}/{asset.name}": asset.read_bytes() for asset in assets}
    return shared | {f"{STUDIES}/index.md": f"# Studies\n\n{study_list(sites, '../')}\n".encode()}


def warnings_of(sites: list[StudySite]) -> set[str]:
    return {text for site in sites for page in site.pages.values() for text in page.warnings}
