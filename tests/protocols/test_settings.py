"""A documented setting is sent in a form that the model takes, or is refused with the fix."""

import httpx
import pytest

from tests.protocols.wire import body, model
from toolkit.errors import BadInput
from toolkit.transport.endpoints import endpoint_for

COLD = {"body": {"temperature": 0}}
OLD_API = {"headers": {"anthropic-version": "2023-06-01"}}
DISABLED = {"body": {"thinking": {"type": "disabled"}}}
LOGPROBS = {"reply": "logprobs"}
OPENAI = [("openai-chat", ""), ("openai-responses", ""), ("openrouter-chat", "openai/")]


def refusal(service, name, **keys):
    with pytest.raises(BadInput) as raised:
        model(service, model=name, **keys)
    model(service, model=name, skip="not now", **keys)
    return str(raised.value)


@pytest.mark.parametrize(("service", "prefix"), OPENAI)
def test_logprobs_on_openais_models(service, prefix):
    def listed(name, **keys):
        return body(service, model=prefix + name, **LOGPROBS, **keys)["top_logprobs"]

    assert listed("gpt-6-luna", effort="none") == listed("gpt-5.4-mini") == 5
    assert listed("gpt-4.1") == 20
    assert listed("gpt-6-luna", served_as=["an-alias"], effort="none") == 5
    assert listed("a-deployment", served_as=["gpt-6-luna"], effort="none") == 5
    for name, keys in (("gpt-6-luna", {}), ("gpt-5.6-sol", {}), ("gpt-5.4", {"effort": "low"})):
        assert 'effort = "none"' in refusal(service, prefix + name, **LOGPROBS, **keys)
    for name in ("gpt-6.1-sol", "gpt-6.2-astra", "gpt-5.5-pro", "o3"):
        said = refusal(service, prefix + name, **LOGPROBS)
        assert ('reply = "probabilities"' in said, "effort" in said) == (True, False)


@pytest.mark.parametrize(
    ("service", "name", "keys", "fix"),
    [
        ("openai-chat", "gpt-6-luna", COLD, 'Remove it from body, or set effort = "none"'),
        ("openai-responses", "gpt-6.1-sol", COLD, "Remove it from body."),
        ("openai-chat", "gpt-6-astra", {"effort": "none"}, 'effort = "low"'),
        ("openai-chat", "gpt-6-luna", {"effort": "minimal"}, 'effort = "low"'),
        ("openai-chat", "gpt-5.4", LOGPROBS | {"body": {"top_logprobs": 9}}, "at most 5"),
        ("openai-chat", "gpt-4.1-mini", {"effort": "none"}, "Remove effort"),
        ("openai-chat", "mine", COLD | {"served_as": ["gpt-6-luna"]}, "while it reasons"),
        ("openai-chat", "gpt-6-luna", {"body": {"logprobs": True}}, "Remove it from body"),
        ("openai-chat", "gpt-5.4", {"body": {"top_logprobs": 9}}, "at most 5"),
        ("anthropic", "claude-opus-5-5", DISABLED, 'effort = "low" in place'),
        ("anthropic", "claude-sonnet-5-5", DISABLED, "thinking = false"),
        ("anthropic", "mine", COLD | {"served_as": ["claude-opus-5"]}, "takes no temperature"),
        ("openai-responses", "m", {"body": {"max_tokens": 9}}, "Use the key max_tokens"),
        ("gemini", "gemini-3.8-flash", LOGPROBS, 'reply = "probabilities"'),
        ("openrouter-chat", "anthropic/claude-sonnet-5.5", LOGPROBS, 'reply = "probabilities"'),
        ("anthropic", "claude-sonnet-5-5", COLD | OLD_API, "Remove it from body."),
        ("anthropic", "claude-haiku-4-5-20251001", COLD, 'anthropic-version = "2023-06-01"'),
        ("anthropic", "claude-sonnet-5-6", {"thinking": False}, 'effort = "low" in place'),
        ("anthropic", "claude-opus-5-5", {"thinking": False}, 'effort = "low" in place'),
        ("anthropic", "claude-mythos-preview", {"thinking": False}, 'effort = "low" in place'),
        ("anthropic", "claude-opus-5", {"thinking": False, "effort": "max"}, 'effort = "high"'),
        ("anthropic", "claude-opus-4-5", {"thinking": True}, "budget_tokens"),
        ("anthropic", "claude-sonnet-4-5", {"effort": "low"}, "takes no effort"),
        ("anthropic", "claude-sonnet-4-6", {"effort": "xhigh"}, 'effort = "high"'),
    ],
)
def test_a_rejected_setting_is_refused_with_its_fix(service, name, keys, fix):
    assert fix in refusal(service, name, **keys)


@pytest.mark.parametrize(
    ("service", "name", "keys"),
    [
        ("openai-chat", "gpt-6-luna", {"effort": "none"}),
        ("openai-chat", "gpt-4.1", {}),
        ("anthropic", "claude-sonnet-4-6", OLD_API),
        ("anthropic", "claude-3-5-haiku-20241022", OLD_API),
        ("anthropic", "a-model-behind-a-gateway", {}),
        ("chat", "gpt-6-luna", {}),
    ],
)
def test_temperature_is_sent_where_it_is_taken(service, name, keys):
    assert body(service, model=name, **COLD, **keys)["temperature"] == 0


@pytest.mark.parametrize(
    ("name", "off"),
    [
        ("claude-sonnet-5-5", "between_tools"),
        ("claude-sonnet-5-5-20261001", "between_tools"),
        ("claude-sonnet-5-20260501", "disabled"),
        ("claude-haiku-5-5", "disabled"),
        ("claude-opus-5", "disabled"),
    ],
)
def test_thinking_is_turned_off_as_each_claude_wants(name, off):
    assert body("anthropic", model=name, thinking=False)["thinking"] == {"type": off}


def test_thinking_on_a_service_that_lacks_it_points_to_effort():
    with pytest.raises(BadInput, match="Use effort"):
        model("openai-responses", thinking=False)


def test_a_header_replaces_ours_in_any_letter_case():
    given = {"Anthropic-Version": "2023-06-01", "user-agent": "mine", "authorization": "old"}
    haiku = model("anthropic", model="claude-haiku-4-5", headers=given, key_env="K", **COLD)
    sent = httpx.Headers(endpoint_for(haiku, {"K": "key"}, "").headers)
    assert [sent[name] for name in given] == ["2023-06-01", "mine", "Bearer key"]


def test_no_fix_leads_to_another_refusal():
    assert "thinking" not in refusal("anthropic", "claude-opus-5-6", effort="none")
    assert "thinking = false" in refusal("anthropic", "claude-sonnet-5-5", effort="none")


@pytest.mark.parametrize(
    ("service", "name", "code"),
    [
        ("openai-decisions", "gpt-6-luna", 2),
        ("openrouter-decisions", "typesafe/jev-1.13", 2),
        ("openrouter-decisions", "google/gemini-decision-2", 0),
        ("gemini-decisions", "gemini-decision-2", 0),
    ],
)
def test_eleven_levels(lab, service, name, code):
    task = {"type": "score", "options": list("ABCDEFGHIJK")}
    lab.write(1, [lab.model(service=service, model=name)], task)
    assert ("at most 10" in lab.record("--dry-run", code=code).stderr) == (code == 2)


def test_a_schema_with_more_values_than_openai_takes(lab):
    asked = {"question": "Which?", "label": "label", "options": ["A", *map(str, range(76))]}
    models = [lab.model(service="openai-chat", model="gpt-6-luna")]
    for count, code in ((12, 0), (13, 2)):
        task = {
            "question": None,
            "options": None,
            "questions": {f"q{n}": asked for n in range(count)},
        }
        said = lab.write(1, models, task).record("--dry-run", code=code).stderr
        assert ("1,001 options" in said) == (code == 2)
