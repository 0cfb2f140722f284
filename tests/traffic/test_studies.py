"""What becomes of captured calls: their states, labels, counts and clusters."""

import json
from pathlib import Path

import pytest

from tests.support import run
from tests.traffic.logs import (
    PROMPT,
    STUDY,
    TEAMS,
    chat,
    choices,
    claude_says,
    edit,
    formatted,
    init,
    items,
    line,
    record,
    says,
    study,
    tickets,
    write_log,
)
from toolkit.planner.prepare import prepare
from toolkit.protocols.wire import build_request
from toolkit.traffic.entries import LeftOut
from toolkit.traffic.rows import rows_for
from toolkit.traffic.schemas import declared_fields

TEAM = {"type": "choice", "instructions": "Who?", "criteria": {"billing": "Money", "other": None}}
URGENT = {"type": "noul", "instructions": {"ask": "Now?"}, "criteria": {"true": "At once"}}
MOOD = {"type": "score", "instructions": "Mood?", "criteria": ["calm", "cross"]}
SCHEMA = {
    "$defs": {"Team": {"enum": TEAMS}},
    "properties": {"why": {"type": "string"}, "team": {"$ref": "#/$defs/Team"}},
}
OPENAI_QUESTIONS = [
    {"type": "predicate", "name": "spam", "instructions": "Spam?"},
    {"type": "choice", "name": "t", "instructions": "?", "choices": [{"value": v} for v in "ab"]},
    {"type": "score", "name": "m", "instructions": "?", "levels": [{"label": v} for v in "lh"]},
]
TEXTS = ['a "quoted" é', "two\nlines {plan}", "third"]


@pytest.mark.parametrize(
    "body",
    [
        lambda s: {
            "model": "jev-1",
            "state": {"said": s, "n": None},
            "questions": {"team": TEAM, "id": URGENT, "count": MOOD},
        },
        lambda s: {"model": "gpt-6-luna", "input": s, "questions": OPENAI_QUESTIONS},
        lambda s: {"model": "gemini-decision", "input": s, "questions": {"team": TEAM}},
    ],
)
def test_a_candidate_is_asked_what_a_decision_model_was(body):
    init(map(body, TEXTS))
    prepared = prepare(STUDY)
    today = prepared.study.models[0]
    candidate = type(today)(name="c", service=today.service, model=today.model, prompt="{text}")
    for model in (today, candidate):
        asked = [json.loads(build_request(item, model)) for item in prepared.items]
        if today.service == "gemini-decisions" and model is candidate:
            assert [one["input"] for one in asked] == TEXTS  # It has no null for a description.
        else:
            assert asked == list(map(body, TEXTS))


def claude(text, *ending, **more):
    messages = [{"role": "user", "content": text}]
    messages += [{"role": "assistant", "content": prefill} for prefill in ending]
    return {"model": "claude-x", "system": PROMPT, "messages": messages} | more


def tool_call(name, **arguments):
    return says(None, tool_calls=[{"function": {"name": name, "arguments": json.dumps(arguments)}}])


def tools(*names):
    return [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in names]


@pytest.mark.parametrize(
    ("exchange", "field"),
    [
        (lambda s, t: (chat(s), says(f"**{t.title()}**.")), None),
        (lambda s, t: (chat(s), says(f'```json\n{{"to": {{"team": "{t}"}}}}\n```')), "to.team"),
        (lambda s, t: (chat(s), says(f"It is {{{s}}}. <why>{s}</why><team>{t}</team>")), "team"),
        (lambda s, t: (claude(s, "<team>"), claude_says(t)), "team"),
        (lambda s, t: (claude(s, "{"), claude_says(f'"answer": "{t}"}}')), None),
        (lambda s, t: (claude(s, '{"team": "'), claude_says(t)), None),
        (lambda s, t: (chat(s, **formatted(SCHEMA)), says(json.dumps({"team": t}))), "team"),
        (lambda s, t: (chat(s, tools=tools("route")), tool_call("route", team=t)), "team"),
        (lambda s, t: (chat(s, tools=tools(*TEAMS)), tool_call(t)), "@tool"),
        (
            lambda s, t: (
                claude(s, tools=[{"name": "route", "input_schema": SCHEMA}]),
                claude_says({"type": "tool_use", "name": "route", "input": {"team": t}}),
            ),
            "team",
        ),
    ],
)
def test_labels_are_read_wherever_the_reply_has_them(exchange, field):
    init([line(*exchange(f"case {n}", TEAMS[n % 2])) for n in range(6)])
    assert study()["models"][0].get("answer_field") == field
    assert [choice.lower() for choice in choices()] == TEAMS * 3
    assert items()[0].state.text == "case 0"


def test_labels_that_nothing_shows_are_asked_for():
    assert "list them under options" in init([claude(text, "<team>") for text in TEXTS])
    assert "list its options" in run("record", STUDY, code=2).stderr


def test_answers_that_may_be_copied_are_offered_as_labels():
    texts = [(f"{TEAMS[n % 2]} case {n}", TEAMS[n % 2]) for n in range(6)]
    texts += [("thanks", team) for team in TEAMS]
    said = init(
        line(chat(text, "Route it."), says(json.dumps({"why": text, "team": team})))
        for text, team in texts
    )
    assert 'options = ["billing", "delivery"]' in said
    edit(lambda document: document["tasks"][0].update(options=TEAMS))
    assert choices() == TEAMS * 4


def test_a_schema_gives_a_question_for_each_field_with_labels():
    fields = {
        "team": {"anyOf": [{"$ref": "#/$defs/Team"}, {"type": "null"}]},
        "size": {"oneOf": [{"const": "S"}, {"const": "L"}]},
        "text": {"type": "boolean"},
        "why": {"type": ["string", "null"]},
    }
    schema = formatted(SCHEMA | {"properties": fields})
    init([line(chat(s, **schema), says('{"size": "S", "text": true}')) for s in TEXTS])
    assert {one.name: list(one.options) for one in items()[0].questions} == {
        "team": [*TEAMS, "null"],
        "size": ["S", "L"],
        "text": ["yes", "no"],
    }
    assert {(row["question"], row["choice"]) for row in record()} == {
        ("team", "null"),
        ("size", "S"),
        ("text", "yes"),
    }


def test_a_schema_that_holds_itself_counts_once():
    links = {f"child{n}": {"anyOf": [{"$ref": "#/$defs/Node"}, {"$ref": "#"}]} for n in range(8)}
    node = {"properties": {"kind": {"enum": TEAMS}} | links}
    schema = {"$defs": {"Node": node}, "$ref": "#/$defs/Node"}
    assert declared_fields(formatted(schema)) == {"kind": tuple(TEAMS)}


def test_the_labels_of_a_unions_branches_are_merged():
    branches = [{"properties": {"kind": kind}} for kind in ({"enum": ["A", "B"]}, {"const": "C"})]
    schema = {"properties": {"result": {"anyOf": branches}}}
    assert declared_fields(formatted(schema)) == {"result.kind": ("A", "B", "C")}


def test_only_a_small_common_set_of_answers_are_labels():
    def exchange(n):
        name = ("Ada", "Bo")[n % 2]
        reply = {"team": "odd" if n == 7 else TEAMS[n % 2], "to": f"u{n % 3}@example.org"}
        return line(chat(f"case {n} from {name}"), says(json.dumps(reply | {"name": name})))

    assert "count as invalid, unless you add them to options: 'odd' (1)" in init(
        map(exchange, range(30))
    )
    assert [list(one.options) for one in items()[0].questions] == [TEAMS]
    assert sorted(row["status"] for row in record()) == ["invalid"] + ["valid"] * 29


def test_each_decision_is_a_task_set_and_prose_is_left_out():
    spam = [
        line(chat(f"mail {n}", "Spam? yes or no"), says(("yes", "no")[n % 2])) for n in range(8)
    ]
    prose = [line(chat(f"mail {n}", "Write back."), says(f"Dear {n}")) for n in range(9)]
    other_model = tickets(model="gpt-6-sol")
    said = init([*tickets(10), *spam, *prose, *other_model])
    assert "Left out 9 that had no small set of answers." in said
    assert choices() == TEAMS * 5 + ["yes", "no"] * 4
    assert study(Path("p/tasks/log-2.toml"))["models"][0]["model"] == "gpt-6-sol"


def test_one_users_own_words_stay_out_of_the_study_file():
    def call(n, user, labels):
        who = {"user": user, "metadata": {"conversation_id": n}}
        return chat(f"case {n}", f"{PROMPT}\nFor {user}", **formatted({"enum": labels}), **who)

    calls = [call(n, "busy" if n > 2 else f"u{n}", TEAMS) for n in range(60)]
    calls += [call(n, "busy", ["busy's folder", "other"]) for n in range(20)]
    assert "Left out 20 that asked what few other calls ask." in init(calls)
    assert ("busy" in STUDY.read_text(), study()["tasks"][0]["question"]) == (False, PROMPT)


def test_what_is_not_shared_is_part_of_the_state():
    earlier = {"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Yes?"}
    calls = [chat(f"case {n}", f"{PROMPT}\nCustomer: {n}", *earlier) for n in range(6)]
    said = init(line(call, says(TEAMS[n % 2])) for n, call in enumerate(calls))
    state = "system: Customer: 0\n\nuser: Hello\n\nassistant: Yes?\n\nuser: case 0"
    assert (items()[0].state.text, items()[0].questions[0].text) == (state, PROMPT)
    assert "Text: system: Customer: 0" in said
    assert "cluster" not in said


def test_half_an_emoji_is_replaced():
    init([*tickets(), line(chat("cut \ud83d", user="\ud83d"), says("billing") | {"id": "\ud83d"})])
    assert (items()[-1].state.text, choices()[-1]) == ("cut \ufffd", "billing")


def test_repeats_are_counted_with_the_answer_that_each_got():
    common = [line(chat("thanks"), says(team)) for team in ["billing"] * 5 + ["delivery"] * 3]
    init([*common, *tickets()])
    assert [(item.count, choice) for item, choice in zip(items(), choices())][:3] == [
        (5, "billing"),
        (3, "delivery"),
        (1, "billing"),
    ]


@pytest.mark.parametrize(
    ("named", "flags"),
    [
        (lambda who: {"user": who}, []),
        (lambda who: {"user": "app", "metadata": {"conversation_id": who}}, []),
        (lambda who: {"metadata": {"shop": who}}, ["--cluster", "metadata.shop"]),
    ],
)
def test_a_user_or_a_conversation_is_the_cluster(named, flags):
    calls = [chat(f"case {n}", **named("abc"[n % 3])) for n in range(12)]
    calls += [chat("thanks", **named(who)) for who in "ab"]
    init([line(call, says(TEAMS[n % 2 * (n < 12)])) for n, call in enumerate(calls)], *flags)
    assert [(item.cluster, item.count) for item in items()] == [
        *(("abc"[n % 3], 1) for n in range(12)),
        (None, 2),
    ]


def test_calls_that_continue_one_conversation_are_a_cluster():
    def conversation(n):
        turns = [{"role": "user", "content": f"case {n}"}, {"role": "assistant", "content": "Ok"}]
        return chat(f"case {n}"), chat("And then?", PROMPT, *turns)

    calls = [call for n in range(3) for call in conversation(n)]
    assert "3 clusters" in init(line(call, says(TEAMS[n % 2])) for n, call in enumerate(calls))
    clusters = [item.cluster for item in items()]
    assert clusters[::2] == clusters[1::2]


def test_later_traffic_gives_rows_for_the_same_task_set():
    def day(name, count):
        calls = (chat(f"case {n % 6}", f"{PROMPT}\nDay: {name or n}") for n in range(count))
        return [line(call, says(TEAMS[n % 2])) for n, call in enumerate(calls)]

    init(day(None, 6))
    prepared = prepare(STUDY)
    others = [*tickets(model="small"), line(chat("x", **formatted({"enum": [1, 2]})), says("1"))]
    later = Path(write_log([*others, *day("Monday", 8)], "later.jsonl"))
    arguments = prepared.study.tasks[0], prepared.study.models[0], prepared.items
    rows, left_out = rows_for(later, *arguments)
    texts = [f"system: Day: Monday\n\nuser: case {n % 6}" for n in range(8)]
    assert [row["text"] for row in rows] == texts
    assert (rows[1]["captured"], left_out) == ({"reply": says("delivery")}, {LeftOut.OTHER_CALL: 7})
    assert rows_for(later, *arguments[:2]).rows == rows
    assert rows_for(Path(write_log([{"text": "a"}], "table.jsonl")), *arguments) is None
