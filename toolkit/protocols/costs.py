"""What a request cost, is likely to cost, and could cost at most."""

from typing import NamedTuple

from toolkit.protocols.documents import Document, child, parse_object, whole_amount
from toolkit.protocols.price_list import ListPrice, Rates
from toolkit.protocols.reading import Reading, Usage
from toolkit.protocols.services import is_chat
from toolkit.study.item import CHARS_PER_TOKEN, Item
from toolkit.study.schema import Model, Price

LIKELY_OUTPUT_TOKENS = 200
"""What an LLM is taken to write, for an estimate. Reasoning can take many times more."""
MAX_OUTPUT_TOKENS = 128_000
"""The most that today's LLMs write when a request sets no cap."""
MIN_CACHED_TOKENS = 1024
"""OpenAI writes a prompt of this length to its cache, unasked."""
_MAX_TEMPLATE_TOKENS = 1000
"""Servers wrap a request in words of their own, and bill them. System One's are about 270."""
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")


class CostBound(NamedTuple):
    """The most that a request can cost. The two figures differ only if it has no cap on output."""

    usual_usd: float
    """With a reply of the usual length."""
    worst_usd: float


def cost_usd(reading: Reading, price: Price | None, started: str) -> float | None:
    """Return the cost that a reply states, else its cost at `price`, else None."""
    usage = reading.usage
    if isinstance(price, ListPrice):
        price = price.applied(started, usage.service_tier)
    if usage.billed_usd is not None or price is None:
        return usage.billed_usd
    # No request has 0 tokens. Some gateways say so when they have not counted.
    if (not usage.input_tokens and price.input) or (usage.output_tokens is None and price.output):
        return None
    if price.request and not reading.from_model:
        return None  # As with tokens, nothing shows that an error was billed.
    return _at_price(usage, price)


def likely_cost_usd(request: bytes, model: Model, price: Price | None) -> float | None:
    """Estimate a request's cost before any reply has come."""
    if price is None:
        return None
    read = len(request) // CHARS_PER_TOKEN
    written = min(_output_cap(_body(request)), LIKELY_OUTPUT_TOKENS) if is_chat(model) else 0
    return _uncached(read, written, price)


def cost_bound(request: bytes, item: Item, model: Model, price: Price | None) -> CostBound | None:
    """Return the most that a request can cost at `price`, or None if there is no price."""
    if price is None:
        return None
    read = len(request) + _MAX_TEMPLATE_TOKENS  # No token is shorter than a byte.
    body, prices = {}, [price]
    if is_chat(model):
        body = _body(request)
        usual, most = _output_cap(body, LIKELY_OUTPUT_TOKENS), _output_cap(body)
    else:  # A decision model may count the state once for each question. It writes only labels.
        read, usual, most = read * len(item.questions), read, read
    # A request that names no tier gets that of the OpenAI project, which may be priority.
    if isinstance(price, ListPrice) and body.get("service_tier", "auto") == "auto":
        prices.append(price.service_tiers.get("priority", price))
    return CostBound(*(max(_uncached(read, n, one) for one in prices) for n in (usual, most)))


def _uncached(read: int, written: int, price: Price) -> float:
    """Return the cost of a request that no cache has seen, and that one may charge to store."""
    stored = Usage(read, written, cache_write_tokens=read if read >= MIN_CACHED_TOKENS else 0)
    return max(_at_price(Usage(read, written), price), _at_price(stored, price))


def _body(request: bytes) -> Document:
    return parse_object(request.decode()) or {}


def _output_cap(body: Document, default: int = MAX_OUTPUT_TOKENS) -> int:
    settings = body | child(body, "generationConfig")  # Gemini's
    caps = filter(None, (whole_amount(settings.get(field)) for field in _CAP_FIELDS))
    return max(caps, default=default) * (whole_amount(body.get("n")) or 1)


def _at_price(usage: Usage, price: Price) -> float:
    read = usage.input_tokens or 0
    if isinstance(price, Rates):
        price = price.for_input(read)
    plain = price.input or 0
    cached = min(usage.cached_tokens or 0, read)
    stored = 0 if price.cache_write is None else min(usage.cache_write_tokens or 0, read - cached)
    per_million = (
        (read - cached - stored) * plain
        + cached * (plain if price.cached_input is None else price.cached_input)
        + stored * (price.cache_write or 0)
        + (usage.output_tokens or 0) * price.output
    )
    return per_million / 1e6 + price.request
