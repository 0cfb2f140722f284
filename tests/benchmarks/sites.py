"""Building the site, and the work that grows with versions and models."""

import shutil

from tests.benchmarks.bench import ITEMS, TOOLKIT
from tests.benchmarks.measure import measure, ours
from tests.benchmarks.studies import fabricate, write_questions
from tests.writing import write_toml

BUILD = [ours("mkdocs"), "build", "--strict", "--quiet"]


def cold(folder, **options):
    shutil.rmtree(folder / ".cache", ignore_errors=True)
    return measure(BUILD, folder, **options)


def medqa(bench):
    """Each release builds a project of its own, from one recording."""
    recorded, used = bench.released_study("medqa", ITEMS), []
    for name, env in (("before", bench.before), ("now", None)):
        folder = bench.folder(f"site-{name}")
        shutil.copytree(recorded / "cassettes", folder / "cassettes")
        measure([TOOLKIT, "init", "."], folder, env=env)
        used.append((cold(folder, env=env).cpu_s, measure(BUILD, folder, env=env, times=3).cpu_s))
    (cold_then, again_then), (cold_now, again_now) = used
    replay_s = measure([TOOLKIT, "replay"], folder).cpu_s
    bench.report("Build MedQA's site from nothing: CPU over before", cold_now / cold_then, 1)
    bench.report("The same, over replaying it", cold_now / replay_s, 10)
    bench.report("Build it again, unchanged: CPU over before", again_now / again_then, 0.35)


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
