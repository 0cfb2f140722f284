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
from toolkit.tasks.build import BuiltItems, build_items
from toolkit.tasks.counts import check_total, read_count
from toolkit.textfile import readable
from toolkit.traffic.addresses import CAPTURED, REQUEST
from toolkit.traffic.rows import rows_for


def check_files(paths: Sequence[Path]) -> None:
    """Refuse a file that is absent or repeats another, since repeats would raise false alarms."""
    if absent := next((path for path in paths if not path.is_file()), None):
        raise BadInput(f"{absent}: there is no such file. Check the path, or wait for an audit.")
    by_size = sorted(((path, path.read_bytes()) for path in paths), key=lambda pair: len(pair[1]))
    for (short, short_bytes), (long, long_bytes) in combinations(by_size, 2):
        # Two files may well open with the same header and the same common request.
        has_several_rows = short_bytes.count(b"\n") > 2
        if long_bytes.startswith(short_bytes) and (has_several_rows or short.samefile(long)):
            raise BadInput(f"{long}: it repeats all of {short}. Give each audit once.")


def read_audits(
    study: Study, paths: Sequence[Path], warn: Callable[[str], None]
) -> tuple[BuiltItems, list[AuditFile]]:
    """Return the audits as the items of the study's one task set, and how many each file gave.

    A repeated request is an item of its own each time, since a stored answer would hide a change
    in the model. Of a conversation, only the first audit counts.
    """
    [task], (cheap, baseline) = study.tasks, study.models
    non_empty = (path for path in paths if path.read_bytes().strip())
    logs = {path: _read_calls(path, task, baseline, warn) for path in non_empty}
    study = study.with_models([cheap, _with_captured_answers(baseline, list(logs.values()))])
    items: list[Item] = []
    files: list[AuditFile] = []
    seen_clusters: set[str | None] = set()
    built_task = task
    for path in paths:
        count_before, file_items = len(items), list[Item]()
        if (calls := logs.get(path, [])) != []:
            if calls is None:
                built = _items_from_table(study, path, warn)
            else:
                built = _items_from_calls(study, calls, path)
            [built_task], file_items = built.study.tasks, built.items
        for item in file_items:
            if item.cluster is None or item.cluster not in seen_clusters:
                seen_clusters.add(item.cluster)
                items.append(replace(item, id=f"{len(items) + 1:07}", extra={}))
        files.append(AuditFile(readable(path.name), len(items) - count_before))
        if left_out := len(file_items) - files[-1].audits:
            audits = counted(left_out, "audit")
            warn(f"{path}: left out {audits} from conversations that have one.")
    if not items:
        raise BadInput(f"{paths[-1]}: there is no audit yet. Run this again when there is one.")
    study = replace(study, tasks=[replace(built_task, file="audits")])
    return BuiltItems(study, items, {}, {task.name: {item.id for item in items}}), files


def _read_calls(
    path: Path, task: TaskSet, baseline: Model, warn: Callable[[str], None]
) -> list[Document] | None:
    """Return a row for each of the task set's calls, or None if the file is a table."""
    if (log := rows_for(path, task, baseline)) is None:
        return None
    if not log.rows:
        raise BadInput(
            f"{path}: none of its calls asks {baseline.model} what the task set {task.name} asks. "
            "Give the calls to the baseline, or leave the file out."
        )
    if others := log.left_out.total():
        warn(f"{path}: left out {counted(others, 'call')}, which failed or asked something else.")
    return [row | {"text": _without_prompt(row["text"], baseline)} for row in log.rows]


def _without_prompt(state: object, baseline: Model) -> object:
    """Return the state without the words that the baseline's `prompt` puts around it."""
    if baseline.request or not isinstance(state, str):
        return state
    pattern = re.escape((baseline.prompt or "").strip()).replace(r"\{text\}", "(.*)", 1)
    pattern = re.sub(rf"\\\{{({'|'.join(PLACEHOLDERS)})\\\}}", ".*", pattern)
    match = re.fullmatch(pattern, state, re.DOTALL)
    return match[1] if match and match.groups() else state


def _with_captured_answers(baseline: Model, logs: list[list[Document] | None]) -> Model:
    """Return the baseline, set to take its answers from the logs where that is valid.

    It is valid if every file is a log, and the study asks the baseline as the application does.
    """
    asks_as_the_application = baseline.reply == "text" or not is_chat(baseline)
    if None in logs or not (baseline.request or asks_as_the_application):
        return baseline
    return replace(baseline, request=REQUEST, captured=CAPTURED)


def _items_from_calls(study: Study, rows: list[Document], path: Path) -> BuiltItems:
    """Build items from captured calls, by way of a temporary task file."""
    [task], (cheap, baseline) = study.tasks, study.models
    if not any(CAPTURED in row for row in rows):
        study = study.with_models([cheap, replace(baseline, captured=None)])
    with TemporaryDirectory() as folder:
        table = Path(folder, "audits.jsonl")
        lines = (json.dumps(row | {"id": number}) for number, row in enumerate(rows))
        table.write_text("\n".join(lines))
        columns = {"cluster": "cluster"} if any("cluster" in row for row in rows) else {}
        task = replace(task, state="{text}", columns=columns, header=[], encoding=None, sheet=None)
        return _build_task_set(study, replace(task, file=str(table)), path, lambda _: None)


def _items_from_table(study: Study, path: Path, warn: Callable[[str], None]) -> BuiltItems:
    """Build items from a table of audits, which may lack some of the task file's columns."""
    [task] = study.tasks
    if Path(task.file or "").suffix.lower() != path.suffix.lower():
        task = replace(task, header=[], encoding=None, sheet=None)
    columns = dict(task.columns)
    column_names = [name for name in columns.values() if isinstance(name, str)]
    table = read_table(
        path,
        (),
        task.sheet,
        optional=["text", *column_names],
        header=task.header,
        encoding=task.encoding,
    )
    if empty := table.empty_rows:
        rows = counted(len(empty), "row")
        warn(f"{path}: left out {rows} with no text, the first on {empty[0]}.")
    present = table.columns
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
    count_column = column_key(str(columns.pop("count", "")))
    built = _build_task_set(study, replace(task, file=path.name, columns=columns), path, warn)
    repeats = [read_count(item.extra.get(count_column, ""), str(path)) for item in built.items]
    check_total(repeats, str(path))
    items = [item for item, count in zip(built.items, repeats) for _ in range(count)]
    if len(items) > len(repeats):
        # Counts lose the order, and a run of repeats would look like a rise, so shuffle them.
        order = sorted(range(len(items)), key=lambda index: rank("audit", index))
        items = [items[index] for index in order]
    return built._replace(items=items)


def _build_task_set(
    study: Study, task: TaskSet, path: Path, warn: Callable[[str], None]
) -> BuiltItems:
    # Users do send empty texts, and one of those must not stop every later run.
    study = replace(study, tasks=[task])
    return build_items(study, path, lambda text: warn(f"{path}, {text}"), skip_empty=True)
