"""The process in which a user's function runs. Only this module runs any of the user's code.

It reads a `LoadRequest` from its standard input, answers with a `LoadResult`, and serves until that
input ends.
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

FUNCTION_FAILED_STATUS = 501
"""The status of a reply when the function raised an exception or returned no answer."""
PROBLEM_HEADER = "x-function-problem"
"""The header with the exception's text. It may hold a path or a key, so it is never stored."""


class LoadRequest(msgspec.Struct):
    """What the recorder tells this process: which function to load, and from where."""

    function: str
    folder: str
    python_path: list[str]
    concurrency: int
    started_at: float


class LoadResult(msgspec.Struct):
    """The reply to a `LoadRequest`: this process's address, or why loading failed."""

    url: str = ""
    problem: str = ""


class _Function:
    """A user's function, imported and ready to answer requests."""

    def __init__(self, job: LoadRequest) -> None:
        self._folder = Path(job.folder)
        # A call may outlive its request's timeout, so the recorder's own limit is not enough.
        self._call_slots = threading.Semaphore(job.concurrency)
        self._python_path = list(sys.path)  # The function may add to it, unknown to the recorder.
        self._started_at = job.started_at
        self._sources: dict[str, str] = {}
        self._executed: set[Path] = set()
        self._seen_files: set[Path] = set()
        sys.addaudithook(self._note_executed)
        self._module, _, name = job.function.partition(":")
        if PathFinder.find_spec(package := self._module.partition(".")[0], [job.folder]):
            # The user's module may have the same name as one that is already imported.
            sys.modules.pop(package, None)
        self._seen_modules = set(sys.modules)
        module = importlib.import_module(self._module)
        self._decide: Any = reduce(getattr, name.split("."), module)
        self._build = build_name(job.function, self._loaded_sources())

    def respond(self, method: str, path: str, body: bytes) -> Response:
        answers = {}
        for name, question in msgspec.json.decode(body)["questions"].items():
            # It is decoded anew for each call, in case the function alters it.
            state = msgspec.json.decode(body)["state"]
            try:
                with self._call_slots:
                    returned = self._decide(state, question)
                answers[name] = _answer(returned)
            except BaseException as error:  # noqa: BLE001 - users' code may raise anything
                return _failure(_describe_exception(error, self._folder), _exception_text(error))
            if not answers[name]:
                kind = type(returned).__name__
                wanted = "a label or a mapping from labels to probabilities"
                return _failure(f"returned a value of type {kind}, not {wanted}")
        reply = {"model": self._build, "answers": answers, "sources": self._loaded_sources()}
        return Response(200, msgspec.json.encode(reply))

    def _note_executed(self, event: str, args: tuple[Any, ...]) -> None:
        """Note each file that is executed.

        One that is loaded by its path, as with `runpy`, leaves no trace in `sys.modules`.
        """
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
            if path.is_file() and (name == self._module or self._is_users_file(path)):
                known_as = source_name(name, path, self._folder, self._python_path)
                self._sources[known_as] = file_hash(path)
        self._seen_modules.update(modules)
        self._seen_files.update(names)
        return dict(self._sources)

    def _is_users_file(self, path: Path) -> bool:
        """Return whether a file is part of the user's project.

        Modules that libraries generate in the temporary folder are not, since they are gone by the
        next run.
        """
        is_new = path.stat().st_mtime >= self._started_at
        return is_project_file(path) and not (is_new and path.is_relative_to(tempfile.gettempdir()))


def _failure(message: str, details: str = "") -> Response:
    """Return an error reply. The details go only in a header, which is never stored."""
    status, body, headers = error_response(FUNCTION_FAILED_STATUS, message)
    return Response(status, body, [*headers, (PROBLEM_HEADER, quote(message + details))])


def _load_problem(error: BaseException, function: str, folder: Path) -> str:
    module, _, name = function.partition(":")
    if _users_frames(error):
        raised = _describe_exception(error, folder) + _exception_text(error)
        return f"importing {module} {raised}. Mend it."
    if isinstance(error, SyntaxError):
        location = f"{Path(error.filename or module).name}, line {error.lineno}"
        return (
            f"{module} is not valid Python: {error.msg} at {location}. Mend it, and record again."
        )
    if isinstance(error, AttributeError):
        return f"the module {module} has no {name}. Correct function."
    return f"there is no module {module}. Put it beside the study file, or on PYTHONPATH."


def _answer(returned: Any) -> Document | None:
    """Return the function's result as JSON, or None if it is neither a label nor a mapping."""
    if isinstance(returned, Mapping):
        pairs = ((_as_scalar(label), _as_scalar(p)) for label, p in returned.items())
        return {"probabilities": {_as_key(label): p for label, p in pairs}}
    label = _as_scalar(returned)
    return {"label": label} if returned is None or label is not None else None


def _as_scalar(value: Any) -> str | float | None:
    """Return a string or a number, unwrapping a numpy scalar or an enum. All else gives None."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    value = getattr(value, "value", value)
    return value if type(value) in (str, int, float, bool) else None


def _as_key(label: str | float | None) -> str:
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return label if isinstance(label, str) else msgspec.json.encode(label).decode()


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Return the traceback's frames, without this module's and the import system's."""
    own_files = (__file__, importlib.__file__)
    frames = traceback.extract_tb(error.__traceback__)
    return [
        f for f in frames if f.filename not in own_files and not f.filename.startswith("<frozen")
    ]


def _describe_exception(error: BaseException, folder: Path) -> str:
    """Return the exception's type and lines. It names no folder, since the reply is stored."""
    frames = _users_frames(error)
    in_project = [
        frame
        for frame in frames
        if Path(frame.filename).is_relative_to(folder.resolve())
        and "site-packages" not in frame.filename
    ]
    shown = (in_project[-1:] or frames[:1]) + frames[-1:]
    locations = dict.fromkeys(
        f"{Path(frame.filename).name}, line {frame.lineno}" for frame in shown
    )
    where = f" at {', by way of '.join(locations)}" if locations else ""
    return f"raised {type(error).__name__}{where}"


def _exception_text(error: BaseException) -> str:
    return f": {text}" if (text := excerpt(str(error), 300)) else ""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the recorder waits for our reply.
    # The function may read, write or close the standard streams, so we talk over copies.
    with os.fdopen(os.dup(0), "rb") as from_recorder, os.fdopen(os.dup(1), "wb", 0) as to_recorder:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        job = msgspec.json.decode(from_recorder.readline(), type=LoadRequest)
        sys.path[:] = [job.folder, *map(os.path.abspath, job.python_path)]
        try:
            function = _Function(job)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - users' code may raise anything
            problem = _load_problem(error, job.function, Path(job.folder))
            to_recorder.write(msgspec.json.encode(LoadResult(problem=problem)) + b"\n")
            return
        with serving(function.respond) as url:
            to_recorder.write(msgspec.json.encode(LoadResult(url)) + b"\n")
            from_recorder.read()


if __name__ == "__main__":
    main()
