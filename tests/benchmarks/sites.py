"""Building the site, and the work that grows with versions and models."""

import os
import shutil
import socket
import statistics
import subprocess
import time

import httpx

from tests.benchmarks.measure import measure, ours
from tests.benchmarks.studies import fabricate, write_questions
from tests.writing import ROOT, write_toml

TOOLKIT, MKDOCS = ours("toolkit"), ours("mkdocs")
BUILD = [MKDOCS, "build", "--strict", "--quiet"]


def cold(folder, **options):
    shutil.rmtree(folder / ".cache", ignore_errors=True)
    return measure(BUILD, folder, **options)


def bytes_of(folder):
    return sum(path.stat().st_size for path in (folder / "build/site").rglob("*") if path.is_file())


def first_page_s(folder, env=None):
    shutil.rmtree(folder / ".cache", ignore_errors=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command, started = [MKDOCS, "serve", "-q", "-a", address], time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=os.environ | (env or {})) as server:
        try:
            while server.poll() is None:
                try:
                    httpx.get(f"http://{address}/", timeout=600, trust_env=False).raise_for_status()
                    return time.perf_counter() - started
                except httpx.ConnectError:
                    time.sleep(0.1)
        finally:
            server.terminate()
    raise SystemExit(f"mkdocs serve failed in {folder}")


def against_first_release(bench):
    """Both releases work on recordings that the first one made."""
    before, empty = bench.first_release, bench.folder("no-studies")
    measure([TOOLKIT, "init", "."], empty)
    manual_s = measure(BUILD, empty, times=3).cpu_s
    example = bench.folder("example")
    shutil.copytree(ROOT / "tests/recordings/format-1/example", example / "cassettes/example")
    folders = {"the first example": example, "MedQA": bench.first_recorded("medqa")}
    folders["context rot"] = bench.first_recorded("context-rot")
    for name, folder in folders.items():
        measure([TOOLKIT, "init", "."], folder)
        pairs = [
            (measure([TOOLKIT, "replay"], folder), measure([TOOLKIT, "replay"], folder, env=before))
            for _ in range(3)
        ]
        replay_s = statistics.median(now.cpu_s for now, _ in pairs)
        old, old_bytes = cold(folder, env=before), bytes_of(folder)
        bench.report(f"Cold build of {name}: CPU over before", cold(folder).cpu_s / old.cpu_s, 0.5)
        again_s = measure(BUILD, folder, times=3).cpu_s
        bench.report(
            "The same again: CPU over two replays and a site with no study",
            again_s / (2 * replay_s + manual_s),
            1,
        )
        if folder == example:
            waits = first_page_s(folder) / first_page_s(folder, before)
            bench.report("`mkdocs serve`, cold: time to the first page over before", waits, 1 / 3)
            continue
        bench.report("Its site: bytes over before", bytes_of(folder) / old_bytes, 0.5)
        ratio = statistics.median(now.cpu_s / then.cpu_s for now, then in pairs)
        bench.report(f"Replay {name}: CPU over before", ratio, 1)
        bench.report("The same: peak MiB", pairs[0][0].peak_mib, 300)


def _study(bench, folder, items, models, **task):
    url = f"{bench.server.url}/v1/systemone"
    roster = [
        {"name": f"m{n}", "service": "systemone", "model": f"m{n}", "url": url}
        for n in range(models)
    ]
    tasks = [write_questions(folder / "q.jsonl", items) | task]
    return write_toml(folder / "s.toml", {"tasks": tasks, "models": roster})


def _recorded(bench, name, items, models, **task):
    folder = bench.folder(name)
    fabricate(study := _study(bench, folder, items, models, **task))
    measure([TOOLKIT, "record", study], folder)
    measure([TOOLKIT, "init", "."], folder)
    return folder


def many_versions(bench):
    """Each version rewords the question, so that every earlier one is searched in vain."""
    folder = _recorded(bench, "versions", 200, 2)
    one_s = cold(folder).cpu_s

    def record(number):
        study = _study(bench, folder, 200, 2, question=f"Which, {number}?")
        return measure([TOOLKIT, "record", study], folder).cpu_s

    second_s, *_ = (record(number) for number in range(2, 31))
    bench.report("30 versions of 200 items, cold: CPU over one's", cold(folder).cpu_s / one_s, 5)
    bench.report("Recording the 31st: CPU over the 2nd's", record(31) / second_s, 2)
    bench.report("Building again: CPU over one version's", measure(BUILD, folder).cpu_s / one_s, 2)


def many_models(bench):
    few, many = (cold(_recorded(bench, f"models-{n}", 200, n)) for n in (10, 100))
    bench.report("100 models of 200 items: CPU to build over 10's", many.cpu_s / few.cpu_s, 5)
    bench.report("The same: peak MiB", many.peak_mib, 500)


def large_diff(bench):
    old, new = (_recorded(bench, f"diff-{side}", 20_000, 1, question=side) for side in "ab")
    replay = measure([TOOLKIT, "replay"], new, times=3)
    diff = measure([TOOLKIT, "diff", old / "cassettes/s", "s"], new, times=3, codes=(0, 1))
    bench.report("`diff` of 20,000 items: CPU over one replay's", diff.cpu_s / replay.cpu_s, 2.5)
