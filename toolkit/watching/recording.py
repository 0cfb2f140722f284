"""`toolkit watch`: record a policy's audits, then let replay test them."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from toolkit.advice.policy import Policy, changed_settings, read_policy, reworded_questions
from toolkit.cassette.folder import Folder
from toolkit.cassette.versions import locked, versions
from toolkit.errors import BadInput, listed
from toolkit.planner.prepare import prepare_study
from toolkit.recorder.flags import RecordFlags
from toolkit.recorder.live import Watcher, record_study
from toolkit.replayer.replayed import Replayed
from toolkit.study.item import Item
from toolkit.study.load import load_study
from toolkit.study.schema import Study
from toolkit.study.watched import Watched
from toolkit.tasks.build import BuiltItems
from toolkit.textfile import readable, write_files
from toolkit.watching.files import check_files, read_audits
from toolkit.watching.study import WRITE_IT_AGAIN, audit_study, find_study_file, watched_policy


def watch_policy(
    path: Path, files: Sequence[Path], study_file: Path | None, flags: RecordFlags, watcher: Watcher
) -> Replayed:
    """Record the audits in `files`, reusing every answer that an earlier call paid for."""
    policy = read_policy(path)
    watched = watched_policy(policy, path, flags.cassettes)
    study_file = study_file or find_study_file(policy, path)
    unbuilt_study = audit_study(load_study(study_file, lambda _: None), policy, watched, study_file)
    check_files(files)
    name = f"{policy.study}-{path.stem}-audits" if policy.study else f"{path.stem}-audits"
    earlier = [Folder(version) for version in versions(flags.cassettes / name)]
    if any(not folder.study.watch for folder in earlier):
        raise BadInput(f"{flags.cassettes / name}: it holds a study. Give the policy another name.")
    last_sealed = next((folder for folder in reversed(earlier) if folder.manifest.seal), None)

    def build(study: Study, _: Path, __: Callable[[str], None]) -> BuiltItems:
        built, audit_files = read_audits(study, files, watcher.warned)
        _check_same_request(study, built, policy, study_file)
        watch = replace(watched, files=audit_files)
        if last_sealed:
            _check_extends_earlier_audits(last_sealed, watch, built.items, path)
        return built._replace(
            study=replace(built.study, title=f"Audits of {readable(path.name)}", watch=watch)
        )

    prepared = prepare_study(unbuilt_study, study_file, name, build)
    # Audits are live users' requests, even in a project whose own items are public.
    if not earlier:
        write_files({flags.cassettes / name / ".gitignore": b"*\n"})
    replayed = record_study(study_file, flags, watcher, prepared)
    _drop_earlier_versions(replayed.folder)
    return replayed


def _check_same_request(study: Study, built: BuiltItems, policy: Policy, study_file: Path) -> None:
    """Check that the study still sends the request that the policy holds.

    Audits of a different request would say nothing about the policy.
    """
    builds = filter(None, (policy.model, policy.baseline))
    changed = [
        f"the {key} of {build.name}"
        for build, model in zip(builds, study.models)
        for key in (changed_settings(build, model) if build.service else ())
    ]
    reworded = reworded_questions(built.items, study.models[0], policy)
    if changed := changed + [f"the question {name!r}" for name in reworded]:
        raise BadInput(
            f"{study_file}: it no longer asks as the policy does, in {listed(changed)}. Give "
            f"the study file as it was with --study, or {WRITE_IT_AGAIN}."
        )


def _check_extends_earlier_audits(
    last_sealed: Folder, now: Watched, items: list[Item], path: Path
) -> None:
    """Check that the policy is unchanged, and that audits were added only at the end.

    Otherwise a different choice of files could clear an alarm.
    """
    before, folder = last_sealed.study.watch or now, last_sealed.path.parent
    if replace(before, files=now.files) != now:
        raise BadInput(
            f"{path}: it is not the policy that {folder} tests. Rename that folder, and give only "
            "the audits that were drawn since this policy was written."
        )
    file_names = (file.name for file in before.files for _ in range(file.audits))
    for index, (old, name) in enumerate(zip(last_sealed.items, file_names)):
        if index == len(items) or items[index].state != old.state:
            raise BadInput(
                f"{folder}: its audit {index + 1:,}, from {name}, is missing or has moved. Give "
                "the same files in the same order as last time, and then the new ones. To start "
                "again, which forgets any alarm, rename that folder."
            )


def _drop_earlier_versions(latest: Folder) -> None:
    """Delete the versions that the latest holds in full, or a year would take 52 copies."""
    earlier = [path for path in versions(latest.path.parent) if path != latest.path]
    if not (earlier and latest.manifest.seal):
        return
    latest_exchanges = _exchange_fingerprints(latest)
    with locked(latest.path.parent):
        for old in map(Folder, earlier):
            if _exchange_fingerprints(old) <= latest_exchanges:
                # A rename is one step, so no part of a version is ever left in view.
                shutil.rmtree(dropped := old.path.with_name(".dropped"), ignore_errors=True)
                shutil.rmtree(old.path.rename(dropped))


def _exchange_fingerprints(folder: Folder) -> set[tuple[str, str, int, str]]:
    return {
        (model.name, attempt.started, attempt.duration_us, attempt.reply)
        for model, _, cassette in folder.cassettes()
        for attempts in cassette.attempts().values()
        for attempt in attempts
    }
