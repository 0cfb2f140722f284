"""Each kind of file that holds traffic gives the same study, or a message that names it."""

import base64
import gzip
import json
from pathlib import Path

import pytest
import yaml

from tests.support import run, shared
from tests.traffic.logs import (
    CHAT_URL,
    PROMPT,
    TEAMS,
    chat,
    choices,
    claude_says,
    init,
    items,
    line,
    record,
    says,
    study,
    tickets,
    write_log,
)
from toolkit.traffic import logs

STARTED = "2026-03-01T09:00:00Z"


def har(request, reply):
    content = {"text": base64.b64encode(json.dumps(reply).encode()).decode(), "encoding": "base64"}
    asked = {"url": f"{CHAT_URL}?key=hidden", "postData": {"text": json.dumps(request)}}
    timing = {"startedDateTime": STARTED, "time": 250}
    return {"request": asked, "response": {"status": 200, "content": content}} | timing


def vcr(request, reply):
    packed = gzip.compress(json.dumps(reply).encode())
    response = {"headers": {"Content-Encoding": ["gzip"]}, "body": {"string": packed}}
    return {"request": {"uri": CHAT_URL, "body": json.dumps(request)}, "response": response}


def wrapped_run(request, reply):
    timing = {"start_time": STARTED[:-1], "end_time": "2026-03-01T09:00:00.25"}
    return {"run_type": "llm", "inputs": request, "outputs": reply, "session_id": "p"} | timing


def langchain_run(request, reply):
    messages = [
        {"id": ["langchain", kind], "kwargs": {"content": message["content"]}}
        for kind, message in zip(("SystemMessage", "HumanMessage"), request["messages"])
    ]
    counts = {"usage_metadata": {"input_tokens": 100, "output_tokens": 2}}
    generation = {"text": reply["choices"][0]["message"]["content"], "message": {"kwargs": counts}}
    settings = {"invocation_params": {"model": request["model"], "_type": "openai-chat"}}
    run = wrapped_run({"messages": [messages]}, {"generations": [[generation]]})
    return run | {"extra": settings}


def as_lines(records):
    return "".join(json.dumps(one) + "\n" for one in records)


def each(convert):
    return [convert(one["request"], one["response"]) for one in tickets()]


def timed(request, reply):
    return request | {"response": reply, "latency_ms": 250, "started": STARTED}


@pytest.mark.parametrize(
    ("name", "data", "latency_s"),
    [
        ("log.jsonl", as_lines(tickets()).encode("utf-16"), None),
        ("log.jsonl", as_lines(each(timed)).encode("utf-8-sig") + b'{"cut": ', 0.25),
        ("log.json", json.dumps(tickets()), None),
        ("log.jsonl", json.dumps(tickets(), indent=1), None),
        ("log.log", as_lines(tickets()), None),
        ("log.har", json.dumps({"log": {"entries": [*each(har), {"request": {}}]}}), 0.25),
        ("log.yaml", yaml.safe_dump({"interactions": each(vcr)}), None),
        ("log.jsonl", as_lines([{"run_type": "chain", "inputs": {}}, *each(wrapped_run)]), 0.25),
        ("log.jsonl", as_lines(each(langchain_run)), 0.25),
    ],
    ids=["utf-16", "torn", "list", "list-as-lines", "log", "har", "vcr", "wrapped", "langchain"],
)
def test_the_captured_exchange_is_the_answer(name, data, latency_s):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    assert "Took 6 calls" in run("init", "p", "--from", name, "--unlabelled").stdout
    assert (study()["tasks"][0]["question"], study()["models"][0]["service"]) == (
        PROMPT,
        "openai-chat",
    )
    outcomes = record(price={"input": 1, "output": 5})
    assert {(row["latency_s"], row["cost_usd"]) for row in outcomes} == {(latency_s, 110e-6)}
    assert choices() == TEAMS * 3
    assert [item.state.text for item in items()] == [f"case {n}" for n in range(6)]


def test_a_batch_needs_both_its_files_and_costs_half():
    calls = dict(enumerate(tickets(7)))
    asked = [{"custom_id": n, "url": "/v1/chat", "body": c["request"]} for n, c in calls.items()]
    results = [
        {"custom_id": n, "response": {"status_code": 500 if n == 6 else 200, "body": c["response"]}}
        for n, c in reversed(calls.items())
    ]
    output = write_log(results, "out.jsonl")
    assert "Give its input file too" in run("init", "p", "--from", output, code=2).stderr
    assert "Left out 1 that failed" in init(asked, "--from", output)
    assert choices() == TEAMS * 3
    run("init", "q", "--from", write_log(tickets(), "full.jsonl"))
    full = record(path=Path("q/tasks/full.toml"))
    assert record()[0]["cost_usd"] == pytest.approx(full[0]["cost_usd"] / 2)


def events(*parts):
    return "".join(f"data: {json.dumps(part)}\n\n" for part in parts) + "data: [DONE]\n\n"


def chat_stream(text, team):
    deltas = [{"choices": [{"delta": {"content": piece}}]} for piece in (team[:3], team[3:])]
    ending = {"choices": [{"finish_reason": "stop"}]}, {"usage": says("")["usage"], "choices": []}
    return chat(text), events(*deltas, *ending)


def claude_stream(text, team):
    opening = claude_says(input_tokens=100) | {"stop_reason": None}
    return chat(text, None, model="claude-x") | {"system": PROMPT}, events(
        {"type": "message_start", "message": opening},
        {"index": 0, "content_block": {"type": "text", "text": ""}},
        *({"index": 0, "delta": {"text": piece}} for piece in (team[:3], team[3:])),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {}},
    )


def responses_stream(text, team):
    output = [{"type": "message", "content": [{"type": "output_text", "text": team}]}]
    whole = {"output": output, "usage": {"input_tokens": 100, "output_tokens": 2}}
    request = {"model": "gpt-6-luna", "instructions": PROMPT, "input": text}
    return request, events({"delta": team}, {"response": whole})


def gemini_stream(text, team):
    first, last = ({"content": {"parts": [{"text": piece}]}} for piece in (team[:3], team[3:]))
    usage = {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 2}}
    request = {"contents": [{"parts": [{"text": text}]}]}
    return request, [{"candidates": [first]}, {"candidates": [last]} | usage]


@pytest.mark.parametrize("stream", [chat_stream, claude_stream, responses_stream, gemini_stream])
def test_a_stream_is_joined(stream):
    pairs = [stream(f"case {n}", TEAMS[n % 2]) for n in range(6)]
    init([line(request | {"stream": True}, reply) for request, reply in pairs])
    assert {row["cost_usd"] for row in record(price={"input": 1, "output": 5})} == {110e-6}
    assert choices() == TEAMS * 3


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("x.yaml", "a: [", "not valid YAML"),
        ("x.yaml", "a: 1", "no vcrpy cassette"),
        ("x.yaml", "interactions: []", "it is empty"),
        ("x.har", "{", "no whole HAR file"),
        ("x.json", '{"resourceSpans": []}', "OpenTelemetry"),
        ("x.jsonl", json.dumps(chat([{"type": "image_url"}])), "1 that held more than text"),
        ("x.jsonl", '{"model": "text-embedding-3", "input": "a"}', "no chat or decision API"),
        (
            "x.jsonl",
            '{"model": "m", "instructions": "a", "input": "a", "previous_response_id": "r"}',
            "the provider stores",
        ),
    ],
)
def test_what_cannot_be_read_is_named(name, text, words):
    Path(name).write_text(text)
    assert words in run("init", "p", "--from", name, code=2).stderr


def test_traffic_in_a_code_page_is_not_taken_for_a_table():
    Path("x.jsonl").write_bytes(json.dumps(chat("café"), ensure_ascii=False).encode("cp1252"))
    assert "Save it as UTF-8" in run("init", "p", "--from", "x.jsonl", code=2).stderr


def test_a_table_of_results_is_no_traffic():
    rows = [{"model": "m", "input": f"case {n}", "team": TEAMS[n % 2]} for n in range(6)]
    assert "labels in 'team'" in init(rows)


def test_a_large_log_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(logs, "MAX_CALLS", 100)
    assert "a random sample: 900 are not in it" in init(tickets(1000))
    numbers = [int(item.state.text.split()[1]) for item in items()]
    assert (len(numbers), numbers) == (100, sorted(numbers))
    assert 35 < sum(number < 500 for number in numbers) < 65


@pytest.mark.parametrize(
    "case",
    [
        "26-gemini-and-responses-traffic/gemini.yaml",
        "26-gemini-and-responses-traffic/responses.yaml",
        "27-trace-exports/calls.har",
        "27-trace-exports/runs.jsonl",
    ],
)
def test_the_reported_cases(case):
    path = shared(f"cases/{case}")
    run("init", "p", "--from", path, "--unlabelled")
    assert choices(Path(f"p/tasks/{path.stem}.toml")) == TEAMS * 3


@pytest.mark.parametrize("name", ["output_model", "rubric_output"])
def test_real_cassettes(name):
    run("init", "p", "--from", shared(f"published/client-cassettes/test_{name}.yaml"))
    assert {row["status"] for row in record(path=Path(f"p/tasks/test_{name}.toml"))} == {"valid"}
