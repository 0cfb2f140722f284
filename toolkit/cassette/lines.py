"""JSON Lines in which each line ends with its own checksum, and durable writes."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from zlib import crc32

import msgspec

from toolkit.cassette.archive import member_at
from toolkit.errors import CheckFailed, excerpt, needs_upgrade

RESTORE = "Restore it from version control or from its author."

_CHECKSUM_FIELD = b',"check":"%08x"}'
_CHECKSUM_LENGTH = len(_CHECKSUM_FIELD % 0)


class NumberedLine(msgspec.Struct, frozen=True, gc=False):
    """A line of a file, without its end."""

    path: Path
    number: int
    data: bytes

    @property
    def location(self) -> str:
        return f"{self.path}, line {self.number}"


def encode_line(record: object) -> bytes:
    """Return a record as one JSON line that ends with its checksum.

    The checksum only says which line changed. The seal's SHA-256 is what proves that none did.
    """
    opening = msgspec.json.encode(record)[:-1]
    return opening + _CHECKSUM_FIELD % crc32(opening) + b"\n"


def is_intact(line: bytes) -> bool:
    """Return whether a line, without its line end, matches its checksum."""
    opening = line[:-_CHECKSUM_LENGTH]
    return line[-_CHECKSUM_LENGTH:] == _CHECKSUM_FIELD % crc32(opening)


def refuse_newer_line(line: bytes, error: Exception, path: Path) -> None:
    """Ask for an upgrade if a line that can't be decoded is intact, and so from a later release."""
    if isinstance(error, msgspec.ValidationError) and is_intact(line):
        raise needs_upgrade(path, f"this one can't read a line of it ({excerpt(str(error))})")


def read_file(path: Path) -> bytes:
    """Read a recording's file with Unix line ends, whatever git did to them. A link is refused."""
    with _opened(path) as file:
        data = file.read()
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def read_lines(path: Path) -> Iterator[bytes]:
    """Yield the same bytes a line at a time, for a file that may be too large to hold."""
    with _opened(path) as file:
        for line in file:
            yield line[:-2] + b"\n" if line.endswith(b"\r\n") else line


def _opened(path: Path) -> BinaryIO:
    member = member_at(path)
    if not (member.exists() if member else path.is_file() and not path.is_symlink()):
        raise CheckFailed(f"{path}: the file is missing, or is a link. {RESTORE}")
    return BytesIO(member.read()) if member else path.open("rb")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_file(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Write a file atomically, so that a crash leaves either the old contents or the new."""
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
