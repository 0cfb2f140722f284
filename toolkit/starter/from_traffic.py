"""A first study for an application's traffic, with its own model as the baseline."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from toolkit.errors import BadInput, counted, listed
from toolkit.protocols.documents import text_in_parts
from toolkit.protocols.price_list import list_price
from toolkit.protocols.prompts import PLACEHOLDERS
from toolkit.protocols.services import SERVICES
from toolkit.readers.tables import column_key
from toolkit.starter.calls import Taken, take_apart
from toolkit.starter.chat_fields import BARE, decided_fields
from toolkit.starter.project import Proposal, study_name
from toolkit.starter.rendering import render
from toolkit.starter.study_toml import traffic_toml
from toolkit.starter.traffic import Captured
from toolkit.stats.dice import rank
from toolkit.study.item import NO, SOLE_QUESTION, YES
from toolkit.study.schema import Model, NamedQuestion, TaskSet
from toolkit.tasks.labels import as_yes_no
from toolkit.textfile import readable

MOST_STUDIES, MOST_TASK_SETS = 5, 20
Thing = TypeVar("Thing")


class _Group(NamedTuple):
    """The requests that ask the same."""

    model: Model
    task: TaskSet
    calls: list[Taken]


def propose_from_traffic(path: Path, captured: list[Captured]) -> Proposal:
    read = list(filter(None, map(take_apart, captured)))
    if not read:
        raise BadInput(
            f"{path}: none of its {counted(len(captured), 'request')} is a call to System One, "
            "OpenAI Decisions or a chat API with text in it. Capture some that are."
        )
    groups = [_group(calls) for calls in _alike(read, lambda c: (_call_of(c.model), c.questions))]
    distinct = sum(len(group.calls) for group in groups)
    files: dict[str, bytes] = {}
    notes: list[str] = []
    taken = 0
    for number, sharing in enumerate(_alike(groups, _study_of)[:MOST_STUDIES], 1):
        name = study_name(path) + (f"-{number}" if number > 1 else "")
        sharing = _merged(sharing)[:MOST_TASK_SETS]
        files |= _files(name, readable(path.stem), sharing, read)
        notes += _notes(name, sharing)
        taken += sum(len(group.calls) for group in sharing)
    tally = (
        f"Took {counted(taken, 'request')} from {path}, dropped {len(read) - distinct:,} as "
        f"repeats, and could not read {len(captured) - len(read):,}."
    )
    if taken < distinct:
        tally += f" {distinct - taken:,} more were left out, since too few others ask the same."
    if any(call.model.url is None for call in read) and not any(one.url for one in captured):
        notes.append("The file has no addresses, so the service is a guess. Check it.")
    return Proposal(files, [tally, *notes])


def _alike(things: Iterable[Thing], key: Callable[[Thing], object]) -> list[list[Thing]]:
    """Grouped, the commonest first."""
    groups: dict[bytes, list[Thing]] = {}
    for thing in things:
        groups.setdefault(msgspec.json.encode(key(thing)), []).append(thing)
    return sorted(groups.values(), key=_size, reverse=True)


def _size(things: list[Any]) -> int:
    return sum(len(thing.calls) if isinstance(thing, _Group) else 1 for thing in things)


def _call_of(model: Model) -> Model:
    """An application may move to another model and ask it the same."""
    return replace(model, model=None)


def _study_of(group: _Group) -> object:
    """A model has one body and one system message, unless that is the task set's question."""
    movable = group.model.system and not group.task.questions
    return replace(_call_of(group.model), system="{question}" if movable else group.model.system)


def _group(calls: list[Taken]) -> _Group:
    model, questions = calls[0].model, calls[0].questions
    task = TaskSet(name="", state="{text}", unlabelled=True, questions=questions)
    if not questions:
        model, task = _as_asked_in_chat(model, task, [call.written for call in calls])
    own = {  # A question's name is also its column of labels.
        name: replace(one, label=f"label_{name}") if column_key(name) in ("id", "text") else one
        for name, one in task.questions.items()
    }
    distinct = [same[0] for same in _alike(calls, lambda call: call.state)]
    return _Group(model, replace(task, questions=own), distinct)


def _as_asked_in_chat(model: Model, task: TaskSet, replies: list[str]) -> tuple[Model, TaskSet]:
    opening = [text_in_parts(one.get("content")) for one in model.body.get("messages", [])[:1]]
    words = model.system or "".join(opening) or "Answer what the text asks."
    fields = decided_fields(model, replies)
    if len(fields) > 1:
        names = {re.sub(r"\W+", "_", path): path for path in fields}
        asked = {n: _question(f"{words}\n\nGive the {p}.", fields[p]) for n, p in names.items()}
        return replace(model, answer_field=names), replace(task, questions=asked)
    [(path, labels)] = fields.items() or [(BARE, [])]
    one = _question(words, labels)
    model = replace(model, answer_field=None if path in (BARE, SOLE_QUESTION) else path)
    return model, replace(task, question=words, type=one.type, options=one.options)


def _question(words: str, labels: list[str]) -> NamedQuestion:
    if sorted(str(as_yes_no(label)) for label in labels) == [NO, YES] and len(max(labels)) > 1:
        return NamedQuestion(question=words, type="yes-no")
    return NamedQuestion(question=words, options=dict.fromkeys(labels))


def _merged(groups: list[_Group]) -> list[_Group]:
    """A system message that is written anew for each request goes in the task file."""
    if len(groups) <= MOST_TASK_SETS or groups[0].task.questions:
        return groups
    calls = [call for group in groups for call in group.calls]
    model, task = _as_asked_in_chat(groups[0].model, groups[0].task, [c.written for c in calls])
    return [_Group(model, replace(task, question=None), calls)]


def _files(name: str, title: str, groups: list[_Group], read: list[Taken]) -> dict[str, bytes]:
    model, tasks, files = groups[0].model, [], {}
    used = Counter(call.model.model for call in read if call.model.service == model.service)
    model = replace(
        model, model=max((c.model.model for c in groups[0].calls), key=used.__getitem__)
    )
    literal = len(groups) == 1 and groups[0].task.question
    has_placeholder = any(f"{{{word}}}" in (model.system or "") for word in PLACEHOLDERS)
    if has_placeholder and groups[0].task.questions:
        model = _with_system_in_body(model)
    elif model.system and not groups[0].task.questions and (has_placeholder or not literal):
        model = replace(model, system="{question}")
    for number, (_, task, calls) in enumerate(groups, 1):
        own = f"{name}-set-{number}" if len(groups) > 1 else name
        tasks.append(replace(task, name=own, file=f"{own}.jsonl"))
        files[f"{own}.jsonl"] = "".join(_line(call, task) for call in calls).encode()
    study = traffic_toml(title, tasks, model)
    return {f"{name}.toml": render("study.toml", opening=study, baseline=model.name)} | files


def _with_system_in_body(model: Model) -> Model:
    """There it is sent as it stands, though it holds a word such as {text}."""
    if model.service == "anthropic":
        return replace(model, system=None, body=model.body | {"system": model.system})
    messages = [{"role": "system", "content": model.system}, *model.body.get("messages", [])]
    return replace(model, system=None, body=model.body | {"messages": messages})


def _line(call: Taken, task: TaskSet) -> str:
    row: dict[str, object] = {"text": call.state}
    if not (task.question or task.questions):
        row["question"] = call.model.system
    # With a letter first, no spreadsheet takes an id for a number.
    row = {"id": "r" + rank(json.dumps(row)).hex()[:12]} | row
    return json.dumps(row, ensure_ascii=False) + "\n"


def _notes(name: str, groups: list[_Group]) -> Iterator[str]:
    model = groups[0].model
    sizes = listed(f"{len(group.calls):,}" for group in groups)
    yield (
        f"tasks/{name}.toml has {counted(len(groups), 'task set')} ({sizes} items) and no labels. "
        f"Its baseline is your own model, named {model.name}, which record will ask again."
    )
    for _, task, _ in groups if model.reply == "text" else ():
        for one in task.questions.values() or [task]:
            if one.type != "yes-no" and not one.options:
                yield "Nothing shows which labels your call may give, so list them under options."
            elif one.options:
                yield f"Its labels seem to be {listed(one.options, 30)}. Add any that are missing."
    if field := model.answer_field:
        paths = list(field.values()) if isinstance(field, dict) else [field]
        yield f"Of your call's reply, the study compares only {listed(paths, 30)}."
    if earlier := model.body.get("messages"):
        yield (
            f"Your call has {counted(len(earlier), 'message')} before the text, such as examples. "
            f"Only {model.name} is sent them, in its body. Give a chat candidate the same body and "
            'reply = "text", and put what other models need in the options\' descriptions.'
        )
    sent = [model.body, [one.question for _, task, _ in groups for one in task.questions.values()]]
    if re.search(rb"[:,\[]null[,}\]]", msgspec.json.encode(sent)):
        yield "A study file can't hold null, so fields that were null are left out."
    if not (SERVICES[model.service].states_cost or list_price(model)):
        yield f"Give {model.name} a price there, so that the verdict can say what you would save."
