"""Keys in a study file or its items. A recording keeps those as they are, so they are refused."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from toolkit.errors import BadInput
from toolkit.masking.masks import is_distinct
from toolkit.masking.names import is_key_like
from toolkit.masking.shapes import shaped_secrets
from toolkit.masking.studies import Redactor, secrets_in_setting
from toolkit.study.item import Item, strings_in
from toolkit.study.schema import Model, Study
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
    for place, key in _keys_in(study, list(filter(is_key_like, service_secrets(environment)))):
        raise BadInput(
            f"{path}, {Redactor([key]).text(place)}: this holds a key, which the recording would "
            f"publish. {_FIX}"
        )


def stored_keys(study: Study) -> list[str]:
    """Return the keys that an earlier release let into a recording's study."""
    names = (model.key_env or "" for model in study.models)
    pasted = [name for name in names if _is_a_pasted_key(name)]
    return list(dict.fromkeys(pasted + [key for _, key in _keys_in(study, [])]))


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
    return bool(re.fullmatch(r"[A-Za-z_]\w*", text)) and not _is_a_pasted_key(text)


def _is_a_pasted_key(name: str) -> bool:
    """Return whether it has a run of letters and digits that no variable's name would."""
    runs = re.findall("[A-Za-z0-9]{16,}", name)
    return bool(shaped_secrets(name)) or any(not run.isalpha() or run.islower() for run in runs)


def _keys_in(study: Study, known: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the place and the value of each key in what is stored unmasked."""

    def in_settings(settings: object, where: str) -> Iterator[tuple[str, str]]:
        for name, value in msgspec.to_builtins(settings).items():
            for text in strings_in(value):
                for key in (*shaped_secrets(text), *(key for key in known if key in text)):
                    yield where + name, key

    for model in study.models:
        where = f"model {model.name!r}, "
        yield from in_settings(_unmasked_part(model), where)
        for name, value in model.body.items():
            for key in secrets_in_setting(msgspec.json.encode({name: value}).decode()):
                # A server that wants no key is given a word such as "EMPTY".
                if is_distinct(key) or not re.search("(?i)key|token", name):
                    yield f"{where}body.{name}", key
    yield from in_settings(study.with_models([]), "")


def _unmasked_part(model: Model) -> Model:
    return msgspec.structs.replace(model, url=None, headers={}, key_env=None)
