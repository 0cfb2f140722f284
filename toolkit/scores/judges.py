"""`judges` and `splits`: each model against the raters, and the raters against each other."""

from collections import Counter
from collections.abc import Iterator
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
from toolkit.scores.grid import Grid, Sheet
from toolkit.scores.looks import LookNumber, NoneLeft, SeenItems, look_at
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, level_scopes, of_single_questions, shortest_scopes
from toolkit.stats.kappa import Labelled, kappa, kappa_interval
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import Interval
from toolkit.stats.raters import agreement_among, agreement_with, upper_bound
from toolkit.stats.summaries import Counts, mean
from toolkit.study.item import Question

Standing = Literal["within", "beyond", "chance", "seen", "unsettled"]
_NO_KAPPA = "no item has a gold, or the model and the gold give one label throughout"
_ONE_RATER = "no item has two raters"


def _gap(heading: str, definition: str, *, is_bound: bool = False) -> Column:
    return Column(heading, CHANGE, definition, _ONE_RATER + ", or all were seen" * is_bound)


class JudgeRow(ModelRow, kw_only=True):
    """One row for each model's first run, on each question that raters labelled."""

    n: Annotated[int, Column("With a gold", COUNT, "The items that `kappa` is taken on.")]
    kappa: Annotated[
        float | None,
        Column(
            "Kappa",
            SCORE,
            "Cohen's (1960), against the gold. A score's is weighted by squared distance.",
            _NO_KAPPA,
        ),
    ]
    kappa_low: Annotated[float | None, low_end("draws from a Dirichlet", SCORE, _NO_KAPPA)]
    kappa_high: Annotated[float | None, high_end(SCORE, _NO_KAPPA)]
    n_rated: Annotated[
        int, Column("Items", COUNT, "Those with two raters or more, which the rest are taken on.")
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
        Column("Between raters", RATE, "The same, for an item's pairs of raters.", _ONE_RATER),
    ]
    gap: Annotated[float | None, _gap("Gap (points)", "`between_raters` less `agreement`.")]
    gap_high: Annotated[
        float | None, _gap("Gap at most", "Its one-sided 95% bound, by Student's t.", is_bound=True)
    ]
    candidates: columns.Candidates
    look: LookNumber
    n_seen: SeenItems
    all_seen: NoneLeft
    shared_gap_high: Annotated[
        float | None,
        _gap(
            "At most, for all models",
            "That bound at this look's risk over `candidates`.",
            is_bound=True,
        ),
    ]
    margin: Annotated[float, Column("Margin", GAP, "The gap that the study accepts.")]
    standing: Annotated[
        Standing | None,
        Column(
            "Standing",
            TEXT,
            "`within` if `shared_gap_high` is within the margin, but `chance` if `kappa_low` is "
            "not then above 0. `beyond` if the gap is likewise shown to be wider. "
            "`seen` if `all_seen`. Else `unsettled`.",
            _ONE_RATER,
        ),
    ]


class SplitRow(Row, kw_only=True):
    """One row for each item on which the raters differ, the most evenly split first."""

    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    item_id: columns.ItemId
    gold: Annotated[str | None, Column("Gold", TEXT, "The right answer.", "the raters tie")]
    votes: Annotated[str, Column("Ratings", TEXT, "How many raters gave each label.")]
    between_raters: Annotated[
        float, Column("Between raters", RATE, "As in `judges`, for this item.")
    ]


class _Ratings(NamedTuple):
    """One item's ratings, as places among its options."""

    places: list[int]
    levels: int | None
    """How many there are, for a score."""

    @classmethod
    def of(cls, question: Question) -> "_Ratings":
        options = list(question.options)
        places = [options.index(label) for label in question.ratings.values()]
        return cls(places, len(question.levels) or None)


def _rated_scopes(grid: Grid, scopes: list[Scope]) -> list[Scope]:
    rated = np.array([bool(entry.question.ratings) for entry in grid.entries], bool)
    return of_single_questions(grid, [scope for scope in scopes if rated[scope.rows].any()])


def judges_table(grid: Grid) -> list[JudgeRow]:
    """Pools get no row: kappa would count the differences between their task sets as skill."""
    return [
        _judge_row(grid, sheet, scope)
        for scope in _rated_scopes(grid, level_scopes(grid))
        for sheet in grid.first_runs.values()
    ]


def _judge_row(grid: Grid, sheet: Sheet, scope: Scope) -> JudgeRow:
    known = [bool(entry.question.gold or entry.question.ratings) for entry in grid.at(scope.rows)]
    look = look_at(grid, scope.rows[known], [sheet.model])
    scored = look.rows[sheet.scored[look.rows]]
    estimate, interval = None, Interval()
    if len(scored):
        pairs = _against_the_gold(grid, sheet, scored)
        estimate, interval = kappa(pairs), kappa_interval(pairs, sample_of(grid, scored))

    counted = look.rows[sheet.counted[look.rows]]
    rows = counted[[len(entry.question.ratings) > 1 for entry in grid.at(counted)]]
    own, theirs = np.array(list(_agreements(grid, sheet, rows))).reshape(-1, 2).T
    candidates, margin = len(grid.first_runs), grid.study.wide_margin
    high = shared_high = None
    standing: Standing | None = "seen" if len(rows) else None
    if len(rows) and not look.all_seen:
        # Ties have no gold, but are as much a part of the labelled sample as the rest.
        gaps, sample = theirs - own, sample_of(grid, rows, is_labelled_part=True)
        high = upper_bound(gaps, sample, SIGNIFICANCE)
        shared_high = upper_bound(gaps, sample, look.risk(candidates))
        shared_low = -upper_bound(-gaps, sample, look.risk(candidates))
        standing = _standing(shared_low, shared_high, interval.low, margin)
    return JudgeRow(
        model=sheet.model,
        **scope.columns,
        n=len(scored),
        kappa=estimate,
        kappa_low=interval.low,
        kappa_high=interval.high,
        n_rated=len(rows),
        agreement=mean(own),
        between_raters=mean(theirs),
        gap=mean(theirs - own),
        gap_high=high,
        candidates=candidates,
        **look.columns,
        shared_gap_high=shared_high,
        margin=margin,
        standing=standing,
    )


def _standing(low: float, high: float, kappa_low: float | None, margin: float) -> Standing:
    if high <= margin:
        # Where nearly all items have one label, a judge that always gives it agrees with everyone.
        return "within" if (kappa_low or 0) > 0 else "chance"
    return "beyond" if low > margin else "unsettled"


def _against_the_gold(grid: Grid, sheet: Sheet, rows: Counts) -> Labelled:
    """A failure matches no gold. In a score it is the level farthest from the gold."""
    questions = [entry.question for entry in grid.at(rows)]
    labels = dict.fromkeys(label for question in questions for label in question.options)
    codes: dict[str | None, int] = {label: code for code, label in enumerate(labels)}
    gold = np.array([codes[question.gold] for question in questions], np.int64)
    answer = np.array([codes.get(sheet.choices[row], len(labels)) for row in rows.tolist()])
    are_levels = all(q.levels == list(labels) for q in questions)
    if are_levels:
        top = len(labels) - 1
        answer = np.where(answer > top, np.where(2 * gold < top, top, 0), answer)
    return Labelled(gold, answer, len(labels), are_levels)


def _agreements(grid: Grid, sheet: Sheet, rows: Counts) -> Iterator[tuple[float, float]]:
    """Yield the model's agreement with each item's raters, and theirs with each other.

    A pair counts in both orders, or a judge could gain by where the better candidate tends to be.
    """
    for row, entry in zip(rows.tolist(), grid.at(rows)):
        ratings, choices = _Ratings.of(entry.question), [sheet.choices[row]]
        if entry.item.swapped and (other := sheet.run.outcomes.get(entry.key._replace(rotation=1))):
            answer = entry.answer_in(other)
            choices += [] if answer.status in grid.study.scoring.left_out else [answer.choice]
        places = (list(entry.question.options).index(c) if c else None for c in choices)
        own = sum(agreement_with(place, *ratings) for place in places)
        yield own / len(choices), agreement_among(*ratings)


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
                    between_raters=agreement_among(*_Ratings.of(question)),
                )
                table.append(row)
    return sorted(table, key=lambda row: (row.gold is not None, row.between_raters))
