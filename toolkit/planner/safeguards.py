"""Changes that would cost money or answers by surprise, found before anything is written."""

from collections import Counter
from collections.abc import Collection

import msgspec

from toolkit.cassette.exchange import Exchange
from toolkit.cassette.folder import Folder
from toolkit.errors import BadInput, counted
from toolkit.planner.reuse import Reuse, Slot
from toolkit.planner.versions import Version
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import read_reply
from toolkit.study.schema import PACING_KEYS, Model, TaskSet
from toolkit.version import FORMAT


def find_unreadable(
    version: Version, min_replies: int
) -> tuple[Model, str | None, Exchange] | None:
    """Find a question that had valid answers, and has none as the changed study reads them.

    A mistyped `answer_field` does this. Return the model, the question's name and one reply.
    """
    if not (reuse := version.reuse):
        return None
    for model in version.prepared.study.models:
        still_read: set[str] = set()
        no_longer_read: dict[str, list[Exchange]] = {}
        for key, item in version.prepared.asked.items():
            for last, now, _ in reuse.carried(model, 1, key)[-1:]:
                count, old = len(item.questions), reuse.claims[Slot(model.name, 1, key)]
                before = (
                    read_reply(last, item, old.model, old.folder.study.scoring) if now.flaw else now
                )
                for question, old_answer, new_answer in zip(
                    item.questions, before.answers(count), now.answers(count)
                ):
                    if new_answer.choice:
                        still_read.add(question.name)
                    elif old_answer.choice:
                        no_longer_read.setdefault(question.name, []).append(last)
        for name, replies in no_longer_read.items():
            if name not in still_read and len(replies) >= min_replies:
                return model, name if still_read else None, replies[0]
    return None


def refuse_changes_by_upgrade(version: Version, confirmed: Collection[str]) -> None:
    """Stop if this release would pay again for a task set that format 1 or 2 had answered.

    `confirmed` names the models that may be asked again all the same.
    """
    latest, reuse = version.latest, version.reuse
    if not (latest and reuse) or latest.manifest.format == FORMAT:
        return
    if latest.study.seed != version.prepared.study.seed:
        return
    models = (m for m in version.prepared.study.models if not SERVICES[m.service].embedded)
    lost = {m.name: count for m in models if (count := _lost_by_upgrade(reuse, latest, m))}
    if lost.keys() - set(confirmed):
        differences = "".join(f"\n  {change}" for change in version.changes)
        flags = " ".join(f"--model {name}" for name in lost)
        raise BadInput(
            f"{latest.path}: an earlier release recorded it with other requests than this one "
            f"would send, so {counted(sum(lost.values()), 'answer')} would be paid for again. "
            f"Nothing was asked. These differ:{differences}\nTo keep the answers, give "
            f"{version.prepared.path} the earlier settings, which manifest.json holds in full. To "
            f"ask again, record with {flags}."
        )


def _lost_by_upgrade(reuse: Reuse, latest: Folder, model: Model) -> int:
    """Count the answers of each task set that loses most of them, though no key was edited."""
    prepared = reuse.prepared
    old, written = latest.study.model_named(model.name), prepared.written.model_named(model.name)
    if not (old and written) or _was_edited(old, model, written):
        return 0
    tasks = zip(prepared.study.tasks, prepared.written.tasks)
    old_tasks = {task.name: task for task in latest.study.tasks}
    unedited = {
        task.name
        for task, as_written in tasks
        if task.name in old_tasks and not _was_edited(old_tasks[task.name], task, as_written)
    }
    answered: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for _, run, cassette in latest.cassettes(old):
        for key, attempts in cassette.attempts().items():
            if key.task_set in unedited and key in prepared.asked and run <= model.runs:
                reading = read_reply(attempts[-1], latest.asked[key], old, latest.study.scoring)
                answered[key.task_set] += reading.from_model
                is_lost = Slot(model.name, run, key) not in reuse.claims
                lost[key.task_set] += reading.from_model and is_lost
    return sum(count for name, count in lost.items() if count > answered[name] / 2)


def _was_edited(old: Model | TaskSet, new: Model | TaskSet, written: Model | TaskSet) -> bool:
    """Return whether a key that the study file sets has another value than before."""
    before, now, in_file = map(msgspec.to_builtins, (old, new, written))
    unset = msgspec.to_builtins(type(written)(name=in_file["name"]))
    keys = (key for key in in_file if in_file[key] != unset[key] and key not in PACING_KEYS)
    return any(before[key] != now[key] for key in keys)
