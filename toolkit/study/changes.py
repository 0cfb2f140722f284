"""What differs between two versions of a study."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from toolkit.errors import counted, excerpt
from toolkit.study.item import Item, label_counts
from toolkit.study.renames import Names, renamed_items, renamed_study
from toolkit.study.schema import PACING_KEYS, Study

NAMED_SECTIONS = {
    "models": "model",
    "tasks": "task set",
    "families": "family",
    "subsets": "subset",
    "pools": "pool",
}
"""The sections whose entries have names, and what each entry is."""


@dataclass(frozen=True)
class KeyChange:
    """A change to the study file. As text, it is like 'models.jev.effort: "low" -> "high"'."""

    path: tuple[str, ...]
    kind: Literal["added", "removed", "renamed", "reordered", "set", "changed"]
    """`set` comes with the old and the new value, and `changed` with neither."""
    old: str = ""
    new: str = ""

    def __str__(self) -> str:
        phrases = {
            "renamed": f"renamed to {self.new}",
            "reordered": "the order changed",
            "set": f"{self.old} -> {self.new}",
        }
        return f"{'.'.join(self.path)}: {phrases.get(self.kind, self.kind)}"


@dataclass(frozen=True)
class CountChange:
    """A change in how many labels of some kind the items have."""

    what: str
    old: int
    new: int

    def __str__(self) -> str:
        return f"{self.what}: {self.old:,} -> {self.new:,}"


Change = KeyChange | CountChange | str
"""A plain string is a remark, such as '2 items added'. It must quote no value and no item."""


def all_changes(
    old: Study,
    old_items: Sequence[Item],
    new: Study,
    new_items: Sequence[Item],
    models: Names,
    task_sets: Names,
) -> list[Change]:
    """Return each change to the study file and to the items."""
    renames = [
        KeyChange((section, before), "renamed", new=now)
        for section, names in (("models", models), ("tasks", task_sets))
        for now, before in names.items()
        if now != before
    ]
    keys = key_changes(renamed_study(old, models, task_sets), new)
    return [*renames, *keys, *_item_changes(renamed_items(old_items, task_sets), new_items)]


def key_changes(old: Study, new: Study) -> Iterator[KeyChange]:
    """Yield a change for each key that differs, apart from those that only set the pace."""
    return _changes(msgspec.to_builtins(old), msgspec.to_builtins(new))


def _changes(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[KeyChange]:
    if json.dumps(old) == json.dumps(new):
        return
    old, new = _by_name(old), _by_name(new)
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield KeyChange(path, "set", _shown(old), _shown(new))
        return
    if old.keys() == new.keys() and list(old) != list(new):
        yield KeyChange(path, "reordered")
    for key in old | new:
        inner = (*path, str(key))
        if key not in old or key not in new:
            yield KeyChange(inner, "added" if key in new else "removed")
        elif key not in PACING_KEYS:
            yield from _changes(old[key], new[key], inner)


def _by_name(value: Any) -> Any:
    """Turn a list of named tables into a dict, so that they are compared by name."""
    named = isinstance(value, list | tuple) and value
    if named and all(isinstance(entry, dict) and "name" in entry for entry in value):
        return {entry["name"]: entry for entry in value}
    return value


def _shown(value: Any) -> str:
    return "unset" if value is None else excerpt(json.dumps(value, ensure_ascii=False), 70)


def _item_changes(old: Sequence[Item], new: Sequence[Item]) -> list[Change]:
    before, after = {item.key: item for item in old}, {item.key: item for item in new}
    pairs = [(before[key], after[key]) for key in before if key in after]
    golds = [_golds(a, b) for a, b in pairs]
    counts = {
        "added": len(after) - len(pairs),
        "removed": len(before) - len(pairs),
        "reworded": sum(_wording(a) != _wording(b) for a, b in pairs),
        "relabelled": sum(any(x and y and x != y for x, y in item_golds) for item_golds in golds),
        "newly labelled": sum(any(y and not x for x, y in item_golds) for item_golds in golds),
        "no longer labelled": sum(any(x and not y for x, y in item_golds) for item_golds in golds),
        "rated otherwise": sum(_ratings(a) != _ratings(b) for a, b in pairs),
        "answered otherwise in the file": sum(
            a.answered.get(model, answers) != answers
            for a, b in pairs
            for model, answers in b.answered.items()
        ),
        "changed in other columns": sum(a.extra != b.extra for a, b in pairs),
    }
    changes: list[Change] = [
        f"{counted(count, 'item')} {how}" for how, count in counts.items() if count
    ]
    if any(question.gold is None for item in (*old, *new) for question in item.questions):
        kinds = zip(("labels for accuracy", "picked labels"), label_counts(old), label_counts(new))
        changes += [CountChange(kind, was, now) for kind, was, now in kinds if was != now]
    return changes


def _ratings(item: Item) -> object:
    return {question.name: question.ratings for question in item.questions if question.ratings}


def _wording(item: Item) -> object:
    return item.state.identity, [
        (q.name, q.type, q.text, list(q.options.items())) for q in item.questions
    ]


def _golds(old: Item, new: Item) -> list[tuple[str | None, str | None]]:
    """Return the old and the new gold of each question that both items have."""
    golds = {question.name: question.any_gold for question in old.questions}
    return [(golds[q.name], q.any_gold) for q in new.questions if q.name in golds]
