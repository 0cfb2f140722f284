"""Several questions in one request: what is sent, and how real replies are read."""

import json

import jsonschema
import openai
import pytest
import typesafe_sdk
import yaml

from tests import tickets
from tests.imports import pick
from tests.protocols.test_contracts import body, read
from tests.standin import Reply, error
from tests.support import shared
from tests.tickets import TASK, answering, number_of
from toolkit import replay, use_cassette
from toolkit.protocols.answers import score_answer
from toolkit.study.item import YES_NO, Item, Question, State
from toolkit.study.schema import Scoring

TEAM, URGENT, MOOD = TASK["questions"].values()
STATE = {"message": "case 0 here", "plan": "pro"}
EVERY_API = [
    ("typesafe", {}),
    ("openrouter-decisions", {}),
    ("cloudflare", {}),
    ("openai-decisions", {}),
    ("chat", {"reply": "label"}),
    ("chat", {"reply": "probabilities"}),
    ("openrouter-chat", {"reply": "systemone"}),
]


def ask_typesafe(url):
    yes, no = URGENT["options"].values()
    questions = {
        "team": typesafe_sdk.Choice(instructions=TEAM["question"], criteria=TEAM["options"]),
        "urgent": typesafe_sdk.Noul(
            instructions=URGENT["question"], criteria={"true": yes, "false": no}
        ),
        "mood": typesafe_sdk.Score(
            instructions=MOOD["question"], criteria=list(MOOD["options"].values())
        ),
    }
    with typesafe_sdk.TypeSafeClient(api_key="unused", base_url=url) as client:
        return client.system_one(model="m", state=STATE, questions=questions).answers["team"].choice


def ask_openai(url):
    def described(field, labels, question):
        return [{field: k, "description": v} for k, v in zip(labels, question["options"].values())]

    questions = [
        {"type": "choice", "choices": described("value", TEAM["options"], TEAM)},
        {"type": "choice", "choices": described("value", [True, False], URGENT)},
        {"type": "score", "levels": described("label", "123", MOOD)},
    ]
    for question, (name, ours) in zip(questions, TASK["questions"].items()):
        question |= {"name": name, "instructions": ours["question"]}
    state = [{"role": "user", "content": [{"type": "input_json", "data": STATE}]}]
    with openai.OpenAI(api_key="unused", base_url=f"{url}/v1") as client:
        return (
            client.decisions.create(model="m", input=state, questions=questions).answers[0].choice
        )


@pytest.mark.parametrize(
    ("service", "path", "application"),
    [("typesafe", "systemone", ask_typesafe), ("openai-decisions", "decisions", ask_openai)],
)
def test_the_body_is_the_sdks_and_the_recording_answers_it(lab, service, path, application):
    lab.server.respond = answering
    model = lab.model(service=service, url=f"{lab.server.url}/v1/{path}")
    tickets.write(lab, 1, [model]).record()
    application(lab.server.url)
    ours, theirs = lab.server.calls
    assert ours.body == theirs.body
    with use_cassette("cassettes/s"):
        assert application(lab.server.url) == "billing"
    assert len(lab.server.calls) == 2


@pytest.mark.parametrize("service", ["typesafe", "openai-decisions"])
def test_the_body_fits_the_schema(lab, service):
    lab.server.respond = answering
    tickets.write(lab, 1, [lab.model(service=service)]).record()
    contract = json.loads(shared(f"wire/schemas/{service}-request.schema.json").read_text())
    jsonschema.validate(lab.server.calls[0].body, contract)


@pytest.mark.parametrize(("service", "keys"), EVERY_API)
def test_one_bad_answer_leaves_the_others_and_is_not_asked_again(lab, service, keys):
    slips = {0: {"team": None}, 1: {"mood": "3"}, 2: {"urgent": "yes", "mood": "1"}}
    lab.server.respond = lambda call: answering(call, 0.002, **slips.get(number_of(call), {}))
    model = lab.model(service=service, **keys)
    tickets.write(lab, 12, [model], record={"retry_invalid": True}).record()
    rows = lab.table("results")
    assert [(row["question"], row["correct"], row["n"]) for row in rows] == [
        (None, 9, 12),
        ("team", 11, 12),
        ("urgent", 11, 12),
        ("mood", 10, 12),
    ]
    assert pick(lab.table("ordinal"))["mae"] == 3 / 12
    spend = pick(lab.table("spend"))
    controls = spend["voided"]
    assert len(lab.server.calls) == 12 + controls
    assert all(b"Money is at risk now" in call.raw for call in lab.server.calls)
    assert [row["cost_per_1k_usd"] for row in rows] == pytest.approx([2] * 4)
    assert spend["spend_usd"] == pytest.approx(0.002 * (12 + controls))


def test_a_reply_with_no_valid_answer_is_asked_again(lab):
    def respond(call):
        nothing = (
            dict.fromkeys(tickets.OPTIONS) if (number_of(call), call.attempt) == (3, 1) else {}
        )
        return answering(call, **nothing)

    lab.server.respond = respond
    tickets.write(lab, record={"retry_invalid": True}).record()
    assert pick(lab.table("results"), question=None)["correct"] == 12


def test_a_provider_error_fails_every_question(lab):
    lab.server.respond = lambda call: answering(call) if number_of(call) else error(400)
    tickets.write(lab).record()
    assert [row["provider_error"] for row in lab.table("results")] == [1] * 4
    assert pick(lab.table("failures"))["outcomes"] == 1


def test_rotations_turn_only_the_choice(lab):
    lab.server.respond = answering
    tickets.write(lab, 1, task={"rotations": 2}).record()
    first, second = (call.body["questions"] for call in lab.server.calls)
    assert list(first["team"]["criteria"]) == list(second["team"]["criteria"])[::-1]
    assert json.dumps([first["urgent"], first["mood"]]) == json.dumps(
        [second["urgent"], second["mood"]]
    )
    assert [row["choice"] == row["gold"] for row in replay("s").outcomes] == [True] * 6


@pytest.mark.parametrize(
    ("vector", "mean", "level"),
    [
        ({"0": 0.4, "1": 0.2, "2": 0.4}, 1.0, "low"),
        ({"0": 0.1, "1": 0.2, "2": 0.7}, 1.6, "high"),
        (None, 1.4, "middle"),
        (None, 7, None),
        (None, None, None),
    ],
)
def test_a_scores_answer(vector, mean, level):
    levels = dict.fromkeys(["low", "middle", "high"])
    assert score_answer(vector, mean, levels, Scoring()).choice == level


def item_from(request):
    def question(name, type, instructions="", criteria=None):
        if type == "noul":
            meanings = {"yes": (criteria or {}).get("true"), "no": (criteria or {}).get("false")}
            return Question(name=name, type="yes-no", text=instructions, options=meanings)
        options = {str(n): one for n, one in enumerate(criteria)} if type == "score" else criteria
        return Question(name=name, type=type, text=instructions, options=options)

    questions = tuple(question(name, **one) for name, one in request["questions"].items())
    return Item(task_set="t", id="1", state=State.of(request["state"]), questions=questions)


def expected(name, metric, by):
    figures = json.loads(shared(f"published/{name}/expected.json").read_text())["figures"]
    return {one[by]: one["value"] for one in figures if one["metric"] == metric}


def test_a_real_clients_exchanges():
    decisions = expected("client-cassettes", "decisions", "file")
    assert len(decisions) == 4
    for file, wanted in decisions.items():
        cassette = yaml.safe_load(shared(f"published/client-cassettes/{file}").read_text())
        for exchange, labels in zip(cassette["interactions"], wanted, strict=True):
            request, reply = (exchange[side]["parsed_body"] for side in ("request", "response"))
            item = item_from(request)
            assert body("typesafe", item, model=request["model"]) == request
            answers = read(json.dumps(reply), "typesafe", item).answers(len(labels))
            assert {q.name: a.choice for q, a in zip(item.questions, answers)} == {
                name: ("no", "yes")[one] if isinstance(one, bool) else str(one)
                for name, one in labels.items()
            }


def test_real_replies_to_four_questions_give_their_authors_count():
    names = ("related", "action", "urgent", "value")
    questions = tuple(Question(name=n, type="yes-no", text="", options=YES_NO) for n in names)
    item = Item(task_set="t", id="1", state=State(""), questions=questions)
    lines = shared("published/chat-triage-four-questions/replies.jsonl").read_text().splitlines()
    right = 0
    for row in map(json.loads, lines):
        if (row["mode"], row["run"]) == ("four_noul", 1):
            related, action, urgent, value = read(json.dumps(row), "typesafe", item).answers(4)
            label = "valuable" if related.choice == value.choice == "yes" else "noise"
            if related.choice == action.choice == "yes":
                label = "urgent" if urgent.probabilities["yes"] >= 0.75 else "todo"
            right += label == row["gold"]
    assert right == expected("chat-triage-four-questions", "correct", "mode")["four_noul"]


@pytest.mark.parametrize(("widest", "rotations"), [(3, 2), (77, 2), (4, 4)])
def test_a_narrow_choice_is_rotated_too(lab, widest, rotations):
    def first_option(call):
        asked = call.body["questions"].items()
        answers = {name: {"choice": next(iter(one["criteria"]))} for name, one in asked}
        return Reply({"answers": answers})

    wide = TEAM | {"options": [*TEAM["options"], *map(str, range(widest - 2))]}
    lab.server.respond = first_option
    task = {"questions": {"wide": wide, "team": TEAM}, "rotations": rotations}
    tickets.write(lab, task=task).record()
    row = pick(lab.table("option_order"), question="team")
    assert (row["rotations"], row["flip_rate"], row["p"] < 0.01) == (2, 1, True)
