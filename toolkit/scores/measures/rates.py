"""`rates`: each label's true share, where people labelled a random part of what a model judged."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from toolkit.scores.columns import COUNT, RATE, WILSON, Column, ModelRow, high_end, key, low_end
from toolkit.scores.grid import NO_LABEL, Grid
from toolkit.scores.looks import look_at
from toolkit.scores.measures.random_part import NOT_RANDOM, is_shown_not_random
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, shortest_scopes, single_question_scopes
from toolkit.stats.corrected_rate import corrected_rate, labelled_rate
from toolkit.study.item import Options, Question, commonest_labels


class RateRow(ModelRow, kw_only=True):
    """One row for each label and each model's first run, where only some items have a label."""

    label: Annotated[str, key("Label", "One of the options.")]
    n: Annotated[int, Column("Items", COUNT, "All that it was given, less any that were seen.")]
    n_labelled: Annotated[
        int, Column("Labelled", COUNT, "Those that have a gold, or on which the raters tie.")
    ]
    raw: Annotated[float, Column("Judged", RATE, "The share that the model gave this label.")]
    raw_labelled: Annotated[
        float, Column("Judged, if labelled", RATE, "The same, among the labelled items.")
    ]
    corrected: Annotated[
        float | None,
        Column(
            "Corrected", RATE, "The share that people would give it, if they saw all.", NOT_RANDOM
        ),
    ]
    low: Annotated[float | None, low_end("Zou and Donner's (2008) method", RATE, NOT_RANDOM)]
    high: Annotated[float | None, high_end(RATE, NOT_RANDOM)]
    alone: Annotated[float, Column("Labels alone", RATE, "The share among the labelled items.")]
    alone_low: Annotated[float, low_end(WILSON, RATE, "", "Their interval")]
    alone_high: Annotated[float, high_end(RATE, "")]
    narrower: Annotated[
        float | None,
        Column(
            "Narrower by",
            RATE,
            "The share of that interval's width that the model saves.",
            NOT_RANDOM,
        ),
    ]


def rates_table(grid: Grid) -> list[RateRow]:
    """Return each label's corrected share, for each task set that is only partly labelled.

    Pools get no row, since their task sets may be labelled in different proportions.
    """
    if grid.labelled.all():
        return []
    # A balanced sample takes its labelled items by their label, and so not at random.
    balanced = {task.name for task in grid.study.tasks if task.balanced and task.size}
    scopes = [scope for scope in shortest_scopes(grid) if scope.task_set not in balanced]
    return [row for scope in single_question_scopes(grid, scopes) for row in _rows(grid, scope)]


def _rows(grid: Grid, scope: Scope) -> Iterator[RateRow]:
    options = grid.entries[scope.rows[0]].question.options
    if any(entry.question.options.keys() != options.keys() for entry in grid.at(scope.rows)):
        return
    is_random = not is_shown_not_random(grid, scope.rows)
    for model in grid.first_runs:
        # A judge errs less on the items that its wording was fitted to than on the rest.
        if not (look := look_at(grid, scope.rows, [model])).all_seen:
            unseen = scope._replace(rows=look.rows)
            yield from _rows_of_a_model(grid, unseen, model, options, is_random=is_random)


def _rows_of_a_model(
    grid: Grid, scope: Scope, model: str, options: Options, *, is_random: bool
) -> Iterator[RateRow]:
    leading_labels = [_leading_labels(entry.question) for entry in grid.at(scope.rows)]
    known = np.array(list(map(bool, leading_labels)))
    if known.all() or not known.any():
        return
    whole = sample_of(grid, scope.rows)
    labelled = sample_of(grid, scope.rows[known], is_labelled_part=True)
    codes = {label: code for code, label in grid.label_codes.labels.items()}
    choices = grid.label_codes.choices[model][scope.rows]
    for label in options:
        truth = np.array([(label in labels) / len(labels) for labels in leading_labels if labels])
        is_chosen = choices == codes.get(label, len(codes))
        strata = np.where(choices == NO_LABEL, NO_LABEL, is_chosen)
        alone = labelled_rate(truth, labelled)
        rate = corrected_rate(strata, whole, strata[known], truth, labelled) if is_random else None
        yield RateRow(
            model=model,
            **scope.columns,
            label=label,
            n=whole.n,
            n_labelled=labelled.n,
            raw=whole.total(is_chosen) / whole.n,
            raw_labelled=labelled.total(is_chosen[known]) / labelled.n,
            corrected=rate.share if rate else None,
            low=rate.low if rate else None,
            high=rate.high if rate else None,
            alone=alone.share,
            alone_low=alone.low,
            alone_high=alone.high,
            narrower=1 - (rate.high - rate.low) / (alone.high - alone.low) if rate else None,
        )


def _leading_labels(question: Question) -> list[str]:
    """Return the gold, or the labels that tie. Leaving ties out would bias the labelled part."""
    return [question.gold] if question.gold else commonest_labels(question.ratings.values())
