"""The verdict, guards and thresholds, as `toolkit recommend` gives them with no flags."""

from collections.abc import Iterator
from functools import partial

from toolkit.advice.recommend import Advised
from toolkit.report.cells import cell_text
from toolkit.report.numbers import percent, significant
from toolkit.report.pages import Contents
from toolkit.report.pages.slider import slider_json
from toolkit.report.plots.band import band_plot
from toolkit.report.plots.canvas import Drawing
from toolkit.report.plots.curves import MAX_CURVES, precision_recall_plot, roc_plot
from toolkit.report.sentences.advice import advice_sections
from toolkit.report.sentences.findings import advice_at
from toolkit.report.view import View
from toolkit.scores.looks import look_at
from toolkit.scores.promises.guards import PositiveScores
from toolkit.scores.scopes import ScopeKey


def contents(view: View) -> Contents:
    advised = view.advised
    # The page opens on the same scope as the first page does.
    first = advised.scope_key.whole if advised.scope_key and advised.guard else advised.scope_key
    scope_keys = sorted(view.scope_keys, key=lambda scope_key: scope_key != first)
    return {
        "advice_at": {
            scope_key: found for scope_key in scope_keys if (found := advice_at(view, scope_key))
        },
        "slider_of": partial(slider_json, view),
        "bands_of": lambda advised: list(band_plots(view, advised)),
        "drawn": [advised.scope_key, *view.featured],
        "guard_plots_of": lambda advised: list(_guard_plots(view, advised)),
        "tabled": {passage.title: passage for passage in advice_sections(view, advised)},
        "harms": view.privacy.harms(advised.tables.harms),
    }


def verdict_bars(advised: Advised) -> list[tuple[str, float, str]]:
    """Return what a change would cost beside the baseline, and how much the model would answer."""
    if not ((row := advised.verdict) and row.advises_a_change):
        return []
    bars = [
        (f"Answered by {row.model}", row.kept, cell_text(row, "kept")),
        (f"Answered by {row.baseline}", 1 - row.kept, percent(1 - row.kept)),
    ]
    if (cost := row.baseline_cost_per_1k_usd) and (saving := row.saving_per_1k_usd):
        bars += [
            ("Cost as advised", 1 - saving / cost, f"USD {significant(cost - saving)} per 1,000"),
            (f"Cost of {row.baseline} alone", 1, f"USD {significant(cost)} per 1,000"),
        ]
    return bars


def band_plots(view: View, advised: Advised) -> Iterator[tuple[str, Drawing]]:
    """Yield the leading guard's band, if it has one."""
    if (row := advised.guard) and row.reviewed is not None:
        grid = view.replayed.grid
        rows = look_at(grid, view.outline.rows_at(ScopeKey.of(row)), [row.model]).rows
        positive, scores = PositiveScores.of(
            grid, grid.first_runs[row.model], rows, row.positive
        ).answered
        if positive.any() and not positive.all():
            yield (
                f"The band of {row.model} on {view.name(row)}",
                partial(band_plot, row, positive, scores),
            )


def _guard_plots(view: View, advised: Advised) -> Iterator[tuple[str, Drawing]]:
    grid, label = view.replayed.grid, advised.settings.positive or ""
    curves = {
        row.model: PositiveScores.of(
            grid, grid.first_runs[row.model], view.outline.rows_at(ScopeKey.of(row)), label
        ).answered
        for row in advised.tables.guards[:MAX_CURVES]
        if row.class_auroc is not None
    }
    if curves:
        share = advised.tables.guards[0].prevalence
        yield (
            "Precision and recall",
            partial(precision_recall_plot, curves, label, share, view.models),
        )
        yield (
            "ROC",
            partial(roc_plot, curves, f"Recall of {label}", "Negatives flagged", view.models),
        )
