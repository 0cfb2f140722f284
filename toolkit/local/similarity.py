"""MiniLM on ONNX. A similarity baseline, not a trained decision model: at chance on yes/no."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from toolkit.local.decider import Decision
from toolkit.stats.summaries import Floats

TEMPERATURE = 0.05


class Similarity:
    """Picks the option whose embedding is nearest the state's, or its best line's."""

    def __init__(self, repository: str, revision: str, window: int, *, best_line: bool) -> None:
        vocabulary = hf_hub_download(repository, "tokenizer.json", revision=revision)
        weights = hf_hub_download(repository, "onnx/model.onnx", revision=revision)
        self.served_as = f"{repository}@{Path(vocabulary).parent.name}"
        self._best_line = best_line
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.no_padding()  # The file pads and cuts to 128 tokens.
        self._tokenizer.no_truncation()
        self._window = window
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self._network = onnxruntime.InferenceSession(weights, settings, ["CPUExecutionProvider"])
        self._embed_option = lru_cache(maxsize=4096)(self._embed)

    def decide(self, state: str, question: str, options: Sequence[str]) -> Decision:
        lines = [line for line in state.split("\n") if line.strip()] if self._best_line else []
        embedded = [self._embed(text) for text in lines or [state]]
        question_vector = self._embed_option(question)[0]
        nearest = max(
            (vector for vector, _ in embedded), key=lambda vector: float(vector @ question_vector)
        )
        cosines = [float(self._embed_option(option)[0] @ nearest) for option in options]
        return Decision([c / TEMPERATURE for c in cosines], sum(tokens for _, tokens in embedded))

    def _embed(self, text: str) -> tuple[Floats, int]:
        """Return a text's unit embedding and its token count.

        A long text is read a window at a time, and the result is the mean over all its tokens.
        """
        start, *tokens, end = self._tokenizer.encode(text).ids
        size = self._window - 2
        windows = [
            [start, *tokens[index : index + size], end]
            for index in range(0, len(tokens) or 1, size)
        ]
        means = [self._mean_embedding(window) for window in windows]
        pooled = np.average(means, axis=0, weights=list(map(len, windows)))
        return pooled / np.linalg.norm(pooled), len(tokens) + 2

    def _mean_embedding(self, window: list[int]) -> Floats:
        ids = np.array([window], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean: Floats = self._network.run(None, inputs)[0][0].mean(axis=0).astype(np.float64)
        return mean
