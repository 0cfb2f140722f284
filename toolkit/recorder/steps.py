"""What the rule can tell the recorder to do next."""

from dataclasses import dataclass
from typing import Literal

from toolkit.recorder.log import Ask, Log, LogEntry


@dataclass(frozen=True)
class Send:
    """Send these requests, starting them in this order."""

    asks: list[Ask]
    control: Ask | None = None
    """The one of them that was answered before, and is asked only to check the server."""
    round: int | None = None
    """Set for a round of the sign test, which the breaker never cuts short."""
    not_before: float = 0
    waiting_on: LogEntry | None = None
    """The failure that calls for a wait, to show to the user."""


@dataclass(frozen=True)
class VoidFailures:
    """Stop counting these failures, so that their items are asked again."""

    entries: list[LogEntry]
    reason: str

    def apply(self, log: Log) -> None:
        log.void(self.entries)


@dataclass(frozen=True)
class UpholdFailures:
    """Count these failures against the model for good."""

    entries: list[LogEntry]
    reason: str

    def apply(self, log: Log) -> None:
        log.uphold(self.entries)


@dataclass(frozen=True)
class Stop:
    """Stop asking this model, and tell the user why."""

    why: Literal["never answered", "controls failed", "no control"]
    failures: list[LogEntry]
    """The evidence, in the order of sending."""
    question: str | None = None
    """The one question that failed, while others were answered."""


@dataclass(frozen=True)
class Done:
    """Every wanted item has its outcome."""


Step = Send | VoidFailures | UpholdFailures | Stop | Done
