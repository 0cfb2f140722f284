"""The study that audits a policy: the policy's task set and its two models, on new files."""

from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from toolkit.advice.policy import Audit, Build, Policy, add_request_and_audit
from toolkit.cassette.manifest import read_manifest
from toolkit.cassette.versions import all_recordings
from toolkit.errors import BadInput, listed
from toolkit.replayer.replayed import replay_recording
from toolkit.study.item import SOLE_QUESTION
from toolkit.study.schema import Model, NamedQuestion, Recommend, Study, TaskSet
from toolkit.study.watched import Watched, WatchedModel

Asking = TypeVar("Asking", TaskSet, NamedQuestion)
WRITE_IT_AGAIN = "write the policy again with toolkit recommend --out"


def watched_policy(policy: Policy, path: Path, cassettes: Path) -> Watched:
    """Return what the recording freezes. A policy of format 1 gains the rest from its recording."""
    if not (baseline := policy.baseline) or "margin" not in policy.promises:
        raise BadInput(
            f"{path}: a {policy.kind} policy has no baseline to audit it with. Record new labelled "
            "items, and test it with toolkit check --policy."
        )
    audit = policy.audit or _audit_from_its_recording(policy, path, cassettes)

    def as_it_was(build: Build) -> WatchedModel:
        return WatchedModel(build.name, build.served, build.labels)

    return Watched(
        model=as_it_was(policy.model),
        baseline=as_it_was(baseline),
        question=policy.question,
        threshold=None if policy.kind == "replace" else min(policy.kept_from, 2),
        margin=policy.promises["margin"],
        limit=audit.limit,
        horizon=audit.horizon,
        kept=min(max(policy.observed.get("kept") or 0, 0), 1),
        n_effective=audit.n_effective,
        saving_per_1k_usd=policy.observed.get("saving_per_1k_usd"),
    )


def _audit_from_its_recording(policy: Policy, path: Path, cassettes: Path) -> Audit:
    for recording in all_recordings(cassettes):
        if (seal := read_manifest(recording).seal) and seal.digest == policy.digest:
            replayed = replay_recording(recording)
            add_request_and_audit(policy, replayed, replayed.grid.study.recommend)
            break
    if not policy.audit:
        raise BadInput(
            f"{path}: it has no limit for audits, and the recording that it came from is not in "
            f"{cassettes}. Give --cassettes, or {WRITE_IT_AGAIN}."
        )
    return policy.audit


def find_study_file(policy: Policy, path: Path) -> Path:
    name = f"{Path(policy.study or 'STUDY').name}.toml"
    places = [folder / name for top in (Path(), path.parent) for folder in (top / "tasks", top)]
    if not (found := next((place for place in places if place.is_file()), None)):
        raise BadInput(f"{path}: its study file is not at {places[0]}. Give it with --study.")
    return found


def audit_study(study: Study, policy: Policy, watched: Watched, where: Path) -> Study:
    """Cut a study down to the policy's part. The task set has yet to be given its files."""
    if not (task := next((one for one in study.tasks if one.name == policy.task_set), None)):
        raise BadInput(
            f"{where}: a policy is watched on one task set, and {policy.task_set!r} is none of "
            f"{listed(one.name for one in study.tasks)}. Choose one with --task-set, and "
            f"{WRITE_IT_AGAIN}."
        )
    names = task.questions.keys() or {SOLE_QUESTION}

    def model(name: str) -> Model:
        if not (found := study.model_named(name)):
            raise BadInput(f"{where}: it has no model {name!r}. Put it back, or {WRITE_IT_AGAIN}.")
        wording = {
            question: words for question, words in found.wording.items() if question in names
        }
        return replace(found, runs=1, skip=None, kept_runs=None, wording=wording)

    return Study(
        tasks=[_for_audits(task, policy)],
        models=[model(watched.model.name), model(watched.baseline.name)],
        record=study.record,
        scoring=replace(
            study.scoring,
            answer="returned" if policy.returned else "most-probable",
            probabilities="rescaled" if policy.rescale else "as-given",
            provider_errors="wrong",
            too_long="wrong",
        ),
        recommend=Recommend(baseline=watched.baseline.name, margin=watched.margin),
    )


def _for_audits(task: TaskSet, policy: Policy) -> TaskSet:
    """Keep how the task set reads and asks, and drop how it samples, pads and is labelled."""

    def with_options(asking: Asking, name: str) -> Asking:
        # Audits have no labels from which to learn them.
        known = list(policy.model.labels.get(name, {})) if not asking.traits.is_yes_no else []
        return replace(asking, options=asking.options or known or None, mix={}, raters=[])

    asked = None if task.file else policy.questions.get(SOLE_QUESTION)
    reading = TaskSet(
        name=task.name,
        file=task.file or "",
        state=task.state,
        question=task.question or (asked.instructions if asked else None),
        questions={name: with_options(one, name) for name, one in task.questions.items()},
        options=task.options,
        type="yes-no" if asked and asked.type == "noul" else task.type,
        columns={role: name for role, name in task.columns.items() if role not in ("id", "rater")},
        label_is=task.label_is,
        header=task.header,
        encoding=task.encoding,
        sheet=task.sheet,
        unlabelled=True,
    )
    return reading if task.questions else with_options(reading, SOLE_QUESTION)
