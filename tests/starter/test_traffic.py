"""`init --from` traffic: the study's baseline sends what the application sent."""

import gzip
import json
import tomllib
from pathlib import Path

import httpx
import pytest
import yaml

import toolkit
from tests.standin import Reply, error
from tests.support import run, shared
from toolkit.planner.prepare import prepare
from toolkit.protocols.wire import build_request
from toolkit.starter.chat_fields import decided_fields
from toolkit.study.schema import Model

TEAM = {"type": "choice", "instructions": "Who?", "criteria": {"billing": "Money", "other": None}}
URGENT = {"type": "noul", "instructions": {"ask": "Now?"}, "criteria": {"true": "At once"}}
MOOD = {"type": "score", "instructions": "Mood?", "criteria": ["calm", "cross"]}
SCHEMA = {
    "$defs": {"Team": {"enum": ["billing", "other"]}},
    "properties": {"why": {"type": "string"}, "team": {"$ref": "#/$defs/Team"}},
}


def chat(text, system="Route it. {text}", *earlier, **more):
    messages = [{"role": "system", "content": system}, *earlier, {"role": "user", "content": text}]
    return {"model": "gpt-6-luna", "messages": messages} | more


def formatted(schema):
    return {
        "response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": schema}}
    }


def init(bodies):
    Path("log.jsonl").write_text("".join(json.dumps(body) + "\n" for body in bodies))
    return run("init", "p", "--from", "log.jsonl").stdout


def sent(study="p/tasks/log.toml"):
    prepared = prepare(Path(study))
    today = prepared.study.model_named(prepared.study.recommend.baseline)
    return [json.loads(build_request(item, today)) for item in prepared.items]


@pytest.mark.parametrize(
    "body",
    [
        lambda s: {
            "model": "jev-1",
            "state": {"said": s, "n": None},
            "questions": {"team": TEAM, "id": URGENT, "mood": MOOD},
        },
        lambda s: {"model": "typesafe/jev-1", "state": s, "questions": {"answer": TEAM}},
        lambda s: {
            "model": "gpt-6-luna",
            "input": s,
            "questions": [
                {"type": "predicate", "name": "spam", "instructions": "Spam?"},
                {
                    "type": "choice",
                    "name": "t",
                    "instructions": "Who?",
                    "choices": [{"value": "a", "description": "A"}, {"value": "b"}],
                },
                {
                    "type": "score",
                    "name": "m",
                    "instructions": "Mood?",
                    "levels": [{"label": "lo"}, {"label": "hi"}],
                },
            ],
        },
        lambda s: chat(s, temperature=0, reasoning_effort="none", **formatted(SCHEMA)),
        lambda s: chat(
            s,
            "Route.",
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "{}"},
            **formatted(SCHEMA),
        ),
        lambda s: chat(
            s,
            "Both.",
            **formatted(SCHEMA | {"properties": {"a": {"type": "boolean"}, "b": {"enum": [1, 2]}}}),
        ),
    ],
)
def test_the_baseline_sends_the_same_bodies(body):
    bodies = [body(text) for text in ('a "quoted" é', "two\nlines {plan}")]
    said = init([*bodies, bodies[0], {"model": "x", "input": "an embedding"}])
    assert "Took 2 requests from log.jsonl, dropped 1 as repeats, and could not read 1." in said
    assert "--private" in said
    assert sent() == bodies


def test_other_questions_are_another_task_set_and_another_call_is_another_study():
    first = [{"model": "jev-1", "state": f"s{n}", "questions": {"team": TEAM}} for n in range(3)]
    second = [{"model": "jev-1", "state": "s0", "questions": {"mood": MOOD}}]
    chats = [chat("t", system, **formatted(SCHEMA)) for system in ("One.", "Two.")]
    assert "tasks/log.toml has 2 task sets (3, 1 items)" in init([*second, *chats, *first])
    assert (sent(), sent("p/tasks/log-2.toml")) == (first + second, chats)


def test_a_system_message_that_is_new_each_time():
    bodies = [chat(f"t{n}", f"It is day {n}.", **formatted(SCHEMA)) for n in range(30)]
    assert "1 task set (30 items)" in init(bodies)
    assert sent() == bodies


def test_labels_that_nothing_shows_are_asked_for():
    assert "list them under options" in init([chat("a"), chat("b")])
    assert "list its options" in run("record", "p/tasks/log.toml", code=2).stderr


@pytest.mark.parametrize(
    ("written", "field"),
    [("{}.", None), ('```json\n{{"p": 0.5, "to": {{"team": "{}"}}}}\n```', "to.team")],
)
def test_labels_come_from_the_replies_of_an_own_cassette(server, written, field):
    def respond(call):
        label = written.format(("billing", "Billing", "other")[call.number % 3])
        if call.body.get("stream"):
            parts = (
                json.dumps({"choices": [{"delta": {"content": c}}]}) for c in written.format("rare")
            )
            return Reply("".join(f"data: {part}\n\n" for part in (*parts, "[DONE]")).encode())
        return error(500) if call.number == 7 else call.says(label)

    server.respond = respond
    with toolkit.use_cassette("log.jsonl", record=True):
        for n in range(10):
            httpx.post(f"{server.url}/v1/chat/completions", json=chat(f"case {n}", stream=n == 9))
    assert "Took 9 requests" in run("init", "p", "--from", "log.jsonl").stdout
    study = tomllib.loads(Path("p/tasks/log.toml").read_text())
    assert list(study["tasks"][0]["options"]) == ["billing", "other", "rare"]
    assert study["models"][0].get("answer_field") == field
    assert study["models"][0]["url"] == f"{server.url}/v1/chat/completions"


def test_vcrpys_own_yaml(lab):
    lab.write(3).record()
    run("export", "s", "--format", "vcr", "--out", "log.yaml")
    run("init", "p", "--from", "log.yaml")
    assert sorted(sent(), key=str) == sorted((call.body for call in lab.server.calls), key=str)


@pytest.mark.parametrize(
    "name", ["output_model", "rubric_output", "nested_fields_lists_and_optionals"]
)
def test_real_cassettes(name):
    path = shared(f"published/client-cassettes/test_{name}.yaml")
    run("init", "p", "--from", path)
    [exchange] = yaml.safe_load(path.read_text())["interactions"]
    assert sent(f"p/tasks/test_{name}.toml") == [exchange["request"]["parsed_body"]]
    assert 'service = "typesafe"' in Path(f"p/tasks/test_{name}.toml").read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: [", "not valid YAML"),
        ("a: 1", "no vcrpy cassette"),
        ("interactions: []", "none of its 0"),
    ],
)
def test_yaml_that_is_no_traffic(text, words):
    Path("x.yaml").write_text(text)
    assert words in run("init", "p", "--from", "x.yaml", code=2).stderr


def test_it_says_that_only_the_baseline_gets_the_examples():
    examples = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "other"}
    said = init([chat(text, "Route.", *examples, **formatted(SCHEMA)) for text in "ab"])
    assert "2 messages before the text, such as examples. Only today is sent them" in said


@pytest.mark.parametrize("model", ["gpt-6-luna", "claude-x"])
def test_a_system_message_with_a_placeholders_name_is_sent_word_for_word(model):
    schema = {"properties": {"a": {"type": "boolean"}, "b": {"enum": [1, 2]}}}
    bodies = [chat(text, "It reads {text}, of {options}.", **formatted(schema)) for text in "ab"]
    if model == "claude-x":
        bodies = [
            {"model": model, "max_tokens": 9, "system": system["content"], "messages": [user]}
            | {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
            for system, user in (body["messages"] for body in bodies)
        ]
    assert "the study compares only a, b." in init(bodies)
    assert sent() == bodies


def test_a_call_to_claude_with_a_temperature_keeps_the_version_that_took_it():
    asked = {"model": "claude-haiku-4-5", "max_tokens": 9, "temperature": 0, "system": "Spam?"}
    schema = {"properties": {"spam": {"type": "boolean"}}}
    asked |= {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
    bodies = [asked | {"messages": [{"role": "user", "content": text}]} for text in "ab"]
    assert "Give today a price" not in init(bodies)
    assert sent() == bodies
    assert "2023-06-01" in Path("p/tasks/log.toml").read_text()


def test_an_optional_field_is_a_question_and_null_is_one_of_its_answers(lab):
    fields = {
        "team": {"anyOf": [{"$ref": "#/$defs/Team"}, {"type": "null"}]},
        "size": {"oneOf": [{"const": "S"}, {"const": "L"}]},
        "why": {"type": ["string", "null"]},
    }
    init([chat(text, "Route.", **formatted(SCHEMA | {"properties": fields})) for text in "ab"])
    asked = prepare(Path("p/tasks/log.toml")).items[0].questions
    assert {one.name: list(one.options) for one in asked} == {
        "team": ["billing", "other", "null"],
        "size": ["S", "L"],
    }
    lab.server.respond = lambda call: call.says('{"answer": null}')
    items = [{"text": "case 1", "label": "null"}]
    lab.write(items, [lab.model("m", "chat", reply="text")], {"options": ["A", "null"]}).record()
    assert lab.result()["correct"] == 1


def test_labels_come_from_compressed_replies():
    def exchange(n):
        reply = json.dumps({"choices": [{"message": {"content": ("billing", "sales")[n % 2]}}]})
        return {
            "request": {"uri": "http://127.0.0.1/v1/chat", "body": json.dumps(chat(f"t{n}"))},
            "response": {
                "headers": {"Content-Encoding": ["gzip"]},
                "body": {"string": gzip.compress(reply.encode())},
            },
        }

    Path("x.yaml").write_text(yaml.safe_dump({"interactions": list(map(exchange, range(6)))}))
    assert "seem to be billing, sales." in run("init", "p", "--from", "x.yaml").stdout


def test_the_labels_of_a_unions_branches_are_merged():
    branches = [{"properties": {"kind": kind}} for kind in ({"enum": ["A", "B"]}, {"const": "C"})]
    schema = {"properties": {"result": {"anyOf": branches}}}
    model = Model(name="m", body={"response_format": {"json_schema": {"schema": schema}}})
    assert decided_fields(model, []) == {"result.kind": ["A", "B", "C"]}
