"""The difference between two recordings in plain sentences, for `toolkit diff` and the site."""

from toolkit.advice.drift import Diff
from toolkit.errors import counted
from toolkit.report.cells import cell_text, varying
from toolkit.report.numbers import unsigned_points
from toolkit.scores.comparisons import is_significant


def diff_columns(diff: Diff) -> dict[str, str]:
    """What to show of each table."""
    scope = varying(diff.drift, "task_set question padding")
    return {
        "drift": f"model {scope} n changed fixed broken difference p p_holm",
        "shifts": f"model {scope} figure old new low moved",
        "flips": f"model {scope} item_id gold old new",
        "relabelled": f"{varying(diff.drift, 'task_set')} question? item_id old new compared?",
    }


def drift_sentences(diff: Diff) -> list[str]:
    if not diff.drift:
        return ["The two share no model with the same items, so no answers can be compared."]
    sentences = []
    for row in filter(is_significant, diff.drift):
        verb = "fell" if row.difference < 0 else "rose"
        padding = f" at padding {row.padding}" if row.padding else ""
        question = f", question {row.question}" if row.question else ""
        sentences.append(
            f"The accuracy of {row.model} {verb} by {unsigned_points(row.difference)} points on "
            f"{row.task_set}{question}{padding} (p = {cell_text(row, 'p_holm')} after Holm's "
            "correction)."
        )
    sentences = sentences or ["No change in accuracy is significant."]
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
