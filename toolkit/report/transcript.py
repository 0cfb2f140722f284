"""One item's exchanges, as text."""

from collections.abc import Iterator

from toolkit.cassette.folder import Folder
from toolkit.errors import BadInput, suggest
from toolkit.protocols.reading import Reading
from toolkit.protocols.wire import read_reply
from toolkit.replayer.column_runs import answered_run
from toolkit.study.item import Item


def transcript(folder: Folder, name: str, model_name: str | None) -> Iterator[str]:
    """Yield the lines of an item's exchanges. `name` is its id, or `task_set/id`."""
    folder.require_exchanges("Try export --format outcomes.")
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
    for model, run, cassette in folder.cassettes(wanted, {key.item for key in asked}):
        for exchange in cassette.exchanges:
            if not (item := asked.get(exchange.key)):
                continue
            reading = read_reply(exchange, item, model, folder.study.scoring)
            voided = cassette.voided.get(exchange.number)
            lines += [
                f"{model.name}, run {run}, {exchange.key}, attempt {exchange.attempt}",
                f"> {exchange.method} {exchange.url} at {exchange.started}",
                folder.blobs.join(exchange.request).decode(),
                f"< {exchange.error or exchange.status} after {exchange.duration_us / 1e6:.3f} s",
                exchange.reply.strip(),
                *([f"Voided: {voided}"] if voided else _read_as(item, reading)),
                "",
            ]
    for item in (item for item in asked.values() if not item.rotation):
        for model in (m for m in folder.study.models if m.is_column and wanted in (None, m)):
            [outcome] = answered_run(model, [item], folder.study.scoring).outcomes.values()
            opening = f"{model.name}, {item.key}, from the task file"
            lines += [opening, *_read_as(item, Reading(outcome.answers)), ""]
    folder.check_sealed_files()
    yield from lines or ["Nothing has been recorded for this item yet."]


def _read_as(item: Item, reading: Reading) -> Iterator[str]:
    for question, answer in zip(item.questions, reading.answers(len(item.questions))):
        read = repr(answer.choice) if answer.choice else f"{answer.status} ({answer.cause})"
        opening = f"{question.name}: read" if item.has_named_questions else "Read"
        gold = "unknown" if question.any_gold is None else repr(question.any_gold)
        yield f"{opening} as {read}. The right label is {gold}."
