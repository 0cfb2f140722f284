"""`safe_lengths`: the longest padding at which a model's loss is shown to be within a margin."""

from typing import Annotated, Literal

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import CHANGE, COUNT, GAP, NO_LABELS, RATE, TEXT, TOKENS, Column, Row
from toolkit.scores.grid import NO_LABEL, Grid, RunAnswers
from toolkit.scores.measures.rot import unpadded_rows
from toolkit.scores.positions import PositionName, by_position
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
            "Least margin (points)",
            GAP,
            "The least whole number of points that the next length is shown to be within.",
            f"{_ALL_PASS}, or it is over 30 points",
        ),
    ] = None


class _Padded:
    """One model's padded answers paired with its unpadded ones. What is unknown is a loss."""

    def __init__(
        self, grid: Grid, answers: RunAnswers, rows: Counts, before_rows: Counts, mix: Mix
    ) -> None:
        codes = grid.label_codes
        gold, choices = codes.golds[rows], codes.choices[answers.model]
        known, padded, unpadded = gold != NO_LABEL, choices[rows], choices[before_rows]
        right, was_right = known & (padded == gold), known & (unpadded == gold)
        reached, was_reached = answers.reached[rows], answers.reached[before_rows]
        may_have_been_right = np.where(known, was_right, padded != unpadded) | ~was_reached
        self.losses: Flags = may_have_been_right & ~right
        self.gains: Flags = right & ~was_right & was_reached
        self.unknown: Flags = self.losses & ~(known & reached & was_reached)
        labels = np.where(codes.golds == NO_LABEL, choices, codes.golds)
        self._sample = mix.sample(before_rows, labels)

    def steps(self, losses: Flags, gains: Flags) -> Steps:
        """Return the one step that keeps every padded answer, for the cascade's tests."""
        return Steps.of(np.full(len(losses), np.nan), losses, gains, self._sample)


def safe_lengths_table(grid: Grid) -> list[SafeLengthRow]:
    tasks = [task for task in grid.study.tasks if 0 in task.padding and any(task.padding)]
    if not tasks:
        return []
    unpadded_of, mix, table = unpadded_rows(grid), Mix(grid, grid.study.recommend), []
    for task in tasks:
        lengths: dict[str | None, dict[int, Counts]] = {}
        for level, rows in grid.levels[task.name].items():
            if not level:
                continue
            for position, position_rows in by_position(grid, rows[unpadded_of[rows] >= 0]).items():
                lengths.setdefault(position, {})[level] = grid.occurrences(position_rows)
        unpadded = grid.occurrences(grid.levels[task.name][0])
        for model, answers in grid.first_runs.items():
            accuracy = share(count(answers.correct[unpadded]), count(answers.scored[unpadded]))
            for position, levels in lengths.items():
                row = SafeLengthRow(
                    model=model,
                    task_set=task.name,
                    position=position,
                    margin=grid.study.findings_margin,
                    n=0,
                    unpadded_accuracy=accuracy,
                )
                _test_lengths(row, grid, levels, unpadded_of, mix)
                if row.n:
                    table.append(row)
    return table


def _test_lengths(
    row: SafeLengthRow, grid: Grid, levels: dict[int, Counts], unpadded_of: Counts, mix: Mix
) -> None:
    """Fill in the row, testing the lengths from the shortest up.

    Stopping at the first failure lets each test use the whole 5%.
    """
    answers = grid.first_runs[row.model]
    for level, level_rows in levels.items():
        rows = level_rows[answers.present[level_rows] & answers.present[unpadded_of[level_rows]]]
        if not len(rows):
            continue  # An import may lack a length for one model.
        row.n, padded = len(rows), _Padded(grid, answers, rows, unpadded_of[rows], mix)
        if not _is_within(padded.steps(padded.losses, padded.gains), row.margin):
            row.next_tokens = level
            _explain_next_length(row, padded)
            return
        row.tokens = level


def _is_within(steps: Steps, margin: float) -> bool:
    return bool(passes(steps, margin, SIGNIFICANCE)[-1])


def _explain_next_length(row: SafeLengthRow, padded: _Padded) -> None:
    """Fill in why the next length did not pass, and how many items would settle it."""
    steps, sure_losses = padded.steps(padded.losses, padded.gains), padded.losses & ~padded.unknown
    losses, gains = float(steps.losses[-1]), float(steps.gains[-1])
    row.next_change, row.unknown = (gains - losses) / steps.n, count(padded.unknown)
    row.margin_shown = next(
        (margin for margin in _LOOSER_MARGINS if _is_within(steps, margin)), None
    )
    if shown_beyond(padded.steps(sure_losses, padded.gains | padded.unknown), row.margin)[-1]:
        row.reason = "worse"
        return
    at_best = padded.steps(sure_losses, padded.gains)
    row.reason = "unknown" if _is_within(at_best, row.margin) else "too-few"
    row.items_needed = planning.fewest(
        [
            planning.items_needed_for_rate(
                losses, steps.n, row.n, row.margin, SIGNIFICANCE, searched=False
            ),
            planning.items_needed_for_difference(
                losses, gains, steps.n, row.n, row.margin, SIGNIFICANCE
            ),
        ]
    )
    if not row.items_needed:
        row.items_at_these_rates = planning.items_needed_at_observed_rates(
            steps, row.n, row.margin, SIGNIFICANCE
        )
