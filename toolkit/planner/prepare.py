"""From a study file to everything that can be known before the first request."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.local.catalogue import resolve_local
from toolkit.planner import leaks
from toolkit.planner.idle_keys import idle_keys
from toolkit.protocols.resolve import resolve_model
from toolkit.study.checks import check_references, check_subsets
from toolkit.study.item import Item, Key
from toolkit.study.load import load_study
from toolkit.study.rotation import with_rotations
from toolkit.study.schema import Model, Study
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
            resolve_local(model, where) if model.service == "local" else model, where
        )
        models.append(model)
        endpoints[model.name] = endpoint_for(model, environment, where)
    redactor = Redactor(secret for endpoint in endpoints.values() for secret in endpoint.secrets)
    masked = [_masked(model, endpoints[model.name], redactor) for model in models]

    study, items = build_items(written.with_models(masked), path)
    check_subsets(study, items, str(path))
    leaks.refuse_used_secrets(study, items, redactor, path)
    warnings += idle_keys(written, study.with_models(models), items)
    warnings += leaks.other_keys_in_items(items, service_secrets(environment))
    warnings = [f"{path}, {text}" for text in warnings]
    return Prepared(path, study, items, with_rotations(items, study), endpoints, redactor, warnings)


def check_option_limits(prepared: Prepared, models: list[Model]) -> None:
    widest = max(prepared.items, key=lambda item: item.most_options)
    for model in models:
        if model.max_options and widest.most_options > model.max_options:
            raise BadInput(
                f"{prepared.path}: {widest.key} has {widest.most_options} options, and "
                f"{model.name} takes at most {model.max_options}. Drop that model or task set, "
                "or raise the model's max_options if its limit has changed."
            )


def _masked(model: Model, endpoint: Endpoint, redactor: Redactor) -> Model:
    return replace(
        model,
        url=redactor.url(model.url or ""),
        headers=redactor.request_headers(model.headers),
        key_env=None if endpoint.key_env == UNSHOWN else model.key_env,
    )
