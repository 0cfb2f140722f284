"""The process in which a user's function runs. Only this module runs any of their code.

It reads a `Job` from its standard input, answers with `Started`, and serves until that input ends.
"""

import importlib
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from toolkit.errors import excerpt
from toolkit.local.sources import build_name, file_hash, is_project_file, source_name
from toolkit.protocols.documents import Document
from toolkit.transport.loopback import Response, error_response, serving

RAISED = 501
"""The status of a reply that tells of an exception."""
PROBLEM_HEADER = "x-function-problem"
"""Carries the exception's own text. That may hold a path or a key, and no recording keeps it."""


class Job(msgspec.Struct):
    function: str
    folder: str
    python_path: list[str]
    concurrency: int
    started_at: float


class Started(msgspec.Struct):
    url: str = ""
    problem: str = ""


class _Function:
    def __init__(self, job: Job) -> None:
        self._folder = Path(job.folder)
        self._turn = threading.Semaphore(job.concurrency)  # A call may outlive its timeout.
        self._python_path = list(sys.path)  # The function may add to it, unknown to the recorder.
        self._started_at = job.started_at
        self._sources: dict[str, str] = {}
        self._executed: set[Path] = set()
        self._seen_files: set[Path] = set()
        sys.addaudithook(self._note_executed)
        self._module, _, name = job.function.partition(":")
        if PathFinder.find_spec(package := self._module.partition(".")[0], [job.folder]):
            sys.modules.pop(package, None)  # Their file may share a name with one that we use.
        self._seen_modules = set(sys.modules)
        module = importlib.import_module(self._module)
        self._decide: Any = reduce(getattr, name.split("."), module)
        self._build = build_name(job.function, self._loaded_sources())

    def respond(self, method: str, path: str, body: bytes) -> Response:
        answers = {}
        for name, question in msgspec.json.decode(body)["questions"].items():
            state = msgspec.json.decode(body)["state"]  # A copy, in case the function alters it.
            try:
                with self._turn:
                    returned = self._decide(state, question)
                answers[name] = _answer(returned)
            except BaseException as error:  # noqa: BLE001 - their code may raise anything
                return _failure(_raised(error, self._folder), _said(error))
            if not answers[name]:
                kind = type(returned).__name__
                wanted = "a label or a mapping from labels to probabilities"
                return _failure(f"returned a value of type {kind}, not {wanted}")
        reply = {"model": self._build, "answers": answers, "sources": self._loaded_sources()}
        return Response(200, msgspec.json.encode(reply))

    def _note_executed(self, event: str, args: tuple[Any, ...]) -> None:
        """A file that is loaded by its path, as with `runpy`, leaves no trace in `sys.modules`."""
        if event == "exec":
            self._executed.add(Path(getattr(args[0], "co_filename", "")).absolute())

    def _loaded_sources(self) -> dict[str, str]:
        """Hash each project file that is loaded by now. A function may import as it goes."""
        names = dict.fromkeys(self._executed - self._seen_files, "")
        modules = sys.modules.copy()
        for name in sorted(modules.keys() - self._seen_modules):
            if isinstance(file := getattr(modules[name], "__dict__", {}).get("__file__"), str):
                names[Path(file).absolute()] = name
        for path, name in names.items():
            if path.is_file() and (name == self._module or self._is_theirs(path)):
                known_as = source_name(name, path, self._folder, self._python_path)
                self._sources[known_as] = file_hash(path)
        self._seen_modules.update(modules)
        self._seen_files.update(names)
        return dict(self._sources)

    def _is_theirs(self, path: Path) -> bool:
        """Libraries generate modules in the temporary folder, which are gone by the next run."""
        is_new = path.stat().st_mtime >= self._started_at
        return is_project_file(path) and not (is_new and path.is_relative_to(tempfile.gettempdir()))


def _failure(what: str, details: str = "") -> Response:
    status, body, headers = error_response(RAISED, what)
    return Response(status, body, [*headers, (PROBLEM_HEADER, quote(what + details))])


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


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the recorder waits for our reply.
    # The function may read, write or close the standard streams, so we talk over copies.
    with os.fdopen(os.dup(0), "rb") as orders, os.fdopen(os.dup(1), "wb", 0) as reports:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        job = msgspec.json.decode(orders.readline(), type=Job)
        sys.path[:] = [job.folder, *map(os.path.abspath, job.python_path)]
        try:
            function = _Function(job)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - their code may raise anything
            problem = _why_not_loaded(error, job.function, Path(job.folder))
            reports.write(msgspec.json.encode(Started(problem=problem)) + b"\n")
            return
        with serving(function.respond) as url:
            reports.write(msgspec.json.encode(Started(url)) + b"\n")
            orders.read()


if __name__ == "__main__":
    main()
