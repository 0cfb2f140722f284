"""Creating, locking and sealing a recording's folder."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from toolkit.cassette.blobs import Blobs
from toolkit.cassette.folder import Folder, cassette_path, new_header, next_version, runs_of
from toolkit.cassette.items import encode_items
from toolkit.cassette.lines import sha256, write_file
from toolkit.cassette.manifest import ITEMS, SCORES, Manifest, write_manifest, write_seal
from toolkit.cassette.writer import CassetteWriter
from toolkit.errors import BadInput
from toolkit.record.ledger import stored_request
from toolkit.record.versions import Version
from toolkit.scores.replayed import Replayed
from toolkit.scores.stored import encode_scores
from toolkit.study.item import Item
from toolkit.version import VERSION


@contextmanager
def locked(study_folder: Path) -> Iterator[None]:
    """The system drops the lock when the process ends, so a crash leaves none behind."""
    try:
        study_folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(study_folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise BadInput(
            f"{study_folder}: another toolkit is already recording here. Wait for it, or stop it."
        ) from None
    with lock:
        yield


@contextmanager
def drafting(study_folder: Path, manifest: Manifest, items: list[Item]) -> Iterator[Path]:
    """Fill a hidden folder, which becomes the next version only once it is whole."""
    draft = study_folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        write_file(draft / ITEMS, encode_items(items, Blobs(draft)))
        write_manifest(draft, manifest)
        yield draft
        draft.rename(next_version(study_folder))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def create_version(version: Version) -> None:
    prepared, study_folder = version.reuse.prepared, version.path.parent
    created = next_version(study_folder)
    with drafting(study_folder, version.manifest, prepared.items) as draft:
        blobs = Blobs(draft)
        for model, run in runs_of(prepared.study):
            history = version.history(model, run)
            header = new_header(version.manifest, model, run)
            with closing(CassetteWriter(cassette_path(draft, model, run), header)) as writer:
                for exchange in history.exchanges:
                    if item := prepared.asked.get(exchange.key):
                        request = blobs.join(exchange.request)
                        exchange.request = stored_request(blobs, request, item, model)
                    writer.append(exchange)
                    if reason := history.upheld.get(exchange.number):
                        writer.uphold(exchange, reason)

    if version.action == "update":
        # A crash between these steps leaves a higher version number, and loses nothing.
        replaced = study_folder / ".replaced"
        shutil.rmtree(replaced, ignore_errors=True)
        version.path.rename(replaced)
        created.rename(version.path)
        shutil.rmtree(replaced)


def seal(replayed: Replayed) -> None:
    folder = replayed.folder
    scores = encode_scores(replayed.tables)
    write_file(folder.path / SCORES, scores)
    write_seal(folder.path, folder.hashes | {SCORES: sha256(scores)})
    replayed.folder, replayed.scored_by = Folder(folder.path), VERSION
