"""`verdicts`: whether to replace the baseline, put a cheap model in front of it, or keep it."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.scores import columns
from toolkit.scores.baselines import answered_enough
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
from toolkit.scores.grid import WHOLE, Grid, known_mean, per_1k
from toolkit.scores.pairing import Pairing
from toolkit.scores.scopes import pools, shortest_scopes
from toolkit.stats import planning
from toolkit.stats.cascade import SECOND_TEST_SHARE, Steps, shown_beyond, shown_within
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.summaries import Counts, count, share
from toolkit.study.schema import ALL, Recommend

Verdict = Literal["replace", "cascade", "keep", "undecided"]
Reason = Literal["no-saving", "constant", "worse", "unpriced", "unlabelled", "too-few"]
_SHARES_WORTH_PLANNING_FOR = (0.25, 0.5, 0.75)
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
            "Undecided: `unpriced`, `unlabelled` or `too-few`.",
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
        float | None, Column("USD saved per 1,000", USD, "Against the baseline alone.", _NO_CHANGE)
    ] = None
    saving_per_month_usd: Annotated[
        float | None,
        Column("USD saved a month", USD, "At `volume`.", f"{_NO_CHANGE}, or no volume is given"),
    ] = None
    saving_s: Annotated[
        float | None, Column("Seconds saved", SECONDS, "The mean for one item.", _NO_FIGURE)
    ] = None
    n: Annotated[
        int,
        Column("Items", COUNT, "Those that both were asked, less the baseline's provider errors."),
    ]
    n_labelled: Annotated[int, Column("Labelled", COUNT, "Those whose right answer is known.")]
    n_scored: columns.ScoredItems
    open_disagreements: Annotated[
        int, Column("Open disagreements", COUNT, "Those without a label. Each counts as a loss.")
    ]
    kept_at_best: Annotated[
        float | None,
        Column(
            "Kept at best",
            RATE,
            "As `kept` would be if each of those were labelled in the model's favour.",
            "none is open, or the model gets no advice",
        ),
    ] = None
    items_needed: Annotated[
        int | None,
        Column(
            "Items needed",
            COUNT,
            "A size of study that would show a saving four times in five or more.",
            "it is decided, or no size is that likely to do",
        ),
    ] = None
    margin: Annotated[float, Column("Margin (points)", GAP, "As `[recommend]` gives it.")]
    margin_shown: Annotated[
        float | None,
        Column("Margin shown (points)", GAP, "The least round one that they support.", _DECIDED),
    ] = None
    kept_then: Annotated[
        float | None, Column("Kept at that margin", RATE, "As `kept` would be.", _DECIDED)
    ] = None
    candidates: Annotated[int, Column("Candidates", COUNT, "The models that share the 5%.")]
    agreement: Annotated[
        float | None, Column("Agreement", RATE, "As in `agreement`.", "no item has two answers")
    ]
    accuracy: Annotated[float | None, Column("Accuracy", RATE, "Of the model alone.", NO_LABELS)]
    baseline_accuracy: Annotated[
        float | None, Column("Baseline accuracy", RATE, "Of the baseline alone.", NO_LABELS)
    ]
    cost_per_1k_usd: Annotated[
        float | None, Column("USD per 1,000", USD, "Of the model alone.", NO_COST)
    ]
    baseline_cost_per_1k_usd: Annotated[
        float | None, Column("Baseline USD per 1,000", USD, "Of the baseline alone.", NO_COST)
    ]

    @property
    def advises_a_change(self) -> bool:
        return self.verdict in ("replace", "cascade")

    @property
    def kept_from(self) -> float:
        """For `Pairing.kept_from`."""
        return -math.inf if self.threshold is None else self.threshold


class DefaultBaseline(NamedTuple):
    model: str
    why: str
    passed_over: list[str]
    """Models that answered too few items."""


def _rows_asked_about(grid: Grid, settings: Recommend) -> Counts:
    """Each answer to the question and the task sets that `settings` name, at the least padding."""
    named = settings.task_set or ALL
    task_sets = [named] if named in grid.levels else pools(grid).get(named, list(grid.levels))
    rows = np.concatenate([s.rows for s in shortest_scopes(grid) if s.task_set in task_sets])
    return rows[
        [
            entry.place != WHOLE and settings.question in (None, ALL, entry.question.name)
            for entry in grid.at(rows)
        ]
    ]


def default_baseline(grid: Grid, settings: Recommend) -> DefaultBaseline:
    rows, runs, candidate = _rows_asked_about(grid, settings), grid.first_runs, settings.model
    reached = {model: rows[sheet.reached[rows]] for model, sheet in runs.items()}
    ranked = answered_enough({model: len(own) for model, own in reached.items()})
    few = [model for model in runs if model not in (*ranked, candidate)]
    prices = {model: known_mean(runs[model].cost_usd[reached[model]]) for model in ranked}
    dearer = "cost more than the cheapest"
    if all(price == 0 for price in prices.values()):
        prices = {model: known_mean(runs[model].latency_s[reached[model]]) for model in ranked}
        dearer = "are slower than the fastest, since all are free"
    known = {model: price for model, price in prices.items() if price is not None}
    others = [model for model in ranked if model != candidate] or ranked or list(runs)
    if not grid.labelled[rows].any():
        dearest = max(others, key=lambda model: known.get(model, math.inf))
        return DefaultBaseline(
            dearest, "the dearest or else the slowest model, since no accuracy is known", few
        )

    def accuracy(model: str) -> float:
        own = reached[model]
        return share(count(runs[model].correct[own]), count(runs[model].scored[own])) or 0

    cheapest = min(known.values()) if len(known) > 1 else -1
    pool = [model for model in others if known.get(model, math.inf) > cheapest]
    why = f"of the models that {dearer}{' or have no price' * (len(known) < len(ranked))}"
    if not pool or cheapest < 0:
        why = "of the other models" if candidate else "model"
    return DefaultBaseline(max(pool or others, key=accuracy), f"the most accurate {why}", few)


def verdict_rows(pairs: list[Pairing], settings: Recommend) -> list[VerdictRow]:
    """For one scope."""
    candidates = max(1, sum(bool(pair.saves[-1]) for pair in pairs))
    enough = answered_enough({pair.cheap.model: len(pair.rows) for pair in pairs})
    rows = (_verdict(pair, settings, candidates) for pair in pairs)
    return sorted(rows, key=lambda row: (row.model not in enough, _standing(row)))


def _standing(row: VerdictRow) -> tuple[float, ...]:
    if row.advises_a_change:
        return 0, -(row.saving_per_1k_usd or 0), -(row.saving_s or 0), -(row.accuracy or 0)
    reasons = ("unlabelled", "too-few", "unpriced", "worse", "constant", "no-saving")
    merit = (row.accuracy if row.n_labelled == row.n else row.agreement) or 0
    return 1, reasons.index(row.reason), -row.n * merit, row.cost_per_1k_usd or 0


def _verdict(pair: Pairing, settings: Recommend, candidates: int) -> VerdictRow:
    rows, alpha, margin = pair.rows, SIGNIFICANCE / candidates, settings.margin
    alone = pair.against_baseline(True)
    row = VerdictRow(
        model=pair.cheap.model,
        baseline=pair.baseline.model,
        **pair.scope.columns,
        verdict="keep",
        n=len(rows),
        n_labelled=count(pair.known),
        n_scored=alone.n,
        open_disagreements=count(pair.open),
        margin=margin,
        candidates=candidates,
        agreement=pair.agreement,
        accuracy=share(alone.both + alone.only_a, alone.n),
        baseline_accuracy=share(alone.both + alone.only_b, alone.n),
        cost_per_1k_usd=per_1k(pair.cheap.cost_usd[rows]),
        baseline_cost_per_1k_usd=per_1k(pair.baseline.cost_usd[rows]),
    )
    if not (pair.saves[-1] and pair.beats_a_constant):
        row.reason = "constant" if pair.saves[-1] else "no-saving"
        return row
    step = _best_step(pair, pair.steps, margin, alpha)
    if row.open_disagreements:
        row.kept_at_best = _kept(pair, _best_step(pair, pair.steps_at_best, margin, alpha))
    if step is not None and pair.is_priced:
        _advise(row, pair, step, settings.volume)
    elif step is None and shown_beyond(pair.steps_at_best, margin)[pair.saves].all():
        row.reason = "worse"
    else:
        row.verdict, row.reason = "undecided", "unpriced"
        if pair.is_priced:
            row.reason = "unlabelled" if row.kept_at_best else "too-few"
            row.items_needed = _items_needed(pair, margin, alpha)
        for looser in (margin, *(one for one in _LOOSER_MARGINS if one > margin)):
            if (step := _best_step(pair, pair.steps, looser, alpha)) is not None:
                row.margin_shown, row.kept_then = looser, _kept(pair, step)
                break
    return row


def _best_step(pair: Pairing, steps: Steps, margin: float, alpha: float) -> int | None:
    """The one that saves most, of those that are shown to be within the margin."""
    shown = shown_within(steps, margin, alpha)
    step = steps.last if shown.replacement else shown.cascade
    return step if step is not None and pair.saves[step] else None


def _kept(pair: Pairing, step: int | None) -> float:
    return 0.0 if step is None else int(pair.steps.kept[step]) / pair.steps.n


def _advise(row: VerdictRow, pair: Pairing, step: int, volume: int | None) -> None:
    row.verdict = "replace" if step == pair.steps.last else "cascade"
    row.threshold = None if step == pair.steps.last else float(pair.steps.thresholds[step])
    kept = pair.kept_from(row.kept_from)
    row.kept, row.saving_s = count(kept) / row.n, pair.saving_s(kept)
    row.saving_per_1k_usd = per_1k(pair.baseline.cost_usd[pair.rows] - pair.cost_usd(kept))
    if volume and row.saving_per_1k_usd is not None:
        row.saving_per_month_usd = row.saving_per_1k_usd * volume / 1000


def _items_needed(pair: Pairing, margin: float, alpha: float) -> int | None:
    steps, n = pair.steps, pair.steps.n
    worthwhile = np.searchsorted(steps.kept, np.multiply(_SHARES_WORTH_PLANNING_FOR, n)).tolist()
    by_losses = (
        planning.for_a_rate(int(steps.losses[step]), n, n, margin, alpha, searched=False)
        for step in (*worthwhile, steps.last)
        if pair.saves[step]
    )
    alone = alpha * SECOND_TEST_SHARE if steps.last else alpha
    losses, gains = int(steps.losses[-1]), int(steps.gains[-1])
    return planning.fewest([*by_losses, planning.for_a_difference(losses, gains, n, margin, alone)])
