"""Users' files: reading text however it was saved, within stated limits, and writing."""

import codecs
import os
import re
from collections.abc import Mapping
from pathlib import Path

from toolkit.errors import BadInput

MAX_FILE_MB = 500
MAX_NESTING = 64

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_UTF8_SEQUENCE = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}")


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
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with every line ending in a line feed."""
    data = read_bytes(path, max_mb=max_mb)
    try:
        text = _decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: can't decode the text. Save it as UTF-8.") from None
    if text.count("\0") > len(text) // 20:  # A few are the padding of a fixed-width export.
        raise BadInput(f"{path}: this is not a text file. Save it as UTF-8 text.")
    text = re.sub(r"\r+\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")
    # Pasted from a chat, with its fence. A blank line keeps the line numbers true.
    fenced = re.fullmatch(r"```\w* *(\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode()
    except UnicodeDecodeError:
        if _UTF8_SEQUENCE.search(data):
            raise  # Damaged or mixed UTF-8: Windows-1252 would garble the sound part.
        return data.decode("cp1252")


def readable(name: str) -> str:
    """A file's name or a flag's value as text that can be stored, even if it was not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def too_deep(json_text: str) -> bool:
    """Whether brackets nest past MAX_NESTING. Asked first, since parsers' own limits vary."""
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
