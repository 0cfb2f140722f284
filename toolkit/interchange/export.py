"""Outcomes and tables as files for other tools."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import astuple

from toolkit.interchange.columns import OutcomeRow
from toolkit.interchange.latex import latex_text
from toolkit.replayer.replayed import Replayed
from toolkit.scores.columns import DATE, TEXT, Row, columns_of
from toolkit.scores.grid import Grid
from toolkit.study.item import Key
from toolkit.study.tuning import name_of, tuning_items


def outcome_rows(replayed: Replayed) -> Iterator[OutcomeRow]:
    items = {item.key: item for item in replayed.grid.items}
    clusters = _cluster_names(replayed.grid)
    for run in replayed.grid.runs:
        for key, outcome in sorted(run.outcomes.items()):
            questions = (item := items[key.unrotated]).questions
            for question, answer, first in zip(questions, outcome.answers, outcome.first_right):
                yield OutcomeRow(
                    model=run.model,
                    run=run.number,
                    task_set=key.task_set,
                    question=question.name if item.has_named_questions else None,
                    item_id=key.item,
                    padding=key.padding,
                    position=key.position or None,
                    rotation=key.rotation,
                    gold=question.gold,
                    choice=answer.choice,
                    status=answer.status,
                    confidence=answer.confidence,
                    probabilities=answer.probabilities,
                    attempts=outcome.attempts,
                    first_attempt_correct=first,
                    cost_usd=outcome.cost_usd,
                    cost_all_usd=outcome.cost_all_usd,
                    latency_s=outcome.latency_s,
                    input_tokens=outcome.input_tokens,
                    type=question.type,
                    levels=question.levels or None,
                    picked_gold=question.picked_gold,
                    cluster=clusters.get(item.key),
                    count=item.count,
                )


def _cluster_names(grid: Grid) -> dict[Key, str]:
    """Return the name of each item's cluster, if it has one.

    Clusters of copies are named too, since the table has no texts to find them by.
    """
    names: dict[int, str] = {}
    found = {}
    rows = zip(grid.entries, grid.clusters.tolist(), grid.cluster_sizes.tolist())
    for entry, cluster, size in sorted(rows, key=lambda row: row[0].item.cluster is None):
        if entry.item.cluster or size > 1:
            name = entry.item.cluster or f"copies of {entry.key.task_set}/{entry.item.id}"
            found[entry.key] = names.setdefault(cluster, name)
    return found


def item_rows(replayed: Replayed) -> Iterator[dict[str, object]]:
    """Yield a row for each item, with its text and the task file's other columns."""
    reserved = {*OutcomeRow.__struct_fields__, "text"}
    tuning = tuning_items(replayed.grid.items, replayed.grid.study)
    reserved |= {"tuning"} if tuning else set()
    for item in replayed.grid.items:
        row: dict[str, object] = {
            "task_set": item.task_set,
            "item_id": item.id,
            "padding": item.padding,
            "position": item.position or None,
        }
        row |= {"tuning": name_of(item) in tuning} if tuning else {}
        extra = {f"item_{k}" if k in reserved else k: value for k, value in item.extra.items()}
        yield row | {"text": item.state.text or None} | {k: extra[k] for k in extra if k not in row}


def csv_bytes(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(columns_of(type(row)))
        writer.writerow(map(csv_cell, astuple(row)))
    return text.getvalue().encode()


def csv_cell(value: object) -> object:
    if isinstance(value, str):
        # An apostrophe keeps a spreadsheet from running text as a formula. Import removes it.
        return f"'{value}" if re.match(r"'*[=+@-]|\s", value) else value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else value


def latex_bytes(rows: Sequence[Row]) -> bytes:
    """Return a tabular for the booktabs package, with figures to four significant digits."""

    def line(values: Iterable[object]) -> str:
        return " & ".join(map(_latex_cell, values)) + r" \\"

    columns = columns_of(type(rows[0]))
    alignment = "".join("l" if column.unit in (TEXT, DATE) else "r" for column in columns.values())
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(columns), r"\midrule"]
    lines += [*(line(astuple(row)) for row in rows), r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines).encode()


def _latex_cell(value: object) -> str:
    if value is None:
        return "--"
    return latex_text(f"{value:.4g}" if isinstance(value, float) else str(value))


def export_outcomes(replayed: Replayed, out: Path) -> dict[Path, bytes]:
    rows = outcome_rows(replayed)
    if out.suffix.lower() == ".jsonl":
        lines = (json.dumps(msgspec.to_builtins(row), ensure_ascii=False) + "\n" for row in rows)
        return {out: "".join(lines).encode()}
    return {out: csv_bytes(rows)}


def export_tables(replayed: Replayed, out: Path) -> dict[Path, bytes]:
    files = {}
    for name, rows in replayed.tables.by_name().items():
        if rows:
            files[out / f"{name}.csv"] = csv_bytes(rows)
            files[out / f"{name}.tex"] = latex_bytes(rows)
    return files
