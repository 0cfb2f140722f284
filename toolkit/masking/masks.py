"""The masks that stand for secrets, and replacing a known value wherever it stands."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus

MASK = "REDACTED"
ANY_MASK = re.compile(rf"{MASK}(?:-(?:[0-9a-f]{{4}}){{1,3}}(?![0-9a-f]{{4}}))?")
"""A bare mask, or one that is tagged with a hash of its value."""
LONG_CHARS = 20
"""A value this long is taken to be too long to guess."""

_SLOW_ROUNDS = 20_000
_MAX_SPELLED_CHARS = 4096
_ESCAPED_LETTER_OR_DIGIT = re.compile(r"\\u00(?:3[0-9]|[46][1-9a-fA-F]|[57][0-9aA])")


def tagged(value: str) -> str:
    """Return the mask that only this value matches.

    A short value gets a short, slow hash, so that many wrong guesses fit it too.
    """
    if len(value) < LONG_CHARS:
        return f"{MASK}-{_hash(value, _SLOW_ROUNDS)[:4]}"
    return f"{MASK}-{_hash(value, 1)}"


def has_tag(value: str, mask: str) -> bool:
    """Return whether a tagged mask was made from this value.

    Format 2 gave some long values the slow hash, so both hashes are tried.
    """
    tag = mask.removeprefix(f"{MASK}-")
    is_quick = len(value) >= LONG_CHARS and _hash(value, 1) == tag
    return is_quick or _hash(value, _SLOW_ROUNDS).startswith(tag)


@lru_cache(maxsize=4096)
def _hash(value: str, rounds: int) -> str:
    data = value.encode(errors="backslashreplace")
    return hashlib.pbkdf2_hmac("sha256", data, b"toolkit mask", rounds, 6).hex()


def is_distinct(value: str) -> bool:
    """Return whether a value is too unusual to be a word or a number of an ordinary text."""
    is_ordinary = (value.isalpha() or value.isdigit()) and len(value) < 16
    return len(value) >= 7 and not is_ordinary


def spellings(value: str) -> set[str]:
    """Return the usual ways to write a value in JSON or in a URL."""
    raw = value.encode(errors="backslashreplace")
    in_json = {json.dumps(value, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    return {value, *in_json, quote(raw), quote(raw, safe=""), quote_plus(raw)}


def replace_known(text: str, masks: Mapping[str, str]) -> str:
    """Replace each value with its mask, however it is escaped. The longest goes first.

    An escaped spelling gets a tag of its own, so that it is put back as it was written.
    """
    for value in sorted(masks_possibly_in(text, masks), key=lambda value: (-len(value), value)):
        text = _replace(text, value, _mask_by_spelling(value, masks))
    return text


def masks_possibly_in(text: str, masks: Mapping[str, str]) -> Mapping[str, str]:
    """Return the masks of the values that the text may hold in some spelling. This is quick."""
    if masks and _ESCAPED_LETTER_OR_DIGIT.search(text):
        return masks
    return {value: mask for value, mask in masks.items() if _longest_run(value) in text}


@lru_cache(maxsize=4096)
def _longest_run(value: str) -> str:
    return str(max(re.findall("[A-Za-z0-9]+", value), key=len, default=""))


def _mask_by_spelling(value: str, masks: Mapping[str, str]) -> Callable[[str], str]:
    """Return a function that gives the mask for one spelling of the value."""
    return lambda spelled: masks.get(spelled) or (MASK if masks[value] == MASK else tagged(spelled))


def _replace(text: str, value: str, mask_for: Callable[[str], str]) -> str:
    if not is_distinct(value):  # It may be part of a longer word, or of a tag.
        pattern = re.compile(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])")
    elif len(value) > _MAX_SPELLED_CHARS or not ("\\" in text or "%" in text or " " in value):
        for spelled in sorted(spellings(value), key=len, reverse=True):
            text = text.replace(spelled, mask_for(spelled)) if spelled in text else text
        return text
    else:
        pattern = _any_spelling(value)
    return pattern.sub(lambda match: mask_for(match[0]), text)


@lru_cache(maxsize=512)
def _any_spelling(value: str) -> re.Pattern[str]:
    """Return a pattern that matches each character as itself, or escaped for JSON or a URL."""

    def forms(char: str) -> str:
        units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
        in_url = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="surrogatepass"))
        itself = (r"\\{0,3}" if char in '/"\\' else "") + re.escape(char)
        short = {" ": r"|\+", "\n": r"|\\{1,4}n", "\r": r"|\\{1,4}r", "\t": r"|\\{1,4}t"}
        return f"(?:(?i:{in_json}|{in_url})|{itself}{short.get(char, '')})"

    return re.compile("".join(map(forms, value)))
