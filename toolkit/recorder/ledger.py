"""Writing a version's cassettes, so that no request is sent without a record of it.

Each request is noted in a hidden file before it is sent. One whose exchange never reached the
cassette, because of a kill or a full disk, may have been billed all the same.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from io import FileIO
from pathlib import Path

import msgspec

from toolkit.cassette.blobs import Blobs, stored_request
from toolkit.cassette.exchange import Exchange
from toolkit.cassette.folder import Folder, cassette_path, new_header, runs_of
from toolkit.cassette.lines import read_file
from toolkit.cassette.manifest import Manifest
from toolkit.cassette.writer import CassetteWriter
from toolkit.protocols.failures import INTERRUPTED
from toolkit.protocols.wire import build_request
from toolkit.study.item import Key
from toolkit.study.schema import Model

IN_FLIGHT = ".in-flight"


class _Note(msgspec.Struct, frozen=True, array_like=True):
    model: str
    run: int
    key: Key
    started: str


class Ledger(ExitStack):
    """The open cassettes of a version, and its file of requests in flight."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        super().__init__()
        self.blobs = Blobs(path)
        self.in_flight = 0
        self._path, self._manifest = path, manifest
        self._writers: dict[tuple[str, int], CassetteWriter] = {}
        self._notes: FileIO | None = None

    def open_cassette(
        self, model: Model, run: int, last_number: int, *, new_part: bool = False
    ) -> CassetteWriter:
        path, header = cassette_path(self._path, model, run), new_header(self._manifest, model, run)
        writer = CassetteWriter(path, header, last_number, new_part=new_part)
        self._writers[model.name, run] = self.enter_context(closing(writer))
        return writer

    def writer(self, model: Model, run: int) -> CassetteWriter:
        return self._writers[model.name, run]

    def note_sending(self, model: Model, run: int, key: Key, started: str) -> None:
        self._notes = self._notes or self.enter_context(FileIO(self._path / IN_FLIGHT, "x"))
        # The line feed comes first, so that a torn note can't spoil the next.
        note = b"\n" + msgspec.json.encode(_Note(model.name, run, key, started))
        if self._notes.write(note) < len(note):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self.in_flight += 1

    def add(self, model: Model, run: int, exchange: Exchange) -> None:
        self.writer(model, run).append(exchange)
        self.in_flight -= 1


@contextmanager
def keeping_ledger(path: Path, manifest: Manifest) -> Iterator[Ledger]:
    """Open a ledger. On exit, account for any request that is still in flight."""
    ledger = Ledger(path, manifest)
    try:
        with ledger:
            yield ledger
    finally:
        with suppress(OSError):  # The notes are still there for the next time.
            if ledger.in_flight:
                settle(path)
            (path / IN_FLIGHT).unlink()


def settle(path: Path) -> None:
    """Store a void exchange for each noted request that has none, so that it counts in spend."""
    if not os.path.lexists(path / IN_FLIGHT):
        return
    folder = Folder(path)
    notes: dict[tuple[str, int], list[_Note]] = {}
    for line in read_file(path / IN_FLIGHT).splitlines():
        with suppress(msgspec.DecodeError, UnicodeError):  # A torn note's request never left.
            note = msgspec.json.decode(line, type=_Note)
            notes.setdefault((note.model, note.run), []).append(note)
    with Ledger(path, folder.manifest) as ledger:
        for model, run in runs_of(folder.study):
            if (model.name, run) in notes and not folder.manifest.seal:
                _settle_run(folder, ledger, model, run, notes[model.name, run])
    (path / IN_FLIGHT).unlink()


def _settle_run(folder: Folder, ledger: Ledger, model: Model, run: int, notes: list[_Note]) -> None:
    exchanges = folder.cassette(model, run).exchanges
    ended = {(exchange.key, exchange.started) for exchange in exchanges}
    writer = ledger.open_cassette(model, run, exchanges[-1].number if exchanges else 0)
    for note in notes:
        if (note.key, note.started) not in ended and (item := folder.asked.get(note.key)):
            lost = Exchange(
                **note.key._asdict(),
                started=note.started,
                duration_us=0,
                void="it was in flight when recording was cut off",
                url=model.url or "",
                request=stored_request(ledger.blobs, build_request(item, model), item, model),
                error=INTERRUPTED,
            )
            writer.append(lost)
