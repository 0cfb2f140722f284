"""Writing a new version, with the exchanges that it takes over."""

import shutil
from contextlib import closing

from toolkit.cassette.blobs import Blobs, stored_request
from toolkit.cassette.folder import cassette_path, new_header, runs_of
from toolkit.cassette.versions import drafting, next_version
from toolkit.cassette.writer import CassetteWriter
from toolkit.planner.versions import Version
from toolkit.protocols.wire import build_request


def create_version(version: Version) -> None:
    """Write the version's manifest, items and reused exchanges, all or nothing."""
    prepared, study_folder = version.prepared, version.path.parent
    created = next_version(study_folder)
    with drafting(study_folder, version.manifest, prepared.items) as draft:
        blobs = Blobs(draft)
        for model, run in runs_of(prepared.study):
            history = version.history(model, run)
            header = new_header(version.manifest, model, run)
            with closing(CassetteWriter(cassette_path(draft, model, run), header)) as writer:
                for exchange in history.exchanges:
                    if item := prepared.asked.get(exchange.key):
                        is_void = exchange.number in history.voided
                        request = (
                            blobs.join(exchange.request) if is_void else build_request(item, model)
                        )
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
