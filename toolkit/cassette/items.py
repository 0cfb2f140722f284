"""items.jsonl: each item at each padding, as asked."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from toolkit.cassette.blobs import BLOB_FROM_CHARS, Blob, Blobs
from toolkit.cassette.lines import RESTORE, encode_line, is_intact, refuse_newer_line, sha256
from toolkit.errors import CheckFailed
from toolkit.study.item import Item


def encode_items(items: Iterable[Item], blobs: Blobs | None = None) -> bytes:
    """The file's bytes. Long texts are named by hash, and stored if `blobs` is given."""
    lines = []
    for item in items:
        record = msgspec.to_builtins(item)
        if len(item.text) >= BLOB_FROM_CHARS:
            text = item.text
            record["text"] = blobs.put(text) if blobs else Blob(sha256(msgspec.json.encode(text)))
        lines.append(encode_line(record))
    return b"".join(lines)


def decode_items(data: bytes, blobs: Blobs, path: Path) -> list[Item]:
    items = []
    for place, line in enumerate(data.splitlines(), 1):
        try:
            record = msgspec.json.decode(line, type=dict)
            if isinstance(record.get("text"), dict):
                record["text"] = blobs.text(msgspec.convert(record["text"], Blob))
            item = msgspec.convert(record, Item)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            refuse_newer_line(line, error, path)
            raise CheckFailed(f"{path}, line {place}: the line is damaged. {RESTORE}") from None
        if not is_intact(line):
            raise CheckFailed(f"{path}, line {place}: {item.key} was edited. {RESTORE}")
        items.append(item)
    return items
