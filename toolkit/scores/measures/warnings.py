"""`warnings`: what would lead a reader of the other tables to a wrong conclusion."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

from toolkit.errors import clipped, counted, listed
from toolkit.scores.columns import TEXT, Column, QuestionName, Row, key
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures.accounts import SpendRow
from toolkit.scores.measures.input_cut import cut_task_sets
from toolkit.scores.measures.option_order import OptionOrderRow
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.study.item import TOLERANCE_TOKENS

SAME_ANSWER_SHARE = 0.9
SAME_ANSWER_EXCESS = 0.2
SAME_ANSWER_MIN_ITEMS = 10


class WarningRow(Row, kw_only=True):
    """One row for each warning. Its text says what was seen and what follows from it."""

    kind: Annotated[
        str,
        key(
            "Kind",
            "`same-answer`, `input-cut`, `mixed-builds`, `position-bias`, `added-late`, "
            "`unpriced`, `over-length` or `different-items`.",
        ),
    ]
    model: Annotated[str | None, key("Model", "Whom it is about.", undefined="it is about all")]
    task_set: Annotated[
        str | None, key("Task set", "Where it applies.", undefined="it does in all")
    ]
    question: QuestionName = None
    text: Annotated[str, Column("Text", TEXT, "The warning in words, which a release may improve.")]


def _warning(
    kind: str, model: str | None, task_set: str | None, text: str, question: str | None = None
) -> WarningRow:
    return WarningRow(kind=kind, model=model, task_set=task_set, question=question, text=text)


def _scope_text(task_set: str, question: str | None) -> str:
    return f"{question} in {task_set}" if question else task_set


def warnings_table(
    grid: Grid, orders: list[OptionOrderRow], spend: list[SpendRow], added_late: Sequence[str]
) -> list[WarningRow]:
    table = [*_over_length(grid), *_position_bias(orders), *_mixed_builds(grid)]
    table += _unpriced(grid, spend)
    for model, answers in grid.first_runs.items():
        table += _same_answer(grid, answers)
        for task_set, ceiling in cut_task_sets(grid, answers):
            effect = "it did not read them whole"
            if any(grid.levels[task_set]):
                effect = "a loss with length is not context rot"
            text = (
                f"{model} reports only {ceiling:,} input tokens for the longest items of "
                f"{task_set}. They were probably cut, so {effect}."
            )
            table.append(_warning("input-cut", model, task_set, text))
        if model in added_late:
            text = f"{model} was added after an earlier version of this study had been scored."
            table.append(_warning("added-late", model, None, text))
        if not (answers.run.missing or answers.present.all()):
            answered = {key.unrotated for key in answers.run.outcomes}
            text = (
                f"{model} answered {len(answered):,} of the "
                f"{len(grid.items):,} items. "
                "Each comparison uses only the items that both models answered."
            )
            table.append(_warning("different-items", model, None, text))
    return sorted(table, key=lambda row: row.kind)


def _same_answer(grid: Grid, answers: RunAnswers) -> Iterator[WarningRow]:
    """Warn where a model nearly always gives one label, and much more often than it is right."""
    asked = (
        (task_set, question, levels)
        for task_set, questions in grid.parts.items()
        for question, levels in questions.items()
        if question or len(questions) == 1
    )
    for task_set, question, levels in asked:
        findings = []
        for padding, rows in levels.items():
            valid = rows[(answers.valid & grid.labelled)[rows]].tolist()
            if len(valid) < SAME_ANSWER_MIN_ITEMS:
                continue
            [(label, n_chosen)] = Counter(answers.choices[row] for row in valid).most_common(1)
            n_gold = sum(grid.entries[row].question.gold == label for row in valid)
            nearly_always = n_chosen / len(valid) >= SAME_ANSWER_SHARE
            if nearly_always and (n_chosen - n_gold) / len(valid) >= SAME_ANSWER_EXCESS:
                at = f" at padding {padding:,}" if len(levels) > 1 else ""
                findings.append(
                    f"{clipped(str(label), 80)!r} on {n_chosen:,} of {len(valid):,} items{at}"
                )
        if findings:
            is_part = not all(grid.labelled[rows].all() for rows in levels.values())
            where = _scope_text(task_set, question)
            where = f"the labelled items of {where}" if is_part else where
            text = (
                f"{answers.model} gives nearly one answer on {where}, whatever the truth: "
                f"{'; '.join(findings)}. Its accuracy there mostly reflects the mix of labels."
            )
            yield _warning("same-answer", answers.model, task_set, text, question)


def _position_bias(orders: list[OptionOrderRow]) -> Iterator[WarningRow]:
    """Warn of a significant position bias, at the shortest padding that shows it."""
    biased = [row for row in orders if row.p is not None and row.p <= SIGNIFICANCE]
    shortest = {(row.model, row.task_set, row.question): row for row in reversed(biased)}
    for row in shortest.values():
        moving = "swapping the pair" if row.swapped else "rotating the options"
        where = _scope_text(row.task_set, row.question)
        text = (
            f"{row.model} favours position {row.position} on {where}: "
            f"{row.position_share:.0%} of its picks are there, and {moving} "
            f"changes its answer on {row.flip_rate:.0%} of items."
        )
        yield _warning("position-bias", row.model, row.task_set, text, row.question)


def _mixed_builds(grid: Grid) -> Iterator[WarningRow]:
    """Warn where a function's code changed while it was being recorded.

    Other models need no warning, since recording stops when their build changes.
    """
    for model in (model for model in grid.study.models if model.function):
        traffics = (answers.run.traffic for answers in grid.answers_of_model(model.name))
        if len({served for traffic in traffics if traffic for served in traffic.served}) > 1:
            text = (
                f"The module of {model.name} was edited part of the way through, so its figures "
                "may mix two builds. Give it a new revision to ask everything again."
            )
            yield _warning("mixed-builds", model.name, None, text)


def _unpriced(grid: Grid, spend: list[SpendRow]) -> Iterator[WarningRow]:
    """Warn of unknown costs. A column with no price at all is skipped, as nothing was billed."""
    in_file = {model.name for model in grid.study.models if model.is_column}
    for row in (row for row in spend if row.model not in in_file or row.spend_usd is not None):
        model, unpriced = row.model, row.unpriced
        if unpriced and row.spend_usd is None:
            fix = " Give it a price in the study file." if row.exchanges else ""
            yield _warning("unpriced", model, None, f"The cost of {model} is unknown.{fix}")
        elif unpriced:
            text = (
                f"{model} has no cost for {counted(unpriced, 'request')} that may have been "
                "billed, so its spend may be too low. Where an item lacks a cost, the mean is used."
            )
            yield _warning("unpriced", model, None, text)


def _over_length(grid: Grid) -> Iterator[WarningRow]:
    """Warn of items that were already longer than the length that they were to be padded to."""
    for task_set, levels in grid.levels.items():
        findings = []
        for padding, rows in levels.items():
            if not padding:
                continue
            sizes = (entry.item.state.tokens or padding for entry in grid.at(rows))
            n_too_long = sum(abs(size - padding) > TOLERANCE_TOKENS for size in sizes)
            if n_too_long:
                findings.append(f"{counted(n_too_long, 'item')} at {padding:,} tokens")
        if findings:
            text = (
                f"Some items of {task_set} were already too long to pad: {listed(findings)}. "
                "They were asked whole and unpadded, so the change at that level is understated."
            )
            yield _warning("over-length", None, task_set, text)
