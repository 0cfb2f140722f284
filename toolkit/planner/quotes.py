"""The items that a study's questions, descriptions, prompts and functions quote."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

import msgspec

from toolkit.local.sources import find_source
from toolkit.planner.asked import Planned
from toolkit.study.item import strings_in
from toolkit.study.tuning import ItemName
from toolkit.study.wording import tunable_wording

QUOTE_WORDS = 8


def quoted_items(now: Planned, clusters: Mapping[ItemName, int]) -> set[ItemName]:
    """Return the items whose whole text is in a wording, or eight words that only they have.

    Words that other clusters have too, such as a greeting, may be quoted from any of them.
    """
    wordings = [_words(text) for text in _wordings(now)]
    joined = " | ".join(f" {' '.join(words)} " for words in wordings)
    passages = {passage for words in wordings for passage in _passages(words)}
    quoted: set[ItemName] = set()
    holders: dict[tuple[str, ...], list[ItemName]] = {}
    for name, state in now.states.items():
        # Of a state with several fields, the longest is the text.
        words = [_words(field) for field in state.strings]
        if (longest := max(words, key=len, default=[])) and f" {' '.join(longest)} " in joined:
            quoted.add(name)
        for passage in passages.intersection(chain.from_iterable(map(_passages, words))):
            holders.setdefault(passage, []).append(name)
    for names in holders.values():
        if len({clusters[name] for name in names}) == 1:
            quoted.update(names)
    return quoted


def _wordings(now: Planned) -> Iterator[str]:
    for task in now.study.tasks:
        shared = task.state, task.question, task.options, task.questions
        yield from strings_in(msgspec.to_builtins(list(shared)))
    for model in now.study.models:
        yield from strings_in(tunable_wording(model))
        module = (model.function or "").partition(":")[0]
        if module and (source := find_source(module, now.code_folder)):
            yield source.read_text("utf-8", errors="replace")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _passages(words: list[str]) -> Iterator[tuple[str, ...]]:
    """Return each run of `QUOTE_WORDS` consecutive words."""
    return zip(*(words[start:] for start in range(QUOTE_WORDS)))
