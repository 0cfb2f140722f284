"""Up to what length each model is safe, or what it would take to tell."""

from collections.abc import Iterator, Sequence

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.numbers import margin_points
from toolkit.report.view import POSITION_WORDS, View
from toolkit.scores.promises.safe_lengths import SafeLengthRow

MAX_TASK_SETS_DESCRIBED = 3
MAX_NAMED = 12


def safe_length_columns(rows: Sequence[SafeLengthRow]) -> str:
    optional = (
        "next_tokens next_change reason unknown items_needed items_at_these_rates margin_shown"
    )
    filled = " ".join(name for name in optional.split() if any(getattr(row, name) for row in rows))
    return f"model task_set? position? tokens margin n unpadded_accuracy {filled}"


def safe_length_findings(view: View, *, is_brief: bool = False) -> Iterator[str]:
    """Say up to what length each model is safe and, unless brief, what would show the next."""
    by_task_set: dict[str, dict[str, list[SafeLengthRow]]] = {}
    for row in view.tables.safe_lengths:
        by_task_set.setdefault(row.task_set, {}).setdefault(row.model, []).append(row)
    if len(by_task_set) > MAX_TASK_SETS_DESCRIBED:
        yield _summary(
            [_weakest(positions) for other in by_task_set.values() for positions in other.values()]
        )
        return
    for by_model in by_task_set.values():
        weakest = [_weakest(positions) for positions in by_model.values()]
        unsettled = () if is_brief else _unsettled(weakest)
        yield " ".join([*_safe(weakest), *_worse(weakest, by_model), *unsettled])


def _weakest(positions: list[SafeLengthRow]) -> SafeLengthRow:
    """Return the position with the shortest safe length, since a length must be safe at all."""
    return min(positions, key=lambda r: (r.tokens or 0, r.reason != "worse", r.next_change or 0))


def _safe(rows: list[SafeLengthRow]) -> Iterator[str]:
    first = rows[0]
    lengths = sorted({row.tokens for row in rows if row.tokens}, reverse=True)
    within = f"within {margin_points(first.margin)} of its unpadded level"
    everywhere = " at every position" if first.position else ""
    lacking = listed([row.model for row in rows if not row.tokens], MAX_NAMED)
    if not lengths:
        yield (
            f"On {first.task_set}, no padding is shown to keep accuracy {within}{everywhere}, "
            f"for {lacking}."
        )
        return
    reaches = "; ".join(
        f"up to {tokens:,} tokens for "
        + listed([_with_accuracy(row) for row in rows if row.tokens == tokens], MAX_NAMED)
        for tokens in lengths
    )
    yield (
        f"On {first.task_set}, accuracy is {within}{everywhere}, at the lengths tested, {reaches}."
    )
    if lacking:
        yield f"No length is shown to be safe for {lacking}."


def _with_accuracy(row: SafeLengthRow) -> str:
    """Name a model with its unpadded accuracy, since one at chance has nothing to lose."""
    if row.unpadded_accuracy is None:
        return row.model
    return f"{row.model} ({cell_text(row, 'unpadded_accuracy')} unpadded)"


def _worse(rows: list[SafeLengthRow], by_model: dict[str, list[SafeLengthRow]]) -> Iterator[str]:
    cases = [
        f"{row.model} at {row.next_tokens:,} tokens"
        + _where(
            [
                other
                for other in by_model[row.model]
                if (other.reason, other.next_tokens) == ("worse", row.next_tokens)
            ]
        )
        for row in rows
        if row.reason == "worse"
    ]
    if cases:
        yield f"The loss is shown to be greater for {listed(cases, MAX_NAMED)}."


def _where(rows: list[SafeLengthRow]) -> str:
    changes = (
        f"{f' {POSITION_WORDS[row.position]}' if row.position else ''} "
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
        yield f"To show the next length would take about {listed(sizes, MAX_NAMED)}."
    if sizes := [
        f"{row.items_at_these_rates:,} items for {_bound(row)}"
        for row in too_few
        if row.items_at_these_rates
    ]:
        yield (
            "If the rates seen so far hold, showing the next length would take about "
            f"{listed(sizes, MAX_NAMED)}. Those rates are uncertain, so plan for more."
        )
    if bounds := [_bound(row) for row in too_few if not _size(row)]:
        yield f"More items may not settle it for {listed(bounds, MAX_NAMED)}."
    if unknown := [
        f"{row.model} ({row.unknown:,} at {row.next_tokens:,} tokens)"
        for row in rows
        if row.reason == "unknown"
    ]:
        yield (
            f"Items with no label or a provider error count as losses for "
            f"{listed(unknown, MAX_NAMED)}. Labels or --retry-errors could settle that."
        )


def _size(row: SafeLengthRow) -> int | None:
    return row.items_needed or row.items_at_these_rates


def _bound(row: SafeLengthRow) -> str:
    shown = f", shown to be within {margin_points(row.margin_shown)}" if row.margin_shown else ""
    change = cell_text(row, "next_change")
    return f"{row.model} at {row.next_tokens:,} tokens ({change} points{shown})"


def _summary(rows: list[SafeLengthRow]) -> str:
    """Count the pairs of a model and a task set by what is shown of them."""
    safe = sum(bool(row.tokens) for row in rows)
    worse = sum(row.reason == "worse" for row in rows if not row.tokens)
    sentences = [
        f"Some padding is shown to keep accuracy within {margin_points(rows[0].margin)} of its "
        f"unpadded level for {safe:,} of the {counted(len(rows), 'pair')} of a model and a task "
        "set."
    ]
    if worse:
        sentences.append(f"For {worse:,}, even the shortest is shown to lose more.")
    if unsettled := len(rows) - safe - worse:
        sentences.append(f"For {unsettled:,}, these items do not settle it.")
    return " ".join(sentences)
