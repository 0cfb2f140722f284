"""Finding keys in the parts of a study that a recording stores unmasked."""

import re
from collections.abc import Iterator

import msgspec

from toolkit.masking.masks import is_distinct
from toolkit.masking.shapes import shaped_secrets
from toolkit.masking.studies import secrets_in_setting
from toolkit.study.item import strings_in
from toolkit.study.schema import Model, Study


def stored_keys(study: Study) -> list[str]:
    """Return the keys in a recording's study. Formats 1 and 2 could store a pasted one."""
    names = (model.key_env or "" for model in study.models)
    pasted = [name for name in names if is_a_pasted_key(name)]
    return list(dict.fromkeys(pasted + [key for _, key in keys_in(study, [])]))


def is_a_pasted_key(name: str) -> bool:
    """Return whether a `key_env` looks like a key itself, and not like a variable's name."""
    runs = re.findall("[A-Za-z0-9]{16,}", name)
    return bool(shaped_secrets(name)) or any(not run.isalpha() or run.islower() for run in runs)


def keys_in(study: Study, known: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the location and the value of each key in what is stored unmasked."""

    def in_settings(settings: object, location: str) -> Iterator[tuple[str, str]]:
        for name, value in msgspec.to_builtins(settings).items():
            for text in strings_in(value):
                for key in (*shaped_secrets(text), *(key for key in known if key in text)):
                    yield location + name, key

    for model in study.models:
        location = f"model {model.name!r}, "
        yield from in_settings(_unmasked_part(model), location)
        for name, value in model.body.items():
            for key in secrets_in_setting(msgspec.json.encode({name: value}).decode()):
                # A server that wants no key is given a word such as "EMPTY".
                if is_distinct(key) or not re.search("(?i)key|token", name):
                    yield f"{location}body.{name}", key
    yield from in_settings(study.with_models([]), "")


def _unmasked_part(model: Model) -> Model:
    return msgspec.structs.replace(model, url=None, headers={}, key_env=None)
