"""The items and questions that a file of outcomes implies."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import excerpt, listed
from toolkit.interchange.cells import Cells
from toolkit.interchange.options import (
    Declared,
    Warn,
    declared_in,
    declared_options,
    hint_to_list_options,
    mostly_unique,
    options_implied_by,
    unknown_answers_warning,
)
from toolkit.protocols.documents import Document
from toolkit.readers.numbers import UNKNOWN
from toolkit.study.item import Item, Key, Options, Question, State, type_from_options
from toolkit.study.question_types import QuestionType
from toolkit.study.schema import Study
from toolkit.tasks.counts import check_total, read_cluster, read_count
from toolkit.tasks.labels import distinct_labels, find_label, label_key
from toolkit.tasks.options import MAX_OPTIONS

MAX_OPTIONS_FROM_CHOICES = 100
_BLANK = Item(task_set="", id="", state=State(""), questions=())
"""Items are copies of it, so that they share its empty fields."""
_WHOLE_NUMBER = re.compile(r"-?\d{1,9}")


class ParsedRow(NamedTuple):
    """One row of outcomes, with what has been worked out about it so far."""

    cells: Cells
    key: Key
    question: str
    vector: Document | None
    has_unknown_choice: bool = False
    """Whether its choice is no option."""
    confidence: float | None = None
    is_top_few: bool = False
    """Whether its vector may list only the likeliest options."""

    @property
    def has_valid_choice(self) -> bool:
        return not self.has_unknown_choice and self.cells.status() == "valid"


def by_question(rows: list[ParsedRow]) -> dict[str, dict[str, list[ParsedRow]]]:
    groups: dict[str, dict[str, list[ParsedRow]]] = {}
    for row in rows:
        groups.setdefault(row.key.task_set, {}).setdefault(row.question, []).append(row)
    return groups


def stated_labels(rows: list[ParsedRow]) -> set[str]:
    """Return the labels that the rows' probabilities or levels name."""
    labels: set[str] = set()
    for row in rows:
        labels.update(row.vector or (), row.cells.levels())
    return labels


def with_unknown_choices_marked(rows: list[ParsedRow], study: Study, warn: Warn) -> list[ParsedRow]:
    unknown = {
        (task_set, name): _unknown_choices(question_rows, declared_in(study, task_set, name), warn)
        for task_set, by_name in by_question(rows).items()
        for name, question_rows in by_name.items()
    }
    return [
        row._replace(has_unknown_choice=True)
        if row.cells.text("choice") in unknown[row.key.task_set, row.question]
        else row
        for row in rows
    ]


def _unknown_choices(rows: list[ParsedRow], declared: Declared, warn: Warn) -> Counter[str]:
    """Count the choices that no gold, vector, level or study file shows to be options."""
    cells, task_set = rows[0].cells, rows[0].key.task_set
    stated = {*declared_options(declared), *stated_labels(rows)}
    known = [*stated, *options_implied_by(filter(None, (row.cells.any_gold() for row in rows)))]
    keys = set(map(label_key, known))
    pair = distinct_labels(known) if len(keys) == 2 else []
    is_score = _is_score(rows, declared)

    @cache
    def is_option(choice: str) -> bool:
        is_level = is_score and not stated and _WHOLE_NUMBER.fullmatch(label_key(choice))
        return bool(label_key(choice) in keys or is_level or find_label(choice, pair))

    answered = [row.cells for row in rows if row.cells.status() == "valid"]
    doubtful = [
        cell_row
        for cell_row in answered
        if (typed := cell_row.text("choice")) and not is_option(typed)
    ]
    # Where labels are lacking, or a row says that it is valid, the choice itself is the evidence.
    unlabelled = not stated and not all(row.cells.text("gold") for row in rows)
    accepted = {
        cell_row.text("choice")
        for cell_row in (() if declared_options(declared) else doubtful)
        if cell_row.text("status")
        or (unlabelled and cell_row.text("choice").lower() not in UNKNOWN)
    }
    if len(accepted) > MAX_OPTIONS_FROM_CHOICES:
        raise doubtful[0].error(
            f"{len(accepted):,} different choices are never a gold, so they look like free text. "
            f"To have them count as invalid, {hint_to_list_options(task_set)}."
        )
    if accepted:
        labels = listed(repr(excerpt(label, 40)) for label in sorted(accepted))
        warn(
            f"{cells.path}: these are never a gold, but are taken as options since a model chose "
            f"them: {labels}. If one is not an option, {hint_to_list_options(task_set)}."
        )
    unknown = Counter(
        typed for cell_row in doubtful if (typed := cell_row.text("choice")) not in accepted
    )
    if unknown:
        warn(unknown_answers_warning(str(doubtful[0].path), task_set, unknown))
    return unknown


def items_of(rows: list[ParsedRow], study: Study) -> dict[Key, Item]:
    groups = by_question(rows)
    asked = {
        task_set: [
            _question_by_item(name, question_rows, declared_in(study, task_set, name))
            for name, question_rows in by_name.items()
        ]
        for task_set, by_name in groups.items()
    }
    items: dict[Key, Item] = {}
    for row in rows:
        cluster = read_cluster(row.cells.text("cluster"))
        count_text = row.cells.text("count")
        count = read_count(count_text, row.cells.where) if count_text else 1
        if earlier := items.get(key := row.key.unrotated):
            if (cluster, count) != (earlier.cluster, earlier.count):
                column = "count" if cluster == earlier.cluster else "cluster"
                raise row.cells.error(
                    f"an earlier row gives {key} another {column}. Make them agree."
                )
            continue
        for name, questions in zip(groups[key.task_set], asked[key.task_set]):
            if key not in questions:
                raise row.cells.error(
                    f"{key} has no row for the question {name!r}, which other items have. Give "
                    "items with other questions a task_set of their own."
                )
        items[key] = replace(
            _BLANK,
            task_set=key.task_set,
            id=key.item,
            padding=key.padding,
            position=key.position,
            questions=tuple(questions[key] for questions in asked[key.task_set]),
            cluster=cluster,
            count=count,
        )
    for task_set in groups:
        counts = {key.item: item.count for key, item in items.items() if key.task_set == task_set}
        check_total(counts.values(), str(rows[0].cells.path))
    return items


def _is_score(rows: list[ParsedRow], declared: Declared) -> bool:
    typed_as = map(label_key, {row.cells.text("type") for row in rows})
    return "score" in typed_as or (declared is not None and declared.traits.has_levels)


def _seen_options(rows: list[ParsedRow], declared: Declared) -> list[str]:
    """Return the declared options, and then those that are a gold or were validly chosen."""
    golds = [gold for row in rows if (gold := row.cells.any_gold())]
    chosen = [
        choice for row in rows if row.has_valid_choice if (choice := row.cells.text("choice"))
    ]
    stated = declared_options(declared)
    pair = implied if len(implied := stated or options_implied_by(golds)) == 2 else []
    keys = set(map(label_key, stated))
    others = distinct_labels(find_label(label, pair) or label for label in golds + chosen)
    return stated + [label for label in others if label_key(label) not in keys]


def _question_by_item(name: str, rows: list[ParsedRow], declared: Declared) -> dict[Key, Question]:
    """Return one question as each item has it.

    An item's options are those of its widest vector, or else all that were seen.
    """
    seen, is_score = _seen_options(rows, declared), _is_score(rows, declared)
    shared: Options = dict.fromkeys(_levels(rows, seen, declared) if is_score else seen)
    widest: dict[Key, Options] = {}
    options_of = cache(dict.fromkeys)  # Items with the same options share them.
    for row in () if is_score else rows:
        if row.vector and not row.key.rotation and len(row.vector) > len(widest.get(row.key, ())):
            widest[row.key] = options_of(tuple(row.vector))
    without_vector = (row for row in rows if not (row.key.rotation or row.key in widest))
    golds_without_vector = {row.key: row.cells.text("gold") for row in without_vector}
    if min(len(golds_without_vector), len(shared)) > MAX_OPTIONS and mostly_unique(
        golds_without_vector.values()
    ):
        raise rows[0].cells.error(
            f"{excerpt(rows[0].key.task_set)} has {len(shared):,} different golds, so they are no "
            "one set of options. Write gold and choice as letters, or add probabilities."
        )

    questions: dict[Key, Question] = {}
    alike: dict[tuple[str | None, ...], Question] = {}  # Each is held once, for all its items.
    for row in rows:
        cells = row.cells
        key, typed = row.key.unrotated, cells.any_gold()
        options = widest.get(key, shared)
        gold = find_label(typed, options) or typed or None
        unpicked_gold = gold if cells.text("gold") else None
        if is_score and gold not in (None, *options):
            raise cells.error(f"gold is {excerpt(typed)!r}, which is not a level. Correct it.")
        if not (options or gold):
            raise cells.error(
                f"no option of {key} is known, so {hint_to_list_options(key.task_set)}."
            )
        if key not in questions:
            kind: QuestionType = "score" if is_score else type_from_options(options)
            options = options if gold is None or gold in options else options | {gold: None}
            question = Question(
                name=name,
                type=kind,
                text="",
                options=options,
                gold=unpicked_gold,
                picked_gold=None if unpicked_gold else gold,
            )
            questions[key] = alike.setdefault((unpicked_gold, gold, kind, *options), question)
        elif (unpicked_gold, gold) != ((first := questions[key]).gold, first.any_gold):
            column, earlier = (
                ("picked_gold", first.picked_gold)
                if unpicked_gold == first.gold
                else ("gold", first.gold)
            )
            raise cells.error(
                f"{column} is {excerpt(cells.text(column))!r}, but an earlier row gives "
                f"{earlier or ''!r} for {key}. Make them agree."
            )
    return questions


def _levels(rows: list[ParsedRow], seen: list[str], declared: Declared) -> list[str]:
    """Return a score's levels, lowest first: as stated, or else in numerical order.

    The order of words is never guessed.
    """
    known = {tuple(levels) for row in rows if (levels := row.cells.levels())}
    if declared_options(declared) and not known:
        known = {tuple(declared_options(declared))}
    widest = max(sorted({tuple(row.vector) for row in rows if row.vector}), key=len, default=())
    labels = [label_key(label) for label in widest or seen]
    if labels and not known and all(map(_WHOLE_NUMBER.fullmatch, labels)):
        lowest, highest = min(map(int, labels)), max(map(int, labels))
        if widest:
            return sorted(widest, key=lambda label: int(label_key(label)))
        if highest - lowest < 2 * len(labels):  # A wider gap may be a stray value, such as 99.
            return [str(level) for level in range(lowest, max(highest, lowest + 1) + 1)]
    if len(known) != 1 or not 2 <= len(set(levels := list(min(known)))) == len(levels):
        raise rows[0].cells.error(
            "the levels of this score, or their order, are unclear. Give them, lowest first, in a "
            'column levels, as in ["low", "high"].'
        )
    return levels
