"""Faults that people have met in other harnesses, each against a loopback server."""

import gzip
import json
import random
import socket

import pytest

from tests.standin import Reply, error
from tests.support import everything_in, gold, right, run, wrong
from toolkit import replay

CANARY = "canary-7f3a"


def one_item(label="B"):
    return [{"id": "q", "text": "case 0", "label": label}]


def test_repeats_are_separate_samples(lab):
    lab.server.respond = lambda call: call.answer("ABA"[call.attempt - 1])
    lab.write(one_item(), [lab.model(runs=3)], record={"concurrency": 1}).record()
    assert [row["choice"] for row in replay(lab.v1).outcomes] == ["A", "B", "A"]
    [row] = lab.table("repeatability")
    assert (row["runs"], row["agreement"], row["pairwise_agreement"]) == (3, 0, 1 / 3)


@pytest.mark.parametrize("field", ["model", "effort", "url"])
def test_a_changed_setting_is_named_and_reuses_nothing(lab, field):
    model = lab.model(service="chat", effort="low")
    lab.write(models=[model]).record()
    changed = {"model": "m2", "effort": "high", "url": model["url"].replace("/v1/", "/v2/")}
    assert len(lab.write(models=[model | {field: changed[field]}]).asked_by()) == 4
    assert f"models.m.{field}" in lab.last.stderr


def test_latency_and_cost_are_stored_not_measured_again(lab):
    lab.server.respond = lambda call: right(call, cost=0.002).after(0.3)
    lab.write(1).record()
    first = lab.result()
    assert first["latency_median_s"] >= 0.3
    assert first["cost_per_1k_usd"] == 2
    assert lab.result() == first


def test_a_key_reaches_no_file_or_message(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", CANARY)
    escaped = CANARY.replace("-", "\\u002d").encode()
    body = b'{"error":"bad key %s or %s"}' % (CANARY.encode(), escaped)
    lab.server.respond = lambda call: Reply(
        gzip.compress(body), 401, [("Content-Encoding", "gzip")]
    )
    url = f"{lab.server.url}/v1/systemone?api_key={CANARY}&k={CANARY}"
    lab.write(models=[lab.model(url=url, key_env="MY_KEY", key_header="Api-Key")])
    said = lab.record(code=3).output + lab.record("--dry-run").output
    said += run("show", lab.v1, "q0").output + run("replay", code=3).output
    run("report", "--out", "pages")
    assert lab.server.calls[0].headers["api-key"] == CANARY
    assert CANARY in lab.server.calls[0].path
    written = b"".join((everything_in("cassettes") | everything_in("pages")).values())
    assert b"bad key REDACTED or REDACTED" in written
    assert b"canary" not in written
    assert "canary" not in said


def test_cookies_and_account_ids_are_not_stored(lab, monkeypatch):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "canary-account")
    headers = [("Set-Cookie", "s=canary-cookie; Path=/"), ("SET-COOKIE", "t=canary")]
    headers += [("openai-organization", "canary-org"), ("X-Request-Id", "r1")]

    def respond(call):
        echo = "canary-cookie canary-org canary-account canary-user"
        return Reply(right(call, echo=echo, user_id="canary-user").body, headers=headers)

    lab.server.respond = respond
    url = lab.server.url + "/accounts/{account_id}/ai/run/@cf/cloudflare/{model}"
    lab.write(models=[lab.model(service="cloudflare", url=url)]).record()
    assert lab.server.calls[0].path == "/accounts/canary-account/ai/run/@cf/cloudflare/m"
    assert b"canary" not in b"".join(everything_in("cassettes").values())
    assert lab.lines()[0]["headers"] == {"content-type": "application/json", "x-request-id": "r1"}
    assert lab.result()["accuracy"] == 1


def test_concurrent_calls_are_all_kept_and_a_missing_one_is_named(lab, monkeypatch):
    delays = random.Random(1)
    lab.server.respond = lambda call: right(call).after(0.05 + delays.random() / 20)
    lab.write(200, record={"concurrency": 16}).record()
    assert len(lab.lines()) == 200
    assert 1 < lab.server.most_in_flight <= 16
    assert lab.result()["accuracy"] == 1

    path = lab.v1 / "m.run1.jsonl"
    path.write_bytes(b"".join(x for x in path.read_bytes().splitlines(True) if b'"q77"' not in x))
    monkeypatch.setattr(socket, "socket", None)
    message = run("replay", code=1).stderr
    assert "m.run1.jsonl" in message
    assert "'q77'" in message


def test_compressed_replies_are_stored_readable(lab):
    zipped = [("Content-Encoding", "gzip")]

    def respond(call):
        text = json.dumps(right(call, note="µg 中文\u2028").body, ensure_ascii=False)
        return (
            Reply(b"", 502, zipped)
            if call.attempt == 1
            else Reply(gzip.compress(text.encode()), 200, zipped)
        )

    lab.server.respond = respond
    lab.write(1).record()
    assert "µg 中文" in (lab.v1 / "m.run1.jsonl").read_text("utf-8")
    assert [line["status"] for line in lab.lines()] == [502, 200]
    assert (lab.result()["correct"], lab.result()["attempts"]) == (1, 2)


@pytest.mark.parametrize(
    ("content", "label", "lenient", "strict"),
    [
        ('{"answer":"b"}', "B", "correct", "invalid"),
        ('{"answer":"**B**"}', "B", "correct", "invalid"),
        ('{"answer":" B "}', "B", "correct", "invalid"),
        ('\n{"answer":"B"}', "B", "correct", "correct"),
        ('{"answer":"Don\'t know"}', "D", "invalid", "invalid"),
        ('{"answer":"A or B"}', "A", "invalid", "invalid"),
        ('{"answer":"E"}', "A", "invalid", "invalid"),
        ('{"answer":"A","answer":"B"}', "B", "invalid", "invalid"),
        ('{"answer":"A"} {"answer":"B"}', "B", "invalid", "invalid"),
        ('```json\n{"answer":"C"}\n```', "C", "correct", "invalid"),
        ('{"why":"see ``` and </think>","answer":"C"}', "C", "correct", "invalid"),
        ('<think>{"answer":"A"} no</think>{"answer":"C"}', "C", "correct", "invalid"),
        ('<think>{"answer":"A"}', "A", "invalid", "invalid"),
    ],
)
def test_generated_answers_are_read_or_counted_invalid(lab, content, label, lenient, strict):
    lab.server.respond = lambda call: call.says(content)
    for parse, column in (("lenient", lenient), ("strict", strict)):
        lab.write(
            one_item(label),
            [lab.model(service="chat")],
            record={"retries": 0},
            scoring={"parse": parse},
        )
        lab.record()
        assert (lab.result()[column], lab.result()["attempts"]) == (1, 1)
    assert len(lab.server.calls) == 1


def test_a_draft_in_cut_off_reasoning_is_truncated_and_billed(lab):
    lab.server.respond = lambda call: call.says('<think>{"answer":"A"}', "length", cost=0.003)
    lab.write(one_item("A"), [lab.model(service="chat")], record={"retries": 0}).record()
    row = lab.result()
    assert (row["truncated"], row["correct"], row["cost_per_1k_usd"]) == (1, 0, 3)


def test_errors_inside_http_200_are_retried(lab):
    def respond(call):
        failures = [Reply(error(504).body), call.says('{"answer":"B"}', "error")]
        return [*failures, right(call)][call.attempt - 1]

    lab.server.respond = respond
    lab.write(1, [lab.model(service="openrouter-chat")]).record()
    assert (lab.result()["attempts"], lab.result()["correct"]) == (3, 1)
    assert sum(row["attempts"] for row in lab.table("failures")) == 2


@pytest.mark.parametrize("status", [401, 402])
def test_a_bad_key_or_no_credit_inside_http_200_stops_the_model(lab, status):
    lab.server.respond = lambda call: Reply(error(status).body)
    lab.write(models=[lab.model(service="openrouter-chat")])
    assert f"HTTP {status}" in lab.record(code=3).stderr
    assert lab.table("results", code=3) == []


def test_missing_usage_is_never_priced_at_zero(lab):
    def respond(call):
        if call.number == 1:
            return right(call, usage=None)
        return call.says("?", cost=0.004) if call.attempt == 1 else right(call, cost=0.001)

    lab.server.respond = respond
    lab.write(2, [lab.model(service="openrouter-chat")]).record()
    first, second = replay(lab.v1).outcomes
    assert (first["cost_usd"], first["cost_all_usd"], second["cost_usd"]) == (0.001, 0.005, None)
    row = lab.result()
    assert (row["cost_per_1k_usd"], row["cost_all_per_1k_usd"], row["cost_imputed"]) == (1, 3, 1)
    assert lab.warnings() == ["unpriced"]


@pytest.mark.parametrize(
    ("billed", "cost", "kind"), [({}, 0.00184, "estimated"), ({"cost": 0.5}, 0.5, "billed")]
)
def test_cached_and_reasoning_tokens_are_charged_once(lab, billed, cost, kind):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 400}}
    usage |= {"completion_tokens": 300, "completion_tokens_details": {"reasoning_tokens": 250}}
    lab.server.respond = lambda call: right(call, usage=usage | billed)
    price = {"input": 1, "cached_input": 0.1, "output": 4}
    lab.write(1, [lab.model(service="chat", price=price)]).record()
    [spend] = lab.table("spend")
    assert spend["spend_usd"] == pytest.approx(cost)
    assert spend[kind] == 1


def test_rounded_probabilities_are_accepted_and_bad_ones_keep_their_label(lab):
    vectors = [[0.33, 0.33, 0.33, 0], [0.49, 0.49, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]]
    lab.server.respond = lambda call: call.answer("A", vector=vectors[call.number])
    items = [{"text": f"case {n}", "label": label} for n, label in enumerate("AAAB")]
    lab.write(items).record()
    row = lab.result()
    assert (row["correct"], row["n_probability"], row["confident_wrong"], row["auroc"]) == (
        3,
        3,
        1,
        0,
    )
    assert row["brier"] == pytest.approx((0.67**2 + 0.51**2 + 1) / 3)


@pytest.mark.parametrize(
    ("answer", "confidences", "mismatches"),
    [("returned", [0.7, 0.4], 1), ("most-probable", [0.7, 0.5], 0)],
)
def test_confidence_is_the_probability_of_the_scored_answer(lab, answer, confidences, mismatches):
    vectors = [[0.7, 0.1, 0.1, 0.1], [0.5, 0.4, 0.1, 0]]
    lab.server.respond = lambda call: right(call, vector=vectors[call.number])
    lab.write(2, scoring={"answer": answer}).record()
    assert [row["confidence"] for row in replay(lab.v1).outcomes] == confidences
    assert lab.result()["not_most_probable"] == mismatches


def test_position_bias_shows_under_rotation(lab):
    labels = ["2", "10", "1", "7"]
    lab.server.respond = lambda call: call.answer(call.options[0])
    items = [{"text": f"case {n}", "label": labels[n % 4]} for n in range(12)]
    lab.write(items, task={"options": labels, "rotations": 4}).record()
    orders = {tuple(call.options) for call in lab.server.calls}
    assert orders == {tuple(labels[by:] + labels[:by]) for by in range(4)}
    [row] = lab.table("option_order")
    assert (row["n"], row["flip_rate"], row["position"], row["position_share"]) == (12, 1, 1, 1)
    assert "position-bias" in lab.warnings()
    assert lab.result()["n"] == 12


def test_answers_that_merely_vary_are_no_position_bias(lab):
    lab.server.respond = lambda call: (
        right(call) if call.luck() < 0.7 else call.answer(wrong(call.number))
    )
    lab.write(60, task={"rotations": 4}).record()
    assert lab.table("option_order")[0]["flip_rate"] > 0.5
    assert "position-bias" not in lab.warnings()


@pytest.mark.parametrize(
    ("count", "cut"),
    [
        (lambda size: min(size // 4, 512), True),
        (lambda size: size // 9, False),
        (lambda size: size // 2 + 900, False),
    ],
)
@pytest.mark.usefixtures("datasets")
def test_a_silent_cut_is_told_from_another_tokenizer(lab, count, cut):
    lab.server.respond = lambda call: call.answer("A", tokens=count(len(call.text)))
    lab.write(task={"padding": [0, 2000, 8000, 26000]}).record()
    assert ("input-cut" in lab.warnings()) == cut
    longest = lab.table("lengths")[-1]
    assert abs(longest["sent_tokens"] - 26000) <= 5
    assert (longest["input_tokens"] == 512) == cut


def test_too_long_is_not_retried_and_has_its_own_column(lab):
    too_long = Reply({"detail": {"error_type": "max_tokens_exceeded"}}, 400)
    lab.server.respond = lambda call: too_long
    lab.write(record={"retry_on": "any-error"}).record()
    assert (lab.result()["too_long"], len(lab.server.calls)) == (4, 4)


def test_perfect_calibration_has_no_error(lab):
    lab.server.respond = lambda call: call.answer(
        (gold if call.number < 70 else wrong)(call.number)
    )
    lab.write(100).record()
    assert lab.result()["ece"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(("rule", "n"), [("wrong", 100), ("left-out", 70)])
def test_failed_calls_are_counted_and_fail_a_gate(lab, status, rule, n):
    lab.server.respond = lambda call: right(call) if call.number < 70 else error(status)
    lab.write(100, record={"retries": 1}, scoring={"provider_errors": rule}).record()
    row = lab.result()
    assert (row["n"], row["accuracy"], row["provider_error"]) == (n, 70 / n, 30)
    assert "FAIL" in run("check", lab.v1, "--require", "accuracy >= 0.95", code=1).stdout
