"""What an embedded model provides."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Decision(NamedTuple):
    """A model's logit for each option, in the options' order."""

    logits: list[float]
    input_tokens: int
    """How many tokens of the state the model really read."""


class Decider(Protocol):
    served_as: str
    """The name of the weights, as repository@commit."""

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision: ...
