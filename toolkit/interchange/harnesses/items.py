"""The items that harnesses' samples imply, with one set of labels for all files."""

import re
from typing import NamedTuple

from toolkit.errors import BadInput, excerpt, listed
from toolkit.interchange.harnesses.records import storable
from toolkit.interchange.harnesses.sample import LoggedItem, no_choice
from toolkit.interchange.options import (
    Declared,
    declared_options,
    how_to_list,
    implied_by,
    mostly_unique,
)
from toolkit.study.item import Item, Options, Question, State, type_from_options
from toolkit.study.question_types import QuestionType
from toolkit.tasks.labels import find_label, label_key
from toolkit.tasks.options import MAX_OPTIONS


class Asked(NamedTuple):
    sample: LoggedItem
    item: Item
    labels: dict[str, str]
    """The item's labels, by those that the sample uses."""


def asked_in(samples: list[LoggedItem], declared: Declared) -> list[Asked]:
    """For the samples of one task set."""
    firsts: dict[str, LoggedItem] = {}
    for sample in samples:
        first = firsts.setdefault(sample.item_id, sample)
        if (sample.identity, _texts(sample)) != (first.identity, _texts(first)):
            raise _another_item(sample, first)
    shared = _shared_options(list(firsts.values()), declared)
    if declared and declared.traits.has_levels and list(shared) != declared_options(declared):
        raise BadInput(
            f"{samples[0].file}: the levels of this score, or their order, are unclear. Give them, "
            "lowest first, as the task set's options."
        )
    unlisted = {label: label for label in shared}
    items: dict[str, Item] = {}
    asked = []
    for sample in samples:
        first = firsts[sample.item_id]
        labels = _labels(sample, first, shared) if sample.options else unlisted
        if (own := find_label(storable(sample.gold), labels)) is None:
            raise BadInput(
                f"{sample.where}: the gold {excerpt(sample.gold)!r} is not among the options "
                f"{listed(map(excerpt, labels))}. Correct the task, or the options in --study."
            )
        if sample is first:
            items[sample.item_id] = _item(sample, shared, labels[own], declared)
        if labels[own] != items[sample.item_id].questions[0].gold:
            raise _another_item(sample, first)
        asked.append(Asked(sample, items[sample.item_id], labels))
    return asked


def _texts(sample: LoggedItem) -> list[str]:
    return sorted(map(_words, sample.options.values()))


def _words(option: str) -> str:
    return storable(option).strip()


def _another_item(sample: LoggedItem, first: LoggedItem) -> BadInput:
    return BadInput(
        f"{sample.where}: item {excerpt(sample.item_id)} of {excerpt(sample.task_set)} has another "
        f"text, gold or options in {first.where}. Import each file under its own --name."
    )


def _shared_options(samples: list[LoggedItem], declared: Declared) -> Options:
    """The labels of every item. Empty where each has options of its own, which go by letter."""
    stated = declared_options(declared)
    if not any(sample.options for sample in samples):
        return dict.fromkeys(stated or _from_golds(samples))
    if bare := next((sample for sample in samples if not sample.options), None):
        raise no_choice(bare.where, "it lists no options, though other items do")
    texts = _texts(samples[0])
    if len({*texts} - {""}) < len(texts) or any(_texts(one) != texts for one in samples):
        return {}
    return dict.fromkeys(
        stated if sorted(stated) == texts else map(_words, samples[0].options.values())
    )


def _from_golds(samples: list[LoggedItem]) -> list[str]:
    golds = [_words(sample.gold) for sample in samples]
    labels = implied_by(golds)
    numbers = [float(key) for key in map(label_key, labels) if re.fullmatch(r"-?\d+(\.\d+)?", key)]
    if mostly_unique(golds) or len(labels) > MAX_OPTIONS:
        reason = f"its {len(golds):,} items have {len(labels):,} different right answers"
    elif len(labels) < 2:
        reason = f"its only right answer is {excerpt(labels[0])!r}"
    elif 2 * len(numbers) > len(labels) and max(numbers) - min(numbers) >= 2 * len(numbers):
        reason = f"its right answers are numbers from {min(numbers):g} to {max(numbers):g}"
    else:
        return labels
    raise BadInput(
        f"{samples[0].file}: it lists no options, and {reason}, so this task seems to be no "
        f"choice. If it is one, {how_to_list(samples[0].task_set)}."
    )


def _labels(sample: LoggedItem, first: LoggedItem, shared: Options) -> dict[str, str]:
    if shared:
        return {storable(label): _words(text) for label, text in sample.options.items()}
    # A harness may shuffle an item's options anew for each run, so they are paired by text.
    own, theirs = (sorted(s.options, key=lambda x: _words(s.options[x])) for s in (sample, first))
    paired = dict(zip(own, theirs))
    return {storable(label): storable(paired[label]) for label in sample.options}


def _item(sample: LoggedItem, shared: Options, gold: str, declared: Declared) -> Item:
    options = shared or {storable(label): _words(text) for label, text in sample.options.items()}
    if len(options) < 2:
        raise no_choice(sample.where, "it has only one option")
    has_levels = declared and declared.traits.has_levels
    kind: QuestionType = "score" if has_levels else type_from_options(options)
    return Item(
        task_set=storable(sample.task_set),
        id=storable(sample.item_id),
        state=State(storable(sample.text)),
        questions=(Question(type=kind, text="", options=options, gold=gold),),
    )
