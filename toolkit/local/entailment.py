"""Zero-shot classifiers, which judge whether the state entails a sentence about each option."""

from collections.abc import Sequence

import torch
import transformers

from toolkit.local.decider import Decision
from toolkit.local.weights import Weights
from toolkit.study.item import NO, YES

TEMPLATE = "This example is {}."
BATCH = 8
Logits = dict[int | None, float]


def _class_of(weights: Weights, opening: str) -> int | None:
    labels = weights.config.id2label.items()
    return next((int(at) for at, name in labels if name.lower().startswith(opening)), None)


def is_nli(weights: Weights) -> bool:
    return _class_of(weights, "entail") is not None


class Entailment:
    """Gives the probabilities of transformers' zero-shot pipeline, but never cuts the input."""

    def __init__(self, weights: Weights) -> None:
        # The same weights can be scored as a language model, and the two must never mix.
        self.served_as = f"{weights.name}+nli"
        self._for = _class_of(weights, "entail")
        against = _class_of(weights, "contra")
        self._against = int(self._for == 0) if against is None else against
        positions = getattr(weights.config, "max_position_embeddings", None)
        self._window = min(filter(None, [positions, weights.tokenizer.model_max_length]))
        self._tokenizer = weights.tokenizer
        self._network = weights.load(transformers.AutoModelForSequenceClassification)

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision:
        if sorted(options) == [NO, YES]:  # Then the question itself is the sentence.
            [logits], tokens = self._judge(state, [question])
            return Decision(
                [logits[self._for if o == YES else self._against] for o in options], tokens
            )
        template = question if "{}" in question else TEMPLATE
        sentences = [template.replace("{}", option) for option in options]
        judged = [
            self._judge(state, sentences[at : at + BATCH]) for at in range(0, len(options), BATCH)
        ]
        entailed = [logits[self._for] for batch, _ in judged for logits in batch]
        return Decision(entailed, max(tokens for _, tokens in judged))

    def _judge(self, state: str, sentences: list[str]) -> tuple[list[Logits], int]:
        states = [state] * len(sentences)
        inputs = self._tokenizer(states, sentences, padding=True, return_tensors="pt")
        if (tokens := inputs.input_ids.shape[1]) > self._window:
            raise OverflowError(f"the input exceeds the context window of {self._window} tokens")
        with torch.inference_mode():
            return [dict(enumerate(row)) for row in self._network(**inputs).logits.tolist()], tokens
