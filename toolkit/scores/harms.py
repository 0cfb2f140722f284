"""`harms`: where advice that holds on average is much worse for some of the items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.scores.columns import COUNT, Column, ModelRow, key
from toolkit.scores.grid import NO_LABEL, WHOLE, Grid
from toolkit.scores.guards import GuardRow, Screened
from toolkit.scores.pairing import Pairing
from toolkit.scores.positions import longer_parts
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope
from toolkit.scores.slices import slices_of
from toolkit.scores.thresholds import ThresholdRow
from toolkit.scores.verdicts import VerdictRow
from toolkit.stats.cascade import Steps, shown_beyond
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_cdf
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, count

FEWEST_ERRORS = 3
LEAST_LOSS = 0.1
TIMES_THE_LIMIT = 2
PADDING = "padding"
Claim = Literal["verdict", "threshold", "recall", "false-alarms"]


class HarmRow(ModelRow, kw_only=True):
    """One row for each label, question, task set or slice on which some advice is much worse.

    For a verdict, that is a net loss of 10 points and twice the margin, on at least 3 items. For
    a threshold or a guard, it is at least 3 errors at twice the limit, beyond chance at 5%.
    A longer padding gets a row if the same advice is shown to break its promise there.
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
    kind: str
    name: str
    rows: Counts
    """Of the scope."""
    judged: Counts
    """The rows that hold the answers: the same, or those of one question of each item."""


class Harms:
    """Searches one scope."""

    def __init__(self, grid: Grid, scope: Scope) -> None:
        self._grid, self._scope = grid, scope

    @cached_property
    def _answers(self) -> tuple[Counts, Counts]:
        """For each answer in the scope: the row of its item, and its own row."""
        pairs = [
            (row, own)
            for row, entry in zip(self._scope.rows.tolist(), self._grid.at(self._scope.rows))
            for own in (
                range(row + 1, row + 1 + len(entry.item.questions))
                if entry.place == WHOLE
                else [row]
            )
        ]
        rows, judged = np.array(pairs, np.int64).T
        return rows, judged

    @cached_property
    def _fixed_groups(self) -> list[_Group]:
        own, (rows, judged) = self._scope.rows, self._answers
        task_sets = [entry.key.task_set for entry in self._grid.at(own)]
        slices = slices_of(self._grid, self._scope)
        apart = rows != judged
        questions = [entry.question.name for entry in self._grid.at(judged[apart])]
        return [
            *_grouped("task set", task_sets, own, own),
            *_grouped("question", questions, rows[apart], judged[apart]),
            *(_Group("slice", f"{column} = {value}", some, some) for column, value, some in slices),
        ]

    @cached_property
    def _longer(self) -> list[_Group]:
        parts = longer_parts(self._grid, self._scope)
        return [_Group(PADDING, name, rows, rows) for name, rows in parts]

    def _groups(self, labels: Counts | None = None) -> list[_Group]:
        """`labels` has a code for each of `_answers`. Else the gold's."""
        codes, (rows, judged) = self._grid.label_codes, self._answers
        labels = codes.golds[judged] if labels is None else labels
        rows, judged, labels = (one[labels != NO_LABEL] for one in (rows, judged, labels))
        names = [
            f"{self._grid.entries[own].question.name} = " * (own != row) + str(codes.labels[label])
            for row, own, label in zip(rows.tolist(), judged.tolist(), labels.tolist())
        ]
        groups = [*_grouped("label", names, rows, judged), *self._fixed_groups]
        return [one for one in groups if not np.array_equal(one.judged, self._scope.rows)]

    def of_verdict(self, row: VerdictRow, pair: Pairing) -> Iterator[HarmRow]:
        if not row.advises_a_change:
            return
        kept = self._marked(pair.rows[pair.kept_from(row.kept_from)])
        shared = self._marked(pair.rows)
        for group in self._groups(pair.likeliest_labels[self._answers[1]]):
            rows, judged = group.rows[shared[group.rows]], group.judged[shared[group.rows]]
            losses, gains, _ = pair.judged(judged)
            lost, gained = count(losses & kept[rows]), count(gains & kept[rows])
            least = max(FEWEST_ERRORS, max(LEAST_LOSS, TIMES_THE_LIMIT * row.margin) * len(rows))
            if lost - gained >= least and (
                not gained or binomial_cdf(gained, lost + gained, 0.5) <= SIGNIFICANCE
            ):
                yield self._against_baseline(pair, group._replace(judged=judged), kept[rows])
        for group in self._longer:
            if not len((longer := pair.at(self._scope._replace(rows=group.rows))).rows):
                continue
            kept = longer.kept_from(row.kept_from)
            steps = Steps.of(
                longer.confidence, longer.losses & kept, longer.gains & kept, longer.sample
            )
            if shown_beyond(steps, row.margin)[-1]:
                yield self._against_baseline(longer, group._replace(judged=longer.rows), kept)

    def _against_baseline(self, pair: Pairing, group: _Group, kept: Flags) -> HarmRow:
        """`kept` says for each of the group's judged rows whether the cheap answer is kept."""
        codes, (losses, _, known) = self._grid.label_codes, pair.judged(group.judged)
        own, theirs = (
            known & (codes.choices[sheet.model][group.judged] != codes.golds[group.judged])
            for sheet in (pair.cheap, pair.baseline)
        )
        wrong = count(np.where(kept, own, theirs))
        harm = self._row(pair.cheap.model, "verdict", group, len(kept), wrong)
        harm.n_labelled, harm.baseline_wrong = count(known), count(theirs)
        harm.open_disagreements = count(losses & kept & ~known)
        return harm

    def of_threshold(self, row: ThresholdRow) -> Iterator[HarmRow]:
        if row.threshold is not None:
            sheet = self._grid.first_runs[row.model]
            covered = sheet.scored & (floored(sheet.confidence) >= row.threshold)
            yield from self._over(row.model, "threshold", covered, ~sheet.correct, row.max_error)

    def of_guard(self, row: GuardRow) -> Iterator[HarmRow]:
        sheet = self._grid.first_runs[row.model]
        every = np.concatenate([self._scope.rows, *(group.rows for group in self._longer)])
        rows, scores, positive = Screened.of(self._grid, sheet, every, row.positive)
        if row.min_recall:
            among, allowed = map(self._marked, (rows[positive], rows[row.band.allows(scores)]))
            yield from self._over(row.model, "recall", among, allowed, 1 - row.min_recall)
        if row.max_false_alarms:
            among, blocked = map(self._marked, (rows[~positive], rows[row.band.blocks(scores)]))
            yield from self._over(row.model, "false-alarms", among, blocked, row.max_false_alarms)

    def _over(
        self, model: str, advice: Claim, among: Flags, erred: Flags, limit: float
    ) -> Iterator[HarmRow]:
        for group in self._groups() if (among & erred)[self._scope.rows].any() else ():
            rows = group.rows[among[group.rows]]
            n, wrong = len(rows), count(erred[rows])
            much = wrong >= max(FEWEST_ERRORS, min(TIMES_THE_LIMIT * limit, (1 + limit) / 2) * n)
            if much and binomial_cdf(n - wrong, n, 1 - limit) <= SIGNIFICANCE:
                yield self._row(model, advice, group, n, wrong)
        for group in self._longer:
            if len(rows := group.rows[among[group.rows]]):
                errors, size = sample_of(self._grid, rows).effective_counts(erred[rows])
                if errors and binomial_cdf(size - errors, size, 1 - limit) <= SIGNIFICANCE:
                    yield self._row(model, advice, group, len(rows), count(erred[rows]))

    def _marked(self, rows: Counts) -> Flags:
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


def _grouped(kind: str, names: list[str], rows: Counts, judged: Counts) -> Iterator[_Group]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    return (_Group(kind, name, rows[some], judged[some]) for name, some in places.items())
