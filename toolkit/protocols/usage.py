"""Tokens and money."""

from toolkit.protocols.documents import Document, amount, child, whole_amount
from toolkit.protocols.reading import Usage
from toolkit.study.schema import Price

_CHAT_NAMES = (
    "prompt_tokens",
    "completion_tokens",
    "prompt_tokens_details",
    "completion_tokens_details",
)
_OTHER_NAMES = "input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details"
_ANTHROPIC_CACHE = "cache_read_input_tokens", "cache_creation_input_tokens"


def read_usage(reply: Document) -> Usage:
    usage = child(reply, "usage")
    reads, writes, of_reads, of_writes = _CHAT_NAMES if "prompt_tokens" in usage else _OTHER_NAMES
    billed = amount(usage.get("cost"))
    if usage.get("is_byok") is True:
        # With your own provider key, `cost` is only OpenRouter's fee.
        upstream = amount(child(usage, "cost_details").get("upstream_inference_cost"))
        billed = None if upstream is None else upstream + (billed or 0)
    read, written = whole_amount(usage.get(reads)), whole_amount(usage.get(writes))
    cached = (
        whole_amount(child(usage, of_reads).get("cached_tokens")) if of_reads in usage else None
    )
    if reads == "input_tokens" and not usage.keys().isdisjoint(_ANTHROPIC_CACHE):
        # Anthropic's count of input leaves out what was read from its cache, or written to it.
        cached, stored = (whole_amount(usage.get(name)) for name in _ANTHROPIC_CACHE)
        read = None if read is None else read + (cached or 0) + (stored or 0)
    if "total_tokens" in usage or of_writes in usage:
        written = _with_thinking(written, read, usage, of_writes)
    return Usage(read, written, cached, billed)


def _with_thinking(
    written: int | None, read: int | None, usage: Document, details: str
) -> int | None:
    """Some services bill thinking that their count of output leaves out."""
    total = whole_amount(usage.get("total_tokens"))
    if total is not None and read is not None and total - read > (written or 0):
        return total - read
    thought = whole_amount(child(usage, details).get("reasoning_tokens"))
    return written + thought if written is not None and thought and thought > written else written


def cost_usd(usage: Usage, price: Price | None) -> float | None:
    """What was billed, or else what the tokens cost at `price`, or else None."""
    if usage.billed_usd is not None or price is None:
        return usage.billed_usd
    # No request has 0 tokens. Some gateways say so when they have not counted.
    if (not usage.input_tokens and price.input) or (usage.output_tokens is None and price.output):
        return None
    read = usage.input_tokens or 0
    cached = min(usage.cached_tokens or 0, read)
    cached_price = price.input if price.cached_input is None else price.cached_input
    written = usage.output_tokens or 0
    return ((read - cached) * price.input + cached * cached_price + written * price.output) / 1e6
