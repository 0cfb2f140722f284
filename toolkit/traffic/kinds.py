"""Sorting a log's calls into kinds, each of which asks one model for the same decision."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from toolkit.tasks.labels import label_key
from toolkit.traffic.calls import CapturedCall
from toolkit.traffic.labels import common_answers
from toolkit.traffic.schemas import Fields

MIN_SHARE = 0.05
"""A kind with fewer of the calls is too rare to study, and may well be one user's own."""


class Kind(NamedTuple):
    """The calls that ask one model for the same decision."""

    calls: list[CapturedCall]
    fields: Fields
    """For chat: the labels, which are empty if nothing shows them."""
    peers: list[CapturedCall]
    """These calls and those that differ from them only in their instructions and labels."""

    @property
    def has_labels(self) -> bool:
        return bool(self.fields or self.calls[0].questions)


def find_kinds(calls: Sequence[CapturedCall]) -> list[Kind]:
    """Return the kinds, the commonest first."""
    kinds = []
    for related in grouped(calls, lambda call: (address(call), *call.questions, *call.fields)):
        if related[0].fields or related[0].questions:
            parts = [(alike, alike[0].fields) for alike in grouped(related, _declared_labels)]
        else:
            parts = [(group, common_answers(group)) for group in _group_by_answers(related)]
        # A prompt that only writes prose is no peer of one that decides.
        peers = [call for group, fields in parts if fields for call in group] or related
        kinds += [Kind(group, fields, peers) for group, fields in parts]
    return sorted(kinds, key=lambda kind: -len(kind.calls))


def grouped(
    calls: Iterable[CapturedCall], key: Callable[[CapturedCall], Hashable]
) -> list[list[CapturedCall]]:
    groups: dict[Hashable, list[CapturedCall]] = {}
    for call in calls:
        groups.setdefault(key(call), []).append(call)
    return list(groups.values())


def address(call: CapturedCall) -> Hashable:
    return call.baseline.service, call.baseline.url, call.baseline.model


def _declared_labels(call: CapturedCall) -> Hashable:
    return *(
        (question.type, *(question.options or ())) for question in call.questions.values()
    ), *call.fields.values()


def _group_by_answers(calls: list[CapturedCall]) -> list[list[CapturedCall]]:
    """Group calls by their common system message, and merge groups that get the same answers."""
    uses = Counter(call.system for call in calls)
    min_uses = max(2, MIN_SHARE * len(calls))
    systems = [call.system if uses[call.system] >= min_uses else None for call in calls]
    answers: dict[str | None, Counter[Hashable]] = {system: Counter() for system in systems}
    for system, call in zip(systems, calls):
        pairs: list[Hashable] = [(path, label_key(text)) for path, text in call.answers.items()]
        answers[system].update(pairs if call.entry.reply else [None])
    sizes = Counter(systems)
    group = {system: number for number, system in enumerate(answers)}
    for system_a, system_b in permutations(answers, 2):
        shared = sum(n for answer, n in answers[system_a].items() if answer in answers[system_b])
        if shared >= sizes[system_a] / 2:
            kept, merged = group[system_a], group[system_b]
            group = {system: kept if n == merged else n for system, n in group.items()}
    return grouped(calls, lambda call: group[call.system if call.system in group else None])
