"""`safe_lengths`: the longest padding at which a model's loss is shown to be within a margin."""

from typing import Annotated, Literal

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import CHANGE, COUNT, GAP, NO_LABELS, RATE, TEXT, TOKENS, Column, Row
from toolkit.scores.grid import NO_LABEL, Grid, Sheet
from toolkit.scores.positions import PositionName, by_position
from toolkit.scores.rot import unpadded_twins
from toolkit.scores.sampling import Mix
from toolkit.stats import planning
from toolkit.stats.cascade import Steps, passes, shown_beyond
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.summaries import Counts, Flags, count, share

_LOOSER_MARGINS = [points / 100 for points in range(1, 31)]
_ALL_PASS = "every length is within the margin"


class SafeLengthRow(Row, kw_only=True):
    """One row for each model on each padded task set, at each position, about whole items.

    The lengths are tested from the shortest up, and the first that fails ends the search.
    """

    model: columns.ModelName
    task_set: Annotated[str, columns.key("Task set", "A task set with padded and unpadded items.")]
    position: PositionName
    margin: Annotated[float, Column("Margin (points)", GAP, "As `[scoring]` gives it.")]
    tokens: Annotated[
        int | None,
        Column(
            "Safe up to (tokens)",
            TOKENS,
            "Up to this padding, each tested length loses at most `margin`, with 95% certainty.",
            "no length is shown to be within the margin",
        ),
    ] = None
    n: Annotated[int, Column("Items", COUNT, "Those asked both ways, at the last length tested.")]
    unpadded_accuracy: Annotated[
        float | None, Column("Unpadded", RATE, "The accuracy that it may lose from.", NO_LABELS)
    ]
    next_tokens: Annotated[
        int | None,
        Column("Next length", TOKENS, "The first that is not shown to be within it.", _ALL_PASS),
    ] = None
    next_change: Annotated[
        float | None,
        Column(
            "Change there (points)",
            CHANGE,
            "Gains less losses, with `unknown` among the losses, weighted by any `mix`.",
            _ALL_PASS,
        ),
    ] = None
    reason: Annotated[
        Literal["worse", "unknown", "too-few"] | None,
        Column(
            "Why not",
            TEXT,
            "`worse` (shown to lose more), `unknown` (it passes but for those) or `too-few` items.",
            _ALL_PASS,
        ),
    ] = None
    unknown: Annotated[
        int,
        Column(
            "Unknown",
            COUNT,
            "Items that count as losses there for want of a label, or after a provider error.",
        ),
    ] = 0
    items_needed: Annotated[
        int | None,
        Column(
            "Items needed",
            COUNT,
            "A size of study that would show the next length four times in five or more.",
            "it is decided, or no size is that likely to do",
        ),
    ] = None
    items_at_these_rates: Annotated[
        int | None,
        Column(
            "Items at these rates",
            COUNT,
            "A size of study that would show it if the shares of gains and losses stayed the same.",
            "it is decided, `items_needed` is given, or the loss so far is too large",
        ),
    ] = None
    margin_shown: Annotated[
        float | None,
        Column(
            "Margin shown (points)",
            GAP,
            "The least whole number of points that the next length is shown to be within.",
            f"{_ALL_PASS}, or it is over 30 points",
        ),
    ] = None


class _Padded:
    """One model's padded answers beside its unpadded ones. What is unknown counts as a loss."""

    def __init__(self, grid: Grid, sheet: Sheet, rows: Counts, before: Counts, mix: Mix) -> None:
        codes = grid.label_codes
        gold, choices = codes.golds[rows], codes.choices[sheet.model]
        known, now, then = gold != NO_LABEL, choices[rows], choices[before]
        right, was_right = known & (now == gold), known & (then == gold)
        may_have_been_right = np.where(known, was_right, now != then) | ~sheet.reached[before]
        self.losses: Flags = may_have_been_right & ~right
        self.gains: Flags = right & ~was_right & sheet.reached[before]
        self.unknown: Flags = self.losses & ~(known & sheet.reached[rows] & sheet.reached[before])
        labels = np.where(codes.golds == NO_LABEL, choices, codes.golds)
        self._sample = mix.sample(before, labels)

    def steps(self, losses: Flags, gains: Flags) -> Steps:
        """Return the one step that keeps every padded answer, for the cascade's tests."""
        return Steps.of(np.full(len(losses), np.nan), losses, gains, self._sample)


def safe_lengths_table(grid: Grid) -> list[SafeLengthRow]:
    tasks = [task for task in grid.study.tasks if 0 in task.padding and any(task.padding)]
    if not tasks:
        return []
    twins, mix, table = unpadded_twins(grid), Mix(grid, grid.study.recommend), []
    for task in tasks:
        lengths: dict[str | None, dict[int, Counts]] = {}
        for level, rows in grid.levels[task.name].items():
            for position, own in by_position(grid, rows[twins[rows] >= 0]).items() if level else ():
                lengths.setdefault(position, {})[level] = grid.occurrences(own)
        unpadded = grid.occurrences(grid.levels[task.name][0])
        for model, sheet in grid.first_runs.items():
            accuracy = share(count(sheet.correct[unpadded]), count(sheet.scored[unpadded]))
            for position, levels in lengths.items():
                row = SafeLengthRow(
                    model=model,
                    task_set=task.name,
                    position=position,
                    margin=grid.study.wide_margin,
                    n=0,
                    unpadded_accuracy=accuracy,
                )
                _walk_up(row, grid, levels, twins, mix)
                table += [row] if row.n else []
    return table


def _walk_up(
    row: SafeLengthRow, grid: Grid, levels: dict[int, Counts], twins: Counts, mix: Mix
) -> None:
    """Fill in the row. Stopping at the first failure lets each test have the whole 5%."""
    sheet = grid.first_runs[row.model]
    for level, every in levels.items():
        if not len(rows := every[sheet.present[every] & sheet.present[twins[every]]]):
            continue  # An import may lack a length for one model.
        row.n, padded = len(rows), _Padded(grid, sheet, rows, twins[rows], mix)
        if not _is_within(padded.steps(padded.losses, padded.gains), row.margin):
            row.next_tokens = level
            _explain(row, padded)
            return
        row.tokens = level


def _is_within(steps: Steps, margin: float) -> bool:
    return bool(passes(steps, margin, SIGNIFICANCE)[-1])


def _explain(row: SafeLengthRow, padded: _Padded) -> None:
    """Say why the next length did not pass, and what would settle it."""
    steps, sure_losses = padded.steps(padded.losses, padded.gains), padded.losses & ~padded.unknown
    losses, gains = float(steps.losses[-1]), float(steps.gains[-1])
    row.next_change, row.unknown = (gains - losses) / steps.n, count(padded.unknown)
    row.margin_shown = next((one for one in _LOOSER_MARGINS if _is_within(steps, one)), None)
    if shown_beyond(padded.steps(sure_losses, padded.gains | padded.unknown), row.margin)[-1]:
        row.reason = "worse"
        return
    at_best = padded.steps(sure_losses, padded.gains)
    row.reason = "unknown" if _is_within(at_best, row.margin) else "too-few"
    row.items_needed = planning.fewest(
        [
            planning.for_a_rate(losses, steps.n, row.n, row.margin, SIGNIFICANCE, searched=False),
            planning.for_a_difference(losses, gains, steps.n, row.n, row.margin, SIGNIFICANCE),
        ]
    )
    if not row.items_needed:
        row.items_at_these_rates = planning.at_the_rates_seen(
            steps, row.n, row.margin, SIGNIFICANCE
        )
