"""What each version of a study asked, in a form that can be compared with another's."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toolkit.cassette.folder import Folder
from toolkit.local.builds import answers_differ, builds_of, has_outdated_answers
from toolkit.study.item import Item, State, as_text
from toolkit.study.schema import Model, Study
from toolkit.study.tags import bare_state, untagged
from toolkit.study.tuning import ItemName, name_of
from toolkit.study.wording import request_settings


@dataclass
class Planned:
    """What the version that is being made will ask."""

    number: int
    study: Study
    items: list[Item]
    code_folder: Path
    """Where its functions' modules are looked for."""
    folder: Folder | None = None
    """Its recording, once it has been asked."""

    @cached_property
    def states(self) -> dict[ItemName, State]:
        """Each item's state, without tags or padding."""
        return {name: bare_state(item) for name, item in self._least_padded.items()}

    @cached_property
    def texts(self) -> dict[ItemName, str]:
        return {name: state.identity for name, state in self.states.items()}

    @cached_property
    def wordings(self) -> dict[ItemName, frozenset[Hashable]]:
        """Each item's questions and descriptions. Bare labels may come from the file's golds."""
        frames = {task.name: as_text(task.state or "") for task in self.study.tasks}
        return {
            name: frozenset(
                (
                    frames[item.task_set],
                    untagged(question.text),
                    frozenset(
                        (label, as_text(meaning))
                        for label, meaning in question.options.items()
                        if meaning
                    ),
                )
                for question in item.questions
            )
            for name, item in self._least_padded.items()
        }

    @cached_property
    def _least_padded(self) -> dict[ItemName, Item]:
        return {
            name_of(item): item
            for item in sorted(self.items, key=lambda item: item.padding, reverse=True)
        }

    @cached_property
    def _content(self) -> Counter[Hashable]:
        """Everything that is asked, in a form that ignores ids and order."""
        return Counter(
            (self.texts[name] or name, item.count, self.wordings[name])
            for name, item in self._least_padded.items()
        )

    def same_items(self, earlier: "Recorded", names: Collection[ItemName]) -> set[ItemName]:
        """Return the items here that are among `names` in an earlier version.

        An item that is not there unchanged is known by its text, or by its id.
        """
        here = {task.name for task in self.study.tasks}
        generated = {task.name for task in earlier.study.tasks if task.generator}
        texts = {earlier.texts[name] for name in names} - {""}
        # A task set that is gone may have been renamed. A generator's ids only count its items.
        ids = {
            (task_set if task_set in here else None, item_id)
            for task_set, item_id in names
            if task_set not in generated
        }
        there = {task.name for task in earlier.study.tasks}
        return {
            name
            for name, text in self.texts.items()
            if (
                name in names
                if earlier.texts.get(name) == text
                else text in texts or (name[0] if name[0] in there else None, name[1]) in ids
            )
        }

    def predecessors(self, model: Model) -> list[Model]:
        """Return the models here that a later one continues: by name, or else by what it runs."""
        if namesake := self.study.model_named(model.name):
            return [namesake]
        runs = model.service, model.model, model.function
        others = (m for m in self.study.models if (m.service, m.model, m.function) == runs)
        return list(others) if model.model or model.function else []

    def repeats(self, model: Model, earlier: "Recorded", old: Model) -> bool:
        """Return whether `model` is asked here just what `old` was asked there, in the same way."""
        return (
            self._content == earlier._content
            and self.has_settings_of(model, earlier, old)
            and (not model.is_column or self._answers_of(model) == earlier._answers_of(old))
        )

    def _answers_of(self, column: Model) -> Counter[Hashable]:
        return Counter(
            (self.texts[name], *(answer.choice for answer in item.answered[column.name].answers))
            for name, item in self._least_padded.items()
        )

    def has_settings_of(self, model: Model, earlier: "Recorded", old: Model) -> bool:
        return (
            (bool(model.service) or model.name == old.name)  # An import has only its name.
            and request_settings(model) == request_settings(old)
            and self.has_sources_of(model, earlier, old)
        )

    def has_sources_of(self, model: Model, earlier: "Recorded", old: Model) -> bool:
        """Return whether a model's code or captured requests are the same as those of `old`."""
        if model.function:
            # Only its answers can show that a function has read other data.
            return self._has_code_of(model, earlier, old) and not (
                self.folder and answers_differ(self.folder, model, earlier.folder, old)
            )
        return not model.request or all(
            item.call_columns.get(model.request) == was.call_columns.get(old.request or "")
            for name, item in self._least_padded.items()
            if (was := earlier._least_padded.get(name))
        )

    def _has_code_of(self, model: Model, earlier: "Recorded", old: Model) -> bool:
        has_run = bool(builds_of(earlier.folder, old))
        return has_run and not has_outdated_answers(earlier.folder, old, self.code_folder)


@dataclass
class Recorded(Planned):
    """What an earlier version asked."""

    folder: Folder

    def _has_code_of(self, model: Model, earlier: "Recorded", old: Model) -> bool:
        return builds_of(earlier.folder, old) == builds_of(self.folder, model)


def recorded_in(folders: Collection[Folder]) -> list[Recorded]:
    """Return what each recording asked, oldest first. Equal files of items are read once."""
    items: dict[str, list[Item]] = {}
    found = []
    for folder in folders:
        path, digest = folder.path, folder.manifest.items_sha256
        items[digest] = items.get(digest) or folder.items
        found.append(Recorded(int(path.name[1:]), folder.study, items[digest], path, folder))
    return sorted(found, key=lambda version: version.number)
