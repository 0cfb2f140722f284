"""Where each item stood in its task file, in a few characters, such as 'line 2-301,305'."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby


def packed(places: Sequence[str]) -> str:
    numbers = [int(place.rpartition(" ")[2]) for place in places]
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    spans = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{places[0].rpartition(' ')[0]} {','.join(spans)}"


def unpacked(text: str) -> Iterator[str]:
    word, _, spans = text.rpartition(" ")
    for first, last in re.findall(r"([0-9]{1,9})-?([0-9]{0,9})", spans):
        yield from (f"{word} {number}" for number in range(int(first), int(last or first) + 1))
