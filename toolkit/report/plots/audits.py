"""Audits over time."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from toolkit.report.cells import cell_text
from toolkit.report.models import ModelList
from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import INK, PHONE_IN, Estimate, Plot
from toolkit.scores.promises.audits import AuditsRow, WatchRow
from toolkit.stats.monitor import ALARM_AT


def audits_plot(watch: WatchRow, rows: Sequence[AuditsRow], models: ModelList) -> Plot:
    """Draw the evidence, the hits and the share kept, each against its line."""
    figure = canvas.new_figure(PHONE_IN, 5.4)
    evidence, hits, kept = panels = figure.subplots(3, sharex=True)
    style, ends = (
        canvas.marker_style(models, watch.model) | {"markersize": 3},
        [row.last for row in rows],
    )

    evidence.plot([0, *ends], [1, *(row.evidence for row in rows)], **style)
    evidence.set(yscale="log", title="Evidence that hits have risen")
    evidence.set_ylim(top=3 * max(ALARM_AT, *(row.evidence for row in rows)))
    evidence.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    evidence.yaxis.set_minor_locator(NullLocator())
    _draw_line(evidence, ALARM_AT, f"alarm at {ALARM_AT}")

    reach = canvas.error_bars([Estimate(row.hit_rate, row.low, row.high) for row in rows])
    hits.errorbar(ends, [row.hit_rate for row in rows], reach, elinewidth=0.5, **style)
    hits.set(title="Hits, with 95% intervals")
    _draw_line(hits, watch.limit, f"limit {cell_text(watch, 'limit')}")
    hits.set_ylim(bottom=0)

    kept.plot(ends, [row.kept for row in rows], **style)
    kept.set(title="Requests kept", xlabel="Audit", ylim=(0, 1.05), xlim=(0, 1.02 * ends[-1]))
    _draw_line(kept, watch.kept_before, f"policy {cell_text(watch, 'kept_before')}")
    kept.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    kept.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))

    for axes in (hits, kept):
        axes.yaxis.set_major_formatter(canvas.as_percent())
    for axes in panels if watch.onset else ():
        axes.axvspan(watch.onset, 1.02 * ends[-1], color=INK, alpha=0.08, linewidth=0)
    state = f"raised the alarm at audit {watch.alarm:,}" if watch.alarm else "stayed under its line"
    return Plot(figure, f"Over {watch.n:,} audits, the evidence {state}.")


def _draw_line(axes: Axes, height: float, name: str) -> None:
    axes.axhline(height, color=INK, linestyle="--", linewidth=0.8)
    axes.annotate(
        name.replace(" ", "\n", 1),
        (1, height),
        (4, 0),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        va="center",
    )
