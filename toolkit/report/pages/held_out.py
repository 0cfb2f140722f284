"""How each task set is split into tuning items and held-out ones, for Methods."""

from typing import Annotated

from toolkit.report.view import View
from toolkit.scores.columns import COUNT, Column, Row, TaskSetName


class HeldOutRow(Row, kw_only=True):
    """One row for each task set that has `tuning`."""

    task_set: TaskSetName
    tuning: Annotated[int, Column("Tuning items", COUNT, "Those that may be studied.")]
    held_out: Annotated[int, Column("Held out", COUNT, "The others.")]


def held_out_rows(view: View) -> list[HeldOutRow]:
    tuning, held_out = view.outline.tuning_and_held_out()
    return [
        HeldOutRow(task_set=task.name, tuning=tuning[task.name], held_out=held_out[task.name])
        for task in view.study.tasks
        if task.tuning
    ]
