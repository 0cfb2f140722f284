"""How each column is headed and written, on the site and in the terminal."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

from toolkit.scores.grid import Row

DASH = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def _hundredths(rate: float, decimals: int = 1) -> Decimal:
    """Halves round up, as they do by hand: 385 of 400 is 96.3%."""
    return Decimal(f"{rate * 100:.9f}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)


def percent(rate: float) -> str:
    """Never rounds to 0% or 100% what is neither."""
    decimals = 1
    while 0 < rate < 1 and _hundredths(rate, decimals) in (0, 100) and decimals < 6:
        decimals += 1
    return f"{_hundredths(rate, decimals)}%"


def points(difference: float) -> str:
    return f"{_hundredths(difference):+}".replace("-", MINUS) if difference else "0.0"


def unsigned_points(difference: float) -> str:
    return str(_hundredths(abs(difference)))


def significant(value: float) -> str:
    """Three significant digits, with no exponent."""
    if not value:
        return "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}".replace("-", MINUS)


def p_value(p: float) -> str:
    if p < 0.001:
        return f"{p:.1e}" if p else "<1e-300"
    return f"{p:.5f}" if abs(p - 0.05) < 0.0005 else f"{p:.3f}"


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)


class Column(NamedTuple):
    heading: str
    write: Callable[[Any], str] = plain
    undefined: str = "not known"
    """Why a cell can be empty."""
    ends: tuple[str, str] | None = None
    """For an interval, the two columns that it shows."""


_NO_ITEMS = "no item was scored"
_NO_PROBABILITY = "no answer had a usable probability"
_ONE_CLASS = "it needs both right and wrong answers with probabilities"
_NO_COST = "no reply stated a cost, and the model has no price"
_NO_TIME = "no duration was recorded"
_NO_THRESHOLD = "no threshold qualifies"
_UNSHARED = "the two share no scored item"
_score: Callable[[float], str] = "{:.3f}".format


def _interval(prefix: str, write: Callable[[float], str], undefined: str, name: str = "") -> Column:
    return Column(f"{name}95% interval", write, undefined, (f"{prefix}low", f"{prefix}high"))


COLUMNS = {
    "n": Column("Items"),
    "accuracy": Column("Accuracy", percent, _NO_ITEMS),
    "accuracy_interval": _interval("accuracy_", percent, _NO_ITEMS),
    "rate_interval": _interval("", percent, _NO_ITEMS),
    "points_interval": _interval("", points, _UNSHARED),
    "shift_interval": _interval("", significant, "not tested", "Change, "),
    "bootstrap_interval": _interval("bootstrap_", points, _UNSHARED, "Bootstrap "),
    "newcombe_interval": _interval("newcombe_", points, _UNSHARED, "Newcombe "),
    "auroc": Column("AUROC", _score, _ONE_CLASS),
    "auroc_interval": _interval("auroc_", _score, f"{_ONE_CLASS}, in the first run"),
    "brier": Column("Brier", _score, _NO_PROBABILITY),
    "ece": Column("ECE", _score, _NO_PROBABILITY),
    "mean_confidence": Column("Mean confidence", _score, _NO_PROBABILITY),
    "lowest_confidence": Column("Lowest confidence", _score),
    "n_probability": Column("With a probability"),
    "n_confident": Column("At 0.90 or more", plain, _NO_PROBABILITY),
    "n_near_certain": Column("At 0.99 or more", plain, _NO_PROBABILITY),
    "confident_wrong": Column("Wrong at 0.90 or more", plain, _NO_PROBABILITY),
    "not_most_probable": Column("Not the top option", plain, _NO_PROBABILITY),
    "cost_per_1k_usd": Column("USD per 1,000", significant, _NO_COST),
    "cost_all_per_1k_usd": Column("With retries", significant, _NO_COST),
    "baseline_cost_per_1k_usd": Column("Baseline USD per 1,000", significant, _NO_COST),
    "cost_imputed": Column("Costs imputed"),
    "spend_usd": Column("Spend (USD)", significant, _NO_COST),
    "latency_median_s": Column("Median latency (s)", significant, _NO_TIME),
    "latency_p25_s": Column("p25 (s)", significant, _NO_TIME),
    "latency_p75_s": Column("p75 (s)", significant, _NO_TIME),
    "latency_p95_s": Column("p95 (s)", significant, _NO_TIME),
    "latency_all_median_s": Column("Median with retries (s)", significant, _NO_TIME),
    "latency_mean_s": Column("Mean latency (s)", significant, _NO_TIME),
    "baseline_latency_mean_s": Column("Baseline latency (s)", significant, _NO_TIME),
    "a": Column("Model A"),
    "b": Column("Model B"),
    "only_a": Column("Only A right"),
    "only_b": Column("Only B right"),
    "difference": Column("Difference (points)", points, _UNSHARED),
    "change": Column("Change (points)", points, _UNSHARED),
    "p": Column("p", p_value, "it could not be tested"),
    "p_holm": Column("p, Holm", p_value, _UNSHARED),
    "detectable": Column(
        "Detectable alone", unsigned_points, "too few items to detect any difference"
    ),
    "detectable_holm": Column(
        "Detectable (points)", unsigned_points, "too few items to detect any"
    ),
    "significant": Column("Interval excludes 0"),
    "agreement": Column("Same label in all runs", percent, "no item was valid in every run"),
    "pairwise_agreement": Column("In any two runs", percent, "no item was valid in every run"),
    "same_vector": Column("Same vector", percent, _NO_PROBABILITY),
    "same_confidence": Column("Same confidence", percent, _NO_PROBABILITY),
    "mean_total_variation": Column("Mean total variation", significant, _NO_PROBABILITY),
    "mean_confidence_change": Column("Mean change in confidence", significant, _NO_PROBABILITY),
    # In full: a threshold that was rounded down would lose its guarantee.
    "threshold": Column("Threshold", repr, _NO_THRESHOLD),
    "coverage": Column("Items covered", percent, _NO_THRESHOLD),
    "error": Column("Error seen there", percent, _NO_THRESHOLD),
    "items_needed": Column("Items needed", plain, "it has a threshold, or more would not help"),
    "escalated": Column("Escalated", percent),
    "baseline_accuracy": Column("Baseline accuracy", percent),
    "non_inferior": Column("Shown no worse"),
    "precision": Column("Precision", percent, "the label was never chosen"),
    "recall": Column("Recall", percent, "no item has this label"),
    "chance": Column("Chance", percent),
    "commonest": Column("Always the commonest label", percent),
    "flip_rate": Column("Flip rate", percent),
    "position": Column("Most favoured position", plain, "the order of options is not known"),
    "position_share": Column("Picks there", percent, "the order of options is not known"),
    "sent_tokens": Column("Tokens sent", "{:,.0f}".format),
    "input_tokens": Column("Tokens reported", "{:,.0f}".format, "no reply stated its tokens"),
    "estimated_usd": Column("Estimated USD", significant),
    "item_id": Column("Item"),
    "gold": Column("Right label"),
    "choice": Column("Chosen", plain, "the item failed"),
    "first_started": Column("From (UTC)", lambda date: date[:16].replace("T", " ")),
    "last_started": Column("To (UTC)", lambda date: date[:16].replace("T", " ")),
    "served_provider": Column("Served by", plain, "the replies name no provider"),
}


def column(name: str) -> Column:
    return COLUMNS.get(name) or Column(name.replace("_", " ").capitalize())


def value_of(row: Row, name: str) -> Any:
    """What a cell sorts by. An interval sorts by its lower end."""
    ends = column(name).ends
    return row[ends[0] if ends else name]


def cell_text(row: Row, name: str) -> str:
    spec, value = column(name), value_of(row, name)
    if value is None:
        return DASH
    if spec.ends:
        return " to ".join(spec.write(row[end]) for end in spec.ends)
    return (
        significant(value)
        if spec.write is plain and isinstance(value, float)
        else spec.write(value)
    )


def varying(rows: list[Row], *names: str) -> list[str]:
    """Those of `names` that tell the rows apart, and so are worth a column."""
    return [name for name in names if len({row[name] for row in rows}) > 1]
