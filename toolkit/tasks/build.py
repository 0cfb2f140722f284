"""Building a study's items: reading each task set's source, then sampling and padding it."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from toolkit.errors import BadInput, suggest
from toolkit.stats.dice import Dice
from toolkit.study.checks import check_source
from toolkit.study.item import Item
from toolkit.study.judging import check_column_models
from toolkit.study.mix import check_mix
from toolkit.study.schema import Study, TaskSet
from toolkit.tasks.call_columns import with_call_columns
from toolkit.tasks.datasets import DATASETS
from toolkit.tasks.files import file_source
from toolkit.tasks.generators.catalogue import generate
from toolkit.tasks.padding import Padder, filler
from toolkit.tasks.sampling import sample, with_source_mix
from toolkit.tasks.sheets import LabelSheets, with_labels
from toolkit.tasks.source import Draft, Source
from toolkit.tasks.tagging import other_records, spare_rows, tagged
from toolkit.tasks.tokens import count_tokens


class BuiltItems(NamedTuple):
    """A study's items, with what was learned while building them."""

    study: Study
    """The study with its task sets' defaults filled in."""
    items: list[Item]
    """Each item at every padding and position."""
    locations: dict[str, list[str]]
    """For each task set from a file, its items' locations there, such as 'line 7'."""
    ids: dict[str, set[str]]
    """For each task set, the ids in its source, whether or not they were sampled."""


def build_items(
    study: Study,
    study_path: Path,
    warn: Callable[[str], None] = lambda _: None,
    *,
    skip_empty: bool = False,
) -> BuiltItems:
    """Check each task set, and build its items. `warn` gets any doubts about the files.

    With `skip_empty`, a file's rows that have no text are left out instead of refused.
    """
    check_column_models(study, str(study_path))
    locations: dict[str, list[str]] = {}
    ids: dict[str, set[str]] = {}
    tasks: list[TaskSet] = []
    items: list[Item] = []
    for written in study.tasks:
        where = f"{study_path}, task set {written.name!r}"
        check_source(written, where)
        task, source = _open_source(written, study, study_path.parent, where, skip_empty)
        if task.type and task.type != source.type:
            raise BadInput(f"{where}: its items are of type {source.type}. Remove type.")
        if task.rotations > 1 and not any(q.traits.can_rotate for q in source.drafts[0].questions):
            raise BadInput(f"{where}: only a choice has an order of options. Remove rotations.")
        sheets = label_sheets(task, study, study_path.parent)
        positions = task.positions or [source.position]
        task = structs.replace(
            task,
            # A path could name a person or a machine, and replay has no use for it.
            file=task.file and _file_path(task.file).name,
            labels=[sheet.name for sheet in sheets] or None,
            type=source.type,
            padding=sorted(task.padding),
            pad_with=task.pad_with or source.pad_with,
            position=positions if len(positions) > 1 else positions[0],
            credit=task.credit or source.credit,
        )
        source = source._replace(drafts=with_call_columns(task, source.drafts, study.models, where))
        chosen = sample(task, source.drafts, study.seed, where)
        task_items = list(_items(task, source, chosen, study.seed, where))
        notes, location_by_id = (
            list(source.notes),
            {draft.id: draft.location for draft in source.drafts},
        )
        task_items = (
            with_labels(task_items, sheets, set(location_by_id), notes.append)
            if sheets
            else task_items
        )
        check_mix(task, task_items, where)
        tasks.append(with_source_mix(task, source.drafts, chosen))
        items += task_items
        ids[task.name] = set(location_by_id)
        for note in notes:
            warn(f"task set {task.name!r}: {note}")
        if task.file:
            locations[task.name] = list(
                {item.id: location_by_id[item.id] for item in task_items}.values()
            )
    return BuiltItems(structs.replace(study, tasks=tasks), items, locations, ids)


def label_sheets(task: TaskSet, study: Study, folder: Path) -> LabelSheets:
    """Return the task set's label sheets, each with all the task sets that list it."""

    def paths(task_set: TaskSet) -> list[Path]:
        return [folder / _file_path(name) for name in sheet_names(task_set)]

    return {
        path: [task_set.name for task_set in study.tasks if path in paths(task_set)]
        for path in paths(task)
    }


def sheet_names(task: TaskSet) -> list[str]:
    return [task.labels] if isinstance(task.labels, str) else task.labels or []


def _file_path(written: str) -> Path:
    # Unlike pathlib's, this leaves a name such as ~$items.xlsx alone.
    return Path(os.path.expanduser(written.replace("\\", "/")))  # noqa: PTH111


def _open_source(
    task: TaskSet, study: Study, folder: Path, where: str, skip_empty: bool
) -> tuple[TaskSet, Source]:
    """Return the task set, with a generator's defaults filled in, and its source."""
    if task.file is not None:
        path = folder / _file_path(task.file)
        return task, file_source(task, path, study.models, skip_empty=skip_empty)
    if task.generator is not None:
        if task.question:
            raise BadInput(f"{where}: a generator writes its own questions. Remove question.")
        return generate(task, study.seed, where)
    if task.dataset not in DATASETS:
        hint = suggest(task.dataset or "", DATASETS)
        raise BadInput(f"{where}: unknown dataset {task.dataset!r}. {hint}")
    source = DATASETS[task.dataset]()
    if question := task.question:
        drafts = [draft.reworded(lambda _: question) for draft in source.drafts]
        source = source._replace(drafts=drafts)
    return task, source


def _items(
    task: TaskSet, source: Source, sampled: list[Draft], seed: int, where: str
) -> Iterator[Item]:
    """Yield an item for each sampled draft at each padding and position."""

    def make_item(
        draft: Draft, padding: int, text: str, tokens: int | None, position: str = ""
    ) -> Item:
        return Item(
            task_set=task.name,
            id=draft.id,
            padding=padding,
            position=position if len(task.positions) > 1 else "",
            state=draft.state(text, tokens),
            questions=draft.questions,
            extra=draft.extra,
            cluster=draft.cluster,
            count=draft.count,
            call_columns=draft.call_columns,
            swapped=draft.swapped,
            answered=draft.answered,
        )

    if task.padding == [0]:
        yield from (make_item(draft, 0, draft.text, None) for draft in sampled)
        return

    borrows_rows = task.pad_with == "look-alike" and not source.look_alike
    spare = spare_rows(source.drafts, sampled, seed) if borrows_rows else []
    for draft in sampled:
        dice = Dice(seed, "padding", draft.id)
        if task.pad_with == "filler":
            lines = filler(dice)
        elif source.look_alike:
            lines = source.look_alike(draft, dice)
        else:
            lines = other_records(draft, spare, seed, where)
        with_tag = draft if source.look_alike else tagged(draft, seed)
        padder = Padder(with_tag.parts, lines)
        unpadded_tokens = count_tokens(with_tag.text)
        for level in task.padding:
            for position in task.positions if level else [""]:
                if level and unpadded_tokens <= level:
                    yield make_item(with_tag, level, *padder.pad(level, position), position)
                else:  # It is unpadded, or too long to pad, which the scores warn of.
                    unpadded = with_tag if task.tag_unpadded else draft
                    yield make_item(
                        unpadded, level, unpadded.text, count_tokens(unpadded.text), position
                    )
