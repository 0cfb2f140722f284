"""Inspect's .eval file: a zip archive of JSON files, which newer releases pack with Zstandard."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from toolkit.errors import BadInput, excerpt
from toolkit.interchange.harnesses.records import WRITE_AGAIN, Placed, json_values
from toolkit.textfile import MAX_FILE_MB, read_bytes

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

MAX_UNPACKED_MB = 10 * MAX_FILE_MB
"""In all. Its members are read one at a time, and most of each is a transcript that we drop."""


def header_then_samples(path: Path) -> Iterator[Placed]:
    data = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(data) as archive:
            # A sample that was tried again is there twice, and the later one counts.
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            header = "header.json" if "header.json" in sizes else "_journal/start.json"
            names = [header, *(n for n in sizes if n.startswith("samples/") and n.endswith("json"))]
            _refuse_too_much([sizes[name] / 1e6 for name in names], path)
            for name in names:
                [(_, value)] = json_values(archive.read(name).decode(), f"{path}, {excerpt(name)}")
                yield name, value
    except BadInput:
        raise
    except Exception:  # noqa: BLE001 - a damaged archive fails in a dozen ways
        raise BadInput(f"{path}: not a readable Inspect log. {WRITE_AGAIN}") from None


def _refuse_too_much(sizes_mb: list[float], path: Path) -> None:
    if max(sizes_mb) > MAX_FILE_MB or sum(sizes_mb) > MAX_UNPACKED_MB:
        raise BadInput(
            f"{path}: it unpacks to over the limit of {MAX_UNPACKED_MB:,} MB, or {MAX_FILE_MB} MB "
            "a sample. Run fewer samples at a time."
        )
