"""Each option's probability, from the log-probabilities of the label's tokens."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkit.protocols.answers import labelled_answer
from toolkit.protocols.reading import Answer, Answers
from toolkit.study.item import Item, Question
from toolkit.study.schema import Scoring

MOST_LISTED = 20
"""The most alternatives to a token that most servers will list."""
_OPENING_MARKS = b" \t\r\n*_`\"'([{"
_MARKS = _OPENING_MARKS + b")]}.,:;!"
_END_TOKEN = re.compile(rb"(<[^<>]{2,30}>\s*)+$")


class _Step(NamedTuple):
    written: bytes
    chances: dict[bytes, float]
    """Of the token that was written, and of its listed alternatives."""


class _Spellings(NamedTuple):
    """How each option would read from `start`, with its opening quote if it has one."""

    start: int
    by_option: dict[str, bytes]
    quoted: bool
    any_case: bool

    def begun_by(self, text: bytes) -> list[str]:
        text = text if self.quoted else text.lstrip(_OPENING_MARKS)
        text = text.lower() if self.any_case else text
        return [option for option, word in self.by_option.items() if self._fits(text, word)]

    def _fits(self, text: bytes, word: bytes) -> bool:
        if not text.startswith(word):
            return bool(text) and word.startswith(text)
        rest = text[len(word) :]
        if self.quoted:
            return rest[:1] in (b"", b'"')
        return not _END_TOKEN.sub(b"", rest).strip(_MARKS)


def steps_of(entries: object) -> list[_Step]:
    """Empty unless each token comes with its log-probability."""
    steps = []
    for entry in entries if isinstance(entries, list) else ():
        if not (own := dict(_tokens([entry]))):
            return []
        listed = entry.get("top_logprobs")
        chances: dict[bytes, float] = {}
        for token, chance in _tokens(listed if isinstance(listed, list) else []):
            chances[token] = chances.get(token, 0) + chance  # Two tokens may be spelled alike.
        steps.append(_Step(next(iter(own)), own | chances))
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


def with_probabilities(answers: Answers, tokens: object, item: Item, scoring: Scoring) -> Answers:
    """Add a vector to each answer, from the list of tokens that the model wrote."""
    steps = steps_of(tokens)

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
    if not (spellings := _locate(text, question, choice)):
        return None
    vector, left, end = dict.fromkeys(question.options, 0.0), 1.0, 0
    running, start = list(question.options), spellings.start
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
        for token in (token for token in branches if token != written):
            for option in (options := _led_to(token, branches)):
                vector[option] += left * chances[token] / listed / len(options)
        running, left = branches[written], left * chances[written] / listed
        if running == [choice]:
            vector[choice] += left
            return vector
    return None


def _led_to(token: bytes, branches: dict[bytes, list[str]]) -> list[str]:
    """The model never went on from here. An option with a longer token would have used that."""
    longer = (options for t, options in branches.items() if t != token and t.startswith(token))
    taken = set[str]().union(*longer)
    return [option for option in branches[token] if option not in taken] or branches[token]


def _most_hidden(chances: dict[bytes, float], unlisted: set[str]) -> float:
    """The most probability that options which are not listed could hold."""
    if len(chances) < 2:
        return math.inf if unlisted else 0
    # The written token may be far down, so the end of the list is the second lowest at most.
    lowest_listed = sorted(chances.values())[1]
    return max(0, min(1 - math.fsum(chances.values()), lowest_listed * len(unlisted)))


def _locate(text: bytes, question: Question, choice: str) -> _Spellings | None:
    """The last place counts, since reasoning may come before it."""
    bare = {option: option.encode().lower() for option in question.options}
    for escaped in (False, True):
        words = {o: json.dumps(o, ensure_ascii=escaped)[:-1].encode() for o in question.options}
        name = re.escape(json.dumps(question.name, ensure_ascii=escaped).encode())
        field = rb'%s\s*:\s*(?:(%s)"|(%s)\s*[,}])' % (
            name,
            *map(re.escape, (words[choice], bare[choice])),
        )
        if not (match := next(reversed(list(re.finditer(field, text, re.IGNORECASE))), None)):
            continue
        if not match[1]:  # A number, with no quotes.
            return _Spellings(match.start(2), bare, False, True)
        any_case = match[1] != words[choice]
        words = {option: word.lower() if any_case else word for option, word in words.items()}
        return _Spellings(match.start(1), words, True, any_case)
    trimmed = _END_TOKEN.sub(b"", text.lower()).rstrip(_MARKS)
    if trimmed.endswith(bare[choice]):  # From a server that ignores schemas.
        return _Spellings(len(trimmed) - len(bare[choice]), bare, False, True)
    return None
