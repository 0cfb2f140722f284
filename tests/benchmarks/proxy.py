"""What the recording proxy adds to a call."""

import asyncio
import json
import os
import re
import statistics
import sys
import time
from subprocess import PIPE, Popen

from tests.benchmarks.bench import TOOLKIT
from tests.standin import StandIn
from toolkit.fixtures.stored import playable

IN_FLIGHT, ROUNDS, SERVER_S = 64, 25, 0.2
QUESTION = {"type": "choice", "instructions": "Which team?", "criteria": dict.fromkeys("ABCD")}


def against_direct_calls(bench):
    """Each of 64 callers makes its calls in a row, directly and then through the proxy."""
    server = StandIn(lambda call: call.answer("A").after(SERVER_S), keep_calls=False)
    try:
        direct_s = statistics.median(asyncio.run(_latencies(server.url, ROUNDS)))
        _, cpu_then_s = _proxied(server, bench.folder("proxy-before"), bench.before)
        proxied_s, cpu_s = _proxied(server, bench.folder("proxy"), {})
    finally:
        server.close()
    work = "The proxy, 64 at a time, 200 ms server: median latency over a direct call's"
    bench.report(work, proxied_s / direct_s, 1.05)
    bench.report("The same: its CPU over before", cpu_s / cpu_then_s)


def _proxied(server, folder, env):
    """Return the median latency through the proxy, and the CPU seconds that it used."""
    path = folder / "traffic.jsonl"
    command = [TOOLKIT, "serve", path, "--record", "--upstream", server.url, "--port", "0"]
    with (
        (folder / "output.log").open("wb") as log,
        Popen(command, env=os.environ | env, stdout=PIPE, stderr=log, text=True) as proxy,
    ):
        try:
            latencies = asyncio.run(_latencies(proxy.stdout.readline().strip(), ROUNDS))
        finally:
            proxy.kill()
            usage = os.wait4(proxy.pid, 0)[2]
    if len(playable(path)) != len(latencies):
        raise SystemExit(f"The proxy lost calls. See {folder}")
    cpu_s = usage.ru_utime + usage.ru_stime
    print(f"  toolkit serve: {cpu_s:.2f} CPU s", file=sys.stderr)
    return statistics.median(latencies), cpu_s


async def _latencies(url: str, rounds: int) -> list[float]:
    """On bare sockets, since a client library's own queueing would hide the proxy's."""
    latencies = []

    async def keep_asking(caller: int) -> None:
        reader, writer = await asyncio.open_connection(*url.removeprefix("http://").split(":"))
        for number in range(rounds):
            request = _request(f"Ticket {caller}.{number}. " + "I was charged twice. " * 40)
            started = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            if length := re.search(rb"(?i)content-length: (\d+)", head):
                await reader.readexactly(int(length[1]))
            else:
                await reader.readuntil(b"\r\n0\r\n\r\n")
            latencies.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*map(keep_asking, range(IN_FLIGHT)))
    return latencies


def _request(state: str) -> bytes:
    body = json.dumps({"model": "m", "state": state, "questions": {"answer": QUESTION}})
    return (
        "POST /v1/systemone HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        "Authorization: Bearer simulated4Fq9Zt7Lm2Xw8Rb5Nc\r\nAccept: application/json\r\n"
        f"User-Agent: benchmark\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
