"""How `init` and `record` grow with a log of traffic."""

import json

from tests.benchmarks.measure import measure, ours

SMALL, LARGE = 5_000, 50_000
TEAMS = ("billing", "delivery", "technical")
PROMPT = "Route the ticket to billing, delivery or technical. " * 10


def _write_log(path, calls):
    with path.open("w") as log:
        for n in range(calls):
            system = {"role": "system", "content": f"{PROMPT}\nCustomer {n // 4}"}
            ticket = {"role": "user", "content": f"Ticket {n}. " + "I was charged twice. " * 15}
            request = {"model": "m", "messages": [system, ticket], "user": f"u{n // 4}"}
            choice = {"finish_reason": "stop", "message": {"content": TEAMS[n % 3]}}
            reply = {"choices": [choice], "usage": {"prompt_tokens": 200, "completion_tokens": 1}}
            log.write(json.dumps({"request": request, "response": reply}) + "\n")


def large_log(bench):
    used = {}
    for calls in (SMALL, LARGE):
        (folder := bench.work / f"traffic-{calls}").mkdir()
        _write_log(folder / "log.jsonl", calls)
        init = measure([ours("toolkit"), "init", ".", "--from", "log.jsonl"], folder)
        study = folder / "tasks" / "log.toml"
        study.write_text(study.read_text().partition("# Runs on this machine")[0])
        used[calls] = init, measure([ours("toolkit"), "record", study], folder)
    for command, small, large in zip(("init", "record"), used[SMALL], used[LARGE]):
        work = f"`{command}` of {LARGE:,} captured calls, over {SMALL:,}"
        bench.report(f"{work}: CPU", large.cpu_s / small.cpu_s, 11)
        bench.report("The same: peak memory", large.peak_mib / small.peak_mib, 10)
