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

TaskOrQuestion = TypeVar("TaskOrQuestion", TaskSet, NamedQuestion)
WRITE_IT_AGAIN = "write the policy again with toolkit recommend --out"


def watched_policy(policy: Policy, path: Path, cassettes: Path) -> Watched:
    """Return the parts of a policy that a recording of its audits stores."""
    if not (baseline := policy.baseline) or "margin" not in policy.promises:
        raise BadInput(
            f"{path}: a {policy.kind} policy has no baseline to audit it with. Record new labelled "
            "items, and test it with toolkit check --policy."
        )
    audit = policy.audit or _audit_from_its_recording(policy, path, cassettes)

    def watched_model(build: Build) -> WatchedModel:
        return WatchedModel(build.name, build.served, build.labels)

    return Watched(
        model=watched_model(policy.model),
        baseline=watched_model(baseline),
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
    """Work out the audit settings that a policy of format 1 lacks, from its own recording."""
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
    """Find the policy's study file, in the working folder or beside the policy."""
    name = f"{Path(policy.study or 'STUDY').name}.toml"
    candidates = [
        folder / name for root in (Path(), path.parent) for folder in (root / "tasks", root)
    ]
    if not (found := next((candidate for candidate in candidates if candidate.is_file()), None)):
        raise BadInput(f"{path}: its study file is not at {candidates[0]}. Give it with --study.")
    return found


def audit_study(study: Study, policy: Policy, watched: Watched, study_file: Path) -> Study:
    """Return the study with only the policy's task set and two models, and no audits yet."""
    task_sets = {task.name: task for task in study.tasks}
    if not (task := task_sets.get(policy.task_set)):
        raise BadInput(
            f"{study_file}: a policy is watched on one task set, and {policy.task_set!r} is none "
            f"of {listed(task_sets)}. Choose one with --task-set, and "
            f"{WRITE_IT_AGAIN}."
        )
    question_names = task.questions.keys() or {SOLE_QUESTION}

    def audited_model(name: str) -> Model:
        if not (found := study.model_named(name)):
            raise BadInput(
                f"{study_file}: it has no model {name!r}. Put it back, or {WRITE_IT_AGAIN}."
            )
        wording = {
            question: words
            for question, words in found.wording.items()
            if question in question_names
        }
        return replace(found, runs=1, skip=None, kept_runs=None, wording=wording)

    return Study(
        tasks=[_for_audits(task, policy)],
        models=[audited_model(watched.model.name), audited_model(watched.baseline.name)],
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

    def with_options(part: TaskOrQuestion, name: str) -> TaskOrQuestion:
        # Audits have no labels to learn the options from, so the policy supplies them.
        known_labels = list(policy.model.labels.get(name, {})) if not part.traits.is_yes_no else []
        return replace(part, options=part.options or known_labels or None, mix={}, raters=[])

    asked = None if task.file else policy.questions.get(SOLE_QUESTION)
    audit_task = TaskSet(
        name=task.name,
        file=task.file or "",
        state=task.state,
        question=task.question or (asked.instructions if asked else None),
        questions={name: with_options(question, name) for name, question in task.questions.items()},
        options=task.options,
        type="yes-no" if asked and asked.type == "noul" else task.type,
        columns={role: name for role, name in task.columns.items() if role not in ("id", "rater")},
        label_is=task.label_is,
        header=task.header,
        encoding=task.encoding,
        sheet=task.sheet,
        unlabelled=True,
    )
    return audit_task if task.questions else with_options(audit_task, SOLE_QUESTION)
