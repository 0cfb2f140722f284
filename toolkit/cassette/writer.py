"""Writing files of lines, each of which goes on in a further file once it is large."""

import os
from collections.abc import Iterable, Sequence
from io import FileIO
from itertools import groupby
from pathlib import Path
from typing import Protocol

from toolkit.cassette.exchange import Exchange, Header, Upheld, Void
from toolkit.cassette.lines import encode_line, write_file
from toolkit.cassette.reader import is_torn, part_paths, stored_parts

MAX_FILE_BYTES = 45_000_000  # GitHub warns at 50 MB


def write_in_parts(first: Path, lines: Iterable[bytes]) -> None:
    """Write all the lines at once, to `first` and to as many further parts as they need."""
    total_bytes = 0

    def part_index(line: bytes) -> int:
        nonlocal total_bytes
        total_bytes += len(line)
        return total_bytes // MAX_FILE_BYTES

    for (_, part), path in zip(groupby(lines, part_index), part_paths(first)):
        write_file(path, part)


class Numbered(Protocol):
    """Anything that has an exchange's number."""

    number: int


class CassetteWriter:
    """Appends lines without buffering, so that each survives if the process is killed."""

    def __init__(
        self, first: Path, header: Header, last_number: int = 0, *, new_part: bool = False
    ) -> None:
        """With `new_part`, start a new file and leave the existing ones as they are."""
        self._first = first
        self._new_part = new_part
        self._header = encode_line(header)
        self.last_number = last_number
        self._file: FileIO | None = None
        self._size = 0

    def append(self, exchange: Exchange) -> None:
        self.last_number = exchange.number = self.last_number + 1
        self._write(encode_line(exchange))

    def void(self, exchanges: Sequence[Numbered], reason: str) -> None:
        self._write(
            encode_line(Void(exchanges=[exchange.number for exchange in exchanges], reason=reason))
        )

    def uphold(self, exchange: Numbered, reason: str) -> None:
        self._write(encode_line(Upheld(exchange=exchange.number, reason=reason)))

    def close(self) -> None:
        if file := self._file:
            self._file = None
            with file:
                os.fsync(file.fileno())

    def _write(self, line: bytes) -> None:
        file = self._file or self._open(self._next_part() if self._new_part else self._last_part())
        self._new_part = False
        if self._size > len(self._header) and self._size + len(line) > MAX_FILE_BYTES:
            self.close()
            file = self._open(self._next_part())
        data = line if self._size else self._header + line
        try:
            written = 0
            while written < len(data):
                written += file.write(data[written:])
        except OSError:
            # Opening the file again removes the torn line before anything can follow it.
            self._file = None
            file.close()
            raise
        self._size += len(data)

    def _last_part(self) -> Path:
        return stored_parts(self._first)[-1]

    def _next_part(self) -> Path:
        return next(path for path in part_paths(self._first) if not path.exists())

    def _open(self, path: Path) -> FileIO:
        """Open a file for appending, after removing a torn last line or restoring its line end."""
        file = self._file = FileIO(path, "a+")
        data = path.read_bytes()
        stripped = data.rstrip(b"\r\n")
        last_line_at = stripped.rfind(b"\n") + 1
        if is_torn(stripped[last_line_at:]):
            file.truncate(last_line_at)
        elif data[len(stripped) :] not in (b"\n", b"\r\n"):
            file.truncate(len(stripped))
            file.write(b"\n")
        self._size = file.seek(0, os.SEEK_END)
        return file
