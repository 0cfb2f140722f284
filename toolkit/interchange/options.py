"""Working out a question's options where a file lists none. A reply alone is no evidence."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

from toolkit.errors import counted, excerpt, listed
from toolkit.study.item import YES_NO
from toolkit.study.schema import NamedQuestion, Study, TaskSet
from toolkit.tasks.labels import distinct_labels, label_key

Warn = Callable[[str], None]
Declared = TaskSet | NamedQuestion | None


def declared_in(study: Study, task_set: str, question: str) -> Declared:
    """Return the study's entry for this question, or else for its task set, if it has one."""
    task = next((task for task in study.tasks if task.name == task_set), None)
    return task and task.questions.get(question, task)


def declared_options(declared: Declared) -> list[str]:
    return [str(label) for label in (declared and declared.options) or ()]


def options_implied_by(golds: Iterable[str]) -> list[str]:
    """Return each right answer as an option, and the opposite of a lone yes or no."""
    labels = distinct_labels(golds)
    if len(labels) == 1 and (word := label_key(labels[0])) in YES_NO:
        return labels + [other for other in YES_NO if other != word]
    return labels


def mostly_unique(golds: Collection[str]) -> bool:
    """Return whether most golds occur once, as answers to open questions do and labels don't."""
    times = Counter(map(label_key, golds))
    return 2 * sum(count == 1 for count in times.values()) > len(golds)


def hint_to_list_options(task_set: str) -> str:
    return f"give --study a task set named {excerpt(task_set)!r} that lists its options"


def unknown_answers_warning(where: str, task_set: str, answers: Counter[str]) -> str:
    commonest = listed((repr(excerpt(text, 40)) for text, _ in answers.most_common()), 3)
    return (
        f"{where}: no known option is named by {counted(answers.total(), 'answer')} in "
        f"{excerpt(task_set)}: {commonest}. Each is invalid. If one is an option, "
        f"{hint_to_list_options(task_set)}."
    )
