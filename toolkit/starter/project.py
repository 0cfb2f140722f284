"""Writing a new project's folder."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path

from toolkit.errors import BadInput, listed, suggest
from toolkit.textfile import write_files

_FILES = Path(__file__).parent / "files"
_PRIVATE_IGNORES = """
# The data, and the recordings that hold it, stay out of git.
/cassettes/
/tasks/*
!/tasks/*.toml
"""


def shipped_study(name: str) -> dict[str, bytes]:
    """A study that comes with the package, and its data file if it has one."""
    package = Path(__file__).parent.parent
    # A wheel holds a copy of tasks/. An editable install has it beside the package.
    folder = package / "shipped" if (package / "shipped").is_dir() else package.parent / "tasks"
    known = sorted(path.stem for path in folder.glob("*.toml"))
    if name not in known:
        raise BadInput(f"--study: there is no study {name!r}. {suggest(name, known)}")
    return {path.name: path.read_bytes() for path in sorted(folder.glob(f"{name}.*"))}


def write_project(folder: Path, tasks: dict[str, bytes], *, private: bool) -> None:
    """Never overwrites: a file that is there already must be what we would write."""

    def template(name: str) -> str:
        return (_FILES / name).read_text(encoding="utf-8")

    config = template("mkdocs.yml").replace("private: false", f"private: {str(private).lower()}")
    texts = {
        "mkdocs.yml": config,
        "Makefile": template("Makefile"),
        "site/index.md": template("index.md"),
        ".gitattributes": "cassettes/** -text\ntasks/** -text\n",
        ".gitignore": template("gitignore") + (_PRIVATE_IGNORES if private else ""),
    }
    if not private:
        texts[".github/workflows/publish.yml"] = template("publish.yml")
        texts["requirements.txt"] = _requirements()
    files = {folder / name: text.encode() for name, text in texts.items()}
    files |= {folder / "tasks" / name: data for name, data in tasks.items()}
    files[folder / "cassettes" / ".gitkeep"] = b""

    taken = [path for path, data in files.items() if path.is_file() and path.read_bytes() != data]
    if taken:
        raise BadInput(f"{listed(taken)}: already there. Move that away, or choose a new folder.")
    write_files(files)


def _requirements() -> str:
    """The workflow installs this. The package is on no index, so its bare name must not be used."""
    origin = json.loads(distribution("decision-replay").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if commit and url.startswith("https://"):
        return f"decision-replay @ git+{re.sub('//[^/@]+@', '//', url)}@{commit}\n"
    return (
        "# The publishing workflow installs this file. Say where it can get toolkit:\n"
        "# decision-replay @ git+https://HOST/OWNER/REPOSITORY@COMMIT\n"
    )
