"""Keys in a study file or its items. A recording keeps those as they are, so they are refused."""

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
    """Call it before any other check, whose message might quote the key."""
    for model in study.models:
        if model.key_env and model.key_env not in environment and not _is_a_name(model.key_env):
            raise BadInput(
                f"{path}, model {model.name!r}: key_env takes the name of a variable, never the "
                f"key itself. {_FIX}"
            )
    for place, key in keys_in(study, list(filter(is_key_like, service_secrets(environment)))):
        raise BadInput(
            f"{path}, {Redactor([key]).text(place)}: this holds a key, which the recording would "
            f"publish. {_FIX}"
        )


def refuse_used_secrets(study: Study, items: list[Item], redactor: Redactor, path: Path) -> None:
    """`redactor` knows what this study's own requests carry."""
    places = [f"model {model.name!r}" for model in study.models if _holds(model, redactor)]
    places += [str(item.key) for item in items if _holds(item, redactor)]
    if places or _holds(study, redactor):
        place = redactor.url(places[0]) if places else "the study"
        raise BadInput(
            f"{path}: {place} holds a key or an account id, which the recording would publish. "
            "Remove it from there."
        )


def other_keys_in_items(items: list[Item], values: list[str]) -> Iterator[str]:
    """A variable that the study does not use may hold anything, so this only warns."""
    if keys := list(filter(is_key_like, values)):
        redactor = Redactor(keys)
        if item := next((item for item in items if _holds(item, redactor)), None):
            yield (
                f"{redactor.text(str(item.key))} holds the value of one of your key variables, and "
                "the recording will too. If that is a real key, take it out of the item."
            )


def _holds(value: object, redactor: Redactor) -> bool:
    return redactor.finds_secret_in(msgspec.json.encode(value).decode())


def _is_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", text)) and not is_a_pasted_key(text)
