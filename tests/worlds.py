"""Simulated studies in which the truth is known, scored by the product's own tables."""

from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from toolkit.outcomes.outcome import Outcome, Run
from toolkit.protocols.reading import Answer
from toolkit.scores.advice import advise
from toolkit.scores.grid import build_grid
from toolkit.scores.scopes import all_scopes
from toolkit.study.item import Item, Question, State
from toolkit.study.schema import Model, Recommend, Study, TaskSet

LABELS = "ABCD"
MARGIN, MAX_ERROR = 0.02, 0.05


class Draw(NamedTuple):
    confidence: np.ndarray
    cheap: np.ndarray
    """How many labels past the gold its answer is, so 0 is right."""
    baseline: np.ndarray


def reference(dice, n):
    """The cheap model is calibrated and 88.3% right, and the baseline 97.1%."""
    confidence = dice.beta(3, 0.4, n).clip(0.3, 1).round(2)
    right = dice.random(n) < confidence
    errs = dice.random(n) < np.where(right, 0.01, 0.17)
    return Draw(confidence, 1 * ~right, errs * dice.integers(1, 3, n))


def at_the_margin(dice, n, gains=0.0):
    """Replacement loses a hair more than the margin, wherever the confidence is."""
    kind = dice.choice(3, n, p=[gains, gains + MARGIN + 1e-4, 1 - 2 * gains - MARGIN - 1e-4])
    return Draw(dice.choice([0.6, 0.8, 0.99], n), 1 * (kind == 1), 1 * (kind == 0))


@cache
def _population():
    confidence = np.sort(reference(np.random.default_rng(0), 2_000_000).confidence)[::-1]
    return confidence, np.cumsum(1 - confidence), np.cumsum(confidence)


def truth_at(threshold):
    """In the reference world: the share that is kept, its error, and the cascade's net loss."""
    confidence, wrong, right = _population()
    kept = int(np.searchsorted(-confidence, -threshold, "right"))
    loss = (0.83 * wrong[kept - 1] - 0.01 * right[kept - 1]) / len(confidence)
    return kept / len(confidence), wrong[kept - 1] / kept, loss


@cache
def _items(n):
    def item(number):
        asked = Question(text="", options=dict.fromkeys(LABELS), gold=LABELS[number % 4])
        return Item(task_set="t", id=f"{number:06}", state=State(""), questions=(asked,))

    return [item(number) for number in range(n)]


def _run(name, items, shifts, confidence, cost):
    run = Run(name, 1)
    for number, (item, shift) in enumerate(zip(items, shifts.tolist())):
        choice = LABELS[(number + shift) % 4]
        vector = None if confidence is None else {choice: float(confidence[number])}
        answers = (Answer("valid", choice, vector),)
        run.outcomes[item.key] = Outcome(answers=answers, first_right=(None,), cost_usd=cost)
    return run


def _only_picked(item, picked):
    [asked] = item.questions
    hidden = replace(asked, gold=None, picked_gold=asked.gold if picked else None)
    return replace(item, questions=(hidden,))


def advice_on(*draws, picked=None):
    """Each draw gives a candidate, and the first the baseline. `picked` limits the labels."""
    items = _items(len(draws[0].cheap))
    if picked is not None:
        items = [_only_picked(item, number in picked) for number, item in enumerate(items)]
    runs = [_run(f"m{at}", items, d.cheap, d.confidence, 1e-5) for at, d in enumerate(draws)]
    runs.append(_run("llm", items, draws[0].baseline, None, 1e-3))
    study = Study(tasks=[TaskSet(name="t")], models=[Model(name=run.model) for run in runs])
    grid = build_grid(study, items, runs)
    return advise(grid, all_scopes(grid), Recommend(baseline="llm"))
