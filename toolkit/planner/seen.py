"""The items that each model's wording may have been fitted to.

A wording can be fitted only to items that were open to view before it was settled: used in a
finished version, or used ever since. So this finds the version in which today's questions and the
model's own words were settled, and takes the items that were open in the versions before it.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from toolkit.planner.asked import Planned, Recorded
from toolkit.planner.quotes import quoted_items
from toolkit.study.schema import Model, Study
from toolkit.study.tuning import ItemName, Seen, Why, clusters_of, held_out_items, tuning_items
from toolkit.study.wording import tunable_wording


def seen_items(now: Planned, written: Study, earlier: Sequence[Recorded]) -> list[Seen]:
    """Return the items that each model's wording may have been fitted to.

    `written` is the study as its file gives it, without the prompts that we supply.
    """
    search = _Search(now, earlier)
    models: dict[tuple[str, Why, tuple[str, ...]], list[str]] = {}
    for model in now.study.models if earlier else ():
        keys = tunable_wording(written.model_named(model.name) or model).keys()
        for found in search.seen_for(model, list(keys)):
            models.setdefault(found, []).append(model.name)
    return [
        Seen(models=names, task_set=task_set, why=why, ids=list(ids))
        for (task_set, why, ids), names in models.items()
    ]


class _Search:
    """Searches the earlier versions for what was open to view before a wording was settled."""

    def __init__(self, now: Planned, earlier: Sequence[Recorded]) -> None:
        self._now, self._earlier = now, earlier
        self._open: dict[tuple[int, tuple[str, ...]], set[ItemName]] = {}

    def seen_for(self, model: Model, keys: list[str]) -> Iterator[tuple[str, Why, tuple[str, ...]]]:
        """Yield each task set's seen ids, by reason. `keys` hold the model's own words."""
        first_used = self._first_with_words(model, keys)
        is_old = any(version.predecessors(model) for version in self._earlier[:first_used])
        for task_set, first_asked in self._first_with_questions.items():
            first = max(first_used, first_asked)
            found: dict[Why, set[ItemName]] = {"changed": set(), "joined": set(), "quoted": set()}
            for index in range(first):
                why: Why = "changed" if is_old or index < first_asked else "joined"
                found[why] |= self._open_in(index, model)
            for why, names in self._stored(model, first):
                found[why] |= names
            if first or any(
                set_name == task_set for names in found.values() for set_name, _ in names
            ):
                found["quoted"] |= self._quoted
            reported: set[str] = set()
            for why, names in found.items():
                ids = {
                    item_id
                    for set_name, item_id in self._whole_clusters(names)
                    if set_name == task_set
                } - reported
                if ids:
                    yield task_set, why, tuple(sorted(ids))
                reported |= ids

    def _first_with_words(self, model: Model, keys: list[str]) -> int:
        """Return how many versions came before these words, and this code, were settled."""
        words = {key: value for key, value in tunable_wording(model).items() if key in keys}

        def has_them(version: Recorded, old: Model) -> bool:
            is_alike = words.items() <= tunable_wording(old).items()
            return not words or (is_alike and self._now.has_sources_of(model, version, old))

        return self._settled([any(has_them(v, m) for m in v.study.models) for v in self._earlier])

    @cached_property
    def _first_with_questions(self) -> dict[str, int]:
        """For each task set, how many versions came before the last rewording of any of its items.

        Rewording one item's question counts for all. Leaving out only the reworded items would
        leave out the mistakes.
        """
        now = self._now
        used: list[set[Hashable]] = [set().union(*set(v.wordings.values())) for v in self._earlier]
        settled = {
            wordings: max(
                self._settled([wording in in_version for in_version in used])
                for wording in wordings
            )
            for wordings in set(now.wordings.values())
        }
        first = {task.name: 0 for task in now.study.tasks}
        for index, version in enumerate(self._earlier[: max(settled.values())]):
            for name in now.same_items(version, version.texts):
                if index < settled[now.wordings[name]]:
                    first[name[0]] = max(first[name[0]], settled[now.wordings[name]])
        return first

    def _settled(self, used: list[bool]) -> int:
        """Return how many versions came before a wording was settled, given which ones used it."""
        for index, version in enumerate(self._earlier):
            if used[index] and (version.folder.manifest.seal or all(used[index:])):
                return index
        return len(used)

    def _open_in(self, index: int, model: Model) -> set[ItemName]:
        """Return today's items that were open to view in the earlier version at `index`."""
        version = self._earlier[index]
        before = [] if version.folder.manifest.seal else version.predecessors(model)
        key = index, tuple(old.name for old in before)
        if key not in self._open:
            self._open[key] = self._now.same_items(version, _open_items(version, before))
        return self._open[key]

    def _stored(self, model: Model, first: int) -> Iterator[tuple[Why, set[ItemName]]]:
        """Yield what the versions up to `first` say was seen, since older ones may be deleted."""
        for version in self._earlier[: first + 1]:
            before = {old.name for old in version.predecessors(model)}
            for seen in version.folder.manifest.seen:
                if before & set(seen.models) or len(seen.models) == len(version.study.models):
                    names = {
                        (seen.task_set, item_id) for item_id in seen.ids
                    } & version.texts.keys()
                    yield seen.why, self._now.same_items(version, names)

    @cached_property
    def _quoted(self) -> set[ItemName]:
        return quoted_items(self._now, self._clusters)

    @cached_property
    def _clusters(self) -> dict[ItemName, int]:
        return clusters_of(self._now.items, self._now.study)

    def _whole_clusters(self, names: set[ItemName]) -> list[ItemName]:
        """Return these items, with all the others of their clusters."""
        numbers = {self._clusters[name] for name in names}
        return [name for name, n in self._clusters.items() if n in numbers] if names else []


def _open_items(version: Recorded, predecessors: list[Model]) -> set[ItemName]:
    """Return the items whose answers a version showed, except those that it held out.

    Of an unfinished one, these are the tuning items that any model answered, and the others that
    `predecessors` did. So mending a model that never ran costs no item.
    """

    def answered(models: list[Model]) -> set[ItemName]:
        cassettes = (
            cassette for model in models for *_, cassette in version.folder.cassettes(model)
        )
        return {
            key[:2]
            for cassette in cassettes
            for key, attempts in cassette.attempts().items()
            if attempts[-1].status == 200
        }

    held_out = held_out_items(version.items, version.study)
    if version.folder.manifest.seal:
        return version.texts.keys() - held_out
    tuning = tuning_items(version.items, version.study)
    return (answered(predecessors) - held_out) | (
        tuning and tuning & answered(version.study.models)
    )
