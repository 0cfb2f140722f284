"""Telling errors apart. The status line alone misleads, so the body is read too."""

import re

from toolkit.protocols.documents import Document, child, first_child
from toolkit.protocols.reading import Fault, Reading

# The values of an exchange's `error`.
UNREACHABLE = "unreachable"
TIMEOUT = "timeout"
DROPPED = "dropped connection"
TOO_LARGE = "reply too large"
UNDECODABLE = "undecodable body"

_REFUSAL = re.compile(
    r'refused to answer|"refusal"|content_policy_violation|content_filter'
    r"|flagged_input|was flagged|requires moderation",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"max_tokens_exceeded|context_length_exceeded|exceed_context_size|maximum context length"
    r"|exceeds? (the )?(\w+ ){0,2}context (size|length|window)|(prompt|input|state) is too long",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r'insufficient_quota|billing_error|"code":\s*4006\b')
_WRONG_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|unsupported|no such)[ _]model|not a valid model"
    r"|'/model' failed|is a decisions model|server is pinned to|reasoning is mandatory"
    r'|"code":\s*7000\b',
    re.IGNORECASE,
)
_ECHOED_INPUT = re.compile(r'"input":\s*"(?:[^"\\]++|\\.)*+"')


def transport_failure(error: str) -> Reading:
    faults: dict[str, Fault] = {UNREACHABLE: "unreachable", TOO_LARGE: "rejected"}
    return Reading("provider_error", fault=faults.get(error, "transport"), cause=error)


def embedded_status(reply: Document) -> int | None:
    """The status that an HTTP 200 should have had, if its body holds an error."""
    choice = first_child(reply, "choices")
    for holder in (reply, choice):
        if holder.get("error"):
            code = str(child(holder, "error").get("code"))
            return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    if reply.get("success") is False:
        return 401 if first_child(reply, "errors").get("code") == 10000 else 502
    return 502 if choice.get("finish_reason") == "error" else None


def http_failure(status: int, body: str, *, retry_after: bool) -> Reading:
    text = _ECHOED_INPUT.sub("", body[:20_000])
    cause = f"HTTP {status}"
    if status in (400, 403, 502) and _REFUSAL.search(text):
        return Reading("refused", cause=f"a refusal, as {cause}")
    if status == 413 or (status not in (401, 402, 429) and _TOO_LONG.search(text)):
        return Reading("too_long", cause=f"over the context window, as {cause}")
    return Reading("provider_error", fault=_fault(status, text, retry_after), cause=cause)


def _fault(status: int, text: str, retry_after: bool) -> Fault:
    if status == 402 and retry_after:
        return "throttled"  # OpenRouter's limit on spend in flight
    if status in (401, 402, 407, 501) or _NO_CREDIT.search(text):
        return "setup"
    if status == 429:
        return "throttled"
    if status >= 500:
        return "server"
    if status == 408:
        return "transport"
    if _WRONG_MODEL.search(text):
        return "setup"
    return "denied" if status in (403, 404, 405, 410) or status < 400 else "rejected"


def error_message(reply: Document | None, body: str) -> str:
    """The server's own words, wherever its contract puts them."""
    if reply is None:
        return body
    holders = (child(reply, "error"), child(reply, "detail"), first_child(reply, "errors"), reply)
    texts = (holder.get(key) for holder in holders for key in ("message", "error", "detail"))
    return next((text for text in texts if isinstance(text, str)), body)
