"""A study's findings in plain sentences. Any claim of a difference rests on `p_holm`."""

from collections.abc import Iterator

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.numbers import percent
from toolkit.report.sentences.levels import level_findings
from toolkit.report.sentences.rot import rot_findings
from toolkit.report.sentences.wordings import wording_findings
from toolkit.report.view import View
from toolkit.scores.comparisons import ComparisonRow, is_significant
from toolkit.scores.results import ResultRow
from toolkit.scores.scopes import Place

MOST_QUESTIONS = 6
_LEFT_OUT = {"provider_error": "provider errors", "too_long": "items rejected as too long"}


def findings(view: View) -> list[str]:
    if not view.replayed.complete or not view.featured:
        return []
    place = view.featured[0]
    if not view.has_labels(place):
        return [*_without_labels(view, place), *_failures(view, view.first_runs(place))]
    if not (rows := [row for row in view.first_runs(place) if row.accuracy is not None]):
        return ["No item was scored, since every call ended in a provider error."]
    return [
        *rot_findings(view),
        *_standing(view, place),
        *_share_labelled(view, place),
        *_by_question(view, place),
        *_confidence(rows),
        *_cost(view.ranked(place)),
        *_failures(view, rows),
    ]


def _without_labels(view: View, place: Place) -> Iterator[str]:
    where = view.name(place)
    if pairs := place.among(view.tables.agreement):
        row = max(pairs, key=lambda row: row.agreement)
        yield (
            f"On {where}, {row.a} and {row.b} gave the same answer on "
            f"{cell_text(row, 'agreement')} of items (95% interval {cell_text(row, 'low')})"
            f"{', the most of any pair' * (len(pairs) > 1)}. Both may be wrong."
        )
    yield f"The accuracy on {where} is unknown, since no item has a label that was drawn at random."


def _share_labelled(view: View, place: Place) -> Iterator[str]:
    if (labelled := view.baseline(place).n) < (n := len(view.rows_at(place))):
        yield f"Accuracy rests on the {labelled:,} of {n:,} items that have a label for it."


def _by_question(view: View, whole: Place) -> Iterator[str]:
    places = list(filter(view.has_labels, view.parts_of(whole)))
    for place in places[:MOST_QUESTIONS]:
        yield " ".join(_standing(view, place))
    if more := places[MOST_QUESTIONS:]:
        yield f"The Results page has {counted(len(more), 'more question')}."


def _standing(view: View, place: Place) -> Iterator[str]:
    """Who did best in one scope, and whether that is shown."""
    if errors := view.ordinal(place):
        yield from level_findings(view, place, errors)
    elif rows := view.ranked(place):
        yield _accuracy(view, place, rows)
        yield from _lead(view, place, rows[0].model)
        if few := [row for row in view.first_runs(place) if row.n and row not in rows]:
            counts = listed(f"{row.model} ({row.n:,} of {rows[0].n:,})" for row in few)
            yield f"Too few items were scored to rank {counts}."
    yield from wording_findings(place.among(view.tables.wordings))


def _accuracy(view: View, place: Place, rows: list[ResultRow]) -> str:
    best, worst = rows[0], rows[-1]
    score = f"{cell_text(best, 'accuracy')} (95% interval {cell_text(best, 'accuracy_low')})"
    constant = percent(view.baseline(place).commonest)
    ending = f"Always giving the commonest label would score {constant}."
    if view.has_several_questions(place):
        ending = "An item counts as right only if all its answers are."
    if len(rows) == 1:
        return f"{best.model} scored {score} on {view.name(place)}. {ending}"
    leaders = listed([row.model for row in rows if row.accuracy == best.accuracy], 3)
    lowest = f"The lowest was {cell_text(worst, 'accuracy')}, by {worst.model}. "
    lowest = "" if worst.accuracy == best.accuracy else lowest
    return f"The highest accuracy on {view.name(place)} was {score}, by {leaders}. {lowest}{ending}"


def _lead(view: View, place: Place, leader: str) -> Iterator[str]:
    """A pair may stand in several families. It counts as a lead only if each says so."""
    rivals: dict[str, list[ComparisonRow]] = {}
    for row in place.among(view.tables.comparisons):
        if leader in (row.a, row.b) and row.n:
            rivals.setdefault(row.b if row.a == leader else row.a, []).append(row)

    def leads(row: ComparisonRow) -> bool:
        return is_significant(row) and (row.only_a > row.only_b) == (row.a == leader)

    beaten = [rival for rival, rows in rivals.items() if all(map(leads, rows))]
    others = [rival for rival in rivals if rival not in beaten]
    if beaten:
        whom = listed(beaten) if len(beaten) <= 3 else f"{len(beaten)} models"
        untested = len(view.models) - 1 - len(rivals)
        rest = f" It was not tested against {counted(untested, 'other')}." if untested else ""
        yield f"{leader} is significantly more accurate than {whom}, after Holm's correction.{rest}"
    if others:
        sizes = [row.detectable_holm for rival in others for row in rivals[rival]]
        limit = "there are too few items to detect any gap"
        if None not in sizes:
            widest = max(filter(None, sizes))
            limit = f"gaps of up to about {widest * 100:.0f} points could be missed"
        yield (
            f"{leader} is not shown to be more accurate than {listed(others, 4)}. "
            f"That does not make them equal: {limit}."
        )


def _confidence(rows: list[ResultRow]) -> Iterator[str]:
    counts = [(r.model, r.confident_wrong or 0, r.n_confident) for r in rows if r.n_confident]
    counts.sort(key=lambda one: one[1] / one[2])
    shares = [f"{percent(wrong / n)} ({model}, {wrong:,} of {n:,})" for model, wrong, n in counts]
    if counts and not any(wrong for _, wrong, _ in counts):
        total = sum(n for _, _, n in counts)
        yield f"None of the {counted(total, 'answer')} given 0.90 or more was wrong."
    elif len(shares) > 1:
        span = f"from {shares[0]} to {shares[-1]}"
        yield f"Of answers given 0.90 or more, the share wrong ran {span}."
    elif shares:
        yield f"Of answers given 0.90 or more, the share wrong was {shares[0]}."


def _cost(rows: list[ResultRow]) -> Iterator[str]:
    best, priced = rows[0], [row for row in rows if row.cost_per_1k_usd is not None]
    cheapest = min(priced, key=lambda row: row.cost_per_1k_usd or 0, default=best)
    if cheapest is not best and best.cost_per_1k_usd:
        yield (
            f"Per 1,000 items, {best.model} cost USD {cell_text(best, 'cost_per_1k_usd')}. "
            f"The lowest known cost was USD {cell_text(cheapest, 'cost_per_1k_usd')}, for "
            f"{cheapest.model}, which scored {cell_text(cheapest, 'accuracy')}."
        )


def _failures(view: View, rows: list[ResultRow]) -> Iterator[str]:
    if failed := sum(row.failures for row in rows):
        left_out = [
            f"{_LEFT_OUT[status]} ({count:,})"
            for status in view.study.scoring.left_out
            if (count := sum(getattr(row, status) for row in rows))
        ]
        rule = "Each counts as wrong."
        if left_out:
            kinds = " and ".join(left_out).capitalize()
            rule = f"{kinds} are left out, and any others count as wrong."
        if not view.replayed.grid.labelled.all():
            rule = f"Where the label is known: {rule[0].lower()}{rule[1:]}"
        some = " to some question" if view.has_several_questions(Place.of(rows[0])) else ""
        yield f"Of these outcomes, {failed:,} ended without a valid answer{some}. {rule}"
