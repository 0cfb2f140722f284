"""Rebuilding a recording's runs, and checking each stored request against a rebuilt one."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct, msgpack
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


class _Call(Struct, frozen=True, gc=False):
    """An exchange, with the reading of its reply and its cost."""

    exchange: Exchange
    key: Key
    reading: Reading
    cost_usd: float | None


def _replay_run(
    folder: Folder, model: Model, number: int, request_for: Callable[[Key], bytes]
) -> Run:
    """Read one cassette into a run. Raise if an exchange is missing, extra or edited."""
    cassette, run = folder.cassette(model, number), Run(model.name, number)
    calls = _read_calls(folder, cassette, model)
    counted = [call for call in calls if call.exchange.number not in cassette.voided]
    attempts_by_key: dict[Key, list[_Call]] = {}
    for call in counted:
        attempts_by_key.setdefault(call.key, []).append(call)

    needs_evidence = _errors_need_evidence(folder)
    for key, attempts in attempts_by_key.items():
        if problem := _first_problem(folder, model, request_for(key), attempts):
            raise CheckFailed(f"{cassette.path}: for {key}, {problem}. {RESTORE}")
        last = attempts[-1].exchange
        is_error = attempts[-1].reading.fault is not None
        is_unproven = is_error and needs_evidence and last.number not in cassette.upheld
        if last.final and not is_unproven:
            outcome = _outcome(folder.asked[key], attempts)
            run.outcomes[key] = _averaged_over_repeats(outcome, last, folder, model)
    run.missing = len(folder.asked) - len(run.outcomes)
    if folder.manifest.seal and run.missing:
        missing = next(key for key in folder.asked if key not in run.outcomes)
        raise CheckFailed(f"{cassette.path}: the exchange for {missing} is missing. {RESTORE}")
    _add_totals(run, cassette, calls, counted)
    return run


def _errors_need_evidence(folder: Folder) -> bool:
    """Return whether a provider error counts as an outcome only once the cassette upholds it."""
    rules = folder.manifest.rules
    # Earlier rules may have sealed the same reply as another kind of failure, with no evidence.
    sealed_earlier = folder.manifest.seal and rules != RULES
    return not (sealed_earlier or UNCHECKED_PROVIDER_ERRORS.applies_to(rules))


def _read_calls(folder: Folder, cassette: Cassette, model: Model) -> list[_Call]:
    """Read and price each exchange's reply."""
    asked, scoring, price = folder.asked, folder.study.scoring, folder.manifest.price_of(model)
    calls = []
    for exchange in cassette.exchanges:
        item = asked.get(key := exchange.key)
        if item is None and exchange.number not in cassette.voided:
            raise CheckFailed(
                f"{cassette.path}: it has an exchange for {key}, which "
                f"{folder.path / ITEMS} lacks. {RESTORE}"
            )
        # A voided exchange may outlive its item, and only its cost matters.
        reading = read_reply(exchange, item or folder.items[0], model, scoring)
        calls.append(_Call(exchange, key, reading, cost_usd(reading, price, exchange.started)))
    return calls


def _first_problem(
    folder: Folder, model: Model, request: bytes, attempts: Sequence[_Call]
) -> str | None:
    """Describe the first of an item's attempts that `record` would not have written, if any."""
    # Earlier rules may have retried other replies, so their retries can't be checked.
    same_rules = folder.manifest.rules == RULES
    for attempt, call in enumerate(attempts, 1):
        exchange = call.exchange
        if exchange.attempt > attempt:
            problem = "is missing"
        elif exchange.attempt < attempt or (attempt > 1 and attempts[attempt - 2].exchange.final):
            problem = "is extra"
        elif exchange.url != model.url or folder.blobs.join(exchange.request) != request:
            problem = f"is not the request that the manifest and {ITEMS} give"
        elif same_rules and exchange.final != (
            exchange.is_captured or is_final(call.reading, attempt, folder.study.record)
        ):
            problem = "does not follow the retry rule"
        else:
            continue
        return f"attempt {attempt} {problem}"
    return None


def _outcome(item: Item, attempts: Sequence[_Call]) -> Outcome:
    """Combine an item's attempts into its outcome."""
    *earlier_calls, last = attempts
    cost_all, unpriced = last.cost_usd, int(last.cost_usd is None)
    duration_us, stalled = last.exchange.duration_us, last.exchange.stalled
    for earlier in earlier_calls:
        cost_all = total([cost_all, earlier.cost_usd])
        unpriced += earlier.cost_usd is None and may_be_billed(earlier.reading)
        duration_us += earlier.exchange.duration_us
        stalled |= earlier.exchange.stalled
    answers = last.reading.answers(len(item.questions))
    first_answers = attempts[0].reading.answers(len(answers)) if earlier_calls else answers
    is_swapped = item.swapped and item.rotation
    return Outcome(
        answers=tuple(map(_unswapped, answers, item.questions)) if is_swapped else answers,
        first_right=tuple([q.is_right(a.choice) for q, a in zip(item.questions, first_answers)]),
        attempts=len(attempts),
        cost_usd=last.cost_usd,
        cost_all_usd=cost_all,
        unpriced_attempts=unpriced,
        latency_s=None if last.exchange.stalled else last.exchange.duration_us / 1e6,
        latency_all_s=None if stalled else duration_us / 1e6,
        input_tokens=last.reading.usage.input_tokens,
    )


def _averaged_over_repeats(
    outcome: Outcome, exchange: Exchange, folder: Folder, model: Model
) -> Outcome:
    """Give a captured exchange the mean cost and latency of all the calls that it stands for."""
    if not exchange.repeats:
        return outcome
    sent = [exchange, *(replace(exchange, **asdict(repeat)) for repeat in exchange.repeats)]
    item, price = folder.asked[exchange.key], folder.manifest.price_of(model)
    readings = [read_reply(each, item, model, folder.study.scoring) for each in sent]
    cost = _mean(cost_usd(reading, price, each.started) for reading, each in zip(readings, sent))
    tokens = _mean(reading.usage.input_tokens for reading in readings)
    latencies = tuple(sorted(each.duration_us / 1e6 for each in sent if not each.stalled))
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


def _add_totals(run: Run, cassette: Cassette, calls: list[_Call], counted: list[_Call]) -> None:
    """Fill in the run's spend, failures and traffic. Voided exchanges add only to the spend."""
    without_cost = [call for call in calls if call.cost_usd is None]
    run.spend_usd = total([call.cost_usd for call in calls])
    run.unpriced = sum(may_be_billed(call.reading) for call in without_cost)
    flawed = [call for call in counted if call.reading.flaw]
    run.failures.update(
        (*flaw, call.exchange.final and call.key in run.outcomes)
        for call in flawed
        for flaw in call.reading.flaws
    )
    errors = [call.exchange.number for call in flawed if call.reading.fault]
    exchanges, readings = [c.exchange for c in counted], [c.reading for c in counted]
    reused = [exchange for exchange in exchanges if exchange.reused_from is not None]
    billed = len([call for call in calls if call.reading.usage.billed_usd is not None])
    repeats = [repeat.started for exchange in reused for repeat in exchange.repeats or ()]
    dates = list(filter(None, [exchange.started for exchange in exchanges] + repeats))
    run.traffic = Traffic(
        exchanges=len(calls),
        voided=len(calls) - len(counted),
        reused=len(reused),
        captured=sum(exchange.is_captured for exchange in reused),
        billed=billed,
        estimated=len(calls) - len(without_cost) - billed,
        accepted=sum(cassette.upheld.get(number, SHOWN) != SHOWN for number in errors),
        served=Counter([(r.served_model, r.served_provider) for r in readings if r.served_model]),
        service_tiers={c.reading.usage.service_tier for c in calls if c.reading.from_model},
        first_started=min(dates, default=None),
        last_started=max(dates, default=None),
        concurrency=max({e.concurrency for e in exchanges if not e.is_captured}, default=None),
    )
