"""Keys in a study file or its items. A recording keeps those as they are, so they are refused."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from urllib.parse import unquote

import msgspec

from toolkit.errors import BadInput
from toolkit.study.item import Item
from toolkit.study.schema import Model, Study
from toolkit.transport import keys
from toolkit.transport.redaction import Redactor

_FIX = 'Put it in a .env file as MY_KEY=..., and give the model key_env = "MY_KEY".'


def refuse_pasted_keys(study: Study, environment: Mapping[str, str], path: Path) -> None:
    """Call it before any other check, whose message might quote the key."""
    in_environment = Redactor(keys.keys_in_environment(environment))
    for model in study.models:
        if model.key_env and model.key_env not in environment and not _is_a_name(model.key_env):
            raise BadInput(
                f"{path}, model {model.name!r}: key_env takes the name of a variable, never the "
                f"key itself. {_FIX}"
            )
    in_bodies = _keys_in_bodies(study)
    for place, field, value in _texts(study):
        in_body = ", body" in place and any(key in unquote(value) for key in in_bodies)
        if in_body or _keys_in(place, field, value) or in_environment.finds_secret_in(value):
            where = in_environment.text(Redactor([value]).text(place))
            raise BadInput(
                f"{path}{where}: this holds a key, which the recording would publish. {_FIX}"
            )


def stored_keys(study: Study) -> list[str]:
    """The keys that an earlier release let into a recording's study."""
    names = (model.key_env or "" for model in study.models)
    pasted = [name for name in names if re.search("[A-Za-z0-9]{20}", name) and keys.is_random(name)]
    in_texts = [key for text in _texts(study) for key in _keys_in(*text)]
    return list(dict.fromkeys(pasted + in_texts + _keys_in_bodies(study)))


def _keys_in_bodies(study: Study) -> list[str]:
    bodies = (msgspec.json.encode(model.body).decode() for model in study.models)
    return [key for body in bodies for key in keys.keys_in_setting(body)]


def _keys_in(place: str, field: str, value: str) -> list[str]:
    hint = keys.Hint.NONE
    if ", body" in place and (keys.is_token(value) or re.fullmatch(r"\S{8,}", value)):
        hint = reduce(keys.hint_below, place.partition(", body")[2].split("."), hint)
    if key := keys.key_in(keys.BodyField(field, value, hint)):
        return [key.value]
    return keys.KEY_SHAPE.findall(value)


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
    if random := list(filter(keys.is_random, values)):
        redactor = Redactor(random)
        if item := next((item for item in items if _holds(item, redactor)), None):
            yield (
                f"{redactor.text(str(item.key))} holds the value of one of your key variables, and "
                "the recording will too. If that is a real key, take it out of the item."
            )


def _holds(value: object, redactor: Redactor) -> bool:
    return redactor.finds_secret_in(msgspec.json.encode(value).decode())


def _is_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", text)) and not keys.is_random(text)


def _texts(study: Study) -> Iterator[tuple[str, str, str]]:
    """Each string that is stored unmasked, with its place and its field's name."""

    def walk(value: object, place: str, field: str) -> Iterator[tuple[str, str, str]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(inner, f"{place}{'.' if field else ', '}{key}", key)
        elif isinstance(value, list | tuple):
            for inner in value:
                yield from walk(inner, place, field)
        elif isinstance(value, str):
            yield place, field, value
        elif type(value) is int and keys.hint_of(field) >= keys.Hint.USUAL:
            yield place, field, str(value)

    def unmasked(model: Model) -> Model:
        return msgspec.structs.replace(model, url=None, headers={}, key_env=None)

    for model in study.models:
        yield from walk(msgspec.to_builtins(unmasked(model)), f", model {model.name!r}", "")
    yield from walk(msgspec.to_builtins(study.with_models([])), "", "")
