"""Whether a judge can be trusted, what the true rate is, and whether a pair's order matters."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import get_args

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.numbers import margin_points, points
from toolkit.report.sentences.looks import ALL_SEEN, look_sentences
from toolkit.report.view import View
from toolkit.scores.measures.judges import JudgeRow, Standing
from toolkit.scores.measures.option_order import OptionOrderRow
from toolkit.scores.measures.random_part import NOT_RANDOM
from toolkit.scores.measures.rates import RateRow
from toolkit.scores.scopes import ScopedRow, ScopeKey
from toolkit.stats.paired import SIGNIFICANCE

MAX_SCOPES = 6
MAX_PAIR_MODELS = 3
_BEST_FIRST: list[Standing | None] = [*get_args(Standing), None]
_OPENINGS: dict[Standing | None, str] = {
    "within": (
        "{model} can be trusted on {where} overall: it is shown to be within {margin} of a rater."
    ),
    "unsettled": (
        "{model} can't be trusted on {where} yet: it is not shown to be within {margin} of a "
        "rater, nor to fall further short."
    ),
    "seen": "{model} can't be trusted on {where} yet: " + ALL_SEEN + ".",
    "selected": "Whether {model} can be trusted on {where} is unknown, since " + NOT_RANDOM + ".",
    "misses": (
        "{model} can't be trusted on {where}: on one label it is shown to fall more than {margin} "
        "short of a rater."
    ),
    "chance": (
        "{model} can't be trusted on {where}: it is within {margin} of a rater, but not shown to "
        "agree with them more than by chance."
    ),
    "beyond": (
        "{model} can't be trusted on {where}: it is shown to fall more than {margin} short of a "
        "rater."
    ),
    None: "Whether {model} is as good as a rater on {where} is unknown, since no item has two.",
}
_OTHERS: dict[Standing | None, str] = {
    "within": "Also shown to be within {margin}",
    "unsettled": "Not settled either way",
    "seen": "Not tested, since the wording may have been fitted to every item",
    "misses": "Shown to fall more than {margin} short on one label",
    "chance": "Not shown to do better than chance",
    "beyond": "Shown to fall more than {margin} short",
}


def ranked_judges(rows: Iterable[JudgeRow]) -> list[JudgeRow]:
    """Sort one scope's rows, the most trusted first."""
    return sorted(rows, key=lambda r: (_BEST_FIRST.index(r.standing), r.gap or 0, -(r.kappa or 0)))


def _by_scope(view: View, scope_key: ScopeKey, rows: Iterable[ScopedRow]) -> list[list[ScopedRow]]:
    """Group the rows that are about a scope, or about one of its task sets or questions."""
    task_sets = {scope_key.task_set, *view.members(scope_key.task_set)}
    found: dict[ScopeKey, list[ScopedRow]] = {}
    for row in rows:
        is_part = row.task_set in task_sets and scope_key.question in (None, row.question)
        if is_part and row.padding == scope_key.padding:
            found.setdefault(ScopeKey.of(row), []).append(row)
    return list(found.values())


def trust_findings(view: View, scope_key: ScopeKey) -> Iterator[str]:
    scopes = list(map(ranked_judges, _by_scope(view, scope_key, view.tables.judges)))
    for best, *others in scopes[:MAX_SCOPES]:
        opening = _OPENINGS[best.standing].format(
            model=best.model, where=view.name(best), margin=margin_points(best.margin)
        )
        if len(scopes) > 1:
            yield " ".join([opening, *_weakest(best), *_agreement(view, best)])
        elif best.standing == "selected":
            yield opening
        else:
            is_the_reason = best.standing == "misses"
            yield " ".join([opening, *_weakest(best)]) if is_the_reason else opening
            yield " ".join([*_agreement(view, best), *_kappa(best)]) or "No rated item was scored."
            yield from () if is_the_reason else _weakest(best)
            yield from _others(others)
    if more := scopes[MAX_SCOPES:]:
        yield f"The table of judges has {counted(len(more), 'more question')}."


def _weakest(row: JudgeRow) -> Iterator[str]:
    is_short = (row.label_between_raters or 0) - (row.label_agreement or 0) > row.margin
    if is_short and row.shared_gap_high is not None:
        opening = "But where" if row.standing == "within" else "Where"
        yield (
            f"{opening} a rater says {row.weakest_label or 'its weakest label'}, its agreement is "
            f"{cell_text(row, 'label_agreement')}, and another rater's is "
            f"{cell_text(row, 'label_between_raters')}."
        )


def _agreement(view: View, row: JudgeRow) -> Iterator[str]:
    if row.shared_gap_high is not None:
        allowing = f", allowing for {row.candidates} models" if row.candidates > 1 else ""
        yield (
            f"Its agreement with a rater is {cell_text(row, 'agreement')}, and theirs with each "
            f"other is {cell_text(row, 'between_raters')}, on {counted(row.n_rated, 'item')}. "
            f"The gap is {cell_text(row, 'gap')} points, and with 95% certainty at most "
            f"{cell_text(row, 'shared_gap_high')}{allowing}."
        )
    if row.standing == "unsettled" and (row.gap or 0) < row.margin:
        yield "More rated items could settle it."
    yield from look_sentences(view.study, row)


def _kappa(row: JudgeRow) -> Iterator[str]:
    if row.kappa is not None:
        yield (
            f"Its kappa against the right labels is {cell_text(row, 'kappa')} (95% interval "
            f"{cell_text(row, 'kappa_low')})."
        )


def _others(rows: list[JudgeRow]) -> Iterator[str]:
    for standing, group in groupby(rows, lambda row: row.standing):
        if opening := _OTHERS.get(standing):
            gaps = listed((f"{row.model} (gap {points(row.gap or 0)})" for row in group), 12)
            yield f"{opening.format(margin=margin_points(rows[0].margin))}: {gaps}."


def rate_findings(view: View, scope_key: ScopeKey) -> Iterator[str]:
    """Give one label and one model, both fixed beforehand, since a chosen interval covers less."""
    wanted = view.study.recommend
    for rows in _by_scope(view, scope_key, view.tables.rates)[:MAX_SCOPES]:
        if rows[0].corrected is None:
            yield _no_rate(view, max(rows, key=lambda row: row.raw_labelled - row.raw))
            continue
        rows = [row for row in rows if row.model == wanted.model] or rows
        yield _rate(view, next((row for row in rows if row.label == wanted.positive), rows[0]))


def _no_rate(view: View, row: RateRow) -> str:
    return (
        f"No true share is given on {view.name(row)}: {row.model} says {row.label} on "
        f"{cell_text(row, 'raw_labelled')} of the {counted(row.n_labelled, 'labelled item')} and "
        f"on {cell_text(row, 'raw')} of all {row.n:,}. So they are not a random part, and no "
        "figure on them describes the rest. Keep only labels that were drawn at random."
    )


def _rate(view: View, row: RateRow) -> str:
    gain = f"{cell_text(row, 'narrower')} narrower" if (row.narrower or 0) > 0 else "no narrower"
    return (
        f"The true share of {row.label} on {view.name(row)} is about {cell_text(row, 'corrected')} "
        f"(95% interval {cell_text(row, 'low')}), where {row.model} alone says "
        f"{cell_text(row, 'raw')}. That interval is {gain} than the "
        f"{counted(row.n_labelled, 'labelled item')} would give alone. It holds if they are a "
        f"random part of the {row.n:,}."
    )


def pair_findings(view: View, scope_key: ScopeKey) -> Iterator[str]:
    swapped = (row for row in view.tables.option_order if row.swapped)
    for rows in _by_scope(view, scope_key, swapped)[:MAX_SCOPES]:
        for row in rows[:MAX_PAIR_MODELS]:
            yield " ".join(_pair(view, row))
        if more := rows[MAX_PAIR_MODELS:]:
            yield f"The table of swapped pairs has {counted(len(more), 'more model')}."


def _pair(view: View, row: OptionOrderRow) -> Iterator[str]:
    yield (
        f"Swapping the pair changes the verdict of {row.model} on {cell_text(row, 'flip_rate')} of "
        f"{view.name(row)} (95% interval {cell_text(row, 'low')})."
    )
    if row.p is not None and row.p <= SIGNIFICANCE:
        share = cell_text(row, "position_share")
        ordinal = "first" if row.position == 1 else "second"
        yield f"It favours the {ordinal} place, which gets {share} of its picks."
    elif row.flipped:
        yield "Neither place is shown to be favoured."
    if row.steady_accuracy is not None:
        yield (
            f"When both orders must agree, its accuracy is {cell_text(row, 'steady_accuracy')} "
            f"(95% interval {cell_text(row, 'steady_accuracy_low')})."
        )
