"""From a study file to everything that can be known before the first request."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from toolkit.cassette.folder import Folder
from toolkit.errors import BadInput
from toolkit.local.catalogue import resolve_local
from toolkit.planner import leaks
from toolkit.planner.idle_keys import idle_keys
from toolkit.planner.slips import likely_slips
from toolkit.protocols.resolve import resolve_model
from toolkit.study.checks import check_references, check_subsets
from toolkit.study.item import YES_NO, Item, Key
from toolkit.study.load import load_study
from toolkit.study.rotation import with_rotations
from toolkit.study.schema import Model, Study
from toolkit.study.wording import check_wording
from toolkit.tasks.build import build_items
from toolkit.transport.endpoints import (
    UNSHOWN,
    Endpoint,
    endpoint_for,
    read_environment,
    service_secrets,
)
from toolkit.transport.redaction import Redactor


@dataclass(frozen=True)
class Prepared:
    path: Path
    study: Study
    """With every default filled in and every secret masked, as the manifest holds it."""
    items: list[Item]
    asked: dict[Key, Item]
    endpoints: dict[str, Endpoint]
    redactor: Redactor
    warnings: list[str]


def prepare(path: Path) -> Prepared:
    warnings: list[str] = []
    written, environment = load_study(path, warnings.append), read_environment(path)
    leaks.refuse_pasted_keys(written, environment, path)
    for section in ("tasks", "models"):
        if not getattr(written, section):
            raise BadInput(f"{path}: there is nothing to record. Add a [[{section}]] table.")
    check_references(written, str(path))

    models, endpoints = [], {}
    for model in written.models:
        where = f"{path}, model {model.name!r}"
        model = resolve_model(
            resolve_local(model, where) if model.service == "local" else model,
            where,
            named_questions=any(task.questions for task in written.tasks),
        )
        models.append(model)
        endpoints[model.name] = endpoint_for(model, environment, where)
    redactor = Redactor(secret for endpoint in endpoints.values() for secret in endpoint.secrets)
    masked = [_masked(model, endpoints[model.name], redactor) for model in models]

    study, items = build_items(written.with_models(masked), path)
    check_subsets(study, items, str(path))
    for model in study.models:
        check_wording(model, items, f"{path}, model {model.name!r}")
    leaks.refuse_used_secrets(study, items, redactor, path)
    warnings += idle_keys(written, study.with_models(models), items)
    warnings += [slip for task in written.tasks for slip in likely_slips(task)]
    warnings += leaks.other_keys_in_items(items, service_secrets(environment))
    warnings = [f"{path}, {text}" for text in warnings]
    return Prepared(path, study, items, with_rotations(items, study), endpoints, redactor, warnings)


def _masked(model: Model, endpoint: Endpoint, redactor: Redactor) -> Model:
    return replace(
        model,
        url=redactor.url(model.url or ""),
        headers=redactor.request_headers(model.headers),
        key_env=None if endpoint.key_env == UNSHOWN else model.key_env,
    )


def as_first_asked(prepared: Prepared, latest: Folder) -> Prepared:
    """Format 1 never sent descriptions of yes and no, and an upgrade alone must not ask again."""
    described = {
        task.name
        for task in prepared.study.tasks
        if task.type == "yes-no" and isinstance(task.options, dict) and any(task.options.values())
        if any((old.name, old.options) == (task.name, task.options) for old in latest.study.tasks)
    }
    unsent = (
        {i.task_set for i in latest.items if i.questions[0].options == YES_NO}
        if described
        else set()
    )
    if not (unsent := unsent & described):
        return prepared
    items = [
        replace(item, questions=(replace(item.questions[0], options=YES_NO),))
        if item.task_set in unsent
        else item
        for item in prepared.items
    ]
    warning = (
        f"{latest.path} was asked without the descriptions of yes and no, so they are still left "
        "out. --new asks again with them."
    )
    asked, warnings = with_rotations(items, prepared.study), [*prepared.warnings, warning]
    return dataclasses.replace(prepared, items=items, asked=asked, warnings=warnings)
