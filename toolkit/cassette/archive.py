"""A zip file that stands for a study's folder, and is read in place.

A path may lead into one, as in `study.zip/v1/manifest.json`. The functions here take such paths,
and ordinary ones too.
"""

import io
import os
import re
import stat
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput, CheckFailed, excerpt
from toolkit.textfile import MAX_FILE_MB, MAX_UNPACKED_MB

SUFFIX = ".zip"
COMMENT = b"Written by toolkit export."
_GET_AGAIN_HINT = "Get it again from its author."
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_UNSAFE_PATH = re.compile(r"\A(/|[A-Za-z]:)|(\A|/)\.\.?(/|\Z)|//|[\\\x00-\x1f]")
_UNIX, _READABLE_FILE = 3, 0o100644 << 16


class Member(NamedTuple):
    """A file or a folder inside an archive, which need not exist."""

    archive: zipfile.ZipFile
    name: str
    path: Path

    def exists(self) -> bool:
        return self.name in self.archive.NameToInfo

    def read(self) -> bytes:
        info = self.archive.getinfo(self.name)
        try:
            with self.archive.open(info) as file:
                return file.read(info.file_size)  # This size was checked against the limit.
        except _DAMAGE_ERRORS:
            raise CheckFailed(
                f"{self.path}: the archive is damaged here. {_GET_AGAIN_HINT}"
            ) from None


def member_at(path: Path) -> Member | None:
    """Return what the path names inside an archive, or None if it leads into none."""
    if SUFFIX in str(path).lower():
        for outer in (path, *path.parents):
            if outer.suffix.lower() == SUFFIX and outer.is_file():
                status = outer.stat()
                archive = _open_archive(outer, (status.st_ino, status.st_mtime_ns, status.st_size))
                return Member(archive, "/".join(path.relative_to(outer).parts), path)
    return None


def exists(path: Path) -> bool:
    """Return whether there is such a file. A broken link counts, so that it can be refused."""
    return member.exists() if (member := member_at(path)) else os.path.lexists(path)


def children(folder: Path, pattern: str) -> list[Path]:
    """Return the folder's own files and folders whose names match the pattern, in order."""
    if not (member := member_at(folder)):
        return sorted(folder.glob(pattern))
    prefix, all_names = f"{member.name}/".lstrip("/"), _sorted_names(member.archive)
    later = (all_names[index] for index in range(bisect_left(all_names, prefix), len(all_names)))
    inside = takewhile(lambda name: name.startswith(prefix), later)
    names = {name[len(prefix) :].partition("/")[0] for name in inside} - {""}
    return sorted(path for name in names if (path := folder / name).match(pattern))


@lru_cache(maxsize=8)
def _sorted_names(archive: zipfile.ZipFile) -> list[str]:
    """Return the members' names, sorted once so that listing many folders is quick."""
    return sorted(archive.namelist())


@lru_cache(maxsize=8)
def _open_archive(path: Path, _version: tuple[int, int, int]) -> zipfile.ZipFile:
    """Open and check an archive. It is cached until `_version` shows that the file changed."""
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE_ERRORS:
        raise BadInput(
            f"{path}: this is no zip file, or only part of one. {_GET_AGAIN_HINT}"
        ) from None
    members = archive.infolist()
    for member in members:
        name = excerpt(member.filename)
        # Unzipping it could write elsewhere, or put another file in place of one that was checked.
        if _UNSAFE_PATH.search(member.orig_filename) or stat.S_ISLNK(member.external_attr >> 16):
            raise CheckFailed(f"{path}: {name!r} is a link or no plain path. Don't unzip it.")
    sizes_mb = [member.file_size / 1e6 for member in members]
    if max(sizes_mb, default=0) > MAX_FILE_MB or sum(sizes_mb) > MAX_UNPACKED_MB:
        raise BadInput(
            f"{path}: it unpacks to over the limit of {MAX_UNPACKED_MB:,} MB, or {MAX_FILE_MB} MB "
            "a file. If you trust it, unzip it and give the folder."
        )
    for member in members:
        name = excerpt(member.filename)
        if member is not archive.getinfo(member.filename):  # Other tools might show the other one.
            raise CheckFailed(f"{path}: it holds {name!r} twice. {_GET_AGAIN_HINT}")
        # zipfile limits how much it unpacks at a time only for these two methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadInput(f"{path}: {name!r} is not packed by Deflate. Unzip it first.")
    return archive


if hasattr(os, "register_at_fork"):  # A forked process would share its parent's offset in the file.
    os.register_at_fork(after_in_child=_open_archive.cache_clear)


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    """Return a zip file that holds no time, owner or platform, so its bytes are always the same."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.comment = COMMENT
        for name, data in files:
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = _UNIX, _READABLE_FILE
            archive.writestr(info, data, zipfile.ZIP_DEFLATED, compresslevel=6)
    return out.getvalue()
