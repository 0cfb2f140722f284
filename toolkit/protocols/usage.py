"""Tokens and money."""

from toolkit.protocols.documents import Document, amount, child, whole_amount
from toolkit.protocols.reading import Usage
from toolkit.study.schema import Price


def read_usage(reply: Document) -> Usage:
    usage = child(reply, "usage")
    reads, writes = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    billed = amount(usage.get("cost"))
    if usage.get("is_byok") is True:
        # With your own provider key, `cost` is only OpenRouter's fee.
        upstream = amount(child(usage, "cost_details").get("upstream_inference_cost"))
        billed = None if upstream is None else upstream + (billed or 0)
    read = whole_amount(usage.get(reads + "_tokens"))
    cached = whole_amount(child(usage, reads + "_tokens_details").get("cached_tokens"))
    return Usage(read, _output_tokens(usage, writes, read), cached, billed)


def _output_tokens(usage: Document, name: str, read: int | None) -> int | None:
    """Some services bill thinking that their count of output leaves out."""
    written = whole_amount(usage.get(name + "_tokens"))
    total = whole_amount(usage.get("total_tokens"))
    if total is not None and read is not None and total - read > (written or 0):
        return total - read
    thought = whole_amount(child(usage, name + "_tokens_details").get("reasoning_tokens"))
    return written + thought if written is not None and thought and thought > written else written


def cost_usd(usage: Usage, price: Price | None) -> float | None:
    """What was billed, or else what the tokens cost at `price`, or else None."""
    if usage.billed_usd is not None or price is None:
        return usage.billed_usd
    if (usage.input_tokens is None and price.input) or (
        usage.output_tokens is None and price.output
    ):
        return None
    read = usage.input_tokens or 0
    cached = min(usage.cached_tokens or 0, read)
    cached_price = price.input if price.cached_input is None else price.cached_input
    written = usage.output_tokens or 0
    return ((read - cached) * price.input + cached * cached_price + written * price.output) / 1e6
