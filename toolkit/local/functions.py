"""A user's Python function as a model. Only `loaded` runs any of their code."""

import importlib
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import msgspec

from toolkit.cassette.lines import sha256
from toolkit.errors import BadInput, Unfinished, excerpt
from toolkit.protocols.documents import Document
from toolkit.study.schema import Model, Price
from toolkit.transport.loopback import Response, error_response

RAISED = 501
"""The status of a reply that tells of an exception. It stops a model at once."""
_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"


def resolve_function(model: Model, where: str) -> Model:
    """The function and its revision go into each request, so a change to either reuses nothing."""
    function = model.function or ""
    if not re.fullmatch(f"{_DOTTED}:{_DOTTED}", function) or ".py:" in function:
        raise BadInput(
            f'{where}: name its function as in function = "rules:classify", for classify in the '
            "file rules.py."
        )
    if model.url or model.model:
        raise BadInput(f"{where}: a function has no {'url' if model.url else 'model'}. Remove it.")
    return msgspec.structs.replace(
        model,
        model=function,
        body=({"revision": model.revision} if model.revision else {}) | model.body,
        price=model.price or Price(input=0),
        concurrency=model.concurrency or 1,  # The function may not be safe for threads.
    )


def source_of(function: str, folder: Path) -> Path | None:
    """The file of the function's module, found without importing anything."""
    search, origin = [str(folder.resolve()), *sys.path], None
    importlib.invalidate_caches()
    for part in function.partition(":")[0].split("."):
        if not (spec := PathFinder.find_spec(part, search)):
            return None
        search, origin = list(spec.submodule_search_locations or ()), spec.origin
    return Path(origin) if origin and Path(origin).is_file() else None


def build_of(function: str, folder: Path) -> str:
    """What its replies call it: the function, with a hash of its module."""
    if not (source := source_of(function, folder)):
        return function
    code = source.read_bytes().replace(b"\r\n", b"\n")  # Git may change the line ends.
    return f"{function}@{sha256(code)[:12]}"


class LoadedFunction:
    def __init__(self, decide: Callable[[Any, Any], Any], model: Model, folder: Path) -> None:
        self._decide, self._folder = decide, folder
        self._build = build_of(model.function or "", folder)
        self._turn = threading.Semaphore(model.concurrency or 1)  # A call may outlive its timeout.
        self.complaint = ""
        """What its last exception said. That may hold a path or a key, so no reply has it."""

    def respond(self, method: str, path: str, body: bytes) -> Response:
        answers = {}
        for name, question in msgspec.json.decode(body)["questions"].items():
            state = msgspec.json.decode(body)["state"]  # A copy, in case the function alters it.
            try:
                with self._turn:
                    returned = self._decide(state, question)
                answers[name] = _answer(returned)
            except BaseException as error:  # noqa: BLE001 - their code may raise anything
                self.complaint = _said(error)
                return error_response(RAISED, _raised(error, self._folder))
            if not answers[name]:
                kind = type(returned).__name__
                wanted = "a label or a mapping from labels to probabilities"
                return error_response(RAISED, f"returned a value of type {kind}, not {wanted}")
        return Response(200, msgspec.json.encode({"model": self._build, "answers": answers}))


@contextmanager
def loaded(model: Model, folder: Path) -> Iterator[LoadedFunction]:
    function, folder = model.function or "", folder.resolve()
    module, _, name = function.partition(":")
    with _importing_from(str(folder), module.partition(".")[0]):
        try:
            with chdir(Path.cwd()):  # The module may move, and our own paths are relative.
                decide: Any = reduce(getattr, name.split("."), importlib.import_module(module))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - their code may raise anything
            raise Unfinished(_why_not_loaded(error, function, folder)) from None
        yield LoadedFunction(decide, model, folder)


@contextmanager
def _importing_from(folder: str, package: str) -> Iterator[None]:
    """Modules beside a study are read afresh and then forgotten, so that no edit is missed."""

    def is_beside(name: str) -> bool:
        return bool(PathFinder.find_spec(name.partition(".")[0], [folder]))

    importlib.invalidate_caches()
    displaced = {
        name: sys.modules.pop(name)
        for name in list(sys.modules)
        if name.partition(".")[0] == package and is_beside(name)
    }
    before, wrote_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_no_bytecode
        sys.path.remove(folder)
        for name in filter(is_beside, set(sys.modules) - before):
            del sys.modules[name]
        sys.modules |= displaced


def _why_not_loaded(error: BaseException, function: str, folder: Path) -> str:
    module, _, name = function.partition(":")
    if _frames(error):
        return f"importing {module} {_raised(error, folder)}{_said(error)}. Mend it."
    if isinstance(error, SyntaxError):
        place = f"{Path(error.filename or module).name}, line {error.lineno}"
        return f"{module} is not valid Python: {error.msg} at {place}. Mend it, and record again."
    if isinstance(error, AttributeError):
        return f"the module {module} has no {name}. Correct function."
    return f"there is no module {module}. Put it beside the study file, or on PYTHONPATH."


def _answer(returned: Any) -> Document | None:
    if isinstance(returned, Mapping):
        pairs = ((_plain(label), _plain(p)) for label, p in returned.items())
        return {"probabilities": {_as_key(label): p for label, p in pairs}}
    label = _plain(returned)
    return {"label": label} if returned is None or label is not None else None


def _plain(value: Any) -> str | float | None:
    """A string or a number, out of a numpy scalar or an enum too."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    value = getattr(value, "value", value)
    return value if type(value) in (str, int, float, bool) else None


def _as_key(label: str | float | None) -> str:
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return label if isinstance(label, str) else msgspec.json.encode(label).decode()


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    ours = (__file__, importlib.__file__)
    frames = traceback.extract_tb(error.__traceback__)
    return [f for f in frames if f.filename not in ours and not f.filename.startswith("<frozen")]


def _raised(error: BaseException, folder: Path) -> str:
    """Gives no file's folder, since the reply is stored."""
    frames = _frames(error)
    theirs = [
        frame
        for frame in frames
        if Path(frame.filename).is_relative_to(folder.resolve())
        and "site-packages" not in frame.filename
    ]
    shown = (theirs[-1:] or frames[:1]) + frames[-1:]
    places = dict.fromkeys(f"{Path(frame.filename).name}, line {frame.lineno}" for frame in shown)
    where = f" at {', by way of '.join(places)}" if places else ""
    return f"raised {type(error).__name__}{where}"


def _said(error: BaseException) -> str:
    return f": {said}" if (said := excerpt(str(error), 300)) else ""
