"""What a piece of advice assumes of its sample, in plain sentences."""

from collections.abc import Iterator

from toolkit.advice.caveats import sample_design, task_set_design
from toolkit.advice.recommend import Advised
from toolkit.errors import counted, listed
from toolkit.report.numbers import percent
from toolkit.report.view import View
from toolkit.scores.columns import Scoped
from toolkit.scores.scopes import ScopeKey
from toolkit.study.mix import mixes_of

MIN_NOTABLE_LOSS_OF_ITEMS = 0.05


def _mix_text(shares: dict[str, float]) -> str:
    commonest_first = sorted(shares, key=lambda label: -shares[label])
    return listed(f"{label} {percent(shares[label])}" for label in commonest_first)


def how_to_settle(view: View, model: str, *, failed_calls: bool, unreadable: bool = False) -> str:
    """Say how to get the answers that a model did not give."""
    if view.replayed.folder.manifest.is_import:
        return "To settle them, ask those items again and import the answers."
    if view.replayed.folder.model(model).is_column:
        return f"To settle them, give {model} an answer for each in the task file."
    fixes = ["record with --retry-errors"] * failed_calls
    fixes += ["read its replies with toolkit show, and mend how it is asked"] * unreadable
    return f"To settle them, {', and '.join(fixes)}."


def sample_sentences(
    view: View, advised: Advised, scope: Scoped, n: int, n_effective: int
) -> Iterator[str]:
    """Say how many independent items the sample is worth, why, and what would help."""
    rows = view.outline.rows_at(ScopeKey.of(scope))
    design, weighted = sample_design(view.replayed, rows), advised.mix.applies_to(rows)
    if design.n_asked < design.n_occurrences:
        yield (
            f"Each item counts as often as it occurred, so the {design.n_asked:,} that were asked "
            f"stand for {design.n_occurrences:,}."
        )
    if weighted:
        mixes = "; ".join(dict.fromkeys(map(_mix_text, advised.mix.shares_at(rows))))
        yield f"These figures are weighted to production's mix of labels ({mixes})."
    if design.is_balanced_and_unweighted:
        yield (
            "The sample was balanced, so this holds only if the labels are equally common. Record "
            "again, which asks nothing, to weight them as the file has them."
        )
    if n_effective > (1 - MIN_NOTABLE_LOSS_OF_ITEMS) * n:
        return
    worth = f"These {n:,} items are worth about {counted(n_effective, 'independent one')}"
    if design.has_named_clusters:
        repeats = ", with all their repeats," * (design.n_asked < design.n_occurrences)
        yield (
            f"{worth}, since items of one cluster{repeats} tend to fare alike. More clusters help "
            "more than larger ones."
        )
    elif design.has_clusters:
        yield (
            f"{worth}, since copies of one text count as one cluster. More distinct texts would "
            "help. If the copies are repeats in a random sample, give each one row and a count."
        )
    elif weighted:
        yield f"{worth}, because of the weights. A random sample of that size would show more."
    else:
        yield (
            f"{worth}, since only some have a label and their counts are uneven. Label the rest, "
            "or give the task set a size and label all that it then holds."
        )


def sampling_rules(view: View) -> Iterator[str]:
    """Say how each task set's items count, for the Methods page."""
    for task in view.replayed.folder.study.tasks:
        design = task_set_design(view.replayed, task.name)
        if design.has_clusters:
            named = design.has_named_clusters
            which = "items that share a source, and copies," if named else "copies of an item"
            yield f"In {task.name}, {which} are one cluster in every interval and test."
        if design.n_asked < design.n_occurrences:
            yield f"In {task.name}, each item was asked once, and counts as often as it occurred."
        for mix in mixes_of(task).values():
            shares = listed((f"{label} {percent(share)}" for label, share in mix.items()), 10)
            mixed = (
                "a mix" if task.name in view.privacy.per_item_option_sets else f"this mix: {shares}"
            )
            yield f"Advice on {task.name} weights its labels to {mixed}."
