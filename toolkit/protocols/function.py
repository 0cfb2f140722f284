"""The API of a user's function: System One's request, and a reply that always names labels."""

import math

from toolkit.protocols import systemone
from toolkit.protocols.answers import (
    invalid_without_probabilities,
    labelled_answer,
    match_label,
    most_probable,
    normalised_label,
    sum_tolerance,
)
from toolkit.protocols.api import Api
from toolkit.protocols.documents import Document, amount, child
from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import Item, Question
from toolkit.study.schema import Model, Scoring


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if not (answers := child(reply, "answers")):
        return None
    return tuple(
        [_answer(child(answers, question.name), question, scoring) for question in item.questions]
    )


def _answer(answer_json: Document, question: Question, scoring: Scoring) -> Answer:
    """Read what the function returned for one question: a label, or probabilities by label."""
    if "probabilities" not in answer_json:
        label = normalised_label(answer_json.get("label"), question, scoring)
        return labelled_answer(label, None, question, scoring)
    returned = child(answer_json, "probabilities")
    by_option: dict[str, float] = {}
    for key, value in returned.items():
        option = match_label(normalised_label(key, question, scoring), question.options, scoring)
        if option is None:  # Otherwise levels that count from 0 would all be read one too low.
            return Answer("invalid", cause="the mapping has a key that is no label")
        if (p := amount(value)) is not None:
            by_option[option] = p
    has_bad_values = len(by_option) < len(returned)
    absent = [option for option in question.options if option not in by_option]
    remainder = round(1 - math.fsum(by_option.values()), 12)
    if len(absent) == 1 and remainder > sum_tolerance(len(question.options)):
        # The one absent option gets the remainder, as no does in {"yes": 0.1}.
        by_option[absent.pop()], remainder = remainder, 0
    highest = max(by_option.values(), default=0)
    if has_bad_values or not highest or (absent and remainder >= highest):
        return Answer("invalid", cause="the mapping does not show the most probable label")
    # A classifier has no class for an option that it never saw in training.
    vector = dict.fromkeys(question.options, 0.0) | {k: p for k, p in by_option.items() if p}
    answer = labelled_answer(most_probable(vector), vector, question, scoring)
    strict = scoring.unusable_probabilities == "wrong"
    return invalid_without_probabilities((answer,))[0] if strict else answer


API = Api(systemone.request, read, keys=("revision", "function"), probabilities_optional=True)
