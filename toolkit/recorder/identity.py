"""Whether the model that answered is the one that was asked."""

import re
from collections.abc import Iterator

from toolkit.cassette.folder import Folder
from toolkit.local.functions import build_of, source_of
from toolkit.planner.prepare import Prepared
from toolkit.protocols.documents import parse_object
from toolkit.protocols.reading import Reading
from toolkit.study.renames import what_is_asked
from toolkit.study.schema import Model

_ALIASES = {"latest", "preview"}


def _words(model_id: str) -> list[str]:
    name = re.sub(r"@.*|:(free|nitro|floor|online)$|\.gguf$", "", model_id.lower())
    words = re.split(r"[-_: ]+", re.split(r"[/\\]", name)[-1].lstrip("~"))
    return [re.sub(r"(\.0)+$", "", word) for word in words]


def is_same_model(asked: str, served: str, *, own_server: bool) -> bool:
    """A served id may add a date or a build to the one asked for, and resolve an alias.

    Hosted ids may add nothing else: clef-flash is not clef. A server of your own may.
    """
    wanted, found = _words(asked), _words(served)
    if not set(wanted) - _ALIASES <= set(found):
        return False
    if own_server or _ALIASES & set(wanted):
        return True
    return all(re.fullmatch(r"\d{2,}|latest", word) for word in found if word not in wanted)


class Identity:
    """Holds a model to the build, and a pinned one to the provider, that answered first."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._build: str | None = None
        self._provider: str | None = None

    def mismatch(self, reading: Reading) -> str | None:
        # A function may be mended half way, so an edit gets only a warning.
        if reading.status == "provider_error" or self._model.function:
            return None
        model, served, provider = self._model, reading.served_model, reading.served_provider
        if served and served != self._build and served not in model.served_as:
            allow = f'add served_as = ["{served}"] to the model'
            if self._build:
                return (
                    f"a different model answered: {served}, where {self._build} did before. Ask "
                    f"for that build by id, start over with --new, or to mix the two, {allow}."
                )
            own_server = model.service in ("systemone", "chat")
            if not is_same_model(model.model or "", served, own_server=own_server):
                return (
                    f"a different model answered: {served}, not {model.model}. Correct model, "
                    f"or if these are the same, {allow}."
                )
            self._build = served
        if model.provider and provider:
            if self._provider and provider != self._provider:
                return (
                    f"a different provider answered: {provider}, where {self._provider} did "
                    "before. Check the pin, or try again later."
                )
            self._provider = provider
        return None


def edited_functions(prepared: Prepared, latest: Folder) -> Iterator[str]:
    """Answers are kept while `revision` stays the same, whatever has happened to the code."""
    folder = prepared.path.parent
    for model in prepared.study.models:
        if not (model.function and (source := source_of(model.function, folder))):
            continue
        builds = {
            (parse_object(attempts[-1].reply) or {}).get("model")
            for old in latest.study.models
            if what_is_asked(old) == what_is_asked(model)
            for _, _, cassette in latest.cassettes(old)
            for attempts in cassette.attempts().values()
        }
        if builds - {build_of(model.function, folder), None}:
            yield (
                f"{source.name} has changed since it gave answers for {model.name}, and those are "
                'kept. To ask everything again, give it a new revision, as in revision = "2".'
            )
