"""What every harness's reader gives: one model's reply to one item, and the harness's mark."""

from typing import NamedTuple

from msgspec import Struct

from toolkit.errors import BadInput
from toolkit.protocols.documents import Document
from toolkit.protocols.reading import Status


class Harness(NamedTuple):
    name: str
    leaves_out_errors: bool
    """Whether a failed call is no part of its accuracy."""


class LoggedItem(Struct, kw_only=True, gc=False):
    """One model's reply to one item, and whether the harness marked it right."""

    harness: Harness
    file: str
    location: str
    model: str
    run: int = 1
    task_set: str
    item_id: str
    text: str
    identity: str
    """A text that is the same in every file that holds this item."""
    options: dict[str, str] = {}
    """Each option's text, by the label that `gold` and `reply` use. Empty if none is listed."""
    gold: str
    reply: str
    right: bool
    searched: bool = False
    """Whether the harness looks for the gold within the reply."""
    failure: Status = "invalid"
    """Its status, if it names no option."""
    probabilities: dict[str, float] | None = None
    logprobs: Document | None = None
    """The log-probabilities of each token and its alternatives, as a chat completion gives them."""
    reply_probability: float | None = None
    """The probability of the whole reply."""
    cost_usd: float | None = None
    latency_s: float | None = None
    input_tokens: int | None = None

    @property
    def where(self) -> str:
        return f"{self.file}, {self.location}"


_FAILURES: dict[str | None, Status] = {
    "max_tokens": "truncated",
    "length": "truncated",
    "model_length": "too_long",
    "content_filter": "refused",
}


def failure_after(stop_reason: str | None) -> Status:
    return _FAILURES.get(stop_reason, "invalid")


def letter(index: int) -> str:
    """Return an option's label: A to Z and then 1, 2 and so on, as Inspect counts."""
    return chr(ord("A") + index) if index < 26 else str(index - 25)


def not_a_choice_error(where: object, reason: str) -> BadInput:
    return BadInput(
        f"{where}: {reason}, so this task is no choice of one option. Import only tasks that are."
    )
