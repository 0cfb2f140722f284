"""A fault of the set-up stops a model and is never a score."""

import pytest

from tests.standin import Reply, StandIn, error
from tests.support import right


def finishes_cleanly(lab, items):
    lab.server.respond = right
    lab.record()
    row = lab.table("results")[0]
    assert (row["correct"], row["attempts"], row["provider_error"]) == (items, items, 0)


def test_a_server_that_is_down_stops_the_model(lab):
    lab.server.stop()
    assert "can't reach 127.0.0.1" in lab.write().record(code=3).stderr
    lab.server.start()
    finishes_cleanly(lab, 4)


@pytest.mark.parametrize(
    "reply",
    [
        *map(error, (401, 402, 403, 404, 429, 500, 503, 400)),
        Reply(b"<html>a login page</html>"),
        Reply(status=307, headers=[("Location", "/elsewhere")]),
        Reply(drop=True),
    ],
)
def test_a_server_that_answers_nothing_is_not_scored(lab, reply):
    lab.server.respond = lambda call: reply
    lab.write(60, record={"retries": 1}).record(code=3)
    assert len({call.raw for call in lab.server.calls}) < 40
    assert {call.path for call in lab.server.calls} == {"/v1/systemone"}
    assert lab.table("results", code=3) == []
    finishes_cleanly(lab, 60)


@pytest.mark.parametrize("retries", [0, 3])
@pytest.mark.parametrize("how", ["refuses", 503, 401, 403])
@pytest.mark.parametrize("items", [14, 60])
def test_a_server_that_dies_half_way_stops_only_its_model(lab, how, retries, items):
    def respond(call):
        if len(lab.server.calls) <= items // 2:
            return right(call)
        if how == "refuses":
            lab.server.die()
            return Reply(drop=True)
        return error(how)

    lab.server.respond, healthy = respond, StandIn(right)
    models = [lab.model(), lab.model("other", url=f"{healthy.url}/v1/systemone")]
    lab.write(items, models, record={"retries": retries})
    assert "m stopped" in lab.record(code=3).stderr
    healthy.close()
    stopped, other = lab.table("results", code=3)
    assert (stopped["accuracy"], stopped["provider_error"], other["correct"]) == (1, 0, items)
    if how == "refuses":
        lab.server.start()
    finishes_cleanly(lab, items)


@pytest.mark.parametrize("bad", range(6))
@pytest.mark.parametrize("reply", [error(500), Reply(drop=True), error(400)])
def test_one_item_that_always_fails_does_not_stop_a_model(lab, bad, reply):
    lab.server.respond = lambda call: reply if call.number == bad else right(call)
    lab.write(6, [lab.model(runs=3)], record={"retries": 2, "concurrency": 1}).record()
    assert [(row["correct"], row["provider_error"]) for row in lab.table("results")] == [(5, 1)] * 3


def test_accept_errors_scores_what_looks_like_an_outage(lab):
    lab.server.respond = lambda call: error(500)
    assert "--accept-errors" in lab.write(30, record={"retries": 0}).record(code=3).stderr
    lab.record("--accept-errors")
    assert lab.result()["provider_error"] == 30


@pytest.mark.parametrize("status", [401, 402])
def test_a_bad_key_or_no_credit_inside_http_200_stops_the_model(lab, status):
    lab.server.respond = lambda call: Reply(error(status).body)
    lab.write(models=[lab.model(service="openrouter-chat")])
    assert f"HTTP {status}" in lab.record(code=3).stderr
    assert lab.table("results", code=3) == []
