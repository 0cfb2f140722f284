"""What a request cost, is likely to cost, and could cost at most."""

from typing import NamedTuple

from toolkit.protocols.documents import Document, child, integer_amount, parse_object
from toolkit.protocols.price_list import ListPrice, Rates
from toolkit.protocols.reading import Reading, Usage
from toolkit.protocols.services import is_chat
from toolkit.study.item import CHARS_PER_TOKEN, Item
from toolkit.study.schema import Model, Price

LIKELY_OUTPUT_TOKENS = 200
"""The output that an estimate assumes for an LLM. Reasoning can take many times more."""
MAX_OUTPUT_TOKENS = 128_000
"""The most that today's LLMs write when a request sets no cap."""
MIN_CACHED_TOKENS = 1024
"""OpenAI writes a prompt of at least this length to its cache, without being asked to."""
_MAX_TEMPLATE_TOKENS = 1000
"""Servers wrap a request in words of their own, and bill them. System One's are about 270."""
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")


class CostBound(NamedTuple):
    """The most that a request can cost. The two figures differ only if it has no cap on output."""

    usual_usd: float
    """The bound if the reply has the usual length."""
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
    return _cost_at_price_usd(usage, price)


def likely_cost_usd(request: bytes, model: Model, price: Price | None) -> float | None:
    """Estimate a request's cost before any reply has come."""
    if price is None:
        return None
    input_tokens = len(request) // CHARS_PER_TOKEN
    output_tokens = 0
    if is_chat(model):
        output_tokens = min(_output_cap(_parse_body(request)), LIKELY_OUTPUT_TOKENS)
    return _uncached_cost_usd(input_tokens, output_tokens, price)


def cost_bound(request: bytes, item: Item, model: Model, price: Price | None) -> CostBound | None:
    """Return the most that a request can cost at `price`, or None if there is no price."""
    if price is None:
        return None
    input_tokens = len(request) + _MAX_TEMPLATE_TOKENS  # No token is shorter than a byte.
    body, prices = {}, [price]
    if is_chat(model):
        body = _parse_body(request)
        usual_output, max_output = _output_cap(body, LIKELY_OUTPUT_TOKENS), _output_cap(body)
    else:  # A decision model may count the state once for each question. It writes only labels.
        usual_output = max_output = input_tokens
        input_tokens *= len(item.questions)
    # A request that names no tier gets that of the OpenAI project, which may be priority.
    if isinstance(price, ListPrice) and body.get("service_tier", "auto") == "auto":
        prices.append(price.service_tiers.get("priority", price))
    return CostBound(
        usual_usd=max(_uncached_cost_usd(input_tokens, usual_output, tier) for tier in prices),
        worst_usd=max(_uncached_cost_usd(input_tokens, max_output, tier) for tier in prices),
    )


def _uncached_cost_usd(input_tokens: int, output_tokens: int, price: Price) -> float:
    """Return the cost of a request that misses the cache, with any charge for writing to it."""
    cacheable = input_tokens if input_tokens >= MIN_CACHED_TOKENS else 0
    plain = Usage(input_tokens, output_tokens)
    with_cache_write = Usage(input_tokens, output_tokens, cache_write_tokens=cacheable)
    return max(_cost_at_price_usd(plain, price), _cost_at_price_usd(with_cache_write, price))


def _parse_body(request: bytes) -> Document:
    return parse_object(request.decode()) or {}


def _output_cap(body: Document, default: int = MAX_OUTPUT_TOKENS) -> int:
    """Return the most tokens that the request lets the model write, over all `n` completions."""
    settings = body | child(body, "generationConfig")  # Gemini nests its cap.
    caps = filter(None, (integer_amount(settings.get(field)) for field in _CAP_FIELDS))
    return max(caps, default=default) * (integer_amount(body.get("n")) or 1)


def _cost_at_price_usd(usage: Usage, price: Price) -> float:
    input_tokens = usage.input_tokens or 0
    if isinstance(price, Rates):
        price = price.for_input(input_tokens)
    input_rate = price.input or 0
    cached = min(usage.cached_tokens or 0, input_tokens)
    cache_written = 0
    if price.cache_write is not None:
        cache_written = min(usage.cache_write_tokens or 0, input_tokens - cached)
    per_million = (
        (input_tokens - cached - cache_written) * input_rate
        + cached * (input_rate if price.cached_input is None else price.cached_input)
        + cache_written * (price.cache_write or 0)
        + (usage.output_tokens or 0) * price.output
    )
    return per_million / 1e6 + price.request
