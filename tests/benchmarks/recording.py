"""Recording one model, beside the peers and the last release, and what is played back from it."""

import json
import shutil
from datetime import datetime
from functools import cache

import httpx
import vcr

import toolkit
from tests.benchmarks import peers
from tests.benchmarks.bench import ITEMS, TOOLKIT
from tests.benchmarks.measure import cpu_of, measure
from tests.benchmarks.replays import replayed


def _exchanges(path):
    return list(map(json.loads, path.read_bytes().splitlines()[1:]))


@cache
def _recorded(bench):
    study = bench.one_model("one", "chat")
    return measure([TOOLKIT, "record", study, "--new", "--concurrency", 16], bench.work, times=3)


@cache
def _peer(bench, name):
    program, folder = peers.install(name, bench.environments), bench.folder(name)
    bench.arrivals.clear()
    peer = peers.RUNS[name](program, folder, bench.server.url)
    sent, _ = len(bench.arrivals), _recorded(bench)
    accuracy = toolkit.replay(bench.work / "cassettes/one").tables["results"][0]["accuracy"]
    if sent != ITEMS or round(accuracy, 6) != round(peer.accuracy, 6):
        raise SystemExit(f"toolkit and {name} did not do the same work.")
    return peer


def against_before(bench):
    command = [TOOLKIT, "record", bench.one_model("again", "chat"), "--concurrency", 16]
    cassettes = bench.work / "again"
    _, ratio = bench.beside_before(
        [*command, "--cassettes", cassettes],
        bench.work,
        times=3,
        prepare=lambda: shutil.rmtree(cassettes, ignore_errors=True),
    )
    bench.report("Record 1,273 items: CPU over before", ratio.cpu_s)


def against_lm_eval(bench):
    peer, usage = _peer(bench, "lm-eval"), measure([TOOLKIT, "--help"], bench.work, times=5)
    ratio = _recorded(bench).cpu_s / peer.live.cpu_s
    bench.report("Record 1,273 items: CPU over lm-eval's", ratio, 0.12)
    bench.report("`--help`: CPU over lm-eval's", usage.cpu_s / peer.help.cpu_s, 1 / 2)


def against_inspect(bench):
    peer = _peer(bench, "inspect")
    ratio = _recorded(bench).cpu_s / peer.live.cpu_s
    bench.report("Record 1,273 items: CPU over Inspect's", ratio, 1 / 10)
    quicker = min(peer.rescore.cpu_s, _peer(bench, "lm-eval").rescore.cpu_s)
    ratio = measure([TOOLKIT, "replay", "one"], bench.work, times=5).cpu_s / quicker
    bench.report("Replay them: CPU over the quicker peer's rescoring", ratio, 1 / 12)
    for title, study in {"MedQA": ("medqa", ITEMS), "context rot": ("context-rot",)}.items():
        ratio = replayed(bench, *study).cpu_s / peer.rescore.cpu_s
        bench.report(f"Replay {title}: CPU over Inspect's rescoring of 1,273", ratio, 1)


def fixture(bench):
    _recorded(bench)
    recording, stock = bench.work / "cassettes/one", bench.work / "stock.yaml"
    measure([TOOLKIT, "export", recording, "--format", "vcr", "--out", stock], bench.work)
    calls = [(line["url"], line["request"]) for line in _exchanges(recording / "v3/m.run1.jsonl")]

    def play(cassette):
        with cassette, httpx.Client(headers={"Content-Type": "application/json"}) as client:
            for url, body in calls:
                client.post(url, content=body).raise_for_status()

    theirs = vcr.use_cassette(str(stock), record_mode="none", match_on=["method", "uri", "body"])
    ratio = cpu_of(lambda: play(toolkit.use_cassette(recording))) / cpu_of(lambda: play(theirs))
    bench.report("Play 1,273 requests as a fixture: CPU over stock vcrpy's", ratio, 1 / 20)


def latency(bench):
    def timings(name, concurrency, **task):
        study = bench.one_model(name, "systemone", **task)
        measure([TOOLKIT, "record", study, "--concurrency", concurrency], bench.work)
        return toolkit.replay(bench.work / "cassettes" / name).tables["results"][0]

    bench.delay_s = 0.2
    lone, busy = timings("lone", 1, size=40), timings("busy", 64)
    bench.delay_s = 0
    lines = _exchanges(bench.work / "cassettes/busy/v1/m.run1.jsonl")
    starts = [datetime.fromisoformat(line["started"]).timestamp() for line in lines]
    span_s = max(s + line["duration_us"] / 1e6 for s, line in zip(starts, lines)) - min(starts)
    for name, goal in (("median", 1.03), ("p95", 1.1)):
        ratio = busy[f"latency_{name}_s"] / lone["latency_median_s"]
        work = f"64 at a time, 200 ms server: {name} latency over a lone request's"
        bench.report(work, ratio, goal)
    ratio = ITEMS / span_s / (64 / 0.2)
    bench.report("The same: throughput over the ideal", ratio, 0.9, at_least=True)
