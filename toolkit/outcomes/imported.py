"""outcomes.jsonl, which an imported recording has in place of cassettes."""

from collections.abc import Iterable

import msgspec

from toolkit.cassette.folder import Folder
from toolkit.cassette.format1 import FlatOutcome, OutcomeLine
from toolkit.cassette.lines import RESTORE, encode_line, is_intact
from toolkit.cassette.manifest import OUTCOMES
from toolkit.errors import CheckFailed
from toolkit.outcomes.outcome import Outcome, Run, total
from toolkit.protocols.reading import Answer, Reading

_OF_THE_REQUEST = set(Outcome.__struct_fields__) & set(FlatOutcome.__struct_fields__)


def encode_outcomes(runs: Iterable[Run]) -> bytes:
    return b"".join(
        encode_line(OutcomeLine(run.model, run.number, key, _flat(outcome)))
        for run in runs
        for key, outcome in run.outcomes.items()
    )


def _flat(outcome: Outcome) -> FlatOutcome:
    [answer], [first_right] = outcome.answers, outcome.first_right
    return FlatOutcome(
        status=answer.status,
        choice=answer.choice,
        probabilities=answer.probabilities,
        first_attempt_correct=first_right,
        **{name: getattr(outcome, name) for name in _OF_THE_REQUEST},
    )


def _lifted(flat: FlatOutcome) -> Outcome:
    return Outcome(
        answers=(Answer(flat.status, flat.choice, flat.probabilities),),
        first_right=(flat.first_attempt_correct,),
        **{name: getattr(flat, name) for name in _OF_THE_REQUEST},
    )


def imported_runs(folder: Folder) -> list[Run]:
    runs: dict[tuple[str, int], Run] = {}
    known = {item.key for item in folder.items}
    for place, line in enumerate(folder.read(OUTCOMES).splitlines(), 1):
        where = f"{folder.path / OUTCOMES}, line {place}"
        try:
            row = msgspec.json.decode(line, type=OutcomeLine)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise CheckFailed(f"{where}: the line is damaged. {RESTORE}") from None
        if not is_intact(line) or row.key._replace(rotation=0) not in known:
            raise CheckFailed(f"{where}: the outcome of {row.key} was edited. {RESTORE}")
        if (row.model, row.run) not in runs:
            runs[row.model, row.run] = Run(row.model, row.run)
        runs[row.model, row.run].outcomes[row.key] = _lifted(row.outcome)

    for run in runs.values():
        outcomes = run.outcomes.values()
        costs = [o.cost_usd if o.cost_all_usd is None else o.cost_all_usd for o in outcomes]
        run.spend_usd, run.unpriced = total(costs), costs.count(None)
        flaws = (Reading(outcome.answers).flaw for outcome in outcomes)
        run.failures.update((flaw.status, "", True) for flaw in flaws if flaw)
    if {model for model, _ in runs} != {model.name for model in folder.study.models}:
        raise CheckFailed(f"{folder.path / OUTCOMES}: its models are not the manifest's. {RESTORE}")
    order = {model.name: place for place, model in enumerate(folder.study.models)}
    return sorted(runs.values(), key=lambda run: (order.get(run.model, 0), run.number))
