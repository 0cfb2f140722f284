"""False alarms of `toolkit watch`, and how soon it finds a fall, in the reference world.

Run it with `python -m tests.benchmarks.watching`.
"""

import numpy as np

from tests.worlds import MARGIN, grid_of, reference
from toolkit.scores.promises.advice import advise
from toolkit.scores.promises.hits import hit_limit
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import all_scopes
from toolkit.stats.monitor import HORIZON, monitor
from toolkit.study.schema import Recommend

STUDIES = {
    "2,000 items, no labels": (2000, False),
    "1,000 labelled items": (1000, True),
    "300 labelled items": (300, True),
}
FALLS = (0.02, 0.04, 0.08)
ACCURACY = 0.883


def policy_from(dice, n, labelled):
    """The threshold and limit of the first study of this size that advises a cascade."""
    settings = Recommend(baseline="llm")
    while True:
        grid = grid_of(reference(dice, n), picked=None if labelled else ())
        [scope] = scopes = all_scopes(grid)
        if threshold := advise(grid, scopes, settings).verdicts[0].threshold:
            pair = Pairing(grid, *grid.first_runs.values(), scope, Mix(grid, settings))
            return threshold, hit_limit(pair, pair.kept_from(threshold), MARGIN)


def hits(dice, n, threshold, fall=0.0):
    """After a fall, some right answers turn wrong at random, and keep their confidence."""
    draw = reference(dice, n)
    cheap = np.where((draw.cheap == 0) & (dice.random(n) < fall / ACCURACY), 1, draw.cheap)
    return (draw.confidence >= threshold) & (cheap != draw.baseline)


def simulate(n, labelled, years, falls=FALLS, years_for_each_policy=10):
    """The years with a false alarm, and the audits that each fall took in every fifth year."""
    dice, half = np.random.default_rng(n), HORIZON // 2
    false_alarms, delays = 0, {fall: [] for fall in falls}
    for year in range(years):
        if not year % years_for_each_policy:
            threshold, limit = policy_from(dice, n, labelled)
        unchanged = hits(dice, HORIZON, threshold)
        alarm = monitor(unchanged, limit).alarm
        false_alarms += alarm is not None
        for fall in falls if year % 5 == 0 and (alarm is None or alarm >= half) else ():
            found = monitor(np.append(unchanged[:half], hits(dice, half, threshold, fall)), limit)
            delays[fall].append(np.inf if found.alarm is None else found.alarm - half + 1)
    return false_alarms, delays


if __name__ == "__main__":
    for name, study in STUDIES.items():
        false_alarms, delays = simulate(*study, years=1000)
        found = (f"{np.isfinite(d).mean():.0%}, {np.median(d):,.0f}" for d in delays.values())
        print(f"| {name} | {false_alarms} | {' | '.join(found)} |", flush=True)
