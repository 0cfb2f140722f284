"""A fault of the set-up stops a model and is never a score."""

import gzip
import time
from datetime import datetime
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest

from tests.standin import Reply, StandIn, error
from tests.support import everything_in, right, run
from toolkit.record import engine
from toolkit.record.identity import is_same_model
from toolkit.record.pacing import Pacer, backoff_s, retry_after_s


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


def test_a_different_model_answering_stops_it_until_allowed(lab):
    lab.server.respond = lambda call: right(call, model="other", cost=0.01)
    lab.write(record={"concurrency": 1})
    assert 'served_as = ["other"]' in lab.record(code=3).stderr
    lab.write(models=[lab.model(served_as=["other"])]).record()
    assert lab.table("served")[0]["served_model"] == "other"
    [spend] = lab.table("spend")
    assert (spend["voided"], spend["spend_usd"], lab.result()["attempts"]) == (1, 0.05, 4)


@pytest.mark.parametrize(
    ("field", "values"), [("model", ["m-20260101", "m-20260202"]), ("provider", ["One", "Two"])]
)
def test_a_change_of_build_or_provider_is_noticed_across_resumes(lab, field, values):
    lab.write(models=[lab.model(service="openrouter-decisions", provider="one")])
    lab.server.respond = lambda call: right(call, **{field: values[0]})
    lab.record("--limit", 2)
    lab.server.respond = lambda call: right(call, **{field: values[1]})
    assert f"a different {field} answered" in lab.record(code=3).stderr
    assert lab.result(code=3)["n"] == 2


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("typesafe/jev-1.13", "typesafe/jev-1.13-20260917", True),
        ("jev-1.13", "jev-1.13.0", True),
        ("~typesafe/jev-latest", "typesafe/jev-1.14-20261014", True),
        ("anthropic/claude-haiku-4.5", "anthropic/claude-4.5-haiku-20251001", True),
        ("org/Small-360M", "org/Small-360M@main", True),
        ("a/b:free", "a/b", True),
        ("clef", "clef-flash", False),
        ("clef", "clef-2", False),
        ("jev-1.13.0", "jev-1.14.0", False),
        ("jev-1.1", "jev-1.13", False),
        ("jev-latest", "clef", False),
    ],
)
def test_served_ids(asked, served, same):
    assert is_same_model(asked, served, own_server=False) == same


def test_a_missing_key_stops_one_model_and_dotenv_gives_it(lab):
    lab.write(models=[lab.model(key_env="MY_KEY"), lab.model("open")])
    assert "set MY_KEY" in lab.record(code=3).stderr
    Path(".env").write_text('\ufeffexport MY_KEY="from-dotenv" \r\n', "utf-8")
    assert {call.headers["authorization"] for call in lab.asked_by()} == {"Bearer from-dotenv"}


def test_a_services_key_goes_to_another_url_only_if_named(lab, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "typesafe-secret")
    models = [lab.model("a", "typesafe"), lab.model("b", "typesafe", key_env="TYPESAFE_API_KEY")]
    calls = lab.write(models=models).asked_by()
    sent = {(call.model, call.headers.get("authorization")) for call in calls}
    assert sent == {("a", None), ("b", "Bearer typesafe-secret")}


def test_a_key_never_goes_over_plain_http_off_the_machine(lab):
    lab.write(models=[lab.model(url="http://models.invalid/v1/systemone", key_env="MY_KEY")])
    assert "plain HTTP" in lab.record("--dry-run", code=2).stderr


def test_half_hidden_keys_and_user_ids_are_masked(lab):
    lab.server.respond = lambda call: error(401, "Wrong: sk-abcd*****wxyz.", user_id="user_2abc")
    said = lab.write().record(code=3).stderr
    written = said.encode() + b"".join(everything_in("cassettes").values())
    assert not any(part in written for part in (b"sk-abcd", b"wxyz", b"user_2abc"))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(b" ", endless=True), "timeout"),
        (
            Reply(gzip.compress(b" " * 40_000_000), headers=[("Content-Encoding", "gzip")]),
            "reply too large",
        ),
        (Reply(b"not gzip", headers=[("Content-Encoding", "gzip")]), "undecodable body"),
        (Reply(b'{"answers":' + b"[" * 200_000), "not a reply of this API"),
        (Reply(b"\xff\xfe not text"), "not a reply of this API"),
        (Reply(b'"user_id":"abcdefgh\xff"' + b"\\" * 100_000), "not a reply of this API"),
    ],
)
def test_a_hostile_reply_is_one_counted_failure(lab, reply, cause):
    lab.server.respond = lambda call: reply if call.number == 0 else right(call)
    lab.write(record={"retries": 0, "timeout_s": 1.5 if reply.endless else 60}).record()
    assert [(row["cause"], row["outcomes"]) for row in lab.table("failures")] == [(cause, 1)]
    assert (lab.v1 / "m.run1.jsonl").stat().st_size < 1_000_000


def test_retry_after_is_obeyed_and_is_no_latency(lab):
    arrivals = []

    def respond(call):
        arrivals.append(time.monotonic())
        return error(429, headers=[("Retry-After", "1")]) if call.attempt == 1 else right(call)

    lab.server.respond = respond
    lab.write(1).record()
    assert arrivals[1] - arrivals[0] >= 1
    assert lab.result()["latency_all_median_s"] < arrivals[1] - arrivals[0] - 0.9


def test_a_very_long_retry_after_stops_the_model(lab):
    lab.server.respond = lambda call: error(429, headers=[("Retry-After", "86400")])
    assert "1,440 minutes" in lab.write().record(code=3).stderr


def test_models_of_one_provider_share_a_rate_limit(lab):
    lab.write(5, [lab.model("a", requests_per_minute=600), lab.model("b")]).record()
    stamps = sorted(line["started"] for model in "ab" for line in lab.lines(model))
    assert (
        datetime.fromisoformat(stamps[-1]) - datetime.fromisoformat(stamps[0])
    ).total_seconds() > 0.85


@pytest.mark.parametrize(("busy_share", "told"), [(0, True), (2, False)])
def test_an_overloaded_recorder_says_that_latency_is_distorted(lab, monkeypatch, busy_share, told):
    monkeypatch.setattr(engine, "BUSY_FOR_S", 0)
    monkeypatch.setattr(engine, "BUSY_SHARE", busy_share)
    assert ("lower --concurrency" in lab.write().record().stderr) == told


def test_nothing_is_written_through_a_link(lab):
    lab.write(models=[lab.model(), lab.model("b")]).record("--model", "m")
    (lab.v1 / "b.run1.jsonl").symlink_to(Path("outside").absolute())
    assert "is a link" in lab.record(code=1).stderr
    assert not Path("outside").exists()


def test_waits():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 50 < retry_after_s({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert retry_after_s({"retry-after": "soon"}) is None
    waits = [backoff_s(1, failures) for failures in range(1, 8)]
    assert all(1.5 < after / before < 2.6 for before, after in pairwise(waits))
    assert 64 <= backoff_s(1, 500) <= 80
    assert len({backoff_s(1, 1) for _ in range(5)}) > 1


def test_throttling_slows_a_provider_down_until_it_answers():
    pacer = Pacer(None, first_backoff_s=1)
    for _ in range(3):
        pacer.throttled(0, None)
    assert pacer.gap_s == 1 / 8
    for _ in range(30):
        pacer.answered()
    assert pacer.gap_s == 0


def test_names_cannot_reach_outside_the_recording(lab):
    assert "looks like a path" in lab.write(models=[lab.model("../../m")]).record(code=2).stderr
    lab.write(models=[lab.model("org/m:1", model="m")]).record()
    assert (lab.v1 / "org%2Fm%3A1.run1.jsonl").exists()
    run("replay")
