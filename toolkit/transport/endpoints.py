"""Where each model's requests go, and with which key."""

import io
import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values

from toolkit.errors import BadInput
from toolkit.masking.studies import secrets_in_headers, secrets_in_setting, secrets_in_url
from toolkit.protocols.services import SERVICES, merged_headers
from toolkit.study.schema import Model
from toolkit.textfile import read_text
from toolkit.version import VERSION

ACCOUNT_ENV = "CLOUDFLARE_ACCOUNT_ID"
HIDDEN_KEY_ENV = "the variable that key_env names"
"""What messages call a key's variable when its name might itself be a key."""


@dataclass(frozen=True)
class Endpoint:
    """A model's real address and headers, with their secrets. None is stored or shown by `repr`."""

    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)
    key_env: str | None = None
    """The name of the key's variable, in a form that is safe to show."""
    missing: tuple[str, ...] = ()
    """The variables that it needs and that are not set."""

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.url)


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def is_loopback(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def read_environment(study_path: Path) -> dict[str, str]:
    """Return the variables that have values.

    The environment wins over `.env` in the working folder, which wins over `.env` beside the study.
    """
    values: dict[str, str | None] = {}
    for path in (study_path.parent / ".env", Path(".env")):
        if path.is_file():
            values |= dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    values |= {name: value for name, value in os.environ.items() if value.strip()}
    return {name: value.strip() for name, value in values.items() if value and value.strip()}


def service_secrets(environment: Mapping[str, str]) -> list[str]:
    """Return the values of every known service's variables, whether or not they are used."""
    names = [ACCOUNT_ENV, *(name for service in SERVICES.values() for name in service.key_envs)]
    return [environment[name] for name in names if name in environment]


def endpoint_for(model: Model, environment: Mapping[str, str], where: str) -> Endpoint:
    """Return the model's endpoint with its key filled in, and every secret that must be masked."""
    url, key_env, missing = model.url or "", model.key_env, []
    service_envs = SERVICES[model.service].key_envs
    if key_env in service_envs:
        key_env = next((name for name in (key_env, *service_envs) if name in environment), key_env)
    shown = key_env if key_env and _may_be_shown(key_env, environment) else HIDDEN_KEY_ENV
    defaults = {
        "Content-Type": "application/json",
        "Accept": "application/json",
        "Accept-Encoding": "gzip",
        "Cache-Control": "no-cache",  # A gateway's stored reply is no new sample.
        "User-Agent": f"decision-replay/{VERSION}",
    }
    headers = merged_headers(defaults, model.headers)
    secrets = secrets_in_headers(model.headers.items())
    secrets += [key for value in model.headers.values() for key in secrets_in_setting(value)]
    if key_env and (key := environment.get(key_env)):
        name = model.key_header
        sent = f"Bearer {key}" if name.lower() == "authorization" else key
        headers = merged_headers(headers, {name: sent})
        secrets.append(key)
    elif key_env:
        missing.append(shown)
    if "{account_id}" in url:
        secrets.append(environment.get(ACCOUNT_ENV, ""))
        url = url.replace("{account_id}", environment.get(ACCOUNT_ENV, "{account_id}"))
        missing += [] if ACCOUNT_ENV in environment else [ACCOUNT_ENV]

    secrets += secrets_in_url(url)
    endpoint = Endpoint(url, headers, secrets, key_env and shown, tuple(missing))
    _check_endpoint(endpoint, where)
    url_and_headers = " ".join([url, *model.headers.values()])
    secrets += [value for value in service_secrets(environment) if value in url_and_headers]
    return endpoint


def _may_be_shown(key_env: str, environment: Mapping[str, str]) -> bool:
    """Return whether a variable's name is safe to print.

    A name in lower case that is not set could be a short key, pasted in by mistake.
    """
    return key_env in environment or key_env.isupper()


def _check_endpoint(endpoint: Endpoint, where: str) -> None:
    texts = (text for pair in endpoint.headers.items() for text in pair)
    if not all(text.isascii() and text.isprintable() and text == text.strip() for text in texts):
        raise BadInput(f"{where}: its key or a header holds a stray character. Copy it in again.")
    if not endpoint.url.isprintable():
        raise BadInput(f"{where}: its url or account id holds a stray character. Copy it in again.")
    in_clear = endpoint.url.lower().startswith("http:") and not endpoint.is_loopback
    if in_clear and (endpoint.key_env or endpoint.secrets):
        raise BadInput(f"{where}: a key would go to {endpoint.host} over plain HTTP. Use https://.")
