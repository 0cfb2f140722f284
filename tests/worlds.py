"""Simulated studies in which the truth is known, scored by the product's own tables."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import betaincinv, ndtr

from toolkit.protocols.reading import Answer
from toolkit.scores.grid import build_grid
from toolkit.scores.outcome import Outcome, Run
from toolkit.scores.promises.advice import advise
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
    return -confidence, np.cumsum(1 - confidence), np.cumsum(confidence)


def truth_at(threshold):
    """In the reference world: the share that is kept, its error, and the cascade's net loss."""
    lowered, wrong, right = _population()
    kept = int(np.searchsorted(lowered, -threshold, "right"))
    loss = (0.83 * wrong[kept - 1] - 0.01 * right[kept - 1]) / len(lowered)
    return kept / len(lowered), wrong[kept - 1] / kept, loss


def in_clusters(dice, sizes, alike):
    """The reference world, but a cluster's items share that part of their confidence and luck."""
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    sure, luck, slip = (correlated(dice, clusters, alike) for _ in range(3))
    confidence = betaincinv(3, 0.4, ndtr(sure)).clip(0.3, 1).round(2)
    right = ndtr(luck) < confidence
    errs = ndtr(slip) < np.where(right, 0.01, 0.17)
    return Draw(confidence, 1 * ~right, errs * dice.integers(1, 3, len(clusters))), clusters


def correlated(dice, clusters, alike):
    shared = dice.normal(size=clusters.max() + 1)[clusters]
    return np.sqrt(alike) * shared + np.sqrt(1 - alike) * dice.normal(size=len(clusters))


def by_label(dice, golds, doubt, excess=(0, 0)):
    """Label 0 and the others each have their own Beta(3, doubt) and excess of confidence."""
    others, n = (golds > 0).astype(int), len(golds)
    confidence = dice.beta(3, np.take(doubt, others)).clip(0.3, 1).round(2)
    right = dice.random(n) < confidence - np.take(excess, others)
    errs = dice.random(n) < np.where(right, 0.01, 0.17)
    return Draw(confidence, 1 * ~right, errs * dice.integers(1, 3, n))


class Truth:
    """What a threshold does in a population, whose members may have weights."""

    def __init__(self, population, weights=None):
        order = np.argsort(-population.confidence)
        weights = np.ones(len(order)) if weights is None else weights
        wrong, loss = population.cheap > 0, 1 * (population.cheap > 0) - (population.baseline > 0)
        self._lowered = -population.confidence[order]
        self._sums = [np.cumsum((weights * x)[order]) / weights.sum() for x in (1, wrong, loss)]

    def __call__(self, threshold):
        """The share that is kept, its error, and the cascade's net loss."""
        end = np.searchsorted(self._lowered, -threshold, "right") - 1
        kept, wrong, loss = (sums[end] for sums in self._sums)
        return kept, wrong / kept, loss


@cache
def _item(number, gold):
    asked = Question(text="", options=dict.fromkeys(LABELS), gold=LABELS[gold])
    return Item(task_set="t", id=f"{number:06}", state=State(""), questions=(asked,))


@lru_cache(4096)
def _outcome(choice, probability, cost):
    vector = None if probability is None else {choice: float(probability)}
    answer = Answer("valid", choice, vector) if choice else Answer("provider_error")
    return Outcome(answers=(answer,), first_right=(None,), cost_usd=cost)


def _run(name, items, golds, shifts, confidence, cost):
    """A shift below 0 is a call that failed."""
    run = Run(name, 1)
    stated = [None] * len(items) if confidence is None else confidence.tolist()
    for item, gold, shift, probability in zip(items, golds, shifts.tolist(), stated):
        choice = LABELS[(gold + shift) % 4] if shift >= 0 else None
        run.outcomes[item.key] = _outcome(choice, probability, cost)
    return run


def _only_picked(item, picked):
    [asked] = item.questions
    hidden = replace(asked, gold=None, picked_gold=asked.gold if picked else None)
    return replace(item, questions=(hidden,))


def grid_of(*draws, picked=None, labelled=(), golds=None, clusters=None, counts=None, mix=None):
    """Each draw gives a candidate, and the first also the baseline, which is called llm.

    With `picked`, only those items have a picked label, and only the `labelled` a random one.
    """
    golds = (np.arange(len(draws[0].cheap)) % 4 if golds is None else golds).tolist()
    items = [_item(*numbered) for numbered in enumerate(golds)]
    if picked is not None:
        items = [i if n in labelled else _only_picked(i, n in picked) for n, i in enumerate(items)]
    if clusters is not None:
        items = [replace(item, cluster=str(one)) for item, one in zip(items, clusters.tolist())]
    if counts is not None:
        items = [replace(item, count=one) for item, one in zip(items, counts.tolist())]
    runs = [_run(f"m{at}", items, golds, d.cheap, d.confidence, 1e-5) for at, d in enumerate(draws)]
    runs.append(_run("llm", items, golds, draws[0].baseline, None, 1e-3))
    models = [Model(name=run.model) for run in runs]
    return build_grid(Study(tasks=[TaskSet(name="t", mix=mix or {})], models=models), items, runs)


def advice_on(*draws, **sample):
    grid = grid_of(*draws, **sample)
    return advise(grid, all_scopes(grid), Recommend(baseline="llm"))
