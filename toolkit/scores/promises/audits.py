"""`watch`, `audits` and `label_shifts`: how a policy performs on the audits of live traffic."""

import dataclasses
import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    CHANGE,
    COUNT,
    FLAG,
    GAP,
    RATE,
    TEXT,
    USD,
    Column,
    Row,
    key,
)
from toolkit.scores.grid import Grid, per_1k
from toolkit.scores.measures.accounts import served_table
from toolkit.scores.promises.hits import hits_of, label_shares
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import level_scopes
from toolkit.stats import monitor
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import count
from toolkit.study.watched import Watched, WatchedModel

RECENT_AUDITS = 500
MIN_RECENT_AUDITS = 100
"""With fewer audits than this, a lost saving or a shift in a label may well be chance."""
AUDITS_PER_ROW = 200
_NO_ALARM, _ALARM = "there is no alarm", "there is an alarm"
_SAME_BUILD = "there is no new one"
_HITS = "Audits where the cheap answer is kept, and the baseline gave another."


class WatchRow(Row, kw_only=True):
    """One row, in a recording of audits. The recent ones are the last 500, or since the onset."""

    model: columns.ModelName
    baseline: Annotated[str, Column("Baseline", TEXT, "The model that it is audited against.")]
    n: Annotated[int, Column("Audits", COUNT, "All that the baseline answered.")]
    unanswered: Annotated[
        int, Column("Unanswered", COUNT, "Those left out, since the baseline's call failed.")
    ]
    limit: Annotated[float, Column("Limit", RATE, "The policy's limit on the share of hits.")]
    horizon: Annotated[int, Column("Horizon", COUNT, "The audits that share a 5% false alarm.")]
    alarm: Annotated[
        int | None, Column("Alarm at", COUNT, "The audit that raised the alarm.", _NO_ALARM)
    ] = None
    onset: Annotated[
        int | None, Column("Onset", COUNT, "The audit at which it most likely began.", _NO_ALARM)
    ] = None
    recent: Annotated[int, Column("Recent audits", COUNT, "Those behind the next columns.")]
    hit_rate: Annotated[float, Column("Hits", RATE, _HITS)]
    loss_high: Annotated[
        float,
        Column("Loss at most (points)", GAP, "The 95% bound of that share, and so of the loss."),
    ]
    margin: Annotated[float, Column("Margin (points)", GAP, "The loss that the policy allows.")]
    kept: Annotated[float, Column("Kept", RATE, "The share that the cheap model answers.")]
    kept_before: Annotated[float, Column("Kept before", RATE, "That share in the policy.")]
    keeps_less: Annotated[
        bool, Column("Keeps less", FLAG, "Whether its 95% interval is wholly below the policy's.")
    ]
    saving_per_1k_usd: Annotated[
        float | None,
        Column(
            "USD saved per 1,000", USD, "The saving before the cost of auditing.", columns.NO_COST
        ),
    ]
    saving_before_usd: Annotated[
        float | None, Column("Saved before", USD, "That saving in the policy.", columns.NO_COST)
    ]
    lost_its_saving: Annotated[
        bool,
        Column("Saving lost", FLAG, "Whether 100 or more saved nothing. This is an alarm too."),
    ]
    rise: Annotated[float, Column("Rise", RATE, "Twice the limit, or half way from it to 1.")]
    audits_to_find: Annotated[
        int | None,
        Column("To find it", COUNT, "Audits until an alarm, with even hits at that rate.", _ALARM),
    ] = None
    new_build: Annotated[
        str | None,
        Column("New build", TEXT, "A build of the model that the policy lacks.", _SAME_BUILD),
    ]
    new_baseline_build: Annotated[
        str | None,
        Column("New baseline build", TEXT, "One of the baseline that it lacks.", _SAME_BUILD),
    ]


class AuditsRow(Row, kw_only=True):
    """One row for each file of audits, or about every 200 in a long one. An alarm ends a row."""

    first: Annotated[int, key("From audit", "Audits are numbered from 1, over all files.", COUNT)]
    last: Annotated[int, Column("To audit", COUNT, "The row's last one.")]
    file_number: Annotated[int, Column("File", COUNT, "Its number among the files, from 1.")]
    file: Annotated[str | None, Column("File name", TEXT, "Its name.", "it is on the site")]
    n: Annotated[int, Column("Audits", COUNT, "Those that the baseline answered.")]
    kept: Annotated[float, Column("Kept", RATE, "The share that the cheap model answers.")]
    hit_rate: Annotated[float, Column("Hits", RATE, _HITS)]
    low: Annotated[float, columns.low_end(columns.WILSON, RATE, "")]
    high: Annotated[float, columns.high_end(RATE, "")]
    evidence: Annotated[
        float, Column("Evidence", AMOUNT, "The monitor's, after the row. The alarm stops it at 20.")
    ]


class LabelShiftRow(Row, kw_only=True):
    """One row for each label and model, in a recording of audits. The largest change is first."""

    model: columns.ModelName
    question: columns.QuestionName
    label: Annotated[str, key("Label", "One of the options that all items share.")]
    before: Annotated[float, Column("Before", RATE, "Its share of the answers behind the policy.")]
    now: Annotated[float, Column("Now", RATE, "Its share in the recent audits.")]
    change: Annotated[float, Column("Change (points)", CHANGE, "`now` less `before`.")]


class Audits:
    """Computes the three tables from the audits that the baseline answered. No gold is used."""

    def __init__(self, grid: Grid, watched: Watched) -> None:
        grid = dataclasses.replace(grid, seen=())  # Every audit counts, even one that was quoted.
        self._grid, self._watched = grid, watched
        cheap, baseline = (grid.first_runs[m.name] for m in (watched.model, watched.baseline))
        scope = next(s for s in level_scopes(grid) if s.question == watched.question)
        self._unanswered = count(~baseline.reached[scope.rows])
        answered = scope._replace(rows=scope.rows[baseline.reached[scope.rows]])
        self._pair = pair = Pairing(
            grid, cheap, baseline, answered, Mix(grid, grid.study.recommend)
        )
        self._kept = pair.kept_from(-math.inf if watched.threshold is None else watched.threshold)
        self._hits = hits_of(pair, self._kept)
        self._numbers = np.array([int(entry.item.id) for entry in grid.at(pair.rows)], np.int64)
        self._monitored = monitor.monitor(self._hits, watched.limit, watched.horizon)

    @cached_property
    def _recent(self) -> slice:
        """The audits since the alarm's onset or, with no alarm, the latest ones."""
        onset = self._monitored.onset
        return slice(-RECENT_AUDITS if onset is None else onset, None)

    def watch_table(self) -> list[WatchRow]:
        watched, pair = self._watched, self._pair
        _, alarm, onset = self._monitored
        hits, kept = self._hits[self._recent], self._kept[self._recent]
        if not (n := len(hits)):
            return []
        saved = (pair.baseline.billed_usd[pair.rows] - pair.cost_usd(self._kept))[self._recent]
        saving, promised = per_1k(saved), watched.saving_per_1k_usd or 0
        kept_before_low, _ = wilson_bounds(watched.kept * watched.n_effective, watched.n_effective)
        is_saving_lost = n >= MIN_RECENT_AUDITS and saving is not None and saving <= 0 < promised
        row = WatchRow(
            model=watched.model.name,
            baseline=watched.baseline.name,
            n=len(self._hits),
            unanswered=self._unanswered,
            limit=watched.limit,
            horizon=watched.horizon,
            recent=n,
            hit_rate=count(hits) / n,
            loss_high=monitor.upper_bound(count(hits), n),
            margin=watched.margin,
            kept=count(kept) / n,
            kept_before=watched.kept,
            keeps_less=wilson_bounds(count(kept), n)[1] < kept_before_low,
            saving_per_1k_usd=saving,
            saving_before_usd=watched.saving_per_1k_usd,
            lost_its_saving=is_saving_lost,
            rise=monitor.raised_rate(watched.limit),
            new_build=self._new_build(watched.model),
            new_baseline_build=self._new_build(watched.baseline),
        )
        if alarm is None or onset is None:
            row.audits_to_find = monitor.trials_to_alarm(self._hits, row.limit, row.horizon)
        else:
            row.alarm, row.onset = int(self._numbers[alarm]), int(self._numbers[onset])
        return [row]

    def _new_build(self, model: WatchedModel) -> str | None:
        """Name the builds that served the model and that the policy does not list, if any."""
        served = (row.served_model for row in served_table(self._grid) if row.model == model.name)
        new = {build: None for build in served if build and build not in model.served}
        return ", ".join(new) if new and model.served else None

    def audits_table(self) -> list[AuditsRow]:
        table = []
        evidence, alarm, _ = self._monitored
        evidence = evidence if alarm is None else evidence[: alarm + 1]
        for number, name, first, last in self._row_ranges():
            inside = slice(*np.searchsorted(self._numbers, [first, last + 1]))
            if n := len(hits := self._hits[inside]):
                low, high = wilson_bounds(count(hits), n)
                row = AuditsRow(
                    first=first,
                    last=last,
                    file_number=number,
                    file=name,
                    n=n,
                    kept=count(self._kept[inside]) / n,
                    hit_rate=count(hits) / n,
                    low=low,
                    high=high,
                    evidence=float(evidence[: inside.stop][-1]),
                )
                table.append(row)
        return table

    def _row_ranges(self) -> Iterator[tuple[int, str, int, int]]:
        """Yield each row's file, by number and name, and its first and last audit."""
        before, alarm = 0, self._monitored.alarm
        for number, file in enumerate(self._watched.files, 1):
            parts = max(1, round(file.audits / AUDITS_PER_ROW))
            ends = {before + file.audits * part // parts for part in range(parts + 1)}
            if alarm is not None and before < self._numbers[alarm] < before + file.audits:
                ends.add(int(self._numbers[alarm]))
            for start, end in pairwise(sorted(ends)):
                yield number, file.name, start + 1, end
            before += file.audits

    def label_shifts_table(self) -> list[LabelShiftRow]:
        rows, table = self._pair.rows[self._recent], []
        for model in (self._watched.model, self._watched.baseline):
            shares = label_shares(self._grid, model.name, rows, Sample.simple(len(rows)))
            named = self._watched.question or len(shares) > 1
            table += [
                LabelShiftRow(
                    model=model.name,
                    question=question if named else None,
                    label=label,
                    before=before,
                    now=now,
                    change=now - before,
                )
                for question, labels in model.labels.items()
                for label, before in labels.items()
                if (now := shares.get(question, {}).get(label)) is not None
            ]
        return sorted(table, key=lambda row: -abs(row.change))
