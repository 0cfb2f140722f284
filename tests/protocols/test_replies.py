"""How awkward replies are read, from the wire to the tables."""

import pytest

from tests.standin import Reply, error
from tests.support import right
from toolkit import replay


def one_item(label="B"):
    return [{"id": "q", "text": "case 0", "label": label}]


def test_repeats_are_separate_samples(lab):
    lab.server.respond = lambda call: call.answer("ABA"[call.attempt - 1])
    lab.write(one_item(), [lab.model(runs=3)], record={"concurrency": 1}).record()
    assert [row["choice"] for row in replay(lab.v1).outcomes] == ["A", "B", "A"]
    [row] = lab.table("repeatability")
    assert (row["runs"], row["agreement"], row["pairwise_agreement"]) == (3, 0, 1 / 3)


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


def test_too_long_is_not_retried_and_has_its_own_column(lab):
    too_long = Reply({"detail": {"error_type": "max_tokens_exceeded"}}, 400)
    lab.server.respond = lambda call: too_long
    lab.write(record={"retry_on": "any-error"}).record()
    assert (lab.result()["too_long"], len(lab.server.calls)) == (4, 4)
