"""The outcomes of a model whose answers came with the items."""

from collections.abc import Iterable

from toolkit.outcomes.outcome import Outcome, Run, total
from toolkit.protocols.answers import choice_answer
from toolkit.protocols.reading import Answer, Reading
from toolkit.study.item import GivenAnswer, Item, Question
from toolkit.study.schema import Model, Scoring


def answered_run(model: Model, items: Iterable[Item], scoring: Scoring) -> Run:
    run = Run(model.name, 1)
    for item in items:
        given = item.answered[model.name]
        answers = tuple(_answer(*pair, scoring) for pair in zip(given.answers, item.questions))
        cost = given.cost_usd
        if cost is None and model.price:
            cost = model.price.request
        run.outcomes[item.key] = Outcome(
            answers=answers,
            first_right=(None,) * len(answers),
            cost_usd=cost,
            latency_s=given.latency_s,
        )
        run.failures.update((*flaw, True) for flaw in Reading(answers).flaws)
    costs = [outcome.cost_usd for outcome in run.outcomes.values()]
    run.spend_usd, run.unpriced = total(costs), costs.count(None)
    return run


def _answer(given: GivenAnswer, question: Question, scoring: Scoring) -> Answer:
    if given.is_empty:  # Nothing shows whose fault it is, and a baseline's must not help a rival.
        return Answer("provider_error", cause="its cell is empty")
    if given.choice and given.confidence is not None:
        return Answer("valid", given.choice, lone_confidence=given.confidence)
    return choice_answer(given.choice, given.probabilities, question.options, scoring)
