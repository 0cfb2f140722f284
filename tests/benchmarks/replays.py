"""Replaying the two shipped studies in full."""

import hashlib
import statistics
import sys
import time
from functools import cache

import msgspec

from tests.benchmarks.bench import ITEMS, TOOLKIT
from tests.benchmarks.measure import cpu_of, measure
from tests.benchmarks.studies import fabricate, pointed_at, write_questions

REPLAY = [TOOLKIT, "replay"]


def decode_and_hash(folder):
    for path in folder.glob("cassettes/*/v1/*.run*.jsonl"):
        for line in path.read_bytes().splitlines():
            msgspec.json.decode(line)
            hashlib.sha256(line).digest()


def hash_files(folder):
    for path in folder.glob("cassettes/*/v1/*.jsonl"):
        hashlib.sha256(path.read_bytes()).digest()


@cache
def replayed(bench, name, items=None):
    """Return what it takes to replay the last release's recording of a shipped study."""
    return measure(REPLAY, bench.released_study(name, items))


def medqa(bench):
    folder = bench.released_study("medqa", ITEMS)
    now, ratio = bench.beside_before(REPLAY, folder, times=3)
    floor_s = statistics.median(cpu_of(lambda: decode_and_hash(folder)) for _ in range(5))
    print(f"  floor: {floor_s:.2f} CPU s", file=sys.stderr)
    bench.report("Replay MedQA: CPU over decoding and hashing its lines", now.cpu_s / floor_s, 6)
    bench.report("The same: CPU over before", ratio.cpu_s)
    bench.report("The same: wall time over before", ratio.wall_s, 0.5)
    bench.report("The same: peak MiB of a process", now.peak_mib, 300)
    now, ratio = bench.beside_before([TOOLKIT, "show", "medqa", ITEMS // 2], folder, times=3)
    bench.report("`show` on MedQA: CPU over before", ratio.cpu_s, 0.15)
    hashing_s = statistics.median(cpu_of(lambda: hash_files(folder)) for _ in range(5))
    bench.report("The same, for only hashing its files", hashing_s / now.cpu_s * ratio.cpu_s)


def archive(bench):
    folder, empty = bench.released_study("medqa", ITEMS), bench.folder("archive")
    export = ["export", "medqa", "--format", "archive", "--out", empty / "medqa.zip"]
    measure([TOOLKIT, *export], folder)
    unpacked = measure(REPLAY, folder, times=3)
    zipped = measure([*REPLAY, "medqa.zip"], empty, times=3)
    bench.report(
        "Replay MedQA's archive: CPU over its folder's", zipped.cpu_s / unpacked.cpu_s, 1.25
    )
    bench.report("The same, for peak memory", zipped.peak_mib / unpacked.peak_mib, 1.25)


def resume(bench):
    folder = bench.folder("resume")
    tasks = [write_questions(folder / "q.jsonl", ITEMS)]
    fabricate(study := pointed_at(bench.server.url, "medqa", folder, tasks=tasks))
    started = time.perf_counter()
    measure([TOOLKIT, "record", study], folder)
    ratio = (bench.arrivals[-1] - started) / measure(REPLAY, folder).wall_s
    bench.report("Resume MedQA: time to the first request over a replay's", ratio, 2)


def context_rot(bench):
    bench.report("Replay context rot: peak MiB", replayed(bench, "context-rot").peak_mib, 300)


def tenfold(bench):
    once, ten = (replayed(bench, "medqa", items) for items in (ITEMS, 10 * ITEMS))
    bench.report("Replay MedQA with ten times the items: CPU over once", ten.cpu_s / once.cpu_s, 12)
    bench.report("The same: peak MiB", ten.peak_mib, 1024)
