"""`reply = "logprobs"`. Each expected vector follows from the probabilities beside it."""

import json
import math
import random

import pytest

from tests.protocols.test_contracts import answer, item_of, read
from tests.support import shared
from tests.writing import ROOT
from toolkit import replay

OPENING = ['{"', "answer", '":', ' "']


def completion(*steps):
    """A step is a token, or the probabilities of several, of which the first was written."""

    def entry(token, probability):
        raw = token if isinstance(token, bytes) else token.encode()
        return {"token": "?", "bytes": list(raw), "logprob": math.log(probability)}

    entries = []
    for step in steps:
        listed = [entry(*pair) for pair in (step if isinstance(step, dict) else {step: 1}).items()]
        entries.append(listed[0] | {"top_logprobs": listed})
    content = bytes(byte for one in entries for byte in one["bytes"]).decode()
    choice = {"finish_reason": "stop", "message": {"content": content}}
    return {"choices": [choice | {"logprobs": {"content": entries}}]}


def vector(options, *steps):
    text = json.dumps(completion(*steps))
    found = answer(read(text, "chat", item_of(dict.fromkeys(options)), reply="logprobs"))
    assert found.status == "valid"
    return found.probabilities and pytest.approx(list(found.probabilities.values()))


@pytest.mark.parametrize(
    ("options", "steps", "expected"),
    [
        ("ABC", [*OPENING, {"B": 0.6, "A": 0.2, "And": 0.1, "c": 0.05}, '"}'], [0.25, 0.75, 0]),
        # The opening quote is in the label's token.
        ("AB", ['{"answer":', {'"A': 0.5, '"B': 0.3, "B": 0.1}, '"}'], [0.625, 0.375]),
        (
            ["card_lost", "card_late", "cash"],
            [*OPENING, {"card": 0.8, "cash": 0.2}, "_l", {"ate": 0.6, "ost": 0.2, "x": 0.2}, '"}'],
            [0.2, 0.6, 0.2],
        ),
        # The model never went on from "card".
        (
            ["card_lost", "card_late", "cash"],
            [*OPENING, {"cash": 0.8, "card": 0.2}, '"}'],
            [0.1, 0.1, 0.8],
        ),
        (["1", "10"], [*OPENING, {"1": 0.9, "x": 0.1}, {'"}': 0.25, "0": 0.75}], [0.25, 0.75]),
        (["是", "否"], [*OPENING, {b"\xe5\x90": 0.7, "是": 0.3}, b"\xa6", '"}'], [0.3, 0.7]),
        # A draft in the reasoning, then the answer.
        (
            "AB",
            [
                "<think>",
                *OPENING,
                {"A": 0.9, "B": 0.1},
                '"}</think>',
                *OPENING,
                {"A": 0.6, "B": 0.4},
                '"}',
            ],
            [0.6, 0.4],
        ),
        # A label's first mark is in the token of the quote, whether or not it was written.
        (["-1", "0"], ['{"answer":', {' "-': 0.55, ' "': 0.45}, "1", '"}'], [0.55, 0.45]),
        (
            ["-1", "0"],
            ['{"answer":', {' "': 0.55, ' "-': 0.45}, {"0": 0.999, "x": 0.001}, '"}'],
            [0.45, 0.55],
        ),
        (
            ["no", "none", "all"],
            [*OPENING, {"all": 0.6, "no": 0.39, "none": 0.01}, '"}'],
            [0.39, 0.01, 0.6],
        ),
        # A server that ignores the schema.
        ("12", ['{"answer":', {" 1": 0.7, " 2": 0.3}, "}"], [0.7, 0.3]),
        (
            ["a", "a_b", "c"],
            [{"a": 0.9, "c": 0.1}, {"_b": 0.6, "<|im_end|>": 0.4}],
            [0.36, 0.54, 0.1],
        ),
        (["yes", "no"], [{"Yes": 0.5, "yes": 0.1, " No": 0.2, "Not": 0.2}, "."], [0.75, 0.25]),
        # Before the grammar, the model wanted other tokens, and B may have been next.
        ("AB", [*OPENING, {"A": 0.001, "The": 0.5, "I": 0.2}, '"}'], None),
        ("AB", [*OPENING, {"A": 0.6}, '"}'], None),
    ],
)
def test_vectors(options, steps, expected):
    assert vector(options, *steps) == expected


def test_tokens_that_are_spelled_alike_add_up_and_one_of_no_chance_gives_no_vector():
    def found(reply):
        item = item_of(dict.fromkeys("AB"))
        return answer(read(json.dumps(reply), "chat", item, reply="logprobs")).probabilities

    reply = completion(*OPENING, {"A": 0.6, "B": 0.3, b"B": 0.1}, '"}')
    assert found(reply) == pytest.approx({"A": 0.6, "B": 0.4})
    reply = completion(*OPENING, {"A": 0.1, "x": 1, "y": 1e-7}, '"}')
    step = reply["choices"][0]["logprobs"]["content"][4]
    step["logprob"] = step["top_logprobs"][0]["logprob"] = -9999
    assert found(reply) is None


def test_the_written_label_gets_the_product_of_its_tokens_probabilities():
    dice = random.Random(1)
    for _ in range(200):
        labels = sorted({"".join(dice.choices("ab", k=dice.randint(1, 4))) for _ in range(6)})
        label, steps, product = dice.choice(labels), [], 1.0
        for index, written in enumerate(label + '"'):
            going_on = {(one + '"')[index] for one in labels if one.startswith(label[:index])}
            weights = {token: dice.random() + 0.01 for token in (written, *sorted(going_on))}
            total = sum(weights.values())
            steps.append({t: 0.9 * w / total for t, w in weights.items()} | {"?": 0.1})
            product *= weights[written] / total
        found = vector(labels, *OPENING, *steps, "}").expected
        assert found[labels.index(label)] == pytest.approx(product, rel=1e-4)
        assert sum(found) == pytest.approx(1)


def test_a_real_reply_of_llama_cpp():
    text = shared("wire/samples/local/llamacpp-200-logprobs.json").read_text()
    step = json.loads(text)["choices"][0]["logprobs"]["content"][8]
    probabilities = {one["token"]: math.exp(one["logprob"]) for one in step["top_logprobs"]}
    found = answer(read(text, "chat", item_of(dict.fromkeys("ABCD")), reply="logprobs"))
    expected = {letter: probabilities[letter] / sum(probabilities.values()) for letter in "ABCD"}
    assert (found.choice, found.probabilities) == ("B", pytest.approx(expected, rel=1e-5))


def test_each_question_has_its_own_vector(lab):
    questions = {name: {"question": "So?", "type": "yes-no"} for name in ("a", "b")}
    steps = ['{"a":"', {"no": 0.9, "yes": 0.1}, '","b":"', {"no": 0.6, "yes": 0.4}, '"}']
    lab.server.respond = lambda call: call.says("", **completion(*steps))
    task = {"question": None, "options": None, "questions": questions}
    model = lab.model(service="chat", reply="logprobs")
    lab.write([{"text": "x", "a": "no", "b": "no"}], [model], task).record()
    assert [row["brier"] for row in lab.table("results")[1:]] == pytest.approx([0.01, 0.16])
    assert (lab.server.calls[0].body["logprobs"], lab.server.calls[0].body["top_logprobs"]) == (
        True,
        20,
    )


@pytest.mark.parametrize("rule", ["ignored", "wrong"])
def test_a_server_that_gives_none_is_stopped_at_once(lab, rule):
    model = lab.model(service="chat", reply="logprobs", concurrency=1)
    lab.write(50, [model], scoring={"unusable_probabilities": rule})
    assert len(lab.asked_by(code=3)) == 1
    assert "its reply holds no logprobs" in lab.last.stderr


def test_a_kept_recording_of_smollm2_on_llama_cpp():
    rows = replay(ROOT / "tests/recordings/format-2/real-models").outcomes
    vectors = [row["probabilities"] for row in rows if row["model"] == "lp"]
    assert [sum(vector.values()) for vector in vectors] == pytest.approx([1] * 16)
