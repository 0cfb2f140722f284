"""Thresholds and cascades in plain sentences, for `toolkit recommend` and for the site."""

from collections.abc import Iterator

from toolkit.advice.recommend import Advice
from toolkit.report.cells import cell_text
from toolkit.report.numbers import percent, significant
from toolkit.scores.recommendations import CascadeRow, ThresholdRow
from toolkit.scores.scopes import Place

THRESHOLD_COLUMNS = "model task_set? question? padding? n threshold coverage error items_needed"
CASCADE_COLUMNS = """
    model task_set? question? padding? threshold escalated accuracy baseline_accuracy difference low
    non_inferior cost_per_1k_usd baseline_cost_per_1k_usd
"""


def advice_sentences(advice: Advice, place: Place) -> Iterator[str]:
    yield from map(threshold_advice, place.among(advice.thresholds))
    yield from map(cascade_advice, place.among(advice.cascades))


def threshold_advice(row: ThresholdRow) -> str:
    model, bound = row.model, f"{row.max_error * 100:g}%"
    if row.coverage is not None:
        return (
            f"Trust {model} at a confidence of {row.threshold!r} or more. That covers "
            f"{percent(row.coverage)} of items, and with 95% certainty its error there is at "
            f"most {bound}."
        )
    if not row.n_probability:
        return f"{model} gives no usable probabilities, so it can have no threshold."
    if row.items_needed:
        return (
            f"{row.n:,} items are too few to show a threshold at which {model} errs at most "
            f"{bound}. If it goes on as it has, about {row.items_needed:,} would do."
        )
    return (
        f"No threshold can be shown safe for {model}: on these {row.n:,} items, even its most "
        f"confident answers are wrong too often for an error of at most {bound}."
    )


def cascade_advice(row: CascadeRow) -> str:
    model, baseline, margin = row.model, row.baseline, f"{row.margin * 100:g} points"
    if row.threshold is None:
        return (
            f"Keep {baseline}: on the items set aside to choose a threshold, {model} did worse "
            "than it at every one."
        )
    if row.non_inferior:
        verdict = f"{model} can go in front of {baseline}, losing no more than {margin}"
    elif row.high is not None and row.high < -row.margin:
        verdict = f"{model} in front of {baseline} loses more than {margin}"
    else:
        verdict = (
            f"These items can't show that {model} in front of {baseline} stays within {margin}"
        )
    return (
        f"{verdict}. Answering at {row.threshold!r} or more, it passes on "
        f"{percent(row.escalated)} of items. On {row.n:,} items that had no part in that "
        f"choice, the pair scored {percent(row.accuracy)} against "
        f"{percent(row.baseline_accuracy)} ({cell_text(row, 'difference')} points, 95% interval "
        f"{cell_text(row, 'low')}).{_price(row)}"
    )


def _price(row: CascadeRow) -> str:
    cost, alone = row.cost_per_1k_usd, row.baseline_cost_per_1k_usd
    latency, waited = row.latency_mean_s, row.baseline_latency_mean_s
    parts = []
    if cost is not None and alone is not None and (cost or alone):
        parts.append(f"costs USD {significant(cost)} per 1,000 against {significant(alone)}")
    if latency is not None and waited is not None:
        parts.append(f"takes {significant(latency)} s on average against {significant(waited)}")
    return f" It {' and '.join(parts)}." if parts else ""
