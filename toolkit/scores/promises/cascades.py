"""`cascades`: how much a model can answer in front of the baseline, within the margin."""

from typing import Annotated

from toolkit.scores import columns
from toolkit.scores.columns import (
    CHANGE,
    COUNT,
    FLAG,
    GAP,
    NO_COST,
    NO_LABELS,
    NO_TIME,
    RATE,
    SECONDS,
    THRESHOLD,
    UNSHARED,
    USD,
    Column,
    Row,
    key,
    low_end,
)
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.promises.thresholds import NO_THRESHOLD
from toolkit.stats.cascade import shown_within
from toolkit.stats.paired import tango_interval
from toolkit.stats.summaries import Flags, count, share


class CascadeRow(Row, kw_only=True):
    """One row for each model with probabilities, in front of the baseline, in each scope.

    Each guarantee is for that model alone, and ignores cost. `verdicts` has the advice.
    """

    model: columns.ModelName
    baseline: Annotated[str, key("Baseline", "The model that gets the other items.")]
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    n: Annotated[int, Column("Items", COUNT, "Those that `verdicts` counts.")]
    n_scored: columns.ScoredItems
    threshold: Annotated[
        float | None,
        Column(
            "Threshold",
            THRESHOLD,
            "From this `probabilities[choice]` up, its answer is kept.",
            NO_THRESHOLD,
        ),
    ]
    escalated: Annotated[float, Column("Escalated", RATE, "The share passed to the baseline.")]
    accuracy: Annotated[
        float | None, Column("Accuracy", RATE, "The accuracy of the two together.", NO_LABELS)
    ]
    baseline_accuracy: Annotated[
        float | None,
        Column("Baseline accuracy", RATE, "The accuracy of the baseline alone.", NO_LABELS),
    ]
    difference: Annotated[
        float | None,
        Column(
            "Difference (points)",
            CHANGE,
            "The first minus the second. It is optimistic, since these items chose the threshold.",
            UNSHARED,
        ),
    ]
    low: Annotated[float | None, low_end("Tango's (1998) score method", CHANGE, UNSHARED)]
    high: columns.ChangeHigh
    margin: Annotated[float, Column("Margin (points)", GAP, "As `[recommend]` gives it.")]
    non_inferior: Annotated[
        bool,
        Column(
            "Shown no worse",
            FLAG,
            "Whether it has a threshold. The loss is then within `margin`, with 95% certainty.",
        ),
    ]
    cost_per_1k_usd: Annotated[
        float | None,
        Column(
            "USD per 1,000",
            USD,
            "The model for every item, and the baseline for those escalated, with retries.",
            NO_COST,
        ),
    ]
    baseline_cost_per_1k_usd: Annotated[
        float | None,
        Column("Baseline USD per 1,000", USD, "The cost of the baseline alone.", NO_COST),
    ]
    latency_mean_s: Annotated[
        float | None, Column("Mean latency (s)", SECONDS, "Counted as the cost is.", NO_TIME)
    ]
    baseline_latency_mean_s: Annotated[
        float | None,
        Column("Baseline latency (s)", SECONDS, "The mean for the baseline alone.", NO_TIME),
    ]


def widest_cascade(pair: Pairing, margin: float) -> CascadeRow:
    """Return the row for the lowest threshold that is shown to stay within the margin."""
    may_promise = pair.beats_a_constant and not pair.look.all_seen
    step = shown_within(pair.steps, margin, pair.look.risk()).cascade if may_promise else None
    threshold = None if step is None else float(pair.steps.thresholds[step])
    return cascade_row(pair, threshold, pair.kept_from(threshold), margin)


def cascade_row(pair: Pairing, threshold: float | None, kept: Flags, margin: float) -> CascadeRow:
    """Return the figures of a cascade in which the cheap model answers the `kept` items."""
    table, baseline = pair.against_baseline(kept), pair.baseline
    low, high = tango_interval(table)
    return CascadeRow(
        model=pair.cheap.model,
        baseline=baseline.model,
        **pair.scope.columns,
        n=len(kept),
        n_scored=count(pair.scored),
        threshold=threshold,
        escalated=pair.sample.share(~kept) or 0.0,
        accuracy=share(table.both + table.only_a, table.n),
        baseline_accuracy=share(table.both + table.only_b, table.n),
        difference=table.difference,
        low=low,
        high=high,
        margin=margin,
        non_inferior=threshold is not None,
        cost_per_1k_usd=pair.per_1k(pair.cost_usd(kept)),
        baseline_cost_per_1k_usd=pair.per_1k(baseline.billed_usd[pair.rows]),
        latency_mean_s=pair.sample.mean(pair.latency_s(kept)),
        baseline_latency_mean_s=pair.sample.mean(baseline.waited_s[pair.rows]),
    )
