"""Taking a task set's `size` from its source, and the mix that a balanced sample implies."""

import math
from collections import Counter

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.stats.dice import rank
from toolkit.study.mix import mixes_of
from toolkit.study.schema import TaskSet
from toolkit.tasks.source import Draft


def sample(task: TaskSet, drafts: list[Draft], seed: int, where: str) -> list[Draft]:
    """Return a seeded sample of `size` drafts, in the source's order."""
    if task.size is None:
        return drafts
    if task.size > len(drafts):
        raise BadInput(f"{where}: size is {task.size}, but it has {len(drafts)} items. Lower size.")
    if task.generator:
        return drafts[: task.size]
    if "count" in task.columns:
        return _by_occurrence(drafts, task.size, seed)
    order = sorted(drafts, key=lambda draft: rank(seed, "sample", draft.id))
    if task.balanced:
        seen: Counter[str] = Counter()
        rank_in_label = {}
        for draft in order:
            seen[draft.gold] += 1
            rank_in_label[draft.id] = seen[draft.gold]
        order.sort(key=lambda draft: rank_in_label[draft.id])
    chosen = {draft.id for draft in order[: task.size]}
    return [draft for draft in drafts if draft.id in chosen]


def _by_occurrence(drafts: list[Draft], size: int, seed: int) -> list[Draft]:
    """Draw occurrences until `size` items have come up, and count each as often as it did.

    Drawing whole rows would leave a common item in or out with all its weight, by chance.
    """
    draws = sorted((rank(seed, "sample", d.id, n), d.id) for d in drafts for n in range(d.count))
    drawn: Counter[str] = Counter()
    for _, item_id in draws:
        if len(drawn) == size and item_id not in drawn:
            break
        drawn[item_id] += 1
    return [replace(draft, count=drawn[draft.id]) for draft in drafts if draft.id in drawn]


def with_source_mix(task: TaskSet, drafts: list[Draft], chosen: list[Draft]) -> TaskSet:
    """Give a balanced task set its source's mix, for the labels that its own mix does not name."""
    source, sampled = (Counter(d.gold for d in group if d.gold) for group in (drafts, chosen))
    if not task.balanced or task.generator or source == sampled:
        return task
    first_question = None if task.mix else next(iter(task.questions), None)
    named = mixes_of(task).get(first_question, {})
    others = {label: source[label] for label in sorted(sampled) if label not in named}
    share_per_row = (1 - math.fsum(named.values())) / (sum(others.values()) or 1)
    mix = named | {
        label: n * share_per_row for label, n in others.items() if 0 < n * share_per_row < 1
    }
    if first_question is None:
        return replace(task, mix=mix)
    return replace(
        task,
        questions=task.questions
        | {first_question: replace(task.questions[first_question], mix=mix)},
    )
