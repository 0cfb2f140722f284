"""Which version of a study to record into. Choosing writes nothing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from toolkit.cassette.folder import Folder, cassette_path
from toolkit.cassette.items import encode_items
from toolkit.cassette.lines import sha256
from toolkit.cassette.manifest import Manifest, Origin, new_manifest, same_study
from toolkit.cassette.places import packed
from toolkit.cassette.reader import Cassette
from toolkit.cassette.versions import next_version, versions
from toolkit.errors import BadInput
from toolkit.planner.prepare import Prepared
from toolkit.planner.reuse import Earlier, Reuse
from toolkit.protocols.price_list import ListPrice, list_prices
from toolkit.replayer.replayed import replay_recording
from toolkit.study.changes import all_changes
from toolkit.study.renames import earlier_models, today
from toolkit.study.schema import Model
from toolkit.version import RULES


@dataclass(frozen=True)
class Version:
    action: Literal["finished", "resume", "update", "create"]
    path: Path
    manifest: Manifest
    reuse: Reuse
    changes: list[str] = field(default_factory=list)

    @classmethod
    def resumed(cls, prepared: Prepared, folder: Folder) -> "Version":
        action: Literal["finished", "resume"] = "finished" if folder.manifest.seal else "resume"
        return cls(action, folder.path, folder.manifest, Reuse(prepared, [folder]))

    def history(self, model: Model, run: int) -> Cassette:
        """A run's cassette as it will stand before anything is asked."""
        if self.action in ("finished", "resume"):
            return self.reuse.folders[0].cassette(model, run)
        cassette = Cassette(cassette_path(self.path, model, run))
        carried = set()
        for source, (exchange, upheld) in self.reuse.exchanges(model, run):
            if source.path == self.path:
                carried.add(exchange.number)
            elif not exchange.reused_from:
                exchange.reused_from = source.path.name
            exchange.number = len(cassette.exchanges) + 1
            cassette.exchanges.append(exchange)
            if upheld:
                cassette.upheld[exchange.number] = upheld
        if self.action == "update":
            _keep_as_void(cassette, self.reuse.sources[0], model, run, carried)
        return cassette


def _keep_as_void(
    cassette: Cassette, old: Earlier, model: Model, run: int, carried: set[int]
) -> None:
    """An update in place replaces the files, and what they drop may still have cost money."""
    if old_model := old.model_before(model):
        before = old.folder.cassette(old_model, run)
        for exchange in before.exchanges:
            if exchange.number not in carried:
                number = len(cassette.exchanges) + 1
                why = before.voided.get(exchange.number, "the study changed")
                request = old.folder.blobs.join(exchange.request).decode()
                task_set = today(exchange.task_set, old.task_sets) or exchange.task_set
                cassette.exchanges.append(
                    replace(exchange, number=number, task_set=task_set, request=request, void=why)
                )
                cassette.voided[number] = why


def choose_version(
    prepared: Prepared, study_folder: Path, *, new: bool, retry_errors: bool
) -> Version:
    earlier = [Folder(path) for path in reversed(versions(study_folder))]
    if any(folder.manifest.is_import for folder in earlier):
        raise BadInput(f"{study_folder}: it holds an import. Give the study file another name.")
    items_sha256 = sha256(encode_items(prepared.items))

    def manifest(origin: Origin, reuse: Reuse | None = None) -> Manifest:
        prices = list_prices(prepared.frozen, _kept_prices(reuse) if reuse else {})
        late = _added_late(prepared, earlier)
        made = new_manifest(prepared.frozen, items_sha256, origin, late, prices)
        return replace(made, places={name: packed(own) for name, own in prepared.places.items()})

    if not earlier or new:
        return Version("create", next_version(study_folder), manifest("new"), Reuse(prepared))

    latest, old = earlier[0], earlier[0].manifest
    unchanged = old.items_sha256 == items_sha256 and same_study(old.study, prepared.frozen)
    retrying = retry_errors and (bool(old.seal) or old.origin != "retry-errors")
    retrying = retrying and _has_provider_errors(latest)
    if unchanged and not retrying and (old.seal or old.rules == RULES):
        return Version.resumed(prepared, latest)

    reuse = Reuse(prepared, reusable(earlier), retrying)
    _, models, task_sets = reuse.sources[0]
    changes = all_changes(
        old.study, latest.items, manifest("changed").study, prepared.items, models, task_sets
    )
    if not old.seal and not retrying and not reuse.loses_an_answer():
        return Version("update", latest.path, manifest(old.origin, reuse), reuse, changes)
    origin: Origin = "retry-errors" if retrying else "changed"
    return Version("create", next_version(study_folder), manifest(origin, reuse), reuse, changes)


def _kept_prices(reuse: Reuse) -> dict[str, ListPrice]:
    """Return the stored list price of each model that reuses an answer, so its costs stay."""
    kept: dict[str, ListPrice] = {}
    for source in reversed(reuse.sources):
        kept |= source.folder.manifest.kept_prices(source.models)
    models = (model for model in reuse.prepared.study.models if model.name in kept)
    return {m.name: kept[m.name] for m in models if next(reuse.exchanges(m, 1), None)}


def reusable(earlier: list[Folder]) -> list[Folder]:
    """Back to the last version that asked things again on purpose."""
    for last, manifest in enumerate(folder.manifest for folder in earlier):
        # A finished retry holds every answer, except those of a model that it skipped or lacked.
        is_a_finished_retry = manifest.origin == "retry-errors" and manifest.seal
        if manifest.origin != "changed" and not is_a_finished_retry:
            return earlier[: last + 1]
    return earlier


def _added_late(prepared: Prepared, earlier: list[Folder]) -> list[str]:
    scored = [folder.manifest for folder in earlier if folder.manifest.seal]
    if not scored:
        return []
    continuing = earlier_models(earlier[0].study, prepared.study)
    before = earlier_models(scored[-1].study, prepared.study, continuing)
    first = {now for now, name in before.items() if name not in scored[-1].added_late}
    return [model.name for model in prepared.study.models if model.name not in first]


def _has_provider_errors(folder: Folder) -> bool:
    failures = replay_recording(folder.path).tables.failures
    return any(row.status == "provider_error" and row.outcomes for row in failures)
