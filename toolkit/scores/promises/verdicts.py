"""`verdicts`: whether to replace the baseline, put a cheap model in front of it, or keep it."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec.structs import replace

from toolkit.scores import columns, looks
from toolkit.scores.columns import (
    COUNT,
    GAP,
    NO_COST,
    NO_LABELS,
    RATE,
    SECONDS,
    TEXT,
    THRESHOLD,
    USD,
    Column,
    Row,
    key,
)
from toolkit.scores.measures.baselines import rankable_models
from toolkit.scores.promises.pairing import Pairing
from toolkit.stats import planning
from toolkit.stats.bands import min_items_to_show
from toolkit.stats.cascade import SECOND_TEST_SHARE, Steps, shown_beyond, shown_within
from toolkit.stats.summaries import count, share
from toolkit.study.schema import Recommend

Verdict = Literal["replace", "cascade", "keep", "undecided"]
Reason = Literal[
    "no-saving", "constant", "worse", "unpriced", "unanswered", "unlabelled", "too-few", "seen"
]
_REASON_ORDER = (
    *("unanswered", "unlabelled", "too-few", "seen", "unpriced"),
    *("worse", "constant", "no-saving"),
)
"""The order of rows that advise no change, from the likeliest to lead to a saving."""
_KEPT_SHARES_TO_PLAN_FOR = (0.25, 0.5, 0.75)
_LOOSER_MARGINS = [m / 200 for m in (*range(1, 10), *range(10, 30, 2), *range(30, 61, 10))]
_NO_CHANGE = "no change is advised"
_NO_FIGURE = f"{_NO_CHANGE}, or a figure is unknown"
_DECIDED = "it is decided, or no margin up to 30 points can be shown"


class VerdictRow(Row, kw_only=True):
    """One row for each model beside the baseline in each scope, the leading one first.

    The guarantees of one scope hold together, so they allow for choosing among its models.
    """

    model: columns.ModelName
    baseline: Annotated[str, key("Baseline", "The model that it would stand in for.")]
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    verdict: Annotated[
        Verdict, Column("Verdict", TEXT, "`replace`, `cascade`, `keep` or `undecided`.")
    ]
    reason: Annotated[
        Reason | None,
        Column(
            "Why not",
            TEXT,
            "To keep: `no-saving`, `constant` (no better than a constant guess) or `worse`. "
            "Undecided: `unpriced`, `unanswered` (by the baseline), `unlabelled`, `too-few` or "
            "`seen` (the wording may have been fitted to every item).",
            "a change is advised",
        ),
    ] = None
    threshold: Annotated[
        float | None,
        Column(
            "Threshold",
            THRESHOLD,
            "From this `probabilities[choice]` up, the model's answer is kept. A whole item needs "
            "it for every question.",
            "no cascade is advised",
        ),
    ] = None
    kept: Annotated[float, Column("Items kept", RATE, "The share that the model answers.")] = 0.0
    saving_per_1k_usd: Annotated[
        float | None,
        Column(
            "USD saved per 1,000",
            USD,
            "Against the baseline alone, counting every attempt.",
            _NO_CHANGE,
        ),
    ] = None
    saving_per_month_usd: Annotated[
        float | None,
        Column(
            "USD saved a month",
            USD,
            "The saving at `volume`.",
            f"{_NO_CHANGE}, or no volume is given",
        ),
    ] = None
    saving_s: Annotated[
        float | None,
        Column(
            "Seconds saved", SECONDS, "The mean for one item, counting every attempt.", _NO_FIGURE
        ),
    ] = None
    n: Annotated[int, Column("Items", COUNT, "Those that both were asked.")]
    n_effective: columns.EffectiveSize
    n_labelled: Annotated[int, Column("Labelled", COUNT, "Those whose right answer is known.")]
    n_scored: columns.ScoredItems
    open_disagreements: Annotated[
        int, Column("Open disagreements", COUNT, "Those without a label. Each counts as a loss.")
    ]
    unanswered: Annotated[
        int,
        Column(
            "Unanswered",
            COUNT,
            "Those with no valid answer from the baseline. Each counts as a loss, unless the model "
            "is known to be right.",
        ),
    ]
    kept_at_best: Annotated[
        float | None,
        Column(
            "Kept at best",
            RATE,
            "As `kept` would be if each open disagreement were labelled in the model's favour.",
            "none is open, or the model gets no advice",
        ),
    ] = None
    items_needed: Annotated[
        int | None,
        Column(
            "Items needed",
            COUNT,
            "How many items would show a saving in the next version, 4 times in 5 or more.",
            "it is decided, or no size is that likely to do",
        ),
    ] = None
    fewest_items: Annotated[
        int | None,
        Column(
            "Fewest items",
            COUNT,
            "How many independent items the next version would need if the two never differed.",
            "it is decided",
        ),
    ] = None
    margin: Annotated[float, Column("Margin (points)", GAP, "As `[recommend]` gives it.")]
    margin_shown: Annotated[
        float | None,
        Column("Least margin (points)", GAP, "The lowest round one that is shown.", _DECIDED),
    ] = None
    kept_then: Annotated[
        float | None, Column("Kept at that margin", RATE, "As `kept` would be.", _DECIDED)
    ] = None
    threshold_then: Annotated[
        float | None,
        Column(
            "Threshold at that margin",
            THRESHOLD,
            "As `threshold` would be.",
            f"it would replace the baseline, or {_DECIDED}",
        ),
    ] = None
    saving_then_per_1k_usd: Annotated[
        float | None,
        Column(
            "USD saved at that margin",
            USD,
            "As `saving_per_1k_usd` would be.",
            f"a cost is unknown, or {_DECIDED}",
        ),
    ] = None
    candidates: columns.Candidates
    look: looks.LookNumber
    n_seen: looks.SeenItems
    all_seen: looks.AllSeen
    agreement: Annotated[
        float | None,
        Column(
            "Agreement",
            RATE,
            "The share of the model's valid answers that the baseline gave too.",
            "it gave none",
        ),
    ]
    accuracy: Annotated[
        float | None, Column("Accuracy", RATE, "The accuracy of the model alone.", NO_LABELS)
    ]
    baseline_accuracy: Annotated[
        float | None,
        Column("Baseline accuracy", RATE, "The accuracy of the baseline alone.", NO_LABELS),
    ]
    cost_per_1k_usd: Annotated[
        float | None,
        Column("USD per 1,000", USD, "The cost of the model alone, with retries.", NO_COST),
    ]
    baseline_cost_per_1k_usd: Annotated[
        float | None,
        Column("Baseline USD per 1,000", USD, "The cost of the baseline alone.", NO_COST),
    ]

    @property
    def advises_a_change(self) -> bool:
        return self.verdict in ("replace", "cascade")

    @property
    def kept_from(self) -> float:
        """The lowest confidence that is kept, as `Pairing.kept_from` takes it."""
        return -math.inf if self.threshold is None else self.threshold


def verdict_rows(
    pairs: list[Pairing], settings: Recommend, n_baselines: int, rules: int
) -> list[VerdictRow]:
    """Return one scope's rows. The baseline was chosen among `n_baselines` models."""
    candidates = max(1, sum(bool(pair.saves[-1]) for pair in pairs))
    ranked = rankable_models({pair.cheap.model: pair.look.n_asked for pair in pairs})
    rows = [_verdict_row(pair, settings, candidates, n_baselines) for pair in pairs]
    for row, pair in zip(rows, pairs):
        if row.verdict == "undecided":
            _add_items_needed(row, pair, pair.look.planning_risk(candidates, rules))
    return sorted(rows, key=lambda row: (row.model not in ranked, _sort_key(row)))


def _sort_key(row: VerdictRow) -> tuple[float, ...]:
    """Sort advised changes first, by their saving, and the rest by reason and then by quality."""
    if row.advises_a_change:
        return 0, -(row.saving_per_1k_usd or 0), -(row.saving_s or 0), -(row.accuracy or 0)
    quality = (row.accuracy if row.n_labelled == row.n else row.agreement) or 0
    return 1, _REASON_ORDER.index(row.reason), -row.n * quality, row.cost_per_1k_usd or 0


def _verdict_row(
    pair: Pairing, settings: Recommend, candidates: int, n_baselines: int
) -> VerdictRow:
    rows, alpha, margin = pair.rows, pair.look.risk(candidates), settings.margin
    alone = pair.against_baseline(True)
    row = VerdictRow(
        model=pair.cheap.model,
        baseline=pair.baseline.model,
        **pair.scope.columns,
        verdict="keep",
        n=len(rows),
        n_effective=pair.n_effective,
        n_labelled=count(pair.known),
        n_scored=count(pair.scored),
        open_disagreements=count(pair.open_disagreements),
        unanswered=count(pair.unanswered),
        margin=margin,
        candidates=candidates,
        **pair.look.columns,
        agreement=pair.agreement,
        accuracy=share(alone.both + alone.only_a, alone.n),
        baseline_accuracy=share(alone.both + alone.only_b, alone.n),
        cost_per_1k_usd=pair.per_1k(pair.cheap.billed_usd[rows]),
        baseline_cost_per_1k_usd=pair.per_1k(pair.baseline.billed_usd[rows]),
    )
    if pair.saves[-1] and pair.look.all_seen:
        row.verdict, row.reason = "undecided", "seen"
        return row
    if not (pair.saves[-1] and pair.beats_a_constant):
        row.reason = "constant" if pair.saves[-1] else "no-saving"
        return row
    step = _best_step(pair, pair.steps, margin, alpha)
    if row.open_disagreements:
        row.kept_at_best = _kept_share(
            pair, _best_step(pair, pair.steps_if_labelled, margin, alpha)
        )
    if step is not None and pair.is_priced:
        _add_advice(row, pair, step, settings.volume)
    elif step is None and _is_worse(pair, margin, pair.look.risk(n_baselines)):
        row.reason = "worse"
    else:
        _leave_undecided(row, pair, alpha)
    return row


def _best_step(pair: Pairing, steps: Steps, margin: float, alpha: float) -> int | None:
    """Return the step that saves most, of those that are shown to be within the margin."""
    shown = shown_within(steps, margin, alpha)
    step = steps.last if shown.replacement else shown.cascade
    return step if step is not None and pair.saves[step] else None


def _is_worse(pair: Pairing, margin: float, alpha: float) -> bool:
    """Return whether every step that saves is shown to lose more than the margin."""
    return bool(shown_beyond(pair.steps_at_best, margin, alpha)[pair.saves].all())


def _kept_share(pair: Pairing, step: int | None) -> float:
    return 0.0 if step is None else float(pair.steps.kept[step]) / pair.steps.n


def _add_advice(row: VerdictRow, pair: Pairing, step: int, volume: int | None) -> None:
    """Fill in the verdict, threshold and savings of taking this step."""
    row.verdict = "replace" if step == pair.steps.last else "cascade"
    row.threshold = None if step == pair.steps.last else float(pair.steps.thresholds[step])
    kept, row.kept = pair.kept_from(row.kept_from), _kept_share(pair, step)
    row.saving_s = pair.sample.mean(pair.baseline.waited_s[pair.rows] - pair.latency_s(kept))
    row.saving_per_1k_usd = pair.per_1k(pair.baseline.billed_usd[pair.rows] - pair.cost_usd(kept))
    if volume and row.saving_per_1k_usd is not None:
        row.saving_per_month_usd = row.saving_per_1k_usd * volume / 1000


def _leave_undecided(row: VerdictRow, pair: Pairing, alpha: float) -> None:
    """Fill in why the verdict is undecided, and the smallest margin that the items do show."""
    margin, row.verdict = row.margin, "undecided"
    if not pair.is_priced:
        row.reason = "unpriced"
    elif row.unanswered and _best_step(pair, pair.steps_if_answered, margin, alpha) is not None:
        row.reason = "unanswered"
    else:
        row.reason = "unlabelled" if row.kept_at_best else "too-few"
    for looser in (margin, *(m for m in _LOOSER_MARGINS if m > margin)):
        if (step := _best_step(pair, pair.steps, looser, alpha)) is not None:
            at_looser = replace(row)
            _add_advice(at_looser, pair, step, None)
            row.margin_shown, row.kept_then, row.threshold_then = (
                looser,
                at_looser.kept,
                at_looser.threshold,
            )
            row.saving_then_per_1k_usd = at_looser.saving_per_1k_usd
            break


def _add_items_needed(row: VerdictRow, pair: Pairing, alpha: float) -> None:
    """Fill in how many items would settle the verdict.

    There is no estimate from seen items, since their rates would promise too much.
    """
    row.fewest_items = min_items_to_show(row.margin, alpha)
    if row.reason not in ("unpriced", "seen"):
        row.items_needed = _items_needed(pair, row.margin, alpha)


def _items_needed(pair: Pairing, margin: float, alpha: float) -> int | None:
    """Return the fewest items that would probably show a saving, by either of the two tests."""
    steps, n = pair.steps, len(pair.rows)
    shares = np.multiply(_KEPT_SHARES_TO_PLAN_FOR, steps.n)
    by_losses = (
        planning.items_needed_for_rate(
            float(steps.losses[step]), steps.n, n, margin, alpha, searched=False
        )
        for step in (*np.searchsorted(steps.kept, shares).tolist(), steps.last)
        if pair.saves[step]
    )
    difference_alpha = alpha * SECOND_TEST_SHARE if steps.last else alpha
    losses, gains = float(steps.losses[-1]), float(steps.gains[-1])
    by_difference = planning.items_needed_for_difference(
        losses, gains, steps.n, n, margin, difference_alpha
    )
    return planning.fewest([*by_losses, by_difference])
