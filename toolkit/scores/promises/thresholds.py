"""`thresholds`: the confidence from which a model's error is within a limit."""

from typing import Annotated

from toolkit.scores import columns, looks
from toolkit.scores.columns import COUNT, FLAG, RATE, THRESHOLD, Column, ModelRow
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures.baselines import beats_a_constant
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope
from toolkit.stats.calibration import risk_coverage
from toolkit.stats.planning import items_needed_for_threshold
from toolkit.stats.selection import floored, widest_safe_cut

NO_THRESHOLD = "no threshold qualifies"
_NO_LOOSER = "it has a threshold, or would have none at 40%"
_LOOSER_LIMITS = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)


class ThresholdRow(ModelRow, kw_only=True):
    """One row for each model in each scope.

    The guarantees of one scope hold together, so they allow for choosing among its models.
    """

    max_error: Annotated[float, Column("Error accepted", RATE, "As `[recommend]` gives it.")]
    n: Annotated[int, Column("Items", COUNT, "The labelled items, every failed one included.")]
    n_effective: columns.EffectiveSize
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
    ] = None
    coverage: Annotated[
        float | None,
        Column("Items covered", RATE, "The share of `n` at the threshold or above.", NO_THRESHOLD),
    ] = None
    error: Annotated[
        float | None,
        Column(
            "Error seen there",
            RATE,
            "The share wrong among the covered items. It is optimistic, as they chose the cut.",
            NO_THRESHOLD,
        ),
    ] = None
    items_needed: Annotated[
        int | None,
        Column(
            "Items needed",
            COUNT,
            "How many items would give a threshold in the next version, 4 times in 5 or more.",
            "it has a threshold, or no size is that likely to do",
        ),
    ] = None
    error_shown: Annotated[
        float | None,
        Column(
            "Error that can be shown",
            RATE,
            "The lowest round `max_error` that these items do give a threshold for.",
            _NO_LOOSER,
        ),
    ] = None
    threshold_then: Annotated[
        float | None,
        Column("Threshold at that error", THRESHOLD, "As `threshold` would be.", _NO_LOOSER),
    ] = None
    coverage_then: Annotated[
        float | None, Column("Covered at that error", RATE, "As `coverage` would be.", _NO_LOOSER)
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
    candidates: columns.Candidates
    look: looks.LookNumber = 1
    n_seen: looks.SeenItems = 0
    all_seen: looks.AllSeen = False


def threshold_row(
    grid: Grid,
    answers: RunAnswers,
    scope: Scope,
    mix: Mix,
    max_error: float,
    candidates: int,
    rules: int,
) -> ThresholdRow:
    """Return the widest threshold whose error is shown to be within `max_error`.

    If there is none, the row says how many items would give one, and which looser limit does.
    """
    labelled = scope.rows[(answers.present & grid.labelled)[scope.rows]]
    look = looks.look_at(grid, labelled, [answers.model])
    rows, alpha = look.rows, look.risk(candidates)
    sample, usable = mix.sample(rows), answers.has_probability[rows]
    correct, confidence = answers.correct[rows], floored(answers.confidence[rows])
    answered, is_useful = sample.where(usable), beats_a_constant(grid, answers, rows, mix)
    factor = answered.factor(correct[usable])
    cuts = risk_coverage(correct[usable], confidence[usable], answered.weights / factor)
    cuts = cuts if is_useful and not look.all_seen else []
    row = ThresholdRow(
        model=answers.model,
        **scope.columns,
        max_error=max_error,
        n=len(rows),
        n_effective=round(len(rows) / factor),
        n_probability=answered.n,
        beats_constant=is_useful,
        candidates=candidates,
        **look.columns,
    )
    if cut := widest_safe_cut(cuts, max_error, alpha):
        covered = usable & (confidence >= cut.threshold)
        row.threshold, row.coverage = cut.threshold, sample.share(covered)
        row.error = sample.share(~correct, among=covered)
    else:
        planning_risk = look.planning_risk(candidates, rules)
        row.items_needed = items_needed_for_threshold(cuts, len(rows), max_error, planning_risk)
        for looser in (limit for limit in _LOOSER_LIMITS if limit > max_error):
            if cut := widest_safe_cut(cuts, looser, alpha):
                row.error_shown, row.threshold_then = looser, cut.threshold
                row.coverage_then = sample.share(usable & (confidence >= cut.threshold))
                break
    return row
