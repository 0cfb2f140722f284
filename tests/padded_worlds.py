"""Simulated padded studies in which the loss at each length is known."""

from copy import copy

import numpy as np

from toolkit.protocols.reading import Answer
from toolkit.scores.grid import build_grid
from toolkit.scores.outcome import Outcome, Run
from toolkit.scores.promises.safe_lengths import safe_lengths_table
from toolkit.study.item import Item, Question, State
from toolkit.study.schema import Model, Study, TaskSet

LENGTHS = [1000, 2000, 4000, 8000, 16000]
ACCURACY, FLIPS = 0.85, 0.02
_QUESTION = Question(text="", options={"A": None, "B": None}, gold="A")
_RIGHT = Outcome(answers=(Answer("valid", "A"),), first_right=(None,))


def _grid(n, lengths, copies):
    items = [
        Item(
            task_set="t",
            id=f"{number:04}",
            padding=length,
            state=State(""),
            questions=(_QUESTION,),
            cluster=str(number // copies),
        )
        for number in range(n)
        for length in lengths
    ]
    run = Run("m", 1)
    run.outcomes.update(dict.fromkeys((item.key for item in items), _RIGHT))
    study = Study(tasks=[TaskSet(name="t", padding=lengths)], models=[Model(name="m")])
    return build_grid(study, items, [run])


def _draw(dice, n, losses, copies):
    """Return whether each item is right, unpadded and then at each length."""
    unpadded = dice.random((n // copies, 1)) < ACCURACY
    chance = np.where(unpadded, (FLIPS + np.array(losses)) / ACCURACY, FLIPS / (1 - ACCURACY))
    padded = unpadded ^ (dice.random(chance.shape) < chance)
    return np.repeat(np.hstack([unpadded, padded]), copies, 0).ravel()


def lengths_passed(dice, repeats, n, losses, copies=1):
    """Return how many lengths pass in each study. Clusters of `copies` items fare alike."""
    lengths = [0, *LENGTHS[: len(losses)]]
    grid = _grid(n, lengths, copies)
    codes, [run_answers] = grid.label_codes, grid.run_answers
    # Each study is one more model with other choices, which is far quicker than another grid.
    codes.choices = {str(k): codes.golds + ~_draw(dice, n, losses, copies) for k in range(repeats)}
    grid.first_runs = {model: copy(run_answers) for model in codes.choices}
    for model, own in grid.first_runs.items():
        own.model = model
    return np.array([lengths.index(row.tokens or 0) for row in safe_lengths_table(grid)])
