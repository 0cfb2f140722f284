"""A user's Python function as a model.

It runs in a process of its own, so whatever it does to the working folder, the standard streams or
the interpreter can't reach the recording.
"""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import msgspec

from toolkit.errors import BadInput, Unfinished
from toolkit.local.worker import PROBLEM_HEADER, LoadRequest, LoadResult
from toolkit.protocols.failures import DROPPED, UNREACHABLE
from toolkit.study.schema import Model, Price
from toolkit.transport.received import Received

_DOTTED_NAME = r"[^\W\d]\w*(\.[^\W\d]\w*)*"
EXIT_WAIT_S = 3


def resolve_function(model: Model, where: str) -> Model:
    """Check a function model's keys, and fill in its defaults.

    The function and its revision go into each request, so no stored answer is reused after either
    changes.
    """
    function = model.function or ""
    if not re.fullmatch(f"{_DOTTED_NAME}:{_DOTTED_NAME}", function) or ".py:" in function:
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


@dataclass(frozen=True)
class FunctionProcess:
    """The running process that serves a function, and its address."""

    url: str
    process: subprocess.Popen[bytes]

    def problem(self, received: Received) -> str | None:
        """Return what went wrong in the function, if anything did."""
        if received.error in (DROPPED, UNREACHABLE):
            with suppress(subprocess.TimeoutExpired):
                return f"ended its process, with exit code {self.process.wait(EXIT_WAIT_S)}"
        return unquote(dict(received.headers).get(PROBLEM_HEADER, "")) or None


@contextmanager
def running(model: Model, folder: Path) -> Iterator[FunctionProcess]:
    """Import the function in a new process, and serve it on loopback."""
    concurrency = model.concurrency or 1
    job = LoadRequest(
        model.function or "", str(folder.resolve()), sys.path, concurrency, time.time()
    )
    # -B leaves no bytecode in the project, and -P keeps the project's files from shadowing ours.
    command = [sys.executable, "-B", "-P", "-m", "toolkit.local.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(msgspec.json.encode(job) + b"\n")
            process.stdin.flush()
            if not (line := process.stdout.readline()):
                raise Unfinished(
                    f"importing {job.function} ended its process, with exit code "
                    f"{process.wait()}. Mend it."
                )
            started = msgspec.json.decode(line, type=LoadResult)
            if started.problem:
                raise Unfinished(started.problem)
            yield FunctionProcess(started.url, process)
        finally:
            process.stdin.close()  # This tells it to end, and lets it run its exit handlers.
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_WAIT_S)
            process.kill()
