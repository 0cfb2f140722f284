"""The tokens, the cost and the service tier that a reply states."""

from contextlib import suppress

from toolkit.protocols.documents import Document, amount, child, children, integer_amount
from toolkit.protocols.reading import Usage

_CHAT_FIELDS = (
    "prompt_tokens",
    "completion_tokens",
    "prompt_tokens_details",
    "completion_tokens_details",
)
_OTHER_FIELDS = "input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details"
_ANTHROPIC_CACHE_FIELDS = "cache_read_input_tokens", "cache_creation_input_tokens"
STANDARD_TIER = "standard"
_STANDARD_TIER_NAMES = ("auto", "default", "on_demand", "standard_only")


def read_usage(reply: Document) -> Usage:
    """Return the usage that a reply states, under OpenAI's or Anthropic's field names."""
    usage = child(reply, "usage")
    input_field, output_field, input_details_field, output_details_field = (
        _CHAT_FIELDS if "prompt_tokens" in usage else _OTHER_FIELDS
    )
    input_tokens, output_tokens = (
        integer_amount(usage.get(input_field)),
        integer_amount(usage.get(output_field)),
    )
    details = child(usage, input_details_field)
    cached = integer_amount(details.get("cached_tokens", usage.get("cached_input_tokens")))
    cache_written = integer_amount(details.get("cache_write_tokens"))
    if input_field == "input_tokens" and not usage.keys().isdisjoint(_ANTHROPIC_CACHE_FIELDS):
        # Anthropic's count of input leaves out what was read from its cache, or written to it.
        cached, cache_written = (
            integer_amount(usage.get(name)) for name in _ANTHROPIC_CACHE_FIELDS
        )
        if input_tokens is not None:
            input_tokens += (cached or 0) + (cache_written or 0)
    if "total_tokens" in usage or output_details_field in usage:
        output_tokens = _output_with_thinking(
            output_tokens, input_tokens, usage, output_details_field
        )
    gateway = child(child(reply, "provider_metadata"), "gateway")
    billed = _vercel_cost(gateway) if "cost" in gateway else _stated_cost(usage)
    tier = named_tier({"service_tier": reply.get("service_tier"), "speed": usage.get("speed")})
    return Usage(input_tokens, output_tokens, cached, billed, cache_written, tier)


def named_tier(fields: Document) -> str | None:
    """Return the service tier that these fields name. Anthropic's field for it is `speed`."""
    name = fields.get("speed") or fields.get("service_tier")
    if not isinstance(name, str):
        return None
    return STANDARD_TIER if name in _STANDARD_TIER_NAMES else name


def _stated_cost(usage: Document) -> float | None:
    cost = amount(usage.get("cost"))
    if usage.get("is_byok") is not True:
        return cost
    # With your own provider key, `cost` is only OpenRouter's fee.
    upstream = amount(child(usage, "cost_details").get("upstream_inference_cost"))
    return None if upstream is None else upstream + (cost or 0)


def _vercel_cost(gateway: Document) -> float | None:
    """Return the cost that Vercel's gateway states, in USD.

    With the user's own provider key, `cost` is only Vercel's fee, and `marketCost` is the rest.
    """
    cost, market = _dollars(gateway.get("cost")), _dollars(gateway.get("marketCost"))
    model_attempts = children(child(gateway, "routing"), "modelAttempts")
    attempts = (
        attempt for entry in model_attempts for attempt in children(entry, "providerAttempts")
    )
    used_users_key = any(
        entry.get("success") and entry.get("credentialType") == "byok" for entry in attempts
    )
    if cost and not used_users_key:
        return cost
    return market + (cost or 0) if market else None  # It states 0 for what it could not price.


def _dollars(value: object) -> float | None:
    with suppress(ValueError):
        return amount(float(value) if isinstance(value, str) else value)
    return None


def _output_with_thinking(
    output_tokens: int | None, input_tokens: int | None, usage: Document, details_field: str
) -> int | None:
    """Return the output tokens, with the thinking that some services bill but leave out."""
    total = integer_amount(usage.get("total_tokens"))
    if (
        total is not None
        and input_tokens is not None
        and total - input_tokens > (output_tokens or 0)
    ):
        return total - input_tokens
    reasoning_tokens = integer_amount(child(usage, details_field).get("reasoning_tokens"))
    if output_tokens is not None and reasoning_tokens and reasoning_tokens > output_tokens:
        return output_tokens + reasoning_tokens
    return output_tokens
