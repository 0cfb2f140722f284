"""Calibration in plain sentences. Any claim rests on the test, never on a curve's band."""

from collections.abc import Iterator

from toolkit.errors import listed
from toolkit.report.cells import cell_text
from toolkit.scores.calibration import CalibrationRow


def calibration_findings(rows: list[CalibrationRow]) -> Iterator[str]:
    shown = [row for row in rows if row.is_miscalibrated]
    for row in shown:
        gap = row.mean_confidence - row.accuracy
        kind = "overconfident" if gap > 0 else "underconfident"
        if abs(gap) < row.ece / 2:
            kind = "miscalibrated, in both directions"
        mended = "Platt scaling does little for its Brier score."
        if row.is_mended:
            mended = (
                f"Platt scaling lowers its held-out Brier score from {cell_text(row, 'brier')} to "
                f"{cell_text(row, 'brier_recalibrated')}."
            )
        yield (
            f"{row.model} is {kind}: its ECE is {cell_text(row, 'ece')}, where a calibrated model "
            f"would show about {cell_text(row, 'ece_expected')}."
            + (f" {mended}" if row.brier_recalibrated is not None else "")
        )
    if others := [row.model for row in rows if row not in shown]:
        yield f"Not shown to be miscalibrated: {listed(others, 8)}."
