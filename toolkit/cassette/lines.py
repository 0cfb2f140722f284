"""JSON Lines in which each line ends with its own checksum, and durable writes."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from zlib import crc32

import msgspec

from toolkit.cassette.archive import member_at
from toolkit.errors import CheckFailed, excerpt, needs_upgrade

RESTORE = "Restore it from version control or from its author."

_CHECK = b',"check":"%08x"}'
_CHECK_LENGTH = len(_CHECK % 0)


def encode_line(record: object) -> bytes:
    """The checksum only says which line changed. The proof is the seal's SHA-256."""
    opening = msgspec.json.encode(record)[:-1]
    return opening + _CHECK % crc32(opening) + b"\n"


def is_intact(line: bytes) -> bool:
    opening = line[:-_CHECK_LENGTH]
    return line[-_CHECK_LENGTH:] == _CHECK % crc32(opening)


def refuse_newer_line(line: bytes, error: Exception, path: Path) -> None:
    """For a line that can't be decoded: if its checksum holds, it is new to us and not damaged."""
    if isinstance(error, msgspec.ValidationError) and is_intact(line):
        raise needs_upgrade(path, f"this one can't read a line of it ({excerpt(str(error))})")


def read_file(path: Path) -> bytes:
    """A recording's file with Unix line ends, whatever git did to them."""
    member = member_at(path)
    if not (member.exists() if member else path.is_file() and not path.is_symlink()):
        raise CheckFailed(f"{path}: the file is missing, or is a link. {RESTORE}")
    data = member.read() if member else path.read_bytes()
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def lines_of(data: bytes) -> Iterator[bytes]:
    """Yield each line without its end, and hold no copy of the rest."""
    return (line.rstrip(b"\n") for line in BytesIO(data))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_file(path: Path, data: bytes | Iterable[bytes]) -> None:
    """All or nothing, even across a crash."""
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
