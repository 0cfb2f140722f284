"""Carrying exchanges into a changed study, so that only what is new is paid for."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from toolkit.cassette.exchange import Exchange
from toolkit.cassette.folder import Folder, runs_of
from toolkit.protocols.wire import build_request, read_reply
from toolkit.record.prepare import Prepared
from toolkit.replay.rule import is_final
from toolkit.study.item import Key
from toolkit.study.schema import Model


@dataclass(frozen=True)
class Reuse:
    prepared: Prepared
    sources: list[Folder] = field(default_factory=list)
    """Newest first."""
    retry_errors: bool = False

    def exchanges(self, model: Model, run: int) -> Iterator[tuple[Folder, Exchange]]:
        """What a run starts with, each with its request in full and `final` judged afresh."""
        found: set[Key] = set()
        for source in self.sources:
            for key, attempts in self._matching(source, model, run).items():
                if key not in found:
                    found.add(key)
                    yield from ((source, exchange) for exchange in attempts)

    def loses_an_answer(self) -> bool:
        """Whether the newest source holds a reply that would not be carried."""
        source = self.sources[0]
        for old_model, run in runs_of(source.study):
            model = self.prepared.study.model_named(old_model.name)
            kept = self._matching(source, model, run) if model and run <= model.runs else {}
            for key, attempts in source.cassette(old_model, run).attempts().items():
                for exchange in attempts[len(kept.get(key, [])) :]:
                    reading = read_reply(
                        exchange, source.asked[key], old_model, source.study.scoring
                    )
                    if reading.status != "provider_error":
                        return True
        return False

    def _matching(self, source: Folder, model: Model, run: int) -> dict[Key, list[Exchange]]:
        old_model = source.study.model_named(model.name)
        if not old_model or run > old_model.runs or old_model.headers != model.headers:
            return {}
        study, matching = self.prepared.study, {}
        for key, attempts in source.cassette(old_model, run).attempts().items():
            if (item := self.prepared.asked.get(key)) is None or attempts[0].url != model.url:
                continue
            if source.blobs.join(attempts[0].request) != (request := build_request(item, model)):
                continue
            kept = []
            for exchange in attempts:
                reading = read_reply(exchange, item, model, study.scoring)
                final = is_final(reading, exchange.attempt, study.record)
                kept.append(replace(exchange, final=final, request=request.decode()))
                if final:
                    break
            if not (self.retry_errors and reading.status == "provider_error"):
                matching[key] = kept
        return matching
