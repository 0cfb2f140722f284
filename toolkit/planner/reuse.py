"""Finding earlier attempts for a changed study, so that only what is new is paid for.

Attempts are matched by URL, headers, request and run. Each is used once, and a model or an item of
the same name has first claim. So renames need no handling of their own.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from toolkit.cassette.exchange import Exchange
from toolkit.cassette.folder import Folder
from toolkit.cassette.lines import sha256
from toolkit.local.builds import has_outdated_answers
from toolkit.planner.prepare import Prepared
from toolkit.protocols.reading import Reading
from toolkit.protocols.wire import build_request, read_reply
from toolkit.replayer.retries import is_final
from toolkit.study.item import Key
from toolkit.study.schema import Model


class Slot(NamedTuple):
    """One item in one run of one model."""

    model: str
    run: int
    key: Key


class EarlierAttempts(NamedTuple):
    """The attempts that stand for one slot of an earlier version."""

    folder: Folder
    model: Model
    slot: Slot
    attempts: list[Exchange]
    upheld: dict[int, str]
    """The reasons of its whole cassette, by exchange number."""


class CarriedAttempt(NamedTuple):
    """An earlier attempt, as the new version will store it."""

    exchange: Exchange
    """Under today's names, with `final` judged afresh. It keeps its earlier number."""
    reading: Reading
    upheld: str | None


_Route = tuple[str | None, frozenset[tuple[str, str]], int]
"""The URL, the headers and the run."""
_Request = tuple[_Route, str]
"""A route and the hash of a body."""
_CLAIMS: list[Callable[[Slot], Hashable]] = [
    lambda slot: slot,
    lambda slot: slot.model,
    lambda slot: slot.key,
    lambda slot: None,
]
"""What must have the same name, from the strongest claim to the weakest."""


@dataclass(frozen=True)
class Reuse:
    """The attempts of earlier versions that a study can take over."""

    prepared: Prepared
    folders: list[Folder]
    """Newest first."""
    retry_errors: bool = False

    @cached_property
    def claims(self) -> dict[Slot, EarlierAttempts]:
        """The earlier attempts that each slot takes."""
        claims: dict[Slot, EarlierAttempts] = {}
        wanted = dict(self._requests()) if self.folders else {}
        used: set[Hashable] = set()  # A later version holds copies of an earlier one's attempts.
        for folder in self.folders:
            offers = [
                (request, earlier)
                for request, earlier in self._offers(folder, set(wanted.values()))
                if _identity(request, earlier) not in used
            ]
            for name_of in _CLAIMS:
                if not offers:
                    break
                by_name: dict[Hashable, list[Slot]] = {}
                for slot, request in reversed(wanted.items()):
                    by_name.setdefault((request, name_of(slot)), []).append(slot)
                unclaimed = []
                for request, earlier in offers:
                    if slots := by_name.get((request, name_of(earlier.slot))):
                        del wanted[slots[-1]]
                        claims[slots.pop()] = earlier
                        used.add(_identity(request, earlier))
                    else:
                        unclaimed.append((request, earlier))
                offers = unclaimed
        return claims

    def carried(self, model: Model, run: int, key: Key) -> list[CarriedAttempt]:
        """Return the attempts with which a slot starts, as the changed study reads them."""
        if not (earlier := self.claims.get(Slot(model.name, run, key))):
            return []
        item, study, carried = self.prepared.asked[key], self.prepared.study, []
        for exchange in earlier.attempts:
            reading = read_reply(exchange, item, model, study.scoring)
            final = exchange.is_captured or is_final(reading, exchange.attempt, study.record)
            now = replace(exchange, **key._asdict(), final=final, round=UNSET)
            carried.append(CarriedAttempt(now, reading, _upheld(earlier, now, reading)))
            if final:
                break
        return [] if self.retry_errors and reading.fault and not model.skip else carried

    def finished_runs(self, model: Model) -> int:
        """Count the runs, from the first, in which every item has an outcome."""

        def has_outcome(run: int, key: Key) -> bool:
            if not (carried := self.carried(model, run, key)):
                return False
            exchange, reading, upheld = carried[-1]
            return exchange.final and bool(upheld or not reading.fault)

        for run in range(1, model.runs + 1):
            if not all(has_outcome(run, key) for key in self.prepared.asked):
                return run - 1
        return model.runs

    def _requests(self) -> Iterator[tuple[Slot, _Request]]:
        for model in self.prepared.frozen.asked_models:
            routes = {run: _route(model, run) for run in range(1, model.runs + 1)}
            for key, item in self.prepared.asked.items():
                body = sha256(build_request(item, model))
                for run, route in routes.items():
                    yield Slot(model.name, run, key), (route, body)

    def _offers(
        self, folder: Folder, wanted: set[_Request]
    ) -> Iterator[tuple[_Request, EarlierAttempts]]:
        """Yield the attempts in one version whose request is among those wanted."""
        routes = {route for route, _ in wanted}
        for model in folder.study.models:
            if _route(model, 1)[:2] not in {route[:2] for route in routes}:
                continue
            if has_outdated_answers(folder, model, self.prepared.path.parent):
                continue
            for _, run, cassette in folder.cassettes(model):
                route = _route(model, run)
                for key, attempts in cassette.attempts().items():
                    request = route, sha256(folder.blobs.join(attempts[0].request))
                    if request in wanted:
                        slot = Slot(model.name, run, key)
                        yield (
                            request,
                            EarlierAttempts(folder, model, slot, attempts, cassette.upheld),
                        )


def _route(model: Model, run: int) -> _Route:
    return model.url, frozenset(model.headers.items()), run


def _identity(request: _Request, earlier: EarlierAttempts) -> Hashable:
    """Return a key that is the same for every copy of these attempts, in any version."""
    first = earlier.attempts[0]
    return request, first.started, first.duration_us, first.reply


def _upheld(earlier: EarlierAttempts, now: Exchange, reading: Reading) -> str | None:
    """Return why a failure counts against the model. One that did so before goes on counting."""
    if not reading.flaw or (reading.fault and not now.final):
        return None
    folder = earlier.folder
    sealed = f"it was sealed in {folder.path.name}" if folder.manifest.seal else None
    if not reading.fault:
        return earlier.upheld.get(now.number, sealed)
    # With fewer retries, an earlier error stands for the item only if the last one was upheld.
    last = earlier.attempts[-1].number
    return earlier.upheld.get(last, sealed if now.number == last else None)
