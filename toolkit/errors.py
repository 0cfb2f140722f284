"""Every expected failure. A message names the file, the location and the fix.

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


def needs_upgrade(where: object, reason: str) -> BadInput:
    """Return the error for a file that only a later release can read."""
    return BadInput(
        f"{where}: this needs a later release, since {reason}. Upgrade toolkit (the package "
        "decision-replay)."
    )


def suggest(found: str, known: Iterable[str]) -> str:
    """Return a hint for an unknown name: the nearest known name, or else a list of them."""
    from difflib import get_close_matches

    names = {clipped(name).casefold(): clipped(name) for name in known}
    if close := get_close_matches(clipped(found).casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"Use one of: {listed(names.values(), 30)}." if names else "There are none."


def listed(names: Iterable[object], max_names: int = 5) -> str:
    """Join names with commas, and count those beyond `max_names`."""
    texts = [clipped(str(name)) for name in names]
    rest = f" and {len(texts) - max_names} more" if len(texts) > max_names else ""
    return ", ".join(texts[:max_names]) + rest


def clipped(text: str, max_chars: int = 150) -> str:
    """Cut text to `max_chars`, ending it with dots if it was longer."""
    return text if len(text) <= max_chars else text[: max_chars - 3] + "..."


def excerpt(text: str, max_chars: int = 80) -> str:
    """Return untrusted text as one short line that is safe to print to a terminal."""
    line = " ".join(text[: max_chars * 4].split())
    if not line.isprintable():
        line = "".join(char if char.isprintable() else "?" for char in line)
    return clipped(line, max_chars)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as '1 item' or '1,273 items'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
