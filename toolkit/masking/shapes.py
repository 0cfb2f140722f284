"""Secrets that are known by their shape alone."""

import re
from collections.abc import Iterator

from toolkit.masking.masks import MASK

Span = tuple[int, int]

_PREFIXES = (
    r"sk[-_]|rk_|ek_|gsk_|hf_|xai-|pplx-|r8_|nvapi-|tvly-|whsec_|gh[pousr]_|github_pat_|glpat-"
    r"|xox[abeprs]-|ya29\."
)
_SHAPE_START = re.compile(rf"{_PREFIXES}|AIza|A[KS]IA|eyJ|bot\d|-----BEGIN")
"""A test that most texts fail. It is quick as long as each branch opens with a literal."""
_SHAPES = re.compile(
    # A word's start, which in raw JSON may follow an escaped line break.
    r"(?:(?<![\w-])|(?<=\\[nrt]))(?:"
    # A vendor's prefix and a random run, which a name such as sk-learn-pipelines lacks.
    rf"((?:{_PREFIXES})(?=[\w-]{{0,99}}?(?=[A-Za-z]*[0-9]|[a-z]+[A-Z])[A-Za-z0-9]{{16}})[\w-]+"
    r"|AIza[\w-]{35}(?![\w-])|A[KS]IA[A-Z0-9]{16}(?![\w+/])"  # Google and AWS
    r"|eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+)"  # a JWT
    r"|bot(\d{6,}:[\w-]{35}))"  # Telegram, whose key is in the path
    # A private key, which may have been cut short before its last line.
    r"|-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[nr])*+"
    r"((?=\w)(?:(?!-----).){16,20000}?(?=(?:\s|\\+[nr])*+-----END)"
    r"|(?:[A-Za-z0-9+/=]{16,}+(?:(?:\s|\\+[nr])++(?=[A-Za-z0-9+/=]{16}))?)++)",
    re.DOTALL,
)
_ACCOUNT_SHAPES = re.compile(
    r"\b(?:org-|user_|proj_)(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20,}"
    r"|(?<![\w-])[\w-]{3,20}\*{3,}[\w-]{2,8}"  # a key with its middle hidden
    r"|(?<=/keys/)[0-9a-f]{32,}"  # the page that manages a key
)
_ACCOUNT_FIELD = re.compile(
    r'("(?:user|account|org|organization|workspace)_?id\\*+"\s*+:\s*+)'
    r'(?:(\\*+")([^"\\]+)|(\d{4,})(?![\d.]))',
    re.IGNORECASE,
)
_ERROR_FIELD = re.compile(r'"errors?"\s*+:\s*+(?:\[\s*+)?[{"]')


def shaped_spans(text: str) -> Iterator[Span]:
    """Yield the span of each vendor's key, JWT and PEM private key."""
    if not _SHAPE_START.search(text):
        return
    for match in _SHAPES.finditer(text):
        start, end = match.span(match.lastindex or 0)
        if not text.startswith(MASK, start):
            yield start, end


def shaped_secrets(text: str) -> list[str]:
    return [text[start:end] for start, end in shaped_spans(text)]


def without_shaped_secrets(text: str) -> str:
    for secret in shaped_secrets(text):
        text = text.replace(secret, MASK)
    return text


def reports_an_error(reply: str) -> bool:
    """Return whether a model's reply has an error field. Some services send one with a 200."""
    return bool(_ERROR_FIELD.search(reply))


def without_account_ids(error: str, request: str) -> str:
    """Mask what an error reply says of the caller's account, unless the request says it too."""

    def masked_field(field: re.Match[str]) -> str:
        if (field[3] or field[4]) in request:
            return field[0]
        return field[1] + (field[2] + MASK if field[2] else "0")  # A number stays a number.

    error = _ACCOUNT_FIELD.sub(masked_field, error)
    return _ACCOUNT_SHAPES.sub(lambda match: match[0] if match[0] in request else MASK, error)
