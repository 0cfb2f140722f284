"""The items that harnesses' samples imply, with one set of labels for all files."""

import re
from typing import NamedTuple

from toolkit.errors import BadInput, excerpt, listed
from toolkit.interchange.harnesses.records import storable
from toolkit.interchange.harnesses.sample import LoggedItem, not_a_choice_error
from toolkit.interchange.options import (
    Declared,
    declared_options,
    hint_to_list_options,
    mostly_unique,
    options_implied_by,
)
from toolkit.study.item import Item, Options, Question, State, type_from_options
from toolkit.study.question_types import QuestionType
from toolkit.tasks.labels import find_label, label_key
from toolkit.tasks.options import MAX_OPTIONS


class MatchedSample(NamedTuple):
    """A sample, and the item that it answers."""

    sample: LoggedItem
    item: Item
    labels: dict[str, str]
    """The item's labels, by those that the sample uses."""


def asked_in(samples: list[LoggedItem], declared: Declared) -> list[MatchedSample]:
    """Match each sample of one task set to its item. Samples of one item must agree on it."""
    first_samples: dict[str, LoggedItem] = {}
    for sample in samples:
        first = first_samples.setdefault(sample.item_id, sample)
        if (sample.identity, _option_texts(sample)) != (first.identity, _option_texts(first)):
            raise _conflict_error(sample, first)
    shared = _shared_options(list(first_samples.values()), declared)
    if declared and declared.traits.has_levels and list(shared) != declared_options(declared):
        raise BadInput(
            f"{samples[0].file}: the levels of this score, or their order, are unclear. Give them, "
            "lowest first, as the task set's options."
        )
    unlisted = {label: label for label in shared}
    items: dict[str, Item] = {}
    asked = []
    for sample in samples:
        first = first_samples[sample.item_id]
        labels = _label_map(sample, first, shared) if sample.options else unlisted
        if (sample_gold := find_label(storable(sample.gold), labels)) is None:
            raise BadInput(
                f"{sample.where}: the gold {excerpt(sample.gold)!r} is not among the options "
                f"{listed(map(excerpt, labels))}. Correct the task, or the options in --study."
            )
        if sample is first:
            items[sample.item_id] = _item(sample, shared, labels[sample_gold], declared)
        if labels[sample_gold] != items[sample.item_id].questions[0].gold:
            raise _conflict_error(sample, first)
        asked.append(MatchedSample(sample, items[sample.item_id], labels))
    return asked


def _option_texts(sample: LoggedItem) -> list[str]:
    return sorted(map(_clean_text, sample.options.values()))


def _clean_text(option: str) -> str:
    return storable(option).strip()


def _conflict_error(sample: LoggedItem, first: LoggedItem) -> BadInput:
    return BadInput(
        f"{sample.where}: item {excerpt(sample.item_id)} of {excerpt(sample.task_set)} has another "
        f"text, gold or options in {first.where}. Import each file under its own --name."
    )


def _shared_options(samples: list[LoggedItem], declared: Declared) -> Options:
    """Return the options that every item has, or none if each has its own, which go by letter."""
    stated = declared_options(declared)
    if not any(sample.options for sample in samples):
        return dict.fromkeys(stated or _options_from_golds(samples))
    if bare := next((sample for sample in samples if not sample.options), None):
        raise not_a_choice_error(bare.where, "it lists no options, though other items do")
    texts = _option_texts(samples[0])
    if len({*texts} - {""}) < len(texts) or any(
        _option_texts(sample) != texts for sample in samples
    ):
        return {}
    return dict.fromkeys(
        stated if sorted(stated) == texts else map(_clean_text, samples[0].options.values())
    )


def _options_from_golds(samples: list[LoggedItem]) -> list[str]:
    """Return the right answers as the options, or refuse them if they look like free answers."""
    golds = [_clean_text(sample.gold) for sample in samples]
    labels = options_implied_by(golds)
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
        f"choice. If it is one, {hint_to_list_options(samples[0].task_set)}."
    )


def _label_map(sample: LoggedItem, first: LoggedItem, shared: Options) -> dict[str, str]:
    """Map the labels that this sample uses to those of its item."""
    if shared:
        return {storable(label): _clean_text(text) for label, text in sample.options.items()}
    # A harness may shuffle an item's options anew for each run, so they are paired by text.
    paired = dict(zip(_labels_by_text(sample), _labels_by_text(first)))
    return {storable(label): storable(paired[label]) for label in sample.options}


def _labels_by_text(sample: LoggedItem) -> list[str]:
    return sorted(sample.options, key=lambda label: _clean_text(sample.options[label]))


def _item(sample: LoggedItem, shared: Options, gold: str, declared: Declared) -> Item:
    options = shared or {
        storable(label): _clean_text(text) for label, text in sample.options.items()
    }
    if len(options) < 2:
        raise not_a_choice_error(sample.where, "it has only one option")
    has_levels = declared and declared.traits.has_levels
    kind: QuestionType = "score" if has_levels else type_from_options(options)
    return Item(
        task_set=storable(sample.task_set),
        id=storable(sample.item_id),
        state=State(storable(sample.text)),
        questions=(Question(type=kind, text="", options=options, gold=gold),),
    )
