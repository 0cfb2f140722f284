"""Gemini's own chat API, against its SDK on loopback."""

import pytest
from google import genai

from tests.standin import Reply
from tests.support import LABELS
from toolkit.protocols.services import SERVICES

USAGE = {"promptTokenCount": 90, "candidatesTokenCount": 3, "thoughtsTokenCount": 7}


def written(text, finish="STOP"):
    parts = [{"text": "Perhaps B", "thought": True}, {"text": text}]
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}]}


def record(lab, reply, **keys):
    lab.server.respond = lambda call: Reply(reply | {"usageMetadata": USAGE, "modelVersion": "m"})
    url = f"{lab.server.url}/v1beta/models/{{model}}:generateContent"
    model = lab.model(service="gemini-generate", url=url, price={"input": 1, "output": 2}, **keys)
    lab.write(1, [model], record={"retries": 0}).record()
    return lab.result()


def test_it_asks_as_the_sdk_asks(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", "not-a-real-key")
    keys = {"key_env": "MY_KEY", "system": "Sort.", "prompt": "{text}", "max_tokens": 9}
    assert record(lab, written('{"answer": "A"}'), **keys)["correct"] == 1
    assert lab.table("spend")[0]["spend_usd"] == pytest.approx(110e-6)

    ours = lab.server.calls[0]
    schema = ours.body["generationConfig"]["responseJsonSchema"]
    assert schema["properties"]["answer"]["enum"] == list(LABELS)
    config = {"system_instruction": "Sort.", "max_output_tokens": 9}
    config |= {"response_mime_type": "application/json", "response_json_schema": schema}
    options = {"base_url": lab.server.url, "api_version": "v1beta"}
    with genai.Client(api_key="not-a-real-key", http_options=options) as client:
        parsed = client.models.generate_content(model="m", contents="case 0 here", config=config)
    theirs = lab.server.calls[-1]
    theirs.body["systemInstruction"].pop("role", None)
    assert (ours.path, ours.body, parsed.text) == (theirs.path, theirs.body, '{"answer": "A"}')
    assert SERVICES["gemini-generate"].url.format(model="m").endswith(theirs.path)
    assert ours.headers["x-goog-api-key"] == theirs.headers["x-goog-api-key"]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (written("", "SAFETY"), "refused"),
        ({"promptFeedback": {"blockReason": "OTHER"}}, "refused"),
        (written('{"ans', "MAX_TOKENS"), "truncated"),
    ],
)
def test_a_failure_keeps_its_kind(lab, reply, status):
    record(lab, reply)
    assert [row["status"] for row in lab.table("failures")] == [status]
