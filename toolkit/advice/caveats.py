"""What a piece of advice rests on and what it leaves out, as values for the report to word."""

from typing import NamedTuple

import numpy as np

from toolkit.advice.recommend import Advised
from toolkit.earlier_rules import UNWEIGHTED_BALANCED_SAMPLES
from toolkit.replayer.replayed import Replayed
from toolkit.scores.looks import risk_at
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import has_clusters
from toolkit.stats.bands import min_items_to_show
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.summaries import Counts, count
from toolkit.study.mix import mixes_of

MAX_IMPUTED_COST_SHARE = 0.1


class VerdictCaveats(NamedTuple):
    """What is missing or estimated among the items of a verdict's scope."""

    left_out: int
    """The items that one of the two was not asked, or that were too long for the baseline."""
    baseline_failed_calls: int
    model_failures: int
    """The items that both were asked, and on which the cheap model gave no valid answer."""
    model_answered_all: bool
    imputed_costs: dict[str, int]
    """For each of the two that lacks many costs, how many it lacks."""
    has_billed_retries: bool
    is_weighted: bool
    """Whether its accuracies are weighted to a mix, and so differ from those in `results`."""


def verdict_caveats(advised: Advised, row: VerdictRow, rows: Counts) -> VerdictCaveats:
    first_runs = advised.replayed.grid.first_runs
    cheap, baseline = both = first_runs[row.model], first_runs[row.baseline]
    imputed = {answers.model: count(answers.cost_imputed[rows]) for answers in both}
    return VerdictCaveats(
        left_out=len(rows) - row.n - (0 if row.all_seen else row.n_seen),
        baseline_failed_calls=count((baseline.present & ~baseline.reached)[rows]),
        model_failures=count((baseline.present & cheap.present & ~cheap.valid)[rows]),
        model_answered_all=bool(cheap.valid[rows].all()),
        imputed_costs={m: n for m, n in imputed.items() if n > MAX_IMPUTED_COST_SHARE * len(rows)},
        has_billed_retries=any((run.billed_usd > run.cost_usd)[rows].any() for run in both),
        is_weighted=advised.mix.applies_to(rows),
    )


def is_far_behind(row: VerdictRow) -> bool:
    """Return whether the two accuracies' 95% intervals lie more than the margin apart."""
    if row.accuracy is None or row.baseline_accuracy is None or not row.n_effective:
        return False
    n = row.n_scored * row.n_effective / row.n
    _, highest = wilson_bounds(row.accuracy * n, n)
    baselines_lowest, _ = wilson_bounds(row.baseline_accuracy * n, n)
    return highest + row.margin < baselines_lowest


def items_for_next_look(row: GuardRow, max_rate: float) -> int:
    """Return the fewest items that could show a guard's misses or false alarms to be that rare."""
    cuts = 2 if row.min_recall and row.max_false_alarms else 1
    return min_items_to_show(max_rate, risk_at(row.look + 1, row.candidates * cuts))


class SampleDesign(NamedTuple):
    """How the items of some rows count."""

    n_asked: int
    n_occurrences: int
    has_clusters: bool
    has_named_clusters: bool
    """Whether the task file names clusters. Otherwise, any are copies of one text."""
    is_balanced_and_unweighted: bool


def sample_design(replayed: Replayed, rows: Counts) -> SampleDesign:
    grid = replayed.grid
    entries = grid.at(rows)
    task_sets = {entry.key.task_set for entry in entries}
    may_be_unweighted = UNWEIGHTED_BALANCED_SAMPLES.applies_to(replayed.folder.manifest.rules)
    return SampleDesign(
        n_asked=len(distinct := np.unique(rows)),
        n_occurrences=int(grid.counts[distinct].sum()),
        has_clusters=has_clusters(grid, rows),
        has_named_clusters=any(entry.item.cluster for entry in entries),
        is_balanced_and_unweighted=may_be_unweighted
        and any(t.balanced and not mixes_of(t) for t in grid.study.tasks if t.name in task_sets),
    )


def task_set_design(replayed: Replayed, task_set: str) -> SampleDesign:
    """Return the design of a task set's items, which is the same at each padding."""
    return sample_design(replayed, next(iter(replayed.grid.levels[task_set].values())))
