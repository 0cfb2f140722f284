"""Running the models side by side, on an event loop of their own."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from toolkit.recorder.asker import Asker
from toolkit.recorder.stalls import Stalls
from toolkit.transport.http import warm_up

GRACE_S = 3
"""After Ctrl-C, how long to wait for requests in flight, which are paid for already."""
TICK_S = 0.2
BUSY_SHARE, BUSY_FOR_S = 0.8, 5


def ask_all(askers: list[Asker], stalls: Stalls, on_tick: Callable[[], None]) -> bool:
    """Run every asker to its end. Return whether the loop was so busy that replies had to queue.

    The loop has its own thread, so this also works inside a notebook's running loop.
    """
    _allow_many_sockets()
    interrupted = threading.Event()
    with ThreadPoolExecutor(1) as thread, _sigterm_as_interrupt():
        finished = thread.submit(asyncio.run, _ask_all(askers, stalls, interrupted))
        try:
            while not wait([finished], TICK_S).done:
                on_tick()
        finally:
            interrupted.set()
            while not finished.done():
                with suppress(KeyboardInterrupt):  # Leaving now could tear a line.
                    wait([finished])
    overloaded = finished.result()
    on_tick()
    return overloaded


async def _ask_all(askers: list[Asker], stalls: Stalls, interrupted: threading.Event) -> bool:
    await warm_up()
    started, cpu_before = time.monotonic(), time.thread_time()
    watching = asyncio.create_task(stalls.watch())
    tasks = [asyncio.create_task(asker.run()) for asker in askers]
    running = set(tasks)
    while running and not interrupted.is_set():
        ended, running = await asyncio.wait(running, timeout=0.05)
        if any(task.exception() for task in ended):
            break
    for asker in askers:
        asker.sender.halt.set()
    if running:
        await asyncio.wait(running, timeout=GRACE_S)
    watching.cancel()
    errors = [task.exception() for task in tasks if task.done()]
    if error := next(filter(None, errors), None):
        raise error.exceptions[0] if isinstance(error, ExceptionGroup) else error
    elapsed_s = time.monotonic() - started
    return elapsed_s > BUSY_FOR_S and time.thread_time() - cpu_before > BUSY_SHARE * elapsed_s


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _allow_many_sockets() -> None:
    """Raise the limit on open files. macOS allows 256 by default, and 28 models need more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 4096:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (4096, hard))
