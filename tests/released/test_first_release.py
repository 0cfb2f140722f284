"""A program that was written against a release keeps working."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def only_what_it_had(now, then):
    """A later release may add keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: only_what_it_had(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(only_what_it_had, now, then))
    return now


def test_a_script_with_every_flag_and_public_name_gives_the_same_results():
    then = json.loads((HERE / "first_release.json").read_text())
    now = json.loads(subprocess.check_output([sys.executable, HERE / "script.py"]))
    assert only_what_it_had(now, then) == then
