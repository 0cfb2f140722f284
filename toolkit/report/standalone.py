"""`toolkit report`: the pages as files, for any site builder."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from toolkit.cassette.versions import study_folders
from toolkit.errors import BadInput
from toolkit.report.project import Project
from toolkit.report.settings import Settings
from toolkit.report.site import (
    STUDIES,
    StudySite,
    shared_files,
    study_site,
    warnings_of,
    with_study_list,
)
from toolkit.textfile import read_text, write_files

MARKER = f"{STUDIES}/.toolkit"
"""Shows that a folder's pages are ours to replace."""


def report_files(
    project: Project, out: Path, warn: Callable[[str], None]
) -> Iterator[tuple[str, bytes]]:
    """Yield each file of the report, by its path under `out`."""
    cassettes, notes = project.cassettes, project.notes
    inside = not cassettes.is_absolute() and ".." not in cassettes.parts
    folder_name = cassettes.as_posix() if inside else cassettes.name
    settings = Settings(bool(project.private_by), plots="all", cassettes=folder_name)
    if not (folders := study_folders(cassettes)):
        raise BadInput(f"{cassettes}: there are no recordings. Make one with toolkit record.")
    sites = [
        study_site(
            folder,
            read_text(path) if (path := notes / f"{folder.name}.md").exists() else "",
            settings,
        )
        for folder in folders
    ]
    for text in warnings_of(sites):
        warn(text)
    yield from {MARKER: b"", **shared_files(sites)}.items()
    for site in sites:
        yield from ((path, page.markdown().encode()) for path, page in site.pages.items())
        yield from site.files()
    yield from _project_pages_with_study_list(project, out, sites)


def _project_pages_with_study_list(
    project: Project, out: Path, sites: list[StudySite]
) -> Iterator[tuple[str, bytes]]:
    """Yield the project's pages that ask for the list of studies, as `out` has them if it does."""
    docs = project.notes.parent
    for name in (path.relative_to(docs) for path in sorted(docs.rglob("*.md"))):
        if name.parts[0] not in (STUDIES, project.notes.name):
            text = read_text(out / name if (out / name).exists() else docs / name)
            if (filled := with_study_list(text, sites, "../" * (len(name.parts) - 1))) != text:
                yield name.as_posix(), filled.encode()


def write_report(project: Project, out: Path, warn: Callable[[str], None]) -> int:
    """Write the pages under `out`, and return how many files that took.

    An earlier report is deleted, since its files could hold what is now private.
    """
    files = dict(report_files(project, out, warn))
    if (out / MARKER).exists():
        shutil.rmtree(out / STUDIES)
    elif (out / STUDIES).exists():
        raise BadInput(f"{out / STUDIES}: toolkit did not write this folder. Choose another --out.")
    write_files({out / name: data for name, data in files.items()})
    return len(files)
