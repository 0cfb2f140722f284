"""`toolkit recommend`: the advice under the caller's own limits."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import asdict, replace

from toolkit.errors import BadInput
from toolkit.replayer.replayed import Replayed
from toolkit.scores.grid import Grid
from toolkit.scores.promises.advice import Advice, advise
from toolkit.scores.promises.default_baseline import DefaultBaseline, default_baseline
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import ScopedRow, ScopeKey, all_scopes, is_asked_about
from toolkit.study.checks import check_recommend, check_references
from toolkit.study.convert import convert
from toolkit.study.schema import Recommend
from toolkit.version import RULES

_GUARD_KEYS = ("positive", "min_recall", "max_false_alarms", "miss_cost", "prevalence")


@dataclass
class Advised:
    """A recording's advice tables, with the settings that they were computed under."""

    replayed: Replayed
    settings: Recommend
    tables: Advice
    asked_about: set[ScopeKey]
    """The scopes that answer the reader's question. Only their rows may lead, or make a policy."""
    wants_a_threshold: bool
    """Whether the caller or the study gave `max_error`."""
    every_verdict: list[VerdictRow]
    """The verdicts of all scopes. `at` does not narrow this list."""

    def _leading(self, rows: list[ScopedRow]) -> list[ScopedRow]:
        return [row for row in rows if ScopeKey.of(row) in self.asked_about]

    @cached_property
    def verdict(self) -> VerdictRow | None:
        """The leading verdict, if there is one."""
        return next(iter(self._leading(self.tables.verdicts)), None)

    @cached_property
    def guard(self) -> GuardRow | None:
        """The leading guard, if there is one."""
        return next(iter(self._leading(self.tables.guards)), None)

    @property
    def scope_key(self) -> ScopeKey | None:
        row = self.guard or self.verdict or next(iter(self.thresholds), None)
        return ScopeKey.of(row) if row else None

    def at(self, scope_key: ScopeKey) -> "Advised":
        """Return the advice on one scope."""
        rows = {
            name: scope_key.among(getattr(self.tables, name)) for name in Advice.__struct_fields__
        }
        # With `positive` set, a scope with no guard says "No guard". Only the leading one may.
        keeps_positive = rows["guards"] or scope_key == self.scope_key
        settings = self.settings if keeps_positive else replace(self.settings, positive=None)
        return dataclasses.replace(
            self, settings=settings, tables=Advice(**rows), asked_about={scope_key}
        )

    @cached_property
    def thresholds(self) -> list[ThresholdRow]:
        """The leading task set's thresholds, for each question unless one is chosen."""
        if not (rows := self._leading(self.tables.thresholds)):
            return []
        if self.settings.question not in (None, "all"):
            return ScopeKey.of(rows[0]).among(rows)
        return [row for row in rows if ScopeKey.of(row).whole == ScopeKey.of(rows[0]).whole]

    @cached_property
    def default_baseline(self) -> DefaultBaseline | None:
        if self.settings.baseline:
            return None
        return default_baseline(self.replayed.grid, self.settings, self.settings.margin)

    @cached_property
    def mix(self) -> Mix:
        return Mix(self.replayed.grid, self.settings)


def _inherited_settings(grid: Grid, overrides: Mapping[str, object]) -> Recommend:
    """Return the study's settings, without those that conflict with the overrides."""
    settings, name = grid.study.recommend, overrides.get("question")
    if settings.baseline == overrides.get("model"):
        settings = replace(settings, baseline=None)
    if settings.model == overrides.get("baseline"):
        settings = replace(settings, model=None)
    asked = [
        question for item in grid.items for question in item.questions if question.name == name
    ]
    positive = overrides.get("positive", settings.positive)
    if asked and not any(positive in question.options for question in asked):
        return replace(settings, **dict.fromkeys(_GUARD_KEYS))
    return settings if positive == settings.positive else replace(settings, prevalence=None)


def refuse_audits(replayed: Replayed) -> None:
    if replayed.grid.study.watch:
        raise BadInput(
            f"{replayed.folder.path}: it holds audits, which mix the requests before a change with "
            "those after it. Test them with toolkit watch. For advice or labels, copy the study "
            "file, give its task set a file of recent requests with unlabelled = true, and record."
        )


def recommend_for(replayed: Replayed, overrides: Mapping[str, object]) -> Advised:
    """Return the recording's advice. `overrides` holds keys of the study's `[recommend]`."""
    refuse_audits(replayed)
    replayed.require_complete()
    grid, manifest, where = replayed.grid, replayed.folder.manifest, str(replayed.folder.path)
    settings = convert(
        asdict(_inherited_settings(grid, overrides)) | dict(overrides), Recommend, "recommend"
    )
    study = replace(manifest.study, recommend=settings)
    check_references(study, where)
    check_recommend(study, grid.items, where)
    scopes = all_scopes(grid)
    if settings == grid.study.recommend and manifest.rules == RULES:
        tables = Advice(
            **{name: getattr(replayed.tables, name) for name in Advice.__struct_fields__}
        )
    else:
        tables = advise(grid, scopes, settings)
    asked_about = {scope.key for scope in scopes if is_asked_about(grid, scope, settings)}
    wants_a_threshold = "max_error" in overrides or settings.max_error != Recommend().max_error
    advised = Advised(replayed, settings, tables, asked_about, wants_a_threshold, tables.verdicts)
    named = [str(overrides[key]) for key in ("question", "task_set") if key in overrides]
    lacks_its_verdict = tables.verdicts and not advised.verdict
    if named and (lacks_its_verdict or (tables.thresholds and not advised.scope_key)):
        raise BadInput(
            f"{where}: there is no advice on {' of '.join(named)}, since a model lacks its items, "
            "it has no labels or it holds an item twice. Choose another."
        )
    return advised
