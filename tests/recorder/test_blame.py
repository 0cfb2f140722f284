"""A failure counts against a model only on evidence."""

import json

import pytest

from tests.report.test_sentences import pages
from tests.standin import Reply, error
from tests.support import cases, gold, right, run
from toolkit.cli import progress

NO_REFUSAL = {
    "choices": [
        {
            "finish_reason": "error",
            "error": {"code": 502, "message": "The line went dead."},
            "message": {"content": "", "refusal": None},
        }
    ]
}


def failing(lab, numbers, reply):
    """Fails the requests at these places, counted from 1, and answers the rest."""
    lab.server.respond = lambda call: reply if len(lab.server.calls) in numbers else right(call)


def record_to_the_end(lab, *flags):
    for _ in range(40):
        if not run("record", lab.path, *flags, code=(0, 3)).exit_code:
            return lab.result()
    raise AssertionError("it never finished")


@pytest.mark.parametrize("reply", [error(503), error(429), error(400), Reply(NO_REFUSAL)])
@pytest.mark.parametrize("start", [1, 20, 58])
def test_a_long_outage_is_never_scored(lab, reply, start):
    failing(lab, range(start, start + 150), reply)
    row = record_to_the_end(lab.write(60, [lab.model(service="chat")], record={"backoff_s": 0}))
    assert (row["n"], row["correct"]) == (60, 60)


@pytest.mark.parametrize("period", [2, 3, 4])
def test_a_server_that_drops_every_nth_request_makes_no_item_look_bad(lab, period):
    failing(lab, range(period, 1000, period), error(500))
    assert (
        record_to_the_end(lab.write(20, record={"retries": 0, "concurrency": 1}))["correct"] == 20
    )


@pytest.mark.parametrize("status", [400, 403])
@pytest.mark.parametrize("left", [1, 20])
@pytest.mark.parametrize("words", ["Your credit balance is too low.", "The purse is empty."])
def test_credit_that_runs_out_at_the_end_is_no_score(lab, status, left, words):
    failing(lab, range(61 - left, 1000), error(status, words))
    assert words in lab.write(60).record(code=3).stderr
    assert (lab.result(code=3)["n"], lab.result(code=3)["accuracy"]) == (60 - left, 1)
    lab.record(code=3)
    lab.server.respond = right
    assert len(lab.asked_by()) == left


def test_a_daily_quota_stops_at_once(lab):
    failing(lab, range(21, 1000), error(429, "Rate limit exceeded: requests-per-day."))
    said = lab.write(60).record(code=3).stderr
    assert len(lab.server.calls) <= 28
    assert ("Wait for the allowance" in said, "--accept-errors" in said) == (True, False)


def test_a_rate_limit_is_never_an_items_fault(lab):
    limit = error(413, "Request too large: the limit is 600 tokens per minute.")
    lab.server.respond = lambda call: limit if call.number == 2 else right(call)
    assert "limit of the account" in lab.write(6, record={"retries": 1}).record(code=3).stderr
    assert (lab.result(code=3)["n"], lab.result(code=3)["correct"]) == (5, 5)


def test_the_providers_own_words_are_shown(lab):
    raw = json.dumps({"error": {"message": "This schema is too ornate"}})
    body = {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}
    lab.server.respond = lambda call: Reply(body, 400)
    assert "Provider returned error This schema is too ornate" in lab.write().record(code=3).stderr


@pytest.mark.parametrize("reply", [error(503), error(404)])
def test_a_version_for_retrying_errors_follows_the_same_rule(lab, reply):
    lab.server.respond = lambda call: error(500) if call.number < 2 else right(call)
    lab.write(8, record={"retries": 0}).record()
    lab.server.respond = lambda call: reply
    lab.write(8, [lab.model(), lab.model("late")], record={"retries": 0})
    lab.record("--retry-errors", code=3)
    lab.record(code=3)
    lab.server.respond = right
    lab.record()
    assert [row["correct"] for row in lab.table("results")] == [8, 8]


def test_controls_are_stored_and_paid_for_but_never_scored(lab):
    def respond(call):
        if call.number == 0:
            return error(500, "Not this one.").after(0.1)
        return right(call, cost=0.01) if call.attempt == 1 else call.answer("A", cost=0.01)

    lab.server.respond = respond
    said = lab.write(record={"retries": 2}).record().stderr
    row, [spend] = lab.result(), lab.table("spend")
    assert (row["correct"], row["provider_error"], row["attempts"]) == (3, 1, 6)
    paid = [call for call in lab.server.calls if call.number]
    assert len(paid) > 3
    assert spend["spend_usd"] == pytest.approx(0.01 * len(paid))
    assert spend["exchanges"] == len(lab.server.calls)
    assert "m has 1 provider error, such as HTTP 500 (\"Not this one.\") for item 'q0'" in said


def test_the_rounds_of_the_sign_test_go_on_after_a_stop(lab):
    def respond(call):
        if len(lab.server.calls) == 30:
            return error(402)
        return error(400) if call.number == 0 else right(call)

    lab.server.respond = respond
    lab.write(8, record={"concurrency": 1}).record(code=3)
    assert lab.result(code=3)["provider_error"] == 0
    assert 18 <= len(lab.asked_by()) <= 22
    assert lab.result()["provider_error"] == 1


def test_credit_that_is_enough_only_for_short_items_is_no_score(lab):
    rows = cases(50)
    for row in rows[:8]:
        row["text"] += " and long" * 300
    lab.server.respond = lambda call: (
        call.says("Please top up.", tokens=0) if call.number < 8 else right(call)
    )
    said = lab.write(rows, [lab.model(service="chat")], record={"retries": 2}).record(code=3).stderr
    assert ("Please top up." in said, "No item of that length" in said) == (True, True)
    assert (lab.result(code=3)["n"], lab.result(code=3)["correct"]) == (42, 42)
    lab.server.respond = right
    assert (len(lab.asked_by()), lab.result()["first_attempt_correct"]) == (8, 50)


def test_the_servers_words_are_shown_while_a_model_waits(lab, monkeypatch):
    monkeypatch.setattr(progress, "LINE_INTERVAL_S", 0)
    failing(lab, range(11, 1000), error(404, "This model was retired."))
    said = lab.write(40, record={"backoff_s": 0.25, "reconnects": 2}).record(code=3).stderr
    waiting = [line for line in said.splitlines() if "retrying after" in line]
    assert waiting[0].endswith('HTTP 404 ("This model was retired.")')
    assert ("10/40 done" in waiting[0], "to ask again" in waiting[0]) == (True, True)


def test_an_upheld_error_is_carried_into_the_next_version_without_asking(lab):
    lab.server.respond = lambda call: error(500) if call.number == 0 else right(call)
    lab.write(record={"retries": 1}).record()
    assert lab.write(record={"retries": 1}, title="Another").asked_by() == []
    assert lab.result()["provider_error"] == 1


def test_a_lone_item_that_fails_proves_nothing(lab):
    lab.server.respond = lambda call: error(500)
    lab.write(1).record(code=3)
    lab.record("--accept-errors")
    assert "not made for 1 of them" in pages("s")["methods"]


def test_content_in_parts_is_read_without_its_thinking(lab):
    def respond(call):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": '{"answer": "?"}'}]}
        text = json.dumps({"answer": gold(call.number)})
        return call.says(
            [thought, {"type": "text", "text": text[:4]}, {"type": "text", "text": text[4:]}]
        )

    lab.server.respond = respond
    assert len(lab.write(12, [lab.model(service="chat")]).asked_by()) == 12
    assert lab.result()["correct"] == 12


@pytest.mark.parametrize(("items", "retries"), [(12, 10), (12, 0), (200, 0)])
@pytest.mark.parametrize(("finish", "fix"), [("stop", "JSON schemas"), ("length", "max_tokens")])
def test_a_model_that_is_never_readable_stops_early(lab, items, retries, finish, fix):
    lab.server.respond = lambda call: call.says("Well, let me see", finish)
    lab.write(
        items, [lab.model(service="chat"), lab.model("b", "chat")], record={"retries": retries}
    )
    assert len(lab.asked_by("--model", "m", code=3)) <= 25
    assert all(words in lab.last.stderr for words in ("Well, let me see", fix, "--accept-errors"))

    lab.server.respond = right
    assert "PARTIAL" in lab.record("--model", "b").stdout
    assert not lab.replay(code=3)["complete"]
    lab.record()
    assert [row["first_attempt_correct"] for row in lab.table("results")] == [items, items]


def test_accepting_unreadable_replies_scores_them_without_asking_again(lab):
    lab.server.respond = lambda call: call.says("?") if call.model == "m" else right(call)
    lab.write(12, [lab.model(service="chat"), lab.model("b")], record={"retries": 0})
    lab.record("--model", "m", code=3)
    assert lab.asked_by("--model", "m", "--accept-errors") == []
    assert {call.model for call in lab.asked_by()} == {"b"}
    assert [row["invalid"] for row in lab.table("results")] == [12, 0]


def test_a_few_hard_items_do_not_stop_a_model(lab):
    def respond(call):
        hard = list(dict.fromkeys(one.raw for one in lab.server.calls))[:3]
        return call.says("?") if call.raw in hard else right(call)

    lab.server.respond = respond
    lab.write(8, [lab.model(service="chat")], record={"concurrency": 1}).record()
    assert (lab.result()["correct"], lab.result()["invalid"]) == (5, 3)


def test_a_control_from_a_gateways_cache_shows_nothing(lab):
    cache = {}

    def respond(call):
        if len(cache) < 10:
            cache.setdefault(call.raw, right(call, id=f"reply-{len(cache)}"))
        return cache.get(call.raw, error(502))

    lab.server.respond = respond
    lab.write(14, record={"retries": 0}).record(code=3)
    assert (lab.result(code=3)["n"], lab.result(code=3)["correct"]) == (10, 10)


@pytest.mark.parametrize("retries", [0, 10])
@pytest.mark.parametrize("good", [10, 34])
@pytest.mark.parametrize(
    "broken",
    [
        lambda call: call.says("", None),
        lambda call: call.says("Please top up."),
        lambda call: error(403, "Your account was flagged."),
        lambda call: error(403, "This request was flagged."),
    ],
)
def test_a_server_that_turns_bad_behind_whole_replies_is_not_scored(lab, broken, good, retries):
    lab.server.respond = lambda call: right(call) if len(lab.server.calls) <= good else broken(call)
    lab.write(40, [lab.model(service="chat")], record={"retries": retries, "backoff_s": 0}).record(
        code=3
    )
    lab.server.respond = right
    lab.record()
    assert (lab.result()["correct"], lab.result()["first_attempt_correct"]) == (40, 40)


def test_a_model_that_fails_most_items_is_scored_and_one_reply_is_shown(lab):
    lab.server.respond = lambda call: (
        right(call) if call.number % 5 == 0 else call.says("Hm", "length")
    )
    said = lab.write(60, [lab.model(service="chat")], record={"retries": 0}).record().stderr
    assert (lab.result()["correct"], lab.result()["truncated"]) == (12, 48)
    assert "m has 48 truncated outcomes" in said
    assert "it sent:\n  Hm\nRaise max_tokens" in said


def test_a_cap_that_fills_the_window_is_no_score(lab):
    lab.server.respond = lambda call: error(400, "The maximum context length is 99; you ask 900.")
    said = lab.write(30).record(code=3).stderr
    assert ("you ask 900" in said, "Lower max_tokens" in said) == (True, True)


def test_one_refusal_does_not_make_a_model_readable(lab):
    lab.server.respond = lambda c: c.says(
        "Hm", "content_filter" if len(lab.server.calls) == 2 else "stop"
    )
    assert len(lab.write(60, [lab.model(service="chat")]).asked_by(code=3)) <= 25


def test_accepting_errors_never_scores_a_rate_limit(lab):
    failing(lab, range(3, 1000), error(429))
    lab.write(record={"retries": 0}).record("--accept-errors", code=3)
    assert lab.result(code=3)["provider_error"] == 0
