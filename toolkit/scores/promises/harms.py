"""`harms`: where advice that holds on average is much worse for some of the items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.scores.columns import COUNT, Column, ModelRow, key
from toolkit.scores.grid import NO_LABEL, Grid
from toolkit.scores.measures.slices import slices_of
from toolkit.scores.positions import longer_parts
from toolkit.scores.promises.guards import GuardRow, PositiveScores
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope
from toolkit.stats.cascade import Steps, shown_beyond
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_cdf
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, count

MIN_ERRORS = 3
MIN_LOSS_SHARE = 0.1
LIMIT_MULTIPLE = 2
PADDING = "padding"
Claim = Literal["verdict", "threshold", "recall", "false-alarms"]


class HarmRow(ModelRow, kw_only=True):
    """One row for each label, question, task set or slice on which some advice is much worse.

    For a verdict, that is a net loss of 10 points and twice the margin, on at least 3 items. For
    a threshold or a guard, it is at least 3 errors at twice the limit, beyond chance at 5%.
    Clustered items count as the independent ones that they are worth. A longer padding gets a row
    if the same advice is shown to break its promise there.
    """

    advice: Annotated[
        Claim, key("Advice", "`verdict`, `threshold`, or a guard's `recall` or `false-alarms`.")
    ]
    kind: Annotated[str, key("Kind", "`label`, `question`, `task set`, `slice` or `padding`.")]
    name: Annotated[str, key("Which", "Its name. A slice is a column and its value.")]
    n: Annotated[int, Column("Items", COUNT, "Its items that the advice is about.")]
    n_labelled: Annotated[int, Column("Labelled", COUNT, "Those whose right answer is known.")]
    wrong: Annotated[
        int, Column("Wrong", COUNT, "The labelled ones that go wrong if the advice is followed.")
    ]
    baseline_wrong: Annotated[
        int | None,
        Column(
            "Baseline wrong",
            COUNT,
            "The labelled ones that the baseline gets wrong.",
            "the advice has no baseline",
        ),
    ] = None
    open_disagreements: Annotated[
        int,
        Column(
            "Open disagreements",
            COUNT,
            "Kept answers that differ from the baseline's and have no label. Such an item counts "
            "under the label that the baseline gave.",
        ),
    ] = 0


class _Group(NamedTuple):
    """Some of a scope's items that have a label, question, task set, slice or padding in common."""

    kind: str
    name: str
    rows: Counts
    """Its items' rows in the scope."""
    answer_rows: Counts
    """The rows of the answers to judge: `rows`, or those of one question of each item."""


class Harms:
    """Finds the groups of one scope's items on which a piece of advice does much worse."""

    def __init__(self, grid: Grid, scope: Scope) -> None:
        self._grid, self._scope = grid, scope

    @cached_property
    def _question_rows(self) -> tuple[Counts, Counts]:
        """For each single answer in the scope, the row of its item and the row of its question."""
        pairs = [
            (row, question_row)
            for row, entry in zip(self._scope.rows.tolist(), self._grid.at(self._scope.rows))
            for question_row in entry.question_rows(row)
        ]
        rows, answer_rows = np.array(pairs, np.int64).T
        return rows, answer_rows

    @cached_property
    def _fixed_groups(self) -> list[_Group]:
        """The groups that do not depend on a model: task sets, questions and slices."""
        scope_rows = self._scope.rows
        rows, answer_rows = self._question_rows
        task_sets = [entry.key.task_set for entry in self._grid.at(scope_rows)]
        slices = slices_of(self._grid, self._scope)
        is_part = rows != answer_rows
        questions = [entry.question.name for entry in self._grid.at(answer_rows[is_part])]
        return [
            *_grouped("task set", task_sets, scope_rows, scope_rows),
            *_grouped("question", questions, rows[is_part], answer_rows[is_part]),
            *(
                _Group("slice", f"{column} = {value}", inside, inside)
                for column, value, inside in slices
            ),
        ]

    @cached_property
    def _longer_paddings(self) -> list[_Group]:
        parts = longer_parts(self._grid, self._scope)
        return [_Group(PADDING, name, rows, rows) for name, rows in parts]

    def _groups(self, labels: Counts | None = None) -> list[_Group]:
        """Return the groups to search, except any that is the whole scope.

        `labels` has a label's code for each of `_question_rows`, and defaults to the golds.
        """
        codes = self._grid.label_codes
        rows, answer_rows = self._question_rows
        labels = codes.golds[answer_rows] if labels is None else labels
        rows, answer_rows, labels = (
            array[labels != NO_LABEL] for array in (rows, answer_rows, labels)
        )
        names = [
            (f"{self._grid.entries[answer_row].question.name} = " if answer_row != row else "")
            + str(codes.labels[label])
            for row, answer_row, label in zip(rows.tolist(), answer_rows.tolist(), labels.tolist())
        ]
        groups = [*_grouped("label", names, rows, answer_rows), *self._fixed_groups]
        return [
            group for group in groups if not np.array_equal(group.answer_rows, self._scope.rows)
        ]

    def of_verdict(self, row: VerdictRow, pair: Pairing) -> Iterator[HarmRow]:
        """Yield the groups on which following the verdict loses much more than its margin."""
        if not row.advises_a_change:
            return
        kept = self._as_mask(pair.rows[pair.kept_from(row.kept_from)])
        shared = self._as_mask(pair.rows)
        min_loss_share = max(MIN_LOSS_SHARE, LIMIT_MULTIPLE * row.margin)
        for group in self._groups(pair.likeliest_labels[self._question_rows[1]]):
            is_shared = shared[group.rows]
            rows, answer_rows = group.rows[is_shared], group.answer_rows[is_shared]
            losses, gains, _ = pair.losses_and_gains(answer_rows)
            losses, gains = losses & kept[rows], gains & kept[rows]
            is_large = count(losses) - count(gains) >= max(MIN_ERRORS, min_loss_share * len(rows))
            if is_large and self._is_loss_beyond_chance(rows, losses, gains):
                yield self._verdict_harm(pair, group._replace(answer_rows=answer_rows), kept[rows])
        for group in self._longer_paddings:
            longer = pair.at(self._scope._replace(rows=group.rows))
            if not len(longer.rows):
                continue
            kept = longer.kept_from(row.kept_from)
            steps = Steps.of(
                longer.confidence, longer.losses & kept, longer.gains & kept, longer.sample
            )
            if shown_beyond(steps, row.margin)[-1]:
                yield self._verdict_harm(longer, group._replace(answer_rows=longer.rows), kept)

    def _is_loss_beyond_chance(self, rows: Counts, losses: Flags, gains: Flags) -> bool:
        _, lost, gained, _ = sample_of(self._grid, rows).paired(losses, gains)
        return lost - gained >= MIN_ERRORS and (
            not gained or binomial_cdf(gained, lost + gained, 0.5) <= SIGNIFICANCE
        )

    def _verdict_harm(self, pair: Pairing, group: _Group, kept: Flags) -> HarmRow:
        """Return a group's row. `kept` marks the `answer_rows` where the cheap answer is kept."""
        codes = self._grid.label_codes
        losses, _, known = pair.losses_and_gains(group.answer_rows)
        golds = codes.golds[group.answer_rows]
        cheap_wrong = known & (codes.choices[pair.cheap.model][group.answer_rows] != golds)
        baseline_wrong = known & (codes.choices[pair.baseline.model][group.answer_rows] != golds)
        wrong = count(np.where(kept, cheap_wrong, baseline_wrong))
        harm = self._row(pair.cheap.model, "verdict", group, len(kept), wrong)
        harm.n_labelled, harm.baseline_wrong = count(known), count(baseline_wrong)
        harm.open_disagreements = count(losses & kept & ~known)
        return harm

    def of_threshold(self, row: ThresholdRow) -> Iterator[HarmRow]:
        """Yield the groups whose error above the threshold is much more than the limit."""
        if row.threshold is not None:
            answers = self._grid.first_runs[row.model]
            covered = answers.scored & (floored(answers.confidence) >= row.threshold)
            yield from self._groups_over_limit(
                row.model, "threshold", covered, ~answers.correct, row.max_error
            )

    def of_guard(self, row: GuardRow) -> Iterator[HarmRow]:
        """Yield the groups whose misses or false alarms are much more than the guard's limits."""
        answers = self._grid.first_runs[row.model]
        all_rows = np.concatenate(
            [self._scope.rows, *(group.rows for group in self._longer_paddings)]
        )
        rows, scores, positive = PositiveScores.of(self._grid, answers, all_rows, row.positive)
        if row.min_recall:
            among, allowed = map(self._as_mask, (rows[positive], rows[row.band.allows(scores)]))
            yield from self._groups_over_limit(
                row.model, "recall", among, allowed, 1 - row.min_recall
            )
        if row.max_false_alarms:
            among, blocked = map(self._as_mask, (rows[~positive], rows[row.band.blocks(scores)]))
            yield from self._groups_over_limit(
                row.model, "false-alarms", among, blocked, row.max_false_alarms
            )

    def _groups_over_limit(
        self, model: str, advice: Claim, among: Flags, erred: Flags, limit: float
    ) -> Iterator[HarmRow]:
        """Yield the groups in which the share of `among` that `erred` is shown to be too high."""
        has_errors = (among & erred)[self._scope.rows].any()
        for group in self._groups() if has_errors else ():
            rows = group.rows[among[group.rows]]
            n, wrong = len(rows), count(erred[rows])
            is_far_over = wrong >= max(MIN_ERRORS, min(LIMIT_MULTIPLE * limit, (1 + limit) / 2) * n)
            if is_far_over and self._is_shown_over(rows, erred, limit, MIN_ERRORS):
                yield self._row(model, advice, group, n, wrong)
        for group in self._longer_paddings:
            rows = group.rows[among[group.rows]]
            if erred[rows].any() and self._is_shown_over(rows, erred, limit):
                yield self._row(model, advice, group, len(rows), count(erred[rows]))

    def _is_shown_over(self, rows: Counts, erred: Flags, limit: float, min_errors: int = 0) -> bool:
        errors, size = sample_of(self._grid, rows).effective_counts(erred[rows])
        return errors >= min_errors and binomial_cdf(size - errors, size, 1 - limit) <= SIGNIFICANCE

    def _as_mask(self, rows: Counts) -> Flags:
        marks = np.zeros(len(self._grid.entries), bool)
        marks[rows] = True
        return marks

    def _row(self, model: str, advice: Claim, group: _Group, n: int, wrong: int) -> HarmRow:
        return HarmRow(
            model=model,
            **self._scope.columns,
            advice=advice,
            kind=group.kind,
            name=group.name,
            n=n,
            n_labelled=n,
            wrong=wrong,
        )


def _grouped(kind: str, names: list[str], rows: Counts, answer_rows: Counts) -> Iterator[_Group]:
    """Return one group for each distinct name. There is a name for each of `rows`."""
    indexes: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        indexes.setdefault(name, []).append(index)
    return (
        _Group(kind, name, rows[members], answer_rows[members]) for name, members in indexes.items()
    )
