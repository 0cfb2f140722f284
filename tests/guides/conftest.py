from functools import cache

import pytest

from toolkit.local.similarity import Similarity


@cache
def _loaded_once(*arguments, **keys):
    model = Similarity(*arguments, **keys)
    model._embed = cache(model._embed)
    return model


@pytest.fixture(autouse=True)
def _embed_each_text_once(monkeypatch):
    """The guides ask the real MiniLM about the same tickets again and again."""
    monkeypatch.setattr("toolkit.local.similarity.Similarity", _loaded_once)
