"""Hugging Face language models, scored by the likelihood of each option."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download

from toolkit.local.decider import Decision


class Likelihood:
    """An option's logit is the summed log-probability of its tokens. The input is never cut."""

    def __init__(self, repository: str, revision: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        commit = Path(hf_hub_download(repository, "config.json", revision=revision)).parent.name
        self.served_as = f"{repository}@{commit}"
        config = transformers.AutoConfig.from_pretrained(repository, revision=commit)
        self._has_encoder = config.is_encoder_decoder
        self._window: int | None = getattr(config, "max_position_embeddings", None)
        loader = transformers.AutoModelForCausalLM
        if self._has_encoder:
            loader = transformers.AutoModelForSeq2SeqLM
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(repository, revision=commit)
        self._network = loader.from_pretrained(
            repository, revision=commit, dtype=torch.float32, use_safetensors=True
        ).eval()

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision:
        listed = "".join(f"- {option}\n" for option in options)
        prompt = self._ids(f"{state}\n\nQuestion: {question}\nOptions:\n{listed}Answer:")
        if self._window and prompt.shape[1] >= self._window:
            raise OverflowError(f"the input exceeds the context window of {self._window} tokens")
        with torch.inference_mode():
            if self._has_encoder:
                encoded = self._network.get_encoder()(input_ids=prompt)
                logits = [self._given_encoding(encoded, option) for option in options]
            else:
                logits = [self._given_prompt(prompt, option) for option in options]
        return Decision(logits, prompt.shape[1])

    def _ids(self, text: str, *, special: bool = True) -> Any:
        return self._tokenizer(text, return_tensors="pt", add_special_tokens=special).input_ids

    def _given_encoding(self, encoded: Any, option: str) -> float:
        target = self._ids(option)
        return _log_probability(
            self._network(encoder_outputs=encoded, labels=target).logits, target
        )

    def _given_prompt(self, prompt: Any, option: str) -> float:
        target = self._ids(f" {option}", special=False)
        logits = self._network(input_ids=torch.cat([prompt, target], dim=1)).logits
        return _log_probability(logits[:, prompt.shape[1] - 1 : -1], target)


def _log_probability(logits: Any, target: Any) -> float:
    return float(logits.log_softmax(-1).gather(-1, target.unsqueeze(-1)).sum())
