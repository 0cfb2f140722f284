"""Running a command and reading what it used."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process starts and measures it.
_LAUNCHER = """
import os, subprocess, sys, time
log = open("output.log", "ab")
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
_, status, usage = os.wait4(child.pid, 0)
peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, peak_mib)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Usage(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mib: float


def ours(command):
    return str(Path(sys.executable).with_name(command))


def measure(command, folder, *, times=1, env=None, codes=(0,)):
    """The run with the median CPU time."""
    runs = []
    for _ in range(times):
        launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, cwd=folder, env=os.environ | (env or {}), capture_output=True)
        if done.returncode not in codes:
            raise SystemExit(f"{command} failed. See {folder}/output.log")
        runs.append(Usage(*map(float, done.stdout.split())))
    usage = sorted(runs)[times // 2]
    name = " ".join(Path(str(word)).name for word in command[:3])[:60]
    print(f"  {name}: {usage.cpu_s:.2f} CPU s, {usage.peak_mib:.0f} MiB", file=sys.stderr)
    return usage


def cpu_of(function):
    started = time.process_time()
    function()
    return time.process_time() - started
