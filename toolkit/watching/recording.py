"""`toolkit watch`: record a policy's audits, then let replay test them."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from toolkit.advice.policy import Policy, changed_settings, read_policy, reworded_questions
from toolkit.cassette.folder import Folder
from toolkit.cassette.manifest import read_manifest
from toolkit.cassette.versions import locked, versions
from toolkit.errors import BadInput, counted, listed
from toolkit.planner.prepare import prepare_study
from toolkit.recorder.flags import RecordFlags
from toolkit.recorder.live import Watcher, record_study
from toolkit.replayer.replayed import Replayed
from toolkit.study.load import load_study
from toolkit.study.schema import Study
from toolkit.tasks.build import Built
from toolkit.textfile import readable, write_files
from toolkit.watching.files import read_audits, refuse_overlaps
from toolkit.watching.study import WRITE_IT_AGAIN, audit_study, find_study_file, watched_policy


def watch_policy(
    path: Path, files: Sequence[Path], study_file: Path | None, flags: RecordFlags, watcher: Watcher
) -> Replayed:
    """Record the audits in `files`, reusing every answer that an earlier call paid for."""
    policy = read_policy(path)
    watched = watched_policy(policy, path, flags.cassettes)
    study_file = study_file or find_study_file(policy, path)
    written = audit_study(load_study(study_file, lambda _: None), policy, watched, study_file)
    refuse_overlaps(files)

    def build(study: Study, _: Path, __: Callable[[str], None]) -> Built:
        built, counts = read_audits(study, files, watcher.warned)
        _refuse_changes(study, built, policy, study_file)
        watch = replace(watched, files=counts)
        return built._replace(
            study=replace(built.study, title=f"Audits of {readable(path.name)}", watch=watch)
        )

    name = f"{policy.study}-{path.stem}-audits" if policy.study else f"{path.stem}-audits"
    earlier = versions(flags.cassettes / name)
    if any(not read_manifest(version).study.watch for version in earlier):
        raise BadInput(f"{flags.cassettes / name}: it holds a study. Give the policy another name.")
    prepared = prepare_study(written, study_file, name, build)
    # Audits are live users' requests, even in a project whose own items are public.
    if not earlier:
        write_files({flags.cassettes / name / ".gitignore": b"*\n"})
    replayed = record_study(study_file, flags, watcher, prepared)
    _drop_earlier_versions(replayed.folder, watcher)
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


def _drop_earlier_versions(latest: Folder, watcher: Watcher) -> None:
    """Delete the versions that the latest holds in full, or a year would take 52 copies."""
    earlier = [path for path in versions(latest.path.parent) if path != latest.path]
    if not (earlier and latest.manifest.seal):
        return
    held, now = _exchanges(latest), latest.study.watch
    with locked(latest.path.parent):
        for old in map(Folder, earlier):
            if (own := _exchanges(old)) <= held:
                # A rename is one step, so no part of a version is ever left in view.
                shutil.rmtree(dropped := old.path.with_name(".dropped"), ignore_errors=True)
                shutil.rmtree(old.path.rename(dropped))
            elif old.study.watch and now and replace(old.study.watch, files=now.files) == now:
                watcher.warned(
                    f"{old.path} has {counted(len(own - held), 'answer')} to audits that these "
                    "files lack. Give all the files so far, or else delete that version."
                )


def _exchanges(folder: Folder) -> set[tuple[str, str, int, str]]:
    return {
        (model.name, one.started, one.duration_us, one.reply)
        for model, _, cassette in folder.cassettes()
        for attempts in cassette.attempts().values()
        for one in attempts
    }
