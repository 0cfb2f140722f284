"""One kind of call as a task set, with only what nearly every call shares in the study file."""

import json
import re
from collections import Counter
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.protocols.documents import Document
from toolkit.protocols.own_calls import TOOL_NAME
from toolkit.protocols.wire import read_reply
from toolkit.readers.tables import column_key
from toolkit.study.item import NO, SOLE_QUESTION, YES, Item, Question, State
from toolkit.study.schema import ALL, NamedQuestion, Scoring, TaskSet
from toolkit.tasks.labels import as_yes_no, label_key
from toolkit.traffic.addresses import CAPTURED, REQUEST
from toolkit.traffic.calls import CapturedCall
from toolkit.traffic.kinds import Kind
from toolkit.traffic.labels import likeliest_field
from toolkit.traffic.rows import (
    FALLBACK_QUESTION,
    captured_reply,
    instruction,
    instructions_of,
    questions_of,
    row_of,
    state_of,
)
from toolkit.traffic.schemas import WHOLE_REPLY
from toolkit.traffic.sharing import find_clusters, shared, sources_of

_RESERVED_COLUMNS = ("id", "text", "count", "cluster", REQUEST, CAPTURED)


class ProposedTaskSet(NamedTuple):
    """A task set for one kind of call, with the rows of its task file."""

    kind: Kind
    task: TaskSet
    """With no name or file yet."""
    rows: list[Document]
    answer_fields: dict[str, str]
    """For chat: where the reply answers each question."""
    cluster_field: str | None


class _Reply(NamedTuple):
    reply: str
    status: int = 200
    headers: dict[str, str] = {}
    error: None = None


def propose_task_set(kind: Kind, cluster_fields: Sequence[str]) -> ProposedTaskSet:
    """Return a task set for the calls. Its questions hold only what nearly every source sends."""
    common = shared(map(instructions_of, kind.peers), sources_of(kind.peers))
    task = TaskSet(name="", state="{text}", unlabelled=True)
    answer_fields: dict[str, str] = {}
    if questions_asked := kind.calls[0].questions:
        common &= {*instructions_of(example := _most_typical(kind.calls, common))}
        questions = {
            name: _shared_part(name, example.questions[name], common) for name in questions_asked
        }
        task = replace(task, questions=_with_label_columns(questions))
    else:
        lines = _most_typical(kind.calls, common).system.split("\n")
        common &= {*map(str.strip, lines)}
        kept = (line for line in lines if line.strip() in common or not line.strip())
        words = "\n".join(kept).strip()
        task, answer_fields = _with_chat_questions(task, kind, words or FALLBACK_QUESTION)

    clusters = find_clusters(kind.calls, cluster_fields)
    rows = _counted_rows(kind, questions_of(task), clusters.names, common)
    used = [role for role in ("count", "cluster") if any(role in row for row in rows)]
    task = replace(task, columns={"count": "count"} if "count" in used else {})
    if "cluster" in used:
        task.columns["cluster"] = "cluster"
    return ProposedTaskSet(kind, task, rows, answer_fields, clusters.field)


def _most_typical(calls: Sequence[CapturedCall], common: set[str]) -> CapturedCall:
    return max(calls, key=lambda call: len(common.intersection(instructions_of(call))))


def _shared_part(name: str, question: NamedQuestion, common: Container[str]) -> NamedQuestion:
    """Return the question without any wording that is not in `common`."""
    is_shared = instruction(name, question.question) in common
    all_options = question.options if isinstance(question.options, dict) else {}
    options = {
        label: meaning if meaning and instruction(f"{name}, {label}", meaning) in common else None
        for label, meaning in all_options.items()
    }
    return replace(
        question,
        question=question.question if is_shared else f"{FALLBACK_QUESTION} Give the {name}.",
        options=options if not question.traits.is_yes_no or any(options.values()) else None,
    )


def _with_chat_questions(task: TaskSet, kind: Kind, words: str) -> tuple[TaskSet, dict[str, str]]:
    """Return the task set with a question for each field, and the field that answers each."""
    if len(kind.fields) <= 1:
        [(path, labels)] = kind.fields.items() or [(likeliest_field(kind.calls)[0], ())]
        question = _question(
            f"{words}\n\nWhich tool should be called?" if path == TOOL_NAME else words, labels
        )
        task = replace(
            task, question=question.question, type=question.type, options=question.options
        )
        return task, {} if path in (WHOLE_REPLY, SOLE_QUESTION) else {SOLE_QUESTION: path}
    names = [re.sub(r"\W+", "_", path)[:60] for path in kind.fields]
    if len({ALL, "", *map(column_key, names)}) < len(names) + 2:
        names = [f"{name}_{number}" for number, name in enumerate(names, 1)]
    questions = {
        name: _question(f"{words}\n\nGive the {path}.", labels)
        for name, (path, labels) in zip(names, kind.fields.items())
    }
    return replace(task, questions=_with_label_columns(questions)), dict(zip(names, kind.fields))


def _question(words: str, labels: Sequence[str]) -> NamedQuestion:
    if sorted(str(as_yes_no(label)) for label in labels) == [NO, YES] and len(max(labels)) > 1:
        return NamedQuestion(question=words, type="yes-no")
    return NamedQuestion(question=words, options=dict.fromkeys(labels))


def _with_label_columns(questions: dict[str, NamedQuestion]) -> dict[str, NamedQuestion]:
    """Give another column of labels to each question whose name is a reserved column."""
    return {
        name: replace(question, label=f"label_{name}")
        if column_key(name) in _RESERVED_COLUMNS
        else question
        for name, question in questions.items()
    }


def _counted_rows(
    kind: Kind, questions: tuple[Question, ...], clusters: list[str | None], common: set[str]
) -> list[Document]:
    """Return the rows, with one for all calls that have the same state and the same answer."""
    item = Item(task_set="", id="", state=State(""), questions=questions)

    def answer(call: CapturedCall) -> Hashable:
        if not (call.questions and call.entry.reply):
            paths = kind.fields or call.answers
            return tuple(label_key(call.answers.get(path, "")) for path in paths)
        reading = read_reply(_Reply(call.entry.reply), item, call.baseline, Scoring())
        return tuple(result.choice for result in reading.answers(len(questions)))

    repeats: dict[Hashable, list[int]] = {}
    for index, call in enumerate(kind.calls):
        key = json.dumps(state_of(call, common)), answer(call)
        repeats.setdefault(key, []).append(index)
    uses, rows = Counter[str](), []
    for indexes in repeats.values():
        call, *others = (kind.calls[index] for index in indexes)
        names = {clusters[index] for index in indexes}
        row = row_of(call, state_of(call, common), names.pop() if len(names) == 1 else None)
        if others and call.entry.reply:
            row[CAPTURED]["repeats"] = [captured_reply(other.entry) for other in others]
        uses[row["id"]] += 1
        if uses[row["id"]] > 1:
            row["id"] += f"-{uses[row['id']]}"
        rows.append(row | ({"count": len(indexes)} if others else {}))
    return rows
