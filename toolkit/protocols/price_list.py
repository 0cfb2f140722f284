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
from toolkit.protocols.usage import STANDARD_TIER, named_tier
from toolkit.study.schema import Model, Price, Study

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, PriceCalculation

_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}
_UNLISTED_WINDOWS = {
    "inception/mercury-decide": 65_536,
    "liquid/d1": 65_536,
    "moonshotai/kimi-k2.5": 262_144,
}


class Rates(Price, frozen=True, kw_only=True):
    """The price of one service tier, which may rise with the input's length."""

    above: list[tuple[int, Price]] = []
    """Pairs of a token count and the price of a request with a longer input, lowest count first."""

    def for_input(self, tokens: int) -> Price:
        reached = [price for start, price in self.above if tokens > start]
        return reached[-1] if reached else self


class ListPrice(Rates, frozen=True, kw_only=True):
    """A model's price as the list gave it on one day.

    The inherited rates are those of the requested tier.
    """

    requested_tier: str
    service_tiers: dict[str, Rates]
    """The rates of every tier, since a reply may come from another than was requested."""
    listed_as: str
    """The list's names for the provider and the model."""
    source: str
    date: str
    """The day for which it was looked up, in UTC."""
    earlier: "list[tuple[datetime, ListPrice]]" = []
    """The prices that this one replaced, each with the time when it ended, oldest first."""

    def applied(self, started: str, service_tier: str | None) -> Rates | None:
        """Return the rates of an exchange, or None if the list lacks the tier that served it."""
        earlier = self.earlier if started else ()  # A captured exchange may have no date.
        ended_later = (old for end, old in earlier if datetime.fromisoformat(started) < end)
        price = next(ended_later, self)
        return price.service_tiers.get(service_tier) if service_tier else price


def list_prices(study: Study, stored: Mapping[str, ListPrice]) -> dict[str, ListPrice]:
    """Return the list price of each model that has no `price`.

    Exchanges made before now keep their rates, which are in `stored`.
    """
    unpriced = (model for model in study.without_skipped().models if not model.price)
    found = {model.name: _updated(stored.get(model.name), list_price(model)) for model in unpriced}
    return {name: price for name, price in found.items() if price}


def _updated(stored: ListPrice | None, current: ListPrice | None) -> ListPrice | None:
    """Return the current price, with the stored one added to its history if the two differ."""
    # Another entry means that served_as was corrected, so the stored rates were another model's.
    if not (stored and current and stored.listed_as == current.listed_as):
        return current or stored
    if stored.service_tiers == current.service_tiers:
        return stored
    ended = datetime.now(UTC), structs.replace(stored, earlier=[])
    return structs.replace(current, earlier=[*stored.earlier, ended])


def list_price(model: Model, day: datetime | None = None) -> ListPrice | None:
    """Look up a model's price on a day, which is today by default. It is None if not listed."""
    day = day or datetime.now(UTC)
    if not (entry := _entry(model, day)):
        return None
    import genai_prices

    def rates_at(when: datetime, context: dict[str, Any] | None = None) -> Rates:
        return _rates((_entry(model, when, context) or entry).model_price)

    # A few providers charge less at night, and a recording may run at any hour.
    hours = (day.replace(hour=hour) for hour in range(24))
    costliest_hour = max(hours, key=lambda hour: rates_at(hour).input or 0)
    tiers = {STANDARD_TIER: rates_at(costliest_hour)}
    for context in (dict(variant.when) for variant in entry.model.price_variants or ()):
        name, rates = named_tier(context), rates_at(costliest_hour, context)
        # The list falls back on the standard rates for a tier that it has no rates for.
        if name and rates != tiers[STANDARD_TIER]:
            tiers[name] = rates
    requested = tiers.get(tier := named_tier(model.body) or STANDARD_TIER)
    if not requested or requested.input is None:  # An entry with no rates may not be free.
        return None
    return ListPrice(
        **structs.asdict(requested),
        requested_tier=tier,
        service_tiers=tiers,
        listed_as=f"{entry.provider.id}: {entry.model.id}",
        source=f"genai-prices {genai_prices.__version__}",
        date=day.date().isoformat(),
    )


def context_window(model: Model) -> int | None:
    entry = _entry(model, datetime.now(UTC))
    return (entry and entry.model.context_window) or _UNLISTED_WINDOWS.get(model.model or "")


def _entry(
    model: Model, when: datetime, context: dict[str, Any] | None = None
) -> "PriceCalculation | None":
    """Find a model under the provider that its address names, or else under its service's."""
    url, service_provider = model.url or "", SERVICES[model.service].listed_under
    if not (service_provider or url.startswith("https://")):
        return None
    from genai_prices import Usage, calc_price
    from genai_prices.data_snapshot import get_snapshot

    at_url = [listed.id for listed in get_snapshot().providers if re.match(listed.api_pattern, url)]
    if not (
        provider := at_url[0] if at_url and service_provider not in at_url else service_provider
    ):
        return None
    requested_id = (model.model or "").removeprefix("models/")  # Google takes either form.
    # A deployment may have any name, and a gateway may put the maker's name before the id.
    for name in (
        *model.served_as,
        requested_id,
        *([] if at_url else [requested_id.partition("/")[2]]),
    ):
        with suppress(LookupError):
            return calc_price(
                Usage(),
                name,
                provider_id=provider,
                genai_request_timestamp=when,
                price_context=context,
            )
    return None


def _rates(listed: "ModelPrice") -> Rates:
    by_length = (getattr(getattr(listed, name), "tiers", ()) for name in _RATE_NAMES.values())
    starts = sorted({tier.start for tiers in by_length for tier in tiers})
    above = [(start, _price(listed, start + 1)) for start in starts]
    return Rates(**structs.asdict(_price(listed, 0)), above=above)


def _price(rates: "ModelPrice", input_tokens: int) -> Price:
    """Return the rates that apply to an input of that length."""

    def at_length(rate: Any) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if input_tokens > tier.start]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    listed = {our_name: getattr(rates, list_name) for our_name, list_name in _RATE_NAMES.items()}
    per_token = {name: at_length(rate) for name, rate in listed.items() if rate is not None}
    return Price(**per_token, request=at_length(rates.requests_kcount or 0) / 1000)
