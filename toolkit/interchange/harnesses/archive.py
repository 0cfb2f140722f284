"""Inspect's .eval file: a zip archive of JSON files, which newer releases pack with Zstandard."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from toolkit.errors import BadInput, excerpt
from toolkit.interchange.harnesses.records import WRITE_AGAIN, LocatedValue, json_values
from toolkit.textfile import MAX_FILE_MB, MAX_UNPACKED_MB, read_bytes

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)
"""A sample is one file or, in a converted log, a folder that holds its lists in chunks."""
_CHUNK = re.compile(r"(samples/.*_epoch_\d+/(?:messages|attachments))/(\d+)\.json", re.DOTALL)


def header_then_samples(path: Path) -> Iterator[LocatedValue]:
    """Yield the log's header and then each sample, each after its name in the archive."""
    data = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(data) as archive:
            # A sample that was tried again is there twice, and the later one counts.
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            header = "header.json" if "header.json" in sizes else "_journal/start.json"
            names = list(filter(_SAMPLE.fullmatch, sizes))
            chunks = _chunks(sizes)
            wanted = [header, *names, *(name for files in chunks.values() for name in files)]
            _check_unpacked_size([sizes[name] / 1e6 for name in wanted], path)

            def values(*members: str) -> list[Any]:
                texts = (
                    (archive.read(member).decode(), f"{path}, {excerpt(member)}")
                    for member in members
                )
                return [value for text, where in texts for _, value in json_values(text, where)]

            for name in (header, *names):
                [value] = values(name)
                if (folder := name.removesuffix("/sample.json")) != name:
                    messages = values(*chunks.get(f"{folder}/messages", ()))
                    attachments = values(*chunks.get(f"{folder}/attachments", ()))
                    value = _rejoined(value, messages, attachments)
                yield name, value
    except BadInput:
        raise
    except Exception:  # noqa: BLE001 - a damaged archive fails in a dozen ways
        raise BadInput(f"{path}: not a readable Inspect log. {WRITE_AGAIN}") from None


def _chunks(names: Iterable[str]) -> dict[str, list[str]]:
    """Return each list's files in order, by their folder."""
    chunks: dict[str, list[str]] = {}
    for match in sorted(
        filter(None, map(_CHUNK.fullmatch, names)), key=lambda match: int(match[2])
    ):
        chunks.setdefault(match[1], []).append(match[0])
    return chunks


def _rejoined(sample: Any, messages: list[object], attachments: list[object]) -> object:
    """Return a chunked sample with its messages and attachments put back."""
    referenced = [
        message for start, end in sample.get("message_refs", ()) for message in messages[start:end]
    ]
    numbered = {str(index): text for index, text in enumerate(attachments)}
    return sample | {"messages": referenced, "attachments": numbered}


def _check_unpacked_size(sizes_mb: list[float], path: Path) -> None:
    if max(sizes_mb) > MAX_FILE_MB or sum(sizes_mb) > MAX_UNPACKED_MB:
        raise BadInput(
            f"{path}: it unpacks to over the limit of {MAX_UNPACKED_MB:,} MB, or {MAX_FILE_MB} MB "
            "a sample. Run fewer samples at a time."
        )
