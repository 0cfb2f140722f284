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
from toolkit.tasks.build import Built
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
    written = audit_study(load_study(study_file, lambda _: None), policy, watched, study_file)
    check_files(files)
    name = f"{policy.study}-{path.stem}-audits" if policy.study else f"{path.stem}-audits"
    earlier = [Folder(version) for version in versions(flags.cassettes / name)]
    if any(not folder.study.watch for folder in earlier):
        raise BadInput(f"{flags.cassettes / name}: it holds a study. Give the policy another name.")
    tested = next((folder for folder in reversed(earlier) if folder.manifest.seal), None)

    def build(study: Study, _: Path, __: Callable[[str], None]) -> Built:
        built, counts = read_audits(study, files, watcher.warned)
        _refuse_changes(study, built, policy, study_file)
        watch = replace(watched, files=counts)
        if tested:
            _refuse_another_history(tested, watch, built.items, path)
        return built._replace(
            study=replace(built.study, title=f"Audits of {readable(path.name)}", watch=watch)
        )

    prepared = prepare_study(written, study_file, name, build)
    # Audits are live users' requests, even in a project whose own items are public.
    if not earlier:
        write_files({flags.cassettes / name / ".gitignore": b"*\n"})
    replayed = record_study(study_file, flags, watcher, prepared)
    _drop_earlier_versions(replayed.folder)
    return replayed


def _refuse_changes(study: Study, built: Built, policy: Policy, where: Path) -> None:
    """Audits of another request than the application sends would say nothing of the policy."""
    builds = filter(None, (policy.model, policy.baseline))
    changed = [
        f"the {key} of {build.name}"
        for build, model in zip(builds, study.models)
        for key in (changed_settings(build, model) if build.service else ())
    ]
    reworded = reworded_questions(built.items, study.models[0], policy)
    if changed := changed + [f"the question {name!r}" for name in reworded]:
        raise BadInput(
            f"{where}: it no longer asks as the policy does, in {listed(changed)}. Give the study "
            f"file as it was with --study, or {WRITE_IT_AGAIN}."
        )


def _refuse_another_history(tested: Folder, now: Watched, items: list[Item], path: Path) -> None:
    """Keep a recording to one policy, whose audits only grow at the end, so that an alarm stays."""
    before, folder = tested.study.watch or now, tested.path.parent
    if replace(before, files=now.files) != now:
        raise BadInput(
            f"{path}: it is not the policy that {folder} tests. Rename that folder, and give only "
            "the audits that were drawn since this policy was written."
        )
    names = (file.name for file in before.files for _ in range(file.audits))
    for at, (old, name) in enumerate(zip(tested.items, names)):
        if at == len(items) or items[at].state != old.state:
            raise BadInput(
                f"{folder}: its audit {at + 1:,}, from {name}, is missing or has moved. Give the "
                "same files in the same order as last time, and then the new ones. To start "
                "again, which forgets any alarm, rename that folder."
            )


def _drop_earlier_versions(latest: Folder) -> None:
    """Delete the versions that the latest holds in full, or a year would take 52 copies."""
    earlier = [path for path in versions(latest.path.parent) if path != latest.path]
    if not (earlier and latest.manifest.seal):
        return
    held = _exchanges(latest)
    with locked(latest.path.parent):
        for old in map(Folder, earlier):
            if _exchanges(old) <= held:
                # A rename is one step, so no part of a version is ever left in view.
                shutil.rmtree(dropped := old.path.with_name(".dropped"), ignore_errors=True)
                shutil.rmtree(old.path.rename(dropped))


def _exchanges(folder: Folder) -> set[tuple[str, str, int, str]]:
    return {
        (model.name, one.started, one.duration_us, one.reply)
        for model, _, cassette in folder.cassettes()
        for attempts in cassette.attempts().values()
        for one in attempts
    }
