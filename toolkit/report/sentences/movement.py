"""The difference between two recordings in plain sentences, for `toolkit diff` and the site."""

from toolkit.advice.drift import Diff, DriftRow
from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text, varying
from toolkit.report.numbers import significant, span, unsigned_points
from toolkit.report.sentences.steadiness import is_steady, within
from toolkit.scores.comparisons import is_significant
from toolkit.stats.proportions import Interval


def _has_scores(diff: Diff) -> bool:
    return any(row.mae_change is not None for row in diff.drift)


def diff_columns(diff: Diff) -> dict[str, str]:
    """What to show of each table."""
    scope = varying(diff.drift, "task_set question padding")
    errors = "mae_change" if _has_scores(diff) else ""
    tested = f"fixed broken difference low {errors} p p_holm" * any(
        r.n_labelled for r in diff.drift
    )
    labelled = "n_labelled" * any(0 < row.n_labelled < row.n for row in diff.drift)
    return {
        "drift": f"model {scope} n changed {labelled} {tested}",
        "shifts": f"model {scope} figure old new low moved",
        "flips": f"model {scope} item_id gold old new",
        "relabelled": f"{varying(diff.drift, 'task_set')} question? item_id old new compared?",
    }


def _what_is_ruled_out(diff: Diff) -> list[str]:
    """For each model, on the most items that it was compared on."""
    widest: dict[str, DriftRow] = {}
    for row in sorted(diff.drift, key=lambda row: -row.n_labelled):
        if row.n_labelled and row.mae_change is None:
            widest.setdefault(row.model, row)
    moved = {row.model for row in diff.drift if is_significant(row)}
    intervals = {m: Interval(row.low, row.high) for m, row in widest.items() if m not in moved}
    steady = [f"{model} ({within(one)})" for model, one in intervals.items() if is_steady(one)]
    unsure = [
        f"{model} ({span(*one)} points)" for model, one in intervals.items() if not is_steady(one)
    ]
    return [f"Accuracy held steady, at 95% certainty, for {listed(steady, 12)}."] * bool(steady) + [
        f"A change is not ruled out, since the 95% interval is wide, for {listed(unsure, 12)}."
    ] * bool(unsure)


def drift_sentences(diff: Diff) -> list[str]:
    if not diff.drift:
        return ["The two share no model with the same items, so no answers can be compared."]
    sentences = []
    for row in filter(is_significant, diff.drift):
        figure, size = "accuracy", f"{unsigned_points(row.difference or 0)} points"
        if row.mae_change is not None:
            figure, size = "mean error", f"{significant(abs(row.mae_change))} levels"
        verb = "fell" if (row.mae_change or row.difference or 0) < 0 else "rose"
        question = f", question {row.question}" if row.question else ""
        padding = f" at padding {row.padding}" if row.padding else ""
        sentences.append(
            f"The {figure} of {row.model} {verb} by {size} on {row.task_set}{question}{padding} "
            f"(p = {cell_text(row, 'p_holm')} after Holm's correction)."
        )
    tested = "accuracy or in the error of a score" if _has_scores(diff) else "accuracy"
    if any(row.n_labelled for row in diff.drift):
        sentences = sentences or [f"No change in {tested} is significant."]
        sentences += _what_is_ruled_out(diff)
    else:
        sentences = ["No item has a label for accuracy, so only the answers are compared."]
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
