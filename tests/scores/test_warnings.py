"""Warnings of position bias and of cut input."""

import random
import re

import pytest

from tests.imports import imported, outcome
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
def test_a_silent_cut_is_distinguished_from_a_different_tokenizer(lab, count, cut):
    lab.server.respond = lambda call: call.answer("A", tokens=count(len(call.text)))
    lab.write(task={"padding": [0, 2000, 8000, 26000]}).record()
    assert ("input-cut" in lab.warnings()) == cut
    longest = lab.table("lengths")[-1]
    assert abs(longest["sent_tokens"] - 26000) <= 5
    assert (longest["input_tokens"] == 512) == cut


def texts(*tokens):
    """Return items of about these many tokens, at four characters a token."""
    return [
        {"text": f"case {n} " + "one two " * (t // 2), "label": "A"} for n, t in enumerate(tokens)
    ]


def ollama(tokens):
    """Return Ollama's count: an input over its window of 4,096 is cut to about half of it."""
    return tokens + 30 if tokens + 30 <= 4096 else 2050


@pytest.mark.parametrize(
    ("items", "count", "cut_to"),
    [
        (texts(100, 1500, 3000, 4000, 4200), ollama, "2,050"),
        (texts(1000, 1900, 2300), lambda tokens: ollama(2 * tokens), "2,050"),
        (texts(5000), ollama, "2,050"),
        # Figures and JSON take more tokens, so these are over the window at half the length.
        (texts(50, 1000, 1900, 2100, 2150, 2200), lambda tokens: ollama(2 * tokens), "2,050"),
        (texts(100, 20_000, 25_000), lambda tokens: min(tokens + 30, 24_576), "24,576"),
        (texts(100, 1500, 3000, 4000, 4200), lambda tokens: tokens + 30, None),
        (texts(100, 1500, 3000, 3000, 3000), lambda tokens: int(tokens * 0.8) + 30, None),
        ([{"text": "case 0" + " " * 9000 + "-" * 9000, "label": "A"}], lambda _: 250, None),
    ],
)
def test_a_cut_shows_item_by_item(lab, items, count, cut_to):
    lab.server.respond = lambda call: call.answer("A", tokens=count(len(call.text) // 4))
    lab.write(items).record()
    cuts = [row for row in lab.table("warnings") if row["kind"] == "input-cut"]
    assert [(row["model"], row["task_set"]) for row in cuts] == ([("m", "t")] if cut_to else [])
    assert all(f" {cut_to} input tokens" in row["text"] for row in cuts)
    assert not any("context rot" in row["text"] for row in cuts)  # Nothing was padded.


@pytest.mark.parametrize("padding", [[0, 26000], [0, 4000, 16000, 26000]])
@pytest.mark.usefixtures("datasets")
def test_a_cut_just_short_of_the_longest_padding(lab, padding):
    lab.server.respond = lambda call: call.answer("A", tokens=min(len(call.text) // 3, 24_576))
    lab.write(task={"padding": padding}).record()
    assert "input-cut" in lab.warnings()


def test_equal_counts_in_an_import_without_texts_are_no_cut():
    counts = [60, 60, 60, 75, 90, 400, 120]
    rows = [outcome("m", n, True, input_tokens=count) for n, count in enumerate(counts)]
    assert "input-cut" not in [row["kind"] for row in imported(rows)["warnings"]]


def test_uncut_texts_of_mixed_kinds_raise_no_alarm(lab):
    """Each kind of text has its own number of characters to a token."""
    rng = random.Random(1)
    for trial in range(5):
        sizes = [int(rng.lognormvariate(5.5, 1.2)) for _ in range(60)]
        lab.server.respond = lambda call: call.answer(
            "A", tokens=40 + int(len(call.text) / (1.2 + 4.5 * call.luck()))
        )
        lab.write(texts(*sizes), seed=trial).record()
        assert "input-cut" not in lab.warnings()


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ({"service": "cloudflare", "model": "@cf/cloudflare/clef-flash"}, "24,576"),
        ({"service": "openrouter-decisions", "model": "jaredpalmer/kev-4b-20260924"}, "8,192"),
        ({"service": "cloudflare", "model": "clef"}, None),
        ({"service": "typesafe", "model": "jev-1.13.0"}, None),
        ({"service": "systemone", "model": "clef-flash", "url": "http://127.0.0.1:1/"}, None),
    ],
)
def test_a_dry_run_warns_of_a_known_window(lab, model, window):
    said = lab.write(texts(100, 25_000), [{"name": "m"} | model]).record("--dry-run").stderr
    assert re.findall(r"window of (\S+) tokens.* 1 item", said) == ([window] if window else [])
    assert ("window" in said) == bool(window)
