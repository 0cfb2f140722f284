"""A program that was written against a release keeps working."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
# The script's server queues five connections. On a busy machine the kernel would drop the rest,
# and the recorder would rightly send controls, which the script counts as requests.
WITH_A_LONG_QUEUE = """
import runpy, socketserver, sys
socketserver.TCPServer.request_queue_size = 128
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def only_what_it_had(now, then):
    """A later release may add keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: only_what_it_had(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(only_what_it_had, now, then))
    return now


def test_a_script_with_every_flag_and_public_name_gives_the_same_results():
    then = json.loads((HERE / "first_release.json").read_text())
    command = [sys.executable, "-c", WITH_A_LONG_QUEUE, HERE / "script.py"]
    now = json.loads(subprocess.check_output(command))
    assert only_what_it_had(now, then) == then
