"""Turning labels and probability vectors into answers, alike for every API and for imports."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import NO, YES, Options, Question
from toolkit.study.schema import Scoring

REFUSED = Answer("refused", cause="the model refused")
UNUSABLE = Answer("invalid", cause="the probabilities are unusable")
_YES_NO_BY_BOOLEAN = {"true": YES, "false": NO, "1": YES, "0": NO}
_ENCLOSING_PAIRS = {
    "**",
    "__",
    "``",
    "$$",
    '""',
    "''",
    "()",
    "[]",
    "{}",
    "<>",
    "\u201c\u201d",
    "\u2018\u2019",
}
_MAX_MARKS_REMOVED = 20
_CLOSING_PUNCTUATION = re.compile(r"([.,:;\u3002]|\D!|^\w+\))$")
"""Matches the last mark of `B.`, `yes!` and `B)`. After a digit, `!` may be a factorial."""


def choice_answer(
    label: object, vector: object, options: Options, scoring: Scoring, *, stated: bool = False
) -> Answer:
    """Return the answer to a choice. `stated` marks probabilities that an LLM wrote out."""
    rescale = stated or scoring.probabilities == "rescaled"
    probabilities = usable_vector(vector, options, rescale=rescale)
    if probabilities and scoring.answer == "most-probable":
        return Answer("valid", most_probable(probabilities), probabilities)
    if (matched := match_label(label, options, scoring)) is None:
        return Answer("invalid", cause="the label is not an option")
    return Answer("valid", matched, probabilities)


def yes_no_answer(p_yes: Any) -> Answer:
    """Return the answer to a yes/no question, from the probability of yes."""
    if type(p_yes) not in (int, float) or not 0 <= p_yes <= 1:
        return Answer("invalid", cause="no probability from 0 to 1")
    # In binary, 1 - 0.07 is not 0.93, which would split a tie.
    p_no = float(1 - Decimal(repr(p_yes)))
    return Answer("valid", YES if p_yes >= 0.5 else NO, {YES: float(p_yes), NO: p_no})


def score_answer(
    vector: object, mean: Any, options: Options, scoring: Scoring, *, stated: bool = False
) -> Answer:
    """Return the most probable level or, without a usable vector, the one nearest the mean.

    The vector's keys and the mean both count levels from 0.
    """
    labels = {str(index): label for index, label in enumerate(options)}
    rescale = stated or scoring.probabilities == "rescaled"
    if by_index := usable_vector(vector, dict.fromkeys(labels), rescale=rescale):
        probabilities = {labels[index]: p for index, p in by_index.items()}
        return Answer("valid", most_probable(probabilities), probabilities)
    if type(mean) not in (int, float) or not 0 <= mean <= len(options) - 1:
        return Answer("invalid", cause="no score within the levels")
    return Answer("valid", labels[str(math.ceil(mean - 0.5))])


def labelled_answer(
    label: object, vector: object, question: Question, scoring: Scoring, *, stated: bool = False
) -> Answer:
    """Return the answer in a reply that names a label, whatever the question's type."""
    if question.traits.has_levels:
        scoring = replace(scoring, answer="most-probable")
        label = f"{label:g}" if isinstance(label, float) and scoring.parse == "lenient" else label
    return choice_answer(label, vector, question.options, scoring, stated=stated)


def normalised_label(value: object, question: Question, scoring: Scoring) -> object:
    """Convert a number or a boolean to the label that it stands for, and leave all else alone.

    A user's own schema or function may give a label in either form.
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).lower() if isinstance(value, int) else value
    if match_label(text, question.options, scoring):
        return text
    boolean = match_label(text, dict.fromkeys(_YES_NO_BY_BOOLEAN), scoring)
    return _YES_NO_BY_BOOLEAN[boolean] if boolean and {*question.options} == {YES, NO} else value


def invalid_without_probabilities(answers: Answers) -> Answers:
    """Make each answer without probabilities invalid, for `unusable_probabilities = "wrong"`."""
    return tuple([UNUSABLE if a.choice and not a.probabilities else a for a in answers])


def most_probable(probabilities: dict[str, float]) -> str:
    """Return the option with the highest probability. Ties go to the first option."""
    return max(probabilities, key=probabilities.__getitem__)


def match_label(label: object, options: Options, scoring: Scoring) -> str | None:
    """Return the one option that `label` names in full. A prefix or a guess is never a match."""
    if isinstance(label, str) and label in options:
        return label
    if scoring.parse == "strict" or not isinstance(label, str | int):
        return None
    text = (YES if label else NO) if isinstance(label, bool) else str(label)
    for form in _without_marks(text):
        for ending in ("", "."):  # An option may be a sentence, whose full stop the model drops.
            wanted = form.casefold() + ending
            if matches := [option for option in options if option.strip().casefold() == wanted]:
                return matches[0] if len(matches) == 1 else None
    return None


def _without_marks(text: str) -> Iterator[str]:
    """Yield the text, then what is left as each pair around it or closing mark is removed.

    Any other mark may carry meaning, as in `>5`, `.5`, `$5` or `A*`.
    """
    for _ in range(_MAX_MARKS_REMOVED):
        if not (text := text.strip()):
            return
        yield text
        if text[0] + text[-1] in _ENCLOSING_PAIRS:
            text = text[1:-1]
        elif _CLOSING_PUNCTUATION.search(text):
            text = text[:-1]
        else:
            return


def usable_vector(vector: object, options: Options, *, rescale: bool) -> dict[str, float] | None:
    """Return a probability for each option, in the options' order, or None if it is unusable."""
    if not isinstance(vector, dict) or vector.keys() != options.keys():
        return None
    highest = 1e15 if rescale else 1
    usable = {}
    for option in options:
        value = vector[option]
        if type(value) not in (float, int) or not 0 <= value <= highest:
            return None
        usable[option] = float(value)
    total = math.fsum(usable.values())
    # The gap is rounded, so that 0.49 + 0.49 is exactly 0.02 short.
    gap = 0.0 if total == 1 else round(abs(total - 1), 9)
    if not gap:
        return usable
    if not rescale:
        return usable if gap <= sum_tolerance(len(options)) else None
    if not total:
        return None
    return {option: round(p / total, 12) for option, p in usable.items()}


def sum_tolerance(option_count: int) -> float:
    """Return how far a vector's sum may be from 1.

    Rounding to two decimals can move the sum by 0.005 for each option.
    """
    return min(max(20, 5 * option_count), 250) / 1000
