"""Running a page's commands as they are written, and holding their output against the page."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support import run
from tests.writing import ROOT


def blocks(page, language):
    return re.findall(
        rf"```(?:{language})\n(.*?)```", (ROOT / "site" / page).read_text(), re.DOTALL
    )


def _expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


def follow(block, monkeypatch):
    """A block is all commands, or else commands after `$ ` with the opening of what they print."""
    block = block.replace("\\\n", " ")
    is_console = block.startswith("$ ")
    for step in re.split(r"(?m)^\$ ", block)[1:] if is_console else block.splitlines():
        command, _, shown = step.partition("\n")
        program, *words = shlex.split(command)
        args = [one for word in words for one in _expanded(word)]
        if program == "cd":
            monkeypatch.chdir(args[0])
        elif program == "toolkit":
            printed = run(*args, code=int("FAIL" in shown)).stdout
            pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
            assert re.match(".*".join(pieces), " ".join(printed.split())), printed
        else:
            subprocess.run([sys.executable, "-m", program, *args], check=True)
