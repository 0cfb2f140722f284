"""Worker processes give what one process gives, and none is left behind."""

import subprocess
import sys

import pytest

from tests.writing import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")

# Each script runs in a new process, since the suite has threads and so would never fork.
PRELUDE = """
import os, sys, time
from pathlib import Path
from toolkit import cores
cores._core_count = lambda: 2
"""


def python(script, *args):
    command = [sys.executable, "-c", PRELUDE + script, *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_workers_give_the_same_outcomes_and_figures_also_from_an_archive():
    script = """
from toolkit.cassette.archive import zipped
from toolkit.replayer.replayed import replay_recording
folder = Path(sys.argv[1])
files = (path for path in folder.rglob("*") if path.is_file())
Path("s.zip").write_bytes(zipped((f"v1/{p.relative_to(folder)}", p.read_bytes()) for p in files))
alone, forks = replay_recording(folder), []
cores.MIN_OUTCOMES = 1
os.register_at_fork(before=lambda: forks.append(1))
shared = replay_recording(Path("s.zip/v1"))
print(len(forks), shared.grid.runs == alone.grid.runs, shared.folder.hashes == alone.folder.hashes)
print(repr(shared.tables.as_dicts()) == repr(alone.tables.as_dicts()))
"""
    with python(script, ROOT / "tests/recordings/format-1/simulated/v1") as process:
        assert process.stdout.read().split() == ["8", "True", "True", "True"]


def test_the_first_error_is_raised_and_a_killed_parent_leaves_no_worker():
    script = """
try:
    cores.parallel_map(int, ["1", "first", "second"], cores.MIN_OUTCOMES)
except ValueError as error:
    print(error, flush=True)
cores.parallel_map(lambda _: (os.write(1, b"busy\\n"), time.sleep(60)), [1, 2], cores.MIN_OUTCOMES)
"""
    with python(script) as process:
        assert "first" in process.stdout.readline()
        assert [process.stdout.readline() for _ in range(2)] == ["busy\n"] * 2
        process.kill()
        assert process.communicate(timeout=30)[0] == ""  # The pipe ends with the last worker.


def test_the_jobs_of_a_worker_that_is_killed_while_it_sends_a_result_are_still_done():
    script = """
from multiprocessing.connection import Connection
parent = os.getpid()
def send_half(self, data):
    os.write(self.fileno(), data[:50])
    os.kill(os.getpid(), 9)
def work(number):
    if number == 2 and os.getpid() != parent:
        Connection._send = send_half
    return str(number) * 100
print(*(text[0] for text in cores.parallel_map(work, range(5), cores.MIN_OUTCOMES)))
"""
    with python(script) as process:
        assert process.communicate(timeout=30)[0] == "0 1 2 3 4\n"


def test_an_interrupt_ends_the_busy_workers_at_once():
    script = """
import multiprocessing, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def work(number):
    if number:
        os.kill(os.getppid(), signal.SIGINT)
    time.sleep(60)
try:
    cores.parallel_map(work, [0, 1], cores.MIN_OUTCOMES)
except KeyboardInterrupt:
    print(multiprocessing.active_children())
"""
    with python(script) as process:
        assert process.communicate(timeout=30)[0] == "[]\n"


def test_an_interrupt_that_arrives_during_a_fork_is_not_lost():
    script = """
import multiprocessing, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try:
    print(cores.parallel_map(abs, [0, 1], cores.MIN_OUTCOMES))
except KeyboardInterrupt:
    print(multiprocessing.active_children())
"""
    with python(script) as process:
        assert process.communicate(timeout=30)[0] == "[]\n"
