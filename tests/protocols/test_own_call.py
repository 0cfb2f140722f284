"""`reply = "text"`: an application's own request, and the label in its own reply."""

import json

import pytest

from tests.protocols.test_contracts import item_of, model
from tests.support import gold
from toolkit.protocols.written import written_answers
from toolkit.study.item import YES_NO
from toolkit.study.schema import Scoring

TEAMS = dict.fromkeys(["billing", "tech support"])


def test_nothing_of_ours_is_added(lab):
    lab.server.respond = lambda call: call.says(json.dumps({"a": [{"b": gold(call.number)}]}))
    examples = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{}"}]
    own = {"response_format": {"type": "json_object"}, "temperature": 0}
    system = 'Reply as {"a": [{"b": "{letter}"}]}.'
    keys = {"system": system, "answer_field": "a.0.b", "body": own | {"messages": examples}}
    said = lab.write(1, [lab.model(service="chat", reply="text", **keys)]).record().stderr
    messages = [{"role": "system", "content": system}, *examples]
    messages.append({"role": "user", "content": "case 0 here"})
    assert lab.server.calls[0].body == {"model": "m", "messages": messages} | own
    assert lab.result()["correct"] == 1
    assert said.count("has no effect") == 1
    assert "{letter} has no effect" in said


@pytest.mark.parametrize(
    ("content", "options", "field", "lenient", "strict"),
    [
        ("billing\n", TEAMS, None, "billing", "billing"),
        ("**Tech Support**.", TEAMS, None, "tech support", None),
        ("<think>billing?</think>tech support", TEAMS, None, "tech support", None),
        ("Not billing, so tech support", TEAMS, None, None, None),
        ('{"why": "x", "answer": "billing"}', TEAMS, None, "billing", "billing"),
        ('```json\n{"team": "billing"}\n```', TEAMS, "team", "billing", None),
        ('{"team": "billing"}', TEAMS, None, None, None),
        ('{"a.b": "billing"}', TEAMS, "a.b", "billing", "billing"),
        ('{"team": "billing", "team": "tech support"}', TEAMS, "team", None, None),
        ('{"team": ["billing"]}', TEAMS, "team", None, None),
        ('{"spam": false}', YES_NO, "spam", "no", "no"),
        ("True", YES_NO, None, "yes", None),
        ('{"answer": 2}', dict.fromkeys("123"), None, "2", "2"),
        ('{"answer": true}', dict.fromkeys("012"), None, None, None),
        ('{"answer": true}', dict.fromkeys(["true", "false"]), None, "true", "true"),
        ("", TEAMS, None, None, None),
    ],
)
def test_reading(content, options, field, lenient, strict):
    own = model("chat", reply="text", answer_field=field)
    read = (
        written_answers(content, item_of(options), own, Scoring(parse=parse))[0].choice
        for parse in ("lenient", "strict")
    )
    assert tuple(read) == (lenient, strict)


def test_a_tool_call_holds_the_answer(lab):
    def respond(call):
        reply = call.says(None, "tool_calls")
        called = {"function": {"arguments": json.dumps({"answer": gold(call.number)})}}
        reply.body["choices"][0]["message"]["tool_calls"] = [called]
        return reply

    lab.server.respond = respond
    lab.write(4, [lab.model(service="chat", reply="text", system="Route.")]).record()
    assert lab.result()["correct"] == 4


def test_each_question_has_its_own_field(lab):
    questions = {"team": {"question": "Who?", "options": ["x", "y"]}}
    questions["urgent"] = {"question": "Now?", "type": "yes-no"}
    task = {"question": None, "options": None, "questions": questions}
    lab.server.respond = lambda call: call.says('{"to": {"name": "y"}, "urgent": true}')

    def write(field):
        own = lab.model(service="chat", reply="text", system="Route.", answer_field=field)
        return lab.write([{"text": "case 0", "team": "y", "urgent": "yes"}], [own], task)

    assert 'answer_field = { team = "to.name" }' in write("to.name").record(code=2).stderr
    assert "unknown question 'teem'" in write({"teem": "to.name"}).record(code=2).stderr
    write({"team": "to.name"}).record()
    assert [row["correct"] for row in lab.table("results")] == [1, 1, 1]


def test_a_wrong_field_stops_the_model_and_shows_a_reply(lab):
    lab.server.respond = lambda call: call.says('{"category": "A"}')
    said = lab.write(30, [lab.model(service="chat", reply="text")]).record(code=3).stderr
    assert '{"category": "A"}' in said
    assert "check answer_field" in said
    assert "the task set's question has no effect" in said


def test_answer_field_needs_a_text_reply(lab):
    lab.write(models=[lab.model(service="chat", answer_field="x")])
    assert 'answer_field needs reply = "text"' in lab.record(code=2).stderr


def test_a_mistake_in_the_field_of_a_finished_study_asks_nothing(lab):
    lab.server.respond = lambda call: call.says(json.dumps({"a": gold(call.number)}))
    own = lab.model(service="openrouter-chat", reply="text", system="Route.", answer_field="a")
    assert list(lab.write(12, [own]).asked_by()[0].body) == ["model", "messages"]
    assert lab.write(12, [own | {"answer_field": "b"}]).asked_by(code=2) == []
    assert "valid answer" in lab.last.stderr
    assert lab.result()["correct"] == 12


@pytest.mark.parametrize(
    ("written", "status"),
    [("sales", "valid"), ('{"answer": "sales"}', "valid"), ("bill", "truncated")]
    + [('```json\n{"answer": "sales"}\n```', "valid"), ('{"a": {"answer": "sales"}', "truncated")]
    + [(text, "truncated") for text in ("sal", '{"answer": "sales', '{"answer": "sales"} or')],
)
def test_a_whole_answer_counts_though_it_fills_the_cap(lab, written, status):
    lab.server.respond = lambda call: call.says(written, "length")
    items, task = [{"text": "x", "label": "sales"}], {"options": ["bill", "billing", "sales"]}
    lab.write(items, [lab.model("m", "chat", reply="text")], task, {"retries": 0}).record()
    assert (lab.result()["correct"], lab.result()["truncated"]) == (
        status == "valid",
        status != "valid",
    )


@pytest.mark.parametrize(("field", "code"), [("team", 0), ("taem", 3)])
def test_a_field_that_is_left_out_is_null_only_if_the_request_names_it(lab, field, code):
    lab.server.respond = lambda call: call.says("{}")
    own = lab.model("m", "chat", reply="text", answer_field=field, system='Give {{"team": ...}}')
    items = [{"text": f"case {n}", "label": "null"} for n in range(6)]
    lab.write(items, [own], {"options": ["A", "null"]}, {"retries": 0}).record(code=code)
    assert code or lab.result()["correct"] == 6
