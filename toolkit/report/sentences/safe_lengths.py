"""Up to what length each model is safe, or what it would take to tell."""

from collections import Counter
from collections.abc import Iterator, Sequence

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.view import PLACED, View
from toolkit.scores.promises.safe_lengths import SafeLengthRow

MOST_TASK_SETS_TOLD_APART = 3
MOST_NAMED = 12


def safe_length_columns(rows: Sequence[SafeLengthRow]) -> str:
    optional = (
        "next_tokens next_change reason unknown items_needed items_at_these_rates margin_shown"
    )
    filled = " ".join(name for name in optional.split() if any(getattr(row, name) for row in rows))
    return f"model task_set? position? tokens margin n unpadded_accuracy {filled}"


def safe_length_findings(view: View, *, is_brief: bool = False) -> Iterator[str]:
    """Brief ones leave out what it would take to show the next length."""
    by_task_set: dict[str, dict[str, list[SafeLengthRow]]] = {}
    for row in view.tables.safe_lengths:
        by_task_set.setdefault(row.task_set, {}).setdefault(row.model, []).append(row)
    if len(by_task_set) > MOST_TASK_SETS_TOLD_APART:
        yield _summary([_weakest(own) for one in by_task_set.values() for own in one.values()])
        return
    for by_model in by_task_set.values():
        weakest = [_weakest(own) for own in by_model.values()]
        unsettled = () if is_brief else _unsettled(weakest)
        yield " ".join([*_safe(weakest), *_worse(weakest, by_model), *unsettled])


def _weakest(positions: list[SafeLengthRow]) -> SafeLengthRow:
    """A length is safe only if it is safe at every position."""
    return min(positions, key=lambda r: (r.tokens or 0, r.reason != "worse", r.next_change or 0))


def _points(margin: float) -> str:
    return f"{margin * 100:g} point{'s' * (margin != 0.01)}"


def _safe(rows: list[SafeLengthRow]) -> Iterator[str]:
    first = rows[0]
    lengths = sorted({row.tokens for row in rows if row.tokens}, reverse=True)
    within = f"within {_points(first.margin)} of its unpadded level"
    everywhere = " at every position" if first.position else ""
    lacking = listed([row.model for row in rows if not row.tokens], MOST_NAMED)
    if not lengths:
        yield (
            f"On {first.task_set}, no padding is shown to keep accuracy {within}{everywhere}, "
            f"for {lacking}."
        )
        return
    reaches = "; ".join(
        f"up to {tokens:,} tokens for "
        + listed([_with_accuracy(row) for row in rows if row.tokens == tokens], MOST_NAMED)
        for tokens in lengths
    )
    yield (
        f"On {first.task_set}, accuracy is {within}{everywhere}, at the lengths tested, {reaches}."
    )
    if lacking:
        yield f"No length is shown to be safe for {lacking}."


def _with_accuracy(row: SafeLengthRow) -> str:
    """A model that is at chance has nothing to lose, so its starting point matters."""
    if row.unpadded_accuracy is None:
        return row.model
    return f"{row.model} ({cell_text(row, 'unpadded_accuracy')} unpadded)"


def _worse(rows: list[SafeLengthRow], by_model: dict[str, list[SafeLengthRow]]) -> Iterator[str]:
    cases = [
        f"{row.model} at {row.next_tokens:,} tokens"
        + _where(
            [
                one
                for one in by_model[row.model]
                if (one.reason, one.next_tokens) == ("worse", row.next_tokens)
            ]
        )
        for row in rows
        if row.reason == "worse"
    ]
    if cases:
        yield f"The loss is shown to be greater for {listed(cases, MOST_NAMED)}."


def _where(rows: list[SafeLengthRow]) -> str:
    changes = (
        f"{f' {PLACED[row.position]}' if row.position else ''} "
        f"({cell_text(row, 'next_change')} points)"
        for row in rows
    )
    return " with the task" * bool(rows[0].position) + " and".join(changes)


def _unsettled(rows: list[SafeLengthRow]) -> Iterator[str]:
    too_few = [row for row in rows if row.reason == "too-few"]
    if sizes := [
        f"{row.items_needed:,} items for {row.model} at {row.next_tokens:,} tokens"
        for row in too_few
        if row.items_needed
    ]:
        yield f"To show the next length would take about {listed(sizes, MOST_NAMED)}."
    if sizes := [
        f"{row.items_at_these_rates:,} items for {_bound(row)}"
        for row in too_few
        if row.items_at_these_rates
    ]:
        yield (
            "If the rates seen so far hold, showing the next length would take about "
            f"{listed(sizes, MOST_NAMED)}. Those rates are uncertain, so plan for more."
        )
    if bounds := [_bound(row) for row in too_few if not _size(row)]:
        yield f"More items may not settle it for {listed(bounds, MOST_NAMED)}."
    if unknown := [
        f"{row.model} ({row.unknown:,} at {row.next_tokens:,} tokens)"
        for row in rows
        if row.reason == "unknown"
    ]:
        yield (
            f"Items with no label or a provider error count as losses for "
            f"{listed(unknown, MOST_NAMED)}. Labels or --retry-errors could settle that."
        )


def _size(row: SafeLengthRow) -> int | None:
    return row.items_needed or row.items_at_these_rates


def _bound(row: SafeLengthRow) -> str:
    shown = f", shown to be within {_points(row.margin_shown)}" if row.margin_shown else ""
    change = cell_text(row, "next_change")
    return f"{row.model} at {row.next_tokens:,} tokens ({change} points{shown})"


def _summary(rows: list[SafeLengthRow]) -> str:
    lacking = [row for row in rows if not row.tokens]
    worse = Counter(row.reason for row in lacking)["worse"]
    told = [
        f"Some padding is shown to keep accuracy within {_points(rows[0].margin)} of its unpadded "
        f"level for {len(rows) - len(lacking):,} of the {counted(len(rows), 'pair')} of a model "
        "and a task set."
    ]
    if worse:
        told.append(f"For {worse:,}, even the shortest is shown to lose more.")
    if sizes := list(filter(None, map(_size, lacking))):
        span = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
        more = " or more" * any(row.items_at_these_rates for row in lacking)
        told.append(f"For {len(sizes):,}, it would take {span} items{more} to tell.")
    return " ".join([*told, "The table of safe lengths has each."])
