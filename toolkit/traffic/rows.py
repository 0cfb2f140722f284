"""The rows of a task file, for a new task set or for one that exists."""

import json
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from toolkit.protocols.documents import Document
from toolkit.protocols.services import SERVICES
from toolkit.stats.dice import rank
from toolkit.study.item import SOLE_QUESTION, Content, Item, Question, as_text
from toolkit.study.question_types import DEFAULT_TYPE
from toolkit.study.schema import Model, NamedQuestion, TaskSet
from toolkit.tasks.labels import as_yes_no, label_key
from toolkit.tasks.options import shared_options
from toolkit.traffic.addresses import CAPTURED, REQUEST
from toolkit.traffic.calls import CapturedCall, read_call, transcript
from toolkit.traffic.conversations import Turn
from toolkit.traffic.entries import CLUSTER_FIELDS, LeftOut, LoggedExchange
from toolkit.traffic.kinds import Kind, find_kinds
from toolkit.traffic.logs import read_log
from toolkit.traffic.sharing import find_clusters, shared, sources_of

FALLBACK_QUESTION = "Answer what the text asks."
"""The question, where the calls share no instructions."""
_SAMPLED_ITEMS = 200


class Rows(NamedTuple):
    rows: list[Document]
    left_out: Counter[LeftOut]


def questions_of(task: TaskSet) -> tuple[Question, ...]:
    """Return a task set's questions, whether it has one or several."""
    sole = NamedQuestion(
        question=task.question or "", type=task.type or DEFAULT_TYPE, options=task.options or None
    )
    return tuple(
        Question(
            name=name,
            type=question.type,
            text=question.question,
            options=shared_options(question, [], task.name),
        )
        for name, question in (task.questions or {SOLE_QUESTION: sole}).items()
    )


def instructions_of(call: CapturedCall) -> Iterator[str]:
    """Yield what a call asks, in the pieces that may each be shared with other calls or not."""
    yield from map(str.strip, call.system.split("\n"))
    yield from _instructions_in(call.questions)


def _instructions_in(questions: dict[str, NamedQuestion]) -> Iterator[str]:
    for name, question in questions.items():
        yield instruction(name, question.question)
        options = question.options if isinstance(question.options, dict) else {}
        for label, meaning in options.items():
            if meaning:
                yield instruction(f"{name}, {label}", meaning)


def instruction(about: str, words: Content) -> str:
    """Return the wording of a question or an option, prefixed with its name."""
    return f"{about}: {as_text(words)}".strip()


def state_of(call: CapturedCall, study_instructions: Container[str]) -> Content:
    """Return the call's turns, after any of its instructions that the study does not hold."""
    extra = [line for line in instructions_of(call) if line and line not in study_instructions]
    return transcript((Turn("system", "\n".join(extra)), *call.turns)) if extra else call.state


def row_of(call: CapturedCall, state: Content, cluster: str | None) -> Document:
    entry = call.entry
    # With a letter first, no spreadsheet takes an id for a number.
    row: Document = {"id": "r" + rank(json.dumps(state)).hex()[:12], "text": state}
    row |= {"cluster": cluster} if cluster else {}
    row[REQUEST] = json.loads(entry.request)
    if entry.reply:
        row[CAPTURED] = captured_reply(entry)
    return row


def captured_reply(entry: LoggedExchange) -> Document:
    timing = {"started": entry.started, "latency_s": entry.latency_s}
    return {"reply": json.loads(entry.reply or "{}")} | {k: v for k, v in timing.items() if v}


def rows_for(path: Path, task: TaskSet, baseline: Model, items: Sequence[Item] = ()) -> Rows | None:
    """Return a row for each call in a later log that asks the baseline what this task set asks.

    Rows keep the log's order and its repeats, which share an id. The task set's `items`, if they
    are at hand, show how its calls were read even after its question has been reworded.
    Return None if the file is no traffic.
    """
    if not (log := read_log([path], sample=False)):
        return None
    to_baseline = [call for call in log.calls if _goes_to(call, baseline)]
    earlier = list(_earlier_calls(items, baseline))
    questions = items[0].questions if items else questions_of(task)
    known = {
        line
        for item, call in earlier
        for line in instructions_of(call)
        if line not in item.state.searchable_text
    }
    if not earlier:
        texts = [baseline.system or "", *(as_text(question.text) for question in questions)]
        known = {*"\n".join(texts).split("\n"), *_instructions_in(task.questions)}
    known = {line.strip() for line in known} - {""}

    kinds = find_kinds(to_baseline)
    fitting = [kind for kind in kinds if _matches_task_set(kind, questions, known)]
    if not fitting and len(kinds) == 1 and not kinds[0].has_labels:
        fitting = kinds
    wanted = {id(call) for kind in fitting for call in kind.calls}
    calls = [call for call in to_baseline if id(call) in wanted]
    clusters = find_clusters(calls, CLUSTER_FIELDS)
    if not baseline.request:  # Such a task set's states never held instructions.
        known = {line for call in calls for line in instructions_of(call)}
    elif not (earlier or as_text(questions[0].text).startswith(FALLBACK_QUESTION)):
        common = shared(map(instructions_of, calls), sources_of(calls))
        known = known if known & common else known | common  # The question was reworded.
    rows = [row_of(call, state_of(call, known), name) for call, name in zip(calls, clusters.names)]
    return Rows(rows, log.left_out + Counter({LeftOut.OTHER_CALL: len(log.calls) - len(calls)}))


def _goes_to(call: CapturedCall, baseline: Model) -> bool:
    same_api = SERVICES[call.api].api.read is SERVICES[baseline.service].api.read
    return same_api and call.baseline.model == baseline.model


def _earlier_calls(items: Sequence[Item], baseline: Model) -> Iterator[tuple[Item, CapturedCall]]:
    """Yield a sample of the items, each with the call that it was made from."""
    for item in items[:: 1 + len(items) // _SAMPLED_ITEMS]:
        request = item.call_columns.get(baseline.request or "")
        if request and isinstance(call := read_call(LoggedExchange(request)), CapturedCall):
            yield item, call


def _matches_task_set(kind: Kind, questions: Sequence[Question], known: Container[str]) -> bool:
    """Return whether the calls have the task set's questions, its instructions or its labels."""
    first = kind.calls[0]
    if first.questions:
        return {*first.questions} >= {question.name for question in questions}
    if not first.fields and any(line in known for line in instructions_of(first)):
        return True
    label_sets = kind.fields.values() or [call.answers.values() for call in kind.calls]
    keys = {
        key
        for labels in label_sets
        for label in labels
        for key in (label_key(label), as_yes_no(label))
    }
    return all(keys & {*map(label_key, question.options)} for question in questions)
