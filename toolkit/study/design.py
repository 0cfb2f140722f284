"""A study's design: what is asked and how it is scored. Its hash can be posted in advance."""

import hashlib
import json
from functools import cache
from typing import Any

import msgspec

from toolkit.study.changes import Change, key_changes
from toolkit.study.schema import PACING_KEYS, Section, Study

_NOT_DESIGN = PACING_KEYS | {"title", "description", "credit", "kept_runs", "watch"}


class Design(msgspec.Struct, frozen=True):
    """A study's keys and items, without those keys that can't affect its results."""

    keys: dict[str, Any]
    """The keys that are set. Defaults are left out, so a release that adds a key keeps the hash."""
    items_sha256: str

    @classmethod
    def of(cls, study: Study, items_sha256: str) -> "Design":
        return cls(_design_keys(study), items_sha256)

    @property
    def sha256(self) -> str:
        text = json.dumps([self.keys, self.items_sha256], separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def study(self) -> Study:
        return msgspec.convert(self.keys, Study)

    def changes_since(self, earlier: "Design") -> list[Change]:
        changes: list[Change] = list(key_changes(earlier.study, self.study))
        if earlier.items_sha256 != self.items_sha256:
            changes.append("the items or their labels changed")
        return changes


_fields = cache(msgspec.structs.fields)  # It evaluates the annotations at each call.


def set_keys(section: Section) -> dict[str, Any]:
    """Return the section's keys whose values are not the defaults."""
    keys = {}
    for field in _fields(type(section)):
        has_factory = field.default_factory is not msgspec.NODEFAULT
        default = field.default_factory() if has_factory else field.default
        if (value := getattr(section, field.name)) != default:
            keys[field.name] = value
    return keys


def _design_keys(value: Any) -> Any:
    """Return a value as plain data, with only the keys that are part of the design.

    A section's keys are sorted. Other tables keep their order, since the model sees it.
    """
    if isinstance(value, Section):
        kept = {k: _design_keys(v) for k, v in set_keys(value).items() if k not in _NOT_DESIGN}
        return {key: kept[key] for key in sorted(kept) if kept[key] != {}}
    if isinstance(value, dict):
        return {key: _design_keys(inner) for key, inner in value.items()}
    return list(map(_design_keys, value)) if isinstance(value, list | tuple) else value
