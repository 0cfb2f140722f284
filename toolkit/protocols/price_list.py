"""Prices and context windows from the list that the package genai-prices ships.

The package is imported only when something is looked up, which replay never does.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from msgspec import structs

from toolkit.protocols.services import SERVICES
from toolkit.study.schema import Model, Price, Study

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, PriceCalculation

_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}
_TIER_FIELDS = ("service_tier", "speed")
"""Fields of a request that choose between a model's prices."""
_UNLISTED_WINDOWS = {
    "inception/mercury-decide": 65_536,
    "liquid/d1": 65_536,
    "moonshotai/kimi-k2.5": 262_144,
}


class ListPrice(Price, frozen=True, kw_only=True):
    """A model's price as the list gave it on one day."""

    above: list[tuple[int, Price]] = []
    """The prices of a whole request whose input has more than so many tokens, fewest first."""
    listed_as: str
    """The list's names for the provider and the model."""
    source: str
    date: str
    """The day for which it was looked up, in UTC."""

    def for_input(self, tokens: int) -> Price:
        passed = [price for start, price in self.above if tokens > start]
        return passed[-1] if passed else self


def list_prices(study: Study, kept: Mapping[str, ListPrice]) -> dict[str, ListPrice]:
    """Return a price for each listed model that has none: the one in `kept`, else today's."""
    unpriced = (model for model in study.without_skipped().models if not model.price)
    found = {model.name: kept.get(model.name) or list_price(model) for model in unpriced}
    return {name: price for name, price in found.items() if price}


def list_price(model: Model, day: datetime | None = None) -> ListPrice | None:
    day = day or datetime.now(UTC)
    if not (entry := _entry(model, day)):
        return None
    import genai_prices

    # A few providers charge less at night, and a recording may run at any hour.
    by_hour = ((_entry(model, day.replace(hour=hour)) or entry).model_price for hour in range(24))
    rates = max(by_hour, key=lambda one: _price(one, 0).input or 0)
    if rates.input_mtok is None:  # An entry with no rates may be free, or may be unknown.
        return None
    tiered = (getattr(getattr(rates, name), "tiers", ()) for name in _RATE_NAMES.values())
    starts = sorted({tier.start for tiers in tiered for tier in tiers})
    return ListPrice(
        **structs.asdict(_price(rates, 0)),
        above=[(start, _price(rates, start + 1)) for start in starts],
        listed_as=f"{entry.provider.id}: {entry.model.id}",
        source=f"genai-prices {genai_prices.__version__}",
        date=day.date().isoformat(),
    )


def context_window(model: Model) -> int | None:
    entry = _entry(model, datetime.now(UTC))
    return (entry and entry.model.context_window) or _UNLISTED_WINDOWS.get(model.model or "")


def _entry(model: Model, when: datetime) -> "PriceCalculation | None":
    """Find a model under the provider that its address names, or else under its service's."""
    url, own = model.url or "", SERVICES[model.service].listed_under
    if not (own or url.startswith("https://")):
        return None
    from genai_prices import Usage, calc_price
    from genai_prices.data_snapshot import get_snapshot

    at_url = [one.id for one in get_snapshot().providers if re.match(one.api_pattern, url)]
    if not (provider := at_url[0] if at_url and own not in at_url else own):
        return None
    context = {name: str(model.body[name]) for name in _TIER_FIELDS if name in model.body}
    asked = model.model or ""
    # A deployment may have any name, and a gateway may put the maker's name before the id.
    for name in (*model.served_as, asked, *([] if at_url else [asked.partition("/")[2]])):
        with suppress(LookupError):
            return calc_price(
                Usage(),
                name,
                provider_id=provider,
                genai_request_timestamp=when,
                price_context=context,
            )
    return None


def _price(rates: "ModelPrice", input_tokens: int) -> Price:
    """Return the rates that apply to an input of that length."""

    def at_length(rate: Any) -> float:
        passed = [tier.price for tier in getattr(rate, "tiers", ()) if input_tokens > tier.start]
        return float(passed[-1] if passed else getattr(rate, "base", rate))

    listed = {ours: getattr(rates, theirs) for ours, theirs in _RATE_NAMES.items()}
    per_token = {name: at_length(rate) for name, rate in listed.items() if rate is not None}
    return Price(**per_token, request=at_length(rates.requests_kcount or 0) / 1000)
