"""Recordings to pages. Each comes from a replay, or from the cache if no file has changed since."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace

from toolkit.cassette.manifest import read_manifest
from toolkit.cassette.versions import versions
from toolkit.masking.study_keys import stored_keys
from toolkit.replayer.replayed import replay_recording
from toolkit.report.built import ASSETS, BuiltPage
from toolkit.report.cache import CachedVersion, PageCache, files_sha256
from toolkit.report.rendering import html
from toolkit.report.settings import Settings
from toolkit.report.versions import VersionRow, version_row
from toolkit.report.view import View
from toolkit.textfile import readable

STUDIES = "studies"
_LIST_MARK = re.compile(r"<!-- studies -->(\s*<div [^\n]*\s*<!-- end of studies -->)?")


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
    is_draft: bool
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
    draft: bool = False,
) -> StudySite:
    """Return the pages of every version of a study.

    `notes` is the author's Markdown, for the first page of the latest version. With `draft`, most
    plots of the latest version are left out unless they are cached.
    """
    paths, name = versions(folder), readable(folder.name)
    manifests = {path: read_manifest(path) for path in paths}
    if any(manifest.study.watch for manifest in manifests.values()):
        settings = dataclasses.replace(settings, private=True)  # Audits are live users' requests.
    cache = cache or PageCache(None, private=settings.private)
    keys = sorted({key for manifest in manifests.values() for key in stored_keys(manifest.study)})
    pages: dict[str, BuiltPage] = {}
    rows: list[VersionRow] = []
    hashes: dict[str, str] = {}
    drawn: list[tuple[object, CachedVersion]] = []
    before: Callable[[], View] | None = None
    for path in paths:
        replayed = functools.cache(functools.partial(_view, path, settings))
        address, is_latest = f"{STUDIES}/{name}/{path.name}", path == paths[-1]
        # Its pages list the earlier versions, and compare it with one.
        hashes[path.name] = files_sha256(path)
        key = name, dict(hashes), settings, keys, is_latest
        entry = cache.get(key)
        is_draft = draft and is_latest and entry is None
        if entry is None:
            from toolkit.report.drawing import draw_version  # matplotlib is slow to load

            view = replayed()
            row = version_row(view)
            earlier = before() if before else None
            built = draw_version(
                view, [*rows, row], earlier, settings, keys, is_latest=is_latest, is_draft=is_draft
            )
            entry = CachedVersion(row, built, view.study.title)
            if not is_draft:
                drawn.append((key, entry))
        rows.append(entry.row)
        pages |= {f"{address}/{page.name}.md": page for page in entry.built.pages}
        before = replayed if manifests[path].seal else before
    # A checkout may have replaced the files since they were hashed.
    if drawn and all(files_sha256(path) == hashes[path.name] for path in paths):
        for drawn_key, drawn_entry in drawn:
            cache.put(drawn_key, drawn_entry)
    assert entry  # `versions` gives at least one.
    if notes:
        first = pages[f"{address}/index.md"]
        pages[f"{address}/index.md"] = replace(first, parts=[*first.parts, notes])
    return StudySite(entry.title, entry.built.summary, entry.built.lead, address, pages, is_draft)


def _view(path: Path, settings: Settings) -> View:
    return View(replay_recording(path), settings.private)


def study_list(sites: list[StudySite], root: str) -> str:
    """Return the cards of all studies. `root` leads from their page to the top of the site."""
    return str(html("parts/studies.html", sites=sites, root=root, assets=ASSETS))


def with_study_list(text: str, sites: list[StudySite], root: str) -> str:
    """Put the list after each mark in a page, in place of any that an earlier report put there."""
    filled = f"<!-- studies -->\n{study_list(sites, root)}\n<!-- end of studies -->"
    return _LIST_MARK.sub(lambda _: filled, text)


def shared_files(sites: list[StudySite]) -> dict[str, bytes]:
    assets = sorted((files(__package__) / "assets").iterdir(), key=lambda asset: asset.name)
    shared = {f"{ASSETS}/{asset.name}": asset.read_bytes() for asset in assets}
    return shared | {f"{STUDIES}/index.md": f"# Studies\n\n{study_list(sites, '../')}\n".encode()}


def warnings_of(sites: list[StudySite]) -> set[str]:
    return {text for site in sites for page in site.pages.values() for text in page.warnings}
