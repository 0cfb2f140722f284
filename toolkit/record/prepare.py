"""From a study file to everything that can be known before the first request."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.local.catalogue import resolve_local
from toolkit.protocols.resolve import resolve_model
from toolkit.record.endpoints import Endpoint, endpoint_for, read_environment, service_secrets
from toolkit.record.redaction import Redactor
from toolkit.study.checks import check_references, check_subsets
from toolkit.study.item import Item, Key
from toolkit.study.load import load_study
from toolkit.study.rotation import with_rotations
from toolkit.study.schema import Model, Study
from toolkit.tasks.build import build_items


@dataclass(frozen=True)
class Prepared:
    path: Path
    study: Study
    """With every default filled in and every secret masked, as the manifest holds it."""
    items: list[Item]
    asked: dict[Key, Item]
    endpoints: dict[str, Endpoint]
    redactor: Redactor


def prepare(path: Path) -> Prepared:
    study = load_study(path)
    for section in ("tasks", "models"):
        if not getattr(study, section):
            raise BadInput(f"{path}: there is nothing to record. Add a [[{section}]] table.")
    check_references(study, str(path))

    environment = read_environment(path)
    models, endpoints = [], {}
    for model in study.models:
        where = f"{path}, model {model.name!r}"
        model = resolve_model(
            resolve_local(model, where) if model.service == "local" else model, where
        )
        models.append(model)
        endpoints[model.name] = endpoint_for(model, environment, where)
    secrets = [secret for endpoint in endpoints.values() for secret in endpoint.secrets]
    redactor = Redactor(secrets + service_secrets(environment))

    study, items = build_items(study.with_models([_masked(m, redactor) for m in models]), path)
    check_subsets(study, items, str(path))
    _refuse_secrets(study, items, redactor, path)
    return Prepared(path, study, items, with_rotations(items, study), endpoints, redactor)


def check_option_limits(prepared: Prepared, models: list[Model]) -> None:
    widest = max(prepared.items, key=lambda item: len(item.options))
    for model in models:
        if model.max_options and len(widest.options) > model.max_options:
            raise BadInput(
                f"{prepared.path}: {widest.key} has {len(widest.options)} options, and "
                f"{model.name} takes at most {model.max_options}. Drop that model or task set, "
                "or raise the model's max_options if its limit has changed."
            )


def _masked(model: Model, redactor: Redactor) -> Model:
    headers = redactor.request_headers(model.headers)
    return replace(model, url=redactor.url(model.url or ""), headers=headers)


def _refuse_secrets(study: Study, items: list[Item], redactor: Redactor, path: Path) -> None:
    """A request's body is stored as it was sent, so a key in one can't be masked."""

    def holds_secret(value: object) -> bool:
        return redactor.finds_secret_in(msgspec.json.encode(value).decode())

    places = [f"model {model.name!r}" for model in study.models if holds_secret(model)]
    places += [str(item.key) for item in items if holds_secret(item)]
    if places or holds_secret(study):
        place = redactor.url(places[0]) if places else "the study"
        raise BadInput(
            f"{path}: {place} holds a key or an account id, which the recording would publish. "
            "Remove it from there."
        )
