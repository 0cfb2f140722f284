"""A written policy, applied by the manual's own snippets, and checked on a later recording."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

import toolkit
from tests import tickets
from tests.guides.following import blocks
from tests.standin import error
from tests.support import gold, right, run, wrong
from toolkit.advice.request import shared_request
from toolkit.protocols.resolve import resolve_model
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request
from toolkit.study.item import Item, Question, State
from toolkit.study.schema import Model

KEY = "canary4Fq9Zt7Lm2Xw8Rb5Nc"
YES_NO = {"type": "yes-no", "options": None}
GUARDED = [
    {"id": n, "text": f"case {n} x", "label": ("yes", "no", "no")[n % 3]} for n in range(300)
]


def in_python(policy, replies):
    scope = {}
    exec(blocks("manual/policies.md", "python")[0], scope)
    return [scope["decide"](policy, answers) for answers in replies]


def in_javascript(policy, replies):
    if not shutil.which("node"):
        pytest.skip("node is not on the path")
    calls = f"{json.dumps(replies)}.map((answers) => decide({json.dumps(policy)}, answers))"
    [snippet] = blocks("manual/policies.md", "javascript")
    Path("apply.js").write_text(f"{snippet}\nconsole.log(JSON.stringify({calls}));")
    return json.loads(subprocess.check_output(["node", "apply.js"]))


@pytest.fixture
def applied(lab):
    """A function that writes the policy, and returns the tables and each decision's share."""
    tried = []

    def apply(*flags):
        printed = json.loads(run("recommend", "s", "--json", "--out", "p.json", *flags).stdout)
        last = {line["item"]: line for line in lab.lines() if not line.get("void")}
        replies = [json.loads(line["reply"]).get("answers", {}) for line in last.values()]
        policy = json.loads(Path("p.json").read_text())
        decisions = in_python(policy, replies)
        tried.append((policy, replies, decisions))
        return printed["tables"], {name: n / len(replies) for name, n in Counter(decisions).items()}

    yield apply
    for policy, replies, decisions in tried:  # Last, so that with no node only this is skipped.
        assert in_javascript(policy, replies) == decisions


def cheap_or_dear(call):
    if call.model == "llm":
        return right(call, cost=0.01)
    if call.number in (7, 8):
        return call.answer("nonsense" if call.number == 7 else None, vector=[1, 0, 0, 0], cost=1e-5)
    confidence = 0.3 + 0.7 * call.luck() ** 0.3
    label = gold(call.number) if call.luck(1) < confidence**0.3 else wrong(call.number)
    vector = [confidence if one == label else (1.015 - confidence) / 3 for one in call.options]
    return call.answer(label, vector=vector if call.number % 50 else [0.9] * 4, cost=1e-5)


def record(lab, *flags, **study):
    lab.server.respond = study.pop("respond", cheap_or_dear)
    lab.write(300, [lab.model(), lab.model("llm")], record={"retries": 0}, **study).record(*flags)


@pytest.mark.parametrize("scoring", [{}, {"probabilities": "rescaled", "answer": "most-probable"}])
def test_a_cascade(lab, applied, scoring):
    record(lab, scoring=scoring)
    tables, shares = applied()
    assert tables["verdicts"][0]["verdict"] == "cascade"
    assert shares["accept"] == tables["verdicts"][0]["kept"]


def test_a_threshold(lab, applied):
    lab.server.respond = cheap_or_dear
    lab.write(300, record={"retries": 0}).record()
    tables, shares = applied("--max-error", 0.08)
    assert 0.2 < shares["accept"] == tables["thresholds"][0]["coverage"] < 0.99


def guarding(call):
    if call.number == 3:
        return error(400, "The input was flagged")
    p_yes = round((0.6 if call.number % 3 else 1) - 0.6 * call.luck(), 2)
    return call.answer("yes", {6: -0.2, 7: 1.3}.get(call.number, p_yes))


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_guard(lab, applied, positive):
    lab.server.respond = guarding
    lab.write(GUARDED, task=YES_NO, record={"retries": 0}).record()
    tables, shares = applied("--positive", positive)
    assert (len(shares), shares["review"]) == (3, tables["guards"][0]["reviewed"])
    assert run("check", "s", "--policy", "p.json").stdout.startswith("Holds")
    lab.server.respond = lambda call: (
        guarding(call) if call.number % 30 < 2 else call.answer("yes", 7)
    )
    lab.record("--new", "--accept-errors")
    assert "broken       better than" in run("check", "s", "--policy", "p.json", code=1).stdout


def test_whole_items_need_every_answer(lab, applied):
    def respond(call):
        number = tickets.number_of(call)
        unsure = call.model == "m" and number % 5 == 0
        other = {"urgent": "no" if tickets.golds(number)["urgent"] == "yes" else "yes"}
        reply = tickets.answering(
            call, 1e-5 if call.model == "m" else 0.01, **other if unsure else {}
        )
        if unsure:
            reply.body["answers"]["urgent"]["noul"] = 0.55 if other["urgent"] == "yes" else 0.45
        return reply

    lab.server.respond = respond
    tickets.write(lab, 200, [lab.model(), lab.model("llm")]).record()
    tables, shares = applied()
    assert (tables["verdicts"][0]["question"], tables["verdicts"][0]["kept"]) == (None, 0.8)
    assert shares["accept"] == 0.8
    assert "0.8 or more for every question" in toolkit.recommend("s").verdict


def test_what_a_policy_holds(recorded):
    lab = recorded(record)
    run("recommend", "s", "--out", "p.json")
    policy = json.loads(Path("p.json").read_text())
    assert policy == toolkit.recommend("s").policy
    assert (policy["digest"], policy["model"]["served"]) == (toolkit.replay("s").digest, ["m"])
    asked, sent = policy["questions"]["answer"], lab.server.calls[0].body["questions"]["answer"]
    assert {key: asked[key] for key in sent} == sent
    tested = lab.table("calibration")[0]
    assert tested["p"] <= 0.05
    assert asked["recalibration"]["slope"] == tested["slope"]


AWKWARD = 'case {} "quoted" \\ $& $1 <<state>> {{text}} caf\N{LATIN SMALL LETTER E WITH ACUTE}\nend'


def asked_in_python(policy, states):
    scope = {}
    exec(blocks("manual/policies.md", "python")[0], scope)
    return [scope["decide"](policy, scope["ask"](policy, state)) for state in states]


def asked_in_javascript(policy, states):
    if not shutil.which("node"):
        pytest.skip("node is not on the path")
    [snippet] = blocks("manual/policies.md", "javascript")
    Path("ask.mjs").write_text(
        f"{snippet}\nconst policy = {json.dumps(policy)}, all = [];\n"
        f"for (const state of {json.dumps(states)})\n"
        "  all.push(decide(policy, await ask(policy, state)));\n"
        "console.log(JSON.stringify(all));"
    )
    return json.loads(subprocess.check_output(["node", "ask.mjs"]))


@pytest.mark.parametrize(
    ("model", "state"),
    [({"prompt": "Read {text} <<state>>"}, None), ({}, {"ticket": "{text}", "shop": ["x"]})],
)
def test_the_snippets_go_from_a_text_to_a_decision(lab, monkeypatch, model, state):
    def respond(call):
        number = int(re.search(r"case (\d+)", str(call.text))[1])
        if number == 999:
            return error(500)
        unsure = call.model == "m" and number % 4 == 1
        label, cost = (wrong if unsure else gold)(number), 1e-5 if call.model == "m" else 0.01
        return call.answer(label, 0.5 if unsure else 0.9, cost=cost)

    monkeypatch.setenv("MY_KEY", KEY)
    lab.server.respond = respond
    items = [{"text": AWKWARD.format(n), "label": gold(n)} for n in range(100)]
    models = [lab.model(key_env="MY_KEY", headers={"X-Shop": "7"}, **model), lab.model("llm")]
    lab.write(items, models, task={"state": state}).record()
    recorded = [call.body for call in lab.server.calls]
    policy = toolkit.recommend("s", margin=0.05).policy
    assert not re.search(f"{KEY}|quoted", json.dumps(policy))

    texts = [AWKWARD.format(n) for n in (0, 1, 999)]
    states = [state | {"ticket": text} for text in texts] if state else texts
    for ask in (asked_in_python, asked_in_javascript):
        lab.server.calls.clear()
        assert ask(policy, states) == ["accept", "escalate", "escalate"]
        for call in lab.server.calls[:2]:
            assert call.body in recorded
            assert (call.headers["authorization"], call.headers["x-shop"]) == (f"Bearer {KEY}", "7")


@pytest.mark.parametrize("state", ["a text", {"a": ["text"]}])
@pytest.mark.parametrize(
    "service", [name for name in SERVICES if name not in ("local", "python", "column")]
)
def test_every_service_has_a_request_with_a_placeholder(service, state):
    model = resolve_model(Model(name="m", service=service, model="m", url="https://x.invalid"), "")
    asked = Question(text="Which?", options=dict.fromkeys("AB"))
    item = Item(task_set="t", id="1", state=State.of(state), questions=(asked,))
    other = replace(item, state=State.of(json.loads(json.dumps(state).replace("text", "mail"))))
    request = shared_request([item], model, None)
    assert request.filled(other.state) == json.loads(build_request(other, model))


def test_a_policy_holds_nothing_that_only_some_items_say(lab):
    items = [
        {"text": f"case {n} secret", "question": f"secret {n}?", "label": f"secret {n} {gold(n)}"}
        | {"options": json.dumps([f"secret {n} {label}" for label in "ABCD"])}
        for n in range(100)
    ]
    lab.server.respond = lambda call: call.answer(
        call.options[call.number % 4], cost=1e-5 if call.model == "m" else 0.01
    )
    models = [lab.model(), lab.model("llm", body={"history": "a secret of one customer"})]
    lab.write(items, models, task={"options": None}).record()
    policy = toolkit.recommend("s", margin=0.05).policy
    assert (policy["kind"], policy["request"]) == ("replace", None)
    assert "secret" not in json.dumps(policy)


def test_the_share_to_audit_fills_a_horizon_in_a_year(recorded):
    recorded(record)
    for volume, share in [(None, 0.02), (500_000, 0.0017), (100, 0.1)]:
        assert toolkit.recommend("s", volume=volume).policy["audit"]["share"] == share


def test_a_later_recording_is_held_to_the_promises(recorded):
    lab = recorded(record)
    run("recommend", "s", "--out", "p.json")
    assert (
        "holds        net loss against llm <= 0.02"
        in run("check", "s", "--policy", "p.json").stdout
    )

    def drifted(call):
        if call.model == "llm" or call.number % 10:
            return right(call, confidence=0.99, model=f"{call.model}-20270101")
        return call.answer(wrong(call.number), 1, model="m-20270101")

    record(lab, "--new", respond=drifted)
    result = run("check", "s", "--policy", "p.json", code=1)
    assert "broken       net loss against llm <= 0.02  (30 of 300, or 0.1)" in result.stdout
    assert "served as m-20270101" in result.stderr
    assert toolkit.diff("s/v1", toolkit.replay("s")).tables["builds"][0]["new"] == "m-20270101"

    record(lab, task={"question": "Which one?"})
    said = run("check", "s", "--policy", "p.json", code=1).stdout
    assert "broken       the same questions" in said


@pytest.mark.parametrize(
    ("text", "words"),
    [("{}", "this is no policy"), ("[", "no policy"), ('{"format": 9}', "format 9")],
)
def test_a_file_that_is_no_policy(lab, text, words):
    lab.write().record()
    Path("p.json").write_text(text)
    assert words in run("check", "s", "--policy", "p.json", code=2).stderr
