"""Keeping keys, cookies, account ids and user ids out of every file and message."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

from toolkit.protocols.documents import child, parse_object
from toolkit.transport import keys
from toolkit.transport.keys import KEY_SHAPE, URL_PARAMETER, URL_PASSWORD, Hint, Secret
from toolkit.transport.keys import MASK as MASK

MIN_SECRET_CHARS = 8  # A shorter value would also match ordinary words in a reply.
MOST_SPELLED_CHARS = 4096
ANY_MASK = re.compile(rf"{MASK}(-(?:[0-9a-f]{{4}}){{1,3}})?")
BARE_MASK = re.compile(rf"{MASK}(?!-[0-9a-f]{{4}})")
RANDOM_MASK = re.compile(rf"{MASK}-[0-9a-f]{{12}}")
"""Of a value that looks like a real key. One that may be words has a shorter tag."""
ZEROED_ID = re.compile(rf'"({keys.ID_NAME})\\*"\s*:\s*0\b', re.IGNORECASE)
"""An id that is a number is masked as 0, so that it stays a number."""
ALTERED = "x-toolkit-altered"
"""Stored among a reply's headers, and never played, where no mask shows that it lost something."""

KEPT_HEADERS = frozenset(
    {"content-type", "retry-after", "retry-after-ms", "x-openrouter-cache-status"}
    | {"x-request-id", "x-typesafe-request-id", "cf-ai-req-id"}
    | {"openai-processing-ms", "x-envoy-upstream-service-time"}
)
"""The only reply headers that a study stores. Request headers never are."""
CLIENT_HEADERS = KEPT_HEADERS | {"location", "link", "request-id", "x-should-retry"}
"""An own cassette also stores those that steer an application's client."""

_PRIVATE_NAME = re.compile(
    r"key|token(?!s|iz)|secret|passw|auth|credential|cookie|session|sig(nature)?$|^code$"
    r"|account|organi[sz]ation|project|user(?!-agent)",
    re.IGNORECASE,
)
"""Wider than the rule for keys. It is for headers and a study's settings, which hold no data."""
_URL_ACCOUNT = re.compile(r"(?:(?<=/accounts/)|(?<=gateway\.ai\.cloudflare\.com/v1/))[^/?#]+")
_ID_FIELD = re.compile(
    rf'("{keys.ID_NAME}\\*+"\s*+:\s*+)(?:(\\*+")([^"\\]+)|(\d{{4,}})(?![\d.]))', re.IGNORECASE
)
_FAILURE = re.compile(r'"errors?"\s*+:\s*+(?:\[\s*+)?[{"]')
_MODEL_REPLY = re.compile(r'"(?:answers|choices|candidates|usage)"\s*+:')
_IN_A_FAILURE = re.compile(
    r"\b(?:org-|user_|proj_)(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20,}"  # an account's id
    r"|(?<![\w-])[\w-]{3,20}\*{3,}[\w-]{2,8}"  # a key with its middle hidden
    r"|(?<=/keys/)[0-9a-f]{32,}"  # the page that manages a key
)


def without_key_shapes(text: str) -> str:
    return KEY_SHAPE.sub(MASK, text)


def secrets_in_url(url: str) -> list[str]:
    """Of a study's URL, which is published: its keys, and whatever names an account."""
    found = [key.value for key in keys.keys_in_url(url)] + _URL_ACCOUNT.findall(url)
    for name, value in URL_PARAMETER.findall(url):
        if _PRIVATE_NAME.search(re.sub("(?i)keyword|author(?!iz)", "", name)):
            found.append(unquote(value))
    return [value for value in found if value != "{account_id}"]


def secrets_in_headers(headers: Iterable[tuple[str, str]]) -> list[Secret]:
    """One that is not `sure` may be data. With no hint either, it names an account or a user."""
    found = []
    for name, value in headers:
        if "cookie" in name.lower():
            for cookie in value.split(";")[: 1 if name.lower() == "set-cookie" else None]:
                label, _, value = (part.strip(' "') for part in cookie.partition("="))
                hint = Hint.WEAK if keys.may_be_issued(value) else Hint.NONE
                signs_in = keys.hint_of(label) or re.search(r"(?i)sess|sid$|[cx]srf", label)
                found.append(Secret(name, value, bool(hint and signs_in), hint))
        elif (hint := keys.hint_of(name)) or _PRIVATE_NAME.search(name):
            value = value.rpartition(" ")[2]
            wordy = not (keys.is_random(value) or re.search(r"\d", value))  # such as a routing key
            sure = hint >= Hint.USUAL or bool(KEY_SHAPE.match(value))
            found.append(
                Secret(name, value, sure, Hint.NONE if wordy and hint is Hint.WEAK else hint)
            )
        else:
            found += keys.key_shapes_in(value, sure=True)
    return found


def first_release_url(url: str, headers: Iterable[tuple[str, str]], known: Iterable[str]) -> str:
    """As 0.1 stored it. That release masked every private name's value, wherever it stood."""
    values = _URL_ACCOUNT.findall(url)
    values += [value for name, value in URL_PARAMETER.findall(url) if _PRIVATE_NAME.search(name)]
    for userinfo in URL_PASSWORD.findall(url):
        values += [userinfo, userinfo.rpartition(":")[2]]
    private = secrets_in_headers(pair for pair in headers if _PRIVATE_NAME.search(pair[0]))
    return Redactor([*map(unquote, values), *(one.value for one in private), *known]).url(url)


def is_altered(headers: Mapping[str, str], body: str) -> bool:
    """Whether a stored reply lacks something that the live one had."""
    is_masked = any(MASK in text for text in (body, *headers.values()))
    return is_masked or ALTERED in headers or bool(ZEROED_ID.search(body))


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


class Redactor:
    """Masks `secrets` wherever they stand, and `ids` where a service names its caller.

    A `doubtful` value may be a key or data, so its mask gets a tag.
    """

    def __init__(
        self, secrets: Iterable[str], ids: Iterable[str] = (), doubtful: Iterable[Secret] = ()
    ) -> None:
        self._secrets, self._ids, self._doubtful = _maskable(secrets), list(ids), list(doubtful)
        self.revealed: list[Secret] = []
        """The keys that the latest reply gave out."""

    def finds_secret_in(self, text: str) -> bool:
        return any(secret in text for secret in self._secrets)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = _replaced(text, secret, MASK)
        return text

    def url(self, url: str) -> str:
        """A study's URL. Its fingerprint covers the result, so what is masked here must stay so."""
        url = _URL_ACCOUNT.sub(MASK, URL_PASSWORD.sub(MASK, url))
        address, mark, query = url.partition("?")
        query = URL_PARAMETER.sub(
            lambda match: f"{match[1]}={MASK}" if _PRIVATE_NAME.search(match[1]) else match[0],
            query,
        )
        return self.text(address + mark + query)

    def request_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: MASK if _PRIVATE_NAME.search(name) else self.text(value)
            for name, value in headers.items()
        }

    def request(self, url: str, body: str) -> tuple[str, str, "Redactor"]:
        """An application's URL and body with only their keys masked, and what masks the reply."""
        found = [*keys.keys_in_url(url), *keys.keys_in_fields(keys.fields_of(body))]
        found += keys.key_shapes_in(body)
        found += [
            key for key in self._doubtful if _is_distinct(key.value) or _is_a_long_number(key.value)
        ]
        url, body = (_without(self.text(text), found, _telling_mask) for text in (url, body))
        echoes = [key.value for key in found if _is_distinct(key.value)]
        real = {*self._secrets, *(key.value for key in found if not _may_be_data(key))}
        doubtful = [key for key in found if key.value not in real]
        return _masked_account(url), body, Redactor([*self._secrets, *echoes], self._ids, doubtful)

    def restored(self, text: str) -> str:
        """A stored reply with the request's own values back in place of their tags."""
        if f"{MASK}-" in text:
            for key in self._doubtful:
                text = text.replace(_telling_mask(key), key.value)
        return text

    def _echoes_masked(self, text: str) -> str:
        """Only a value's own spelling gets its tag, so that `restored` gives the same bytes."""
        echoed = {key.value: key for key in self._doubtful if _is_distinct(key.value)}
        for secret in self._secrets:
            if secret in echoed and secret in text:
                text = text.replace(secret, _telling_mask(echoed[secret]))
            text = _replaced(text, secret, MASK)
        return text

    def reply(
        self,
        status: int | None,
        headers: list[tuple[str, str]],
        body: str,
        request: bytes,
        *,
        own: bool = False,
    ) -> tuple[dict[str, str], str]:
        """The headers worth keeping, and the body, both masked.

        `request` is as it is stored. What it holds is no secret, and may well be the answer.
        `own` is for an application's call, which need not be to a model.
        """

        def is_new(value: str) -> bool:
            spellings = (value, json.dumps(value)[1:-1])
            return not any(one.encode(errors="replace") in request for one in spellings)

        kept = CLIENT_HEADERS if own else KEPT_HEADERS
        stored = {name: self._echoes_masked(text) for name, text in _joined(headers, kept).items()}
        live, body = body, self._echoes_masked(body)
        fields, in_headers = list(keys.fields_of(body)), secrets_in_headers(headers)
        found = [*keys.keys_in_fields(fields, in_reply=True), *keys.key_shapes_in(body)]
        for address in re.findall(r"[^\s<>]+", " ".join(stored.values())):
            found += keys.keys_in_url(address)
        found = [key for key in found if is_new(key.value) and not _is_prose(key.value)]
        held = {key.value: key for key in self._doubtful if quote(key.value) == key.value}

        def settled(key: Secret) -> Secret:
            """Data keeps a tag, so that the later requests which hold it stay apart."""
            is_data = own and not key.sure and key.hint < Hint.USUAL and _is_distinct(key.value)
            return key._replace(sure=not (is_data or key.value in held))

        found = list(map(settled, found))
        self.revealed = [key for key in found if _is_distinct(key.value)]

        private = given_out = [one.value for one in in_headers if one.sure or one.hint]
        failed, is_models = _kind_of(body, own=own)
        failed = failed or status is None or status >= 400
        # In any other reply, an id is what the caller asked for.
        if failed or not own or is_models:
            ids = set(filter(is_new, _ids_in(fields, failed)))
            body = _ID_FIELD.sub(lambda field: _masked_id(field, ids), body)
            named = [*self._ids, *(secret.value for secret in in_headers)]
            if own and not failed:
                said = "\n".join(
                    one.value for one in fields if one.scope is keys.FieldScope.CONTENT
                )
                named = [value for value in named if value not in said]
            private = [*private, *ids, *named]
        if failed:
            body = _IN_A_FAILURE.sub(lambda match: MASK if is_new(match[0]) else match[0], body)
        elif own:
            private = [value for value in private if not keys.is_a_word(value)]
        private = _maskable(filter(is_new, private))

        def masked(text: str) -> str:
            text = _without(text, found, _telling_mask)
            for value in private:  # These differ in every reply, too often to compile a pattern.
                text = _without_id(text, value)
            return text

        stored, body = {name: masked(text) for name, text in stored.items()}, masked(body)
        # A model's service sets cookies too, but no later call depends on them.
        signs_in = _maskable(given_out) or "set-cookie" in (name.lower() for name, _ in headers)
        if own and not is_altered(stored, body) and (body != live or (signs_in and not is_models)):
            stored[ALTERED] = "true"
        return stored, body


def _joined(headers: list[tuple[str, str]], kept: frozenset[str]) -> dict[str, str]:
    """`Link` may come several times, and all its values count."""
    joined: dict[str, str] = {}
    for name, text in ((name.lower(), text) for name, text in headers):
        if name in kept:
            joined[name] = f"{joined[name]}, {text}" if name == "link" and name in joined else text
    return joined


def _kind_of(body: str, *, own: bool) -> tuple[bool, bool]:
    """Whether it tells of a failure, and whether it is a model's reply.

    An application's other services may have such fields anywhere, so there only the top counts.
    """
    failed, is_models = bool(_FAILURE.search(body)), bool(_MODEL_REPLY.search(body))
    if not (own and (failed or is_models) and (whole := parse_object(body))):
        return failed, is_models
    inner = child(whole, "result") or child(whole, "data") or whole
    names = inner.keys()
    is_models = bool(names & {"answers", "choices", "candidates"}) or names >= {"usage", "model"}
    return any(one.get("error") or one.get("errors") for one in (whole, inner)), is_models


def _ids_in(fields: Iterable[keys.BodyField], failed: bool) -> list[str]:
    named = (field for field in fields if re.fullmatch(keys.ID_NAME, field.name, re.IGNORECASE))
    return [field.value for field in named if failed or field.scope < keys.FieldScope.QUOTED]


def _masked_id(field: re.Match[str], ids: set[str]) -> str:
    if (field[3] or field[4]) not in ids:
        return field[0]
    return field[1] + (field[2] + MASK if field[2] else "0")


def _without_id(text: str, value: str) -> str:
    if value.isdigit():  # It may stand as a number, which must stay one.
        return re.sub(rf"(?<![\d.]){value}(?!\.?\d)", "0", text)
    return text.replace(value, MASK)


def _masked_account(url: str) -> str:
    """Also when it is too short to be masked by its value, as a test's stand-in may be."""
    url = URL_PASSWORD.sub(MASK, url)
    return keys.CLOUDFLARE_ACCOUNT.sub(lambda match: match[0].removesuffix(match[1]) + MASK, url)


def _is_prose(value: str) -> bool:
    """Such as the complaint in {"password": "is too short"}."""
    return " " in value and keys.is_words(value)


def _is_distinct(value: str) -> bool:
    """Whether it can be masked wherever it stands, with no harm to other text."""
    ordinary = value.isdigit() or keys.is_a_word(value)
    return len(value) >= MIN_SECRET_CHARS and not ordinary


def _is_a_long_number(value: str) -> bool:
    return len(value) >= MIN_SECRET_CHARS and value.isdigit()


def _may_be_data(key: Secret) -> bool:
    return not key.sure and not (key.hint >= Hint.USUAL and keys.may_be_issued(key.value))


def _telling_mask(key: Secret) -> str:
    """What may be data gets a mask of its own, so that two requests stay two."""
    is_password = not key.name or keys.names_a_password(key.name)  # It has no name before a host.
    return MASK if key.sure else tagged(key.value, is_password=is_password)


def tagged(value: str, *, is_password: bool = False) -> str:
    """A password's tag is short, so that many wrong guesses fit it too."""
    digits = 12 if keys.may_be_issued(value) else 4 if is_password else 8
    return f"{MASK}-{_tag(value)[:digits]}"


@lru_cache(maxsize=4096)
def _tag(value: str) -> str:
    """Slow to compute, unless the value is too long to guess. One reply may list thousands."""
    rounds = 1 if len(value) >= 32 and keys.may_be_issued(value) else 20_000
    secret = value.encode(errors="backslashreplace")
    return hashlib.pbkdf2_hmac("sha256", secret, b"toolkit mask", rounds, 6).hex()


def _without(text: str, found: Iterable[Secret], mask_for: Callable[[Secret], str]) -> str:
    for key in sorted(set(found), key=lambda key: (-len(key.value), not key.sure, key)):
        if _is_distinct(key.value):
            if _may_hold(text, key.value):  # A tag is slow to compute.
                text = _replaced(text, key.value, mask_for(key))
        elif not key.name:
            place = rf"(:(?:\\*/){{2}}[^\s/:]*:){_spellings(key.value).pattern}(?=@)"
            text = re.sub(place, rf"\1{mask_for(key)}", text)
        else:
            # In JSON, in a query or a form, in a multipart body, in XML, and beside its label.
            name = _spellings(key.name).pattern
            between = r'\\*"\s*:\s*(?:\[[^\]]*?)?\\*"|=|"\r\n(?:.+\r\n)*\r\n'
            between += r"""|=\\*["']|(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?"""
            labelled = rf'\{{(?=[^{{}}]*:\s*\\*"{name}\\*")[^{{}}]*?"(?i:value)\\*"\s*:\s*\\*"'
            place = f"((?:{name}(?:{between})|{labelled})(?:(?:Bearer|Basic|Token) )?)"
            value = rf"""{_spellings(key.value).pattern}(?=[\\"'&#<>;\s]|]]>|\Z)"""
            text = re.sub(place + value, rf"\1{mask_for(key)}", text)
            if re.fullmatch(r"-?\d+", key.value):  # As a number, it has no quotes yet.
                number = rf'("{name}"\s*:\s*){key.value}(?![\d.eE])'
                text = re.sub(number, rf'\1"{mask_for(key)}"', text)
            if _is_a_long_number(key.value):
                text = re.sub(rf'(?<=["=/]){key.value}(?=["&/?#]|\Z)', mask_for(key), text)
    return text


def _may_hold(text: str, secret: str) -> bool:
    return _replaced(text, secret, "") != text


def _maskable(secrets: Iterable[str]) -> list[str]:
    long_enough = {s for s in secrets if len(s) >= MIN_SECRET_CHARS and not ANY_MASK.fullmatch(s)}
    return sorted(long_enough, key=lambda secret: (-len(secret), secret))


def _replaced(text: str, secret: str, mask: str) -> str:
    may_be_escaped = "\\" in text or "%" in text or " " in secret
    if may_be_escaped and len(secret) <= MOST_SPELLED_CHARS:
        return _spellings(secret).sub(mask, text)
    return text.replace(secret, mask).replace(json.dumps(secret)[1:-1], mask)


@lru_cache(maxsize=512)
def _spellings(secret: str) -> re.Pattern[str]:
    """Each character as itself, or escaped for JSON or for a URL."""

    def forms(char: str) -> str:
        units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
        in_url = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="surrogatepass"))
        itself = (r"\\{0,3}" if char in '/"\\' else "") + re.escape(char)
        short = {" ": r"|\+", "\n": r"|\\{1,4}n", "\r": r"|\\{1,4}r", "\t": r"|\\{1,4}t"}
        return f"(?:(?i:{in_json}|{in_url})|{itself}{short.get(char, '')})"

    return re.compile("".join(map(forms, secret)))
