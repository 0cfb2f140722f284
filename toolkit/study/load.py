"""Reading a study file."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.study import schema
from toolkit.study.checks import check_study
from toolkit.study.convert import convert, tidy_keys
from toolkit.textfile import MAX_NESTING, decode, readable, too_deep

MAX_STUDY_MB = 5

_LIST_SECTIONS: dict[str, type[schema.Section]] = {
    "tasks": schema.TaskSet,
    "models": schema.Model,
    "families": schema.Family,
    "subsets": schema.Subset,
    "pools": schema.Pool,
}


def load_study(path: Path, warn: Callable[[str], None], title: str = "") -> schema.Study:
    """Read a study file, and merge `[defaults]` and `[groups]` into each model."""
    written = _parse(path, warn)
    raw = {key.lower(): value for key, value in written.items()}
    for key in (key for key in written if written[key] is not raw[key.lower()]):
        warn(f"{key} has no effect, since it is given again in another spelling. Use one.")
    defaults = tidy_keys(raw.pop("defaults", {}), schema.Model, f"{path}, [defaults]")
    groups = raw.pop("groups", {})
    if not isinstance(groups, dict):
        raise BadInput(f"{path}: write each group as a table, such as [groups.llm].")
    groups = {
        name: tidy_keys(keys, schema.Model, f"{path}, [groups.{name}]")
        for name, keys in groups.items()
    }

    for section, kind in _LIST_SECTIONS.items():
        entries = raw.get(section, [])
        if not isinstance(entries, list):
            raise BadInput(f"{path}: write [[{section}]], with double brackets, above each one.")
        raw[section] = []
        for number, entry in enumerate(entries, 1):
            name = f" ({entry['name']})" if isinstance(entry, dict) and "name" in entry else ""
            where = f"{path}, [[{section}]] {number}{name}"
            keys = tidy_keys(entry, kind, where)
            if kind is schema.Model:
                group = groups.get(str(keys.get("group", defaults.get("group"))), {})
                keys = merged(merged(defaults, group), keys)
            raw[section].append(convert(keys, kind, where))

    study = convert(
        raw | {"title": raw.get("title") or title or readable(path.stem)}, schema.Study, str(path)
    )
    check_study(study, list(groups), str(path))
    for name in (name for name in groups if all(model.group != name for model in study.models)):
        warn(f'[groups.{name}] has no effect, since no model has group = "{name}".')
    recommend_keys = tidy_keys(raw.get("recommend", {}), schema.Recommend, str(path))
    if "margin" in recommend_keys and study.recommend.margin == schema.Recommend().margin:
        # A manifest can't tell this margin from the default, so it is also stored under [scoring],
        # where `Study.findings_margin` finds it.
        margin = study.scoring.margin or study.recommend.margin
        return replace(study, scoring=replace(study.scoring, margin=margin))
    return study


def merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Return `base` with `overrides` applied. Nested tables are merged too."""
    result = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if nested else value
    return result


def _parse(path: Path, warn: Callable[[str], None]) -> dict[str, Any]:
    text, encoding = decode(path, max_mb=MAX_STUDY_MB)
    if encoding:
        warn(f"the study file was read as {encoding}. If its letters look wrong, save it as UTF-8.")
    try:
        raw = tomllib.loads(text)
        is_too_deep = too_deep(json.dumps(raw, allow_nan=False))
    except tomllib.TOMLDecodeError as error:
        fix = 'Use straight quotes and plain spaces, as in name = "jev", and / in a path.'
        if re.search("twice|overwrite", str(error)):
            fix = "Give each table and each key only once."
        raise BadInput(f"{path}: not valid TOML: {error}. {fix}") from None
    except RecursionError:
        is_too_deep = True
    except (TypeError, ValueError):
        raise BadInput(
            f"{path}: a date, inf or nan is used as a value. Put it in quotes."
        ) from None
    if is_too_deep:
        raise BadInput(f"{path}: values nest more than {MAX_NESTING} deep. Flatten them.")
    return raw
