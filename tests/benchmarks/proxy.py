"""What the recording proxy adds to a call."""

import asyncio
import json
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.fixtures.service import served
from tests.standin import StandIn
from toolkit.fixtures.stored import playable

IN_FLIGHT, SERVER_S = 64, 0.2
QUESTION = {"type": "choice", "instructions": "Which team?", "criteria": dict.fromkeys("ABCD")}


class Medians(NamedTuple):
    direct_s: float
    proxied_s: float


def proxy_medians(rounds: int = 25) -> Medians:
    """Each of 64 callers makes `rounds` calls in a row, directly and then through the proxy."""
    server = StandIn(lambda call: call.answer("A").after(SERVER_S), keep_calls=False)
    try:
        direct = asyncio.run(_latencies(server.url, rounds))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "traffic.jsonl")
            with served(path, "--record", "--upstream", server.url) as (url, _):
                proxied = asyncio.run(_latencies(url, rounds))
            assert len(playable(path)) == len(proxied)
    finally:
        server.close()
    return Medians(statistics.median(direct), statistics.median(proxied))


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
