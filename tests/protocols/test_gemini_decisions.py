"""Gemini's Decisions API, against its SDK on loopback."""

import json

import pytest
from google import genai

from tests.protocols.wire import body, item_of, read
from tests.standin import Reply
from toolkit import replay
from toolkit.protocols.gemini_decisions import API
from toolkit.protocols.services import SERVICES
from toolkit.study.item import Item, Question, State
from toolkit.study.schema import Model

KEY = "not-a-real-key"
QUESTIONS = {
    "team": {"question": "Which team?", "options": {"cards": "Lost cards", "loans": ""}},
    "angry": {"question": "Angry?", "type": "yes-no", "options": {"yes": "Shouts", "no": "Polite"}},
    "new": {"question": "A new customer?", "type": "yes-no"},
    "risk": {"question": "How risky?", "type": "score", "options": ["low", "high"]},
}
ANSWERS = {
    "team": {"type": "choice", "choice": "cards", "probabilities": {"cards": 0.9, "loans": 0.1}},
    "angry": {"type": "noul", "noul": 0.2},
    "new": {"type": "noul", "noul": 0.6},
    "risk": {"type": "score", "score": 0.7, "probabilities": {"0": 0.3, "1": 0.7}, "legend": {}},
}


def test_all_three_types_are_asked_as_the_sdk_asks_and_are_read(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    answers = {name: one | {"confidence": 0.5} for name, one in ANSWERS.items()}
    usage = {"total_input_tokens": 90, "total_output_tokens": 0, "total_tokens": 90}
    lab.server.respond = lambda call: Reply({"answers": answers, "usage": usage})
    own = {"url": f"{lab.server.url}/v1beta/decisions", "key_env": "MY_KEY", "price": {"input": 2}}
    lab.write(
        [{"text": "I lost it", "team": "cards", "angry": "no", "new": "yes", "risk": "high"}],
        [lab.model(service="gemini-decisions", **own)],
        {"question": None, "options": None, "questions": QUESTIONS},
    ).record()
    assert {
        row["question"]: (row["choice"], row["confidence"]) for row in replay(lab.v1).outcomes
    } == {
        "team": ("cards", 0.9),
        "angry": ("no", 0.8),
        "new": ("yes", 0.6),
        "risk": ("high", 0.7),
    }
    assert lab.table("spend")[0]["spend_usd"] == pytest.approx(90 * 2e-6)

    described = {"true_description": "Shouts", "false_description": "Polite"}
    teams = {"cards": "Lost cards", "loans": ""}
    options = {"base_url": lab.server.url, "api_version": "v1beta"}  # The API is still in beta.
    with genai.Client(api_key=KEY, http_options=options) as client:
        parsed = client.decisions.create(
            model="m",
            input="I lost it",
            questions={
                "team": {"type": "choice", "instructions": "Which team?", "criteria": teams},
                "angry": {"type": "noul", "instructions": "Angry?", "criteria": described},
                "new": {"type": "noul", "instructions": "A new customer?"},
                "risk": {
                    "type": "score",
                    "instructions": "How risky?",
                    "criteria": ["low", "high"],
                },
            },
        )
    assert (parsed.answers["risk"].score, parsed.usage.total_input_tokens) == (0.7, 90)
    ours, theirs = lab.server.calls
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert SERVICES["gemini-decisions"].url.endswith(theirs.path)
    for header in ("x-goog-api-key", "authorization"):
        assert ours.headers.get(header) == theirs.headers.get(header)


def test_json_goes_as_text():
    question = Question(text={"ask": "Which?"}, options={"a": {"means": "é"}, "b": None})
    item = Item(task_set="t", id="1", state=State.of({"text": "x"}), questions=(question,))
    sent = body("gemini-decisions", item)
    asked = sent["questions"]["answer"]
    assert json.loads(sent["input"]) == {"text": "x"}
    assert json.loads(asked["instructions"]) == {"ask": "Which?"}
    assert asked["criteria"] == {"a": '{"means": "é"}', "b": ""}


def test_a_blocked_input_is_a_refusal_though_it_counts_no_tokens():
    blocked = {"prompt_feedback": {"block_reason": "prohibited_content"}}
    assert read(blocked, "gemini-decisions").status == "refused"


@pytest.mark.parametrize(("label", "problems"), [("a b", 0), (" a", 1), ("a\nb", 1)])
def test_labels_that_it_rejects(label, problems):
    item = item_of({label: None, "z": None})
    assert len(list(API.item_problems(item, Model(name="m")))) == problems
