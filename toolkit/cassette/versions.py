"""A study's folder of versions: finding one, and adding the next."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from toolkit.cassette.archive import children, exists, member_at
from toolkit.cassette.blobs import Blobs
from toolkit.cassette.items import encode_items
from toolkit.cassette.manifest import ITEMS, MANIFEST, Manifest, write_manifest
from toolkit.cassette.writer import write_in_parts
from toolkit.errors import BadInput, suggest
from toolkit.study.item import Item


def is_version(path: Path) -> bool:
    return bool(re.fullmatch(r"v[1-9][0-9]{0,17}", path.name))


def versions(study_folder: Path) -> list[Path]:
    """Return the recordings in a study's folder or in an archive, oldest first."""
    found = filter(is_version, children(study_folder, "v*"))
    # Deleting a version may leave its folder behind, with what a file manager put in it.
    filled = (path for path in found if children(path, "[!.]*.json*"))
    return sorted(filled, key=lambda path: int(path.name[1:]))


def next_version(study_folder: Path) -> Path:
    last = max((int(path.name[1:]) for path in versions(study_folder)), default=0)
    return next(path for n in count(last + 1) if not (path := study_folder / f"v{n}").exists())


def study_folders(cassettes: Path) -> list[Path]:
    return [folder for folder in sorted(cassettes.glob("[!.]*")) if versions(folder)]


def all_recordings(cassettes: Path) -> list[Path]:
    return [version for study in study_folders(cassettes) for version in versions(study)]


def find_recording(argument: Path, cassettes: Path = Path("cassettes")) -> Path:
    """Return the recording that a user means.

    A version's folder stands for itself. A study's folder, name or archive stands for its latest
    version.
    """
    for path in (argument, cassettes / argument):
        if exists(path / MANIFEST) or exists(path / ITEMS):
            return path
        if found := versions(path):
            return found[-1]
    if argument.is_file() and member_at(argument):
        raise BadInput(
            f"{argument}: toolkit export did not write it. Unzip it, and give the folder."
        )
    known = [str(path) for path in all_recordings(cassettes)]
    fix = suggest(str(argument), known) if known else "Make one with: toolkit record STUDY.toml"
    raise BadInput(f"{argument}: there is no recording here. {fix}")


@contextmanager
def locked(study_folder: Path) -> Iterator[None]:
    """Lock a study's folder for recording.

    The system drops the lock when the process ends, so a crash leaves none behind.
    """
    from filelock import FileLock, Timeout  # Replay has no use for it, and it is slow to load.

    try:
        study_folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(study_folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise BadInput(
            f"{study_folder}: another toolkit is already recording here. Wait for it, or stop it."
        ) from None
    with lock:
        yield


@contextmanager
def drafting(study_folder: Path, manifest: Manifest, items: list[Item]) -> Iterator[Path]:
    """Yield a hidden folder to fill, which becomes the next version only if the block succeeds."""
    draft = study_folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        write_in_parts(draft / ITEMS, encode_items(items, Blobs(draft)))
        write_manifest(draft, manifest)
        yield draft
        draft.rename(next_version(study_folder))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
