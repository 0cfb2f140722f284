"""Writing to --out, which replaces a file only with another of its kind."""

import re
from collections.abc import Mapping
from pathlib import Path

from toolkit.cli.output import tell
from toolkit.errors import BadInput, listed
from toolkit.textfile import write_files

_OPENING_BYTES = 1 << 16
_MIN_SHARE_OF_NAMES = 0.7
"""It is below 1 because a file from an earlier release has fewer columns or keys."""


def write_output(files: Mapping[Path, bytes]) -> None:
    """Write the files, or none of them if one would replace a file of another kind."""
    for path in files:
        refuse_inside_a_recording(path)
    existing = [path for path in files if path.is_file() and path.stat().st_size]
    for path in existing:
        if not _is_same_kind(path, files[path]):
            raise BadInput(
                f"{path}: it is there already, and this command did not write it. Choose another "
                "--out, or delete the file first."
            )
    write_files(files)
    if existing:
        tell(f"Replaced the earlier {listed(existing, 3)}.")


def refuse_inside_a_recording(out: Path) -> None:
    from toolkit.cassette.manifest import ITEMS, MANIFEST

    if any(
        (folder / MANIFEST).exists() and (folder / ITEMS).exists() for folder in (out, out.parent)
    ):
        raise BadInput(f"{out}: that is inside a recording. Choose another --out.")


def _is_same_kind(path: Path, data: bytes) -> bool:
    """Return whether the file is of the same kind as `data`.

    It is if both are archives, or if it opens with most of `data`'s names and no others.
    """
    from toolkit.cassette.archive import COMMENT

    with path.open("rb") as file:
        if data.startswith(b"PK") and data.endswith(COMMENT):
            file.seek(max(0, path.stat().st_size - len(COMMENT)))
            return file.read() == COMMENT
        old, new = _opening_names(file.read(_OPENING_BYTES)), _opening_names(data[:_OPENING_BYTES])
    return bool(old) and old <= new and len(old) >= _MIN_SHARE_OF_NAMES * len(new)


def _opening_names(data: bytes) -> set[bytes]:
    """Return the keys of indented JSON or of its first line, or else the first line's words."""
    first = data.partition(b"\n")[0].strip()
    if first == b"{":
        return set(re.findall(rb'^  "(\w+)":', data, re.MULTILINE))
    if first.startswith(b"{"):  # Nested keys are labels, which differ from file to file.
        return set(re.findall(rb'"(\w+)":', re.sub(rb"\{[^{}]*\}", b"", first[1:])))
    return set(re.findall(rb"\w+", re.sub(rb"\{[lr]+\}", b"", first)))
