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

MAX_TOP_LOGPROBS = 20
"""The most alternatives to a token that most servers will list."""
_OPENING_MARKS = b" \t\r\n*_`\"'([{"
_MARKS = _OPENING_MARKS + b")]}.,:;!"
_END_TOKEN = re.compile(rb"(<[^<>]{2,30}>\s*)+$")


class _WrittenToken(NamedTuple):
    """One token of the model's output."""

    written: bytes
    probabilities: dict[bytes, float]
    """The probability of that token, and of each alternative that the server lists."""


class _Spellings(NamedTuple):
    """The bytes of each option, had it been written at offset `start` of the output.

    In a quoted label they include the opening quote.
    """

    start: int
    by_option: dict[str, bytes]
    quoted: bool
    any_case: bool

    def options_starting_with(self, text: bytes) -> list[str]:
        """Return the options that the model could be writing, if the label begins with `text`."""
        text = text if self.quoted else text.lstrip(_OPENING_MARKS)
        text = text.lower() if self.any_case else text
        return [option for option, word in self.by_option.items() if self._could_spell(text, word)]

    def _could_spell(self, text: bytes, word: bytes) -> bool:
        if not text.startswith(word):
            return bool(text) and word.startswith(text)
        rest = text[len(word) :]
        if self.quoted:
            return rest[:1] in (b"", b'"')
        return not _END_TOKEN.sub(b"", rest).strip(_MARKS)


def written_tokens(entries: object) -> list[_WrittenToken]:
    """Parse a reply's list of tokens. The result is empty unless each has its log-probability."""
    tokens = []
    for entry in entries if isinstance(entries, list) else ():
        if not (written := dict(_token_probabilities([entry]))):
            return []
        listed = entry.get("top_logprobs")
        probabilities: dict[bytes, float] = {}
        for token, probability in _token_probabilities(listed if isinstance(listed, list) else []):
            # The probabilities are added, since two tokens may be spelled alike.
            probabilities[token] = probabilities.get(token, 0) + probability
        tokens.append(_WrittenToken(next(iter(written)), written | probabilities))
    return tokens


def _token_probabilities(entries: Sequence[object]) -> Iterator[tuple[bytes, float]]:
    for entry in entries:
        if not (isinstance(entry, dict) and type(entry.get("logprob")) in (int, float)):
            continue
        try:  # A token may hold part of a character, which only its bytes can show.
            raw = entry.get("bytes")
            token = bytes(raw) if isinstance(raw, list) else entry["token"].encode()
            probability = math.exp(min(entry["logprob"], 0))
        except (KeyError, AttributeError, TypeError, ValueError, OverflowError):
            continue
        # It is rounded, since exp differs in its last bits between machines.
        yield token, float(f"{probability:.6g}")


def with_probabilities(answers: Answers, tokens: object, item: Item, scoring: Scoring) -> Answers:
    """Add a vector to each answer, from the list of tokens that the model wrote."""
    written = written_tokens(tokens)

    def completed(answer: Answer, question: Question) -> Answer:
        if not answer.choice:
            return answer
        vector = _vector(written, question, answer.choice)
        return labelled_answer(answer.choice, vector, question, scoring, stated=True)

    return tuple(map(completed, answers, item.questions))


def _vector(
    tokens: list[_WrittenToken], question: Question, choice: str
) -> dict[str, float] | None:
    """Return each option's probability, or None if the listed tokens don't show it.

    This follows the written label token by token, until no other option begins as it does. At each
    token, the remaining probability is shared among the listed tokens that continue some option.
    """
    text = b"".join(entry.written for entry in tokens)
    if not (spellings := _locate_label(text, question, choice)):
        return None
    vector, remainder, end = dict.fromkeys(question.options, 0.0), 1.0, 0
    candidates, start = list(question.options), spellings.start
    for written, probabilities in tokens:
        begin, end = end, end + len(written)
        if end <= start or not written:
            continue
        so_far, prefix = text[start:begin], text[begin:start] if spellings.quoted else b""
        branches = {
            token: options
            for token in probabilities
            if token and token.startswith(prefix)
            if (options := spellings.options_starting_with(so_far + token[len(prefix) :]))
        }
        listed_total = math.fsum(probabilities[token] for token in branches)
        unlisted = set(candidates).difference(*branches.values())
        if (
            choice not in branches.get(written, ())
            or _max_unlisted_probability(probabilities, unlisted) >= listed_total
        ):
            return None
        for token in (token for token in branches if token != written):
            for option in (options := _options_credited(token, branches)):
                vector[option] += remainder * probabilities[token] / listed_total / len(options)
        candidates, remainder = branches[written], remainder * probabilities[written] / listed_total
        if candidates == [choice]:
            vector[choice] += remainder
            return vector
    return None


def _options_credited(token: bytes, branches: dict[bytes, list[str]]) -> list[str]:
    """Return the options that share the probability of a token that was not written.

    The reply doesn't show what would have followed it. An option that a longer listed token also
    begins is left out, since the model would have used that token for it.
    """
    longer = (options for t, options in branches.items() if t != token and t.startswith(token))
    taken = set[str]().union(*longer)
    return [option for option in branches[token] if option not in taken] or branches[token]


def _max_unlisted_probability(probabilities: dict[bytes, float], unlisted: set[str]) -> float:
    """Return the most probability that options with no listed token could hold."""
    if len(probabilities) < 2:
        return math.inf if unlisted else 0
    # The written token may be far down, so the end of the list is the second lowest at most.
    lowest_listed = sorted(probabilities.values())[1]
    return max(0, min(1 - math.fsum(probabilities.values()), lowest_listed * len(unlisted)))


def _locate_label(text: bytes, question: Question, choice: str) -> _Spellings | None:
    """Find the chosen label in the output. The last match counts, since reasoning comes first."""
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
        if not match[1]:  # The label is a number, with no quotes.
            return _Spellings(match.start(2), bare, False, True)
        any_case = match[1] != words[choice]
        words = {option: word.lower() if any_case else word for option, word in words.items()}
        return _Spellings(match.start(1), words, True, any_case)
    trimmed = _END_TOKEN.sub(b"", text.lower()).rstrip(_MARKS)
    if trimmed.endswith(bare[choice]):  # A server that ignores schemas writes a bare label.
        return _Spellings(len(trimmed) - len(bare[choice]), bare, False, True)
    return None
