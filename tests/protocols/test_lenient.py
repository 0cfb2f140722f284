"""Lenient parsing forgives only marks that can't carry meaning."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.protocols.wire import answer, completion, item_of, read
from toolkit.protocols.answers import match_label
from toolkit.study.schema import Scoring


def matched(label, options):
    return match_label(label, dict.fromkeys(options), Scoring())


@pytest.mark.parametrize(
    ("label", "option"),
    [
        *[(">5", "<5"), ("<5", "5"), ("5", ">5"), (".5", "5"), ("5", ".5"), ("$5", "5")],
        *[("-5", "5"), (",5", "5"), ("5!", "5"), ("5'", '5"'), ("5%", "5"), ("A*", "A")],
        *[("A", "A*"), ("!ok", "ok"), ("yes?", "yes"), ("(0,5)", "[0,5]"), ("[0,5)", "(0,5]")],
        *[("_id", "id"), (":(", ":)"), ("**>5**", "<5"), ("5>", "5")],
    ],
)
def test_a_mark_that_carries_meaning_is_kept(label, option):
    assert matched(label, [option, "other"]) is None


@pytest.mark.parametrize(
    ("label", "option"),
    [
        *[("B)", "B"), ("(b)", "B"), ("B:", "B"), ("Yes!", "yes"), ("$B$", "B"), ("5.", "5")],
        *[("it is late", "It is late."), ("“B”", "B"), ("**B**.", "B"), ("**B.**", "B")],
        ("是。", "是"),
    ],
)
def test_a_mark_that_only_frames_a_label_is_forgiven(label, option):
    assert matched(label, [option, "other"]) == option


NEAR_TWINS = ["5", "<5", ">5", ".5", "$5", "-5", "5!", "A", "A*", "[0,5)", "(0,5]", "[0,5]", ":)"]
FRAMES = ["**{}**", "`{}`", '"{}"', "'{}'", "({})", " {}\n", "{}.", "_{}_"]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(NEAR_TWINS), st.lists(st.sampled_from(FRAMES), max_size=3))
def test_a_framed_label_is_read_as_itself_and_never_as_its_near_twin(option, frames):
    label = option
    for frame in frames:
        label = frame.format(label)
    assert matched(label, NEAR_TWINS) == option
    assert matched(label, [one for one in NEAR_TWINS if one != option]) is None


@pytest.mark.parametrize(
    ("frame", "choice"),
    [
        ("I cannot tell. A reply would look like %s", None),
        ("I cannot tell. For example:\n```json\n%s\n```", None),
        ("%s is what I would say if I knew.", None),
        ("不明 %s", None),
        ("```json\n%s\n```", "A"),
        ("<think>Perhaps B.</think>\n```\n%s\n```", "A"),
        ("%s<|im_end|>", "A"),
        ("<answer>%s</answer>", "A"),
    ],
)
@pytest.mark.parametrize("reply", ["label", "text"])
def test_an_object_counts_only_with_no_words_around_it(frame, choice, reply):
    content = frame % json.dumps({"answer": "A"})
    reading = read(completion(content, prompt_tokens=9), "chat", reply=reply)
    assert (answer(reading).choice, reading.fault) == (choice, None)


def test_a_token_that_begins_with_a_point_adds_nothing_to_a_whole_number():
    listed = [{"token": token, "logprob": -1.1} for token in ("5", ".5", "7")]
    reply = completion("5", prompt_tokens=9)
    reply["choices"][0]["logprobs"] = {"content": [listed[0] | {"top_logprobs": listed}]}
    reading = read(reply, "chat", item_of(dict.fromkeys("57")), reply="logprobs")
    assert answer(reading).probabilities == {"5": 0.5, "7": 0.5}
