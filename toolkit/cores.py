"""Spreading the work on a large recording over the machine's cores."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

FEWEST_OUTCOMES = 20_000
"""With fewer, starting the processes takes longer than it saves."""
MOST_PROCESSES = 8

_jobs: list[Callable[[], Any]] = []
"""Only in a worker, which inherits them and so needs no pickle."""


def can_spread(outcomes: int) -> bool:
    """Return whether work on so many outcomes goes to other processes.

    They are forked, so that they share the recording. That is safe only on Linux, and with no
    other thread, which might hold a lock. A worker, ours or a user's, starts none of its own.
    """
    if outcomes < FEWEST_OUTCOMES or sys.platform != "linux" or threading.active_count() > 1:
        return False
    from multiprocessing import parent_process

    return _cores() > 1 and parent_process() is None


def spread(work: Callable[[T], R], jobs: Sequence[T], outcomes: int) -> list[R]:
    """Return `work`'s result for each job, in order, or raise the first job's error.

    Results must be picklable, and whatever else `work` changes may be lost.
    """
    if len(jobs) < 2 or not can_spread(outcomes):
        return list(map(work, jobs))
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    processes = min(len(jobs), _cores(), MOST_PROCESSES)
    with ProcessPoolExecutor(processes, get_context("fork"), _start, (work, jobs)) as pool:
        return list(pool.map(_do, range(len(jobs))))


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _start(work: Callable[[T], R], jobs: Sequence[T]) -> None:
    _jobs.extend(partial(work, job) for job in jobs)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent says that it was interrupted.
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _do(number: int) -> Any:
    return _jobs[number]()


def _end_with_the_parent() -> None:
    """Otherwise a killed command would leave workers behind, which hold the study's lock."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
