"""The rates behind a recording's costs, for the Methods page."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated

from toolkit.protocols.price_list import ListPrice
from toolkit.protocols.usage import STANDARD_TIER
from toolkit.report.view import View
from toolkit.scores.columns import TEXT, Column, ModelName, Row
from toolkit.study.schema import Price


class PriceRow(Row, kw_only=True):
    """One row for each model that was costed by a price, and each of its rates."""

    model: ModelName
    service_tier: Annotated[str, Column("Service tier", TEXT, "Where it is not the standard.")]
    length: Annotated[str, Column("Input tokens", TEXT, "The requests that the row applies to.")]
    input: Annotated[str, Column("Input", TEXT, "USD per million tokens.")]
    cached_input: Annotated[str, Column("Cached input", TEXT, "USD per million tokens.")]
    cache_write: Annotated[str, Column("Cache write", TEXT, "USD per million tokens.")]
    output: Annotated[str, Column("Output", TEXT, "USD per million tokens.")]
    request: Annotated[str, Column("Request", TEXT, "USD for each request.")]
    source: Annotated[str, Column("Source", TEXT, "The study file, or a list and its entry.")]
    date: Annotated[str, Column("As of", TEXT, "The day for which the list was read.")]


def price_rows(view: View) -> list[PriceRow]:
    manifest = view.replayed.folder.manifest
    rows: list[PriceRow] = []
    costed = {row.model for row in view.tables.spend if row.estimated}
    for model in view.study.models:
        price = manifest.price_of(model)
        if not price or price.is_free or model.name not in costed:
            continue
        if isinstance(price, ListPrice):
            served = view.outline.service_tiers(model.name)
            for listed in (*(old for _, old in price.earlier), price):
                rows += _listed_rows(model.name, listed, served)
        else:
            rows.append(_row(model.name, "", "", price, "the study file", ""))
    return rows


def _listed_rows(model: str, price: ListPrice, served: set[str | None]) -> Iterator[PriceRow]:
    """Yield the rates of the tier that was requested, and of any other that served."""
    source = f"{price.source} ({price.listed_as})"
    for tier, rates in price.service_tiers.items():
        if tier in served or tier == price.requested_tier:
            name = "" if tier == STANDARD_TIER else tier
            yield _row(model, name, "", rates, source, price.date)
            for start, longer in rates.above:
                yield _row(model, name, f"over {start:,}", longer, source, price.date)


def _row(model: str, tier: str, length: str, price: Price, source: str, date: str) -> PriceRow:
    return PriceRow(
        model=model,
        service_tier=tier,
        length=length,
        input=_rate(price.input),
        cached_input=_rate(price.cached_input),
        cache_write=_rate(price.cache_write),
        output=_rate(price.output or None),
        request=_rate(price.request or None),
        source=source,
        date=date,
    )


def _rate(usd: float | None) -> str:
    """Write a rate with no exponent, and with digits enough to check a cost by."""
    return "" if usd is None else f"{Decimal(f'{usd:.6g}'):f}"
