"""The labels of calls that declare none, from the small set of answers that they commonly get."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice

from toolkit.protocols.written import NULL
from toolkit.tasks.labels import label_key, usual_spellings
from toolkit.traffic.calls import CapturedCall, transcript
from toolkit.traffic.schemas import MAX_FIELDS, Fields
from toolkit.traffic.sharing import MIN_SOURCES, NEARLY_ALL

MAX_LABELS = 100
MIN_COVERED_SHARE = 0.8
"""Of the replies, so many must give one of a field's labels."""
_SAMPLED_CALLS = 50
_ADDRESS_OR_NUMBER = re.compile(r"@|://|\d[\d ()-]{4}\d")


def common_answers(calls: Sequence[CapturedCall], sources: Sequence[Hashable]) -> Fields:
    """Return the labels of each field that is a decision."""
    by_path: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, call in enumerate(calls):
        for path, answer in call.answers.items():
            by_path[path][label_key(answer)].append(place)
    sample = [calls[place] for place in _one_for_each_source(range(len(calls)), sources)]
    prompts = [f"{call.system}\n{transcript(call.turns)}".casefold() for call in sample]

    def is_label(key: str, places: list[int]) -> bool:
        """It is named in nearly every request, or is common and not copied from the text."""
        named = sum(_holds(prompt, key) for prompt in prompts)
        if named >= max(MIN_SOURCES, NEARLY_ALL * len(prompts)):
            return True
        own = [calls[place] for place in _one_for_each_source(places, sources)]
        copied = sum(_holds(f"{c.system}\n{transcript(c.turns)}".casefold(), key) for c in own)
        is_common = len(own) >= MIN_SOURCES and copied < NEARLY_ALL * len(own)
        return is_common and not _ADDRESS_OR_NUMBER.search(key)

    fields: Fields = {}
    for path, answers in by_path.items():
        least = MIN_COVERED_SHARE * len(calls)
        commonest = sorted(answers, key=lambda key: -len(answers[key]))[:MAX_LABELS]
        if sum(len(answers[key]) for key in commonest) < least:
            continue
        keys = [key for key in commonest if key == NULL or is_label(key, answers[key])]
        covered = [place for key in keys for place in answers[key]]
        if len({*keys} - {NULL}) > 1 and len(covered) >= least:
            spellings = usual_spellings(calls[place].answers[path] for place in covered)
            fields[path] = tuple(sorted({*spellings.values()}))
    return dict(islice(fields.items(), MAX_FIELDS))


def unlisted_answers(calls: Sequence[CapturedCall], fields: Fields) -> Counter[str]:
    """Count the answers that are none of their field's labels."""
    keys = {path: {*map(label_key, labels)} for path, labels in fields.items()}
    return Counter(
        call.answers[path]
        for call in calls
        for path in fields
        if path in call.answers and label_key(call.answers[path]) not in keys[path]
    )


def _one_for_each_source(places: Sequence[int], sources: Sequence[Hashable]) -> list[int]:
    """Return a few of the places, spread evenly, of which no two have the same source."""
    distinct = list({sources[place]: place for place in places}.values())
    return distinct[:: 1 + len(distinct) // _SAMPLED_CALLS]


def _holds(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", text))
