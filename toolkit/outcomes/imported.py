"""outcomes.jsonl, which an imported recording has in place of cassettes."""

from collections.abc import Iterable

import msgspec

from toolkit.cassette.folder import Folder
from toolkit.cassette.format1 import FlatOutcome, OutcomeLine
from toolkit.cassette.format2 import AnswersLine, StoredAnswer
from toolkit.cassette.lines import RESTORE, encode_line, is_intact
from toolkit.cassette.manifest import OUTCOMES
from toolkit.errors import CheckFailed
from toolkit.outcomes.outcome import Outcome, Run, total
from toolkit.protocols.reading import Answer, Reading

_OF_THE_REQUEST = set(Outcome.__struct_fields__) & set(FlatOutcome.__struct_fields__)


def encode_outcomes(runs: Iterable[Run]) -> bytes:
    return b"".join(
        encode_line(
            AnswersLine(
                model=run.model,
                run=run.number,
                key=key,
                answers=[
                    StoredAnswer(a.status, a.choice, a.probabilities, first, a.lone_confidence)
                    for a, first in zip(outcome.answers, outcome.first_right)
                ],
                **{name: getattr(outcome, name) for name in _OF_THE_REQUEST},
            )
        )
        for run in runs
        for key, outcome in run.outcomes.items()
    )


def _answer(stored: FlatOutcome | StoredAnswer) -> Answer:
    lone = stored.confidence if isinstance(stored, StoredAnswer) else None
    return Answer(stored.status, stored.choice, stored.probabilities, lone_confidence=lone)


def _lifted(line: OutcomeLine | AnswersLine) -> Outcome:
    request = line.outcome if isinstance(line, OutcomeLine) else line
    answers = [line.outcome] if isinstance(line, OutcomeLine) else line.answers
    return Outcome(
        answers=tuple(map(_answer, answers)),
        first_right=tuple(one.first_attempt_correct for one in answers),
        **{name: getattr(request, name) for name in _OF_THE_REQUEST},
    )


def imported_runs(folder: Folder) -> list[Run]:
    runs: dict[tuple[str, int], Run] = {}
    questions = {item.key: len(item.questions) for item in folder.items}
    first, later = msgspec.json.Decoder(OutcomeLine), msgspec.json.Decoder(AnswersLine)
    for place, line in enumerate(folder.read(OUTCOMES).splitlines(), 1):
        where = f"{folder.path / OUTCOMES}, line {place}"
        try:
            row = first.decode(line) if folder.manifest.format == 1 else later.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise CheckFailed(f"{where}: the line is damaged. {RESTORE}") from None
        outcome = _lifted(row)
        asked = questions.get(row.key._replace(rotation=0))
        if not is_intact(line) or len(outcome.answers) != asked:
            raise CheckFailed(f"{where}: the outcome of {row.key} was edited. {RESTORE}")
        if (row.model, row.run) not in runs:
            runs[row.model, row.run] = Run(row.model, row.run)
        runs[row.model, row.run].outcomes[row.key] = outcome

    for run in runs.values():
        outcomes = run.outcomes.values()
        costs = [o.cost_usd if o.cost_all_usd is None else o.cost_all_usd for o in outcomes]
        run.spend_usd, run.unpriced = total(costs), costs.count(None)
        run.failures.update((*flaw, True) for o in outcomes for flaw in Reading(o.answers).flaws)
    if {model for model, _ in runs} != {model.name for model in folder.study.models}:
        raise CheckFailed(f"{folder.path / OUTCOMES}: its models are not the manifest's. {RESTORE}")
    order = {model.name: place for place, model in enumerate(folder.study.models)}
    return sorted(runs.values(), key=lambda run: (order.get(run.model, 0), run.number))
