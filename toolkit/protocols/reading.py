"""What a reply says: that the call failed, or an answer to each question."""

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
"""The kind of a provider error, which decides whether to retry, wait or stop."""
Culprit = Literal["key", "model"]
"""What an error points to, if it is clear: the key, or a model that is unknown or gone."""


class Usage(Struct, frozen=True, gc=False):
    """The tokens, cost and service tier that a reply states. None is unknown."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    """This includes reasoning tokens."""
    cached_tokens: int | None = None
    """The part of the input that was read from the provider's cache."""
    billed_usd: float | None = None
    cache_write_tokens: int | None = None
    """The part of the input that was written to that cache."""
    service_tier: str | None = None


class Answer(Struct, frozen=True, gc=False):
    """What came back for one question."""

    status: Status
    choice: str | None = None
    """The label that is scored."""
    probabilities: dict[str, float] | None = None
    """None if absent or unusable, which never voids the choice."""
    cause: str = ""
    """Why there is no choice, in a few words of our own."""
    lone_confidence: float | None = None
    """The choice's probability, where an import gives it without a vector."""

    @property
    def confidence(self) -> float | None:
        if self.probabilities and self.choice:
            return self.probabilities[self.choice]
        return self.lone_confidence


Answers = tuple[Answer, ...]
"""An answer for each of an item's questions, in their order."""


class Failure(Struct, frozen=True, gc=False):
    """A call that the model itself never answered.

    A refusal can be one, since a gateway may refuse a call without asking the model.
    """

    status: Literal["refused", "too_long", "provider_error"]
    cause: str
    fault: Fault | None = None
    """The kind of provider error."""
    culprit: Culprit | None = None
    wait_s: float | None = None
    """How long the reply's body asks us to wait."""


class Reading(Struct, frozen=True, gc=False):
    """One parsed reply: its answers or its failure, its usage, and who served it."""

    result: Failure | Answers
    usage: Usage = Usage()
    served_model: str | None = None
    served_provider: str | None = None

    @property
    def from_model(self) -> bool:
        """Whether the model answered, validly or not."""
        return not isinstance(self.result, Failure)

    @property
    def fault(self) -> Fault | None:
        return self.result.fault if isinstance(self.result, Failure) else None

    @property
    def culprit(self) -> Culprit | None:
        return self.result.culprit if isinstance(self.result, Failure) else None

    @property
    def wait_s(self) -> float | None:
        return self.result.wait_s if isinstance(self.result, Failure) else None

    @property
    def flaw(self) -> Failure | Answer | None:
        """The call's failure, or else the first answer that is not valid."""
        if isinstance(self.result, Failure):
            return self.result
        for answer in self.result:
            if answer.status != "valid":
                return answer
        return None

    @property
    def flaws(self) -> set[tuple[Status, str]]:
        """The distinct statuses and causes of the answers that are not valid."""
        return {(a.status, a.cause) for a in self.answers(1) if a.status != "valid"}

    @property
    def status(self) -> Status:
        return flaw.status if (flaw := self.flaw) else "valid"

    @property
    def is_usable(self) -> bool:
        """Whether any of its answers is valid."""
        return not isinstance(self.result, Failure) and any(a.choice for a in self.result)

    def answers(self, question_count: int) -> Answers:
        """Return an answer for each question. A failed call gives each of them its failure."""
        if isinstance(self.result, Failure):
            return (Answer(self.result.status, cause=self.result.cause),) * question_count
        return self.result
