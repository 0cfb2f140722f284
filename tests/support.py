"""Small studies for tests, and running the command line on them."""

import base64
import json
import os
import re
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.writing import ROOT, write_csv, write_toml
from toolkit import Unfinished
from toolkit.cli.main import cli
from toolkit.local.catalogue import load_decider, resolve_local
from toolkit.study.schema import Model

SHARED = Path(os.environ.get("TOOLKIT_SHARED", ROOT.parent / "shared"))
LABELS = "ABCD"


def shared(path):
    """Outside data, which is not ours to commit."""
    if not SHARED.exists():
        pytest.skip(f"the outside data {path} is absent; set TOOLKIT_SHARED to its folder")
    # With the folder there, a skip would hide a test that has stopped running.
    assert (SHARED / path).exists(), f"{SHARED} lacks {path}"
    return SHARED / path


def load_or_skip(name):
    try:
        return load_decider(resolve_local(Model(name="m", service="local", model=name), ""))
    except Unfinished as error:
        pytest.skip(f"{name} can't be loaded: {error}")


def gold(number):
    return LABELS[number % 4]


def wrong(number):
    return LABELS[(number + 1) % 4]


def right(call, **more):
    return call.answer(gold(call.number), **more)


def cases(count):
    return [{"id": f"q{n}", "text": f"case {n} here", "label": gold(n)} for n in range(count)]


def run(*args, code=0):
    result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code in (code if isinstance(code, tuple) else (code,)), result.output
    return result


def figures(text):
    """The numbers in a sentence, whatever its words."""
    return " ".join(re.findall(r"(?<![\w.])\d+(?:[.,/]\d+)*%?", text))


def spawn(*args, **options):
    command = [sys.executable, "-m", "toolkit", *map(str, args)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def everything_in(folder):
    return {path: path.read_bytes() for path in sorted(Path(folder).rglob("*")) if path.is_file()}


def published_in(*folders):
    """Every byte of a site, with the explorer's compressed data unpacked."""
    files = b"".join(data for folder in folders for data in everything_in(folder).values())
    packed = re.findall(rb'toolkitLoaded\("\w+","(.*?)"', files)
    return files + b"".join(zlib.decompress(base64.b64decode(one)) for one in packed)


class Lab:
    """One study, named s, in the working folder, against the stand-in."""

    path = Path("s.toml")
    v1 = Path("cassettes/s/v1")

    def __init__(self, server):
        self.server = server

    def model(self, name="m", service="systemone", **keys):
        path = "chat/completions" if "chat" in service else "systemone"
        return {
            "name": name,
            "service": service,
            "model": name,
            "url": f"{self.server.url}/v1/{path}",
        } | keys

    def write(self, items=4, models=None, task=None, record=None, **study):
        write_csv("items.csv", cases(items) if isinstance(items, int) else items)
        base = {"name": "t", "file": "items.csv", "question": "Which?", "options": list(LABELS)}
        task = {key: value for key, value in (base | (task or {})).items() if value is not None}
        record = {"backoff_s": 0.001} | (record or {})
        write_toml(
            self.path,
            {"tasks": [task], "models": models or [self.model()], "record": record} | study,
        )
        return self

    def record(self, *flags, code=0):
        return run("record", self.path, *flags, code=code)

    def replay(self, recording="cassettes/s", code=0):
        return json.loads(run("replay", recording, "--json", code=code).stdout)

    def table(self, name, code=0):
        return self.replay(code=code)["tables"][name]

    def result(self, code=0):
        [row] = self.table("results", code)
        return row

    def warnings(self):
        return [row["kind"] for row in self.table("warnings")]

    def lines(self, model="m", kind="exchange"):
        lines = (self.v1 / f"{model}.run1.jsonl").read_bytes().splitlines()
        return [record for record in map(json.loads, lines) if record["kind"] == kind]

    def asked_by(self, *flags, code=0):
        """The calls that one more `record` makes."""
        before = len(self.server.calls)
        self.last = self.record(*flags, code=code)
        return self.server.calls[before:]
