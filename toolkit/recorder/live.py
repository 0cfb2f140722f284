"""`toolkit record`: write the missing exchanges, then let replay do the scoring."""

import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from toolkit.cassette.folder import Folder
from toolkit.cassette.manifest import read_manifest
from toolkit.cassette.versions import locked, versions
from toolkit.errors import BadInput, Unfinished, listed
from toolkit.local import functions, systemone
from toolkit.local.catalogue import load_decider
from toolkit.planner.carry import create_version
from toolkit.planner.leaks import stored_keys
from toolkit.planner.limits import check_limits
from toolkit.planner.prepare import Prepared, prepare
from toolkit.planner.upgrades import as_first_asked
from toolkit.planner.versions import Version, choose_version, reusable
from toolkit.protocols.services import SERVICES
from toolkit.recorder import faults
from toolkit.recorder.asker import Asker
from toolkit.recorder.attempts import MOST_USELESS
from toolkit.recorder.budget import Budget
from toolkit.recorder.engine import ask_all
from toolkit.recorder.flags import RecordFlags
from toolkit.recorder.identity import edited_functions
from toolkit.recorder.ledger import keeping_ledger, settle
from toolkit.recorder.pacing import Pacer
from toolkit.recorder.sender import Sender
from toolkit.recorder.stalls import Stalls
from toolkit.recorder.work import ENOUGH_TO_TELL, Work, find_work
from toolkit.replayer.replayed import Replayed, replay_recording, seal
from toolkit.study.schema import Model
from toolkit.transport.endpoints import Endpoint
from toolkit.transport.loopback import Respond, serving


class Watcher:
    """Hears how a recording goes. This one says next to nothing; the command line's shows it."""

    def warned(self, text: str) -> None:
        warnings.warn(text, stacklevel=5)  # at the call of `toolkit.record`

    def chose(self, version: Version, works: list[Work]) -> None:
        pass

    def progressed(self, works: list[Work]) -> None:
        pass

    def was_overloaded(self) -> None:
        pass


def open_study(path: Path, flags: RecordFlags, watcher: Watcher) -> tuple[Prepared, list[Model]]:
    """The study, and those of its models that are to be asked."""
    prepared = prepare(path)
    check_limits(prepared, flags.chosen_models(prepared.frozen, path))
    earlier = versions(flags.cassettes / path.stem)
    if earlier and not flags.new:
        folders = reusable([Folder(version) for version in reversed(earlier)])
        prepared = as_first_asked(prepared, folders)
        prepared.warnings.extend(edited_functions(prepared, folders[0]))
    chosen = flags.chosen_models(prepared.frozen, path)
    skipped = [f"{m.name} is skipped: {m.skip}" for m in prepared.frozen.models if m.skip]
    for text in (*prepared.warnings, *skipped):
        watcher.warned(text)
    for version in earlier:
        if stored_keys(read_manifest(version).study):
            watcher.warned(f"{version} holds a key. Revoke that key before you share the folder.")
    return prepared, chosen


def version_for(prepared: Prepared, flags: RecordFlags) -> Version:
    study_folder = flags.cassettes / prepared.path.stem
    return choose_version(prepared, study_folder, new=flags.new, retry_errors=flags.retry_errors)


def record_study(path: Path, flags: RecordFlags, watcher: Watcher) -> Replayed:
    """Raises Unfinished if a model stopped early. A part that was asked for is no failure."""
    prepared, chosen = open_study(path, flags, watcher)
    study_folder = flags.cassettes / path.stem
    # A finished recording needs no lock, and so may be read-only.
    if (version := version_for(prepared, flags)).action != "finished":
        try:
            with locked(study_folder):
                for latest in versions(study_folder)[-1:]:
                    settle(latest)
                if (version := version_for(prepared, flags)).action != "finished":
                    _record(version, chosen, flags, watcher)
                    return _sealed_if_whole(version.path, prepared, chosen)
        except OSError as error:
            raise Unfinished(
                f"{error.filename or study_folder}: can't write ({error.strerror}). What was "
                "recorded is safe. Free some space or mend the path, and record again."
            ) from None
    watcher.chose(version, [])
    return replay_recording(version.path)


def _sealed_if_whole(path: Path, prepared: Prepared, chosen: list[Model]) -> Replayed:
    replayed = replay_recording(path)
    if not replayed.missing:
        # A model that was not asked this time may have stopped on replies with no valid answer.
        unasked = [m for m in prepared.study.models if m not in chosen]
        version = Version.resumed(prepared, replayed.folder)
        works = (find_work(version, model) for model in unasked)
        if not any(work.pending or work.unread_question(ENOUGH_TO_TELL) for work in works):
            seal(replayed)
    return replayed


def _record(version: Version, chosen: list[Model], flags: RecordFlags, watcher: Watcher) -> None:
    prepared = version.reuse.prepared
    # The other models matter only for what they have spent.
    counted = chosen if flags.budget_usd is None else prepared.study.models
    everyone = [
        find_work(version, model, flags.limit, accept_errors=flags.accept_errors)
        for model in counted
    ]
    works = [work for work in everyone if work.model in chosen]
    waiting = [work for work in works if work.pending]
    if flags.budget_usd is not None:
        refuse_unknown_spend(waiting, prepared)
    for work in (work for work in works if not (work.answered or flags.accept_errors)):
        if len(spoiled := version.reuse.no_longer_read(work.model)) >= ENOUGH_TO_TELL:
            raise BadInput(faults.no_longer_read(prepared, work.model, spoiled[0]))
    watcher.chose(version, works)

    if not flags.accept_errors:
        _stop_for_unread(works, prepared, MOST_USELESS)

    with ExitStack() as stack:
        endpoints = {work.model.name: _open(work, prepared, stack) for work in waiting}
        ready = [work for work in waiting if not work.stopped]
        if waiting and not ready:
            raise _unfinished(works, "Nothing was asked.")
        if version.action != "resume":
            create_version(version)
        ledger = stack.enter_context(keeping_ledger(version.path, version.manifest))
        for work in works:
            work.open_cassettes(ledger, accept_errors=flags.accept_errors)
        budget = Budget(flags.budget_usd, [work.meter for work in everyone])
        pacers, stalls = _pacers(prepared), Stalls()
        senders = (
            Sender(
                prepared,
                work,
                endpoints[work.model.name],
                ledger,
                pacers[work.model.name],
                budget,
                stalls,
                _concurrency(work.model, prepared, flags),
                flags.accept_errors,
            )
            for work in ready
        )
        if ask_all(list(map(Asker, senders)), stalls, lambda: watcher.progressed(works)):
            watcher.was_overloaded()
        for work in works if flags.accept_errors else ():
            work.accept_unread(ledger)

    unread = not flags.accept_errors and _stop_for_unread(works, prepared, ENOUGH_TO_TELL)
    if unread or any(work.stopped and work.done < work.total for work in works):
        again = " without --new" if flags.new else ""
        raise _unfinished(
            works, f"{version.path} keeps every answer. Record again{again} to resume."
        )


def _stop_for_unread(works: list[Work], prepared: Prepared, items: int) -> bool:
    """Returns whether any model has a question that was never read."""
    found = [(work, unread) for work in works if (unread := work.unread_question(items))]
    for work, unread in found:
        work.stopped = work.stopped or faults.never_read(prepared, work.model, unread)
    return bool(found)


def refuse_unknown_spend(waiting: list[Work], prepared: Prepared) -> None:
    for work in waiting:
        if work.meter.is_blind and not SERVICES[work.model.service].states_cost:
            raise BadInput(f"{prepared.path}, model {work.model.name!r}: {faults.SPEND_UNKNOWN}")


def _open(work: Work, prepared: Prepared, stack: ExitStack) -> Endpoint:
    """Start an embedded model's server. A model that can't start is stopped, and others go on."""
    endpoint = prepared.endpoints[work.model.name]
    if endpoint.missing:
        work.stopped = faults.missing_keys(endpoint)
    elif SERVICES[work.model.service].embedded:
        try:
            if work.model.function:
                work.function = stack.enter_context(
                    functions.loaded(work.model, prepared.path.parent)
                )
                respond: Respond = work.function.respond
            else:
                respond = partial(systemone.respond, load_decider(work.model))
            return replace(endpoint, url=stack.enter_context(serving(respond)) + "/v1/systemone")
        except Unfinished as error:
            work.stopped = str(error)
    return endpoint


def _concurrency(model: Model, prepared: Prepared, flags: RecordFlags) -> int:
    flag = None if SERVICES[model.service].embedded else flags.concurrency
    return flag or model.concurrency or prepared.study.record.concurrency


def _pacers(prepared: Prepared) -> dict[str, Pacer]:
    """Models with the same host and pin share a pacer, at the lowest limit among them."""
    record = prepared.study.record
    providers: dict[tuple[str, str | None], list[Model]] = {}
    for model in prepared.study.models:
        provider = prepared.endpoints[model.name].host, model.provider
        providers.setdefault(provider, []).append(model)
    pacers: dict[str, Pacer] = {}
    for models in providers.values():
        limits = (model.requests_per_minute or record.requests_per_minute for model in models)
        pacer = Pacer(min(filter(None, limits), default=None), record.backoff_s)
        pacers |= dict.fromkeys((model.name for model in models), pacer)
    return pacers


def _unfinished(works: list[Work], closing_words: str) -> Unfinished:
    by_reason: dict[str, list[str]] = {}
    for work in works:
        if work.stopped:
            by_reason.setdefault(work.stopped, []).append(work.model.name)
    lines = [f"{listed(names)} stopped: {reason}" for reason, names in by_reason.items()]
    return Unfinished("\n".join([*lines, closing_words]))
