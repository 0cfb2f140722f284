"""The tokens, the cost and the service tier that a reply states."""

from contextlib import suppress

from toolkit.protocols.documents import Document, amount, child, children, whole_amount
from toolkit.protocols.reading import Usage

_CHAT_NAMES = (
    "prompt_tokens",
    "completion_tokens",
    "prompt_tokens_details",
    "completion_tokens_details",
)
_OTHER_NAMES = "input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details"
_ANTHROPIC_CACHE = "cache_read_input_tokens", "cache_creation_input_tokens"
STANDARD_TIER = "standard"
_STANDARD_NAMES = ("auto", "default", "on_demand", "standard_only")


def read_usage(reply: Document) -> Usage:
    usage = child(reply, "usage")
    reads, writes, of_reads, of_writes = _CHAT_NAMES if "prompt_tokens" in usage else _OTHER_NAMES
    read, written = whole_amount(usage.get(reads)), whole_amount(usage.get(writes))
    details = child(usage, of_reads)
    cached = whole_amount(details.get("cached_tokens", usage.get("cached_input_tokens")))
    stored = whole_amount(details.get("cache_write_tokens"))
    if reads == "input_tokens" and not usage.keys().isdisjoint(_ANTHROPIC_CACHE):
        # Anthropic's count of input leaves out what was read from its cache, or written to it.
        cached, stored = (whole_amount(usage.get(name)) for name in _ANTHROPIC_CACHE)
        read = None if read is None else read + (cached or 0) + (stored or 0)
    if "total_tokens" in usage or of_writes in usage:
        written = _with_thinking(written, read, usage, of_writes)
    gateway = child(child(reply, "provider_metadata"), "gateway")
    billed = _vercel_cost(gateway) if "cost" in gateway else _stated_cost(usage)
    tier = named_tier({"service_tier": reply.get("service_tier"), "speed": usage.get("speed")})
    return Usage(read, written, cached, billed, stored, tier)


def named_tier(fields: Document) -> str | None:
    """Return the service tier that these fields name. Anthropic's field for it is `speed`."""
    name = fields.get("speed") or fields.get("service_tier")
    if not isinstance(name, str):
        return None
    return STANDARD_TIER if name in _STANDARD_NAMES else name


def _stated_cost(usage: Document) -> float | None:
    cost = amount(usage.get("cost"))
    if usage.get("is_byok") is not True:
        return cost
    # With your own provider key, `cost` is only OpenRouter's fee.
    upstream = amount(child(usage, "cost_details").get("upstream_inference_cost"))
    return None if upstream is None else upstream + (cost or 0)


def _vercel_cost(gateway: Document) -> float | None:
    """With your own provider key, `cost` is only Vercel's fee, and `marketCost` is the rest."""
    cost, market = _dollars(gateway.get("cost")), _dollars(gateway.get("marketCost"))
    tried = children(child(gateway, "routing"), "modelAttempts")
    attempts = (attempt for one in tried for attempt in children(one, "providerAttempts"))
    own_key = any(one.get("success") and one.get("credentialType") == "byok" for one in attempts)
    if cost and not own_key:
        return cost
    return market + (cost or 0) if market else None  # It states 0 for what it could not price.


def _dollars(value: object) -> float | None:
    with suppress(ValueError):
        return amount(float(value) if isinstance(value, str) else value)
    return None


def _with_thinking(
    written: int | None, read: int | None, usage: Document, details: str
) -> int | None:
    """Some services bill thinking that their count of output leaves out."""
    total = whole_amount(usage.get("total_tokens"))
    if total is not None and read is not None and total - read > (written or 0):
        return total - read
    thought = whole_amount(child(usage, details).get("reasoning_tokens"))
    return written + thought if written is not None and thought and thought > written else written
