"""The source files that a user's function is made of. Nothing here imports any of them."""

import hashlib
import importlib
import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

_NOT_THE_PROJECT = (
    Path(sysconfig.get_path("stdlib")).resolve(),
    Path(__file__).resolve().parents[1],
)


def is_project_file(path: Path) -> bool:
    """Return whether a file is the user's, and not Python's, ours or an installed package's."""
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.resolve().is_relative_to, _NOT_THE_PROJECT))


def find_source(name: str, folder: Path, python_path: Sequence[str] = ()) -> Path | None:
    """Find a file by its module's name, or by a path from the study's folder that starts `./`."""
    if name.startswith("./"):
        return folder / name if (folder / name).is_file() else None
    search, origin = [str(folder.resolve()), *(python_path or sys.path)], None
    importlib.invalidate_caches()
    for part in name.split("."):
        if not (spec := PathFinder.find_spec(part, search)):
            return None
        search, origin = list(spec.submodule_search_locations or ()), spec.origin
    return Path(origin) if origin and Path(origin).is_file() else None


def source_name(module: str, path: Path, folder: Path, python_path: Sequence[str]) -> str:
    """Name a loaded file so that `find_source` finds it again, in a copy of the project too."""
    found = find_source(module, folder, python_path) if module else None
    if found and found.resolve() == path.resolve():
        return module
    return f"./{Path(os.path.relpath(path.resolve(), folder)).as_posix()}"


def file_hash(path: Path) -> str:
    """Return a short hash of a source file, whatever its line ends."""
    code = path.read_bytes().replace(b"\r\n", b"\n")  # Git may change the line ends.
    return hashlib.sha256(code).hexdigest()[:12]


def build_name(function: str, hashes: Mapping[str, str]) -> str:
    """Return what a function's replies call it: its name, with one hash for its files."""
    joined = "".join(hashes[name] for name in sorted(hashes))
    digest = hashlib.sha256(joined.encode()).hexdigest()[:12] if len(hashes) > 1 else joined
    return f"{function}@{digest}" if digest else function
