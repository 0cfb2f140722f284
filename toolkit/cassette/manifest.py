"""manifest.json: the frozen study, and the seal."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from toolkit.cassette import format1
from toolkit.cassette.lines import RESTORE, read_file, sha256, write_file
from toolkit.cassette.reader import refuse_newer_format
from toolkit.errors import CheckFailed, excerpt, needs_upgrade
from toolkit.protocols.price_list import ListPrice
from toolkit.protocols.services import SERVICES
from toolkit.study.checks import check_references, check_study
from toolkit.study.design import Design
from toolkit.study.schema import PACING_KEYS, Model, Price, Study
from toolkit.study.tuning import Seen
from toolkit.version import FORMAT, RULES

MANIFEST, ITEMS, SCORES, OUTCOMES = "manifest.json", "items.jsonl", "scores.json", "outcomes.jsonl"

Origin = Literal["first", "new", "changed", "retry-errors", "import"]


class Seal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The hashes that close a finished recording, and the one digest that covers them."""

    files: dict[str, str]
    """Each file's SHA-256. These cover the blobs too, which the files name by hash."""
    digest: str


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of manifest.json."""

    format: int
    rules: int
    fingerprint: str
    items_sha256: str
    origin: Origin
    """Why this version was made."""
    added_late: list[str] = []
    """Models that joined after an earlier version had been scored."""
    places: dict[str, str] = {}
    """Each task set's item locations, packed by `locations.packed`. The fingerprint omits them."""
    study: Study
    list_prices: dict[str, ListPrice] = {}
    """Each model's list price. The fingerprint omits them, so a newer list makes no new version."""
    earlier_designs: list[Design] = []
    """The designs under which this study was recorded before, oldest first."""
    looks: dict[str, list[int]] = {}
    """For each model, the versions that judged it anew, including this one if it does."""
    seen: list[Seen] = []
    """The items that models may have been fitted to.

    Like `looks`, this is copied from the earlier versions, so that replay needs none of them.
    """
    seal: Seal | None = None

    @property
    def design(self) -> Design:
        return Design.of(self.study, self.items_sha256)

    def price_of(self, model: Model) -> Price | None:
        return model.price or self.list_prices.get(model.name)

    @property
    def is_import(self) -> bool:
        return self.origin == "import"


class _HashedParts(msgspec.Struct):
    """As much of a manifest as it takes to check its hashes, whichever release wrote it."""

    class Study(msgspec.Struct):
        models: list[dict[str, Any]]
        record: dict[str, Any]

    fingerprint: str
    items_sha256: str
    study: Study
    seal: Seal | None = None


def new_manifest(
    study: Study,
    items_sha256: str,
    origin: Origin,
    added_late: list[str],
    prices: Mapping[str, ListPrice] = {},
) -> Manifest:
    study = _as_read_back(study)
    return Manifest(
        format=FORMAT,
        rules=RULES,
        fingerprint=_fingerprint(msgspec.to_builtins(study), items_sha256),
        items_sha256=items_sha256,
        origin=origin,
        added_late=added_late,
        study=study,
        list_prices=dict(prices),
    )


def same_study(a: Study, b: Study) -> bool:
    """Return whether two studies have the same fingerprint.

    Comparing them as dicts would ignore the order of keys, which reaches the requests.
    """
    first, second = (_fingerprint(msgspec.to_builtins(_as_read_back(s)), "") for s in (a, b))
    return first == second


def _as_read_back(study: Study) -> Study:
    """Return the study as reading it would give it. A price of 0 becomes 0.0, with another hash."""
    return msgspec.json.decode(msgspec.json.encode(study), type=Study)


def write_manifest(folder: Path, manifest: Manifest | dict[str, Any]) -> None:
    write_file(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def write_seal(folder: Path, hashes: dict[str, str]) -> None:
    """Seal a recording with its files' hashes.

    The seal is added to the manifest's stored JSON, since encoding it anew would add the keys of
    later releases.
    """
    raw = _read_checked_json(folder / MANIFEST)
    files = dict(sorted((hashes | {MANIFEST: _hash_without_seal(raw)}).items()))
    write_manifest(folder, raw | {"seal": Seal(files, _digest(files))})


def read_manifest(folder: Path) -> Manifest:
    """Read and check a manifest of any released format."""
    path = folder / MANIFEST
    raw = _read_checked_json(path)
    try:
        upgraded = {"study": format1.upgraded_study(raw["study"])} if raw.get("format") == 1 else {}
        manifest = msgspec.convert(raw | upgraded, Manifest)
        for design in manifest.earlier_designs:
            msgspec.convert(design.keys, Study)
    except msgspec.ValidationError as error:
        raise needs_upgrade(path, f"this one can't read it ({excerpt(str(error), 150)})") from None
    if unknown := next(_unknown_keys(raw, msgspec.to_builtins(manifest)), None):
        raise needs_upgrade(path, f"it sets {excerpt(unknown)!r}")
    study = manifest.study
    for model in study.models:
        if model.service and model.service not in SERVICES and not manifest.is_import:
            raise needs_upgrade(path, f"it uses the service {excerpt(model.service)!r}")
    check_study(study, [], str(path))
    check_references(study, str(path))
    askable = manifest.is_import or all(m.service and m.url for m in study.asked_models)
    if not (study.without_skipped().models and study.tasks and askable):
        raise CheckFailed(f"{path}: its study lacks a task set, a model or a service. {RESTORE}")
    return manifest


def _read_checked_json(path: Path) -> dict[str, Any]:
    """Return a manifest's JSON, once its versions and hashes are checked.

    The stored JSON is what is hashed, so keys that a later release adds don't change the hashes.
    """
    try:
        raw = msgspec.json.decode(read_file(path), type=dict[str, Any])
        refuse_newer_format(raw.get("format"), path)
        if isinstance(rules := raw.get("rules"), int) and rules > RULES:
            raise needs_upgrade(path, f"it has rules version {rules}, and this one has {RULES}")
        stored = msgspec.convert(raw, _HashedParts)
        fingerprint, own_hash = (
            _fingerprint(raw["study"], stored.items_sha256),
            _hash_without_seal(raw),
        )
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CheckFailed(f"{path}: the file is damaged ({error}). {RESTORE}") from None
    seal = stored.seal
    if fingerprint != stored.fingerprint or (seal and seal.files.get(MANIFEST) != own_hash):
        raise CheckFailed(f"{path}: the file was edited. {RESTORE}")
    if seal and seal.digest != _digest(seal.files):
        raise CheckFailed(f"{path}: the seal is broken: its digest was edited. {RESTORE}")
    return raw


def _unknown_keys(raw: Any, known: Any) -> Iterator[str]:
    """Yield the stored keys that decoding dropped. One that is empty or false is harmless."""
    if isinstance(raw, list):
        for pair in zip(raw, known):
            yield from _unknown_keys(*pair)
    elif isinstance(raw, dict):
        for key, value in raw.items():
            if key in known:
                yield from _unknown_keys(value, known[key])
            elif value:
                yield key


def _fingerprint(study: dict[str, Any], items_sha256: str) -> str:
    def without_pacing(table: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if key not in PACING_KEYS}

    models = [without_pacing(model) for model in study["models"]]
    hashed_study = study | {"record": without_pacing(study["record"]), "models": models}
    return _hash_json([hashed_study, items_sha256])


def _hash_without_seal(manifest: dict[str, Any]) -> str:
    return _hash_json({key: value for key, value in manifest.items() if key != "seal"})


def _hash_json(value: object) -> str:
    return sha256(json.dumps(value, separators=(",", ":")).encode())


def _digest(files: dict[str, str]) -> str:
    return sha256("".join(f"{files[name]}  {name}\n" for name in sorted(files)).encode())
