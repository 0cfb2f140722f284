"""Warnings of position bias and of cut input."""

import pytest

from tests.support import right, wrong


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
