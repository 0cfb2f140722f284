"""What a piece of advice assumes of its sample, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from toolkit.advice.recommend import Advised
from toolkit.earlier_rules import UNWEIGHTED_BALANCED_SAMPLES
from toolkit.errors import counted, listed
from toolkit.report.numbers import percent
from toolkit.report.view import View
from toolkit.scores.scopes import ScopeKey, has_clusters
from toolkit.study.mix import mixes_of

NOTABLE_LOSS_OF_ITEMS = 0.05


def _mix_text(shares: dict[str, float]) -> str:
    commonest_first = sorted(shares, key=lambda label: -shares[label])
    return listed(f"{label} {percent(shares[label])}" for label in commonest_first)


def how_to_settle(view: View, *, failed_calls: bool, unreadable: bool = False) -> str:
    """Say how to get the answers that are missing."""
    if view.replayed.folder.manifest.is_import:
        return "To settle them, ask those items again and import the answers."
    fixes = ["record with --retry-errors"] * failed_calls
    fixes += ["read its replies with toolkit show, and mend how it is asked"] * unreadable
    return f"To settle them, {', and '.join(fixes)}."


def sample_sentences(
    view: View, advised: Advised, place: ScopeKey, n: int, n_effective: int
) -> Iterator[str]:
    """Say how many independent items the sample is worth, why, and what would help."""
    grid, rows = view.replayed.grid, view.rows_at(place)
    entries, weighted = grid.at(rows), advised.mix.applies_to(rows)
    if (distinct := len(np.unique(rows))) < len(rows):
        yield (
            f"Each item counts as often as it occurred, so the {distinct:,} that were asked stand "
            f"for {len(rows):,}."
        )
    if weighted:
        mixes = "; ".join(dict.fromkeys(map(_mix_text, advised.mix.shares_at(rows))))
        yield f"These figures are weighted to production's mix of labels ({mixes})."
    task_sets = {entry.key.task_set for entry in entries}
    tasks = [task for task in grid.study.tasks if task.name in task_sets]
    if UNWEIGHTED_BALANCED_SAMPLES.applies_to(view.replayed.folder.manifest.rules) and any(
        t.balanced and not mixes_of(t) for t in tasks
    ):
        yield (
            "The sample was balanced, so this holds only if the labels are equally common. Record "
            "again, which asks nothing, to weight them as the file has them."
        )
    if n_effective > (1 - NOTABLE_LOSS_OF_ITEMS) * n:
        return
    worth = f"These {n:,} items are worth about {counted(n_effective, 'independent one')}"
    if any(entry.item.cluster for entry in entries):
        yield (
            f"{worth}, since items of one cluster tend to fare alike. More clusters help more than "
            "larger ones, so take two or three items from each of several hundred."
        )
    elif has_clusters(grid, rows):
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
    grid = view.replayed.grid
    for task in grid.study.tasks:
        rows = next(iter(grid.levels[task.name].values()))
        if has_clusters(grid, rows):
            named = any(entry.item.cluster for entry in grid.at(rows))
            which = "items that share a source, and copies," if named else "copies of an item"
            yield f"In {task.name}, {which} are one cluster in every interval and test."
        if grid.counts[rows].max() > 1:
            yield f"In {task.name}, each item was asked once, and counts as often as it occurred."
        for mix in mixes_of(task).values():
            shares = listed((f"{label} {percent(share)}" for label, share in mix.items()), 10)
            mixed = "a mix" if task.name in view.cover.task_sets else f"this mix: {shares}"
            yield f"Advice on {task.name} weights its labels to {mixed}."
