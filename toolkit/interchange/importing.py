"""`toolkit import`: a recording of outcomes from another harness, with no exchanges."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from toolkit.cassette.folder import Folder
from toolkit.cassette.items import items_hash
from toolkit.cassette.manifest import OUTCOMES, new_manifest
from toolkit.cassette.versions import drafting, locked, next_version, versions
from toolkit.cassette.writer import write_in_parts
from toolkit.errors import BadInput, listed
from toolkit.interchange.options import Warn
from toolkit.interchange.sources import read_sources
from toolkit.planner.asked import Planned, recorded_in
from toolkit.planner.leaks import refuse_pasted_keys
from toolkit.planner.looks import looks_of
from toolkit.replayer.imported_runs import encode_outcomes
from toolkit.replayer.replayed import Replayed, replay_recording, seal, without_cycle_collection
from toolkit.scores.outcome import Run
from toolkit.study.checks import (
    check_names,
    check_recommend,
    check_references,
    check_study,
    check_subsets,
)
from toolkit.study.item import Item
from toolkit.study.load import load_study
from toolkit.study.mix import check_mix
from toolkit.study.schema import ALL, MAX_RUNS, Model, NamedQuestion, Study, TaskSet
from toolkit.tasks.build import label_sheets
from toolkit.tasks.sheets import with_labels


@without_cycle_collection()
def import_outcomes(
    paths: Sequence[Path], name: str, study_path: Path | None, cassettes: Path, warn: Warn
) -> Replayed:
    """Store the files' outcomes as a new, sealed version of the study `name`."""
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise BadInput(f"--name {name!r} can't name a folder. Use letters, digits and dashes.")
    study, items, runs = _read_and_check(paths, name, study_path, warn)
    manifest = new_manifest(study, items_hash(items), "import", [])

    study_folder = cassettes / name
    with locked(study_folder):
        earlier = list(map(Folder, versions(study_folder)))
        if not all(old.manifest.is_import for old in earlier):
            raise BadInput(f"{study_folder}: it holds a recorded study. Choose another --name.")
        created = next_version(study_folder)
        now = Planned(int(created.name[1:]), study, items, Path())
        manifest = replace(manifest, looks=looks_of(now, recorded_in(earlier)))
        with drafting(study_folder, manifest, items) as draft:
            write_in_parts(draft / OUTCOMES, encode_outcomes(runs))
            # The seal must hold what the files give, so replay reads a copy of its own.
            items.clear()
            runs.clear()
            seal(replayed := replay_recording(draft, to_seal=True))
    replayed.folder = Folder(created)
    return replayed


def _read_and_check(
    paths: Sequence[Path], name: str, study_path: Path | None, warn: Warn
) -> tuple[Study, list[Item], list[Run]]:
    loaded = None
    if study_path:
        loaded = load_study(study_path, lambda text: warn(f"{study_path}, {text}"), title=name)
    items, runs, scoring = read_sources(paths, loaded, warn)
    declared, files = loaded or Study(title=name, scoring=scoring), listed(paths)
    sheet_names: dict[str, list[str]] = {}
    for task in (task for task in declared.tasks if task.labels):
        task_items = [item for item in items if item.task_set == task.name]
        sheets = label_sheets(task, declared, (study_path or paths[0]).parent)
        sheet_names[task.name] = [sheet.name for sheet in sheets]
        labelled = {
            item.key: item
            for item in (with_labels(task_items, sheets, (), warn) if task_items else ())
        }
        items = [labelled.get(item.key, item) for item in items]
    study = _study_of_the_rows(declared, items, runs, files)
    study = replace(study, tasks=[replace(t, labels=sheet_names.get(t.name)) for t in study.tasks])
    where = str(study_path or files)
    if absent := [model.name for model in declared.models if not study.model_named(model.name)]:
        warn(f"{where}: there are no rows in {files} for {listed(absent)}.")
    if priced := [model.name for model in declared.models if model.price]:
        warn(f"{where}: the price of {listed(priced)} has no effect. Costs come from cost_usd.")
    if skipped := [m.name for m in declared.models if m.skip and study.model_named(m.name)]:
        warn(f"{where}: skip has no effect on {listed(skipped)}. Remove its rows from {files}.")
    refuse_pasted_keys(study, {}, Path(where))
    check_study(study, [], where)
    for names in {
        tuple(q.name for q in item.questions) for item in items if len(item.questions) > 1
    }:
        check_names([ALL, *names], "question", files)
    check_references(study, where)
    ids = {t.name: {item.id for item in items if item.task_set == t.name} for t in study.tasks}
    check_subsets(study, ids, where)
    check_recommend(study, items, where)
    for task in study.tasks:
        task_items = [item for item in items if item.task_set == task.name]
        check_mix(task, task_items, f"{where}, task set {task.name!r}")
    return study, items, runs


def _study_of_the_rows(declared: Study, items: list[Item], runs: list[Run], files: str) -> Study:
    """Return a study of the models and task sets in the files, with declared titles and credits."""
    by_model: dict[str, set[int]] = {model.name: set() for model in declared.models}
    for run in runs:
        by_model.setdefault(run.model, set()).add(run.number)
    models = []
    for name, numbers in by_model.items():
        model = declared.model_named(name) or Model(name=name)
        if len(numbers) > MAX_RUNS:
            raise BadInput(
                f"{files}: {name} has {len(numbers):,} runs, and the limit is {MAX_RUNS:,}. The "
                "column run counts repeats of the same items, so check it, or drop it."
            )
        if numbers:
            models.append(Model(name=name, title=model.title, group=model.group, runs=len(numbers)))

    declared_tasks = {task.name: task for task in declared.tasks}
    paddings: dict[str, set[int]] = {}
    for item in items:
        paddings.setdefault(item.task_set, set()).add(item.padding)
    tasks = [
        _imported_task_set(declared_tasks.get(name, TaskSet(name=name)), sorted(levels))
        for name, levels in paddings.items()
    ]
    return replace(declared, models=models, tasks=tasks)


def _imported_task_set(declared: TaskSet, padding: list[int]) -> TaskSet:
    """Return a task set that keeps only the declared credit and mix."""
    mixed = {
        name: NamedQuestion(question="", mix=q.mix)
        for name, q in declared.questions.items()
        if q.mix
    }
    return TaskSet(
        name=declared.name,
        file=OUTCOMES,
        padding=padding,
        credit=declared.credit,
        mix=declared.mix,
        questions=mixed,
    )
