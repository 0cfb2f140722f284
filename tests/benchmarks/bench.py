"""What the benchmarks share: a stand-in server, the last release, and the inputs that are kept."""

import re
import shutil
import statistics
import subprocess
import sys
import time
from functools import cached_property

from tests.benchmarks.measure import Usage, measure, ours
from tests.benchmarks.studies import write_questions
from tests.standin import StandIn
from tests.writing import ROOT, write_toml

BEFORE = "b76d776"
ITEMS = 1273
TOOLKIT = ours("toolkit")


class Bench:
    def __init__(self, folder):
        self.environments, self.work = folder / "environments", folder / "work"
        self._inputs = folder / f"inputs-{BEFORE}"
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir(parents=True)
        self.task = write_questions(self.work / "questions.jsonl", ITEMS)
        self.delay_s, self.arrivals, self.rows = 0, [], []
        self.server = StandIn(self.respond, keep_calls=False)

    def respond(self, call):
        """The same letter for every harness, in the form that each asks for."""
        self.arrivals.append(time.perf_counter())
        number = re.search(rb"case (\d+)", call.raw)
        label = "ABCD"[int(number[1]) % 4] if number else "yes"
        if "messages" in call.body and "response_format" not in call.body:
            return call.says(f"ANSWER: {label}")
        return call.answer(label).after(self.delay_s)

    def folder(self, name):
        (self.work / name).mkdir()
        return self.work / name

    def report(self, work, value, goal=None, *, at_least=False):
        bound = met = ""
        if goal is not None:
            bound = f"{'at least' if at_least else 'at most'} {goal:.4g}"
            met = "yes" if (value >= goal if at_least else value <= goal) else "no"
        self.rows.append(f"| {work} | {value:.3g} | {bound} | {met} |")
        print(self.rows[-1], file=sys.stderr)

    def one_model(self, name, service, **task):
        url = f"{self.server.url}/v1/{'chat/completions' if service == 'chat' else service}"
        model = {"name": "m", "service": service, "model": "m", "url": url}
        return write_toml(
            self.work / f"{name}.toml", {"tasks": [self.task | task], "models": [model]}
        )

    def kept(self, name, make):
        """Return a folder that `make` filled, in this run or an earlier one.

        Only the last release may record in it, so that no change of ours makes it stale.
        """
        folder = self._inputs / name
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            (folder / "ready").touch()
        return folder

    @cached_property
    def before(self):
        """The environment in which a command runs as the last release."""

        def unpack(folder):
            archive = subprocess.check_output(["git", "archive", BEFORE], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
            subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)

        return {"PYTHONPATH": str(self.kept("release", unpack))}

    def released_study(self, name, items=None):
        """Return a project in which the last release recorded a shipped study."""

        def record(folder):
            tasks = {"tasks": [write_questions(folder / "q.jsonl", items)]} if items else {}
            script = (
                "import pathlib, tests.benchmarks.studies as s\n"
                f"toml = s.pointed_at({self.server.url!r}, {name!r}, pathlib.Path(), **{tasks!r})\n"
                "s.fabricate(toml)"
            )
            measure([sys.executable, "-c", script], folder, env=self.before)
            measure([TOOLKIT, "record", f"{name}.toml"], folder, env=self.before)

        return self.kept(f"{name}-{items or 'all'}", record)

    def beside_before(self, command, folder, *, times=1, prepare=lambda: None, **options):
        """Run a command as it is now and as it was, in turns. Return our usage and the ratios."""
        pairs = []
        for _ in range(times):
            prepare()
            then = measure(command, folder, env=self.before, **options)
            prepare()
            pairs.append((measure(command, folder, **options), then))
        ratios = [[ours / theirs for ours, theirs in zip(*pair)] for pair in pairs]
        return _medians(now for now, _ in pairs), _medians(ratios)


def _medians(usages):
    return Usage(*map(statistics.median, zip(*usages)))
