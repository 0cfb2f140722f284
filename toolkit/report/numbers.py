"""How figures are rounded for people to read."""

import math
from decimal import ROUND_HALF_UP, Decimal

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


def limit(rate: float) -> str:
    """A rate that the user chose, as they gave it."""
    return f"{rate * 100:g}%"


def span(low: float | None, high: float | None) -> str:
    """An interval of a difference, in points."""
    return DASH if low is None or high is None else f"{points(low)} to {points(high)}"


def cost_ratio(own: float, other: float) -> str:
    """Such as '1/52 of' or '2.50 times'. `other` is above 0."""
    if not own:
        return "none of"
    if other >= 10 * own:
        return f"1/{other / own:,.0f} of"
    return f"{significant(own / other)} times" if own >= 2 * other else f"{own / other:.0%} of"
