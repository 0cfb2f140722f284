"""Users' files: reading text however it was saved, within stated limits, and writing."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput

MAX_FILE_MB = 500
MAX_UNPACKED_MB = 10 * MAX_FILE_MB
"""The limit on all the files of an archive together. They are read one at a time."""
MAX_NESTING = 64

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


class Decoded(NamedTuple):
    text: str
    encoding: str | None
    """The encoding that was detected. It is None for UTF-8, and if the caller named one."""


def read_bytes(path: Path, *, max_mb: int = MAX_FILE_MB) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path}: this is not a file. Give the path of a file.")
        if path.stat().st_size > max_mb * 1_000_000:
            raise BadInput(f"{path}: the file is over the limit of {max_mb} MB. Use a part of it.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise BadInput(f"{str(path)!r}: no file can have this name. Correct it.") from None


def read_text(path: Path, *, max_mb: int = MAX_FILE_MB) -> str:
    return decode(path, max_mb=max_mb).text


def decode(path: Path, encoding: str | None = None, *, max_mb: int = MAX_FILE_MB) -> Decoded:
    """Read a text file in the given or the detected encoding, with Unix line ends."""
    import chardet

    data, era = read_bytes(path, max_mb=max_mb), chardet.EncodingEra.MODERN_WEB
    codec = (
        encoding
        or chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=False)[
            "encoding"
        ]
        or "utf-8"
    )
    try:
        text = data.decode(codec)
    except LookupError:
        raise BadInput(
            f'{path}: unknown encoding {codec!r}. Give one such as "windows-1252".'
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput(
            f"{path}, line {line}: this is not {codec} text. Save it as UTF-8."
        ) from None
    if text.count("\0") > len(text) // 20:  # A few NULs may be a fixed-width export's padding.
        raise BadInput(f"{path}: this is not a text file. Save it as UTF-8 text.")
    # A pattern that opens with a plain character is searched for ten times as fast as `\r+`.
    text = re.sub(r"\r\r*\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")
    # Text pasted from a chat may keep its code fence. The fence leaves a blank first line, so that
    # line numbers stay right.
    fenced = re.fullmatch(r"```\w* *(\n.*\n)```\s*", text, re.DOTALL)
    needs_no_notice = encoding or codec.lower() in ("ascii", "utf-8", "utf-8-sig")
    return Decoded(fenced[1] if fenced else text, None if needs_no_notice else codec)


def encoding_notice(path: Path, encoding: str) -> str:
    return f"{path} was read as {encoding}. If that is wrong, save it as UTF-8."


def readable(name: str) -> str:
    """Return a file's name or a flag's value as storable text, even if it was not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def too_deep(json_text: str) -> bool:
    """Return whether brackets nest past MAX_NESTING.

    Call it before parsing, since each parser has a different limit of its own.
    """
    if json_text.count("[") + json_text.count("{") <= MAX_NESTING:
        return False
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(json_text):
        char = json_text[token.start()]
        depth += (char in "[{") - (char in "]}")
        if depth > MAX_NESTING:
            return True
    return False


def write_files(files: Mapping[Path, bytes]) -> None:
    for path, data in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        except OSError as error:
            raise BadInput(
                f"{path}: can't write ({error.strerror}). Choose another path."
            ) from None
