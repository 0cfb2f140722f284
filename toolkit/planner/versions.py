"""Which version of a study to record into. Choosing writes nothing."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from toolkit.cassette.exchange import CAPTURED, Exchange
from toolkit.cassette.folder import Folder, cassette_path, runs_of
from toolkit.cassette.items import items_hash
from toolkit.cassette.locations import packed
from toolkit.cassette.manifest import Manifest, Origin, new_manifest, same_study, write_manifest
from toolkit.cassette.reader import Cassette
from toolkit.cassette.versions import next_version, versions
from toolkit.errors import BadInput
from toolkit.local.builds import answers_differ, has_outdated_answers
from toolkit.masking.study_keys import stored_keys
from toolkit.planner.asked import Planned, recorded_in
from toolkit.planner.captured import captured_exchange
from toolkit.planner.looks import looks_of
from toolkit.planner.prepare import Prepared
from toolkit.planner.reuse import Reuse, Slot
from toolkit.planner.seen import seen_items
from toolkit.protocols.price_list import ListPrice, list_prices
from toolkit.protocols.wire import read_reply
from toolkit.replayer.replayed import replay_recording
from toolkit.study.changes import all_changes
from toolkit.study.checks import check_references
from toolkit.study.design import Design
from toolkit.study.item import Key
from toolkit.study.renames import earlier_models, earlier_task_sets
from toolkit.study.schema import Model, Study
from toolkit.version import RULES


@dataclass(frozen=True)
class Version:
    """The version to record into, and what must be done to it first."""

    action: Literal["finished", "resume", "update", "create"]
    path: Path
    manifest: Manifest
    prepared: Prepared
    latest: Folder | None = None
    """The study's newest version so far, which is this one unless this is to be created."""
    reuse: Reuse | None = None
    changes: list[str] = field(default_factory=list)

    @classmethod
    def resumed(cls, prepared: Prepared, folder: Folder) -> "Version":
        action: Literal["finished", "resume"] = "finished" if folder.manifest.seal else "resume"
        return cls(action, folder.path, folder.manifest, prepared, folder)

    def history(self, model: Model, run: int) -> Cassette:
        """Return a run's cassette as it will stand before anything is asked."""
        if self.latest and self.action in ("finished", "resume"):
            return self.latest.cassette(model, run)
        cassette = Cassette(cassette_path(self.path, model, run))
        for key in self.prepared.asked if self.reuse or model.captured else ():
            for exchange, upheld in self._earlier_attempts(model, run, key):
                exchange.number = len(cassette.exchanges) + 1
                cassette.exchanges.append(exchange)
                if upheld:
                    cassette.upheld[exchange.number] = upheld
        if self.latest and self.action == "update":
            self._keep_as_void(cassette, self.latest, model, run)
        return cassette

    def _earlier_attempts(
        self, model: Model, run: int, key: Key
    ) -> Iterator[tuple[Exchange, str | None]]:
        """Yield what is reused or else what was captured, each with the reason to uphold it."""
        carried = self.reuse.carried(model, run, key) if self.reuse else []
        # After --new, and in the versions that continue it, the model itself is asked.
        first = self.reuse.folders[-1].manifest if self.reuse else self.manifest
        if run == 1 and first.origin != "new" and all(c.exchange.is_captured for c in carried):
            item = self.prepared.asked[key]
            if captured := captured_exchange(item, model):
                reading = read_reply(captured, item, model, self.prepared.study.scoring)
                yield captured, CAPTURED if reading.flaw else None
                return
        for exchange, _, upheld in carried:
            source = self.reuse and self.reuse.claims[Slot(model.name, run, key)].folder.path
            if source and source != self.path:
                exchange.reused_from = exchange.reused_from or source.name
            yield exchange, upheld

    def _keep_as_void(self, cassette: Cassette, old: Folder, model: Model, run: int) -> None:
        """Add, as void, the exchanges that an update in place would drop, since they cost money."""
        old_name = earlier_models(old.study, self.prepared.study).get(model.name, "")
        if not (old_model := old.study.model_named(old_name)):
            return
        before = old.cassette(old_model, run)
        for exchange in before.exchanges:
            if (old_name, run, exchange.number) not in self._carried_from_latest:
                number = len(cassette.exchanges) + 1
                why = before.voided.get(exchange.number, "the study changed")
                request = old.blobs.join(exchange.request).decode()
                cassette.exchanges.append(
                    replace(exchange, number=number, request=request, void=why)
                )
                cassette.voided[number] = why

    @cached_property
    def _carried_from_latest(self) -> set[tuple[str, int, int]]:
        """The model, the run and the number that each carried exchange has there."""
        if not (reuse := self.reuse):
            return set()
        return {
            (earlier.model.name, run, carried.exchange.number)
            for model, run in runs_of(self.prepared.study)
            for key in self.prepared.asked
            if (earlier := reuse.claims.get(Slot(model.name, run, key)))
            and earlier.folder is self.latest
            for carried in reuse.carried(model, run, key)
        }

    def loses_an_answer(self) -> bool:
        """Return whether the latest version holds a model's reply that would not be carried."""
        if not (old := self.latest):
            return False
        return any(
            not read_reply(exchange, old.asked[key], model, old.study.scoring).fault
            for model, run, cassette in old.cassettes()
            for key, attempts in cassette.attempts().items()
            for exchange in attempts
            if (model.name, run, exchange.number) not in self._carried_from_latest
        )


def choose_version(
    prepared: Prepared, study_folder: Path, *, new: bool, retry_errors: bool
) -> Version:
    """Decide whether to leave, resume or update the latest version, or to create a new one."""
    earlier = [Folder(path) for path in reversed(versions(study_folder))]
    if any(folder.manifest.is_import for folder in earlier):
        raise BadInput(f"{study_folder}: it holds an import. Give the study file another name.")
    items_sha256 = items_hash(prepared.items)
    path = next_version(study_folder)

    # The same command must resume what it began, and not pay for it all again.
    unfinished = takewhile(lambda folder: not folder.manifest.seal, earlier)
    if not earlier or (new and not any(folder.manifest.origin == "new" for folder in unfinished)):
        prepared = _with_kept_runs(Reuse(prepared, []))
        manifest = _manifest(prepared, items_sha256, "new" if new else "first", earlier, None)
        return _with_looks(Version("create", path, manifest, prepared), earlier)

    latest, old = earlier[0], earlier[0].manifest
    retrying = retry_errors and (bool(old.seal) or old.origin != "retry-errors")
    retrying = retrying and _has_provider_errors(latest)
    reuse = Reuse(prepared, _reusable(earlier), retrying)
    prepared = _with_kept_runs(reuse)
    rebuilt = list(_rebuilt_models(latest, prepared.path.parent))
    unchanged = old.items_sha256 == items_sha256 and same_study(old.study, prepared.frozen)
    if unchanged and not (retrying or rebuilt) and (old.seal or old.rules == RULES):
        prices = old.list_prices if old.seal else list_prices(old.study, old.list_prices)
        resumed = Version.resumed(prepared, latest)
        return dataclasses.replace(resumed, manifest=replace(old, list_prices=prices))

    origin: Origin = "retry-errors" if retrying else "changed"
    manifest = _manifest(prepared, items_sha256, origin, earlier, reuse)
    names = earlier_models(latest.study, prepared.study)
    task_sets = earlier_task_sets(latest.items, prepared.items)
    changes = all_changes(old.study, latest.items, manifest.study, prepared.items, names, task_sets)
    lines = [*rebuilt, *map(str, changes)]
    created = Version("create", path, manifest, prepared, latest, reuse, lines)
    if old.seal or retrying or _holds_out_more(old, manifest) or created.loses_an_answer():
        return _with_looks(created, earlier)
    updated = dataclasses.replace(
        created, action="update", path=latest.path, manifest=replace(manifest, origin=old.origin)
    )
    return _with_looks(updated, earlier)


def note_changed_functions(version: Version) -> None:
    """Rewrite the looks and seen items if a function answers otherwise than it once did."""
    if not (functions := [model for model in version.prepared.study.models if model.function]):
        return
    here = Folder(version.path)
    earlier = [Folder(path) for path in versions(version.path.parent) if path != version.path]
    if any(
        answers_differ(here, model, folder, old)
        for model in functions
        for folder in earlier
        for old in folder.study.models
        if old.function == model.function
    ):
        write_manifest(version.path, _with_looks(version, [*earlier, here], here).manifest)


def _with_looks(version: Version, folders: list[Folder], answered: Folder | None = None) -> Version:
    """Add to the manifest which look this is, and which items were seen."""
    prepared, earlier, number = version.prepared, recorded_in(folders), int(version.path.name[1:])
    now = Planned(number, prepared.study, prepared.items, prepared.path.parent, answered)
    looks, seen = looks_of(now, earlier), seen_items(now, prepared.written, earlier)
    return dataclasses.replace(version, manifest=replace(version.manifest, looks=looks, seen=seen))


def _holds_out_more(old: Manifest, new: Manifest) -> bool:
    """Return whether an update in place would lose the record of which items were open to view."""
    shares = {task.name: task.tuning or 1 for task in old.study.tasks}
    return any((task.tuning or 1) < shares.get(task.name, 0) for task in new.study.tasks)


def _with_kept_runs(reuse: Reuse) -> Prepared:
    """Freeze how many finished runs of each skipped model are still scored."""

    def frozen(model: Model) -> Model:
        kept = reuse.finished_runs(model) if model.skip else 0
        limit = model.runs if model.kept_runs is None else model.kept_runs
        return replace(model, kept_runs=min(kept, limit) or None)

    prepared = reuse.prepared
    study = prepared.frozen.with_models(list(map(frozen, prepared.frozen.models)))
    if not study.without_skipped().models:
        raise BadInput(f"{prepared.path}: every model is skipped. Remove skip from one.")
    check_references(study, str(prepared.path))
    return dataclasses.replace(prepared, frozen=study)


def _rebuilt_models(latest: Folder, code_folder: Path) -> Iterator[str]:
    for model in latest.study.models:
        if has_outdated_answers(latest, model, code_folder):
            yield f"models.{model.name}: its code changed"


def _manifest(
    prepared: Prepared,
    items_sha256: str,
    origin: Origin,
    earlier: list[Folder],
    reuse: Reuse | None,
) -> Manifest:
    # A model that reuses an answer takes its list price along, so that the answer's cost stays.
    kept: dict[str, ListPrice] = {}
    for slot, source in reuse.claims.items() if reuse else ():
        if price := source.folder.manifest.list_prices.get(source.model.name):
            kept.setdefault(slot.model, price)
    late, prices = _added_late(prepared.study, earlier), list_prices(prepared.frozen, kept)
    made = new_manifest(prepared.frozen, items_sha256, origin, late, prices)
    places = {name: packed(locations) for name, locations in prepared.locations.items()}
    return replace(made, places=places, earlier_designs=_earlier_designs(made, earlier))


def _earlier_designs(manifest: Manifest, earlier: list[Folder]) -> list[Design]:
    """Return the designs of earlier versions, except any that holds a key (formats 1 and 2)."""
    manifests = (folder.manifest for folder in reversed(earlier))
    designs = {
        design.sha256: design for old in manifests for design in (*old.earlier_designs, old.design)
    }
    designs.pop(manifest.design.sha256, None)
    return [design for design in designs.values() if not stored_keys(design.study)]


def _reusable(earlier: list[Folder]) -> list[Folder]:
    """List the versions back to the last one that asked things again on purpose."""
    for last, manifest in enumerate(folder.manifest for folder in earlier):
        # A finished retry holds every answer, except those of a model that it skipped or lacked.
        is_a_finished_retry = manifest.origin == "retry-errors" and manifest.seal
        if manifest.origin != "changed" and not is_a_finished_retry:
            return earlier[: last + 1]
    return earlier


def _added_late(study: Study, earlier: list[Folder]) -> list[str]:
    """List the models that were not in the study's first finished version."""
    scored = [folder.manifest for folder in earlier if folder.manifest.seal]
    if not scored:
        return []
    continuing = earlier_models(earlier[0].study, study)
    before = earlier_models(scored[-1].study, study, continuing)
    first = {now for now, name in before.items() if name not in scored[-1].added_late}
    return [model.name for model in study.models if model.name not in first]


def _has_provider_errors(folder: Folder) -> bool:
    asked = {model.name for model in folder.study.asked_models}
    failures = (row for row in replay_recording(folder.path).tables.failures if row.model in asked)
    return any(row.status == "provider_error" and row.outcomes for row in failures)
