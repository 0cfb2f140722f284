"""Telling errors apart. The status line alone misleads, so the body is read too.

Only a refusal and an input that is too long count against a model at once, so each needs the
server's own word for it. The other patterns merely bring a stop sooner, and need not be complete.
"""

import re
from collections.abc import Iterator

from toolkit.protocols.documents import Document, child, first_child, parse_object
from toolkit.protocols.reading import Failure, Fault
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


# These are searched in lines of the form `field: value`.
_REFUSAL = _any_of(
    r"^(code|\w*type|finish_reason): (refusal|content_filter)$|^refusal: ",
    r"refused to answer|content_policy_violation|requires moderation",
    r"(input|prompt|content|request|message) was flagged",
)
_TOO_LONG = _any_of(
    r"max_tokens_exceeded|context_length_exceeded|exceed_context_size|maximum context length",
    r"exceeds? (the )?(\w+ ){0,2}context (size|length|window)|longer than the context",
    r"(prompt|input|state) is too long|exceeds the maximum number of tokens",
)
_TOO_LARGE = _any_of(r"too (large|long|big)|^code: 5021$")
_SPENT = _any_of(
    r"insufficient[ _](quota|credit|balance|funds)|billing_error|^code: 4006$",
    r"credit balance|(out of|more|no|not enough) (credit|funds)|afford",
    r"(key|spend|spending) limit",
    r"^(?!.*(second|minute|hour)).*usage limit",
    r"per[-_ ]?(day|month)|daily|monthly",
)
_RATE = _any_of(r"rate[-_ ]?limit|per[-_ ]?(min|sec|hour)|\b[TR]PM\b|too many requests|quota")
_WRONG_MODEL = _any_of(
    r"model_not_found|(unknown|invalid|unsupported|no such)[ _]model|not a valid model",
    r"'/model' failed|is a decisions model|server is pinned to|reasoning is mandatory",
    r"^code: 7000$",
)
_NOT_THE_SERVERS_WORDS = frozenset(
    {"input", "flagged_input", "state", "prompt", "messages", "content", "reasoning", "usage"}
)
_MESSAGE_FIELDS = ("message", "msg", "error", "detail", "raw", "")
_MOST_CHARS_READ = 20_000


def transport_failure(error: str) -> Failure:
    faults: dict[str, Fault] = {UNREACHABLE: "unreachable", TOO_LARGE: "rejected"}
    return Failure("provider_error", error, faults.get(error, "transport"))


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


def http_failure(status: int, body: str, item: Item, *, retry_after: bool) -> Failure:
    lines = "\n".join(f"{field}: {value}" for field, value in _fields(body))[:_MOST_CHARS_READ]

    def says(pattern: re.Pattern[str]) -> bool:
        return any(not _is_quoted(match, item) for match in pattern.finditer(lines))

    cause = f"HTTP {status}"
    fault: Fault
    if status == 402 and retry_after:
        fault = "throttled"  # OpenRouter's limit on spend in flight
    elif status == 402 or (status < 500 and says(_SPENT)):
        fault = "spent"
    elif status in (401, 407, 501):
        fault = "setup"
    elif status == 429 or says(_RATE):
        fault = "throttled"
    elif status in (400, 403, 502) and says(_REFUSAL):
        return Failure("refused", cause=f"a refusal, as {cause}")
    elif says(_TOO_LONG) or (status == 413 and (not lines or says(_TOO_LARGE))):
        return Failure("too_long", cause=f"over the context window, as {cause}")
    else:
        fault = "setup" if status < 500 and says(_WRONG_MODEL) else _by_status(status)
    return Failure("provider_error", fault=fault, cause=cause)


def _is_quoted(phrase: re.Match[str], item: Item) -> bool:
    """A server may quote the item, whose words prove nothing. Then their neighbours match too."""
    questions = (" ".join(map(str, [q.text, *q.options.values()])) for q in item.questions)
    sent = " ".join(" ".join([item.state.text, *questions]).split()).casefold()
    before, after = phrase.string[: phrase.start()][-8:], phrase.string[phrase.end() :][:8]
    longer = (before + phrase[0], phrase[0] + after)
    return any(text != phrase[0] and text.casefold() in sent for text in longer)


def _by_status(status: int) -> Fault:
    if status >= 500:
        return "server"
    if status == 408:
        return "transport"
    return "denied" if status in (403, 404, 405, 410) or status < 400 else "rejected"


def error_message(body: str) -> str:
    """The server's own words and, behind a router, those of the provider."""
    messages = (value for field, value in _fields(body) if field in _MESSAGE_FIELDS)
    return " ".join(dict.fromkeys(messages)) or body


def _fields(value: object, field: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each filled field of an error. Routers paste the provider's JSON into a string."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in _NOT_THE_SERVERS_WORDS:
                yield from _fields(inner, key, depth)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, field, depth)
    elif isinstance(value, str):
        start, end = value.find("{"), value.rfind("}") + 1
        pasted = parse_object(value[start:end]) if 0 <= start < end and depth < 4 else None
        if words := (value if pasted is None else value[:start] + value[end:]).strip("[] \t\r\n"):
            yield field, " ".join(words[:_MOST_CHARS_READ].split())
        yield from _fields(pasted, field, depth + 1)
    elif type(value) is int:
        yield field, str(value)
