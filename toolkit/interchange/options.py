"""The options of a question, where a file lists none. A reply never makes itself an option."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

from toolkit.errors import counted, excerpt, listed
from toolkit.study.item import YES_NO
from toolkit.study.schema import NamedQuestion, Study, TaskSet
from toolkit.tasks.labels import distinct_labels, label_key

Warn = Callable[[str], None]
Declared = TaskSet | NamedQuestion | None


def declared_in(rules: Study, task_set: str, question: str) -> Declared:
    task = next((task for task in rules.tasks if task.name == task_set), None)
    return task and task.questions.get(question, task)


def declared_options(declared: Declared) -> list[str]:
    return [str(label) for label in (declared and declared.options) or ()]


def implied_by(golds: Iterable[str]) -> list[str]:
    """Each right answer is an option, and so is the opposite of a lone yes or no."""
    labels = distinct_labels(golds)
    if len(labels) == 1 and (word := label_key(labels[0])) in YES_NO:
        return labels + [other for other in YES_NO if other != word]
    return labels


def mostly_unique(golds: Collection[str]) -> bool:
    """Labels recur from item to item. Answers to open questions don't."""
    times = Counter(map(label_key, golds))
    return 2 * sum(count == 1 for count in times.values()) > len(golds)


def how_to_list(task_set: str) -> str:
    return f"give --study a task set named {excerpt(task_set)!r} that lists its options"


def strays_warning(where: str, task_set: str, strays: Counter[str]) -> str:
    commonest = listed((repr(excerpt(text, 40)) for text, _ in strays.most_common()), 3)
    return (
        f"{where}: no known option is named by {counted(strays.total(), 'answer')} in "
        f"{excerpt(task_set)}: {commonest}. Each is invalid. If one is an option, "
        f"{how_to_list(task_set)}."
    )
