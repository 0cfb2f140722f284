"""Calibration in plain sentences. Any claim rests on the test, never on a curve's band."""

from collections.abc import Callable, Iterator

from toolkit.errors import listed
from toolkit.report.cells import cell_text
from toolkit.scores.columns import Scoped
from toolkit.scores.measures.calibration import CalibrationRow

MAX_MODELS_DESCRIBED = 3


def calibration_findings(rows: list[CalibrationRow]) -> Iterator[str]:
    shown = sorted((row for row in rows if row.is_miscalibrated), key=lambda row: -row.ece)
    yield from (
        map(_about_one_model, shown)
        if len(shown) <= MAX_MODELS_DESCRIBED
        else _about_many_models(shown, rows)
    )
    if others := [row.model for row in rows if not row.is_miscalibrated]:
        yield f"Not shown to be miscalibrated: {listed(others, 14)}."


def pooled_findings(rows: list[CalibrationRow], name: Callable[[Scoped], str]) -> Iterator[str]:
    """Judge each question of a pool apart, since one can err in one way and the next in another."""
    models = dict.fromkeys(row.model for row in rows)
    if len(models) > MAX_MODELS_DESCRIBED:
        shown = {row.model for row in rows if row.is_miscalibrated}
        yield (
            f"Of {len(models)} models with probabilities, {len(shown)} "
            f"{'is' if len(shown) == 1 else 'are'} shown to be miscalibrated on some task set."
        )
        return
    for model in models:
        kinds: dict[str, list[str]] = {}
        for row in (row for row in rows if row.model == model):
            kind = _kind(row) if row.is_miscalibrated else "not shown to be miscalibrated"
            kinds.setdefault(kind, []).append(name(row))
        clauses = (f"{kind} on {listed(names, 6)}" for kind, names in kinds.items())
        yield f"{model} is {'; '.join(clauses)}."


def _kind(row: CalibrationRow) -> str:
    gap = row.mean_confidence - row.accuracy
    if abs(gap) < row.ece / 2:
        return "miscalibrated, in both directions"
    return "overconfident" if gap > 0 else "underconfident"


def _about_one_model(row: CalibrationRow) -> str:
    scaling = "Platt scaling does little for its Brier score."
    if row.is_fixed_by_scaling:
        scaling = (
            f"Platt scaling lowers its held-out Brier score from {cell_text(row, 'brier')} to "
            f"{cell_text(row, 'brier_recalibrated')}."
        )
    return (
        f"{row.model} is {_kind(row)}: its ECE is {cell_text(row, 'ece')}, where a calibrated "
        f"model would show about {cell_text(row, 'ece_expected')}."
        + (f" {scaling}" if row.brier_recalibrated is not None else "")
    )


def _about_many_models(shown: list[CalibrationRow], rows: list[CalibrationRow]) -> Iterator[str]:
    yield f"Of {len(rows)} models with probabilities, {len(shown)} are shown to be miscalibrated."
    for kind in dict.fromkeys(map(_kind, shown)):
        names = (f"{row.model} ({cell_text(row, 'ece')})" for row in shown if _kind(row) == kind)
        yield f"{kind.capitalize()}, from the highest ECE down: {listed(names, 4)}."
    if scaling := [row.model for row in shown if row.is_fixed_by_scaling]:
        yield f"Platt scaling lowers the held-out Brier score of {listed(scaling, 4)}."
