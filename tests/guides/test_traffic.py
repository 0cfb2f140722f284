"""The guide from traffic to a verdict, followed as written for an application on each SDK."""

import csv
import json
import re
import shlex
from pathlib import Path

import anthropic
import openai
import pytest
import tomlkit
import typesafe_sdk
from google import genai

from tests.fixtures.service import served
from tests.guides.following import blocks, follow
from tests.standin import Reply, StandIn
from tests.support import everything_in, run

KEY = "canary4Fq9Zt7Lm2Xw8Rb5Nc"
TEAMS = ["billing", "delivery", "technical"]
TICKETS = 300
PROMPT = "You route tickets for a shop. Reply with billing, delivery or technical."


def on_typesafe(url, tickets):
    team = {"type": "choice", "instructions": "Which team?", "criteria": dict.fromkeys(TEAMS)}
    with typesafe_sdk.TypeSafeClient(api_key=KEY, base_url=url) as client:
        for ticket in tickets:
            reply = client.system_one(model="large", state=ticket, questions={"team": team})
            yield reply.answers["team"].choice


def on_openai(url, tickets):
    with openai.OpenAI(api_key=KEY, base_url=f"{url}/v1") as client:
        for ticket in tickets:
            messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": ticket}]
            reply = client.chat.completions.create(model="large", messages=messages, temperature=0)
            yield reply.choices[0].message.content


def on_responses(url, tickets):
    with openai.OpenAI(api_key=KEY, base_url=f"{url}/v1") as client:
        for ticket in tickets:
            asked = {"model": "large", "instructions": PROMPT, "input": ticket}
            yield client.responses.create(**asked).output_text


def on_anthropic(url, tickets):
    system = [{"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}]
    asked = {"model": "large", "max_tokens": 9, "system": system, "stop_sequences": ["</team>"]}
    with anthropic.Anthropic(api_key=KEY, base_url=url) as client:
        for ticket in tickets:
            turns = [
                {"role": "user", "content": ticket},
                {"role": "assistant", "content": "<team>"},
            ]
            yield client.messages.create(messages=turns, **asked).content[0].text


def on_gemini(url, tickets):
    config = {"system_instruction": PROMPT, "response_mime_type": "text/x.enum"}
    config["response_schema"] = {"type": "STRING", "enum": TEAMS}
    with genai.Client(api_key=KEY, http_options={"base_url": url}) as client:
        for ticket in tickets:
            yield client.models.generate_content(model="large", contents=ticket, config=config).text


def team_of(ticket, mistaken=False):
    return TEAMS[(int(ticket.split()[1]) + mistaken) % 3]


def simulated_models(call):
    """The large one errs on 1 ticket in 20. The small one is unsure of 1 in 4, and errs there."""
    ticket = re.search(r"Ticket \d+", call.raw.decode())[0]
    number, is_small = int(ticket.split()[1]), call.model == "small"
    unsure = is_small and number % 4 == 1
    team = team_of(ticket, unsure or (not is_small and number % 20 == 0))
    usage = {"input_tokens": 100, "output_tokens": 1}
    if call.path.endswith("/completions"):
        return call.says(team)
    if call.path.endswith("/messages"):
        content = [{"type": "text", "text": team}]
        return Reply({"content": content, "stop_reason": "stop_sequence", "usage": usage})
    if call.path.endswith("/responses"):
        content = [{"type": "output_text", "text": team}]
        return Reply({"output": [{"type": "message", "content": content}], "usage": usage})
    if call.path.endswith(":generateContent"):
        candidate = {"content": {"parts": [{"text": team}]}, "finishReason": "STOP"}
        return Reply({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100}})
    top = 0.5 if unsure else 0.9
    vector = {one: top if one == team else round((1 - top) / 2, 2) for one in TEAMS}
    answer = {"type": "choice", "choice": team, "confidence": top, "probabilities": vector}
    answers = dict.fromkeys(call.body["questions"], answer)
    return Reply({"model": call.model, "answers": answers, "usage": usage})


@pytest.fixture
def upstream():
    standin = StandIn(simulated_models)
    yield standin
    standin.close()


def edit_study(change):
    path = Path("tasks/traffic.toml")
    study = tomlkit.parse(path.read_text())
    change(study)
    path.write_text(tomlkit.dumps(study))


def fill_in_labels(path):
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    *_, column, _ = rows[0]
    with path.open("w", newline="") as file:
        sheet = csv.DictWriter(file, rows[0])
        sheet.writeheader()
        sheet.writerows(row | {column: team_of(row["text"])} for row in rows)
    return len(rows)


def verdict():
    [row] = json.loads(run("recommend", "traffic", "--json").stdout)["tables"]["verdicts"]
    return row


def captured_and_recorded(application, numbers, upstream, monkeypatch):
    """Follow the guide's first two steps."""
    capture, init, record, *_ = blocks("guides/traffic.md", "sh")
    tickets = [f"Ticket {number} needs a reply." for number in numbers]

    _, command, *flags = shlex.split(re.sub(r"https://\S+", upstream.url, capture))
    assert command == "serve"
    with served(*flags) as (url, _):
        routed = list(application(url, tickets))
    assert routed == [team_of(one, n % 20 == 0) for n, one in zip(numbers, tickets)]
    assert all(KEY in str(call.headers) for call in upstream.calls)

    def add_prices_and_a_candidate(study):
        today = study["models"][0]
        today["price"] = {"input": 10, "output": 10}
        small = {"name": "small", "service": "systemone", "model": "small", "price": {"input": 0.1}}
        study["models"][1] = small | {"url": f"{upstream.url}/v1/systemone"}  # for the local one

    follow(init, monkeypatch)
    edit_study(add_prices_and_a_candidate)
    upstream.calls.clear()
    follow(record, monkeypatch)
    assert [call.model for call in upstream.calls] == ["small"] * len({*numbers})
    assert b"canary" not in b"".join(everything_in("..").values())


@pytest.mark.parametrize("application", [on_typesafe, on_responses, on_anthropic, on_gemini])
def test_from_capture_to_policy_with_no_labels(application, upstream, monkeypatch):
    agreed = [number for number in range(1, 16) if number % 4 != 1]
    captured_and_recorded(application, agreed * 4, upstream, monkeypatch)
    run("recommend", "traffic", "--margin", 0.2, "--out", "policy.json")
    assert json.loads(Path("policy.json").read_text())["questions"]
    assert verdict()["n"] == 44


def test_from_capture_to_policy_with_labels(upstream, monkeypatch):
    *_, label, conclude = blocks("guides/traffic.md", "sh")
    captured_and_recorded(on_openai, range(TICKETS), upstream, monkeypatch)
    unlabelled = verdict()
    assert (unlabelled["n"], unlabelled["n_labelled"]) == (TICKETS, 0)

    follow(label, monkeypatch)
    labelled = fill_in_labels(Path("tasks/labels.csv"))
    edit_study(lambda study: study["tasks"][0].add("labels", "labels.csv"))
    upstream.calls.clear()
    follow(conclude, monkeypatch)
    assert upstream.calls == []
    final = verdict()
    assert (final["verdict"], final["n_labelled"]) == ("cascade", labelled)
    assert final["kept"] == 0.75 > (unlabelled["kept"] or 0)

    policy, deciding = json.loads(Path("policy.json").read_text()), {}
    exec(blocks("manual/policies.md", "python")[0], deciding)
    for top, accepted in ((0.9, True), (0.5, False)):
        vector = dict(zip(TEAMS, [top, 1 - top, 0]))
        [name] = policy["questions"]
        answers = {name: {"choice": TEAMS[0], "probabilities": vector}}
        assert (deciding["decide"](policy, answers) == "accept") is accepted
