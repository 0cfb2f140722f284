"""Lengths in cl100k_base tokens."""

import base64
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from toolkit.tasks.downloads import Download, fetch

if TYPE_CHECKING:
    from tiktoken import Encoding

VOCABULARY = Download(
    "tiktoken/cl100k_base.tiktoken",
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    ("https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken",),
)

# How cl100k_base splits text before merging. It is part of that encoding's definition.
_PIECES = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_LINE_START = re.compile(r"(?<=\n)(?=\S)")
"""The start of an unindented line. No piece spans it, so the counts on its two sides add up."""


@cache
def _encoding() -> "Encoding":
    from tiktoken import Encoding

    entries = (line.split() for line in fetch(VOCABULARY).splitlines())
    ranks = {base64.b64decode(token): int(number) for token, number in entries}
    return Encoding("cl100k_base", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


def count_tokens_by_line(text: str) -> int:
    """Return what `count_tokens` does, but sooner for texts that share most of their lines."""
    return sum(map(_count_line, _LINE_START.split(text)))


_count_line = lru_cache(1 << 15)(count_tokens)


def first_tokens(text: str, count: int) -> str:
    return _encoding().decode(_encoding().encode_ordinary(text)[:count], errors="ignore")
