"""Each option's probability, from the log-probabilities of the label's tokens."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkit.protocols.answers import labelled_answer
from toolkit.protocols.documents import Document, child, first_child
from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import Item, Question
from toolkit.study.schema import Scoring

MOST_LISTED = 20
"""The most alternatives to a token that OpenAI and vLLM will list."""
_MARKS = b" \t\r\n*_`\"'()[].,:;!"


class _Step(NamedTuple):
    written: bytes
    chances: dict[bytes, float]
    """Of the token that was written, and of its listed alternatives."""


class _Spellings(NamedTuple):
    """How each option would read from the place where the label begins."""

    by_option: dict[str, bytes]
    quoted: bool
    any_case: bool

    def begun_by(self, text: bytes) -> list[str]:
        text = text if self.quoted else text.lstrip(_MARKS)
        text = text.lower() if self.any_case else text
        return [option for option, word in self.by_option.items() if self._fits(text, word)]

    def _fits(self, text: bytes, word: bytes) -> bool:
        if not text.startswith(word):
            return bool(text) and word.startswith(text)
        rest = text[len(word) :]
        return rest[:1] in (b"", b'"') if self.quoted else not rest.strip(_MARKS)


def steps_of(reply: Document) -> list[_Step]:
    """Empty unless each token comes with its log-probability."""
    entries = child(first_child(reply, "choices"), "logprobs").get("content")
    steps = []
    for entry in entries if isinstance(entries, list) else ():
        if not (own := dict(_tokens([entry]))):
            return []
        listed = entry.get("top_logprobs")
        others = dict(_tokens(listed if isinstance(listed, list) else []))
        steps.append(_Step(next(iter(own)), others | own))
    return steps


def _tokens(entries: Sequence[object]) -> Iterator[tuple[bytes, float]]:
    for entry in entries:
        if not (isinstance(entry, dict) and type(entry.get("logprob")) in (int, float)):
            continue
        try:  # A token may hold part of a character, which only its bytes can show.
            raw = entry.get("bytes")
            token = bytes(raw) if isinstance(raw, list) else entry["token"].encode()
            chance = math.exp(min(entry["logprob"], 0))
        except (KeyError, AttributeError, TypeError, ValueError, OverflowError):
            continue
        # Rounded, since exp differs in its last bits between machines.
        yield token, float(f"{chance:.6g}")


def with_probabilities(answers: Answers, reply: Document, item: Item, scoring: Scoring) -> Answers:
    steps = steps_of(reply)

    def completed(answer: Answer, question: Question) -> Answer:
        if not answer.choice:
            return answer
        vector = _vector(steps, question, answer.choice)
        return labelled_answer(answer.choice, vector, question, scoring, stated=True)

    return tuple(map(completed, answers, item.questions))


def _vector(steps: list[_Step], question: Question, choice: str) -> dict[str, float] | None:
    """Follows the written label token by token, until no other option begins as it does.

    At each token, what is left is shared among the listed tokens that continue some option.
    """
    text = b"".join(step.written for step in steps)
    if not (found := _locate(text, question, choice)):
        return None
    start, spellings = found
    vector, left, end = dict.fromkeys(question.options, 0.0), 1.0, 0
    running = list(question.options)
    for written, chances in steps:
        begin, end = end, end + len(written)
        if end <= start or not written:
            continue
        so_far, lead = text[start:begin], text[begin:start] if spellings.quoted else b""
        branches = {
            token: options
            for token in chances
            if token and token.startswith(lead)
            if (options := spellings.begun_by(so_far + token[len(lead) :]))
        }
        listed = math.fsum(chances[token] for token in branches)
        unlisted = set(running).difference(*branches.values())
        if choice not in branches.get(written, ()) or _most_hidden(chances, unlisted) >= listed:
            return None
        running = branches.pop(written)
        for token, options in branches.items():
            for option in options:  # The model never went on from here, so they share evenly.
                vector[option] += left * chances[token] / listed / len(options)
        left *= chances[written] / listed
        if running == [choice]:
            vector[choice] += left
            return vector
    return None


def _most_hidden(chances: dict[bytes, float], unlisted: set[str]) -> float:
    """The most probability that options which are not listed could hold."""
    if len(chances) < 2:
        return math.inf if unlisted else 0
    # The written token may be far down, so the end of the list is the second lowest at most.
    lowest_listed = sorted(chances.values())[1]
    return min(1 - math.fsum(chances.values()), lowest_listed * len(unlisted))


def _locate(text: bytes, question: Question, choice: str) -> tuple[int, _Spellings] | None:
    """Where the label begins. The last place counts, since reasoning may come before it."""
    for escaped in (False, True):
        words = {o: json.dumps(o, ensure_ascii=escaped)[1:-1].encode() for o in question.options}
        name = re.escape(json.dumps(question.name, ensure_ascii=escaped).encode())
        field = name + rb'\s*:\s*"(' + re.escape(words[choice]) + b')"'
        if matches := list(re.finditer(field, text, re.IGNORECASE)):
            any_case = matches[-1][1] != words[choice]
            words = {o: word.lower() if any_case else word for o, word in words.items()}
            return matches[-1].start(1), _Spellings(words, True, any_case)
    words = {option: option.encode().lower() for option in question.options}
    bare = text.lower().rstrip(_MARKS)
    if bare.endswith(words[choice]):  # From a server that ignores schemas.
        return len(bare) - len(words[choice]), _Spellings(words, False, True)
    return None
