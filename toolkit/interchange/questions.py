"""The items and questions that a file of outcomes implies."""

import re
from typing import NamedTuple

from toolkit.errors import excerpt
from toolkit.interchange.cells import Cells
from toolkit.protocols.documents import Document
from toolkit.study.item import YES_NO, Item, Key, Options, Question, QuestionType, State
from toolkit.study.schema import NamedQuestion, Study, TaskSet
from toolkit.tasks.labels import distinct_labels, find_label, label_key


class ParsedRow(NamedTuple):
    cells: Cells
    key: Key
    question: str
    vector: Document | None


def items_of(rows: list[ParsedRow], rules: Study) -> dict[Key, Item]:
    groups: dict[str, dict[str, list[ParsedRow]]] = {}
    tasks = {task.name: task for task in rules.tasks}
    for row in rows:
        groups.setdefault(row.key.task_set, {}).setdefault(row.question, []).append(row)
        if not (
            row.cells.text("gold") or ((task := tasks.get(row.key.task_set)) and task.unlabelled)
        ):
            raise row.cells.error(
                "gold is empty. Fill it in, drop the row, or give --study a task set of that name "
                "with unlabelled = true."
            )
    asked = {
        task_set: [
            _questions(name, own, _given(tasks.get(task_set), name))
            for name, own in by_name.items()
        ]
        for task_set, by_name in groups.items()
    }
    items: dict[Key, Item] = {}
    for row in rows:
        if (key := row.key._replace(rotation=0)) in items:
            continue
        for name, questions in zip(groups[key.task_set], asked[key.task_set]):
            if key not in questions:
                raise row.cells.error(
                    f"{key} has no row for the question {name!r}, which other items have. Give "
                    "items with other questions a task_set of their own."
                )
        items[key] = Item(
            task_set=key.task_set,
            id=key.item,
            padding=key.padding,
            state=State(""),
            questions=tuple(questions[key] for questions in asked[key.task_set]),
        )
    return items


def _given(task: TaskSet | None, name: str) -> TaskSet | NamedQuestion | None:
    return task and task.questions.get(name, task)


def _questions(
    name: str, rows: list[ParsedRow], given: TaskSet | NamedQuestion | None
) -> dict[Key, Question]:
    """One question as each item has it. Its options are its widest vector's, or else all seen."""
    seen = distinct_labels(
        filter(None, (r.cells.text(c) for r in rows for c in ("gold", "choice")))
    )
    typed_as = {label_key(row.cells.text("type")) for row in rows}
    is_score = "score" in typed_as or (given is not None and given.type == "score")
    shared: Options = dict.fromkeys(_levels(rows, seen, given) if is_score else seen)
    widest: dict[Key, Options] = {}
    for _, key, _, vector in () if is_score else rows:
        if vector and not key.rotation and len(vector) > len(widest.get(key, ())):
            widest[key] = dict.fromkeys(vector)

    questions: dict[Key, Question] = {}
    for cells, rotated, _, _ in rows:
        key, typed = rotated._replace(rotation=0), cells.text("gold")
        options = widest.get(key, shared)
        gold = find_label(typed, options) or typed or None
        if is_score and gold not in (None, *options):
            raise cells.error(f"gold is {excerpt(typed)!r}, which is not a level. Correct it.")
        if key not in questions:
            kind: QuestionType = "yes-no" if options.keys() == YES_NO.keys() else "choice"
            options = options if gold is None or gold in options else options | {gold: None}
            questions[key] = Question(
                name=name, type="score" if is_score else kind, text="", options=options, gold=gold
            )
        elif gold != questions[key].gold:
            raise cells.error(
                f"gold is {excerpt(typed)!r}, but an earlier row gives {questions[key].gold!r} for "
                f"{key}. Make them agree."
            )
    return questions


def _levels(
    rows: list[ParsedRow], seen: list[str], given: TaskSet | NamedQuestion | None
) -> list[str]:
    """Lowest first: as stated, or else by number. Words are never put in order by a guess."""
    known = {tuple(levels) for row in rows if (levels := row.cells.levels())}
    if given and given.options and not known:
        known = {tuple(map(str, given.options))}
    widest = max(sorted({tuple(row.vector) for row in rows if row.vector}), key=len, default=())
    labels = [label_key(label) for label in widest or seen]
    if not known and all(re.fullmatch(r"-?\d{1,9}", label) for label in labels):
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
