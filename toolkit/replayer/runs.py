"""Rebuilding a recording's runs, and checking each stored request against a rebuilt one."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import asdict, replace

from toolkit.cassette.exchange import SHOWN, Exchange
from toolkit.cassette.folder import Folder
from toolkit.cassette.lines import RESTORE
from toolkit.cassette.manifest import ITEMS
from toolkit.cassette.reader import Cassette
from toolkit.cores import parallel_map, runs_in_parallel
from toolkit.earlier_rules import UNCHECKED_PROVIDER_ERRORS
from toolkit.errors import CheckFailed
from toolkit.protocols.costs import cost_usd
from toolkit.protocols.reading import Answer, Reading
from toolkit.protocols.wire import build_request, read_reply
from toolkit.replayer.column_runs import answered_run
from toolkit.replayer.imported_runs import imported_runs
from toolkit.replayer.retries import is_final
from toolkit.scores.outcome import Outcome, Run, Traffic, may_be_billed, total
from toolkit.study.item import Item, Key, Question
from toolkit.study.schema import Model
from toolkit.version import RULES


def replay_runs(folder: Folder) -> list[Run]:
    """Return every run of every model. A large recording's models are read on several cores."""
    if folder.manifest.is_import:
        return imported_runs(folder)
    models = folder.study.models
    outcomes = len(folder.asked) * sum(model.runs for model in models)
    if not runs_in_parallel(outcomes):
        return [run for model in models for run in _runs_of(folder, model)]
    keys = list(folder.asked)
    key_indexes = {key: index for index, key in enumerate(keys)}

    def packed_runs_of(model: Model) -> tuple[list[_PackedRun], dict[str, str]]:
        return [_PackedRun.of(run, key_indexes) for run in _runs_of(folder, model)], folder.hashes

    runs = []
    for packed, hashes in parallel_map(packed_runs_of, models, outcomes):
        runs += [run.unpacked(keys) for run in packed]
        folder.hashes |= hashes
    return runs


class _PackedRun(NamedTuple):
    """A run, encoded to pass between processes. Pickling it takes several times longer."""

    run: Run
    """The run, emptied of its outcomes."""
    key_indexes: list[int]
    """The index of each outcome's key, among all the keys that were asked."""
    outcomes: bytes

    @classmethod
    def of(cls, run: Run, key_indexes: dict[Key, int]) -> "_PackedRun":
        outcomes, run.outcomes = run.outcomes, {}
        return cls(
            run, [key_indexes[key] for key in outcomes], msgpack.encode(list(outcomes.values()))
        )

    def unpacked(self, keys: list[Key]) -> Run:
        outcomes = msgpack.decode(self.outcomes, type=list[Outcome])
        self.run.outcomes = dict(zip(map(keys.__getitem__, self.key_indexes), outcomes))
        return self.run


def _runs_of(folder: Folder, model: Model) -> list[Run]:
    if model.is_column:
        return [answered_run(model, folder.items, folder.study.scoring)]
    # Each run of a model sends the same bytes, so with several runs they are cached.
    request_for: Callable[[Key], bytes] = partial(_request, folder, model)
    request_for = cache(request_for) if model.runs > 1 else request_for
    return [_replay_run(folder, model, n, request_for) for n in range(1, model.runs + 1)]


def _request(folder: Folder, model: Model, key: Key) -> bytes:
    return build_request(folder.asked[key], model)


def _replay_run(
    folder: Folder, model: Model, number: int, request_for: Callable[[Key], bytes]
) -> Run:
    """Read one cassette into a run. Raise if an exchange is missing, extra or edited."""
    cassette = folder.cassette(model, number)
    run = Run(model.name, number)
    readings = _read_exchanges(folder, cassette, model)
    price = folder.manifest.price_of(model)
    costs = {e.number: cost_usd(readings[e.number], price, e.started) for e in cassette.exchanges}

    errors = {number for number, reading in readings.items() if reading.fault}
    unproven = errors - cassette.upheld.keys() if _errors_need_evidence(folder) else set()
    for key, attempts in cassette.attempts().items():
        if problem := _first_problem(folder, model, request_for(key), attempts, readings):
            raise CheckFailed(f"{cassette.path}: for {key}, {problem}. {RESTORE}")
        last = attempts[-1]
        if last.final and last.number not in unproven:
            outcome = _outcome(folder.asked[key], attempts, readings, costs)
            run.outcomes[key] = _averaged_over_repeats(outcome, last, folder, model)
    run.missing = len(folder.asked) - len(run.outcomes)
    if folder.manifest.seal and run.missing:
        missing = next(key for key in folder.asked if key not in run.outcomes)
        raise CheckFailed(f"{cassette.path}: the exchange for {missing} is missing. {RESTORE}")
    _add_totals(run, cassette, readings, costs)
    return run


def _errors_need_evidence(folder: Folder) -> bool:
    """Return whether a provider error counts as an outcome only once the cassette upholds it."""
    rules = folder.manifest.rules
    # Earlier rules may have sealed the same reply as another kind of failure, with no evidence.
    sealed_earlier = folder.manifest.seal and rules != RULES
    return not (sealed_earlier or UNCHECKED_PROVIDER_ERRORS.applies_to(rules))


def _read_exchanges(folder: Folder, cassette: Cassette, model: Model) -> dict[int, Reading]:
    """Return the reading of each exchange's reply, by the exchange's number."""
    readings = {}
    for exchange in cassette.exchanges:
        item = folder.asked.get(exchange.key)
        if item is None and exchange.number not in cassette.voided:
            raise CheckFailed(
                f"{cassette.path}: it has an exchange for {exchange.key}, which "
                f"{folder.path / ITEMS} lacks. {RESTORE}"
            )
        # A voided exchange may outlive its item, and only its cost matters.
        item = item or folder.items[0]
        readings[exchange.number] = read_reply(exchange, item, model, folder.study.scoring)
    return readings


def _first_problem(
    folder: Folder,
    model: Model,
    request: bytes,
    attempts: Sequence[Exchange],
    readings: dict[int, Reading],
) -> str | None:
    """Describe the first of an item's attempts that `record` would not have written, if any."""
    # Earlier rules may have retried other replies, so their retries can't be checked.
    same_rules = folder.manifest.rules == RULES
    for attempt, exchange in enumerate(attempts, 1):
        if exchange.attempt > attempt:
            problem = "is missing"
        elif exchange.attempt < attempt or (attempt > 1 and attempts[attempt - 2].final):
            problem = "is extra"
        elif exchange.url != model.url or folder.blobs.join(exchange.request) != request:
            problem = f"is not the request that the manifest and {ITEMS} give"
        elif same_rules and exchange.final != (
            exchange.is_captured
            or is_final(readings[exchange.number], attempt, folder.study.record)
        ):
            problem = "does not follow the retry rule"
        else:
            continue
        return f"attempt {attempt} {problem}"
    return None


def _outcome(
    item: Item,
    attempts: Sequence[Exchange],
    readings: dict[int, Reading],
    costs: dict[int, float | None],
) -> Outcome:
    """Combine an item's attempts into its outcome."""
    last = attempts[-1]
    final, cost = readings[last.number], costs[last.number]
    cost_all, unpriced, duration_us = cost, int(cost is None), last.duration_us
    for earlier in attempts[:-1]:
        spent = costs[earlier.number]
        cost_all = total([cost_all, spent])
        unpriced += spent is None and may_be_billed(readings[earlier.number])
        duration_us += earlier.duration_us
    answers = final.answers(len(item.questions))
    first_answers = (
        answers if len(attempts) == 1 else readings[attempts[0].number].answers(len(answers))
    )
    stalled = last.stalled or (len(attempts) > 1 and any(attempt.stalled for attempt in attempts))
    is_swapped = item.swapped and item.rotation
    return Outcome(
        answers=tuple(map(_unswapped, answers, item.questions)) if is_swapped else answers,
        first_right=tuple([q.is_right(a.choice) for q, a in zip(item.questions, first_answers)]),
        attempts=len(attempts),
        cost_usd=cost,
        cost_all_usd=cost_all,
        unpriced_attempts=unpriced,
        latency_s=None if last.stalled else last.duration_us / 1e6,
        latency_all_s=None if stalled else duration_us / 1e6,
        input_tokens=final.usage.input_tokens,
    )


def _averaged_over_repeats(
    outcome: Outcome, exchange: Exchange, folder: Folder, model: Model
) -> Outcome:
    """Give a captured exchange the mean cost and latency of all the calls that it stands for."""
    if not exchange.repeats:
        return outcome
    calls = [exchange, *(replace(exchange, **asdict(repeat)) for repeat in exchange.repeats)]
    item, price = folder.asked[exchange.key], folder.manifest.price_of(model)
    readings = [read_reply(call, item, model, folder.study.scoring) for call in calls]
    cost = _mean(cost_usd(reading, price, call.started) for reading, call in zip(readings, calls))
    tokens = _mean(reading.usage.input_tokens for reading in readings)
    latencies = tuple(sorted(call.duration_us / 1e6 for call in calls if not call.stalled))
    return replace(
        outcome,
        cost_usd=cost,
        cost_all_usd=cost,
        unpriced_attempts=int(cost is None),
        latency_s=_mean(latencies),
        latency_all_s=_mean(latencies),
        input_tokens=None if tokens is None else round(tokens),
        call_latencies_s=latencies,
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _unswapped(answer: Answer, question: Question) -> Answer:
    """Relabel a swapped pair's answer, so that a label means one candidate in both orders."""
    other, vector = question.other_of_the_pair, answer.probabilities
    return replace(
        answer,
        choice=answer.choice and other(answer.choice),
        probabilities=vector and {other(label): p for label, p in vector.items()},
    )


def _add_totals(
    run: Run, cassette: Cassette, readings: dict[int, Reading], costs: dict[int, float | None]
) -> None:
    """Fill in the run's spend, failures and traffic. Voided exchanges add only to the spend."""
    counted = [
        (e, readings[e.number]) for e in cassette.exchanges if e.number not in cassette.voided
    ]
    without_cost = [number for number, cost in costs.items() if cost is None]
    run.spend_usd = total(list(costs.values()))
    run.unpriced = sum(may_be_billed(readings[number]) for number in without_cost)
    flawed = [(exchange, reading) for exchange, reading in counted if reading.flaw]
    run.failures.update(
        (*flaw, e.final and e.key in run.outcomes)
        for e, reading in flawed
        for flaw in reading.flaws
    )
    billed = sum(reading.usage.billed_usd is not None for reading in readings.values())
    repeats = [repeat.started for exchange, _ in counted for repeat in exchange.repeats or ()]
    dates = list(filter(None, [*(exchange.started for exchange, _ in counted), *repeats]))
    run.traffic = Traffic(
        exchanges=len(cassette.exchanges),
        voided=len(cassette.exchanges) - len(counted),
        reused=sum(exchange.reused_from is not None for exchange, _ in counted),
        captured=sum(exchange.is_captured for exchange, _ in counted),
        billed=billed,
        estimated=len(cassette.exchanges) - len(without_cost) - billed,
        accepted=sum(cassette.upheld.get(e.number, SHOWN) != SHOWN for e, r in flawed if r.fault),
        served=Counter((r.served_model, r.served_provider) for _, r in counted if r.served_model),
        service_tiers={r.usage.service_tier for r in readings.values() if r.from_model},
        first_started=min(dates, default=None),
        last_started=max(dates, default=None),
        concurrency=max((e.concurrency for e, _ in counted if not e.is_captured), default=None),
    )
