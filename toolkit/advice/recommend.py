"""`toolkit recommend`: the advice under the caller's own limits."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import asdict, replace

from toolkit.errors import BadInput
from toolkit.replayer.replayed import Replayed
from toolkit.scores.advice import Advice, advise
from toolkit.scores.grid import Grid
from toolkit.scores.guards import GuardRow
from toolkit.scores.scopes import Place, all_scopes
from toolkit.scores.thresholds import ThresholdRow
from toolkit.scores.verdicts import DefaultBaseline, VerdictRow, default_baseline
from toolkit.study.checks import check_recommend, check_references
from toolkit.study.convert import convert
from toolkit.study.schema import Recommend


@dataclass
class Advised:
    """In each table, the first row is about the scope that the reader asked about."""

    replayed: Replayed
    settings: Recommend
    tables: Advice
    wants_a_threshold: bool
    """Whether the caller or the study gave `max_error`."""

    @property
    def verdict(self) -> VerdictRow | None:
        return next(iter(self.tables.verdicts), None)

    @property
    def guard(self) -> GuardRow | None:
        return next(iter(self.tables.guards), None)

    @property
    def place(self) -> Place | None:
        rows = self.tables.guards or self.tables.verdicts or self.tables.thresholds
        return Place.of(rows[0]) if rows else None

    def at(self, place: Place) -> "Advised":
        """The advice on one scope."""
        own = {name: place.among(getattr(self.tables, name)) for name in Advice.__struct_fields__}
        # With `positive` set, a scope with no guard says "No guard". Only the leading one may.
        is_about_it = own["guards"] or place == self.place
        settings = self.settings if is_about_it else replace(self.settings, positive=None)
        return dataclasses.replace(self, settings=settings, tables=Advice(**own))

    @cached_property
    def thresholds(self) -> list[ThresholdRow]:
        """Those of the leading task set, for each question unless one is chosen."""
        if not (rows := self.tables.thresholds):
            return []
        if self.settings.question not in (None, "all"):
            return Place.of(rows[0]).among(rows)
        return [r for r in rows if (r.task_set, r.padding) == (rows[0].task_set, rows[0].padding)]

    @cached_property
    def default_baseline(self) -> DefaultBaseline | None:
        if self.settings.baseline:
            return None
        return default_baseline(self.replayed.grid, self.settings.model)


def _inherited(grid: Grid, question: object) -> Recommend:
    """The study's settings, less its guard if that label is no option of the chosen question."""
    own = grid.study.recommend
    asked = [one for item in grid.items for one in item.questions if one.name == question]
    if asked and not any(own.positive in one.options for one in asked):
        return replace(own, positive=None, min_recall=None, max_false_alarms=None, miss_cost=None)
    return own


def recommend_for(replayed: Replayed, overrides: Mapping[str, object]) -> Advised:
    """`overrides` holds keys of the study's `[recommend]`."""
    replayed.require_complete()
    grid, manifest, where = replayed.grid, replayed.folder.manifest, str(replayed.folder.path)
    inherited = _inherited(grid, overrides.get("question"))
    settings = convert(asdict(inherited) | dict(overrides), Recommend, "recommend")
    study = replace(manifest.study, recommend=settings)
    check_references(study, where)
    check_recommend(study, grid.items, where)
    if settings == grid.study.recommend and manifest.rules > 1:
        tables = Advice(
            **{name: getattr(replayed.tables, name) for name in Advice.__struct_fields__}
        )
    else:
        tables = advise(grid, all_scopes(grid), settings)
    leading = [rows[0] for rows in (tables.verdicts, tables.thresholds, tables.guards) if rows]
    wanted = overrides.get("task_set")
    if wanted and len(grid.levels) > 1 and any(row.task_set != wanted for row in leading):
        raise BadInput(
            f"{where}: there is no advice on {wanted}, since a model lacks its items or it holds "
            "an item twice. Choose another task set."
        )
    asked_for_one = "max_error" in overrides or settings.max_error != Recommend().max_error
    return Advised(replayed, settings, tables, asked_for_one)
