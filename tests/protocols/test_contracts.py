"""Our requests and readings against the vendors' real replies, schemas and SDKs."""

import json

import jsonschema
import openai
import pytest
import typesafe_sdk

from tests.protocols.wire import CHOICE, OPTIONS, YES_OR_NO, answer, body, item_of, model, read
from tests.standin import Reply
from tests.support import gold, run, shared
from toolkit.protocols.answers import choice_answer, usable_vector, yes_no_answer
from toolkit.protocols.api import Api
from toolkit.protocols.failures import error_message
from toolkit.protocols.services import SERVICES, Service


def read_sample(name, question="answer", options="ABCD"):
    """A sample's question is renamed to ours. Lists of answers are cut to that one."""
    folder, file = name.split("/")
    text = shared(f"wire/samples/{name}.json").read_text()
    text = text.replace(f'"{question}":{{', '"answer":{')
    if folder == "openai-decisions" and file.startswith("200"):
        reply = json.loads(text)
        text = json.dumps(
            reply | {"answers": [a for a in reply["answers"] if a["name"] == question]}
        )
    service = folder if folder != "local" else "systemone" if "systemone" in file else "chat"
    item = YES_OR_NO if options is None else item_of(dict.fromkeys(options))
    return read(text, service, item, int(next(part for part in file.split("-") if part.isdigit())))


TEAMS = ("billing", "technical", "sales")


@pytest.mark.parametrize(
    ("name", "question", "options", "label", "confidence", "tokens", "cost"),
    [
        (
            "typesafe/200-choice-score-noul",
            "category",
            ("billing", "technical", "other"),
            "billing",
            1,
            370,
            None,
        ),
        ("typesafe/200-noul", "positive", None, "yes", 0.97, 279, None),
        (
            "typesafe/200-choice-uncertain",
            "verdict",
            ("ask", "reject", "run"),
            "ask",
            0.74,
            487,
            None,
        ),
        (
            "openrouter-decisions/200-jev-1.13",
            "relation",
            ("unrelated", "duplicate", "related", "contradicts"),
            "duplicate",
            0.92,
            497,
            0.000020874,
        ),
        (
            "openrouter-decisions/200-jev-1.14",
            "judgment",
            ("almost correct", "correct", "incorrect", "none_of_these"),
            "correct",
            0.64,
            520,
            0.00002184,
        ),
        (
            "openrouter-decisions/200-kev-4b",
            "follow_up_needed",
            ("insufficient_information", "no", "yes"),
            "no",
            0.6321,
            1874,
            0.000078708,
        ),
        (
            "openrouter-decisions/200-clef-flash",
            "color",
            ("red", "green", "blue"),
            "red",
            0.9844,
            289,
            0.00002601,
        ),
        (
            "openrouter-decisions/200-solar-partial",
            "team",
            ("account", "billing", "none", "product"),
            "billing",
            0.937371,
            480,
            0.000024,
        ),
        (
            "openrouter-decisions/200-mercury-partial",
            "choice",
            ("facturacion", "soporte_tecnico", "ventas", "fraude"),
            "facturacion",
            0.999657,
            533,
            None,
        ),
        ("cloudflare/200-clef", "team", TEAMS, "technical", 0.8088, 346, None),
        ("cloudflare/200-clef-flash", "urgent", None, "yes", 0.9551, 346, None),
        ("cloudflare/200-clef-omni", "dept", ("billing", "tech"), "billing", 0.8699, 261, None),
        (
            "openai-decisions/200-predicate-choice-score",
            "team.v2",
            ("billing", "defect", "other"),
            "billing",
            1,
            391,
            None,
        ),
        ("openai-decisions/200-refusal", "urgent", None, "yes", 0.53, 361, None),
        (
            "local/ollama-200-systemone",
            "label",
            ("billing", "bug", "account"),
            "bug",
            0.9781,
            174,
            None,
        ),
    ],
)
def test_real_answers(name, question, options, label, confidence, tokens, cost):
    reading = read_sample(name, question, options)
    assert (answer(reading).choice, reading.usage.input_tokens, reading.usage.billed_usd) == (
        label,
        tokens,
        cost,
    )
    assert answer(reading).probabilities[label] == pytest.approx(confidence, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "status", "tokens", "cost"),
    [
        # Several answer another question than ours, so to us they are billed but invalid.
        ("openrouter-chat/200-json-schema-leading-whitespace", "invalid", 181, 0.000241),
        ("openrouter-chat/200-reasoning-off", "invalid", 16, 0.000014),
        ("openrouter-chat/200-byok-tool-call", "invalid", 326, 0.0003253),
        ("openrouter-chat/200-length", "truncated", 2168, pytest.approx(0.000497013)),
        ("local/llamacpp-200-json-schema", "valid", 46, None),
        ("local/llamacpp-200-logprobs", "valid", 46, None),
        ("local/llamacpp-200-length", "truncated", 46, None),
        ("local/llamacpp-200-schema-ignored", "invalid", 46, None),
        ("local/ollama-200-chat-json-schema", "invalid", 136, None),
    ],
)
def test_real_chat_replies(name, status, tokens, cost):
    reading = read_sample(name)
    assert (reading.status, reading.usage.input_tokens, reading.usage.billed_usd) == (
        status,
        tokens,
        cost,
    )
    assert answer(reading).choice == ("B" if status == "valid" else None)


ERRORS = {
    "spent": "typesafe/402-no-credit",
    "setup": """typesafe/401-bad-key openrouter-decisions/401-bad-key
        openrouter-chat/400-decision-model-on-chat cloudflare/400-bad-model cloudflare/401-bad-token
        openai-decisions/401-bad-key openai-decisions/404-model""",
    "denied": """openrouter-chat/404-no-endpoint-for-parameters openai-decisions/403-not-enabled
        local/llamacpp-404-no-systemone""",
    "rejected": """typesafe/400-too-many-options typesafe/422-validation
        openrouter-decisions/400-too-many-options cloudflare/422-too-many-questions""",
    "too_long": """typesafe/400-context openrouter-decisions/400-context openrouter-chat/400-context
        local/llamacpp-400-context""",
    "server": "openrouter-chat/200-error-no-choices openrouter-chat/200-error-in-choice",
    "throttled": "openrouter-chat/429-upstream",
    "refused": "openrouter-decisions/502-luna-refusal",
}


@pytest.mark.parametrize(
    ("name", "kind"), [(n, kind) for kind, names in ERRORS.items() for n in names.split()]
)
def test_real_errors(name, kind):
    reading = read_sample(name)
    assert (reading.fault or reading.status) == kind


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("anthropic-400-no-credit", "spent", "credit balance is too low"),
        ("anthropic-429-spend-limit", "spent", "reached its limit"),
        ("gemini-200-blocked", "refused", ""),
        ("gemini-400-bad-key", "setup", "Please pass a valid API key"),
        ("gemini-400-too-long", "too_long", "input token count"),
        ("ollama-400-too-long", "too_long", "shorten the prompt"),
        ("openrouter-200-choice-error-refusal-null", "server", "Network connection lost."),
        ("openrouter-400-anthropic-min-max", "rejected", "maximum, minimum are not supported"),
        ("openrouter-403-key-limit", "spent", "Key limit exceeded"),
        ("openrouter-404-no-endpoints", "denied", "No endpoints found"),
    ],
)
def test_reconstructed_errors(name, kind, words):
    text = shared(f"wire/reconstructed/{name}.json").read_text()
    reading = read(text, "openrouter-chat", status=int(name.split("-")[1]))
    assert (reading.fault or reading.status) == kind
    assert words in error_message(text)[:300]


def test_an_items_own_words_in_an_error_prove_nothing():
    item = item_of(OPTIONS, "My card was flagged, and my daily limit is gone")
    text = json.dumps({"error": {"message": f"Can't handle: {item.state.text}"}})
    assert read(text, "chat", item, status=400).fault == "rejected"
    asking = item_of(OPTIONS, "The parcel is too large.", "Is this about the monthly bill?")
    text = json.dumps({"error": {"message": "Bad question: Is this about the monthly bill?"}})
    assert read(text, "chat", asking, status=400).fault == "rejected"
    assert read("413 Request Entity Too Large", "chat", asking, status=413).status == "too_long"


@pytest.mark.parametrize(
    ("more", "output_tokens"),
    [
        ({"total_tokens": 2105}, 2005),
        ({"total_tokens": 2105, "completion_tokens_details": {"reasoning_tokens": 2000}}, 2005),
        ({"completion_tokens_details": {"reasoning_tokens": 2000}}, 2005),
        ({"total_tokens": 105, "completion_tokens_details": {"reasoning_tokens": 3}}, 5),
        ({"total_tokens": 0}, 5),
    ],
)
def test_thinking_is_counted_once_wherever_it_is_reported(more, output_tokens):
    usage = {"prompt_tokens": 100, "completion_tokens": 5} | more
    assert read(json.dumps({"usage": usage}), "chat").usage.output_tokens == output_tokens


def test_a_real_refusal_is_still_billed():
    reading = read_sample("openai-decisions/200-refusal", "disabled")
    assert (reading.status, reading.usage.input_tokens) == ("refused", 361)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("transformers-serve.choice", "valid"),
        ("transformers-serve.noul", "valid"),
        ("transformers-serve.wrong-model", "setup"),
        ("transformers-serve.77-options", "rejected"),
        ("callo.77-options", "valid"),
        ("callo.loading-503", "server"),
        ("dev-double.choice", "valid"),
        ("dev-double.context-overflow", "too_long"),
    ],
)
def test_real_local_servers(name, kind):
    sample = json.loads(shared(f"wire/samples/local-exchanges/{name}.json").read_text())
    options = sample["request"]["questions"]["answer"].get("criteria")
    item = item_of(options) if options else YES_OR_NO
    reading = read(json.dumps(sample["response"]), "systemone", item, sample["status"])
    assert (reading.fault or reading.status) == kind
    assert bool(answer(reading).probabilities) == (kind == "valid")


@pytest.mark.parametrize(
    ("status", "reply", "kind"),
    [
        (429, {"success": False, "errors": [{"code": 4006}]}, "spent"),
        (400, {"error": {"message": "You have reached your usage limits"}}, "spent"),
        (429, {"error": {"message": "Per-minute usage limit reached"}}, "throttled"),
        (429, {"success": False, "errors": [{"code": 3040}]}, "throttled"),
        (200, {"success": False, "errors": [{"code": 5012}]}, "server"),
        (413, {}, "too_long"),
        (413, {"error": {"message": "The marmot declines"}}, "rejected"),
        (403, {"error": {"message": "Your account was flagged"}}, "denied"),
        (403, {"error": {"message": "Your input was flagged"}}, "refused"),
        (413, {"success": False, "errors": [{"code": 5021}]}, "too_long"),
        (413, {"error": {"message": "Request too large for 6000 tokens per minute"}}, "throttled"),
        (403, {"error": {"message": "Prompt is too long for your daily allowance"}}, "spent"),
        (
            400,
            {"error": {"message": "no", "content_filter_results": {}, "refusal": None}},
            "rejected",
        ),
        (400, {"error": {"code": "content_filter"}}, "refused"),
        (502, {"error": {"message": "The content_filter service is down"}}, "server"),
        (403, {"error": {"metadata": {"error_type": "refusal"}}}, "refused"),
        (200, {"answers": {"answer": {"type": "refusal"}}}, "refused"),
        (200, {"answers": {"answer": {"choice": ["A"]}}, "usage": {"input_tokens": 9}}, "invalid"),
        (
            200,
            {"answers": {"answer": {"choice": "A", "probabilities": {"A": float("nan"), "B": 0}}}},
            "valid",
        ),
        (
            422,
            {"detail": [{"input": "the model refused to answer: prompt is too long"}]},
            "rejected",
        ),
    ],
)
def test_synthetic_replies(status, reply, kind):
    reading = read(json.dumps(reply), "cloudflare", status=status)
    assert (reading.fault or reading.status, answer(reading).probabilities) == (kind, None)


@pytest.mark.parametrize("item", [CHOICE, YES_OR_NO])
@pytest.mark.parametrize(
    ("service", "schema", "keys"),
    [
        ("typesafe", "typesafe", {}),
        ("openrouter-decisions", "openrouter-decisions", {"provider": "typesafe"}),
        ("cloudflare", "cloudflare-clef", {"model": "@cf/cloudflare/clef"}),
        ("openai-decisions", "openai-decisions", {"model": "gpt-6-luna"}),
    ],
)
def test_requests_fit_the_schemas(item, service, schema, keys):
    contract = json.loads(shared(f"wire/schemas/{schema}-request.schema.json").read_text())
    jsonschema.validate(body(service, item, **keys), contract)


def test_requests_equal_the_sdks(server):
    with typesafe_sdk.TypeSafeClient(api_key="unused", base_url=server.url) as client:
        question = typesafe_sdk.Choice(instructions="Which?", criteria=OPTIONS)
        client.system_one(model="m", state=CHOICE.state.text, questions={"answer": question})
        client.system_one(
            model="m", state="case 2", questions={"answer": typesafe_sdk.Noul(instructions="So?")}
        )
    with openai.OpenAI(api_key="unused", base_url=f"{server.url}/v1") as client:
        choices = [{"value": "B", "description": "bee"}, {"value": "A"}]
        question = {
            "type": "choice",
            "name": "answer",
            "instructions": "Which?",
            "choices": choices,
        }
        client.decisions.create(model="m", input=CHOICE.state.text, questions=[question])
    ours = [body("typesafe"), body("typesafe", YES_OR_NO), body("openai-decisions")]
    assert [call.body for call in server.calls] == ours


@pytest.mark.parametrize(
    ("keys", "reasoning"),
    [
        ({}, None),
        ({"effort": "none"}, {"effort": "none"}),
        ({"thinking": False}, {"enabled": False}),
        ({"thinking": True, "effort": "xhigh"}, {"enabled": True, "effort": "xhigh"}),
    ],
)
def test_openrouter_chat_fields(keys, reasoning):
    more = {
        "body": {"provider": {"ignore": ["x"]}},
        "max_tokens": 9,
        "max_tokens_field": "max_completion_tokens",
    }
    sent = body("openrouter-chat", provider="openai", **keys, **more)
    pin = {"order": ["openai"], "only": ["openai"], "allow_fallbacks": False}
    assert sent["provider"] == pin | {"require_parameters": True, "ignore": ["x"]}
    assert sent["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert (sent.get("reasoning"), sent["max_completion_tokens"], "max_tokens" in sent) == (
        reasoning,
        9,
        False,
    )
    assert sent["messages"][0]["content"].startswith(CHOICE.state.text)
    assert model("openrouter-chat").headers == {"X-OpenRouter-Cache": "false"}


@pytest.mark.parametrize("kind", ["choice", "yes-no"])
@pytest.mark.parametrize(
    ("service", "keys"),
    [
        ("typesafe", {}),
        ("openai-decisions", {}),
        ("chat", {"reply": "probabilities"}),
        ("chat", {"reply": "systemone"}),
    ],
)
def test_each_protocol_end_to_end(lab, service, keys, kind):
    lab.server.respond = lambda call: call.answer("no", 0.9)
    items = [{"text": "case 0", "label": "no"}, {"text": "case 1", "label": "yes"}]
    lab.write(items, [lab.model(service=service, **keys)], {"type": kind, "options": None}).record()
    assert [lab.result()[key] for key in ("correct", "n_confident", "confident_wrong")] == [1, 2, 1]


@pytest.mark.parametrize(
    ("count", "total", "usable"),
    [
        (4, 0.98, True),
        (4, 1.021, False),
        (40, 0.8, True),
        (40, 0.79, False),
        (200, 0.75, True),
        (200, 0.74, False),
        (200, 0, False),
    ],
)
def test_the_allowance_on_a_vectors_sum(count, total, usable):
    vector = dict.fromkeys(map(str, range(count)), total / count)
    assert bool(usable_vector(vector, vector, rescale=False)) == usable
    assert bool(usable_vector(vector, vector, rescale=True)) == (total > 0)


def test_yes_and_no_are_mirror_images():
    assert yes_no_answer(0.5).choice == "yes"
    for hundredths in range(101):
        assert yes_no_answer(hundredths / 100).probabilities["no"] == (100 - hundredths) / 100


def test_a_new_service_is_one_api_and_one_entry(lab, monkeypatch):
    def read_pick(reply, item, model, scoring):
        return (choice_answer(reply["pick"], None, item.questions[0].options, scoring),)

    api = Api(lambda item, model: {"state": item.state.text}, read_pick)
    monkeypatch.setitem(SERVICES, "new", Service(api, lab.server.url))
    lab.server.respond = lambda call: Reply({"pick": gold(call.number)})
    lab.write(4, [{"name": "m", "service": "new", "model": "m"}]).record()
    assert lab.result()["correct"] == 4
    monkeypatch.delitem(SERVICES, "new")
    assert "needs a later release" in run("replay", lab.v1, code=2).stderr
