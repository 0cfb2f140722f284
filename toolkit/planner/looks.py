"""The versions in which each model has been judged anew."""

from collections.abc import Sequence

from toolkit.planner.asked import Planned, Recorded
from toolkit.study.schema import Model

Looks = dict[str, list[int]]
"""Versions' numbers, by model."""


def looks_of(now: Planned, earlier: Sequence[Recorded]) -> Looks:
    """Return each model's looks so far. `now` is one if its items, wording or settings are new."""
    finished: list[tuple[Recorded, Looks]] = []
    for version in earlier:
        if (manifest := version.folder.manifest).seal:
            # Formats 1 and 2 store no looks.
            finished.append((version, manifest.looks or _looks(version, finished)))
    return _looks(now, finished)


def _looks(now: Planned, finished: Sequence[tuple[Recorded, Looks]]) -> Looks:
    """Return each model's looks. It has no new one if it repeats a finished version exactly."""

    def looks_at(model: Model) -> list[int]:
        for version, looks in reversed(finished):
            before = version.predecessors(model)
            for old in (*before, *version.study.models):
                if now.repeats(model, version, old):
                    return looks[old.name]
            if before:
                numbers = sorted({number for old in before for number in looks[old.name]})
                return [*numbers, max(now.number, numbers[-1] + 1)]  # Folders can be renamed.
        return [now.number]

    return {model.name: looks_at(model) for model in now.study.models}
