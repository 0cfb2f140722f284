"""Telling errors apart: by the vendor's error code if we know it, else by status and wording.

Only a refusal and an input that is too long count against a model at once, so each needs the
server to state it. The other codes and phrases only make a failing recording stop sooner, so the
lists of them need not be complete.
"""

import re
from collections.abc import Iterator
from typing import Literal

from toolkit.protocols.documents import Document, child, first_child, parse_object
from toolkit.protocols.reading import Culprit, Failure, Fault
from toolkit.study.item import Item

# The values of an exchange's `error`.
UNREACHABLE = "unreachable"
TIMEOUT = "timeout"
DROPPED = "dropped connection"
TOO_LARGE = "reply too large"
UNDECODABLE = "undecodable body"
INTERRUPTED = "interrupted"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE)


_Kind = Literal["spent", "throttled", "refused", "too_long", "key", "model", "setting"]

_CODE_FIELDS = ("code", "type", "error_type", "error_code", "reason", "finish_reason")
# The numbers are Cloudflare's. `rate_limit_exceeded` is absent, since it also ends a day's quota.
_CODES: dict[_Kind, str] = {
    "spent": """insufficient_quota billing_error billing_hard_limit_reached linked_billing_required
        contract_spend_limit_reached enforced_spend_limit_reached 4006
        linked_organization_spend_limit_reached""",
    "throttled": "ramp_limit_exceeded 3040",
    "refused": """refusal content_filter content_policy_violation bio_policy
        misalignment_policy_violation""",
    "too_long": "context_length_exceeded max_tokens_exceeded exceed_context_size_error 5021",
    "key": "invalid_api_key api_key_invalid authentication_error 10000",
    "model": "model_not_found model_decommissioned 7000",
    "setting": "unsupported_parameter unsupported_value unknown_parameter",
}
_KIND_OF_CODE = {code: kind for kind, codes in _CODES.items() for code in codes.split()}
_MALFORMED_CODES = {"invalid_json", "json_invalid", "parse_error", "validation_error"}
"""Codes for a malformed request. They rule out a quota, even if the message mentions a limit."""
_MALFORMED_CODES |= {"invalid_value", "invalid_type", "invalid_input", "5006", "6003"}
"""These say that the request is at fault, whatever their message says of limits."""

# These are searched in lines of the form `field: value`.
_PHRASES: dict[_Kind, re.Pattern[str]] = {
    "spent": _any_of(
        r"insufficient[ _](quota|credit|balance|funds)|credit balance|credits are depleted",
        r"\b(out of|more|no|not enough) (credits?|funds)\b|\bafford\b",
        r"\b(key|spend|spending) limit",
        r"^(?!.*\b(second|min|minute|hour)\b)(?=.*(limit|quota(?!tion)|allowance))"
        r".*?(?P<phrase>usage limit|per[-_ ]?(day|month)|\bdaily\b|\bmonthly\b)",
    ),
    "throttled": _any_of(
        r"(?<![a-z])rate[-_ ]?limit|\bper[-_ ]?(min|minute|sec|second|hour)\b|\b[TR]PM\b",
        r"too many requests|^(?=.*(exceed|exhaust|reached)).*?(?P<phrase>\bquotas?\b)",
    ),
    "refused": _any_of(
        r"^refusal: |refused to answer|content_policy_violation|requires moderation",
        r"(input|prompt|content|request|message) was flagged",
    ),
    "too_long": _any_of(
        r"max_tokens_exceeded|context_length_exceeded|exceed_context_size|maximum context length",
        r"exceeds? (the )?(\w+ ){0,2}context (size|length|window)|longer than the context",
        r"(prompt|input|state) is too long|exceeds the maximum number of tokens",
    ),
    "key": _any_of(r"valid API key|API key (is )?(not valid|expired)"),
    "model": _any_of(
        r"model_not_found|(unknown|invalid|unsupported|no such)[ _]model|not a valid model",
        r"'/model' failed",
    ),
    "setting": _any_of(
        r"is a decisions model|server is pinned to|reasoning is mandatory",
        r"handle the requested parameters|no allowed providers",
    ),
}
_TOO_LARGE = _any_of(r"too (large|long|big)")
_RETRY_DELAY = _any_of(r"^retry_?(?:delay|after|after_seconds): (\d{1,9}(?:\.\d+)?)s?$")
_ECHOED_FIELDS = frozenset(
    {"input", "flagged_input", "state", "prompt", "messages", "content", "reasoning", "usage"}
    | {"instructions", "output", "text", "tools"}
)
"""Fields that may repeat the request or the model's output, and so are not searched."""
_MESSAGE_FIELDS = ("message", "msg", "error", "detail", "raw", "")
_MAX_CHARS_READ = 20_000


def transport_failure(error: str) -> Failure:
    """Return the failure of an exchange that got no whole reply."""
    faults: dict[str, Fault] = {UNREACHABLE: "unreachable", TOO_LARGE: "rejected"}
    return Failure("provider_error", error, faults.get(error, "transport"))


def embedded_status(reply: Document) -> int | None:
    """Return the status that an HTTP 200 should have had, if its body holds an error."""
    choice = first_child(reply, "choices")
    for holder in (reply, choice):
        if holder.get("error"):
            code = str(child(holder, "error").get("code"))
            return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    if reply.get("success") is False:
        return 401 if first_child(reply, "errors").get("code") == 10000 else 502
    return 502 if choice.get("finish_reason") == "error" else None


def http_failure(status: int, body: str, item: Item, *, retry_after: bool) -> Failure:
    """Classify an error reply. `retry_after` says whether it had a Retry-After header."""
    fields = list(_error_fields(body))
    lines = "\n".join(f"{field}: {value}" for field, value in fields)[:_MAX_CHARS_READ]
    kinds = _kinds_by_code(fields) or _kinds_by_phrase(fields, lines, item)
    wait_s = max(map(float, _RETRY_DELAY.findall(lines)), default=None)

    cause = f"HTTP {status}"
    fault: Fault
    if status == 402 and retry_after:
        fault = "throttled"  # This is OpenRouter's limit on spend in flight.
    elif status == 402 or (status < 500 and "spent" in kinds):
        fault = "spent"
    elif status in (401, 407, 501):
        fault = "setup"
    elif status == 429 or "throttled" in kinds:
        fault = "throttled"
    elif status in (400, 403, 502) and "refused" in kinds:
        return Failure("refused", cause=f"a refusal, as {cause}")
    elif "too_long" in kinds or (
        status == 413 and (not lines or _server_says(_TOO_LARGE, lines, item))
    ):
        return Failure("too_long", cause=f"over the context window, as {cause}")
    elif status < 500 and kinds & {"key", "model", "setting"}:
        # A router may lack a host for the settings only for a moment.
        fault = "denied" if status == 404 and "setting" in kinds else "setup"
    else:
        fault = _fault_by_status(status)
    culprit = _culprit(status, kinds) if fault in ("setup", "denied") else None
    return Failure("provider_error", cause, fault, culprit, wait_s)


def _codes(fields: list[tuple[str, str]]) -> set[str]:
    return {value.lower() for field, value in fields if field in _CODE_FIELDS}


def _kinds_by_code(fields: list[tuple[str, str]]) -> set[_Kind]:
    return {_KIND_OF_CODE[code] for code in _codes(fields) & _KIND_OF_CODE.keys()}


def _kinds_by_phrase(fields: list[tuple[str, str]], lines: str, item: Item) -> set[_Kind]:
    kinds = {kind for kind, pattern in _PHRASES.items() if _server_says(pattern, lines, item)}
    return kinds - {"spent", "throttled"} if _codes(fields) & _MALFORMED_CODES else kinds


def _culprit(status: int, kinds: set[_Kind]) -> Culprit | None:
    """Return whether the key or the model's id is to blame, or None if that is unclear."""
    if "setting" in kinds:
        return None
    if "model" in kinds or status in (404, 410):
        return "model"
    return "key" if "key" in kinds or status in (401, 403, 407) else None


def _server_says(pattern: re.Pattern[str], lines: str, item: Item) -> bool:
    """Return whether the pattern matches anywhere but in an echo of the item."""
    return any(not _is_echo_of_item(match, item) for match in pattern.finditer(lines))


def _is_echo_of_item(match: re.Match[str], item: Item) -> bool:
    """Return whether the matched phrase is the item's text, repeated by the server.

    It is if the item also holds the 8 characters before the phrase, or the 8 after it.
    """
    questions = (" ".join(map(str, [q.text, *q.options.values()])) for q in item.questions)
    sent = " ".join(" ".join([item.state.searchable_text, *questions]).split()).casefold()
    start, end = match.span("phrase" if match.groupdict().get("phrase") else 0)
    lines, phrase = match.string, match.string[start:end]
    with_context = (lines[max(start - 8, 0) : end], lines[start : end + 8])
    return any(text != phrase and text.casefold() in sent for text in with_context)


def _fault_by_status(status: int) -> Fault:
    if status >= 500:
        return "server"
    if status == 408:
        return "transport"
    return "denied" if status in (403, 404, 405, 410) or status < 400 else "rejected"


def error_message(body: str) -> str:
    """Return the server's message and, behind a router, that of the provider."""
    messages = (value for field, value in _error_fields(body) if field in _MESSAGE_FIELDS)
    return " ".join(dict.fromkeys(messages)) or body


def _error_fields(value: object, field: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each field of an error that has a value.

    JSON inside a string is read too, since routers paste the provider's error there.
    """
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in _ECHOED_FIELDS:
                yield from _error_fields(inner, key, depth)
    elif isinstance(value, list):
        for inner in value:
            yield from _error_fields(inner, field, depth)
    elif isinstance(value, str):
        start, end = value.find("{"), value.rfind("}") + 1
        pasted = parse_object(value[start:end]) if 0 <= start < end and depth < 4 else None
        if words := (value if pasted is None else value[:start] + value[end:]).strip("[] \t\r\n"):
            yield field, " ".join(words[:_MAX_CHARS_READ].split())
        yield from _error_fields(pasted, field, depth + 1)
    elif type(value) in (int, float):
        yield field, str(value)
