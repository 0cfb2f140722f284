"""`make bench`: us, the peers and the last release in one run, on the same work."""

import os
import platform
import sys
import time
from pathlib import Path

from tests.benchmarks import large, proxy, recording, replays, sites, traffic
from tests.benchmarks.bench import BEFORE, Bench

PARTS = {
    "record": recording.against_before,
    "lm-eval": recording.against_lm_eval,
    "inspect": recording.against_inspect,
    "fixture": recording.fixture,
    "latency": recording.latency,
    "proxy": proxy.against_direct_calls,
    "medqa": replays.medqa,
    "archive": replays.archive,
    "resume": replays.resume,
    "rot": replays.context_rot,
    "tenfold": replays.tenfold,
    "advice": large.advice,
    "import": large.importing,
    "million": large.million,
    "site": sites.medqa,
    "versions": sites.many_versions,
    "models": sites.many_models,
    "diff": sites.large_diff,
    "traffic": traffic.large_log,
}


def main(folder, *parts):
    if unknown := [part for part in parts if part not in PARTS]:
        raise SystemExit(f"There is no part {unknown[0]!r}. Choose from: {' '.join(PARTS)}")
    bench, failed = Bench(Path(folder).resolve()), False
    for part in parts or PARTS:
        started = time.perf_counter()
        try:
            PARTS[part](bench)
        except SystemExit as error:  # The other parts take too long to be lost with it.
            bench.rows.append(f"| `{part}` was not measured: {error} | | | no |")
            failed = True
        print(f"{part} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Before is commit {BEFORE}.\n")
    print("| Work | Measured | Goal | Met |", "|---|---:|---|---|", *bench.rows, sep="\n")
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
