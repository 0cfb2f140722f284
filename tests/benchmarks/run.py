"""`make bench`: us and the peers in one run, on the same work, against a loopback stand-in."""

import hashlib
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import time
from datetime import datetime
from functools import cached_property
from pathlib import Path

import httpx
import msgspec
import vcr

import toolkit
from tests.benchmarks import peers, sites, traffic
from tests.benchmarks.measure import cpu_of, measure, ours
from tests.benchmarks.proxy import proxy_medians
from tests.benchmarks.studies import fabricate, pointed_at, write_questions
from tests.standin import StandIn
from tests.writing import ROOT, write_toml

ITEMS = 1273
FIRST_RELEASE = "ffc17d1"
TOOLKIT = ours("toolkit")


class Bench:
    def __init__(self, folder):
        self.environments, self.work = folder / "environments", folder / "work"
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

    def report(self, work, value, goal, *, at_least=False):
        met = value >= goal if at_least else value <= goal
        bound = f"{'at least' if at_least else 'at most'} {goal:.4g}"
        self.rows.append(f"| {work} | {value:.3g} | {bound} | {'yes' if met else 'no'} |")
        print(self.rows[-1], file=sys.stderr)

    def one_model(self, name, service, **task):
        url = f"{self.server.url}/v1/{'chat/completions' if service == 'chat' else service}"
        model = {"name": "m", "service": service, "model": "m", "url": url}
        return write_toml(
            self.work / f"{name}.toml", {"tasks": [self.task | task], "models": [model]}
        )

    def one_run(self):
        url = self.server.url
        self.arrivals.clear()
        inspect = peers.run_inspect(
            peers.install("inspect", self.environments), self.folder("inspect"), url
        )
        lm_eval = peers.run_lm_eval(
            peers.install("lm-eval", self.environments), self.folder("lm-eval"), url
        )
        study = self.one_model("one", "chat")
        live = measure([TOOLKIT, "record", study, "--new", "--concurrency", 16], self.work, times=3)
        replay = measure([TOOLKIT, "replay", "one"], self.work, times=5)
        usage = measure([TOOLKIT, "--help"], self.work, times=5)
        accuracy = toolkit.replay(self.work / "cassettes/one").tables["results"][0]["accuracy"]
        if (
            len(self.arrivals) != 5 * ITEMS
            or len({round(a, 6) for a in (accuracy, inspect.accuracy, lm_eval.accuracy)}) > 1
        ):
            raise SystemExit("The three harnesses did not do the same work.")

        self.report(
            "Record 1,273 items: CPU over lm-eval's", live.cpu_s / lm_eval.live.cpu_s, 1 / 5
        )
        self.report("The same, over Inspect's", live.cpu_s / inspect.live.cpu_s, 1 / 10)
        quicker = min(inspect.rescore.cpu_s, lm_eval.rescore.cpu_s)
        self.report(
            "Replay them: CPU over the quicker peer's rescoring", replay.cpu_s / quicker, 1 / 12
        )
        self.report("`--help`: CPU over lm-eval's", usage.cpu_s / lm_eval.help.cpu_s, 1 / 2)
        return inspect.rescore.cpu_s

    def fixture(self):
        recording, stock = self.work / "cassettes/one", self.work / "stock.yaml"
        measure([TOOLKIT, "export", recording, "--format", "vcr", "--out", stock], self.work)
        lines = map(json.loads, (recording / "v3/m.run1.jsonl").read_bytes().splitlines()[1:])
        calls = [(line["url"], line["request"]) for line in lines]

        def play(cassette):
            with cassette, httpx.Client(headers={"Content-Type": "application/json"}) as client:
                for url, body in calls:
                    client.post(url, content=body).raise_for_status()

        theirs = vcr.use_cassette(
            str(stock), record_mode="none", match_on=["method", "uri", "body"]
        )
        ratio = cpu_of(lambda: play(toolkit.use_cassette(recording))) / cpu_of(lambda: play(theirs))
        self.report("Play 1,273 requests as a fixture: CPU over stock vcrpy's", ratio, 1 / 20)

    def latency(self):
        def timings(name, concurrency, **task):
            study = self.one_model(name, "systemone", **task)
            measure([TOOLKIT, "record", study, "--concurrency", concurrency], self.work)
            return toolkit.replay(self.work / "cassettes" / name).tables["results"][0]

        self.delay_s = 0.2
        lone, busy = timings("lone", 1, size=40), timings("busy", 64)
        self.delay_s = 0
        lines = list(
            map(
                json.loads,
                (self.work / "cassettes/busy/v1/m.run1.jsonl").read_bytes().splitlines()[1:],
            )
        )
        starts = [datetime.fromisoformat(line["started"]).timestamp() for line in lines]
        span_s = max(s + line["duration_us"] / 1e6 for s, line in zip(starts, lines)) - min(starts)
        for name, goal in (("median", 1.03), ("p95", 1.1)):
            ratio = busy[f"latency_{name}_s"] / lone["latency_median_s"]
            self.report(
                f"64 at a time, 200 ms server: {name} latency over a lone request's", ratio, goal
            )
        self.report(
            "The same: throughput over the ideal", ITEMS / span_s / (64 / 0.2), 0.9, at_least=True
        )

    def full_study(self, name, items=None, times=3):
        """Returns its folder, a replay's usage, and the seconds that resuming took to ask."""
        folder = self.folder(f"{name}-{items or 'all'}")
        tasks = {"tasks": [write_questions(folder / "q.jsonl", items)]} if items else {}
        study = pointed_at(self.server.url, name, folder, **tasks)
        fabricate(study)
        started = time.perf_counter()
        measure([TOOLKIT, "record", study], folder)
        first_request_s = self.arrivals[-1] - started
        return folder, measure([TOOLKIT, "replay"], folder, times=times), first_request_s

    def archive(self, folder):
        empty = self.folder("archive")
        export = ["export", "medqa", "--format", "archive", "--out", empty.resolve() / "medqa.zip"]
        measure([TOOLKIT, *export], folder)
        unpacked = measure([TOOLKIT, "replay", "medqa"], folder, times=3)
        zipped = measure([TOOLKIT, "replay", "medqa.zip"], empty, times=3)
        self.report(
            "Replay its archive: CPU over the folder's", zipped.cpu_s / unpacked.cpu_s, 1.25
        )
        self.report("The same, for peak memory", zipped.peak_mib / unpacked.peak_mib, 1.25)

    def medqa(self, inspect_cpu_s):
        folder, replay, first_request_s = self.full_study("medqa", ITEMS)
        floor_s = statistics.median(cpu_of(lambda: decode_and_hash(folder)) for _ in range(3))
        print(f"  floor: {floor_s:.2f} CPU s", file=sys.stderr)
        self.report(
            "Replay MedQA, 68,742 outcomes: CPU over Inspect's for 1,273",
            replay.cpu_s / inspect_cpu_s,
            1,
        )
        self.report("The same, over decoding and hashing its lines", replay.cpu_s / floor_s, 8)
        self.report("The same: peak MiB", replay.peak_mib, 300)
        self.archive(folder)
        self.report(
            "Resume MedQA: time to the first request over a replay's",
            first_request_s / replay.wall_s,
            2,
        )
        measure([TOOLKIT, "init", "."], folder)
        site = measure([ours("mkdocs"), "build", "--strict"], folder)
        self.report("Build the MedQA site: CPU over its replay's", site.cpu_s / replay.cpu_s, 10)

        folder, tenfold, _ = self.full_study("medqa", 10 * ITEMS, times=1)
        shutil.rmtree(folder)
        self.report("Ten times the items: CPU over MedQA's", tenfold.cpu_s / replay.cpu_s, 12)
        self.report("The same: peak MiB", tenfold.peak_mib, 1024)

    @cached_property
    def first_release(self):
        """The environment in which a command runs as the first release."""
        source = self.folder("first-release")
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        return {"PYTHONPATH": str(source)}

    def first_recorded(self, name):
        folder = self.folder(f"first-{name}")
        tasks = {"tasks": [write_questions(folder / "q.jsonl", ITEMS)]} if name == "medqa" else {}
        script = (
            "import pathlib, tests.benchmarks.studies as s\n"
            f"s.fabricate(s.pointed_at({self.server.url!r}, {name!r}, pathlib.Path(), **{tasks!r}))"
        )
        measure([sys.executable, "-c", script], folder, env=self.first_release)
        measure([TOOLKIT, "record", f"{name}.toml"], folder, env=self.first_release)
        return folder

    def context_rot(self, inspect_cpu_s):
        try:
            _, replay, _ = self.full_study("context-rot")
        except toolkit.BadInput as error:
            self.rows.append(f"| Context rot was not measured: {error} | | | no |")
            return
        self.report(
            "Replay context rot: CPU over Inspect's for 1,273", replay.cpu_s / inspect_cpu_s, 1
        )
        self.report("The same: peak MiB", replay.peak_mib, 300)


def decode_and_hash(folder):
    for path in folder.glob("cassettes/*/v1/*.run*.jsonl"):
        for line in path.read_bytes().splitlines():
            msgspec.json.decode(line)
            hashlib.sha256(line).digest()


def against_peers(bench):
    inspect_cpu_s = bench.one_run()
    bench.medqa(inspect_cpu_s)
    bench.context_rot(inspect_cpu_s)
    bench.fixture()


def through_the_proxy(bench):
    direct_s, proxied_s = proxy_medians()
    work = "The proxy, 64 at a time, 200 ms server: median latency over a direct call's"
    bench.report(work, proxied_s / direct_s, 1.05)


PARTS = {
    "peers": against_peers,
    "latency": Bench.latency,
    "proxy": through_the_proxy,
    "sites": sites.against_first_release,
    "versions": sites.many_versions,
    "models": sites.many_models,
    "diff": sites.large_diff,
    "traffic": traffic.large_log,
}


def main(folder, *parts):
    bench = Bench(Path(folder).resolve())
    for part in parts or PARTS:
        PARTS[part](bench)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Before is commit {FIRST_RELEASE}.\n")
    print("| Work | Measured | Goal | Met |", "|---|---:|---|---|", *bench.rows, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
