"""Items' locations in their task file, stored in a few characters, such as 'line 2-301,305'."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby


def packed(locations: Sequence[str]) -> str:
    """Return locations such as 'line 7' as one string, with consecutive numbers as ranges."""
    numbers = [int(location.rpartition(" ")[2]) for location in locations]
    runs = (
        [n for _, n in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    )
    spans = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{locations[0].rpartition(' ')[0]} {','.join(spans)}"


def unpacked(text: str) -> Iterator[str]:
    """Yield the locations that `packed` stored."""
    word, _, spans = text.rpartition(" ")
    for first, last in re.findall(r"([0-9]{1,9})-?([0-9]{0,9})", spans):
        yield from (f"{word} {number}" for number in range(int(first), int(last or first) + 1))
