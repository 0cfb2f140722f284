"""Reading and writing outcomes.jsonl, which an imported recording has instead of cassettes."""

from collections.abc import Iterable, Iterator
from sys import intern

import msgspec

from toolkit.cassette.folder import Folder
from toolkit.cassette.format1 import FlatOutcome, OutcomeLine
from toolkit.cassette.format2 import AnswersLine, StoredAnswer
from toolkit.cassette.lines import RESTORE, encode_line, is_intact
from toolkit.cassette.manifest import OUTCOMES
from toolkit.errors import CheckFailed
from toolkit.protocols.reading import Answer, Reading
from toolkit.scores.outcome import Outcome, Run, shared_flags, total


def encode_outcomes(runs: Iterable[Run]) -> Iterator[bytes]:
    """Yield the lines of outcomes.jsonl."""
    for run in runs:
        for key, outcome in run.outcomes.items():
            line = AnswersLine(
                model=run.model,
                run=run.number,
                key=key,
                answers=[
                    StoredAnswer(a.status, a.choice, a.probabilities, first, a.lone_confidence)
                    for a, first in zip(outcome.answers, outcome.first_right)
                ],
                attempts=outcome.attempts,
                cost_usd=outcome.cost_usd,
                cost_all_usd=outcome.cost_all_usd,
                unpriced_attempts=outcome.unpriced_attempts,
                latency_s=outcome.latency_s,
                latency_all_s=outcome.latency_all_s,
                input_tokens=outcome.input_tokens,
            )
            yield encode_line(line)


def _answer(stored: FlatOutcome | StoredAnswer) -> Answer:
    confidence = stored.confidence if isinstance(stored, StoredAnswer) else None
    choice = stored.choice and intern(stored.choice)
    return Answer(stored.status, choice, stored.probabilities, lone_confidence=confidence)


def _outcome_of(line: OutcomeLine | AnswersLine) -> Outcome:
    """Convert a stored line to an outcome. Format 1 wrote `OutcomeLine`, with one answer."""
    request = line.outcome if isinstance(line, OutcomeLine) else line
    answers = [line.outcome] if isinstance(line, OutcomeLine) else line.answers
    return Outcome(
        answers=tuple(map(_answer, answers)),
        first_right=shared_flags(*[answer.first_attempt_correct for answer in answers]),
        attempts=request.attempts,
        cost_usd=request.cost_usd,
        cost_all_usd=request.cost_all_usd,
        unpriced_attempts=request.unpriced_attempts,
        latency_s=request.latency_s,
        latency_all_s=request.latency_all_s,
        input_tokens=request.input_tokens,
    )


def imported_runs(folder: Folder) -> list[Run]:
    """Read an imported recording's runs, and check each line against its checksum and item."""
    runs: dict[tuple[str, int], Run] = {}
    # Each run takes its keys from here, so that each key is in memory only once.
    asked = {(key := item.key): (key, len(item.questions)) for item in folder.items}
    decoder: msgspec.json.Decoder[OutcomeLine | AnswersLine]
    decoder = msgspec.json.Decoder(OutcomeLine if folder.manifest.format == 1 else AnswersLine)
    for line in folder.lines(OUTCOMES):
        try:
            row = decoder.decode(line.data)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise CheckFailed(f"{line.location}: the line is damaged. {RESTORE}") from None
        outcome = _outcome_of(row)
        key, n_questions = asked.get(row.key.unrotated, (row.key, -1))
        if not is_intact(line.data) or len(outcome.answers) != n_questions:
            raise CheckFailed(f"{line.location}: the outcome of {row.key} was edited. {RESTORE}")
        if not (run := runs.get((row.model, row.run))):
            run = runs[row.model, row.run] = Run(row.model, row.run)
        run.outcomes[row.key if row.key.rotation else key] = outcome

    for run in runs.values():
        outcomes = run.outcomes.values()
        costs = [o.cost_usd if o.cost_all_usd is None else o.cost_all_usd for o in outcomes]
        run.spend_usd, run.unpriced = total(costs), costs.count(None)
        flawed = (o for o in outcomes if any(a.status != "valid" for a in o.answers))
        run.failures.update((*flaw, True) for o in flawed for flaw in Reading(o.answers).flaws)
    if {model for model, _ in runs} != {model.name for model in folder.study.models}:
        raise CheckFailed(f"{folder.path / OUTCOMES}: its models are not the manifest's. {RESTORE}")
    order = {model.name: index for index, model in enumerate(folder.study.models)}
    return sorted(runs.values(), key=lambda run: (order.get(run.model, 0), run.number))
