"""A recording's study as a study file that gives the same design when it is recorded again."""

import json
from typing import Any

import tomlkit
from msgspec.structs import replace

from toolkit.protocols.services import SERVICES
from toolkit.study.design import set_keys
from toolkit.study.schema import Model, Section, Study, TaskSet

_OPENING = "# Written by toolkit export from the recording, with what toolkit filled in.\n\n"


def study_file(study: Study) -> str:
    tasks, models = list(map(_written_task, study.tasks)), list(map(_written_model, study.models))
    return _OPENING + tomlkit.dumps(_toml_value(replace(study, tasks=tasks, models=models)))


def _written_task(task: TaskSet) -> TaskSet:
    return task if any(task.padding) else replace(task, pad_with=None, position=None)


def _written_model(model: Model) -> Model:
    """Return the model without the keys that `record` fills in, and would object to if given."""
    if not model.service:
        return model
    service, resolved_body = SERVICES[model.service], json.dumps(model.body)
    for name in model.body:
        without = replace(model, body={k: v for k, v in model.body.items() if k != name})
        model = without if json.dumps(service.api.resolve(without).body) == resolved_body else model
    if not service.embedded:
        return model
    body = {k: v for k, v in model.body.items() if k not in ("revision", "reads")}
    return replace(model, url=None, model=None if model.function else model.model, body=body)


def _toml_value(value: Any) -> Any:
    if isinstance(value, Section):
        return {key: _toml_value(inner) for key, inner in set_keys(value).items()}
    if isinstance(value, dict):
        return {key: _toml_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_toml_value, value))
    return "" if value is None else value  # TOML has no null, and an empty description is none.
