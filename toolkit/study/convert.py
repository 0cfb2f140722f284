"""Converting plain TOML values to typed tables, with messages that name the key and the fix."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from toolkit.errors import BadInput, suggest

T = TypeVar("T")

_describe: Callable[[type], inspect.Type] = cache(inspect.type_info)

_TYPES_IN_WORDS = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


def convert(raw: object, kind: type[T], where: str) -> T:
    """Convert `raw` to `kind`. `where` opens any message, as in 'demo.toml, [[models]] 2 (jev)'."""
    tidied = _tidy(raw, _describe(kind), where)
    try:
        return msgspec.convert(tidied, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
        location = f"{where}, {path.strip('`').removeprefix('$.')}" if path else where
        raise BadInput(f"{location}: {_in_plain_words(problem)}") from None


def _tidy(raw: Any, kind: inspect.Type, where: str) -> Any:
    """Refuse unknown keys and words, and normalise the letter case and spacing of known ones."""
    match kind, raw:
        case inspect.UnionType(types=members), _:
            for member in members:
                raw = _tidy(raw, member, where)
        case inspect.LiteralType(values=words), str():
            return _match_word(raw, [str(word) for word in words], f"{where}: unknown value")
        case inspect.ListType(item_type=inspect.LiteralType() as word), list():
            return [_tidy(member_value, word, where) for member_value in raw]
        case inspect.StructType(fields=fields), dict():
            kinds = {field.name: field.type for field in fields}
            keys = [_match_word(key, list(kinds), f"{where}: unknown key") for key in raw]
            if len(set(keys)) < len(keys):
                raise BadInput(f"{where}: one key is given in two spellings. Remove one.")
            return {k: _tidy(v, kinds[k], f"{where}, {k}") for k, v in zip(keys, raw.values())}
        case inspect.DictType(key_type=inspect.LiteralType() as keys_kind), dict():
            return {_tidy(key, keys_kind, where): value for key, value in raw.items()}
        case inspect.DictType(value_type=inspect.StructType() as section), dict():
            return {name: _tidy(keys, section, f"{where}.{name}") for name, keys in raw.items()}
    return raw


def tidy_keys(raw: object, kind: type, where: str) -> dict[str, Any]:
    """Check the keys of a table that may still lack some."""
    if not isinstance(raw, dict):
        raise BadInput(f"{where}: expected a table of keys and values.")
    return dict(_tidy(raw, _describe(kind), where))


def _match_word(found: str, known: list[str], problem: str) -> str:
    if (word := found.strip().lower()) in known:
        return word
    raise BadInput(f"{problem} {found!r}. {suggest(found, known)}")


def _in_plain_words(problem: str) -> str:
    """Reword msgspec's message for someone who writes TOML."""
    if missing := re.match(r"Object missing required field `(.+)`", problem):
        return f"the key {missing[1]!r} is missing. Add it."
    problem = problem.replace(" | null", "").replace(" | ", "` or `")
    for name, words in _TYPES_IN_WORDS.items():
        problem = problem.replace(name, words)
    return f"{problem[0].lower()}{problem[1:]}. Correct the value."
