"""`toolkit import`: a recording of outcomes from another harness, with no exchanges."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from toolkit.cassette.folder import Folder, next_version, versions
from toolkit.cassette.items import encode_items
from toolkit.cassette.lines import sha256, write_file
from toolkit.cassette.manifest import OUTCOMES, new_manifest
from toolkit.errors import BadInput, listed
from toolkit.record.folders import drafting, locked, seal
from toolkit.record.leaks import refuse_pasted_keys
from toolkit.record.outcome_rows import read_outcome_rows
from toolkit.replay.imported import ImportedOutcome, encode_outcomes
from toolkit.scores.replayed import Replayed, replay_recording
from toolkit.study.checks import check_references, check_study, check_subsets
from toolkit.study.item import Item
from toolkit.study.load import load_study
from toolkit.study.schema import MOST_RUNS, Model, Study, TaskSet


def import_outcomes(
    path: Path, name: str, study_path: Path | None, cassettes: Path, warn: Callable[[str], None]
) -> Replayed:
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise BadInput(f"--name {name!r} can't name a folder. Use letters, digits and dashes.")
    rules = (
        load_study(study_path, lambda text: warn(f"{study_path}, {text}"))
        if study_path
        else Study(title=name)
    )
    items, outcomes = read_outcome_rows(path, rules.scoring)
    study = _study_of(rules, items, outcomes, path)
    where = str(study_path or path)
    if absent := [model.name for model in rules.models if not study.model_named(model.name)]:
        warn(f"{where}: {path} has no rows for {listed(absent)}.")
    if priced := [model.name for model in rules.models if model.price]:
        warn(f"{where}: the price of {listed(priced)} has no effect. Costs come from cost_usd.")
    refuse_pasted_keys(study, {}, Path(where))
    check_study(study, [], where)
    check_references(study, where)
    check_subsets(study, items, where)
    manifest = new_manifest(study, sha256(encode_items(items)), "import", [])

    study_folder = cassettes / name
    with locked(study_folder):
        if any(Folder(old).manifest.origin != "import" for old in versions(study_folder)):
            raise BadInput(f"{study_folder}: it holds a recorded study. Choose another --name.")
        created = next_version(study_folder)
        with drafting(study_folder, manifest, items) as draft:
            write_file(draft / OUTCOMES, encode_outcomes(outcomes))
            seal(replayed := replay_recording(draft))
    replayed.folder = Folder(created)
    return replayed


def _study_of(
    rules: Study, items: list[Item], outcomes: list[ImportedOutcome], path: Path
) -> Study:
    """The file says which models and task sets there are. The study adds groups and credits."""
    runs: dict[str, set[int]] = {model.name: set() for model in rules.models}
    for row in outcomes:
        runs.setdefault(row.model, set()).add(row.run)
    models = []
    for name, numbers in runs.items():
        given = rules.model_named(name) or Model(name=name)
        if len(numbers) > MOST_RUNS:
            raise BadInput(
                f"{path}: {name} has {len(numbers):,} runs, and the limit is {MOST_RUNS:,}. The "
                "column run counts repeats of the same items, so check it, or drop it."
            )
        if numbers:
            models.append(Model(name=name, title=given.title, group=given.group, runs=len(numbers)))

    credits = {task.name: task.credit for task in rules.tasks}
    paddings: dict[str, set[int]] = {}
    for item in items:
        paddings.setdefault(item.task_set, set()).add(item.padding)
    tasks = [
        TaskSet(name=name, file=OUTCOMES, padding=sorted(levels), credit=credits.get(name))
        for name, levels in paddings.items()
    ]
    return replace(rules, models=models, tasks=tasks)
