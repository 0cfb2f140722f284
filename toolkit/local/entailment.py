"""Zero-shot classifiers, which judge whether the state entails a sentence about each option."""

from collections.abc import Sequence

import torch
import transformers

from toolkit.local.decider import Decision
from toolkit.local.weights import Weights
from toolkit.study.item import NO, YES

HYPOTHESIS_TEMPLATE = "This example is {}."
BATCH_SIZE = 8
Logits = dict[int | None, float]


def _class_index(weights: Weights, prefix: str) -> int | None:
    """Return the index of the output class whose name starts with `prefix`, if there is one."""
    labels = weights.config.id2label.items()
    return next((int(index) for index, name in labels if name.lower().startswith(prefix)), None)


def is_nli(weights: Weights) -> bool:
    """Return whether the model was trained for natural language inference."""
    return _class_index(weights, "entail") is not None


class Entailment:
    """Gives the probabilities of transformers' zero-shot pipeline, but never cuts the input."""

    def __init__(self, weights: Weights) -> None:
        # The same weights can be scored as a language model, and the two must never mix.
        self.served_as = f"{weights.name}+nli"
        self._entailment_class = _class_index(weights, "entail")
        contradiction = _class_index(weights, "contra")
        self._contradiction_class = (
            int(self._entailment_class == 0) if contradiction is None else contradiction
        )
        positions = getattr(weights.config, "max_position_embeddings", None)
        self._window = min(filter(None, [positions, weights.tokenizer.model_max_length]))
        self._tokenizer = weights.tokenizer
        self._network = weights.load(transformers.AutoModelForSequenceClassification)

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision:
        if sorted(options) == [NO, YES]:  # The question itself is then the hypothesis.
            [logits], tokens = self._classify(state, [question])
            return Decision(
                [
                    logits[self._entailment_class if o == YES else self._contradiction_class]
                    for o in options
                ],
                tokens,
            )
        template = question if "{}" in question else HYPOTHESIS_TEMPLATE
        sentences = [template.replace("{}", option) for option in options]
        judged = [
            self._classify(state, sentences[index : index + BATCH_SIZE])
            for index in range(0, len(options), BATCH_SIZE)
        ]
        entailed = [logits[self._entailment_class] for batch, _ in judged for logits in batch]
        return Decision(entailed, max(tokens for _, tokens in judged))

    def _classify(self, state: str, sentences: list[str]) -> tuple[list[Logits], int]:
        """Return each sentence's logits by class, and the longest input's length in tokens."""
        states = [state] * len(sentences)
        inputs = self._tokenizer(states, sentences, padding=True, return_tensors="pt")
        if (tokens := inputs.input_ids.shape[1]) > self._window:
            raise OverflowError(f"the input exceeds the context window of {self._window} tokens")
        with torch.inference_mode():
            return [dict(enumerate(row)) for row in self._network(**inputs).logits.tolist()], tokens
