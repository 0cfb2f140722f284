"""Every table of a recording. Each is computed when it is first read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import msgspec

from toolkit.cores import parallel_map, runs_in_parallel
from toolkit.earlier_rules import CALIBRATED_POOLS, FIRST_ADVICE_METHODS
from toolkit.scores.columns import Row
from toolkit.scores.grid import Grid
from toolkit.scores.looks import LookRow, looks_table
from toolkit.scores.measures import accounts, mistakes
from toolkit.scores.measures.agreement import AgreementRow, agreement_table
from toolkit.scores.measures.baselines import (
    BaselineRow,
    FrontierRow,
    baselines_table,
    frontiers_table,
)
from toolkit.scores.measures.calibration import CalibrationRow, calibration_table
from toolkit.scores.measures.comparisons import ComparisonRow, comparisons_table
from toolkit.scores.measures.curves import (
    ReliabilityRow,
    RiskCoverageRow,
    reliability_table,
    risk_coverage_table,
)
from toolkit.scores.measures.judges import JudgeRow, SplitRow, judges_table, splits_table
from toolkit.scores.measures.option_order import OptionOrderRow, option_order_table
from toolkit.scores.measures.ordinal import (
    OrdinalComparisonRow,
    OrdinalRow,
    ordinal_comparisons_table,
    ordinal_table,
)
from toolkit.scores.measures.rates import RateRow, rates_table
from toolkit.scores.measures.repeatability import RepeatabilityRow, repeatability_table
from toolkit.scores.measures.results import ResultRow, results_table
from toolkit.scores.measures.rot import LengthRow, RotRow, lengths_table, rot_table
from toolkit.scores.measures.rot_contrasts import RotContrastRow, rot_contrasts_table
from toolkit.scores.measures.sensitivity import (
    SensitivityComparisonRow,
    SensitivityRow,
    sensitivity_comparisons_table,
    sensitivity_table,
)
from toolkit.scores.measures.slices import SliceRow, slices_table
from toolkit.scores.measures.standings import StandingRow, standings_table
from toolkit.scores.measures.warnings import WarningRow, warnings_table
from toolkit.scores.measures.wordings import WordingRow, wordings_table
from toolkit.scores.promises.advice import Advice, advise
from toolkit.scores.promises.audits import Audits, AuditsRow, LabelShiftRow, WatchRow
from toolkit.scores.promises.cascades import CascadeRow
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.harms import HarmRow
from toolkit.scores.promises.rules1 import first_cascades, first_thresholds
from toolkit.scores.promises.safe_lengths import SafeLengthRow, safe_lengths_table
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import PoolRow, Scope, all_scopes, measurable, pools_table
from toolkit.stats.bootstrap import cache_random_words

AnyRow = TypeVar("AnyRow", bound=Row)


@dataclass
class Scorable:
    """What a recording's tables are computed from, and the work that several of them share."""

    grid: Grid
    added_late: Sequence[str]
    """The models that were added after an earlier version had been scored."""
    rules: int
    is_final: bool
    """Whether the recording is finished. If not, the tables that rank or advise are empty."""

    @cached_property
    def scopes(self) -> list[Scope]:
        return all_scopes(self.grid)

    @cached_property
    def labelled(self) -> list[Scope]:
        return measurable(self.grid, self.scopes)

    @property
    def calibrated(self) -> list[Scope]:
        """The scopes that get a row in `calibration`."""
        if CALIBRATED_POOLS.applies_to(self.rules):
            return self.labelled
        return [scope for scope in self.labelled if scope.task_set in self.grid.levels]

    @cached_property
    def advice(self) -> Advice:
        grid = self.grid
        advice = advise(grid, self.scopes, grid.study.recommend, self.rules)
        # The first methods are unsound where items have copies, so today's replace them there.
        if FIRST_ADVICE_METHODS.applies_to(self.rules) and grid.cluster_sizes.max() == 1:
            advice.thresholds = list(first_thresholds(grid, self.scopes))
            advice.cascades = list(first_cascades(grid, self.scopes))
        return advice

    @cached_property
    def results(self) -> list[ResultRow]:
        return results_table(self.grid, self.scopes)

    @cached_property
    def comparisons(self) -> list[ComparisonRow]:
        return comparisons_table(self.grid, self.labelled)

    @cached_property
    def option_order(self) -> list[OptionOrderRow]:
        return option_order_table(self.grid) if self.is_final else []

    @cached_property
    def spend(self) -> list[accounts.SpendRow]:
        return accounts.spend_table(self.grid)

    @cached_property
    def audits(self) -> Audits | None:
        return Audits(self.grid, self.grid.study.watch) if self.grid.study.watch else None


class _Table(Generic[AnyRow]):
    """An attribute of `Tables` that computes its rows when it is first read."""

    def __init__(
        self,
        row_type: type[AnyRow],
        compute: Callable[[Scorable], list[AnyRow]],
        *,
        ranks: bool = True,
    ) -> None:
        self.row_type, self._compute, self._ranks = row_type, compute, ranks

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tables: "Tables", owner: type) -> list[AnyRow]:
        source = tables._source
        rows = self._compute(source) if source and (source.is_final or not self._ranks) else []
        tables._check(self._name, rows)
        vars(tables)[self._name] = rows
        return rows


class Tables:
    """The tables of `source`. With no source, it has the `precomputed` ones and no others.

    `check` is called with each table's name and rows, before anything else sees them.
    """

    results = _Table(ResultRow, lambda s: s.results, ranks=False)
    standings = _Table(
        StandingRow, lambda s: standings_table(s.grid, s.results, s.comparisons, s.labelled)
    )
    comparisons = _Table(ComparisonRow, lambda s: s.comparisons)
    agreement = _Table(AgreementRow, lambda s: agreement_table(s.grid, s.scopes))
    repeatability = _Table(RepeatabilityRow, lambda s: repeatability_table(s.grid, s.scopes))
    safe_lengths = _Table(SafeLengthRow, lambda s: safe_lengths_table(s.grid))
    rot = _Table(RotRow, lambda s: rot_table(s.grid))
    rot_contrasts = _Table(RotContrastRow, lambda s: rot_contrasts_table(s.grid, s.rules))
    ordinal = _Table(OrdinalRow, lambda s: ordinal_table(s.grid, s.labelled), ranks=False)
    ordinal_comparisons = _Table(
        OrdinalComparisonRow, lambda s: ordinal_comparisons_table(s.grid, s.labelled)
    )
    judges = _Table(JudgeRow, lambda s: judges_table(s.grid))
    splits = _Table(SplitRow, lambda s: splits_table(s.grid))
    rates = _Table(RateRow, lambda s: rates_table(s.grid))
    wordings = _Table(WordingRow, lambda s: wordings_table(s.grid, s.labelled))
    verdicts = _Table(VerdictRow, lambda s: s.advice.verdicts)
    thresholds = _Table(ThresholdRow, lambda s: s.advice.thresholds)
    cascades = _Table(CascadeRow, lambda s: s.advice.cascades)
    guards = _Table(GuardRow, lambda s: s.advice.guards)
    harms = _Table(HarmRow, lambda s: s.advice.harms)
    # Audits have no looks, since the monitor's guarantee already allows for repeated checks.
    looks = _Table(LookRow, lambda s: [] if s.grid.study.watch else looks_table(s.grid, s.scopes))
    watch = _Table(WatchRow, lambda s: s.audits.watch_table() if s.audits else [])
    audits = _Table(AuditsRow, lambda s: s.audits.audits_table() if s.audits else [])
    label_shifts = _Table(
        LabelShiftRow, lambda s: s.audits.label_shifts_table() if s.audits else []
    )
    calibration = _Table(CalibrationRow, lambda s: calibration_table(s.grid, s.calibrated))
    reliability = _Table(
        ReliabilityRow, lambda s: reliability_table(s.grid, s.labelled), ranks=False
    )
    risk_coverage = _Table(RiskCoverageRow, lambda s: risk_coverage_table(s.grid, s.labelled))
    sensitivity = _Table(SensitivityRow, lambda s: sensitivity_table(s.grid, s.labelled))
    sensitivity_comparisons = _Table(
        SensitivityComparisonRow, lambda s: sensitivity_comparisons_table(s.grid, s.labelled)
    )
    frontiers = _Table(FrontierRow, lambda s: frontiers_table(s.grid, s.results, s.labelled))
    baselines = _Table(BaselineRow, lambda s: baselines_table(s.grid, s.labelled), ranks=False)
    pools = _Table(PoolRow, lambda s: pools_table(s.grid))
    lengths = _Table(LengthRow, lambda s: lengths_table(s.grid))
    option_order = _Table(OptionOrderRow, lambda s: s.option_order)
    confusion = _Table(mistakes.ConfusionRow, lambda s: mistakes.confusion_table(s.grid))
    labels = _Table(mistakes.LabelRow, lambda s: mistakes.labels_table(s.grid))
    slices = _Table(SliceRow, lambda s: slices_table(s.grid))
    suspect_items = _Table(mistakes.SuspectRow, lambda s: mistakes.suspect_items_table(s.grid))
    spend = _Table(accounts.SpendRow, lambda s: s.spend, ranks=False)
    served = _Table(accounts.ServedRow, lambda s: accounts.served_table(s.grid), ranks=False)
    failures = _Table(accounts.FailureRow, lambda s: accounts.failures_table(s.grid), ranks=False)
    warnings = _Table(
        WarningRow,
        lambda s: warnings_table(s.grid, s.option_order, s.spend, s.added_late),
        ranks=False,
    )

    def __init__(
        self,
        source: Scorable | None = None,
        check: Callable[[str, Sequence[Row]], None] = lambda name, rows: None,
        **precomputed: Sequence[Row],
    ) -> None:
        self._source, self._check = source, check
        vars(self).update(precomputed)

    @classmethod
    def row_types(cls) -> dict[str, type[Row]]:
        return {
            name: value.row_type for name, value in vars(cls).items() if isinstance(value, _Table)
        }

    def by_name(self) -> dict[str, list[Row]]:
        """Return every table. Those of a large recording are computed on several cores."""
        missing = [name for name in self.row_types() if name not in vars(self)]
        source = self._source
        if missing and source and source.is_final and runs_in_parallel(source.grid.size):
            # Whatever is loaded or computed before the fork, the workers need not repeat.
            import scipy.special  # noqa: F401

            cache_random_words(len(source.grid.entries))
            _ = source.results
            _compute_in_parallel(source, ["comparisons", "advice"], source.grid.size)
            _compute_in_parallel(self, missing, source.grid.size)
        return {name: getattr(self, name) for name in self.row_types()}

    def as_dicts(self) -> dict[str, list[dict[str, Any]]]:
        return dict(msgspec.to_builtins(self.by_name()))


def _compute_in_parallel(owner: Scorable | Tables, names: list[str], outcomes: int) -> None:
    """Compute these cached attributes of `owner` in parallel, and store them on it."""
    vars(owner).update(zip(names, parallel_map(partial(getattr, owner), names, outcomes)))
