"""`thresholds`: the confidence from which a model's error is within a limit."""

from typing import Annotated

from toolkit.scores import columns
from toolkit.scores.baselines import beats_a_constant
from toolkit.scores.columns import COUNT, FLAG, RATE, THRESHOLD, Column, ModelRow
from toolkit.scores.grid import Grid, Sheet
from toolkit.scores.scopes import Scope
from toolkit.stats.calibration import risk_coverage
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.planning import for_a_threshold
from toolkit.stats.selection import floored, widest_safe
from toolkit.stats.summaries import count

NO_THRESHOLD = "no threshold qualifies"
_LOOSER_LIMITS = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)


class ThresholdRow(ModelRow, kw_only=True):
    """One row for each model in each scope. Each guarantee is for that model alone."""

    max_error: Annotated[float, Column("Error accepted", RATE, "As `[recommend]` gives it.")]
    n: Annotated[int, Column("Items", COUNT, "The labelled items, every failed one included.")]
    n_probability: columns.WithProbability
    threshold: Annotated[
        float | None,
        Column(
            "Threshold",
            THRESHOLD,
            "On `probabilities[choice]`. From here up, the true error is at most `max_error`, with "
            "95% certainty.",
            NO_THRESHOLD,
        ),
    ]
    coverage: Annotated[
        float | None,
        Column("Items covered", RATE, "The share of `n` at the threshold or above.", NO_THRESHOLD),
    ]
    error: Annotated[
        float | None,
        Column(
            "Error seen there",
            RATE,
            "The share wrong among the covered items. It flatters, since they chose the threshold.",
            NO_THRESHOLD,
        ),
    ]
    items_needed: Annotated[
        int | None,
        Column(
            "Items needed",
            COUNT,
            "A size of study that would give a threshold four times in five or more.",
            "it has a threshold, or no size is that likely to do",
        ),
    ]
    error_shown: Annotated[
        float | None,
        Column(
            "Error that can be shown",
            RATE,
            "The lowest round `max_error` that these items do give a threshold for.",
            "it has a threshold, or would have none at 40%",
        ),
    ] = None
    beats_constant: Annotated[
        bool | None,
        Column(
            "Beats a constant guess",
            FLAG,
            "Whether it is right more often than the commonest label. If not, it gets no advice.",
            "the first release did not check",
        ),
    ] = None


def threshold_row(
    grid: Grid, sheet: Sheet, scope: Scope, max_error: float, alpha: float = SIGNIFICANCE
) -> ThresholdRow:
    correct, confidence = sheet.calibrated(scope.rows)
    n = count((sheet.present & grid.labelled)[scope.rows])
    useful = beats_a_constant(grid, sheet, scope.rows)
    cuts = risk_coverage(correct, floored(confidence)) if useful else []
    cut = widest_safe(cuts, max_error, alpha)
    looser = (x for x in _LOOSER_LIMITS if x > max_error and widest_safe(cuts, x, alpha))
    return ThresholdRow(
        model=sheet.model,
        **scope.columns,
        max_error=max_error,
        n=n,
        n_probability=len(correct),
        threshold=cut.threshold if cut else None,
        coverage=cut.n / n if cut else None,
        error=cut.wrong / cut.n if cut else None,
        items_needed=None if cut else for_a_threshold(cuts, n, max_error),
        error_shown=None if cut else next(looser, None),
        beats_constant=useful,
    )
