"""A Hugging Face model at one commit."""

from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download


class Weights:
    """A model's configuration and tokenizer. The network itself is loaded by `load`."""

    def __init__(self, repository: str, revision: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        commit = Path(hf_hub_download(repository, "config.json", revision=revision)).parent.name
        self._repository, self._commit = repository, commit
        self.name = f"{repository}@{commit}"
        self.config = transformers.AutoConfig.from_pretrained(repository, revision=commit)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(repository, revision=commit)

    def load(self, loader: Any) -> Any:
        return loader.from_pretrained(
            self._repository, revision=self._commit, dtype=torch.float32, use_safetensors=True
        ).eval()
