"""`toolkit record`: write the missing exchanges, then let replay do the scoring."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from toolkit.cassette.blobs import Blobs
from toolkit.cassette.folder import cassette_path, new_header
from toolkit.cassette.writer import CassetteWriter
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
from toolkit.record.options import Options
from toolkit.record.pacing import Pacer
from toolkit.record.prepare import Prepared, check_option_limits, prepare
from toolkit.record.versions import Version, choose_version
from toolkit.record.work import Work, find_work
from toolkit.scores.replayed import Replayed, replay_recording
from toolkit.study.schema import Model


class Watcher:
    """Hears how a recording goes. This one says nothing; the command line's shows it."""

    def chose(self, version: Version, works: list[Work]) -> None:
        pass

    def progressed(self, works: list[Work]) -> None:
        pass

    def was_overloaded(self) -> None:
        pass


def record_study(path: Path, options: Options, watcher: Watcher) -> Replayed:
    """Raises Unfinished if a model stopped early. A part that was asked for is no failure."""
    prepared = prepare(path)
    chosen = options.chosen_models(prepared.study, path)
    check_option_limits(prepared, chosen)
    study_folder = options.cassettes / path.stem
    try:
        with locked(study_folder):
            version = choose_version(
                prepared, study_folder, new=options.new, retry_errors=options.retry_errors
            )
            if version.action == "finished":
                watcher.chose(version, [])
                return replay_recording(version.path)
            _record(version, chosen, options, watcher)
            replayed = replay_recording(version.path)
            if not replayed.missing:
                seal(replayed)
            return replayed
    except OSError as error:
        raise Unfinished(
            f"{error.filename or study_folder}: can't write ({error.strerror}). What was recorded "
            "is safe. Free some space or mend the path, and record again."
        ) from None


def _record(version: Version, chosen: list[Model], options: Options, watcher: Watcher) -> None:
    prepared = version.reuse.prepared
    # The other models matter only for what they have spent.
    counted = chosen if options.budget_usd is None else prepared.study.models
    everyone = [find_work(version, model, options.limit) for model in counted]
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

        budget = Budget(options.budget_usd, [work.meter for work in everyone])
        pacers, blobs = _pacers(prepared), Blobs(version.path)
        askers = [
            Asker(
                prepared,
                work,
                endpoints[work.model.name],
                _writers(version, work, stack),
                blobs,
                pacers[work.model.name],
                budget,
                _concurrency(work.model, prepared, options),
                accept_errors=options.accept_errors or version.manifest.origin == "retry-errors",
            )
            for work in ready
        ]
        if ask_all(askers, lambda: watcher.progressed(works)):
            watcher.was_overloaded()
    if any(work.stopped and work.done < work.total for work in works):
        again = " without --new" if options.new else ""
        raise _unfinished(
            works, f"{version.path} keeps every answer. Record again{again} to resume."
        )


def refuse_unknown_spend(waiting: list[Work], prepared: Prepared) -> None:
    for work in waiting:
        if work.meter.guess_usd(0) is None and not SERVICES[work.model.service].states_cost:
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


def _writers(version: Version, work: Work, stack: ExitStack) -> dict[int, CassetteWriter]:
    writers = {}
    for run, last_number in work.last_numbers.items():
        path = cassette_path(version.path, work.model, run)
        header = new_header(version.manifest, work.model, run)
        writers[run] = stack.enter_context(closing(CassetteWriter(path, header, last_number)))
    for run, exchange in work.stale:
        writers[run].void([exchange], "the set-up was at fault when recording was interrupted")
    return writers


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
