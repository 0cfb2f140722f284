"""The credentials in a request's headers and URL, and the reply headers that are never stored."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from toolkit.masking.masks import ANY_MASK
from toolkit.masking.names import NameKind, SecretNames, is_key_like
from toolkit.masking.shapes import shaped_secrets

HeaderPairs = list[tuple[str, str]]

URL_USER = re.compile(r"(?<=://)[^/?#]+(?=@)")
CLOUDFLARE_ACCOUNT = re.compile(
    r"(?:(?<=/client/v4/accounts/)|(?<=gateway\.ai\.cloudflare\.com/v1/)"
    r"|(?<=/accounts/)(?=[^/]+/ai/))[^/?#]+"
)
_ACCOUNT_HEADER = re.compile(r"account|organi[sz]ation|project|workspace|tenant|user(?!-agent)")
_KEY_HEADER = re.compile(r"(?:^|-)(?:authorization|token|auth|jwt|credentials?)$|^(?:x-)?key$")


def header_keys(headers: Iterable[tuple[str, str]], names: SecretNames) -> Iterator[str]:
    """Yield what the caller sends as a key, however little it looks like one."""
    for name, text in headers:
        value = text.rpartition(" ")[2]
        if names.kind(name) is NameKind.LISTED or _KEY_HEADER.search(name.lower()):
            yield value
        else:
            yield from shaped_secrets(text)


def possible_keys(headers: HeaderPairs, names: SecretNames) -> list[str]:
    """Return what may be a key or may be data: a long cookie, or a long `X-Partition-Key`."""
    return [*cookie_keys(headers), *(text for name, text in headers if names.is_secret(name, text))]


def passwords(url: str, headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the URL's user part and account id, and the passwords of HTTP Basic."""
    logins = [unquote(login) for login in URL_USER.findall(url.partition("?")[0])]
    for name, text in headers:
        if name.lower().endswith("authorization") and text[:6].lower() == "basic ":
            with suppress(ValueError):
                logins.append(base64.b64decode(text[6:]).decode())
    for login in logins:
        user, _, password = login.partition(":")
        yield from (text.rpartition(" ")[2] for text in (login, password or user))
    yield from CLOUDFLARE_ACCOUNT.findall(url)


def cookie_values(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, text in headers:
        if name.lower() in ("cookie", "set-cookie"):
            cookies = text.split(";")[: 1 if name.lower() == "set-cookie" else None]
            yield from (cookie.partition("=")[2].strip(' "') for cookie in cookies)


def cookie_keys(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the cookies that are long enough to be a session's key."""
    return (
        value
        for value in cookie_values(headers)
        if is_key_like(value) and not ANY_MASK.fullmatch(value)
    )


def account_values(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the value of each header that names an account, a project or a user."""
    return (text for name, text in headers if _ACCOUNT_HEADER.search(name.lower()))


def is_private_header(name: str) -> bool:
    """Return whether a reply's header is a cookie, or names an account."""
    return "cookie" in name or bool(_ACCOUNT_HEADER.search(name))
