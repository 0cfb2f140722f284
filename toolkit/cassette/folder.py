"""A recording's folder, opened for reading."""

import hashlib
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from toolkit.cassette.archive import children
from toolkit.cassette.blobs import Blobs
from toolkit.cassette.exchange import Header
from toolkit.cassette.items import decode_items
from toolkit.cassette.lines import RESTORE, NumberedLine, read_file, read_lines, sha256
from toolkit.cassette.manifest import ITEMS, MANIFEST, SCORES, Manifest, read_manifest
from toolkit.cassette.reader import Cassette, read_cassette, stored_parts
from toolkit.errors import BadInput, CheckFailed, suggest
from toolkit.study.item import Item, Key
from toolkit.study.rotation import with_rotations
from toolkit.study.schema import Model, Study
from toolkit.version import FORMAT, VERSION


class Folder:
    """Reads a recording's files, and keeps their hashes to check against the seal."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self.study = self.manifest.study.without_skipped()
        self.blobs = Blobs(path)
        self.hashes: dict[str, str] = {}
        """The SHA-256 of each file that has been read."""
        self._items_changed = False
        """Whether the items have been read, and are not those that the manifest names."""

    def read(self, name: str) -> bytes:
        data = read_file(self.path / name)
        self.hashes[name] = sha256(data)
        return data

    def lines(self, name: str, *more_hashes: "hashlib._Hash") -> Iterator[NumberedLine]:
        """Yield the lines of a file and of its further parts, and note each part's hash.

        Each of `more_hashes` is fed all the parts.
        """
        for path in stored_parts(self.path / name):
            part = hashlib.sha256()
            for number, line in enumerate(read_lines(path), 1):
                for digest in (part, *more_hashes):
                    digest.update(line)
                yield NumberedLine(path, number, line.rstrip(b"\n"))
            self.hashes[path.name] = part.hexdigest()

    @cached_property
    def items(self) -> list[Item]:
        joined = hashlib.sha256()
        items = decode_items(self.lines(ITEMS, joined), self.blobs)
        self._items_changed = joined.hexdigest() != self.manifest.items_sha256
        if not self._items_changed:  # If they did, the seal's check will fail.
            _check_items_fit_study(items, self.study, self.path / ITEMS)
        return items

    @cached_property
    def asked(self) -> dict[Key, Item]:
        """What each run asks: every item at every padding and rotation."""
        return with_rotations(self.items, self.study)

    def cassette(self, model: Model, run: int, ids: Collection[str] = ()) -> Cassette:
        """Read one run's cassette, and check that it belongs to this study, model and run."""
        cassette = read_cassette(cassette_path(self.path, model, run), ids=ids)
        self.hashes |= cassette.hashes
        if header := cassette.header:
            if header.fingerprint != self.manifest.fingerprint:
                raise CheckFailed(f"{cassette.path}: it was recorded for another study. Remove it.")
            if (header.model, header.run) != (model.name, run):
                raise CheckFailed(
                    f"{cassette.path}: it holds run {header.run} of {header.model}. Remove it."
                )
        return cassette

    def cassettes(
        self, only: Model | None = None, ids: Collection[str] = ()
    ) -> Iterator[tuple[Model, int, Cassette]]:
        """Yield each run's cassette in turn, for all items or for `ids`. An import has none."""
        for model, run in runs_of(self.study):
            if only in (None, model) and not self.manifest.is_import:
                yield model, run, self.cassette(model, run, ids)

    def require_exchanges(self, hint: str) -> None:
        if self.manifest.is_import:
            raise BadInput(f"{self.path}: an import has no exchanges. {hint}")

    def model(self, name: str) -> Model:
        if model := self.study.model_named(name):
            return model
        if skipped := self.manifest.study.model_named(name):
            raise BadInput(f"{self.path}: {name} was skipped ({skipped.skip}). Choose another.")
        names = [model.name for model in self.study.models]
        raise BadInput(f"{self.path}: there is no model {name!r}. {suggest(name, names)}")

    def check_read_files(self) -> None:
        """Check each file that has been read against the seal."""
        sealed = self.manifest.seal.files if self.manifest.seal else self.hashes
        changed = [name for name, found in self.hashes.items() if found != sealed.get(name)]
        if changed or self._items_changed:
            path = self.path / (changed[0] if changed else ITEMS)
            raise CheckFailed(f"{path}: it no longer matches the seal. {RESTORE}")

    def check_sealed_files(self) -> None:
        """Check every file that the seal names, after reading only some of them."""
        sealed = self.manifest.seal.files if self.manifest.seal else {}
        present = {path.name for path in children(self.path, "[!.]*")}
        for name in sorted(sealed.keys() - self.hashes.keys() - {MANIFEST}):
            if name not in present:
                raise CheckFailed(f"{self.path}: {name!r} is missing. {RESTORE}")
            self.read(name)
        self.check_read_files()

    def check_all_files(self) -> None:
        """Check that no file is extra, missing or changed, once all have been read.

        Call it last, since it can name only a file where the other checks name the item.
        """
        for path in children(self.path, "[!.]*.jsonl"):
            if path.name not in self.hashes:
                raise CheckFailed(f"{path}: the file is no part of this recording. Remove it.")
        for name in self.manifest.seal.files if self.manifest.seal else ():
            if name not in (*self.hashes, MANIFEST, SCORES):
                raise CheckFailed(f"{self.path}: {name!r} is missing. {RESTORE}")
        self.check_read_files()


def _check_items_fit_study(items: list[Item], study: Study, path: Path) -> None:
    """Check that the items belong to the study. Hashes can be forged, so they don't show that."""
    levels = {(task.name, level) for task in study.tasks for level in task.padding}
    columns = {model.name for model in study.models if model.is_column}
    if (
        {(item.task_set, item.padding) for item in items} != levels
        or len({(i.task_set, *(q.name for q in i.questions)) for i in items}) > len(study.tasks)
        or len({item.key for item in items}) < len(items)
        or any(q.any_gold not in (None, *q.options) for item in items for q in item.questions)
        or not all(_has_valid_judge_fields(item, columns) for item in items)
    ):
        raise CheckFailed(f"{path}: these are not the items of its manifest's study. {RESTORE}")


def _has_valid_judge_fields(item: Item, column_models: set[str]) -> bool:
    """Return whether an item's column answers, ratings and swapped state fit its questions."""
    questions = item.questions
    answers_by_model = [answered.answers for answered in item.answered.values()]
    return (
        item.answered.keys() == column_models
        and all(len(answers) == len(questions) for answers in answers_by_model)
        and all(
            a.choice in (None, *q.options)
            for model_answers in answers_by_model
            for a, q in zip(model_answers, questions)
        )
        and all(label in q.options for q in questions for label in q.ratings.values())
        and not (item.swapped and any(len(q.options) < 2 for q in questions))
    )


def runs_of(study: Study) -> Iterator[tuple[Model, int]]:
    return ((model, run) for model in study.asked_models for run in range(1, model.runs + 1))


def cassette_path(folder: Path, model: Model, run: int) -> Path:
    # Quoting leaves no separator in the name, so it can't reach outside the folder.
    stem = re.sub(r"^\.", "%2E", quote(model.name, safe=""))
    if len(stem) > 150:
        stem = f"{stem[:120]}-{sha256(stem.encode())[:16]}"
    return folder / f"{stem}.run{run}.jsonl"


def new_header(manifest: Manifest, model: Model, run: int) -> Header:
    return Header(
        format=FORMAT, fingerprint=manifest.fingerprint, model=model.name, run=run, toolkit=VERSION
    )
