"""Every expected failure. A message names the file, the place and the fix.

ToolkitError
├── BadInput       exit 2
├── CheckFailed    exit 1
├── Unfinished     exit 3
└── CassetteMiss   fails the test that caused it
"""

from collections.abc import Iterable


class ToolkitError(Exception):
    """The base of all that toolkit raises on purpose."""

    exit_code = 2


class BadInput(ToolkitError):
    """A file, flag or setting can't be used as it is."""


class CheckFailed(ToolkitError):
    """A recording does not match its seal, its requests or its stored figures."""

    exit_code = 1


class Unfinished(ToolkitError):
    """Recording stopped early. Nothing is lost, and recording again resumes it."""

    exit_code = 3


class CassetteMiss(ToolkitError):
    """A test made a request that its cassette does not hold."""

    exit_code = 1


def needs_upgrade(where: object, what: str) -> BadInput:
    return BadInput(
        f"{where}: this needs a later release, since {what}. Upgrade toolkit (the package "
        "decision-replay)."
    )


def suggest(found: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest known one, or else all of them."""
    from difflib import get_close_matches

    names = {clipped(name).casefold(): clipped(name) for name in known}
    if close := get_close_matches(clipped(found).casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"Use one of: {listed(names.values(), 30)}." if names else "There are none."


def listed(names: Iterable[object], most: int = 5) -> str:
    """Names joined by commas, cut short when there are many."""
    texts = [clipped(str(name)) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def clipped(text: str, most: int = 150) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def excerpt(text: str, most: int = 80) -> str:
    """One short line of someone else's text, safe to print to a terminal."""
    line = " ".join(text[: most * 4].split())
    return clipped("".join(char if char.isprintable() else "?" for char in line), most)


def counted(count: int, noun: str) -> str:
    """'1 item' or '1,273 items'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
