"""Running the work on a large recording in parallel, in forked processes."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Result = TypeVar("Result")

MIN_OUTCOMES = 20_000
"""With fewer, starting the processes takes longer than it saves."""
MAX_PROCESSES = 8


def runs_in_parallel(outcomes: int) -> bool:
    """Return whether work on so many outcomes is shared with worker processes.

    They are forked, so that they share the recording. That is safe only on Linux, and with no
    other thread, which might hold a lock. A worker, ours or a user's, starts no further workers.
    """
    if outcomes < MIN_OUTCOMES or sys.platform != "linux" or threading.active_count() > 1:
        return False
    from multiprocessing import parent_process

    return _core_count() > 1 and parent_process() is None


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job], outcomes: int) -> list[Result]:
    """Return `work`'s result for each job, in order, or raise the first job's error.

    This process does each job that no worker finished, whether the job raised an error or the
    worker was killed. Results must be picklable, and whatever else `work` changes may be lost.
    """
    is_parallel = len(jobs) > 1 and runs_in_parallel(outcomes)
    finished = _results_from_workers(work, jobs) if is_parallel else {}
    return [finished[index] if index in finished else work(job) for index, job in enumerate(jobs)]


def _core_count() -> int:
    return len(os.sched_getaffinity(0))


def _results_from_workers(work: Callable[[Job], Result], jobs: Sequence[Job]) -> dict[int, Result]:
    """Return the results by their jobs' indexes. Stop early if a worker ends.

    Each worker has its own pipe. The standard library's pools share one, and wait for ever if a
    worker is killed while it writes a result.
    """
    from multiprocessing import get_context
    from multiprocessing.connection import wait

    context, waiting = get_context("fork"), list(reversed(range(len(jobs))))
    results: dict[int, Result] = {}
    with suppress(EOFError, OSError), ExitStack() as stack:
        pipes = []
        for _ in range(min(len(jobs), _core_count(), MAX_PROCESSES)):
            pipe, workers_end = context.Pipe()
            worker = context.Process(target=_do_jobs, args=(work, jobs, workers_end), daemon=True)
            with workers_end, _interrupts_delayed():
                worker.start()
                stack.callback(worker.join)
                stack.callback(worker.kill)
            pipes.append(stack.enter_context(pipe))
            pipe.send(waiting.pop())
        while len(results) < len(jobs):
            ready = wait(pipes)
            for pipe in (pipe for pipe in pipes if pipe in ready):
                index, result = pipe.recv()
                results[index] = result
                if waiting:
                    pipe.send(waiting.pop())
    return results


@contextmanager
def _interrupts_delayed() -> Iterator[None]:
    """Hold back Ctrl-C until the block ends. Python drops one that arrives during a fork."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _do_jobs(work: Callable[[Job], object], jobs: Sequence[Job], pipe: "Connection") -> None:
    """In a worker, answer each job's index with its result, until a job raises an error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and ends the workers.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(Exception):  # The parent repeats the job, and so raises the error itself.
        while True:
            index = pipe.recv()
            pipe.send((index, work(jobs[index])))


def _exit_with_parent() -> None:
    """End this worker when its parent is killed, since it would go on holding the study's lock."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
