"""OpenAI's, Anthropic's and Gemini's chat APIs, against their SDKs on loopback."""

import json

import anthropic
import openai
import pytest

from tests.standin import Reply
from tests.support import LABELS, gold, shared
from toolkit.protocols.services import SERVICES

KEY = "not-a-real-key"
PROMPT = "{text} Reply with JSON."
ASKED = [{"role": "user", "content": "case 0 here Reply with JSON."}]
SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string", "enum": list(LABELS)}},
    "required": ["answer"],
    "additionalProperties": False,
}


def message(call, content, stop="end_turn", **usage):
    """Built by the SDK's own type, so it has every field that the API's has."""
    built = anthropic.types.Message(
        id=f"simulated-{call.luck(call.attempt)}",
        type="message",
        role="assistant",
        model=f"{call.model}-20261001",
        content=content,
        stop_reason=stop,
        usage={"input_tokens": 10, "output_tokens": 5} | usage,
    )
    return Reply(built.model_dump(mode="json"))


def text(words):
    return {"type": "text", "text": words}


@pytest.fixture
def hosted(lab, monkeypatch):
    """A model of that service, with the service's own path on the stand-in."""
    monkeypatch.setenv("MY_KEY", KEY)

    def model(service, **keys):
        path = SERVICES[service].url.split("/", 3)[3]
        return lab.model(service=service, url=f"{lab.server.url}/{path}", key_env="MY_KEY", **keys)

    return model


def assert_same(ours, theirs, *headers):
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert [ours.headers[name] for name in headers] == [theirs.headers[name] for name in headers]


@pytest.mark.parametrize(
    ("service", "base", "cap"),
    [("openai-chat", "v1", "max_completion_tokens"), ("gemini", "v1beta/openai", "max_tokens")],
)
def test_requests_equal_openais_sdk(lab, hosted, service, base, cap):
    model = hosted(service, system="Be brief.", prompt=PROMPT, effort="low", max_tokens=900)
    lab.write(1, [model]).record()
    with openai.OpenAI(api_key=KEY, base_url=f"{lab.server.url}/{base}") as client:
        client.chat.completions.create(
            model="m",
            messages=[{"role": "system", "content": "Be brief."}, *ASKED],
            reasoning_effort="low",
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": SCHEMA},
            },
            **{cap: 900},
        )
    assert_same(*lab.server.calls, "authorization")
    assert lab.result()["accuracy"] == 1


def test_requests_equal_anthropics_sdk(lab, hosted):
    lab.server.respond = lambda call: message(call, [text('{"answer": "A"}')])
    model = hosted("anthropic", system="Be brief.", prompt=PROMPT, effort="low", thinking=True)
    lab.write(1, [model]).record()
    with anthropic.Anthropic(api_key=KEY, base_url=lab.server.url) as client:
        client.messages.create(
            model="m",
            max_tokens=16_384,
            system="Be brief.",
            messages=ASKED,
            thinking={"type": "adaptive"},
            output_config={"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}},
        )
    assert_same(*lab.server.calls, "authorization", "anthropic-version")
    assert lab.result()["accuracy"] == 1


def test_the_addresses_and_key_variables_are_the_sdks(monkeypatch):
    for service, sdk, path in (
        ("openai-chat", openai.OpenAI, "/chat/completions"),
        ("anthropic", anthropic.Anthropic, "/v1/messages"),
    ):
        monkeypatch.setenv(SERVICES[service].key_envs[0], KEY)
        monkeypatch.delenv(f"{sdk.__name__.upper()}_BASE_URL", raising=False)
        with sdk() as client:
            assert str(client.base_url).rstrip("/") + path == SERVICES[service].url
            assert client.api_key == KEY


def test_anthropics_stops_thinking_and_cached_input(lab, hosted):
    stops = ["end_turn", "refusal", "max_tokens", "model_context_window_exceeded"]
    stops.append("schema_enforcement_failed")
    thought = {"type": "thinking", "thinking": '{"answer": "D"}', "signature": ""}
    lab.server.respond = lambda call: message(
        call,
        [thought, text(json.dumps({"answer": gold(call.number)}))],
        stops[call.number],
        cache_read_input_tokens=100,
        cache_creation_input_tokens=20,
    )
    model = hosted(
        "anthropic", price={"input": 2, "cached_input": 0.2, "cache_write": 3, "output": 10}
    )
    lab.write(5, [model], record={"retries": 0}).record()
    row = lab.result()
    assert (row["correct"], row["refused"], row["truncated"], row["invalid"]) == (1, 1, 2, 1)
    assert row["cost_per_1k_usd"] == pytest.approx((10 * 2 + 20 * 3 + 100 * 0.2 + 5 * 10) / 1000)


def test_a_forced_tool_call_of_anthropics_holds_the_answer(lab, hosted):
    def respond(call):
        used = {"type": "tool_use", "id": "1", "name": "route", "input": {"to": gold(call.number)}}
        return message(call, [text("I will route it."), used], "tool_use")

    lab.server.respond = respond
    lab.write(4, [hosted("anthropic", reply="text", system="Route.", answer_field="to")]).record()
    assert lab.result()["correct"] == 4
    assert list(lab.server.calls[0].body) == ["model", "messages", "system", "max_tokens"]


@pytest.mark.parametrize("reply", ["label", "probabilities", "systemone"])
def test_our_schemas_hold_nothing_that_anthropics_sdk_must_remove(lab, reply):
    """Its transform moves whatever Claude rejects into a description."""
    lab.server.respond = lambda call: call.answer("A")
    lab.write(1, [lab.model(service="chat", reply=reply)]).record()
    body = lab.server.calls[0].body
    schema = body["response_format"]["json_schema"]["schema"]
    assert "description" not in json.dumps(anthropic.transform_schema(schema))
    assert "description" in anthropic.transform_schema({"type": "number", "minimum": 0})
    assert all(f'"{field}"' in body["messages"][0]["content"] for field in schema["properties"])


def test_azure_takes_its_key_in_a_header_and_names_the_model_behind_a_deployment(lab, hosted):
    reply = json.loads(shared("wire/reconstructed/azure-200-deployment.json").read_text())
    lab.server.respond = lambda call: Reply(reply)
    model = hosted("openai-chat", model="triage", key_header="api-key")
    assert 'served_as = ["gpt-6-luna-2026-09-22"]' in lab.write(1, [model]).record(code=3).stderr
    lab.write(1, [model | {"served_as": ["gpt-6-luna-2026-09-22"]}]).record()
    assert (lab.result()["correct"], lab.server.calls[-1].headers["api-key"]) == (1, KEY)


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"reply": "logprobs"}, "gives no logprobs"), ({"effort": "none"}, "thinking = false")],
)
def test_what_anthropic_lacks_is_refused(lab, hosted, keys, words):
    assert words in lab.write(1, [hosted("anthropic", **keys)]).record(code=2).stderr
