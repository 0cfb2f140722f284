"""What a piece of advice assumes of its sample, in plain sentences."""

from collections.abc import Iterator

from toolkit.advice.recommend import Advised
from toolkit.report.view import View
from toolkit.scores.scopes import Place, has_clusters
from toolkit.study.mix import mixes_of

NOTABLE_LOSS_OF_ITEMS = 0.05


def sample_sentences(
    view: View, advised: Advised, place: Place, n: int, n_effective: int
) -> Iterator[str]:
    """Say how many independent items the sample is worth, why, and what would help."""
    grid, rows = view.replayed.grid, view.rows_at(place)
    entries, weighted = grid.at(rows), advised.mix.applies_to(rows)
    if weighted:
        yield "The items are weighted, so that each label is as common as in production."
    task_sets = {entry.key.task_set for entry in entries}
    tasks = [task for task in grid.study.tasks if task.name in task_sets]
    if view.replayed.folder.manifest.rules < 3 and any(
        t.balanced and not mixes_of(t) for t in tasks
    ):
        yield (
            "The sample was balanced, so this holds only if the labels are equally common. Record "
            "again, which asks nothing, to weight them as the file has them."
        )
    if n_effective > (1 - NOTABLE_LOSS_OF_ITEMS) * n:
        return
    worth = f"These {n:,} items are worth about {n_effective:,} independent ones"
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
