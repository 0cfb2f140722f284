"""`results`: accuracy, failures, cost, latency and calibration, for each run and scope."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from toolkit.cores import parallel_map
from toolkit.scores import columns
from toolkit.scores.columns import (
    COUNT,
    NO_ITEMS,
    NO_PROBABILITY,
    NO_TIME,
    NOT_IMPORTED,
    RATE,
    SCORE,
    SECONDS,
    USD,
    WILSON,
    Column,
    ModelRow,
    high_end,
    key,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers, per_1k
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, ScopeKey, has_clusters, single_question_scopes
from toolkit.stats import calibration
from toolkit.stats.bootstrap import ratio_intervals
from toolkit.stats.proportions import Interval
from toolkit.stats.summaries import Counts, Flags, Floats, count, mean, percentiles, share

RESAMPLED_COLUMNS = ("auroc_low", "auroc_high")
"""The columns that need a bootstrap, which takes most of the table's time."""
_ONE_CLASS = "it needs both right and wrong answers with probabilities"
_FIRST_RUN = f"{_ONE_CLASS}, and only the first run has it"
_REPEATED = f"{_ONE_CLASS}, and each item only once"
_NEWCOMBE = "Newcombe's (2006) score method, which is safer with few wrong answers"


def _latency_column(heading: str, definition: str) -> Column:
    return Column(heading, SECONDS, definition, NO_TIME)


def _calibration_column(heading: str, definition: str, unit: columns.Unit = COUNT) -> Column:
    return Column(heading, unit, definition, NO_PROBABILITY, of_one_question=True)


class ResultRow(ModelRow, kw_only=True):
    """One row for each run of each model in each scope."""

    run: Annotated[int, key("Run", "The run's number, from 1.", COUNT)]
    n: Annotated[int, Column("Items", COUNT, "The items scored: failed ones too, unless left out.")]
    n_effective: columns.EffectiveSize
    correct: columns.Correct
    accuracy: columns.Accuracy
    accuracy_low: Annotated[
        float | None,
        low_end(f"{WILSON}, or a bootstrap where a pool repeats items", RATE, NO_ITEMS),
    ]
    accuracy_high: columns.RateHigh
    invalid: Annotated[int, Column("Invalid", COUNT, "Replies that named no one option.")]
    refused: Annotated[int, Column("Refused", COUNT, "The model or its filter declined.")]
    truncated: Annotated[int, Column("Truncated", COUNT, "The output cap was reached.")]
    too_long: Annotated[int, Column("Too long", COUNT, "The input was over the context window.")]
    provider_error: Annotated[int, Column("Provider error", COUNT, "The call itself failed.")]
    attempts: Annotated[int | None, Column("Attempts", COUNT, "All attempts.", NOT_IMPORTED)]
    first_attempt_correct: Annotated[
        int | None,
        Column("Right at once", COUNT, "Items that were right without a retry.", NOT_IMPORTED),
    ]
    cost_per_1k_usd: columns.CostPer1k
    cost_all_per_1k_usd: Annotated[
        float | None,
        Column(
            "With retries",
            USD,
            "All attempts' cost for 1,000 items.",
            "the cost of retries is unknown",
        ),
    ]
    cost_imputed: Annotated[int, Column("Costs imputed", COUNT, "Items given the mean cost.")]
    latency_median_s: columns.MedianLatency
    latency_p25_s: Annotated[float | None, _latency_column("p25 (s)", "Its 25th percentile.")]
    latency_p75_s: Annotated[float | None, _latency_column("p75 (s)", "Its 75th percentile.")]
    latency_p95_s: Annotated[float | None, _latency_column("p95 (s)", "Its 95th percentile.")]
    latency_all_median_s: Annotated[
        float | None,
        Column(
            "Median with retries (s)",
            SECONDS,
            "The median of each item's attempts added up, without the waits between them.",
            "some attempts' durations are unknown",
        ),
    ]
    latency_imputed: Annotated[int, Column("Times imputed", COUNT, "Items given the mean latency.")]
    n_probability: columns.WithProbability
    auroc: Annotated[
        float | None,
        Column(
            "AUROC",
            SCORE,
            "The chance that a right answer has a higher confidence than a wrong one, with ties "
            "counted half (Hanley and McNeil 1982).",
            _ONE_CLASS,
            of_one_question=True,
        ),
    ]
    auroc_low: Annotated[
        float | None,
        low_end("resampling right and wrong answers apart", SCORE, _FIRST_RUN)._replace(
            of_one_question=True
        ),
    ]
    auroc_high: Annotated[float | None, high_end(SCORE, _FIRST_RUN)._replace(of_one_question=True)]
    auroc_newcombe_low: Annotated[
        float | None,
        low_end(_NEWCOMBE, SCORE, _REPEATED, "95% interval, Newcombe")._replace(
            of_one_question=True
        ),
    ]
    auroc_newcombe_high: Annotated[
        float | None, high_end(SCORE, _REPEATED)._replace(of_one_question=True)
    ]
    brier: Annotated[
        float | None,
        _calibration_column(
            "Brier", "The mean squared gap from confidence to 1 if right, or to 0.", SCORE
        ),
    ]
    ece: Annotated[
        float | None,
        _calibration_column(
            "ECE",
            "The gap between confidence and accuracy in ten equal bins, averaged by their size "
            "(Naeini et al. 2015).",
            SCORE,
        ),
    ]
    mean_confidence: Annotated[
        float | None,
        _calibration_column("Mean confidence", "Over the answers that have one.", SCORE),
    ]
    n_confident: Annotated[
        int | None,
        _calibration_column("At 0.90 or more", "Answers with a confidence of 0.90 or more."),
    ]
    confident_wrong: Annotated[
        int | None, _calibration_column("Wrong at 0.90 or more", "The wrong ones among them.")
    ]
    n_near_certain: Annotated[
        int | None,
        _calibration_column("At 0.99 or more", "Answers with a confidence of 0.99 or more."),
    ]
    not_most_probable: Annotated[
        int | None,
        _calibration_column(
            "Not the top option", "Answers where another option was more probable."
        ),
    ]

    @property
    def failures(self) -> int:
        return self.invalid + self.refused + self.truncated + self.too_long + self.provider_error


def results_table(grid: Grid, scopes: Sequence[Scope], *, resample: bool = True) -> list[ResultRow]:
    """Return a row for each run in each scope. Without `resample`, RESAMPLED_COLUMNS are null."""
    intervals = [_accuracy_intervals(grid, scope) for scope in scopes]
    single = {scope.key for scope in single_question_scopes(grid, scopes)}

    def rows_of(run_index: int) -> list[ResultRow]:
        answers = grid.run_answers[run_index]
        return [
            _result_row(
                grid,
                answers,
                scope,
                by_run[run_index],
                has_confidence=scope.key in single,
                resample=resample,
            )
            for scope, by_run in zip(scopes, intervals)
            if answers.present[scope.rows].any()
        ]

    rows_by_run = parallel_map(rows_of, range(len(grid.run_answers)), grid.size if resample else 0)
    return [row for rows in rows_by_run for row in rows]


def first_run_rows(results: Iterable[ResultRow], scope_key: ScopeKey) -> list[ResultRow]:
    """Return each model's first run in one scope."""
    rows: dict[str, ResultRow] = {}
    for row in scope_key.among(results):
        rows.setdefault(row.model, row)
    return list(rows.values())


def _result_row(
    grid: Grid,
    answers: RunAnswers,
    scope: Scope,
    interval: Interval,
    *,
    has_confidence: bool,
    resample: bool,
) -> ResultRow:
    is_first_run = answers is grid.first_runs[answers.model]
    asked = scope.rows[answers.present[scope.rows]]
    scored = asked[answers.scored[asked]]
    statuses = Counter(answers.status[asked].tolist())
    final_s, all_s = (
        answers.per_call(times_s, asked) for times_s in (answers.latency_s, answers.latency_all_s)
    )
    p25, median, p75, p95 = percentiles(_empty_unless_known(final_s), 0.25, 0.5, 0.75, 0.95)

    usable = answers.has_probability[scope.rows] & has_confidence
    right, confidence = answers.correct_and_confidence(scope.rows[usable])
    auroc, newcombe = _auroc_intervals(
        grid, answers, scope, usable, bootstrap=is_first_run and resample
    )
    confident = confidence >= calibration.CONFIDENT
    usable_answers = (answers.by_row[row] for row in scope.rows[usable].tolist())
    highest = np.array(
        [max(a.probabilities.values()) if a and a.probabilities else np.nan for a in usable_answers]
    )

    def how_many(flags: Flags) -> int | None:
        return count(flags) if len(confidence) else None

    return ResultRow(
        model=answers.model,
        **scope.columns,
        run=answers.run.number,
        n=len(scored),
        n_effective=sample_of(grid, scored).effective_size(answers.correct[scored]),
        correct=count(answers.correct[scored]),
        accuracy=share(count(answers.correct[scored]), len(scored)),
        accuracy_low=interval.low,
        accuracy_high=interval.high,
        invalid=statuses["invalid"],
        refused=statuses["refused"],
        truncated=statuses["truncated"],
        too_long=statuses["too_long"],
        provider_error=statuses["provider_error"],
        attempts=_sum_if_known(answers.attempts[np.unique(asked)]),
        first_attempt_correct=_sum_if_known(answers.first_right[scored]),
        cost_per_1k_usd=per_1k(answers.cost_usd[asked]),
        cost_all_per_1k_usd=per_1k(answers.cost_all_usd[asked]),
        cost_imputed=count(answers.cost_imputed[asked]),
        latency_median_s=median,
        latency_p25_s=p25,
        latency_p75_s=p75,
        latency_p95_s=p95,
        latency_all_median_s=percentiles(_empty_unless_known(all_s), 0.5)[0],
        latency_imputed=count(answers.latency_imputed[asked]),
        n_probability=len(confidence),
        auroc=calibration.auroc(right, confidence),
        auroc_low=auroc.low,
        auroc_high=auroc.high,
        auroc_newcombe_low=newcombe.low,
        auroc_newcombe_high=newcombe.high,
        brier=calibration.brier_loss(right, confidence),
        ece=calibration.calibration_error(right, confidence),
        mean_confidence=mean(confidence),
        n_confident=how_many(confident),
        confident_wrong=how_many(confident & ~right),
        n_near_certain=how_many(confidence >= calibration.NEAR_CERTAIN),
        not_most_probable=None if np.isnan(highest).any() else how_many(confidence < highest),
    )


def _accuracy_intervals(grid: Grid, scope: Scope) -> list[Interval]:
    """Return the accuracy interval of each run: Wilson's, or a bootstrap if items repeat."""
    rows = scope.rows
    if not scope.repeats_items or has_clusters(grid, rows):
        scored = ((answers, rows[answers.scored[rows]]) for answers in grid.run_answers)
        return [
            sample_of(grid, scored_rows).interval(answers.correct[scored_rows])
            for answers, scored_rows in scored
        ]
    # The context-rot study resampled each item with all its paddings.
    sums = sample_of(grid, rows).cluster_sums
    right = np.stack([answers.correct[rows] for answers in grid.run_answers], 1).astype(np.int64)
    counted = np.stack([answers.scored[rows] for answers in grid.run_answers], 1).astype(np.int64)
    return ratio_intervals(sums(right), sums(counted))


def _auroc_intervals(
    grid: Grid, answers: RunAnswers, scope: Scope, usable: Flags, *, bootstrap: bool
) -> tuple[Interval, Interval]:
    """Return the bootstrap's interval and Newcombe's, on the scope's `usable` answers."""
    right, confidence = answers.correct_and_confidence(scope.rows[usable])
    sample = sample_of(grid, scope.rows[usable])
    clusters: Counts | None
    if scope.repeats_items:
        clusters, newcombe = sample_of(grid, scope.rows).clusters[usable], Interval()
    else:
        clusters = sample.clusters if sample.is_clustered else None
        newcombe = calibration.auroc_score_interval(right, confidence, sample.factor(right))
    resampled = calibration.auroc_interval(right, confidence, clusters) if bootstrap else Interval()
    return resampled, newcombe


def _sum_if_known(counts: Floats) -> int | None:
    return None if np.isnan(counts).any() else int(counts.sum())


def _empty_unless_known(values: Floats) -> Floats:
    return values[:0] if np.isnan(values).any() else values
