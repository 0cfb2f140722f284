"""`toolkit record`: write the missing exchanges, then let replay do the scoring."""

import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from toolkit.cassette.folder import versions
from toolkit.errors import BadInput, Unfinished, listed
from toolkit.local import systemone
from toolkit.local.catalogue import load_decider
from toolkit.local.loopback import serving
from toolkit.protocols.services import SERVICES
from toolkit.record import faults
from toolkit.record.asker import Asker
from toolkit.record.budget import Budget
from toolkit.record.endpoints import Endpoint
from toolkit.record.engine import ask_all
from toolkit.record.folders import create_version, locked, seal
from toolkit.record.ledger import keeping_ledger, settle
from toolkit.record.options import Options
from toolkit.record.pacing import Pacer
from toolkit.record.prepare import Prepared, check_option_limits, prepare
from toolkit.record.sender import Sender
from toolkit.record.stalls import Stalls
from toolkit.record.versions import Version, choose_version
from toolkit.record.work import Work, find_work
from toolkit.scores.replayed import Replayed, replay_recording
from toolkit.study.schema import Model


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


def open_study(path: Path, options: Options, watcher: Watcher) -> tuple[Prepared, list[Model]]:
    """The study, and those of its models that are to be asked."""
    prepared = prepare(path)
    chosen = options.chosen_models(prepared.study, path)
    check_option_limits(prepared, chosen)
    for text in prepared.warnings:
        watcher.warned(text)
    return prepared, chosen


def version_for(prepared: Prepared, options: Options) -> Version:
    study_folder = options.cassettes / prepared.path.stem
    return choose_version(
        prepared, study_folder, new=options.new, retry_errors=options.retry_errors
    )


def record_study(path: Path, options: Options, watcher: Watcher) -> Replayed:
    """Raises Unfinished if a model stopped early. A part that was asked for is no failure."""
    prepared, chosen = open_study(path, options, watcher)
    study_folder = options.cassettes / path.stem
    # A finished recording needs no lock, and so may be read-only.
    if (version := version_for(prepared, options)).action != "finished":
        try:
            with locked(study_folder):
                for latest in versions(study_folder)[-1:]:
                    settle(latest)
                if (version := version_for(prepared, options)).action != "finished":
                    _record(version, chosen, options, watcher)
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
        # A model that was not asked this time may have stopped on unreadable replies.
        unasked = [m for m in prepared.study.models if m not in chosen]
        version = Version.resumed(prepared, replayed.folder)
        if not any(find_work(version, model).pending for model in unasked):
            seal(replayed)
    return replayed


def _record(version: Version, chosen: list[Model], options: Options, watcher: Watcher) -> None:
    prepared = version.reuse.prepared
    # The other models matter only for what they have spent.
    counted = chosen if options.budget_usd is None else prepared.study.models
    everyone = [
        find_work(version, model, options.limit, accept_errors=options.accept_errors)
        for model in counted
    ]
    works = [work for work in everyone if work.model in chosen]
    waiting = [work for work in works if work.pending]
    if options.budget_usd is not None:
        refuse_unknown_spend(waiting, prepared)
    watcher.chose(version, works)

    with ExitStack() as stack:
        endpoints = {work.model.name: _open(work, prepared, stack) for work in waiting}
        ready = [work for work in waiting if not work.stopped]
        if waiting and not ready:
            raise _unfinished(works, "Nothing was asked.")
        if version.action != "resume":
            create_version(version)
        ledger = stack.enter_context(keeping_ledger(version.path, version.manifest))
        for work in works:
            work.open_cassettes(ledger, accept_errors=options.accept_errors)
        budget = Budget(options.budget_usd, [work.meter for work in everyone])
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
                _concurrency(work.model, prepared, options),
                options.accept_errors,
            )
            for work in ready
        )
        if ask_all(list(map(Asker, senders)), stalls, lambda: watcher.progressed(works)):
            watcher.was_overloaded()

    if any(work.stopped and work.done < work.total for work in works):
        again = " without --new" if options.new else ""
        raise _unfinished(
            works, f"{version.path} keeps every answer. Record again{again} to resume."
        )


def refuse_unknown_spend(waiting: list[Work], prepared: Prepared) -> None:
    for work in waiting:
        if work.meter.is_blind and not SERVICES[work.model.service].states_cost:
            raise BadInput(f"{prepared.path}, model {work.model.name!r}: {faults.SPEND_UNKNOWN}")


def _open(work: Work, prepared: Prepared, stack: ExitStack) -> Endpoint:
    """Start an embedded model's server. A model that can't start is stopped, and others go on."""
    endpoint = prepared.endpoints[work.model.name]
    if endpoint.missing:
        work.stopped = faults.missing_keys(endpoint)
    elif work.model.service == "local":
        try:
            respond = partial(systemone.respond, load_decider(work.model))
            return replace(endpoint, url=stack.enter_context(serving(respond)) + "/v1/systemone")
        except Unfinished as error:
            work.stopped = str(error)
    return endpoint


def _concurrency(model: Model, prepared: Prepared, options: Options) -> int:
    flag = None if model.service == "local" else options.concurrency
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
