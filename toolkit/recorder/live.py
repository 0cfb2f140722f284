"""`toolkit record`: write the missing exchanges, then let replay do the scoring."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from toolkit.cassette.manifest import read_manifest, write_manifest
from toolkit.cassette.versions import locked, versions
from toolkit.errors import BadInput, Unfinished, listed
from toolkit.local import systemone
from toolkit.local.catalogue import load_decider
from toolkit.local.functions import FunctionProcess, running
from toolkit.masking.study_keys import stored_keys
from toolkit.planner.carry import create_version
from toolkit.planner.limits import check_limits
from toolkit.planner.prepare import Prepared, prepare
from toolkit.planner.safeguards import find_unreadable, refuse_changes_by_upgrade
from toolkit.planner.versions import Version, choose_version, note_changed_functions
from toolkit.protocols.costs import cost_bound
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request
from toolkit.recorder import faults
from toolkit.recorder.asker import Asker
from toolkit.recorder.breaker import MIN_REPLIES_TO_STOP
from toolkit.recorder.budget import Budget
from toolkit.recorder.engine import ask_all
from toolkit.recorder.flags import RecordFlags
from toolkit.recorder.ledger import keeping_ledger, settle
from toolkit.recorder.pacing import Pacer
from toolkit.recorder.sender import Sender
from toolkit.recorder.stalls import Stalls
from toolkit.recorder.work import Work, find_work
from toolkit.replayer.replayed import Replayed, replay_recording, seal
from toolkit.study.checks import pairs_of
from toolkit.study.item import Key
from toolkit.study.schema import Model, Study
from toolkit.transport.endpoints import Endpoint
from toolkit.transport.loopback import serving


class Watcher:
    """Receives a recording's progress. This one only warns, and the command line's shows bars."""

    def warned(self, text: str) -> None:
        warnings.warn(text, stacklevel=5)  # at the call of `toolkit.record`

    def chose(self, version: Version, works: list[Work]) -> None:
        pass

    def progressed(self, works: list[Work]) -> None:
        pass

    def was_overloaded(self) -> None:
        pass


def open_study(
    path: Path, flags: RecordFlags, watcher: Watcher, prepared: Prepared | None = None
) -> tuple[Prepared, Version, list[Model]]:
    """Return the study, the version to record into and the models to ask. Nothing is written."""
    prepared = prepared or prepare(path)
    chosen = flags.chosen_models(prepared.frozen, path)
    flags.chosen_keys(prepared)  # This raises an error if the flags select no item.
    check_limits(prepared.items, chosen, prepared.path)
    for text in prepared.warnings:
        watcher.warned(text)
    for earlier in versions(flags.cassettes / prepared.name):
        if stored_keys(read_manifest(earlier).study):
            watcher.warned(f"{earlier} holds a key. Revoke that key before you share the folder.")
    version = _choose_version(prepared, flags)
    for text in _skip_warnings(version.prepared.frozen):
        watcher.warned(text)
    refuse_changes_by_upgrade(version, confirmed=flags.models)
    if not flags.accept_errors and (unreadable := find_unreadable(version, MIN_REPLIES_TO_STOP)):
        problem = faults.no_longer_read(prepared.study, prepared.asked, *unreadable)
        raise BadInput(f"{prepared.path}, {problem}")
    return prepared, version, chosen


def _choose_version(prepared: Prepared, flags: RecordFlags) -> Version:
    study_folder = flags.cassettes / prepared.name
    return choose_version(prepared, study_folder, new=flags.new, retry_errors=flags.retry_errors)


def _skip_warnings(study: Study) -> Iterator[str]:
    for model in study.models:
        if model.skip:
            yield f"{model.name} is skipped: {model.skip_note}"
    for family in study.families:
        if not pairs_of(family, study.without_skipped()):
            yield f"the family {family.name} has no effect, since each pair has a skipped model."


def record_study(
    path: Path, flags: RecordFlags, watcher: Watcher, prepared: Prepared | None = None
) -> Replayed:
    """Record what the study lacks, and return its replay.

    Raise `Unfinished` if a model stopped early. Recording only the part that the flags select is
    not a failure.
    """
    prepared, version, chosen = open_study(path, flags, watcher, prepared)
    study_folder = flags.cassettes / prepared.name
    # A finished recording needs no lock, and so may be read-only.
    if version.action != "finished":
        try:
            with locked(study_folder):
                for latest in versions(study_folder)[-1:]:
                    settle(latest)
                # Another toolkit may have written here before we had the lock.
                if (version := _choose_version(prepared, flags)).action != "finished":
                    works = _record(version, chosen, flags, watcher)
                    note_changed_functions(version)
                    if flags.tuning:  # Sealing would make it a look.
                        return replay_recording(version.path)
                    return _seal_if_complete(version, works)
        except OSError as error:
            raise Unfinished(
                f"{error.filename or study_folder}: can't write ({error.strerror}). What was "
                "recorded is safe. Free some space or mend the path, and record again."
            ) from None
    watcher.chose(version, [])
    return replay_recording(version.path)


def _seal_if_complete(version: Version, works: list[Work]) -> Replayed:
    """Replay the version, and seal it if no model has anything left to ask."""
    replayed = replay_recording(version.path, to_seal=True)
    if not replayed.missing:
        # What was left out this time may have stopped on failures that are still in doubt.
        prepared = version.prepared
        checked = {w.model.name for w in works if w.total == len(prepared.asked) * w.model.runs}
        others = (m for m in prepared.study.asked_models if not (m.skip or m.name in checked))
        stored = Version.resumed(prepared, replayed.folder)
        if all(find_work(stored, model, prepared.asked).is_finished() for model in others):
            seal(replayed)
    return replayed


def plan_work(
    version: Version,
    chosen: list[Model],
    keys: list[Key],
    *,
    budget_usd: float | None,
    accept_errors: bool,
) -> tuple[list[Work], Budget]:
    """Read what the chosen models have done so far, and what all the models have spent."""
    prepared = version.prepared
    works = [find_work(version, m, keys, accept_errors=accept_errors) for m in chosen]
    if budget_usd is None:
        return works, Budget(None, [])
    for work in works:
        if work.pending and work.meter.cost_is_unknown and not _may_state_cost(work):
            raise BadInput(f"{prepared.path}, model {work.model.name!r}: {faults.SPEND_UNKNOWN}")
    # A weekly job's budget is for one run, however many runs the version has taken.
    for meter in (work.meter for work in works if prepared.study.watch):
        meter.known_usd, meter.set_aside_usd, meter.unpriced = None, 0, 0
    others = [find_work(version, m, ()) for m in prepared.study.asked_models if m not in chosen]
    return works, Budget(budget_usd, [work.meter for work in (*works, *others)])


def uncapped_models(works: list[Work]) -> Iterator[str]:
    """Yield a warning for each model whose pending requests have no cap on output."""
    for work in works:
        for item in (work.log.items[ask.key] for ask in work.pending[:1]):
            bound = cost_bound(build_request(item, work.model), item, work.model, work.meter.price)
            if bound and bound.worst_usd > bound.usual_usd:
                yield faults.uncapped(work.model, bound)


def _may_state_cost(work: Work) -> bool:
    """Return whether the model's replies may yet state their cost.

    The user's own server may be a gateway that does, so it gets one request to show it.
    """
    service = SERVICES[work.model.service]
    return service.states_cost or not (service.url or work.log.was_answered)


def _record(
    version: Version, chosen: list[Model], flags: RecordFlags, watcher: Watcher
) -> list[Work]:
    """Ask the chosen models. Raise `Unfinished` if any of them stops early."""
    prepared = version.prepared
    keys = flags.chosen_keys(prepared)
    works, budget = plan_work(
        version, chosen, keys, budget_usd=flags.budget_usd, accept_errors=flags.accept_errors
    )
    watcher.chose(version, works)
    for text in uncapped_models(works) if flags.budget_usd is not None else ():
        watcher.warned(text)

    with ExitStack() as stack:
        started = [(work, *_start_model(work, prepared, stack)) for work in works]
        if any(work.stopped for work in works) and all(w.stopped for w in works if w.pending):
            raise _unfinished(works, "Nothing was asked.")
        if version.action != "resume":
            create_version(version)
        elif version.manifest.list_prices != read_manifest(version.path).list_prices:
            write_manifest(version.path, version.manifest)
        ledger = stack.enter_context(keeping_ledger(version.path, version.manifest))
        for work in works:
            # Machines that share a study by --model then never hold two states of one file.
            work.open_cassettes(ledger, new_part=bool(flags.models))
        pacers, stalls = _pacers(prepared.study, prepared.endpoints), Stalls()
        senders = (
            Sender(
                prepared.study,
                prepared.redactor,
                work,
                endpoint,
                function,
                ledger,
                pacers[work.model.name],
                budget,
                stalls,
                _concurrency(work.model, flags.concurrency) or prepared.study.record.concurrency,
            )
            for work, endpoint, function in started
            if not work.stopped
        )
        askers = list(map(Asker, senders))
        was_busy = ask_all(askers, stalls, lambda: watcher.progressed(works))
        if was_busy and any(asker.sender.concurrency > 1 for asker in askers):
            watcher.was_overloaded()

    if stopped := [work for work in works if not work.is_finished()]:
        raise _unfinished(stopped, f"{version.path} keeps every answer. Record again to resume.")
    return works


def _start_model(
    work: Work, prepared: Prepared, stack: ExitStack
) -> tuple[Endpoint, FunctionProcess | None]:
    """Start an embedded model's server. A model that can't start is stopped, and others go on."""
    model, endpoint = work.model, prepared.endpoints[work.model.name]
    if not work.pending:
        return endpoint, None
    if endpoint.missing:
        work.stopped = faults.missing_keys(endpoint)
        return endpoint, None
    try:
        if model.function:
            function = stack.enter_context(running(model, prepared.path.parent))
            return replace(endpoint, url=f"{function.url}/v1/systemone"), function
        if SERVICES[model.service].embedded:
            url = stack.enter_context(serving(partial(systemone.respond, load_decider(model))))
            return replace(endpoint, url=f"{url}/v1/systemone"), None
    except Unfinished as error:
        work.stopped = str(error)
    return endpoint, None


def _concurrency(model: Model, from_flag: int | None) -> int | None:
    """Return the flag's concurrency, or else the model's. An embedded model ignores the flag."""
    if SERVICES[model.service].embedded:
        return model.concurrency
    return from_flag or model.concurrency


def _pacers(study: Study, endpoints: dict[str, Endpoint]) -> dict[str, Pacer]:
    """Return each model's pacer.

    Those with the same host and pin share one, at their lowest limit.
    """
    record = study.record
    providers: dict[tuple[str, str | None], list[Model]] = {}
    for model in study.models:
        provider = endpoints[model.name].host, model.provider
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
