"""`toolkit report`: the pages as files, for any site builder."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from toolkit.cassette.folder import study_folders
from toolkit.errors import BadInput
from toolkit.report.site import STUDIES, Settings, shared_files, study_site
from toolkit.textfile import read_text, write_files

MARKER = f"{STUDIES}/.toolkit"
"""Shows that a folder's pages are ours to replace."""


def report_files(cassettes: Path, *, private: bool) -> Iterator[tuple[str, bytes]]:
    """Follows the mkdocs.yml beside the cassettes, so that a private project stays private."""
    project = cassettes.resolve().parent
    configs = [_read_config(folder / "mkdocs.yml") for folder in (project, Path())]
    settings = Settings(private or any(map(_is_private, configs)))
    notes = project / str(configs[0].get("docs_dir", "docs")) / "notes"
    if not (folders := study_folders(cassettes)):
        raise BadInput(f"{cassettes}: there are no recordings. Make one with toolkit record.")
    sites = [
        study_site(
            folder,
            read_text(own) if (own := notes / f"{folder.name}.md").exists() else "",
            settings,
        )
        for folder in folders
    ]
    yield from {MARKER: b"", **shared_files(sites)}.items()
    for site in sites:
        yield from ((path, page.markdown().encode()) for path, page in site.pages.items())
        yield from site.files()


def _read_config(path: Path) -> dict[str, Any]:
    try:
        # The base loader takes every value as text, so MkDocs' own tags are harmless here.
        config = yaml.load(read_text(path), yaml.BaseLoader) if path.exists() else {}
    except yaml.YAMLError:
        raise BadInput(f"{path}: not valid YAML. Mend it; mkdocs build says where.") from None
    return config if isinstance(config, dict) else {}


def _is_private(config: dict[str, Any]) -> bool:
    plugins = config.get("plugins") or []
    for entry in plugins if isinstance(plugins, list) else [plugins]:
        if isinstance(entry, dict) and isinstance(ours := entry.get("toolkit"), dict):
            return str(ours.get("private", "false")).lower() not in ("false", "no", "off")
    return False


def write_report(cassettes: Path, out: Path, *, private: bool) -> int:
    """Replaces an earlier report, whose files could hold what is now private."""
    files = dict(report_files(cassettes, private=private))
    if (out / MARKER).exists():
        shutil.rmtree(out / STUDIES)
    elif (out / STUDIES).exists():
        raise BadInput(f"{out / STUDIES}: toolkit did not write this folder. Choose another --out.")
    write_files({out / name: data for name, data in files.items()})
    return len(files)
