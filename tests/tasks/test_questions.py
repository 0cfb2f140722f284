"""Studies with several questions, a JSON state or wordings, from the file to each command."""

import json
import tomllib
from pathlib import Path

import pytest

from tests import tickets
from tests.imports import pick
from tests.standin import Reply
from tests.support import load_or_skip, run
from tests.tickets import MANUAL, TASK, answering, number_of
from tests.writing import write_csv
from toolkit import replay
from toolkit.replayer.replayed import replay_recording
from toolkit.report.pages.overview import summary_line
from toolkit.report.view import View


def requests(lab):
    lines = lab.record("--dry-run").stdout.splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def test_the_manuals_examples_run_on_the_embedded_model(lab):
    load_or_skip("minilm")
    texts = {"billing": "Refund the charge.", "technical": "There is a fault and an outage."}
    rows = [
        row | {"text": f"{texts[row['team']]} {row['id']}", "refund": "yes", "bug": "no"}
        for row in tickets.tickets(6)
    ]
    tasks = [TASK, MANUAL[1]["tasks"][0] | {"file": "items.csv"}]
    lab.write(rows, MANUAL[2]["models"], tasks=tasks).record()
    results = lab.table("results")
    assert pick(results, model="plain", question="team")["correct"] == 6
    assert {row["question"] for row in results} == {None, *tickets.OPTIONS, "refund", "bug"}
    assert pick(lab.table("ordinal"), model="plain")["rps"] > 0


def test_a_dry_run_shows_each_models_own_request(lab):
    wording = MANUAL[2]["models"][1]["wording"]
    tickets.write(lab, models=[lab.model("a"), lab.model("b", wording=wording)])
    plain, terse = (request["questions"] for request in requests(lab))
    assert terse["team"] == {
        "type": "choice",
        "instructions": "Team?",
        "criteria": {"billing": "Money", "technical": None},
    }
    assert (terse["mood"], lab.server.calls) == (plain["mood"], [])


@pytest.mark.parametrize(
    ("state", "sent"),
    [
        ("{text}", {"n": 1}),
        ("{plan}: {seats}", "pro: 3"),
        (
            {"of": {"seats": "{seats}", "all": ["{text}", 2]}},
            {"of": {"seats": 3, "all": [{"n": 1}, 2]}},
        ),
    ],
)
def test_a_placeholder_alone_keeps_its_type(lab, state, sent):
    row = {"text": {"n": 1}, "plan": "pro", "seats": 3, "label": "A"}
    Path("items.jsonl").write_text(json.dumps(row))
    words = {"question": {"goal": "Sort"}, "options": {"A": {"like": ["this"]}, "B": ""}}
    lab.write(task={"file": "items.jsonl", "state": state} | words)
    [request] = requests(lab)
    assert request["state"] == sent
    assert request["questions"]["answer"]["instructions"] == words["question"]
    assert request["questions"]["answer"]["criteria"] == {"A": {"like": ["this"]}, "B": None}


@pytest.mark.usefixtures("datasets")
def test_padding_goes_into_the_text_field(lab):
    def respond(call):
        return answering(call, **({"mood": None} if b"Note" in call.raw else {}))

    lab.server.respond = respond
    tickets.write(lab, task={"padding": [0, 1500]}).record()
    padded = max((call.body["state"] for call in lab.server.calls), key=lambda s: len(str(s)))
    assert (padded["plan"], len(padded["message"]) > 4096) == ("pro", True)
    changes = {row["question"]: row["change"] for row in lab.table("rot")}
    assert changes == {None: -1, "team": 0, "urgent": 0, "mood": -1}


def with_question(name, **keys):
    return {"questions": TASK["questions"] | {name: TASK["questions"].get(name, {}) | keys}}


@pytest.mark.usefixtures("datasets")
@pytest.mark.parametrize(
    ("task", "model", "message"),
    [
        ({"state": {"m": "Says: {text}"}, "padding": [0, 99]}, {}, "padded only in a field"),
        ({"state": {"m": "{mesage}"}}, {}, "mesage"),
        ({"question": "Which?"}, {}, "it has questions, so move"),
        (with_question("mood", options=[1, 2]), {}, "'3' is not an option of mood"),
        (with_question("mood", options=list(range(11))), {"service": "typesafe"}, "at most 10"),
        (
            {"questions": {f"q{n}": TASK["questions"]["team"] for n in range(65)}},
            {"service": "cloudflare"},
            "has 65 questions, and m takes at most 64",
        ),
        ({}, {"wording": {"taem": {"question": "So?"}}}, "no such question"),
        ({}, {"wording": {"team": {"options": {"sales": "Sales"}}}}, "'sales' is no option"),
        ({}, {"prompt": "{text} {question}"}, "has room for one"),
    ],
)
def test_what_cannot_work_is_refused_before_asking(lab, task, model, message):
    tickets.write(lab, models=[lab.model(**model)], task=task)
    assert message in lab.record("--dry-run", code=2).stderr
    assert message in lab.record(code=2).stderr
    assert lab.server.calls == []


def test_gates_and_diffs_go_by_question(lab):
    lab.server.respond = answering
    tickets.write(lab).record()
    lab.server.respond = lambda call: answering(call, mood="2")
    lab.record("--new")
    gate = "check", "s", "--require"
    run(*gate, "accuracy >= 1", "--question", "team")
    assert "2 of 4 checks failed" in run(*gate, "accuracy >= 1", code=1).stderr
    assert "1 of 1 check failed" in run(*gate, "accuracy >= 1", "--question", "all", code=1).stderr
    run(*gate, "mae <= 0.67")
    run(*gate, "mae <= 0.66", code=1)
    run(*gate, "mae <= 1", "--question", "team", code=2)

    versions = "cassettes/s/v1", "cassettes/s/v2"
    tables = json.loads(run("diff", *versions, "--json", code=1).stdout)["tables"]
    broken = {row["question"]: row["broken"] for row in tables["drift"]}
    assert broken == {None: 8, "team": 0, "urgent": 0, "mood": 8}
    assert pick(tables["shifts"], figure="mae")["new"] == 8 / 12
    said = run("diff", *versions, code=1).stdout
    assert "mean error of m rose by 0.667 levels on tickets, question mood" in said
    assert "8 answers changed" in said


@pytest.mark.parametrize("out", ["out.csv", "out.jsonl"])
def test_an_export_imports_to_the_same_figures(lab, out):
    slips = {0: {"team": None}, 1: {"mood": "3"}}
    lab.server.respond = lambda call: answering(call, 0.002, **slips.get(number_of(call), {}))
    tickets.write(lab).record()
    run("export", "s", "--format", "outcomes", "--out", out)
    run("import", out, "--name", "again")
    ours, again = replay("s").tables, replay("again").tables
    for name in ("results", "ordinal", "confusion", "reliability"):
        assert again[name] == ours[name]
    assert pick(again["spend"])["spend_usd"] == pytest.approx(0.024)


def test_correcting_one_questions_label_asks_nothing(lab):
    lab.server.respond = answering
    tickets.write(lab).record()
    first, *rest = tickets.tickets(12)
    write_csv("items.csv", [first | {"mood": "3"}, *rest])
    assert lab.asked_by() == []
    assert pick(lab.table("ordinal"))["too_low"] == 1 / 12


def test_init_writes_a_question_for_each_label():
    write_csv("t.csv", tickets.tickets(12))
    flags = "--label", "team", "--label", "urgent", "--label", "mood"
    said = run("init", "all", "--from", "t.csv", *flags).stdout
    assert "'mood'" in said
    assert 'type = "score"' in said
    [task] = tomllib.loads(Path("all/tasks/t.toml").read_text())["tasks"]
    kinds = {name: question.get("type") for name, question in task["questions"].items()}
    assert kinds == {"team": None, "urgent": "yes-no", "mood": None}
    assert '"urgent":{"type":"noul"' in run("record", "all/tasks/t.toml", "--dry-run").stdout
    refusal = run("init", "x", "--from", "t.csv", *flags, "--question", "So?", code=2).stderr
    assert "once for each --label" in refusal


def test_a_diff_follows_a_renamed_question_and_names_a_new_one(lab):
    def ask(**questions):
        lab.write(tickets.tickets(12), tasks=[TASK | {"questions": questions}]).record()

    def respond(call):
        team = tickets.golds(number_of(call) + ("desk" in call.body["questions"]))["team"]
        return Reply({"answers": {name: {"choice": team} for name in call.body["questions"]}})

    team, lab.server.respond = TASK["questions"]["team"], respond
    other = team | {"question": "Who else?"}
    ask(team=team, other=other)
    ask(desk=team, other=other)
    ask(desk=team, other=other, third=other)
    said = run("diff", "cassettes/s/v1", "cassettes/s/v2", code=1).stdout
    assert "fell by 100.0 points on tickets, question desk" in said
    said = run("diff", "cassettes/s/v2", "cassettes/s/v3").stdout
    assert "whole items are not compared, nor third, which one side lacks" in said
    assert "relabelled" not in said


@pytest.mark.parametrize("id_column", ["id", "other"])
def test_one_file_under_two_states_is_one_set_of_items(lab, id_column):
    rows = [{id_column: row.pop("id")} | row for row in tickets.tickets(12)]
    lab.server.respond = answering
    lab.write(rows, tasks=[TASK, TASK | {"name": "bare", "state": "{text}"}]).record()
    assert "12 items" in summary_line(View(replay_recording(lab.v1)))


@pytest.mark.parametrize(
    ("task", "warning"),
    [
        ({"state": "{text} {team}"}, "'team': the state shows"),
        (with_question("mood", options=[3, 1, 2]), "so 3 is the lowest"),
        (with_question("mood", question="On {plan}?"), "{plan} is sent as it stands"),
    ],
)
def test_likely_mistakes_get_a_warning(lab, task, warning):
    assert "Warning" not in tickets.write(lab).record("--dry-run").stderr
    assert warning in tickets.write(lab, task=task).record("--dry-run").stderr


def test_a_level_may_come_back_as_a_number(lab):
    lab.server.respond = lambda call: answering(call, mood=number_of(call) % 3 + 1.0)
    tickets.write(lab, models=[lab.model("m", "chat")]).record()
    assert pick(lab.table("results"), question="mood")["correct"] == 12
