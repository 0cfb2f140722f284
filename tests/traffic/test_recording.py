"""A captured exchange enters the recording as it was, and a request is sent as it stands."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from tests.standin import Reply
from tests.support import run
from tests.traffic.logs import (
    PROMPT,
    STUDY,
    TEAMS,
    chat,
    claude_says,
    edit,
    init,
    line,
    record,
    says,
    study,
    tickets,
)

CACHED = [{"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}]


def claude(n):
    messages = [{"role": "user", "content": f"case {n}"}, {"role": "assistant", "content": "<t>"}]
    return {"model": "claude-x", "system": CACHED, "messages": messages, "temperature": 0.0}


def at(server, records):
    return [one | {"url": f"{server.url}/v1/chat/completions"} for one in records]


def test_the_cost_is_that_of_the_cached_call():
    replies = [claude_says(team, cache_read_input_tokens=2000) for team in TEAMS * 3]
    init([line(claude(n), reply) for n, reply in enumerate(replies)])
    outcomes = record(price={"input": 1, "cached_input": 0.1})
    assert [row["cost_usd"] for row in outcomes] == [pytest.approx(210e-6)] * 6
    [spend] = json.loads(run("replay", "log", "--json").stdout)["tables"]["spend"]
    assert (spend["concurrency"], spend["first_started"]) == (None, None)
    assert study()["models"][0]["headers"] == {"anthropic-version": "2023-06-01"}


@pytest.mark.parametrize("seed", range(3))
def test_cost_and_latency_are_those_of_every_call_in_any_order(seed):
    dice, calls, costs = random.Random(seed), [], []
    for n in [0] * 20 + [1] * 2 + list(range(2, 8)):
        written, read = dice.choice([(10_000, 0), (0, 10_000)])
        usage = {"cache_creation_input_tokens": written, "cache_read_input_tokens": read}
        seconds = round(dice.uniform(0.1, 5), 3)
        calls.append(line(claude(n), claude_says(TEAMS[n % 2], **usage), latency_s=seconds))
        costs.append((10 * 3 + 2 * 15 + written * 3.75 + read * 0.3) / 1e6)
    dice.shuffle(calls)
    init(calls)
    assert (
        len(record(price={"input": 3, "output": 15, "cached_input": 0.3, "cache_write": 3.75})) == 8
    )
    row = json.loads(run("replay", "log", "--json").stdout)["tables"]["results"][0]
    assert row["cost_per_1k_usd"] == pytest.approx(1000 * np.mean(costs))
    shown = [row[f"latency_{name}_s"] for name in ("p25", "median", "p95", "all_median")]
    assert shown == pytest.approx(np.percentile([c["latency_s"] for c in calls], [25, 50, 95, 50]))


def test_with_no_replies_each_request_is_sent_but_for_its_credentials(server):
    server.respond = lambda call: Reply(claude_says("billing</t>"))
    logged = [claude(n) | {"api_key": "hush", "extra_headers": {"a": "hush"}} for n in range(3)]
    init([line(one, url=f"http://me:hush@{server.url[7:]}/v1/messages?k=hush") for one in logged])
    edit(lambda document: document["tasks"][0].add("options", TEAMS))
    assert [row["choice"] for row in record()] == ["billing"] * 3
    assert sorted((call.body for call in server.calls), key=str) == list(map(claude, range(3)))
    assert not any(b"hush" in path.read_bytes() for path in Path("p/tasks").iterdir())


def test_the_baseline_is_asked_only_for_a_new_version_or_another_run(server):
    server.respond = lambda call: call.says("delivery")
    junk = [line(chat(f"case {n}"), says(f"Hm {n}")) for n in range(100, 120)]
    init(at(server, [*tickets(100), *junk]))
    first = record("--budget", 0.01, price={"input": 1000})
    assert sum(row["status"] == "invalid" for row in first) == 20
    edit(lambda document: document["tasks"][0].update(question="Reworded?"))
    assert (record(), server.calls) == (first, [])
    assert "were captured from an application's traffic" in run("replay", "log").output

    assert len(record(runs=2)) == 240 == 2 * len(server.calls)
    assert {row["choice"] for row in record("--new", runs=1)} == {"delivery"}
    edit(lambda document: document["tasks"][0].update(question="Again?"))
    assert {row["choice"] for row in record()} == {"delivery"}
    assert len(server.calls) == 240


def test_a_row_without_a_reply_is_asked_and_an_edited_reply_stands(server):
    server.respond = lambda call: call.says("delivery")
    init(at(server, tickets()))
    record()
    path = Path("p/tasks/log.jsonl")
    rows = list(map(json.loads, path.read_text().splitlines()))
    rows[0]["captured"]["reply"] = says("delivery")
    rows.append({"id": "new", "text": "case 9", "request": chat("case 9")})
    path.write_text("\n".join(map(json.dumps, rows)))
    assert sum(row["choice"] == "delivery" for row in record()) == 5
    assert [call.body for call in server.calls] == [chat("case 9")]


@pytest.mark.parametrize(
    ("section", "keys", "words"),
    [
        ("models", {"model": "gpt-6-sol"}, "its request asks gpt-6-luna, not gpt-6-sol"),
        ("models", {"request": "absent"}, "line 1: the column 'absent' must hold the request"),
        ("models", {"captured": "absent"}, "there is no column 'absent'"),
        ("models", {"captured": "request"}, "the column 'request' can't be read"),
        ("models", {"body": {"seed": 1}}, "sent as they are. Remove body"),
        ("tasks", {"rotations": 2}, "can't be padded, rotated or swapped"),
    ],
)
def test_a_key_that_could_not_take_effect_is_refused(section, keys, words):
    init(tickets())
    edit(lambda document: document[section][0].update(keys))
    assert words in run("record", STUDY, code=2).stderr


def test_a_study_that_release_2_wrote_from_traffic_still_records(server):
    server.respond = lambda call: call.says('{"team": "billing"}')
    folder = Path(__file__).parent / "release2"
    Path("log.toml").write_text((folder / "log.toml").read_text().replace("URL", server.url))
    Path("log.jsonl").write_bytes((folder / "log.jsonl").read_bytes())
    assert [row["choice"] for row in record(path=Path("log.toml"))] == ["billing"] * 4
    examples = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{}"}
    asked = [chat(f"case {n}", PROMPT, *examples, temperature=0) for n in range(4)]
    assert sorted((call.body for call in server.calls), key=str) == asked
