"""`warnings`: what would lead a reader of the other tables to a wrong conclusion."""

from collections import Counter
from collections.abc import Iterator, Sequence

from toolkit.errors import clipped, counted, listed
from toolkit.scores.grid import Answers, Grid, Row, Tables
from toolkit.scores.input_cut import cut_task_sets
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.summaries import count
from toolkit.tasks.padding import TOLERANCE_TOKENS

SAME_ANSWER_SHARE = 0.9
SAME_ANSWER_EXCESS = 0.2
SAME_ANSWER_MIN_ITEMS = 10


def _warning(kind: str, model: str | None, task_set: str | None, text: str) -> Row:
    return {"kind": kind, "model": model, "task_set": task_set, "text": text}


def warnings_table(grid: Grid, tables: Tables, added_late: Sequence[str]) -> list[Row]:
    table = [*_over_length(grid), *_position_bias(tables), *_unpriced(grid, tables)]
    for model, answers in grid.first_runs.items():
        table += _same_answer(grid, answers)
        for task_set, ceiling in cut_task_sets(grid, answers):
            text = (
                f"{model} reports at most {ceiling:,} input tokens on {task_set}, however long the "
                "input. The input was probably cut, so a loss with length is not context rot."
            )
            table.append(_warning("input-cut", model, task_set, text))
        if model in added_late:
            text = f"{model} was added after an earlier version of this study had been scored."
            table.append(_warning("added-late", model, None, text))
        if grid.imported and not answers.present.all():
            text = (
                f"{model} answered {count(answers.present):,} of the {len(grid.items):,} items. "
                "Each comparison uses only the items that both models answered."
            )
            table.append(_warning("different-items", model, None, text))
    return sorted(table, key=lambda row: row["kind"])


def _same_answer(grid: Grid, answers: Answers) -> Iterator[Row]:
    for task_set, levels in grid.levels.items():
        findings = []
        for padding, rows in levels.items():
            valid = rows[answers.valid[rows]].tolist()
            if len(valid) < SAME_ANSWER_MIN_ITEMS:
                continue
            [(label, given)] = Counter(answers.choices[row] for row in valid).most_common(1)
            deserved = sum(grid.items[row].label == label for row in valid)
            nearly_always = given / len(valid) >= SAME_ANSWER_SHARE
            if nearly_always and (given - deserved) / len(valid) >= SAME_ANSWER_EXCESS:
                at = f" at padding {padding:,}" if len(levels) > 1 else ""
                findings.append(
                    f"{clipped(str(label), 80)!r} on {given:,} of {len(valid):,} items{at}"
                )
        if findings:
            text = (
                f"{answers.model} gives nearly one answer on {task_set}, whatever the truth: "
                f"{'; '.join(findings)}. Its accuracy there mostly reflects the mix of labels."
            )
            yield _warning("same-answer", answers.model, task_set, text)


def _position_bias(tables: Tables) -> Iterator[Row]:
    biased = [
        r for r in tables.get("option_order", []) if r["p"] is not None and r["p"] <= SIGNIFICANCE
    ]
    for row in {(row["model"], row["task_set"]): row for row in reversed(biased)}.values():
        text = (
            f"{row['model']} favours position {row['position']} on {row['task_set']}: "
            f"{row['position_share']:.0%} of its picks are there, and rotating the options "
            f"changes its answer on {row['flip_rate']:.0%} of items."
        )
        yield _warning("position-bias", row["model"], row["task_set"], text)


def _unpriced(grid: Grid, tables: Tables) -> Iterator[Row]:
    for row in tables["spend"]:
        model, unpriced = row["model"], row["unpriced"]
        if unpriced and row["spend_usd"] is None:
            fix = "" if grid.imported else " Give it a price in the study file."
            yield _warning("unpriced", model, None, f"The cost of {model} is unknown.{fix}")
        elif unpriced:
            text = (
                f"{model} has no cost for {counted(unpriced, 'request')} that may have been "
                "billed, so its spend may be too low. Where an item lacks a cost, the mean is used."
            )
            yield _warning("unpriced", model, None, text)


def _over_length(grid: Grid) -> Iterator[Row]:
    for task_set, levels in grid.levels.items():
        findings = []
        for padding, rows in levels.items():
            sizes = (grid.items[row].tokens or padding for row in rows.tolist())
            if padding and (off := sum(abs(size - padding) > TOLERANCE_TOKENS for size in sizes)):
                findings.append(f"{counted(off, 'item')} at {padding:,} tokens")
        if findings:
            text = (
                f"Some items of {task_set} were already too long to pad: {listed(findings)}. "
                "They were asked whole and unpadded, so the change at that level is understated."
            )
            yield _warning("over-length", None, task_set, text)
