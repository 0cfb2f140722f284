"""Drawn pages, kept between builds, so that an unchanged recording is hashed but not replayed."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from toolkit.cassette.archive import member_at
from toolkit.cassette.lines import sha256, write_file
from toolkit.report.built import BuiltVersion
from toolkit.report.versions import VersionRow

MAX_UNUSED_ENTRIES = 4
"""So that `mkdocs serve` and `mkdocs build` don't undo each other's work."""


class CachedVersion(msgspec.Struct):
    row: VersionRow
    built: BuiltVersion
    title: str


def paths_on_disk(recording: Path) -> list[Path]:
    """Return what a recording is read from: its folder's entries and blobs, or its archive."""
    if member := member_at(recording):
        return [Path(str(member.archive.filename)).resolve()]
    return sorted([*recording.glob("[!.]*"), *recording.glob("blobs/*/[!.]*")])


def files_sha256(recording: Path) -> str:
    """Return a hash of a recording's files as they are now, whatever its seal says of them."""
    whole = hashlib.sha256()
    for path in paths_on_disk(recording):
        whole.update(os.fsencode(os.path.relpath(path, recording)) + b"\0")
        if path.is_file() and not path.is_symlink():  # Replay refuses any other kind.
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


@cache
def _code_fingerprint() -> list[str]:
    """Return a hash of the package's sources, and the versions of the libraries that draw.

    Any edit counts, since a checkout's version number seldom moves.
    """
    package = Path(__file__).parent.parent
    kinds = (".py", ".html", ".jinja", ".js", ".css")
    sources = sorted(p for p in package.rglob("*") if p.suffix in kinds)
    libraries = map(version, ("matplotlib", "jinja2", "numpy", "scipy"))
    return [sha256(b"".join(map(Path.read_bytes, sources))), *libraries]


class PageCache:
    """A folder of drawn versions. With no folder, or one that is read-only, it keeps nothing."""

    def __init__(self, folder: Path | None, *, private: bool) -> None:
        self._folder, self._kind = folder, "private" if private else "public"
        self._used: set[Path] = set()

    def _path(self, key: object) -> Path | None:
        if not self._folder:
            return None
        return (
            self._folder / f"{sha256(msgspec.json.encode([_code_fingerprint(), key]))}.{self._kind}"
        )

    def get(self, key: object) -> CachedVersion | None:
        if path := self._path(key):
            self._used.add(path)
            with suppress(OSError, msgspec.DecodeError):
                check, _, data = path.read_bytes().partition(b"\n")
                if check.decode(errors="replace") == sha256(data):
                    return msgspec.msgpack.decode(data, type=CachedVersion)
        return None

    def put(self, key: object, entry: CachedVersion) -> None:
        # A warning asks for a font, and installing one must draw the plots again.
        if (path := self._path(key)) and not any(page.warnings for page in entry.built.pages):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                (path.parent / ".gitignore").write_text("*\n")
                data = msgspec.msgpack.encode(entry)
                write_file(path, sha256(data).encode() + b"\n" + data)

    def prune(self) -> None:
        """Delete all but the newest unused entries. A private build also deletes public ones."""
        with suppress(OSError):
            unused = set(self._folder.glob("*.p*") if self._folder else ()) - self._used
            alike = sorted(
                (p for p in unused if p.suffix == f".{self._kind}"), key=os.path.getmtime
            )
            for path in unused - set(alike[-MAX_UNUSED_ENTRIES:]):
                path.unlink()
