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
from toolkit.study.wording import own_words


def seen_items(now: Planned, written: Study, earlier: Sequence[Recorded]) -> list[Seen]:
    """`written` is the study as its file gives it, without the prompts that we supply."""
    search = _Search(now, earlier)
    models: dict[tuple[str, Why, tuple[str, ...]], list[str]] = {}
    for model in now.study.models if earlier else ():
        keys = own_words(written.model_named(model.name) or model).keys()
        for found in search.seen_for(model, list(keys)):
            models.setdefault(found, []).append(model.name)
    return [
        Seen(models=names, task_set=task_set, why=why, ids=list(ids))
        for (task_set, why, ids), names in models.items()
    ]


class _Search:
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
            for place in range(first):
                why: Why = "changed" if is_old or place < first_asked else "joined"
                found[why] |= self._open_in(place, model)
            for why, names in self._stored(model, first):
                found[why] |= names
            if first or any(own == task_set for names in found.values() for own, _ in names):
                found["quoted"] |= self._quoted
            told: set[str] = set()
            for why, names in found.items():
                ids = {one for own, one in self._whole_clusters(names) if own == task_set} - told
                if ids:
                    yield task_set, why, tuple(sorted(ids))
                told |= ids

    def _first_with_words(self, model: Model, keys: list[str]) -> int:
        """Return how many versions came before these words, and this code, were settled."""
        words = {key: value for key, value in own_words(model).items() if key in keys}

        def has_them(version: Recorded, old: Model) -> bool:
            is_alike = words.items() <= own_words(old).items()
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
            own: max(self._settled([wording in some for some in used]) for wording in own)
            for own in set(now.wordings.values())
        }
        first = {task.name: 0 for task in now.study.tasks}
        for place, version in enumerate(self._earlier[: max(settled.values())]):
            for name in now.same_items(version, version.texts):
                if place < settled[now.wordings[name]]:
                    first[name[0]] = max(first[name[0]], settled[now.wordings[name]])
        return first

    def _settled(self, used: list[bool]) -> int:
        """Return how many versions came before a wording was settled, given which ones used it."""
        for place, version in enumerate(self._earlier):
            if used[place] and (version.folder.manifest.seal or all(used[place:])):
                return place
        return len(used)

    def _open_in(self, place: int, model: Model) -> set[ItemName]:
        version = self._earlier[place]
        before = [] if version.folder.manifest.seal else version.predecessors(model)
        key = place, tuple(old.name for old in before)
        if key not in self._open:
            self._open[key] = self._now.same_items(version, _open_items(version, before))
        return self._open[key]

    def _stored(self, model: Model, first: int) -> Iterator[tuple[Why, set[ItemName]]]:
        """Yield what the versions up to `first` say was seen, since older ones may be deleted."""
        for version in self._earlier[: first + 1]:
            before = {old.name for old in version.predecessors(model)}
            for seen in version.folder.manifest.seen:
                if before & set(seen.models) or len(seen.models) == len(version.study.models):
                    names = {(seen.task_set, one) for one in seen.ids} & version.texts.keys()
                    yield seen.why, self._now.same_items(version, names)

    @cached_property
    def _quoted(self) -> set[ItemName]:
        return quoted_items(self._now, self._clusters)

    @cached_property
    def _clusters(self) -> dict[ItemName, int]:
        return clusters_of(self._now.items, self._now.study)

    def _whole_clusters(self, names: set[ItemName]) -> list[ItemName]:
        numbers = {self._clusters[name] for name in names}
        return [name for name, n in self._clusters.items() if n in numbers] if names else []


def _open_items(version: Recorded, predecessors: list[Model]) -> set[ItemName]:
    """Return the items whose answers a version showed, less those that it held out.

    Of an unfinished one, these are the tuning items that any model answered, and the others that
    `predecessors` did. So mending a model that never ran costs no item.
    """

    def answered(models: list[Model]) -> set[ItemName]:
        cassettes = (one for model in models for *_, one in version.folder.cassettes(model))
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
