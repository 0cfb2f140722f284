"""Matching labels as people type them, in any letter case, spacing or spelling of yes and no."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

from toolkit.readers.tables import fold
from toolkit.study.item import NO, YES

_YES_NO = dict.fromkeys(("yes", "y", "true", "t", "1"), YES) | dict.fromkeys(
    ("no", "n", "false", "f", "0"), NO
)
_NO_VALUE = re.compile(r"n\.?/?a|#n/a|<na>|nan|null|\\n|[-\u2013\u2014]+|\?+")


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Return the form that all spellings of one label share. A spreadsheet may write 1 as 1.0."""
    # Only full-width characters are normalised, since NFKC throughout would also make x² equal x2.
    narrow = re.sub("[\uff00-\uffef]+", lambda run: unicodedata.normalize("NFKC", run[0]), label)
    return re.sub(r"^(-?\d+)\.0$|(\w)\.$", r"\1\2", fold(narrow))


@lru_cache(maxsize=64)
def _by_key(options: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for option in options:
        found.setdefault(label_key(option), []).append(option)
    return found


def marks_no_value(label: str) -> bool:
    """Return whether the text stands for a missing value, as NA, null, a dash or ? do."""
    return bool(_NO_VALUE.fullmatch(label_key(label)))


def as_yes_no(label: str) -> str | None:
    return _YES_NO.get(label_key(label))


def find_label(label: str, options: Collection[str]) -> str | None:
    """Return the one option that `label` is a spelling of, or None."""
    if label in options:
        return label
    matches = _by_key(tuple(options)).get(label_key(label), [])
    if not matches and len(options) == 2 and set(map(as_yes_no, options)) == {YES, NO}:
        matches = [option for option in options if as_yes_no(option) == as_yes_no(label)]
    return matches[0] if len(matches) == 1 else None


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to its commonest spelling among `labels`. Lower case wins a tie."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    by_use = sorted(counts, key=lambda label: (-counts[label], label.swapcase()))
    return {label: usual.setdefault(label_key(label), label) for label in by_use}


def distinct_labels(labels: Iterable[str]) -> list[str]:
    return sorted(set(usual_spellings(labels).values()))
