"""Carrying exchanges into a changed study, so that only what is new is paid for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.cassette.exchange import Exchange
from toolkit.cassette.folder import Folder, runs_of
from toolkit.cassette.lines import sha256
from toolkit.cassette.reader import Cassette
from toolkit.outcomes.rule import is_final
from toolkit.planner.prepare import Prepared
from toolkit.protocols.reading import Reading
from toolkit.protocols.wire import build_request, read_reply
from toolkit.study.item import Item, Key
from toolkit.study.renames import Names, earlier_models, earlier_task_sets, today
from toolkit.study.schema import Model


class Earlier(NamedTuple):
    """An earlier version, with what today's models and task sets were called in it."""

    folder: Folder
    models: Names
    task_sets: Names

    def model_before(self, model: Model) -> Model | None:
        return self.folder.study.model_named(self.models.get(model.name, ""))


class Carried(NamedTuple):
    exchange: Exchange
    """With its request in full, under today's names, and with `final` judged afresh."""
    upheld: str | None


@dataclass(frozen=True)
class Reuse:
    prepared: Prepared
    folders: list[Folder] = field(default_factory=list)
    """Newest first."""
    retry_errors: bool = False

    @cached_property
    def sources(self) -> list[Earlier]:
        sources: list[Earlier] = []
        for folder in self.folders:
            models = {name for newer in sources for name in newer.models}
            task_sets = {name for newer in sources for name in newer.task_sets}
            sources.append(
                Earlier(
                    folder,
                    earlier_models(folder.study, self.prepared.study, models),
                    earlier_task_sets(folder.items, self.prepared.items, task_sets),
                )
            )
        return sources

    def exchanges(self, model: Model, run: int) -> Iterator[tuple[Folder, Carried]]:
        """What a run starts with."""
        found: set[Key] = set()
        in_use: set[tuple[str, int, str]] = set()  # A reply may have had another id in each source.
        for source in self.sources:
            taken = []
            for key, attempts in self._matching(source, model, run).items():
                first = attempts[0].exchange
                sent = first.started, first.duration_us, first.reply
                if key not in found and sent not in in_use:
                    found.add(key)
                    taken.append(sent)
                    yield from ((source.folder, carried) for carried in attempts)
            in_use.update(taken)

    def loses_an_answer(self) -> bool:
        """Whether the newest source holds a reply that would not be carried."""
        source = self.sources[0]
        old = source.folder
        for old_model, run in runs_of(old.study):
            model = self.prepared.study.model_named(today(old_model.name, source.models) or "")
            kept = self._matching(source, model, run) if model and run <= model.runs else {}
            carried = {one.exchange.number for attempts in kept.values() for one in attempts}
            for key, attempts in old.cassette(old_model, run).attempts().items():
                for exchange in attempts:
                    if exchange.number not in carried:
                        reading = read_reply(exchange, old.asked[key], old_model, old.study.scoring)
                        if reading.status != "provider_error":
                            return True
        return False

    def no_longer_read(self, model: Model) -> list[Exchange]:
        """Replies that held a valid answer in the newest source, and hold none by today's rules."""
        if not (self.folders and (old_model := self.sources[0].model_before(model))):
            return []
        old, spoiled = self.folders[0].study.scoring, []
        for key, [*_, (last, _)] in self._matching(self.sources[0], model, 1).items():
            item = self.prepared.asked[key]
            now = read_reply(last, item, model, self.prepared.study.scoring)
            if read_reply(last, item, old_model, old).is_usable and not now.is_usable:
                spoiled.append(last)
        return spoiled

    def _matching(self, source: Earlier, model: Model, run: int) -> dict[Key, list[Carried]]:
        old_model = source.model_before(model)
        if not old_model or run > old_model.runs or old_model.headers != model.headers:
            return {}
        study, matching = self.prepared.study, {}
        cassette = source.folder.cassette(old_model, run)
        for item, request, attempts in self._same_requests(source, model, cassette):
            kept = []
            for exchange in attempts:
                reading = read_reply(exchange, item, model, study.scoring)
                final = is_final(reading, exchange.attempt, study.record)
                now = replace(exchange, task_set=item.task_set, item=item.id, final=final)
                now.request = request.decode()
                upheld = _upheld(source.folder, cassette, attempts, now, reading)
                if upheld and reading.is_usable:  # What was accepted was the old reading's gaps.
                    asked, scoring = source.folder.asked[exchange.key], source.folder.study.scoring
                    before = _unanswered(asked, read_reply(exchange, asked, old_model, scoring))
                    upheld = upheld if _unanswered(item, reading) <= before else None
                kept.append(Carried(now, upheld))
                if final:
                    break
            if not (self.retry_errors and reading.status == "provider_error"):
                matching[item.key] = kept
        return matching

    def _same_requests(
        self, source: Earlier, model: Model, cassette: Cassette
    ) -> Iterator[tuple[Item, bytes, list[Exchange]]]:
        """Today's items, each with the attempts that sent its very request, under any id."""
        task_sets = {before: now for now, before in source.task_sets.items()}
        unmatched = dict(self.prepared.asked)
        spare: dict[tuple[Key, str], list[list[Exchange]]] = {}
        for old_key, attempts in cassette.attempts().items():
            key = old_key._replace(task_set=task_sets.get(old_key.task_set, ""))
            if attempts[0].url != model.url:
                continue
            sent = source.folder.blobs.join(attempts[0].request)
            if (item := unmatched.get(key)) and build_request(item, model) == sent:
                yield unmatched.pop(key), sent, attempts
            elif source is self.sources[0]:  # An older one's reply may be in use under another id.
                spare.setdefault((key._replace(item=""), sha256(sent)), []).append(attempts)
        for key, item in unmatched.items() if spare else ():
            request = build_request(item, model)
            if alike := spare.get((key._replace(item=""), sha256(request))):
                yield item, request, alike.pop(0)


def _unanswered(item: Item, reading: Reading) -> set[str]:
    answers = reading.answers(len(item.questions))
    return {question.name for question, answer in zip(item.questions, answers) if not answer.choice}


def _upheld(
    old: Folder, cassette: Cassette, attempts: list[Exchange], now: Exchange, reading: Reading
) -> str | None:
    """A failure that counted against the model goes on counting."""
    sealed = f"it was sealed in {old.path.name}" if old.manifest.seal else None
    if reading.flaw and not reading.fault:
        return cassette.upheld.get(now.number, sealed)
    if reading.fault and now.final:
        outcome = now.number == attempts[-1].number
        return cassette.upheld.get(attempts[-1].number, sealed if outcome else None)
    return None
