"""`toolkit import`: a recording of outcomes from another harness, with no exchanges."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from toolkit.cassette.folder import Folder
from toolkit.cassette.items import encode_items
from toolkit.cassette.lines import sha256, write_file
from toolkit.cassette.manifest import OUTCOMES, new_manifest
from toolkit.cassette.versions import drafting, locked, next_version, versions
from toolkit.errors import BadInput, listed
from toolkit.interchange.options import Warn
from toolkit.interchange.sources import read_sources
from toolkit.outcomes.imported import encode_outcomes
from toolkit.outcomes.outcome import Run
from toolkit.planner.asked import Planned, recorded_in
from toolkit.planner.leaks import refuse_pasted_keys
from toolkit.planner.looks import looks_of
from toolkit.replayer.replayed import Replayed, replay_recording, seal, without_cycle_collection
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
from toolkit.study.schema import ALL, MOST_RUNS, Model, NamedQuestion, Study, TaskSet
from toolkit.tasks.build import label_sheets
from toolkit.tasks.sheets import with_labels


@without_cycle_collection()
def import_outcomes(
    paths: Sequence[Path], name: str, study_path: Path | None, cassettes: Path, warn: Warn
) -> Replayed:
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise BadInput(f"--name {name!r} can't name a folder. Use letters, digits and dashes.")
    study, items, runs = _read_and_check(paths, name, study_path, warn)
    manifest = new_manifest(study, sha256(encode_items(items)), "import", [])

    study_folder = cassettes / name
    with locked(study_folder):
        earlier = list(map(Folder, versions(study_folder)))
        if not all(old.manifest.is_import for old in earlier):
            raise BadInput(f"{study_folder}: it holds a recorded study. Choose another --name.")
        created = next_version(study_folder)
        now = Planned(int(created.name[1:]), study, items, Path())
        manifest = replace(manifest, looks=looks_of(now, recorded_in(earlier)))
        with drafting(study_folder, manifest, items) as draft:
            write_file(draft / OUTCOMES, encode_outcomes(runs))
            # The seal must hold what the files give, so replay reads a copy of its own.
            items.clear()
            runs.clear()
            seal(replayed := replay_recording(draft, to_seal=True))
    replayed.folder = Folder(created)
    return replayed


def _read_and_check(
    paths: Sequence[Path], name: str, study_path: Path | None, warn: Warn
) -> tuple[Study, list[Item], list[Run]]:
    given = None
    if study_path:
        given = load_study(study_path, lambda text: warn(f"{study_path}, {text}"), title=name)
    items, runs, scoring = read_sources(paths, given, warn)
    rules, files = given or Study(title=name, scoring=scoring), listed(paths)
    read: dict[str, list[str]] = {}
    for task in (task for task in rules.tasks if task.labels):
        own = [item for item in items if item.task_set == task.name]
        sheets = label_sheets(task, rules, (study_path or paths[0]).parent)
        read[task.name] = [sheet.name for sheet in sheets]
        labelled = {item.key: item for item in (with_labels(own, sheets, (), warn) if own else ())}
        items = [labelled.get(item.key, item) for item in items]
    study = _study_of(rules, items, runs, files)
    study = replace(study, tasks=[replace(t, labels=read.get(t.name)) for t in study.tasks])
    where = str(study_path or files)
    if absent := [model.name for model in rules.models if not study.model_named(model.name)]:
        warn(f"{where}: there are no rows in {files} for {listed(absent)}.")
    if priced := [model.name for model in rules.models if model.price]:
        warn(f"{where}: the price of {listed(priced)} has no effect. Costs come from cost_usd.")
    if skipped := [m.name for m in rules.models if m.skip and study.model_named(m.name)]:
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
        own = [item for item in items if item.task_set == task.name]
        check_mix(task, own, f"{where}, task set {task.name!r}")
    return study, items, runs


def _study_of(rules: Study, items: list[Item], runs: list[Run], files: str) -> Study:
    """The file says which models and task sets there are. The study adds groups and credits."""
    by_model: dict[str, set[int]] = {model.name: set() for model in rules.models}
    for run in runs:
        by_model.setdefault(run.model, set()).add(run.number)
    models = []
    for name, numbers in by_model.items():
        given = rules.model_named(name) or Model(name=name)
        if len(numbers) > MOST_RUNS:
            raise BadInput(
                f"{files}: {name} has {len(numbers):,} runs, and the limit is {MOST_RUNS:,}. The "
                "column run counts repeats of the same items, so check it, or drop it."
            )
        if numbers:
            models.append(Model(name=name, title=given.title, group=given.group, runs=len(numbers)))

    given_tasks = {task.name: task for task in rules.tasks}
    paddings: dict[str, set[int]] = {}
    for item in items:
        paddings.setdefault(item.task_set, set()).add(item.padding)
    tasks = [
        _task_set(given_tasks.get(name, TaskSet(name=name)), sorted(levels))
        for name, levels in paddings.items()
    ]
    return replace(rules, models=models, tasks=tasks)


def _task_set(given: TaskSet, padding: list[int]) -> TaskSet:
    """Keep what the study says of the data: its credit and its mix."""
    mixed = {
        name: NamedQuestion(question="", mix=q.mix) for name, q in given.questions.items() if q.mix
    }
    return TaskSet(
        name=given.name,
        file=OUTCOMES,
        padding=padding,
        credit=given.credit,
        mix=given.mix,
        questions=mixed,
    )
