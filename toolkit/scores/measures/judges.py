"""`judges` and `splits`: each model against the raters, and the raters against each other."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import (
    CHANGE,
    COUNT,
    GAP,
    RATE,
    SCORE,
    TEXT,
    Column,
    ModelRow,
    Row,
    high_end,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.looks import AllSeen, LookNumber, SeenItems, look_at
from toolkit.scores.measures.random_part import NOT_RANDOM, has_label, is_shown_not_random
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, level_scopes, shortest_scopes, single_question_scopes
from toolkit.stats.kappa import GoldsAndAnswers, kappa, kappa_interval
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import Interval
from toolkit.stats.raters import agreement_among, agreement_with, upper_bound
from toolkit.stats.summaries import Counts, mean
from toolkit.study.item import Question

Standing = Literal["within", "unsettled", "seen", "selected", "misses", "chance", "beyond"]
"""How far a judge can be trusted, from the most to the least."""
_NO_KAPPA = "no item has a gold, or the model and the gold give one label throughout"
_ONE_RATER = "no item has two raters"


def _gap_column(heading: str, definition: str, *, is_bound: bool = False) -> Column:
    no_bound = f", or all were seen, or {NOT_RANDOM}"
    return Column(heading, CHANGE, definition, _ONE_RATER + (no_bound if is_bound else ""))


class JudgeRow(ModelRow, kw_only=True):
    """One row for each model's first run, on each question that raters labelled."""

    n: Annotated[int, Column("With a gold", COUNT, "The items that `kappa` is taken on.")]
    kappa: Annotated[
        float | None,
        Column(
            "Kappa",
            SCORE,
            "Cohen's (1960), against the right labels. A score's is weighted by squared distance.",
            _NO_KAPPA,
        ),
    ]
    kappa_low: Annotated[float | None, low_end("draws from a Dirichlet", SCORE, _NO_KAPPA)]
    kappa_high: Annotated[float | None, high_end(SCORE, _NO_KAPPA)]
    n_rated: Annotated[
        int, Column("Items", COUNT, "Those with two raters or more. Later columns use these.")
    ]
    agreement: Annotated[
        float | None,
        Column(
            "With a rater",
            RATE,
            "The mean share of an item's raters who gave the model's answer. On a score, each "
            "counts less by the share of the scale between the two. A pair counts in both orders.",
            _ONE_RATER,
        ),
    ]
    between_raters: Annotated[
        float | None,
        Column("Between raters", RATE, "That share, for an item's pairs of raters.", _ONE_RATER),
    ]
    gap: Annotated[float | None, _gap_column("Gap (points)", "`between_raters` less `agreement`.")]
    gap_high: Annotated[
        float | None,
        _gap_column("Gap at most", "Its one-sided 95% bound, by Student's t.", is_bound=True),
    ]
    candidates: columns.Candidates
    look: LookNumber
    n_seen: SeenItems
    all_seen: AllSeen
    shared_gap_high: Annotated[
        float | None,
        _gap_column(
            "Gap at most, 95%",
            "That bound, allowing for all the `candidates` and for earlier versions.",
            is_bound=True,
        ),
    ]
    margin: Annotated[float, Column("Margin", GAP, "The gap that the study accepts.")]
    weakest_label: Annotated[
        str | None,
        Column(
            "Weakest label",
            TEXT,
            "The label with the widest gap, taken on the ratings that give it. One whose gap is "
            "shown to be wider than the margin comes first.",
            _ONE_RATER + ", or the labels are private",
        ),
    ]
    label_agreement: Annotated[
        float | None,
        Column("With a rater, on it", RATE, "`agreement`, on those ratings.", _ONE_RATER),
    ]
    label_between_raters: Annotated[
        float | None,
        Column("Between raters, on it", RATE, "`between_raters`, on those ratings.", _ONE_RATER),
    ]
    standing: Annotated[
        Standing | None,
        Column(
            "Standing",
            TEXT,
            "`within` if `shared_gap_high` is within the margin, but `chance` if `kappa_low` is "
            "not then above 0. `beyond` if the gap is likewise shown to be wider, and `misses` if "
            "only that of `weakest_label` is. `seen` if `all_seen`, and `selected` if "
            f"{NOT_RANDOM}. Else `unsettled`.",
            _ONE_RATER,
        ),
    ]


class SplitRow(Row, kw_only=True):
    """One row for each item on which the raters differ, the most evenly split first."""

    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    item_id: columns.ItemId
    gold: Annotated[str | None, Column("Right label", TEXT, "The right answer.", "the raters tie")]
    votes: Annotated[str, Column("Ratings", TEXT, "How many raters gave each label.")]
    between_raters: Annotated[
        float, Column("Between raters", RATE, "As in `judges`, for this item.")
    ]


class _Rated(NamedTuple):
    """One item's ratings and a model's answers, as indexes into its options."""

    options: list[str]
    levels: int | None
    """The number of levels of a score. None for other types of question."""
    ratings: list[int]
    answers: list[int | None]
    """A swapped pair has an answer for each order, so that a bias to one side gains nothing."""

    @classmethod
    def of(cls, question: Question, choices: Sequence[str | None] = ()) -> "_Rated":
        options = list(question.options)
        return cls(
            options,
            len(options) if question.traits.has_levels else None,
            [options.index(label) for label in question.ratings.values()],
            [options.index(choice) if choice else None for choice in choices],
        )

    def agreement_with(self, ratings: list[int]) -> float:
        """Return the mean agreement of the model's answers with `ratings`."""
        shares = [agreement_with(answer, ratings, self.levels) for answer in self.answers]
        return sum(shares) / len(shares)

    @property
    def between_raters(self) -> float:
        return agreement_among(self.ratings, self.levels)


class _LabelGap(NamedTuple):
    """How often the model, and another rater, agree with the ratings that give one label."""

    label: str
    agreement: float
    between_raters: float
    is_beyond: bool
    """Whether the gap is shown to be wider than the margin."""


def _rated_scopes(grid: Grid, scopes: list[Scope]) -> list[Scope]:
    rated = np.array([bool(entry.question.ratings) for entry in grid.entries], bool)
    return single_question_scopes(grid, [scope for scope in scopes if rated[scope.rows].any()])


def judges_table(grid: Grid) -> list[JudgeRow]:
    """Return a row for each model on each rated question of each task set.

    Pools get no row, since kappa would count the differences between their task sets as skill.
    """
    table = []
    for scope in _rated_scopes(grid, level_scopes(grid)):
        is_selected = is_shown_not_random(grid, scope.rows)
        for answers in grid.first_runs.values():
            table.append(_judge_row(grid, answers, scope, is_selected=is_selected))
    return table


def _judge_row(grid: Grid, answers: RunAnswers, scope: Scope, *, is_selected: bool) -> JudgeRow:
    look = look_at(grid, scope.rows[has_label(grid, scope.rows)], [answers.model])
    scored = look.rows[answers.scored[look.rows]]
    estimate, interval = None, Interval()
    if len(scored):
        pairs = _golds_and_answers(grid, answers, scored)
        estimate, interval = kappa(pairs), kappa_interval(pairs, sample_of(grid, scored))

    counted = look.rows[answers.counted[look.rows]]
    rows = counted[[len(entry.question.ratings) > 1 for entry in grid.at(counted)]]
    rated = [_rated_item(grid, answers, row) for row in rows.tolist()]
    agreement = np.array([item.agreement_with(item.ratings) for item in rated], np.float64)
    between_raters = np.array([item.between_raters for item in rated], np.float64)
    candidates, margin = len(grid.first_runs), grid.study.findings_margin
    risk = look.risk(candidates)
    by_label = _label_gaps(grid, rows, rated, risk)
    weakest = max(
        by_label, key=lambda gap: (gap.is_beyond, gap.between_raters - gap.agreement), default=None
    )
    high = shared_high = None
    standing: Standing | None = None
    if weakest and (look.all_seen or is_selected):
        standing = "selected" if is_selected else "seen"
    elif weakest:
        # Ties have no gold, but are as much a part of the labelled sample as the rest.
        gaps, sample = between_raters - agreement, sample_of(grid, rows, is_labelled_part=True)
        high, shared_high = (upper_bound(gaps, sample, alpha) for alpha in (SIGNIFICANCE, risk))
        shared_low = -upper_bound(-gaps, sample, risk)
        standing = _standing(shared_low, shared_high, interval.low, weakest, margin)
    return JudgeRow(
        model=answers.model,
        **scope.columns,
        n=len(scored),
        kappa=estimate,
        kappa_low=interval.low,
        kappa_high=interval.high,
        n_rated=len(rows),
        agreement=mean(agreement),
        between_raters=mean(between_raters),
        gap=mean(between_raters - agreement),
        gap_high=high,
        candidates=candidates,
        **look.columns,
        shared_gap_high=shared_high,
        margin=margin,
        weakest_label=weakest.label if weakest else None,
        label_agreement=weakest.agreement if weakest else None,
        label_between_raters=weakest.between_raters if weakest else None,
        standing=standing,
    )


def _standing(
    low: float, high: float, kappa_low: float | None, weakest: _LabelGap, margin: float
) -> Standing:
    """Return a judge's standing, given the bounds `low` and `high` on its gap."""
    if low > margin:
        return "beyond"
    # Where nearly all items have one label, a judge that always gives it agrees with everyone.
    if high <= margin and (kappa_low or 0) <= 0:
        return "chance"
    if weakest.is_beyond:
        return "misses"
    return "within" if high <= margin else "unsettled"


def _label_gaps(grid: Grid, rows: Counts, rated: list[_Rated], risk: float) -> Iterator[_LabelGap]:
    """Yield each label's gap. The labels share the risk.

    A rare label barely moves the gap over all items, however often a judge misses it.
    """
    by_label: dict[str, list[tuple[int, float, float, float]]] = defaultdict(list)
    for row, item in zip(rows.tolist(), rated):
        for option, times in sorted(Counter(item.ratings).items()):
            others = item.ratings.copy()
            others.remove(option)
            agreement = item.agreement_with([option])
            between_raters = agreement_with(option, others, item.levels)
            weight = times / len(item.ratings)
            by_label[item.options[option]].append((row, weight, agreement, between_raters))
    for label, cells in sorted(by_label.items()):
        label_rows, weights, agreements, rater_agreements = map(np.array, zip(*cells))
        excess = weights * (rater_agreements - agreements - grid.study.findings_margin)
        sample = sample_of(grid, label_rows, is_labelled_part=True)
        total = math.fsum(weights.tolist())
        agreement, between_raters = (
            math.fsum((weights * x).tolist()) / total for x in (agreements, rater_agreements)
        )
        is_beyond = upper_bound(-excess, sample, risk / len(by_label)) < 0
        yield _LabelGap(label, agreement, between_raters, is_beyond)


def _golds_and_answers(grid: Grid, answers: RunAnswers, rows: Counts) -> GoldsAndAnswers:
    """Return golds and answers as codes, for kappa.

    A failure matches no gold. In a score it counts as the level farthest from the gold.
    """
    questions = [entry.question for entry in grid.at(rows)]
    labels = dict.fromkeys(label for question in questions for label in question.options)
    codes: dict[str | None, int] = {label: code for code, label in enumerate(labels)}
    gold = np.array([codes[question.gold] for question in questions], np.int64)
    answer = np.array([codes.get(answers.choices[row], len(labels)) for row in rows.tolist()])
    are_levels = all(q.levels == list(labels) for q in questions)
    if are_levels:
        top = len(labels) - 1
        answer = np.where(answer > top, np.where(2 * gold < top, top, 0), answer)
    return GoldsAndAnswers(gold, answer, len(labels), are_levels)


def _rated_item(grid: Grid, answers: RunAnswers, row: int) -> _Rated:
    """Return one row's ratings with the model's answer, in both orders for a swapped pair."""
    entry, choices = grid.entries[row], [answers.choices[row]]
    if entry.item.swapped and (other := answers.run.outcomes.get(entry.key._replace(rotation=1))):
        answer = entry.answer_in(other)
        if answer.status not in grid.study.scoring.left_out:
            choices.append(answer.choice)
    return _Rated.of(entry.question, choices)


def splits_table(grid: Grid) -> list[SplitRow]:
    table = []
    for scope in _rated_scopes(grid, shortest_scopes(grid)):
        for entry in grid.at(np.unique(scope.rows)):
            question = entry.question
            if len(votes := Counter(question.ratings.values())) > 1:
                in_order = (label for label in question.options if label in votes)
                row = SplitRow(
                    **scope.columns,
                    item_id=entry.item.id,
                    gold=question.gold,
                    votes=", ".join(f"{label} ({votes[label]})" for label in in_order),
                    between_raters=_Rated.of(question).between_raters,
                )
                table.append(row)
    return sorted(table, key=lambda row: (row.gold is not None, row.between_raters))
