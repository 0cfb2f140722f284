"""`toolkit recommend`: thresholds and cascades under the caller's own limits."""

from msgspec.structs import asdict

from toolkit.scores.columns import Bundle
from toolkit.scores.grid import Grid
from toolkit.scores.recommendations import (
    CascadeRow,
    ThresholdRow,
    cascades_table,
    thresholds_table,
)
from toolkit.scores.scopes import all_scopes
from toolkit.study.convert import convert
from toolkit.study.schema import Recommend


class Advice(Bundle, kw_only=True):
    thresholds: list[ThresholdRow]
    cascades: list[CascadeRow]


def recommend_for(grid: Grid, overrides: dict[str, float | str]) -> Advice:
    """`overrides` holds keys of the study's `[recommend]`."""
    settings = convert(asdict(grid.study.recommend) | overrides, Recommend, "recommend")
    scopes = all_scopes(grid)
    return Advice(
        thresholds=thresholds_table(grid, scopes, settings),
        cascades=cascades_table(grid, scopes, settings),
    )
