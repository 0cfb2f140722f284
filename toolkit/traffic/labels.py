"""The labels of calls that declare none, from the small set of answers that they commonly get."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

from toolkit.protocols.written import NULL
from toolkit.tasks.labels import as_yes_no, label_key, usual_spellings
from toolkit.traffic.calls import CapturedCall, transcript
from toolkit.traffic.schemas import MAX_FIELDS, WHOLE_REPLY, Fields
from toolkit.traffic.sharing import MIN_SOURCES, NEARLY_ALL

MAX_LABELS = 100
MIN_COVERED_SHARE = 0.8
"""The share of the replies that must give one of a field's labels."""
MAX_COPIED_SHARE = 0.5
"""An answer is copied from users' text if this share of its requests hold a word of it."""
_SAMPLED_CALLS = 50
_ADDRESS_OR_NUMBER = re.compile(r"@|://|\d[\d ()-]{4}\d")
_ACCENT = re.compile("[\u0300-\u036f]")

_ByAnswer = dict[str, list[CapturedCall]]
"""The calls that got each answer in one field, by its `label_key`."""


def common_answers(calls: Sequence[CapturedCall]) -> Fields:
    """Return the labels of each field that is a decision."""
    requests = _sample_requests(calls)

    @cache
    def is_in_nearly_all(words: str) -> bool:
        naming = sum(_has_word(request, words) for request in requests)
        return naming >= max(MIN_SOURCES, NEARLY_ALL * len(requests))

    def is_label(key: str, calls_with_answer: list[CapturedCall]) -> bool:
        """Return whether nearly every request names the answer, or it is common and not copied."""
        if key == NULL or is_in_nearly_all(_fold(key)):
            return True
        if len(
            samples := _sample_requests(calls_with_answer)
        ) < MIN_SOURCES or _ADDRESS_OR_NUMBER.search(key):
            return False
        words = [word for word in re.findall(r"[^\W_]+", _fold(key)) if not is_in_nearly_all(word)]
        copied = sum(any(_has_word(request, word) for word in words) for request in samples)
        return bool(as_yes_no(key)) or copied < MAX_COPIED_SHARE * len(samples)

    return dict(islice(_small_sets(calls, is_label), MAX_FIELDS))


def likeliest_field(calls: Sequence[CapturedCall]) -> tuple[str, tuple[str, ...]]:
    """Return the field with the smallest set of answers, which only the user can call labels."""
    fields = _small_sets(calls, lambda *_: True)
    return min(fields, key=lambda field: len(field[1]), default=(WHOLE_REPLY, ()))


def _small_sets(
    calls: Sequence[CapturedCall], is_label: Callable[[str, list[CapturedCall]], bool]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the path and the labels of each field in which most replies give a label."""
    by_path: dict[str, _ByAnswer] = defaultdict(lambda: defaultdict(list))
    for call in calls:
        for path, answer in call.answers.items():
            by_path[path][label_key(answer)].append(call)
    min_covered = MIN_COVERED_SHARE * len(calls)
    for path, answers in by_path.items():
        commonest = sorted(answers, key=lambda key: -len(answers[key]))[:MAX_LABELS]
        if sum(len(answers[key]) for key in commonest) < min_covered:
            continue
        keys = [key for key in commonest if is_label(key, answers[key])]
        covered = [call.answers[path] for key in keys for call in answers[key]]
        if len({*keys} - {NULL}) > 1 and len(covered) >= min_covered:
            yield path, tuple(sorted({*usual_spellings(covered).values()}))


def unlisted_answers(calls: Sequence[CapturedCall], fields: Fields) -> Counter[str]:
    """Count the answers that are none of their field's labels."""
    keys = {path: {*map(label_key, labels)} for path, labels in fields.items()}
    return Counter(
        call.answers[path]
        for call in calls
        for path in fields
        if path in call.answers and label_key(call.answers[path]) not in keys[path]
    )


def _sample_requests(calls: Sequence[CapturedCall]) -> list[str]:
    """Return the words of a few calls, spread evenly, of which no two have the same source."""
    distinct = list({call.source: call for call in calls}.values())
    sample = distinct[:: 1 + len(distinct) // _SAMPLED_CALLS]
    return [_fold(f"{call.system}\n{transcript(call.turns)}") for call in sample]


def _fold(text: str) -> str:
    """Return the text in lower case, without accents."""
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", text))
