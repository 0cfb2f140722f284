"""Outcomes of a `column` model, whose answers are already in the task file."""

from collections.abc import Iterable

from toolkit.protocols.answers import choice_answer
from toolkit.protocols.reading import Answer, Reading
from toolkit.scores.outcome import Outcome, Run, total
from toolkit.study.item import GivenAnswer, Item, Question
from toolkit.study.schema import Model, Scoring


def answered_run(model: Model, items: Iterable[Item], scoring: Scoring) -> Run:
    """Return the run that the task file's answers make. No request stands behind it."""
    run = Run(model.name, 1)
    for item in items:
        from_file = item.answered[model.name]
        answers = tuple(_answer(*pair, scoring) for pair in zip(from_file.answers, item.questions))
        cost = from_file.cost_usd
        if cost is None and model.price:
            cost = model.price.request
        run.outcomes[item.key] = Outcome(
            answers=answers,
            first_right=(None,) * len(answers),
            cost_usd=cost,
            latency_s=from_file.latency_s,
        )
        run.failures.update((*flaw, True) for flaw in Reading(answers).flaws)
    costs = [outcome.cost_usd for outcome in run.outcomes.values()]
    run.spend_usd, run.unpriced = total(costs), costs.count(None)
    return run


def _answer(from_file: GivenAnswer, question: Question, scoring: Scoring) -> Answer:
    # Nothing shows whose fault an empty cell is, and a baseline's gap must not help another model.
    if from_file.is_empty:
        return Answer("provider_error", cause="its cell is empty")
    if from_file.choice and from_file.confidence is not None:
        return Answer("valid", from_file.choice, lone_confidence=from_file.confidence)
    return choice_answer(from_file.choice, from_file.probabilities, question.options, scoring)
