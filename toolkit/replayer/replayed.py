"""Replay in full: check a recording's files, score it, and compare with what it stores."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolkit.cassette.folder import Folder
from toolkit.cassette.lines import RESTORE, sha256, write_file
from toolkit.cassette.manifest import SCORES, write_seal
from toolkit.errors import CheckFailed, Unfinished
from toolkit.outcomes.runs import replay_runs
from toolkit.replayer.stored import decode_scores, differences, encode_scores
from toolkit.scores.grid import Grid, build_grid
from toolkit.scores.tables import Tables, score
from toolkit.version import RULES, VERSION

MOST_DIFFERENCES_SHOWN = 10


@dataclass
class Replayed:
    folder: Folder
    grid: Grid
    tables: Tables
    corrections: list[str] = field(default_factory=list)
    """Figures that this release gives otherwise than the older rules did."""
    scored_by: str | None = None
    """The release that gives the stored figures."""
    is_final: bool = True
    """Whether it has the tables that rank and advise."""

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
        if self.missing:
            return f"{self.outcomes:,} of {self.outcomes + self.missing:,} outcomes are recorded"
        return "every outcome is recorded, but it is not sealed"

    def require_digest(self, expected: str) -> None:
        """Raise unless `expected` is the recording's digest or the hash of its design."""
        manifest, wanted = self.folder.manifest, expected.strip().lower().removeprefix("sha256:")
        if wanted in (self.digest, manifest.design.sha256):
            return
        for earlier in (one for one in manifest.earlier_designs if one.sha256 == wanted):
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
        if not self.complete:
            raise Unfinished(
                f"{self.folder.path} is partial: {self.progress()}. "
                "Finish it by running toolkit record on its study file."
            )


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Replay makes millions of objects and no cycles, so searching them is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_cycle_collection()
def replay_recording(path: Path, *, to_seal: bool = False) -> Replayed:
    """Read the recording's own files and nothing else, and write nothing.

    An unsealed one is ranked only `to_seal` it, since a verdict must count as a look.
    """
    folder = Folder(path)
    manifest = folder.manifest
    items, runs = folder.items, replay_runs(folder)
    folder.check_whole()

    grid = replace(build_grid(folder.study, items, runs), looks=manifest.looks, seen=manifest.seen)
    rules = manifest.rules if manifest.seal else RULES
    if rules < 3 and grid.has_few_copies:
        grid = replace(grid, joins_copies=False)
    is_final = bool(manifest.seal or to_seal) and not any(run.missing for run in runs)
    tables = score(grid, manifest.added_late, rules, is_final=is_final)
    replayed = Replayed(folder, grid, tables, is_final=is_final)
    if manifest.seal:
        stored = decode_scores(folder.read(SCORES), path / SCORES)
        found = list(differences(stored, replayed.tables))
        if found and manifest.rules == RULES:
            shown = "".join(f"\n  {line}" for line in found[:MOST_DIFFERENCES_SHOWN])
            raise CheckFailed(
                f"{path / SCORES}: replay differs in {len(found):,} of the stored figures. "
                f"{RESTORE}{shown}"
            )
        folder.check_read_files()
        replayed.corrections, replayed.scored_by = found, stored.toolkit
    return replayed


def seal(replayed: Replayed) -> None:
    if not replayed.is_final:
        raise ValueError("Only a whole recording that was replayed with to_seal can be sealed.")
    folder = replayed.folder
    scores = encode_scores(replayed.tables)
    write_file(folder.path / SCORES, scores)
    write_seal(folder.path, folder.hashes | {SCORES: sha256(scores)})
    replayed.folder, replayed.scored_by = Folder(folder.path), VERSION
