"""One item's exchanges, as text."""

from collections.abc import Iterator

from toolkit.cassette.folder import Folder, runs_of
from toolkit.errors import BadInput, suggest
from toolkit.protocols.wire import read_reply


def transcript(folder: Folder, name: str, model_name: str | None) -> Iterator[str]:
    """`name` is an item's id, or its task set and id with a slash between."""
    if folder.manifest.origin == "import":
        raise BadInput(f"{folder.path}: an import has no exchanges. Try export --format outcomes.")
    wanted = folder.model(model_name) if model_name else None
    asked = {
        key: item
        for key, item in folder.asked.items()
        if name in (key.item, f"{key.task_set}/{key.item}")
    }
    if not asked:
        ids = dict.fromkeys(item.id for item in folder.items)
        raise BadInput(f"{folder.path}: there is no item {name!r}. {suggest(name, ids)}")

    lines = []
    for model, run in runs_of(folder.study):
        if wanted not in (None, model):
            continue
        cassette = folder.cassette(model, run)
        for exchange in cassette.exchanges:
            if not (item := asked.get(exchange.key)):
                continue
            reading = read_reply(exchange, item, model, folder.study.scoring)
            verdict = (
                f"{reading.label!r}" if reading.label else f"{reading.status} ({reading.cause})"
            )
            voided = cassette.voided.get(exchange.number)
            lines += [
                f"{model.name}, run {run}, {exchange.key}, attempt {exchange.attempt}",
                f"> {exchange.method} {exchange.url} at {exchange.started}",
                folder.blobs.join(exchange.request).decode(),
                f"< {exchange.error or exchange.status} after {exchange.duration_us / 1e6:.3f} s",
                exchange.reply.strip(),
                f"Voided: {voided}"
                if voided
                else f"Read as {verdict}. The right label is {item.label!r}.",
                "",
            ]
    folder.check_read_files()
    yield from lines or ["Nothing has been recorded for this item yet."]
