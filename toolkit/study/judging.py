"""Checks of the keys for studying judges: raters, swapped pairs and answers in columns."""

from toolkit.errors import BadInput
from toolkit.study.schema import Study, TaskSet


def check_raters(task: TaskSet, where: str) -> None:
    if task.raters and task.questions:
        raise BadInput(f"{where}: it has questions, so give each of them its own raters.")
    has_raters = task.raters or any(question.raters for question in task.questions.values())
    if task.label_is == "list" and (has_raters or "rater" in task.columns):
        raise BadInput(f"{where}: raters can't give lists. Give each label a column of yes or no.")
    labelled = [(task.raters, task.columns.get("label"))]
    labelled += [(question.raters, question.label) for question in task.questions.values()]
    for raters, label in labelled:
        if raters and (label or "rater" in task.columns):
            raise BadInput(
                f"{where}: raters is for a file with a column for each rater, and takes the place "
                f"of {'label' if label else 'columns.rater'}. Keep one of the two."
            )


def check_swap(task: TaskSet, where: str) -> None:
    if not task.swap:
        return
    if len(task.swap) != 2 or task.swap[0] == task.swap[1] or not task.state:
        raise BadInput(
            f'{where}: swap takes two fields of its state, as in swap = ["a", "b"] with '
            'state = { a = "{answer_1}", b = "{answer_2}" }.'
        )
    if task.rotations > 1 or task.padding != [0]:
        raise BadInput(f"{where}: swap can't go with rotations or padding. Use two task sets.")
    pairs = set()
    for asked in task.questions.values() or [task]:
        options = ["yes", "no"] if asked.traits.is_yes_no else list(map(str, asked.options or ()))
        # Options that are named as the fields are, but come later, show a wrong order.
        misplaced = {*map(str.casefold, options[2:])} & {*map(str.casefold, task.swap)}
        if len(options) < 2 or misplaced or asked.traits.has_levels:
            raise BadInput(
                f"{where}: with swap, list the options of a choice, and begin with the two that "
                f'stand for {task.swap[0]} and {task.swap[1]}, as in options = ["A", "B", "tie"].'
            )
        pairs.add(tuple(options[:2]))
    if len(pairs) > 1:
        raise BadInput(
            f"{where}: with swap, every question must begin with the same two options. Move the "
            "other questions to a task set of their own."
        )


def check_column_models(study: Study, where: str) -> None:
    """Refuse a `column` model in a study with a task set that is padded or has no file."""
    for model in (model for model in study.models if model.is_column and not model.skip):
        for task in study.tasks:
            if not task.file or task.padding != [0]:
                raise BadInput(
                    f"{where}: {model.name} has its answers in the task file, so it has none for "
                    f"{task.name}, which {'is padded' if task.file else 'has no file'}. Move one "
                    "of the two to a study of its own."
                )
