"""Refusing keys in a study file or its items, since a recording stores those unmasked."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from toolkit.errors import BadInput
from toolkit.masking.names import is_key_like
from toolkit.masking.studies import Redactor
from toolkit.masking.study_keys import is_a_pasted_key, keys_in
from toolkit.study.item import Item
from toolkit.study.schema import Study
from toolkit.transport.endpoints import service_secrets

_FIX = 'Put it in a .env file as MY_KEY=..., and give the model key_env = "MY_KEY".'


def refuse_pasted_keys(study: Study, environment: Mapping[str, str], path: Path) -> None:
    """Raise `BadInput` if the study file holds a key.

    Call this before any other check, whose message might quote the key.
    """
    for model in study.models:
        if (
            model.key_env
            and model.key_env not in environment
            and not _is_variable_name(model.key_env)
        ):
            raise BadInput(
                f"{path}, model {model.name!r}: key_env takes the name of a variable, never the "
                f"key itself. {_FIX}"
            )
    known_keys = list(filter(is_key_like, service_secrets(environment)))
    for location, key in keys_in(study, known_keys):
        raise BadInput(
            f"{path}, {Redactor([key]).text(location)}: this holds a key, which the recording "
            f"would publish. {_FIX}"
        )


def refuse_used_secrets(study: Study, items: list[Item], redactor: Redactor, path: Path) -> None:
    """Raise `BadInput` if the study or an item holds a secret that its own requests carry."""
    locations = [f"model {model.name!r}" for model in study.models if _holds(model, redactor)]
    locations += [str(item.key) for item in items if _holds(item, redactor)]
    if locations or _holds(study, redactor):
        location = redactor.url(locations[0]) if locations else "the study"
        raise BadInput(
            f"{path}: {location} holds a key or an account id, which the recording would publish. "
            "Remove it from there."
        )


def other_keys_in_items(items: list[Item], values: list[str]) -> Iterator[str]:
    """Yield a warning if an item holds the value of a key variable that the study does not use.

    This is no error, since such a variable may hold anything.
    """
    if keys := list(filter(is_key_like, values)):
        redactor = Redactor(keys)
        if item := next((item for item in items if _holds(item, redactor)), None):
            yield (
                f"{redactor.text(str(item.key))} holds the value of one of your key variables, and "
                "the recording will too. If that is a real key, take it out of the item."
            )


def _holds(value: object, redactor: Redactor) -> bool:
    return redactor.finds_secret_in(msgspec.json.encode(value).decode())


def _is_variable_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", text)) and not is_a_pasted_key(text)
