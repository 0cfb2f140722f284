"""Hugging Face language models, scored by the likelihood of each option."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

from toolkit.local.decider import Decision
from toolkit.local.weights import Weights


class Likelihood:
    """Scores an option by the summed log-probability of its tokens. The input is never cut."""

    def __init__(self, weights: Weights) -> None:
        self.served_as = weights.name
        self._has_encoder = weights.config.is_encoder_decoder
        self._window: int | None = getattr(weights.config, "max_position_embeddings", None)
        loader = transformers.AutoModelForCausalLM
        if self._has_encoder:
            loader = transformers.AutoModelForSeq2SeqLM
        self._tokenizer, self._network = weights.tokenizer, weights.load(loader)

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision:
        listed = "".join(f"- {option}\n" for option in options)
        prompt = self._token_ids(f"{state}\n\nQuestion: {question}\nOptions:\n{listed}Answer:")
        if self._window and prompt.shape[1] >= self._window:
            raise OverflowError(f"the input exceeds the context window of {self._window} tokens")
        with torch.inference_mode():
            if self._has_encoder:
                encoded = self._network.get_encoder()(input_ids=prompt)
                logits = [self._encoder_decoder_logit(encoded, option) for option in options]
            else:
                logits = [self._decoder_logit(prompt, option) for option in options]
        return Decision(logits, prompt.shape[1])

    def _token_ids(self, text: str, *, special: bool = True) -> Any:
        return self._tokenizer(text, return_tensors="pt", add_special_tokens=special).input_ids

    def _encoder_decoder_logit(self, encoded: Any, option: str) -> float:
        target = self._token_ids(option)
        return _log_probability(
            self._network(encoder_outputs=encoded, labels=target).logits, target
        )

    def _decoder_logit(self, prompt: Any, option: str) -> float:
        target = self._token_ids(f" {option}", special=False)
        logits = self._network(input_ids=torch.cat([prompt, target], dim=1)).logits
        return _log_probability(logits[:, prompt.shape[1] - 1 : -1], target)


def _log_probability(logits: Any, target: Any) -> float:
    return float(logits.log_softmax(-1).gather(-1, target.unsqueeze(-1)).sum())
