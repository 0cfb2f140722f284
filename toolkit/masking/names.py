"""Which names mark a secret, and which of their values are secrets."""

import re
from collections.abc import Collection
from enum import Enum
from functools import lru_cache

from toolkit.masking.masks import ANY_MASK, LONG_CHARS

SECRET_NAMES = (
    *("password", "passwd", "passphrase", "pwd", "db_pass", "smtp_pass", "secret"),
    *("api_key", "access_key", "secret_key", "secret_key_base", "private_key"),
    *("access_token", "refresh_token", "auth_token", "api_token", "session_token"),
)
"""A name is listed if it ends in one of these, whatever its case and its separators."""

_VAGUE_NAME = re.compile(r"(?:token|key|authorization)$")
_PUBLIC_NAME = re.compile(
    r"(?:page|next|cursor|continuation|sync|cache|idempotency|public)(?:token|key)$"
)
_UNBROKEN_RUN = re.compile(r"[A-Za-z0-9]{12}")
_PLACEHOLDER = re.compile(
    r"(?i:yes|no|true|false|null|none)"
    r"|\$[{(].*|\$[A-Z_]+"  # ${KEY}, $(cat file) or $KEY
    r"|\{\{.*|<.*>"  # {{ vault }} or <your key>
)
_FILE = re.compile(
    r"(?!\w+://)(?:"  # not a URL
    r".+\.[a-z][a-z0-9]{1,6}"  # It has an extension,
    r"|[^A-Z]*/[^A-Z]*)"  # or a slash and no capital. A key in base64 has a capital.
)
_FOLDER = re.compile(r"(?:~|[A-Z]:)?(?:[/\\][\w .-]+)+[/\\]?")


class NameKind(Enum):
    OTHER = "other"
    VAGUE = "vague"
    """Such as `token` or `key`, whose value is a secret only if it is like a key."""
    LISTED = "listed"


class SecretNames:
    """The listed names, with those that a user adds."""

    def __init__(self, added: Collection[str] = ()) -> None:
        words = [re.findall(r"[^\W_]+", name.lower()) for name in (*SECRET_NAMES, *added)]
        self._endings = tuple("".join(parts) for parts in words if parts)
        last = sorted({parts[-1] for parts in words if parts} | {"authorization"})
        self.last_word = re.compile(rf"(?:{'|'.join(last)})(?![\w-])")
        """Finds, in a lower-case text, each word with which a secret's name may end."""
        self.kind = lru_cache(maxsize=4096)(self._kind)

    def _kind(self, name: str) -> NameKind:
        letters = re.sub(r"[\W_]", "", name.lower())
        if letters.endswith(self._endings):
            return NameKind.LISTED
        is_vague = _VAGUE_NAME.search(letters) and not _PUBLIC_NAME.search(letters)
        return NameKind.VAGUE if is_vague else NameKind.OTHER

    def is_secret(self, name: str, value: str) -> bool:
        """Return whether the whole value is a secret, given its name."""
        kind = self.kind(name)
        if kind is NameKind.OTHER or not value or ANY_MASK.fullmatch(value):
            return False
        if kind is NameKind.VAGUE:
            is_file = name.lower().endswith("key") and _FILE.fullmatch(value)
            return is_key_like(value) and not is_file
        is_working_folder = name.lower() == "pwd" and _FOLDER.fullmatch(value)
        return not (is_working_folder or is_placeholder(value))


def is_placeholder(value: str) -> bool:
    """Return whether a value is a switch such as `true`, or a template's blank such as `${KEY}`."""
    return bool(_PLACEHOLDER.fullmatch(value))


def is_key_like(value: str) -> bool:
    """Return whether a value is long, and is no path or phrase of short words."""
    return len(value) >= LONG_CHARS and " " not in value and bool(_UNBROKEN_RUN.search(value))


@lru_cache(maxsize=64)
def names_with(added: frozenset[str] = frozenset()) -> SecretNames:
    return SecretNames(added)
