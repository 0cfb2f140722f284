"""Every table of a recording."""

from collections.abc import Sequence

from msgspec.structs import replace

from toolkit.scores import accounts, mistakes
from toolkit.scores.advice import advise
from toolkit.scores.agreement import AgreementRow, agreement_table
from toolkit.scores.audits import Audits, AuditsRow, LabelShiftRow, WatchRow
from toolkit.scores.baselines import BaselineRow, FrontierRow, baselines_table, frontiers_table
from toolkit.scores.calibration import CalibrationRow, calibration_table
from toolkit.scores.cascades import CascadeRow
from toolkit.scores.columns import Bundle
from toolkit.scores.comparisons import ComparisonRow, comparisons_table
from toolkit.scores.curves import (
    ReliabilityRow,
    RiskCoverageRow,
    reliability_table,
    risk_coverage_table,
)
from toolkit.scores.first_methods import first_cascades, first_thresholds
from toolkit.scores.grid import Grid
from toolkit.scores.guards import GuardRow
from toolkit.scores.harms import HarmRow
from toolkit.scores.judges import JudgeRow, SplitRow, judges_table, splits_table
from toolkit.scores.looks import LookRow, looks_table
from toolkit.scores.option_order import OptionOrderRow, option_order_table
from toolkit.scores.ordinal import (
    OrdinalComparisonRow,
    OrdinalRow,
    ordinal_comparisons_table,
    ordinal_table,
)
from toolkit.scores.rates import RateRow, rates_table
from toolkit.scores.repeatability import RepeatabilityRow, repeatability_table
from toolkit.scores.results import ResultRow, results_table
from toolkit.scores.rot import LengthRow, RotRow, lengths_table, rot_table
from toolkit.scores.rot_contrasts import RotContrastRow, rot_contrasts_table
from toolkit.scores.safe_lengths import SafeLengthRow, safe_lengths_table
from toolkit.scores.scopes import PoolRow, all_scopes, measurable, pools_table
from toolkit.scores.sensitivity import (
    SensitivityComparisonRow,
    SensitivityRow,
    sensitivity_comparisons_table,
    sensitivity_table,
)
from toolkit.scores.slices import SliceRow, slices_table
from toolkit.scores.thresholds import ThresholdRow
from toolkit.scores.verdicts import VerdictRow
from toolkit.scores.warnings import WarningRow, warnings_table
from toolkit.scores.wordings import WordingRow, wordings_table


class Tables(Bundle, kw_only=True):
    results: list[ResultRow] = []
    comparisons: list[ComparisonRow] = []
    agreement: list[AgreementRow] = []
    repeatability: list[RepeatabilityRow] = []
    safe_lengths: list[SafeLengthRow] = []
    rot: list[RotRow] = []
    rot_contrasts: list[RotContrastRow] = []
    ordinal: list[OrdinalRow] = []
    ordinal_comparisons: list[OrdinalComparisonRow] = []
    judges: list[JudgeRow] = []
    splits: list[SplitRow] = []
    rates: list[RateRow] = []
    wordings: list[WordingRow] = []
    verdicts: list[VerdictRow] = []
    thresholds: list[ThresholdRow] = []
    cascades: list[CascadeRow] = []
    guards: list[GuardRow] = []
    harms: list[HarmRow] = []
    looks: list[LookRow] = []
    watch: list[WatchRow] = []
    audits: list[AuditsRow] = []
    label_shifts: list[LabelShiftRow] = []
    calibration: list[CalibrationRow] = []
    reliability: list[ReliabilityRow] = []
    risk_coverage: list[RiskCoverageRow] = []
    sensitivity: list[SensitivityRow] = []
    sensitivity_comparisons: list[SensitivityComparisonRow] = []
    frontiers: list[FrontierRow] = []
    baselines: list[BaselineRow] = []
    pools: list[PoolRow] = []
    lengths: list[LengthRow] = []
    option_order: list[OptionOrderRow] = []
    confusion: list[mistakes.ConfusionRow] = []
    labels: list[mistakes.LabelRow] = []
    slices: list[SliceRow] = []
    suspect_items: list[mistakes.SuspectRow] = []
    spend: list[accounts.SpendRow] = []
    served: list[accounts.ServedRow] = []
    failures: list[accounts.FailureRow] = []
    warnings: list[WarningRow] = []


def score(grid: Grid, added_late: Sequence[str], rules: int, *, is_final: bool) -> Tables:
    """A partial recording gets only the tables that rank nothing."""
    scopes = all_scopes(grid)
    labelled = measurable(grid, scopes)
    unpooled = [scope for scope in labelled if scope.task_set in grid.levels]
    tables = Tables(
        results=results_table(grid, scopes),
        ordinal=ordinal_table(grid, labelled),
        reliability=reliability_table(grid, labelled),
        baselines=baselines_table(grid, labelled),
        spend=accounts.spend_table(grid),
        served=accounts.served_table(grid),
        failures=accounts.failures_table(grid),
    )
    if is_final:
        tables.comparisons = comparisons_table(grid, labelled)
        tables.agreement = agreement_table(grid, scopes)
        tables.repeatability = repeatability_table(grid, scopes)
        tables.ordinal_comparisons = ordinal_comparisons_table(grid, labelled)
        tables.judges, tables.splits = judges_table(grid), splits_table(grid)
        tables.rates = rates_table(grid)
        tables.wordings = wordings_table(grid, labelled)
        tables.safe_lengths = safe_lengths_table(grid)
        tables.looks = looks_table(grid, scopes)
        tables.rot = rot_table(grid)
        tables.rot_contrasts = rot_contrasts_table(grid)
        advice = advise(grid, scopes, grid.study.recommend, as_released=rules < 3)
        tables = replace(tables, **advice.by_name())
        if rules == 1 and grid.cluster_sizes.max() == 1:  # With copies, they were unsound.
            tables.thresholds = list(first_thresholds(grid, scopes))
            tables.cascades = list(first_cascades(grid, scopes))
        tables.calibration = calibration_table(grid, labelled if rules < 3 else unpooled)
        tables.risk_coverage = risk_coverage_table(grid, labelled)
        tables.sensitivity = sensitivity_table(grid, labelled)
        tables.sensitivity_comparisons = sensitivity_comparisons_table(grid, labelled)
        tables.frontiers = frontiers_table(grid, tables.results, labelled)
        tables.pools = pools_table(grid)
        tables.lengths = lengths_table(grid)
        tables.option_order = option_order_table(grid)
        tables.confusion = mistakes.confusion_table(grid)
        tables.labels = mistakes.labels_table(grid)
        tables.slices = slices_table(grid)
        tables.suspect_items = mistakes.suspect_items_table(grid)
        if grid.study.watch:
            audits = Audits(grid, grid.study.watch)
            tables.watch, tables.audits = audits.watch_table(), audits.audits_table()
            tables.label_shifts = audits.label_shifts_table()
            tables.looks = []  # The monitor pays nothing for looking again.
    tables.warnings = warnings_table(grid, tables.option_order, tables.spend, added_late)
    return tables
