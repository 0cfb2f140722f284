"""From a study file to everything that can be known before the first request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.local.catalogue import resolve_local
from toolkit.local.functions import resolve_function
from toolkit.masking.studies import Redactor
from toolkit.planner import leaks
from toolkit.planner.idle_keys import idle_keys
from toolkit.planner.likely_mistakes import price_warnings, task_warnings
from toolkit.protocols.resolve import resolve_model
from toolkit.study.checks import (
    check_answer_field,
    check_recommend,
    check_references,
    check_subsets,
)
from toolkit.study.item import Item, Key
from toolkit.study.load import load_study
from toolkit.study.rotation import with_rotations
from toolkit.study.schema import Model, Study
from toolkit.study.wording import check_wording
from toolkit.tasks.build import BuiltItems, build_items
from toolkit.transport.endpoints import (
    HIDDEN_KEY_ENV,
    Endpoint,
    endpoint_for,
    read_environment,
    service_secrets,
)

_EMBEDDED = {"local": resolve_local, "python": resolve_function}


@dataclass(frozen=True)
class Prepared:
    """A checked study with its items, and the address of each model."""

    path: Path
    name: str
    """The name of its folder of recordings."""
    written: Study
    """The study as its file gives it."""
    frozen: Study
    """With every default filled in and every secret masked, as the manifest holds it."""
    items: list[Item]
    asked: dict[Key, Item]
    """The items that each model is asked, including rotations."""
    endpoints: dict[str, Endpoint]
    redactor: Redactor
    warnings: list[str]
    locations: dict[str, list[str]]
    """The location of each item in its task file, by task set."""

    @cached_property
    def study(self) -> Study:
        """The frozen study without its skipped models."""
        return self.frozen.without_skipped()


def prepare(path: Path) -> Prepared:
    warnings: list[str] = []
    return prepare_study(load_study(path, warnings.append), path, path.stem, build_items, warnings)


def prepare_study(
    written: Study,
    path: Path,
    name: str,
    build: Callable[[Study, Path, Callable[[str], None]], BuiltItems],
    earlier_warnings: Sequence[str] = (),
) -> Prepared:
    """Prepare a study that was read from `path`, with the items that `build` gives."""
    warnings, environment = list(earlier_warnings), read_environment(path)
    leaks.refuse_pasted_keys(written, environment, path)
    for section in ("tasks", "models"):
        if not getattr(written, section):
            raise BadInput(f"{path}: there is nothing to record. Add a [[{section}]] table.")
    # Whether a skipped model has runs to score is known only once a version is chosen.
    check_references(
        written.with_models([replace(m, skip=None) for m in written.models]), str(path)
    )

    def resolve(model: Model) -> Model:
        location = f"{path}, model {model.name!r}"
        return resolve_model(
            _EMBEDDED[model.service](model, location) if model.service in _EMBEDDED else model,
            location,
            named_questions=any(task.questions for task in written.tasks),
        )

    models = list(map(resolve, written.models))
    endpoints = {m.name: endpoint_for(m, environment, f"{path}, model {m.name!r}") for m in models}
    redactor = Redactor(secret for endpoint in endpoints.values() for secret in endpoint.secrets)
    masked = [_masked(model, endpoints[model.name], redactor) for model in models]

    study, items, locations, ids = build(written.with_models(masked), path, warnings.append)
    check_subsets(study, ids, str(path))
    check_recommend(study, items, str(path))
    for model in study.models:
        check_wording(model, items, f"{path}, model {model.name!r}")
        check_answer_field(model, items, f"{path}, model {model.name!r}")
    leaks.refuse_used_secrets(study, items, redactor, path)
    warnings += idle_keys(written, items, resolve)
    warnings += [text for task in written.tasks for text in task_warnings(task)]
    warnings += [text for model in models for text in price_warnings(model, items)]
    warnings += leaks.other_keys_in_items(items, service_secrets(environment))
    warnings = [f"{path}, {text}" for text in warnings]
    asked = with_rotations(items, study)
    return Prepared(
        path, name, written, study, items, asked, endpoints, redactor, warnings, locations
    )


def _masked(model: Model, endpoint: Endpoint, redactor: Redactor) -> Model:
    return replace(
        model,
        url=redactor.url(model.url or ""),
        headers=redactor.request_headers(model.headers),
        key_env=None if endpoint.key_env == HIDDEN_KEY_ENV else model.key_env,
    )
