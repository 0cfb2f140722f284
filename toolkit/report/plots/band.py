"""A guard's band: where its cuts fall among the probabilities that it gave."""

import numpy as np

from toolkit.report.plots import canvas
from toolkit.report.plots.canvas import INK, PHONE_IN, Plot, short
from toolkit.scores.promises.guards import GuardRow
from toolkit.stats.summaries import Flags, Floats

BINS = 32
_ZONES = {"Allow": "#009988", "Review": "#999999", "Block": "#CC3311"}
_TICKS = (0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999)


def band_plot(row: GuardRow, positive: Flags, scores: Floats) -> Plot:
    """Draw the positives' probabilities above a line and the negatives' below, with the cuts.

    Each side is in shares of its own total. The scale is of log odds, since cuts often lie close to
    0 or 1.
    """
    figure, axes = canvas.new_axes(PHONE_IN, 2.2)
    cuts = [cut for cut in row.band if cut is not None and 0 < cut < 1]
    shown = [*cuts, *np.clip(scores[(scores > 0) & (scores < 1)], _TICKS[0], _TICKS[-1])]
    lowest, highest = min([0.1, *shown]) / 2, (1 + max([0.9, *shown])) / 2

    def log_odds(probability: Floats | float) -> Floats:
        clipped = np.clip(probability, lowest, highest)
        return np.asarray(np.log(clipped / (1 - clipped)))

    left, right = float(log_odds(0.0)) - 0.2, float(log_odds(1.0)) + 0.2
    allow = left if not row.allow_below else float(log_odds(row.allow_below))
    block = right if row.block_above is None else float(log_odds(row.block_above))
    # No bar may straddle a cut. An item that is exactly on one is reviewed.
    even, tallest = np.linspace(left, right, BINS + 1), 0.0
    is_clear = np.minimum(abs(even - allow), abs(even - block)) > (even[1] - even[0]) / 2
    edges = np.unique([left, allow - 1e-9, block + 1e-9, right, *even[is_clear]])
    for sign, side in ((1, scores[positive]), (-1, scores[~positive])):
        shares = np.histogram(log_odds(side), edges)[0] / len(side)
        axes.stairs(sign * shares, edges, fill=True, color=INK, alpha=0.45 + 0.15 * sign, lw=0)
        tallest = max(tallest, shares.max())

    names = (f"Allow below {row.allow_below!r}", "Review", f"Block above {row.block_above!r}")
    spans = zip(names, _ZONES.values(), (left, allow, block), (allow, block, right))
    zones = {
        name: axes.axvspan(start, end, color=colour, alpha=0.25, lw=0, zorder=0)
        for name, colour, start, end in spans
        if start < end
    }
    axes.axhline(0, color=INK, linewidth=0.6)
    ticks = [tick for tick in _TICKS if lowest <= tick <= highest]
    axes.set_xticks(log_odds(np.array(ticks)), [f"{tick:g}" for tick in ticks])
    axes.set_yticks([tallest / 2, -tallest / 2], ["Positives", "Negatives"])
    axes.set(xlim=(left, right), ylim=(-1.05 * tallest, 1.05 * tallest))
    axes.set_xlabel(f"Probability of {short(row.positive, 20)}, on a scale of log odds")
    canvas.remove_frame(axes)
    canvas.legend_below(figure, list(zones.values()), list(zones), 3)
    described = ", ".join(zones).lower()
    return Plot(
        figure, f"The probabilities of {row.model} for positives and negatives: {described}."
    )
