"""What a reply says."""

from typing import Literal, get_args

from msgspec import Struct

Status = Literal["valid", "invalid", "refused", "truncated", "too_long", "provider_error"]
STATUSES: tuple[Status, ...] = get_args(Status)
FAILURES = STATUSES[1:]

Fault = Literal[
    "throttled",  # 429
    "server",  # 5xx
    "transport",  # a timeout, a dropped connection, or a body that is no reply
    "rejected",  # the server turned down this request
    "denied",  # 403, 404 or a redirect: the set-up, unless other requests succeed
    "setup",  # a bad key or an unknown model
    "spent",  # no credit, or a quota for the day or the month
    "unreachable",  # the request never left
]


class Usage(Struct, frozen=True, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    """Reasoning included."""
    cached_tokens: int | None = None
    """A part of the input, not an addition to it."""
    billed_usd: float | None = None


class Reading(Struct, gc=False):
    """One reply, understood. Protocols fill in the answer, and `read_reply` the rest."""

    status: Status
    label: str | None = None
    probabilities: dict[str, float] | None = None
    """None if absent or unusable, which never voids the label."""
    fault: Fault | None = None
    """The kind of provider error."""
    cause: str = ""
    """Why it failed, in a few words of our own."""
    from_model: bool = False
    """Whether the model itself replied. A gateway can turn a request down while it is away."""
    usage: Usage = Usage()
    served_model: str | None = None
    served_provider: str | None = None

    @property
    def unreadable(self) -> bool:
        return self.status in ("invalid", "truncated")
