"""Replay: check a recording's files, score it, and compare with what it stores."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import to_builtins

from toolkit.cassette.folder import Folder
from toolkit.cassette.lines import RESTORE, sha256, write_file
from toolkit.cassette.manifest import SCORES, write_seal
from toolkit.earlier_rules import NO_CLUSTERS
from toolkit.errors import CheckFailed, Unfinished
from toolkit.replayer.runs import replay_runs
from toolkit.replayer.stored import (
    StoredScores,
    decode_scores,
    differences,
    encode_scores,
    table_differences,
)
from toolkit.scores.columns import Row
from toolkit.scores.grid import Grid, build_grid
from toolkit.scores.tables import Scorable, Tables
from toolkit.version import RULES

MAX_DIFFERENCES_SHOWN = 10


@dataclass
class Replayed:
    """A recording with its outcomes and tables and, if it is sealed, its stored figures."""

    folder: Folder
    grid: Grid
    tables: Tables
    stored: StoredScores | None = None
    is_final: bool = True
    """Whether the tables that rank and advise are computed. Otherwise they are empty."""

    @cached_property
    def corrections(self) -> list[str]:
        """The stored figures that this release computes differently. This computes every table."""
        return list(differences(self.stored, self.tables)) if self.stored else []

    @property
    def scored_by(self) -> str | None:
        """The release that computed the stored figures."""
        return self.stored.toolkit if self.stored else None

    @property
    def digest(self) -> str | None:
        seal = self.folder.manifest.seal
        return seal.digest if seal else None

    @property
    def complete(self) -> bool:
        return self.digest is not None

    @property
    def reproduced(self) -> bool:
        return self.complete and not self.corrections

    @property
    def outcomes(self) -> int:
        return sum(len(run.outcomes) for run in self.grid.runs)

    @property
    def missing(self) -> int:
        """How many outcomes are still to be recorded."""
        return sum(run.missing for run in self.grid.runs)

    def progress(self) -> str:
        """Say how far an unsealed recording has got, as a clause for a message."""
        if self.missing:
            return f"{self.outcomes:,} of {self.outcomes + self.missing:,} outcomes are recorded"
        return "every outcome is recorded, but it is not sealed"

    def require_digest(self, expected: str) -> None:
        """Raise unless `expected` is the recording's digest or the hash of its design."""
        manifest, wanted = self.folder.manifest, expected.strip().lower().removeprefix("sha256:")
        if wanted in (self.digest, manifest.design.sha256):
            return
        for earlier in (design for design in manifest.earlier_designs if design.sha256 == wanted):
            changes = "".join(f"\n  {line}" for line in manifest.design.changes_since(earlier))
            raise CheckFailed(
                f"{self.folder.path}: that is the hash of an earlier design of this study. Check "
                f"that its authors report what changed since:{changes}"
            )
        raise CheckFailed(
            f"{self.folder.path}: its digest is {self.digest or 'not set, as it is partial'}, "
            f"not {expected}. Nor is that the hash of its design, which is "
            f"{manifest.design.sha256}. Check that this is the version that was cited."
        )

    def require_complete(self) -> None:
        """Raise unless the recording is sealed."""
        if not self.complete:
            tuning_note = (
                " A later wording gets a stricter test, so settle it first, with --tuning."
            )
            is_tuned = any(task.tuning for task in self.grid.study.tasks)
            raise Unfinished(
                f"{self.folder.path} is partial: {self.progress()}. "
                f"Finish it by running toolkit record on its study file."
                f"{tuning_note if is_tuned else ''}"
            )


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Turn off the cycle collector. Replay makes millions of objects and no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def open_recording(path: Path) -> Replayed:
    """Check a recording's files and seal. Each table is computed and checked when first read."""
    folder, source = _read(path, to_seal=False)
    if not folder.manifest.seal:
        return Replayed(folder, source.grid, Tables(source), is_final=False)
    stored = decode_scores(folder.read(SCORES), path / SCORES)
    folder.check_read_files()

    def check(name: str, rows: Sequence[Row]) -> None:
        if folder.manifest.rules == RULES:
            _raise_if_different(list(table_differences(stored, name, to_builtins(rows))), path)

    return Replayed(folder, source.grid, Tables(source, check), stored, source.is_final)


@without_cycle_collection()
def replay_recording(path: Path, *, to_seal: bool = False) -> Replayed:
    """Check a recording's files and seal, and compute every stored figure.

    An unsealed recording gets rankings and advice only with `to_seal`, since every verdict must be
    counted as a look.
    """
    folder, source = _read(path, to_seal=to_seal)
    replayed = Replayed(folder, source.grid, Tables(source), is_final=source.is_final)
    if folder.manifest.seal:
        replayed.stored = decode_scores(folder.read(SCORES), path / SCORES)
        if replayed.corrections and folder.manifest.rules == RULES:
            _raise_if_different(replayed.corrections, path)
        folder.check_read_files()
    return replayed


@without_cycle_collection()
def _read(path: Path, *, to_seal: bool) -> tuple[Folder, Scorable]:
    """Read a recording's files into a grid. No other file is read, and nothing is written."""
    folder = Folder(path)
    manifest = folder.manifest
    items, runs = folder.items, replay_runs(folder)
    folder.check_all_files()

    grid = replace(build_grid(folder.study, items, runs), looks=manifest.looks, seen=manifest.seen)
    rules = manifest.rules if manifest.seal else RULES
    if NO_CLUSTERS.applies_to(rules) and grid.has_few_copies:
        grid = replace(grid, joins_copies=False)
    is_final = bool(manifest.seal or to_seal) and not any(run.missing for run in runs)
    return folder, Scorable(grid, manifest.added_late, rules, is_final)


def _raise_if_different(lines: list[str], path: Path) -> None:
    if lines:
        shown = "".join(f"\n  {line}" for line in lines[:MAX_DIFFERENCES_SHOWN])
        raise CheckFailed(
            f"{path / SCORES}: replay differs in {len(lines):,} of the stored figures. "
            f"{RESTORE}{shown}"
        )


@without_cycle_collection()
def seal(replayed: Replayed) -> None:
    """Write a finished recording's scores.json, and seal its manifest with every file's hash."""
    if not replayed.is_final:
        raise ValueError("Only a whole recording that was replayed with to_seal can be sealed.")
    folder = replayed.folder
    scores = encode_scores(replayed.tables)
    write_file(folder.path / SCORES, scores)
    write_seal(folder.path, folder.hashes | {SCORES: sha256(scores)})
    replayed.folder = Folder(folder.path)
    replayed.stored = decode_scores(scores, folder.path / SCORES)
