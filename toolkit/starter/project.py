"""Writing a new project's folder."""

import json
import re
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput, listed, suggest
from toolkit.starter.rendering import render
from toolkit.textfile import write_files

TUNING_SHARE = 0.33
_EVERY_PROJECT = {
    "mkdocs.yml": "mkdocs.yml",
    "Makefile": "Makefile",
    "site/index.md": "index.md",
    ".gitattributes": "gitattributes",
    ".gitignore": "gitignore",
}
"""Each file's template."""
_FOR_PUBLISHING = {
    ".github/workflows/publish.yml": "publish.yml",
    "requirements.txt": "requirements.txt",
}


class Proposal(NamedTuple):
    """The files of a proposed study, and what to tell the user about them."""

    files: dict[str, bytes]
    """The files for the folder of tasks, by name, with the study file first."""
    notes: list[str]
    """What was read, and what was guessed."""


def study_name(path: Path) -> str:
    return re.sub(r"[^\w-]+", "-", path.stem).strip("-").lower() or "study"


def shipped_study(name: str) -> dict[str, bytes]:
    """Return the files of a study that comes with the package: its own and any data file."""
    package = Path(__file__).parent.parent
    # A wheel holds a copy of tasks/. An editable install has it beside the package.
    folder = package / "shipped" if (package / "shipped").is_dir() else package.parent / "tasks"
    known = sorted(path.stem for path in folder.glob("*.toml"))
    if name not in known:
        raise BadInput(f"--study: there is no study {name!r}. {suggest(name, known)}")
    return {path.name: path.read_bytes() for path in sorted(folder.glob(f"{name}.*"))}


def is_free(study_file: bytes) -> bool:
    """Return whether all the study's models run on this machine."""
    models = tomllib.loads(study_file.decode())["models"]
    return all(model.get("service") in ("local", "python", "column") for model in models)


def write_project(folder: Path, tasks: dict[str, bytes], *, private: bool) -> None:
    """Write the files. One that is there already must be the same, since none is overwritten."""
    templates, source = _EVERY_PROJECT | ({} if private else _FOR_PUBLISHING), _git_source()
    files = {
        folder / name: render(template, private=private, source=source)
        for name, template in templates.items()
    }
    files |= {folder / "tasks" / name: data for name, data in tasks.items()}
    files[folder / "cassettes" / ".gitkeep"] = b""

    taken = [path for path, data in files.items() if path.is_file() and path.read_bytes() != data]
    if taken:
        raise BadInput(f"{listed(taken)}: already there. Move that away, or choose a new folder.")
    write_files(files)


def _git_source() -> str | None:
    """Return the git URL from which a workflow can install this release, if there is one.

    The package is on no index, so its name is not enough.
    """
    origin = json.loads(distribution("decision-replay").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if commit and url.startswith("https://"):
        return f"git+{re.sub('//[^/@]+@', '//', url)}@{commit}"
    return None
