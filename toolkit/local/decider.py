"""What an embedded model provides."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Decision(NamedTuple):
    logits: list[float]
    input_tokens: int
    """How many tokens of the state the model really read."""


class Decider(Protocol):
    served_as: str
    """The weights, as repository@commit."""

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision: ...
