"""A user's function: System One's request, and a reply that names labels whatever the type."""

import math

from toolkit.protocols import systemone
from toolkit.protocols.answers import (
    labelled_answer,
    match_label,
    most_probable,
    own_label,
    sum_tolerance,
    without_lone_labels,
)
from toolkit.protocols.api import Api
from toolkit.protocols.documents import Document, amount, child
from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import Item, Question
from toolkit.study.schema import Model, Scoring


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if not (given := child(reply, "answers")):
        return None
    return tuple([_answer(child(given, one.name), one, scoring) for one in item.questions])


def _answer(given: Document, question: Question, scoring: Scoring) -> Answer:
    if "probabilities" not in given:
        label = own_label(given.get("label"), question, scoring)
        return labelled_answer(label, None, question, scoring)
    returned = child(given, "probabilities")
    named: dict[str, float] = {}
    for key, value in returned.items():
        option = match_label(own_label(key, question, scoring), question.options, scoring)
        if option is None:  # Such as levels that count from 0, which would all be read one too low.
            return Answer("invalid", cause="the mapping has a key that is no label")
        if (p := amount(value)) is not None:
            named[option] = p
    garbled = len(named) < len(returned)
    absent = [option for option in question.options if option not in named]
    left = round(1 - math.fsum(named.values()), 12)
    if len(absent) == 1 and left > sum_tolerance(len(question.options)):
        named[absent.pop()], left = left, 0  # Such as {"yes": 0.1}.
    top = max(named.values(), default=0)
    if garbled or not top or (absent and left >= top):
        return Answer("invalid", cause="the mapping does not show the most probable label")
    # A classifier has no class for an option that it never saw in training.
    vector = dict.fromkeys(question.options, 0.0) | {k: p for k, p in named.items() if p}
    answer = labelled_answer(most_probable(vector), vector, question, scoring)
    strict = scoring.unusable_probabilities == "wrong"
    return without_lone_labels((answer,))[0] if strict else answer


API = Api(systemone.request, read, keys=("revision", "function"), probabilities_optional=True)
