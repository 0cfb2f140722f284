"""The difference between two recordings in plain sentences, for `toolkit diff` and the site."""

from collections.abc import Iterator

from toolkit.advice.drift import Diff, DriftRow
from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text, varying
from toolkit.report.numbers import significant, span, unsigned_points
from toolkit.report.sentences.steadiness import is_steady, reach, within
from toolkit.scores.measures.comparisons import is_significant

MAX_CHANGES_DESCRIBED = 4


def _has_scores(diff: Diff) -> bool:
    return any(row.mae_change is not None for row in diff.drift)


def diff_columns(diff: Diff) -> dict[str, str]:
    """Return the columns to show of each of a diff's tables."""
    scope = varying(diff.drift, "task_set question padding")
    errors = "mae_change" if _has_scores(diff) else ""
    has_labels = any(row.n_labelled for row in diff.drift)
    tested = f"fixed broken difference low {errors} p p_holm" if has_labels else ""
    labelled = "n_labelled" if any(0 < row.n_labelled < row.n for row in diff.drift) else ""
    return {
        "drift": f"model {scope} n changed {labelled} {tested}",
        "shifts": f"model {scope} figure old new low moved",
        "flips": f"model {scope} item_id gold old new",
        "relabelled": f"{varying(diff.drift, 'task_set')} question? item_id old new compared?",
    }


def _where(row: DriftRow) -> str:
    question = f", question {row.question}" if row.question else ""
    return f"on {row.task_set}{question}{f' at padding {row.padding}' if row.padding else ''}"


def _what_is_ruled_out(diff: Diff) -> Iterator[str]:
    """Say which models held steady, judging each by the scope with its widest interval."""
    moved = {row.model for row in diff.drift if is_significant(row)}
    rows = [r for r in diff.drift if r.n_labelled and r.mae_change is None and r.model not in moved]
    rows = [row for row in rows if not row.same_replies]
    widest = {row.model: row for row in sorted(rows, key=lambda row: reach(row.interval))}
    if steady := [row for row in widest.values() if is_steady(row.interval)]:
        names = (f"{row.model} ({within(row.interval)})" for row in steady)
        yield f"Accuracy held steady, at 95% certainty, for {listed(names, 12)}."
    if unsure := [row for row in widest.values() if row not in steady]:
        names = (f"{row.model} {_where(row)} ({span(*row.interval)} points)" for row in unsure)
        yield f"A change is not ruled out, since the 95% interval is wide, for {listed(names, 12)}."


def _significant_changes(diff: Diff) -> Iterator[str]:
    by_model: dict[str, list[DriftRow]] = {}
    for row in filter(is_significant, diff.drift):
        by_model.setdefault(row.model, []).append(row)
    for model, rows in by_model.items():
        for row in sorted(rows, key=lambda row: not row.is_worse)[:MAX_CHANGES_DESCRIBED]:
            figure, size = "accuracy", f"{unsigned_points(row.difference or 0)} points"
            if row.mae_change is not None:
                figure, size = "mean error", f"{significant(abs(row.mae_change))} levels"
            verb = "fell" if (row.mae_change or row.difference or 0) < 0 else "rose"
            yield (
                f"The {figure} of {model} {verb} by {size} {_where(row)} "
                f"(p = {cell_text(row, 'p_holm')} after Holm's correction)."
            )
        if more := rows[MAX_CHANGES_DESCRIBED:]:
            yield f"The table has {counted(len(more), 'more significant change')} for {model}."


def _not_asked_again(diff: Diff) -> Iterator[str]:
    asked = {row.model for row in diff.drift if not row.same_replies}
    if copied := list(dict.fromkeys(row.model for row in diff.drift if row.model not in asked)):
        yield (
            f"The replies of {listed(copied, 12)} were carried over, so they say nothing about "
            "drift. To ask again, record with --new."
        )


def drift_sentences(diff: Diff) -> list[str]:
    if not diff.drift:
        return ["The two share no model with the same items, so no answers can be compared."]
    sentences = list(_significant_changes(diff))
    tested = "accuracy or in the error of a score" if _has_scores(diff) else "accuracy"
    if any(row.n_labelled for row in diff.drift):
        sentences = sentences or [f"No change in {tested} is significant."]
        sentences += _what_is_ruled_out(diff)
    else:
        sentences = ["No item has a label for accuracy, so only the answers are compared."]
    sentences += _not_asked_again(diff)
    sentences.append(f"{counted(len(diff.flips), 'answer')} changed.")
    if corrected := sum(row.compared for row in diff.relabelled):
        sentences.append(
            f"The right label changed for {counted(corrected, 'item')}. Both recordings are scored "
            "against the newer labels."
        )
    if left_out := len(diff.relabelled) - corrected:
        sentences.append(f"Left out: {counted(left_out, 'item')} with a new question and label.")
    return sentences + [
        f"{row.model} was answered by {row.new}, where it had been {row.old}."
        for row in diff.builds
        if row.old and row.new and row.old != row.new
    ]
