"""Reading files of audits into items, in order, with one item for each audit."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from toolkit.errors import BadInput, counted
from toolkit.protocols.documents import Document
from toolkit.protocols.prompts import PLACEHOLDERS
from toolkit.protocols.services import is_chat
from toolkit.readers.tables import column_key, read_table
from toolkit.stats.dice import rank
from toolkit.study.item import Item
from toolkit.study.schema import Model, Study, TaskSet
from toolkit.study.watched import AuditFile
from toolkit.tasks.build import Built, build_items
from toolkit.tasks.counts import check_total, read_count
from toolkit.textfile import readable
from toolkit.traffic.addresses import CAPTURED, REQUEST
from toolkit.traffic.rows import rows_for


def check_files(paths: Sequence[Path]) -> None:
    """Refuse a file that is absent or repeats another, since repeats would raise false alarms."""
    if absent := next((path for path in paths if not path.is_file()), None):
        raise BadInput(f"{absent}: there is no such file. Check the path, or wait for an audit.")
    by_size = sorted(((path, path.read_bytes()) for path in paths), key=lambda one: len(one[1]))
    for (short, opening), (long, whole) in combinations(by_size, 2):
        # Two files may well open with the same header and the same common request.
        if whole.startswith(opening) and (opening.count(b"\n") > 2 or short.samefile(long)):
            raise BadInput(f"{long}: it repeats all of {short}. Give each audit once.")


def read_audits(
    study: Study, paths: Sequence[Path], warn: Callable[[str], None]
) -> tuple[Built, list[AuditFile]]:
    """Return the audits as the items of the study's one task set, and how many each file gave.

    A repeated request is an item of its own each time, since a stored answer would hide a change
    in the model. Of a conversation, only the first audit counts.
    """
    [task], (cheap, baseline) = study.tasks, study.models
    filled = (path for path in paths if path.read_bytes().strip())
    logs = {path: _calls_in(path, task, baseline, warn) for path in filled}
    study = study.with_models([cheap, _with_captured_answers(baseline, list(logs.values()))])
    items: list[Item] = []
    files, seen, frozen = [], set[str | None](), task
    for path in paths:
        before, read = len(items), list[Item]()
        if (calls := logs.get(path, [])) != []:
            built = _of_table(study, path, warn) if calls is None else _of_calls(study, calls, path)
            [frozen], read = built.study.tasks, built.items
        for item in read:
            if item.cluster is None or item.cluster not in seen:
                seen.add(item.cluster)
                items.append(replace(item, id=f"{len(items) + 1:07}", extra={}))
        files.append(AuditFile(readable(path.name), len(items) - before))
        if later := len(read) - files[-1].audits:
            warn(f"{path}: left out {counted(later, 'audit')} from conversations that have one.")
    if not items:
        raise BadInput(f"{paths[-1]}: there is no audit yet. Run this again when there is one.")
    study = replace(study, tasks=[replace(frozen, file="audits")])
    return Built(study, items, {}, {task.name: {item.id for item in items}}), files


def _calls_in(
    path: Path, task: TaskSet, baseline: Model, warn: Callable[[str], None]
) -> list[Document] | None:
    """Return a row for each of the task set's calls, or None if the file is a table."""
    if (found := rows_for(path, task, baseline)) is None:
        return None
    if not found.rows:
        raise BadInput(
            f"{path}: none of its calls asks {baseline.model} what the task set {task.name} asks. "
            "Give the calls to the baseline, or leave the file out."
        )
    if others := found.left_out.total():
        warn(f"{path}: left out {counted(others, 'call')}, which failed or asked something else.")
    return [row | {"text": _without_prompt(row["text"], baseline)} for row in found.rows]


def _without_prompt(state: object, baseline: Model) -> object:
    """Take off the words that the baseline's own `prompt` puts around the state."""
    if baseline.request or not isinstance(state, str):
        return state
    pattern = re.escape((baseline.prompt or "").strip()).replace(r"\{text\}", "(.*)", 1)
    pattern = re.sub(rf"\\\{{({'|'.join(PLACEHOLDERS)})\\\}}", ".*", pattern)
    found = re.fullmatch(pattern, state, re.DOTALL)
    return found[1] if found and found.groups() else state


def _with_captured_answers(baseline: Model, logs: list[list[Document] | None]) -> Model:
    """Have the logs answer for the baseline, if it is read as the application's own call is."""
    is_own_call = baseline.reply == "text" or not is_chat(baseline)
    if None in logs or not (baseline.request or is_own_call):
        return baseline
    return replace(baseline, request=REQUEST, captured=CAPTURED)


def _of_calls(study: Study, rows: list[Document], path: Path) -> Built:
    [task], (cheap, baseline) = study.tasks, study.models
    if not any(CAPTURED in row for row in rows):
        study = study.with_models([cheap, replace(baseline, captured=None)])
    with TemporaryDirectory() as folder:
        table = Path(folder, "audits.jsonl")
        lines = (json.dumps(row | {"id": number}) for number, row in enumerate(rows))
        table.write_text("\n".join(lines))
        columns = {"cluster": "cluster"} if any("cluster" in row for row in rows) else {}
        task = replace(task, state="{text}", columns=columns, header=[], encoding=None, sheet=None)
        return _built(study, replace(task, file=str(table)), path, lambda _: None)


def _of_table(study: Study, path: Path, warn: Callable[[str], None]) -> Built:
    [task] = study.tasks
    if Path(task.file or "").suffix.lower() != path.suffix.lower():
        task = replace(task, header=[], encoding=None, sheet=None)
    columns = dict(task.columns)
    named = [name for name in columns.values() if isinstance(name, str)]
    present = read_table(
        path, (), task.sheet, optional=["text", *named], header=task.header, encoding=task.encoding
    ).columns
    if (baseline := study.models[1]).request:
        if column_key(baseline.request or "") not in present:
            raise BadInput(
                f"{path}: it holds no request to send to {baseline.name}. Give the captured calls "
                f"to that model, or add the column {baseline.request!r}."
            )
        if column_key(baseline.captured or "") not in present:
            study = study.with_models([study.models[0], replace(baseline, captured=None)])
    # An application has only the policy, which does not say how the task file names its columns.
    for role in ("text", "cluster"):
        if role in columns and column_key(str(columns[role])) not in present:
            if role in present:
                columns[role] = role
            elif role == "cluster":
                warn(f"{path}: it has no column {columns.pop(role)!r}, so every audit counts.")
    # The task file may have counts where a file of audits has none.
    counts = column_key(str(columns.pop("count", "")))
    built = _built(study, replace(task, file=path.name, columns=columns), path, warn)
    times = [read_count(item.extra.get(counts, ""), str(path)) for item in built.items]
    check_total(times, str(path))
    items = [item for item, count in zip(built.items, times) for _ in range(count)]
    if len(items) > len(times):  # Their order is lost, and a run of repeats would look like a rise.
        items = [items[at] for at in sorted(range(len(items)), key=lambda at: rank("audit", at))]
    return built._replace(items=items)


def _built(study: Study, task: TaskSet, path: Path, warn: Callable[[str], None]) -> Built:
    return build_items(replace(study, tasks=[task]), path, lambda text: warn(f"{path}, {text}"))
