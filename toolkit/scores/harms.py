"""`harms`: where advice that holds on average is much worse for some of the items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.scores.columns import COUNT, Column, ModelRow, key
from toolkit.scores.grid import WHOLE, Grid
from toolkit.scores.guards import GuardRow, Screened
from toolkit.scores.pairing import Pairing
from toolkit.scores.scopes import Scope
from toolkit.scores.slices import slices_of
from toolkit.scores.thresholds import ThresholdRow
from toolkit.scores.verdicts import VerdictRow
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_cdf
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, count

FEWEST_ERRORS = 3
LEAST_LOSS = 0.1
TIMES_THE_LIMIT = 2
Claim = Literal["verdict", "threshold", "recall", "false-alarms"]


class HarmRow(ModelRow, kw_only=True):
    """One row for each label, question, task set or slice on which some advice is much worse."""

    advice: Annotated[
        Claim, key("Advice", "`verdict`, `threshold`, or a guard's `recall` or `false-alarms`.")
    ]
    kind: Annotated[str, key("Kind", "`label`, `question`, `task set` or `slice`.")]
    name: Annotated[str, key("Which", "Its name. A slice is a column and its value.")]
    n: Annotated[int, Column("Items", COUNT, "Its items that the advice is about.")]
    wrong: Annotated[int, Column("Wrong", COUNT, "Those that go wrong if the advice is followed.")]
    baseline_wrong: Annotated[
        int | None,
        Column("Baseline wrong", COUNT, "Those that the baseline gets wrong.", "it is no verdict"),
    ] = None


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
    def _groups(self) -> list[_Group]:
        found: dict[tuple[str, str], list[tuple[int, int]]] = {}
        for row, entry in zip(self._scope.rows.tolist(), self._grid.at(self._scope.rows)):
            names = [("task set", entry.key.task_set, row)]
            if entry.place != WHOLE:
                names.append(("label", entry.question.gold or "", row))
            for own, q in enumerate(entry.item.questions if entry.place == WHOLE else (), row + 1):
                names += [("question", q.name, own), ("label", f"{q.name} = {q.gold}", own)]
            for kind, name, judged in names:
                found.setdefault((kind, name), []).append((row, judged))
        groups = [_Group(*name, *np.array(rows).T) for name, rows in found.items()]
        for column, value, rows in slices_of(self._grid, self._scope):
            groups.append(_Group("slice", f"{column} = {value}", rows, rows))
        return [one for one in groups if not np.array_equal(one.judged, self._scope.rows)]

    def of_verdict(self, row: VerdictRow, pair: Pairing) -> Iterator[HarmRow]:
        if not row.advises_a_change:
            return
        kept = self._marked(pair.rows[pair.kept_from(row.kept_from)])
        shared = self._marked(pair.rows)
        for group in self._groups:
            rows, judged = group.rows[shared[group.rows]], group.judged[shared[group.rows]]
            before = pair.baseline.correct[judged]
            after = np.where(kept[rows], pair.cheap.correct[judged], before)
            lost, gained = count(before & ~after), count(after & ~before)
            least = max(FEWEST_ERRORS, max(LEAST_LOSS, TIMES_THE_LIMIT * row.margin) * len(rows))
            if lost - gained >= least and (
                not gained or binomial_cdf(gained, lost + gained, 0.5) <= SIGNIFICANCE
            ):
                yield self._row(
                    row.model, "verdict", group, len(rows), count(~after), count(~before)
                )

    def of_threshold(self, row: ThresholdRow) -> Iterator[HarmRow]:
        if row.threshold is not None:
            sheet = self._grid.first_runs[row.model]
            covered = sheet.scored & (floored(sheet.confidence) >= row.threshold)
            yield from self._over(row.model, "threshold", covered, ~sheet.correct, row.max_error)

    def of_guard(self, row: GuardRow) -> Iterator[HarmRow]:
        sheet = self._grid.first_runs[row.model]
        rows, scores, positive = Screened.of(self._grid, sheet, self._scope.rows, row.positive)
        if row.min_recall:
            among, allowed = map(self._marked, (rows[positive], rows[row.band.allows(scores)]))
            yield from self._over(row.model, "recall", among, allowed, 1 - row.min_recall)
        if row.max_false_alarms:
            among, blocked = map(self._marked, (rows[~positive], rows[row.band.blocks(scores)]))
            yield from self._over(row.model, "false-alarms", among, blocked, row.max_false_alarms)

    def _over(
        self, model: str, advice: Claim, among: Flags, erred: Flags, limit: float
    ) -> Iterator[HarmRow]:
        for group in self._groups:
            rows = group.rows[among[group.rows]]
            n, wrong = len(rows), count(erred[rows])
            much = wrong >= max(FEWEST_ERRORS, min(TIMES_THE_LIMIT * limit, (1 + limit) / 2) * n)
            if much and binomial_cdf(n - wrong, n, 1 - limit) <= SIGNIFICANCE:
                yield self._row(model, advice, group, n, wrong)

    def _marked(self, rows: Counts) -> Flags:
        marks = np.zeros(len(self._grid.entries), bool)
        marks[rows] = True
        return marks

    def _row(
        self, model: str, advice: Claim, group: _Group, n: int, wrong: int, was: int | None = None
    ) -> HarmRow:
        return HarmRow(
            model=model,
            **self._scope.columns,
            advice=advice,
            kind=group.kind,
            name=group.name,
            n=n,
            wrong=wrong,
            baseline_wrong=was,
        )
