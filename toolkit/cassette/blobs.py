"""Long strings, stored once and named by their SHA-256."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from toolkit.cassette.lines import RESTORE, read_file, sha256, write_file
from toolkit.errors import CheckFailed
from toolkit.study.item import Item, strings_in
from toolkit.study.schema import Model

MIN_BLOB_CHARS = 4096


class Blob(msgspec.Struct, frozen=True, gc=False):
    """A reference to a stored string."""

    blob: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


Pieces = str | list[str | Blob]
"""A request: plain text, or pieces that join to its exact bytes."""


class _BlobFields(msgspec.Struct):
    """The fields of an item's or an exchange's line that can name a blob."""

    text: str | Blob = ""
    state: str | Blob = ""
    swapped: str | Blob = ""
    request: Pieces = ""


class Blobs:
    """A recording's folder of blobs.

    Each file is one JSON string. In a request, a blob stands for what is between that string's
    quotes.
    """

    def __init__(self, recording: Path) -> None:
        self._folder = recording / "blobs"
        self._escaped: dict[Blob, bytes] = {}

    def put(self, text: str) -> Blob:
        """Store a text, unless it is already there, and return its reference."""
        literal = msgspec.json.encode(text)
        blob = Blob(sha256(literal))
        if not (path := self._path(blob)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, literal)
        return blob

    def text(self, blob: Blob) -> str:
        return msgspec.json.decode(b'"%s"' % self._read(blob), type=str)

    def split(self, request: bytes, texts: Iterable[str]) -> Pieces:
        """Return a request in pieces, with each long one of `texts` stored as a blob."""
        whole = request.decode()
        pieces: list[str | Blob] = [whole]
        for text in texts:
            if len(text) >= MIN_BLOB_CHARS:
                escaped, blob = msgspec.json.encode(text)[1:-1].decode(), self.put(text)
                pieces = [
                    part for piece in pieces for part in _replace_with_blob(piece, escaped, blob)
                ]
        return pieces if len(pieces) > 1 else whole

    def join(self, pieces: Pieces) -> bytes:
        """Return the exact bytes of a request that `split` stored."""
        if isinstance(pieces, str):
            return pieces.encode()
        return b"".join(p.encode() if isinstance(p, str) else self._read(p) for p in pieces)

    def files(self, blobs: Iterable[Blob]) -> Iterator[tuple[str, bytes]]:
        """Yield each blob's path within the recording, and its bytes."""
        for blob in sorted(blobs, key=lambda blob: blob.blob):
            name = self._path(blob).relative_to(self._folder.parent).as_posix()
            yield name, b'"%s"' % self._read(blob)

    def _read(self, blob: Blob) -> bytes:
        if blob not in self._escaped:
            literal = read_file(self._path(blob)).rstrip(b"\n")
            if sha256(literal) != blob.blob:
                raise CheckFailed(f"{self._path(blob)}: the blob was edited. {RESTORE}")
            self._escaped[blob] = literal[1:-1]
        return self._escaped[blob]

    def _path(self, blob: Blob) -> Path:
        return self._folder / blob.blob[:2] / f"{blob.blob}.json"


def blobs_named_in(lines: bytes) -> set[Blob]:
    """Return the blobs that hold the states or the requests of these JSON lines."""
    named = (line for line in lines.split(b"\n") if b'{"blob":"' in line)
    records = (msgspec.json.decode(line, type=_BlobFields) for line in named)
    pieces = (piece for r in records for piece in (r.text, r.state, r.swapped, *r.request))
    return {piece for piece in pieces if isinstance(piece, Blob)}


def _replace_with_blob(piece: str | Blob, escaped: str, blob: Blob) -> list[str | Blob]:
    if isinstance(piece, Blob):
        return [piece]
    parts: list[str | Blob] = []
    for between in piece.split(escaped):
        parts += [between, blob]
    return parts[:-1]


def stored_request(blobs: Blobs, request: bytes, item: Item, model: Model) -> Pieces:
    """Return a request as it is stored, with the long strings that requests share as blobs."""
    fields = item.state.strings if item.state.is_json else None
    texts = [item.state.text, fields, *(q.text for q in item.questions), model.system]
    return blobs.split(request, strings_in(texts))
