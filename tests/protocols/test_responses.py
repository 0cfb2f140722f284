"""OpenAI's Responses API, against its SDK on loopback."""

import json
import math

import openai
import pytest

from tests.protocols.wire import answer, body, read
from tests.standin import Reply
from tests.support import shared

KEY = "not-a-real-key"
USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 40,
    "output_tokens_details": {"reasoning_tokens": 32},
    "total_tokens": 140,
}


def text(words, **more):
    return {"type": "output_text", "text": words, "annotations": []} | more


def message(*parts, **more):
    fixed = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    return fixed | {"content": list(parts)} | more


def response(*output, **more):
    """Checked by the SDK's own type."""
    fixed = {"id": "simulated", "object": "response", "created_at": 0, "model": "m", "tools": []}
    fixed |= {"parallel_tool_calls": False, "tool_choice": "auto", "status": "completed"}
    reply = fixed | {"output": list(output), "usage": USAGE} | more
    return openai.types.responses.Response.model_validate(reply).model_dump(mode="json")


def tokens(*written):
    def one(token, p):
        return {"token": token, "bytes": list(token.encode()), "logprob": math.log(p)}

    return [
        one(*listed[0]) | {"top_logprobs": [one(*pair) for pair in listed]} for listed in written
    ]


VECTOR = {"A": 0.75, "B": 0.25, "C": 0, "D": 0}
PARTS = {
    "label": text('{"answer": "A"}'),
    "probabilities": text(json.dumps({"answer": "A", "probabilities": VECTOR})),
    "systemone": text(
        json.dumps({"answers": {"answer": {"choice": "A", "probabilities": VECTOR}}})
    ),
    "logprobs": text(
        '{"answer":"A"}',
        logprobs=tokens([('{"answer":"', 1)], [("A", 0.75), ("B", 0.25)], [('"}', 1)]),
    ),
    "text": text("A"),
}


@pytest.mark.parametrize("reply", PARTS)
def test_each_kind_of_reply_is_asked_as_the_sdk_asks_and_is_read(lab, monkeypatch, reply):
    monkeypatch.setenv("MY_KEY", KEY)
    lab.server.respond = lambda call: Reply(response(message(PARTS[reply])))
    keys = {"reply": reply, "system": "Be brief.", "prompt": "{text}", "effort": "low"}
    own = {"url": f"{lab.server.url}/v1/responses", "key_env": "MY_KEY", "max_tokens": 900}
    lab.write(1, [lab.model(service="openai-responses", **keys, **own)]).record()
    row = lab.result()
    assert row["correct"] == 1
    assert row["brier"] == (None if reply in ("label", "text") else 0.25**2)

    more = {}
    if reply != "text":  # The schema is the one that Chat Completions gets.
        lab.server.respond = lambda call: call.answer("A")
        lab.write(1, [lab.model(service="chat", reply=reply.replace("logprobs", "label"))]).record()
        named = lab.server.calls.pop().body["response_format"]["json_schema"]
        more["text"] = {"format": {"type": "json_schema", **named}}
    if reply == "logprobs":
        more |= {"include": ["message.output_text.logprobs"], "top_logprobs": 20}
    lab.server.respond = lambda call: Reply(response())
    with openai.OpenAI(api_key=KEY, base_url=f"{lab.server.url}/v1") as client:
        client.responses.create(
            model="m",
            input="case 0 here",
            instructions="Be brief.",
            max_output_tokens=900,
            reasoning={"effort": "low"},
            store=False,
            **more,
        )
    ours, theirs = lab.server.calls
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["authorization"] == theirs.headers["authorization"]


def test_a_call_of_your_own_may_open_with_examples_and_answer_through_a_tool():
    examples = [{"role": "user", "content": "x"}, {"role": "assistant", "content": "B"}]
    sent = body("openai-responses", reply="text", body={"input": examples})
    assert (sent["input"][:2], len(sent["input"]), sent["store"]) == (examples, 3, False)
    called = {"type": "function_call", "call_id": "1", "name": "f", "arguments": '{"to": "B"}'}
    reading = read(response(called), "openai-responses", reply="text", answer_field="to")
    assert answer(reading).choice == "B"


A = message(text('{"answer": "A"}'))


def incomplete(reason):
    return response(A, status="incomplete", incomplete_details={"reason": reason})


def failed(code):
    error = {"code": code, "message": "No."}
    return response(status="failed", error=error, instructions="Say if the prompt is too long.")


@pytest.mark.parametrize(
    ("sent", "kind"),
    [
        (response(message(text('{"answer": "B"}'), phase="commentary"), A), "valid"),
        (response(message({"type": "refusal", "refusal": "No."})), "refused"),
        (response({"type": "reasoning", "id": "r", "summary": []}), "invalid"),
        (incomplete("max_output_tokens"), "truncated"),
        (incomplete("reasoning_deadline_exceeded"), "truncated"),
        (incomplete("content_filter"), "refused"),
        (failed("server_error"), "server"),
        (failed("rate_limit_exceeded"), "throttled"),
        (failed("bio_policy"), "refused"),
        (response(A, status="cancelled"), "transport"),
    ],
)
def test_each_way_that_a_response_ends(sent, kind):
    reading = read(sent, "openai-responses")
    assert (reading.fault or reading.status) == kind
    assert answer(reading).choice == ("A" if kind == "valid" else None)
    assert (reading.usage.input_tokens, reading.usage.output_tokens) == (100, 40)


def test_the_reconstructed_response():
    sent = shared("wire/reconstructed/openai-responses-200.json").read_text()
    assert answer(read(sent, "openai-responses")).choice == "A"
