"""manifest.json: the frozen study, and the seal."""

import json
from pathlib import Path
from typing import Any, Literal

import msgspec

from toolkit.cassette.lines import RESTORE, read_file, sha256, write_file
from toolkit.cassette.reader import refuse_newer_format
from toolkit.errors import BadInput, CheckFailed
from toolkit.study.checks import check_references, check_study
from toolkit.study.schema import PACING_KEYS, Study
from toolkit.version import FORMAT, RULES

MANIFEST, ITEMS, SCORES, OUTCOMES = "manifest.json", "items.jsonl", "scores.json", "outcomes.jsonl"

Origin = Literal["new", "changed", "retry-errors", "import"]


class Seal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    files: dict[str, str]
    """Each file's SHA-256. These cover the blobs too, which the files name by hash."""
    digest: str


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    rules: int
    fingerprint: str
    items_sha256: str
    origin: Origin
    """Why this version was made."""
    added_late: list[str] = []
    """Models that joined after an earlier version had been scored."""
    study: Study
    seal: Seal | None = None


def new_manifest(study: Study, items_sha256: str, origin: Origin, late: list[str]) -> Manifest:
    study = _as_read_back(study)
    return Manifest(
        format=FORMAT,
        rules=RULES,
        fingerprint=_fingerprint(msgspec.to_builtins(study), items_sha256),
        items_sha256=items_sha256,
        origin=origin,
        added_late=late,
        study=study,
    )


def same_study(a: Study, b: Study) -> bool:
    """Compares as text, since equal dicts may differ in order, which reaches the wire."""
    first, second = (_fingerprint(msgspec.to_builtins(_as_read_back(s)), "") for s in (a, b))
    return first == second


def _as_read_back(study: Study) -> Study:
    """Reading turns a price of 0 into 0.0, and the two hash differently."""
    return msgspec.json.decode(msgspec.json.encode(study), type=Study)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_file(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def write_seal(folder: Path, manifest: Manifest, hashes: dict[str, str]) -> None:
    files = dict(sorted((hashes | {MANIFEST: _hash_rest(msgspec.to_builtins(manifest))}).items()))
    write_manifest(folder, msgspec.structs.replace(manifest, seal=Seal(files, _digest(files))))


def read_manifest(folder: Path) -> Manifest:
    """Hashes the file's own JSON, so keys added by a later release can't move them."""
    path = folder / MANIFEST
    try:
        raw = msgspec.json.decode(read_file(path), type=dict[str, Any])
        refuse_newer_format(raw.get("format"), path)
        if isinstance(rules := raw.get("rules"), int) and rules > RULES:
            raise BadInput(
                f"{path}: it was scored under rules version {rules}, and this release has "
                f"{RULES}. Upgrade toolkit (the package decision-replay)."
            )
        manifest = msgspec.convert(raw, Manifest)
        fingerprint = _fingerprint(raw["study"], manifest.items_sha256)
    except (msgspec.DecodeError, UnicodeError, RecursionError, KeyError) as error:
        raise CheckFailed(f"{path}: the file is damaged ({error}). {RESTORE}") from None

    seal = manifest.seal
    if fingerprint != manifest.fingerprint or (
        seal and seal.files.get(MANIFEST) != _hash_rest(raw)
    ):
        raise CheckFailed(f"{path}: the file was edited. {RESTORE}")
    if seal and seal.digest != _digest(seal.files):
        raise CheckFailed(f"{path}: the seal is broken: its digest was edited. {RESTORE}")
    check_study(manifest.study, [], str(path))
    check_references(manifest.study, str(path))
    return manifest


def _fingerprint(study: dict[str, Any], items_sha256: str) -> str:
    def without_pacing(table: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if key not in PACING_KEYS}

    models = [without_pacing(model) for model in study["models"]]
    essence = study | {"record": without_pacing(study["record"]), "models": models}
    return _hash_json([essence, items_sha256])


def _hash_rest(manifest: dict[str, Any]) -> str:
    return _hash_json({key: value for key, value in manifest.items() if key != "seal"})


def _hash_json(value: object) -> str:
    return sha256(json.dumps(value, separators=(",", ":")).encode())


def _digest(files: dict[str, str]) -> str:
    return sha256("".join(f"{files[name]}  {name}\n" for name in sorted(files)).encode())
