"""The guarantees when a wording is fitted to seen mistakes, and when a study is looked at again.

The tests run a share of these. For all 1,000 studies: python -m tests.benchmarks.tuning
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.stats import binom

from tests.benchmarks.samples import judged, per_study
from tests.worlds import MARGIN, at_the_margin, grid_of, reference, truth_at
from toolkit.scores.looks import risk_at
from toolkit.scores.promises.advice import advise
from toolkit.scores.scopes import all_scopes
from toolkit.stats.cascade import Steps, passes, shown_within
from toolkit.stats.sample import Sample
from toolkit.study.schema import Recommend, Study, TaskSet
from toolkit.study.tuning import Seen, tuning_items


def advice_at(look, draw, seen=()):
    """The advice on a version that is that look, with the items of these numbers seen."""
    grid = grid_of(draw)
    ids = [grid.items[number].id for number in seen]
    grid = replace(
        grid,
        looks={model: list(range(1, look + 1)) for model in grid.first_runs},
        seen=[Seen(models=["m0"], task_set="t", why="changed", ids=ids)],
    )
    return advise(grid, all_scopes(grid), Recommend(baseline="llm"))


def with_mended_mistakes(studies, items, mended, *, look=1, held_out=True):
    """The new wording mends the surest mistakes that were open to view, and no other item."""
    every = grid_of(reference(np.random.default_rng(0), items)).items
    tuning = tuning_items(every, Study(tasks=[TaskSet(name="t", tuning=0.33)]))
    is_open = np.array([not held_out or ("t", item.id) in tuning for item in every])

    def study(dice):
        draw = reference(dice, items)
        mistakes = np.flatnonzero(is_open & (draw.cheap > 0))
        draw.cheap[mistakes[np.argsort(-draw.confidence[mistakes])][:mended]] = 0
        return judged(advice_at(look, draw, np.flatnonzero(is_open & held_out)), truth_at)

    return per_study(studies, 7, study)


def _replaces(draw, items, look):
    """The verdict's own test, without the tables, which would take an hour over so many looks."""
    losses, gains = draw.cheap[:items] > 0, draw.baseline[:items] > 0
    steps = Steps.of(np.full(items, np.nan), losses, gains, Sample.simple(items))
    return shown_within(steps, MARGIN, risk_at(look, 1)).replacement


def with_more_items(studies, sizes, gains):
    """Replacing loses a hair more than the margin, and items are added until it passes."""

    def study(dice):
        draw = at_the_margin(dice, sizes[-1], gains)
        return {
            "replaced": any(_replaces(draw, n, look) for look, n in enumerate(sizes, 1)),
            "if looks were free": any(_replaces(draw, n, 1) for n in sizes),
        }

    return per_study(studies, 8, study)


def with_new_wordings(wordings, gains, items=670):
    """The same, but each look is at a wording with luck of its own. This is exact, not drawn."""
    losses = gains + MARGIN + 1e-4
    most = np.arange(int(2 * items * losses) + 30.0)
    lost, gained = (one.ravel() for one in np.meshgrid(most, most))
    chances = binom.pmf(lost, items, losses) * binom.pmf(gained, items - lost, gains / (1 - losses))
    counts = Steps(lost, np.full(len(lost), float(items)), lost, gained)
    passing = np.array(
        [chances[passes(counts, MARGIN, risk_at(k + 1, 1))].sum() for k in range(wordings)]
    )
    return {
        "replaced": round(float(1 - np.prod(1 - passing)), 3),
        "if looks were free": round(float(1 - (1 - passing[0]) ** wordings), 3),
    }


def main(studies=1000):
    for gains in (0, 0.02, 0.05):
        for sizes in (range(200, 1001, 200), range(200, 2001, 100)):
            print(f"gains {gains}, {len(sizes)} sizes:", with_more_items(studies, sizes, gains))
        print(f"gains {gains}, 10 wordings:", with_new_wordings(10, gains), flush=True)
    for items, (held_out, look) in product((300, 1000), [(True, 1), (True, 2), (False, 1)]):
        found = with_mended_mistakes(studies, items, 10, look=look, held_out=held_out)
        print(f"{items} items, held out {held_out}, look {look}:", found, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
