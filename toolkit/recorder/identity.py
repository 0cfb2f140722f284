"""Whether the model that answered is the one that was asked."""

import re

from toolkit.protocols.reading import Reading
from toolkit.study.schema import Model

_ALIASES = {"latest", "preview"}


def _words(model_id: str) -> list[str]:
    name = re.sub(r"@.*|:(free|nitro|floor|online)$|\.gguf$", "", model_id.lower())
    words = re.split(r"[-_: ]+", re.split(r"[/\\]", name)[-1].lstrip("~"))
    return [re.sub(r"(\.0)+$", "", word) for word in words]


def is_same_model(asked: str, served: str, *, own_server: bool) -> bool:
    """Return whether the id of the model that answered fits the id that was asked for.

    A served id may add a date or a build, and resolve an alias. A hosted id may add nothing else:
    clef-flash is not clef. An id from the user's own server may add anything.
    """
    wanted, found = _words(asked), _words(served)
    if not set(wanted) - _ALIASES <= set(found):
        return False
    if own_server or _ALIASES & set(wanted):
        return True
    return all(re.fullmatch(r"\d{2,}|latest", word) for word in found if word not in wanted)


class Identity:
    """Checks that the build, and a pinned model's provider, stay those that answered first."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._build: str | None = None
        self._provider: str | None = None

    def mismatch(self, reading: Reading) -> str | None:
        """Return why this reply is from another model, if it is. The first reply sets the build."""
        # The planner has compared a function's source with what answered before.
        if reading.status == "provider_error" or self._model.function:
            return None
        model, served, provider = self._model, reading.served_model, reading.served_provider
        if served and served != self._build and served not in model.served_as:
            allow = f'add served_as = ["{served}"] to the model'
            if self._build:
                return (
                    f"a different model answered: {served}, where {self._build} did before. Ask "
                    "for that build by id, start over by moving this version's folder away, or to "
                    f"mix the two, {allow}."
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
