"""How figures are rounded for people to read."""

import math
from decimal import ROUND_HALF_UP, Decimal

DASH = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def _hundredths(rate: float, decimals: int = 1) -> Decimal:
    """Return a rate times 100, with halves rounded up: 385 of 400 is 96.3."""
    return Decimal(f"{rate * 100:.9f}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)


def percent(rate: float) -> str:
    """Return a rate as a percentage, never rounded to 0% or 100% unless it is exactly that."""
    decimals = 1
    while 0 < rate < 1 and _hundredths(rate, decimals) in (0, 100) and decimals < 6:
        decimals += 1
    return f"{_hundredths(rate, decimals)}%"


def points(difference: float) -> str:
    """Return a difference of rates in percentage points, with its sign."""
    return f"{_hundredths(difference):+}".replace("-", MINUS) if difference else "0.0"


def unsigned_points(difference: float) -> str:
    return str(_hundredths(abs(difference)))


def significant(value: float) -> str:
    """Return a number to three significant digits, with no exponent."""
    if not value:
        return "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}".replace("-", MINUS)


def p_value(p: float) -> str:
    """Return a p-value, with more digits where three would hide its side of 0.05."""
    if p < 0.001:
        return f"{p:.1e}" if p else "<1e-300"
    return f"{p:.5f}" if abs(p - 0.05) < 0.0005 else f"{p:.3f}"


def limit(rate: float) -> str:
    """Return a rate that the user chose as a percentage, unrounded."""
    return f"{rate * 100:g}%"


def margin_points(margin: float) -> str:
    """Return a margin that the user chose, such as '2 points'."""
    return f"{margin * 100:g} point{'' if margin == 0.01 else 's'}"


def span(low: float | None, high: float | None) -> str:
    """Return the interval of a difference, in points."""
    return DASH if low is None or high is None else f"{points(low)} to {points(high)}"


def cost_ratio(cost: float, other_cost: float) -> str:
    """Return words such as '1/52 of' or '2.50 times'. `other_cost` must be above 0."""
    if not cost:
        return "none of"
    if other_cost >= 10 * cost:
        return f"1/{other_cost / cost:,.0f} of"
    return (
        f"{significant(cost / other_cost)} times"
        if cost >= 2 * other_cost
        else f"{cost / other_cost:.0%} of"
    )
