"""Each published sentence, on outcomes whose answer is known."""

import html
import re
from pathlib import Path

import pytest

from tests.imports import imported, outcome
from tests.standin import error
from tests.support import gold, right, run
from toolkit.cassette.versions import find_recording
from toolkit.replayer.replayed import replay_recording
from toolkit.report.sentences.findings import findings
from toolkit.report.site import Settings, study_site
from toolkit.report.view import View


def answers(model, wrong_below, total=40, **more):
    return [outcome(model, n, n >= wrong_below, **more) for n in range(total)]


def found(rows, **study):
    imported(rows, **study)
    return findings(View(replay_recording(find_recording(Path("i")))))


def said(*command, code=0):
    return [line[2:] for line in run(*command, code=code).stdout.splitlines() if line[:2] == "- "]


def pages(study):
    site = study_site(Path("cassettes", study), "", Settings(downloads=False))
    texts = {Path(path).stem: page.markdown() for path, page in site.pages.items()}
    return {name: html.unescape(re.sub("<[^>]*>", "|", text)) for name, text in texts.items()}


def test_one_model():
    assert found(answers("a", 10)) == [
        "a scored 75.0% (95% interval 59.8% to 85.8%) on t. Always giving the commonest label "
        "would score 25.0%."
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_the_leader_and_whom_it_beats(order):
    rows = answers("a", 0) + answers("b", 1) + answers("c", 20)
    assert found(rows[::order]) == [
        "The highest accuracy on t was 100.0% (95% interval 91.2% to 100.0%), by a. The lowest "
        "was 50.0%, by c. Always giving the commonest label would score 25.0%.",
        "a is significantly more accurate than c, after Holm's correction.",
        "a is not shown to be more accurate than b. That does not make them equal: gaps of up to "
        "about 29 points could be missed.",
    ]


def test_a_tie_on_few_items():
    first, second = found(answers("a", 1, 4) + answers("b", 1, 4))
    assert ", by a, b. Always giving" in first
    assert second.endswith("there are too few items to detect any gap.")


def test_the_gap_that_could_be_missed_is_the_widest():
    rows = answers("a", 4, 80) + answers("b", 5, 80)
    rows += [outcome("c", n, not 20 <= n < 32) for n in range(80)]
    sizes = [row["detectable_holm"] for row in imported(rows, "j")["comparisons"][:2]]
    assert round(min(sizes) * 100) < round(max(sizes) * 100)
    assert found(rows)[1].endswith(f"up to about {max(sizes) * 100:.0f} points could be missed.")


def test_a_lead_must_hold_in_every_family():
    rows = answers("a", 0) + answers("b", 6) + answers("c", 1)
    pairs = [["a", "b"], ["a", "c"]]
    families = [{"name": "one", "pairs": pairs[:1]}, {"name": "two", "pairs": pairs}]
    assert "significantly more accurate than b" in found(rows, families=families[:1])[1]
    assert found(rows, families=families)[1].startswith("a is not shown to be more accurate than b")


def test_models_that_were_not_compared():
    rows = answers("a", 0) + answers("b", 20) + answers("c", 20)
    sentences = found(rows, families=[{"name": "f", "pairs": [["b", "a"]]}])
    assert sentences[1].endswith(
        "than b, after Holm's correction. It was not tested against 1 other."
    )


@pytest.mark.parametrize(
    ("errors", "sentence"),
    [
        ({"a": 0, "b": 0}, "None of the 80 answers given 0.90 or more was wrong."),
        ({"a": 4}, "Of answers given 0.90 or more, the share wrong was 10.0% (a, 4 of 40)."),
        (
            {"a": 10, "b": 2, "c": 4},
            "Of answers given 0.90 or more, the share wrong ran from 5.0% (b, 2 of 40) to 25.0% "
            "(a, 10 of 40).",
        ),
    ],
)
def test_confident_errors(errors, sentence):
    rows = [row for model, n in errors.items() for row in answers(model, n, confidence=0.95)]
    assert found(rows)[-1] == sentence


def test_the_cheapest_model():
    rows = answers("best", 0, cost_usd=0.002) + answers("dearest", 2, cost_usd=0.009)
    assert found(rows + answers("cheapest", 4, cost_usd=0.0001))[-1] == (
        "Per 1,000 items, best cost USD 2.00. The lowest known cost was USD 0.100, for cheapest, "
        "which scored 90.0%."
    )


@pytest.mark.parametrize(
    ("rule", "ending"),
    [
        ("wrong", "Each counts as wrong."),
        ("left-out", "Provider errors (2) are left out, and any others count as wrong."),
    ],
)
def test_failures(rule, ending):
    rows = answers("a", 0)
    for row, status in zip(rows, ["provider_error", "provider_error", "refused"]):
        row["status"] = status
    sentences = found(rows, scoring={"provider_errors": rule})
    assert sentences[-1] == f"Of these outcomes, 3 ended without a valid answer. {ending}"


def test_items_that_are_too_long_and_left_out():
    rows = answers("a", 0)
    for row, status in zip(rows, ["provider_error", "too_long", "too_long"]):
        row["status"] = status
    rules = {"provider_errors": "left-out", "too_long": "left-out"}
    assert found(rows, scoring=rules | {"unusable_probabilities": "wrong"})[-1].endswith(
        "Provider errors (1) and items rejected as too long (2) are left out, and any others count "
        "as wrong."
    )
    methods = " ".join(pages("i")["methods"].split())
    assert "Provider errors and items rejected as too long are left out; other failures" in methods
    assert "A label is invalid, and so wrong, if the probabilities that were asked for" in methods


def test_nothing_scored():
    rows = answers("a", 0, status="provider_error")
    assert found(rows, scoring={"provider_errors": "left-out"}) == [
        "No item was scored, since every call ended in a provider error."
    ]


def padded(model, before, after, **more):
    return answers(model, before, padding=0, **more) + answers(model, after, padding=900, **more)


def test_rot_in_both_directions():
    assert found(padded("sinks", 0, 12) + padded("climbs", 16, 0) + padded("stays", 0, 1))[:3] == [
        "On t at 900 tokens, accuracy fell significantly from its unpadded level for sinks "
        "(30.0 points).",
        "On t at 900 tokens, accuracy rose significantly from its unpadded level for climbs "
        "(40.0 points).",
        "For stays, a change is neither shown nor ruled out.",
    ]


def test_rot_that_is_not_significant_and_input_that_is_cut():
    assert found(padded("a", 1, 0) + padded("b", 0, 2))[0] == (
        "On t at 900 tokens, no change from unpadded accuracy is significant after Holm's "
        "correction, which does not rule one out. The largest was \N{MINUS SIGN}5.0 points "
        "(95% interval \N{MINUS SIGN}16.5 to +4.2), for b."
    )
    rows = answers("a", 0, padding=300, input_tokens=256) + padded("a", 0, 12, input_tokens=256)
    assert "The input of a was probably cut, so a loss there is not context rot." in found(rows)


@pytest.mark.parametrize(
    ("before", "after", "verb", "code"), [(0, 12, "fell", 1), (12, 0, "rose", 0)]
)
def test_a_diff(before, after, verb, code):
    imported(answers("m", before))
    imported(answers("m", after))
    assert said("diff", "i/v1", "i/v2", code=code) == [
        f"The accuracy of m {verb} by 30.0 points on t (p = 4.9e-04 after Holm's correction).",
        "12 answers changed.",
    ]


def test_a_diff_with_a_new_build_and_no_significant_change(lab):
    lab.server.respond = lambda call: right(call, model="m-20260101")
    lab.write().record()
    lab.server.respond = lambda call: call.answer("A", model="m-20260202")
    lab.record("--new")
    assert said("diff", "s/v1", "s/v2") == [
        "No change in accuracy is significant.",
        "3 answers changed.",
        "m was answered by m-20260202, where it had been m-20260101.",
    ]


def test_the_pages_own_sentences():
    rows = answers("a", 0, confidence=0.9, first_attempt_correct=False)
    imported(rows + answers("b", 12, first_attempt_correct=False) + answers("c", 13))
    text = pages("i")
    assert "On t, significant: 2 of 3 comparisons." in text["comparisons"]
    assert "first-attempt: the verdict changes in 1 of 1." in text["comparisons"]
    assert "both-valid: the verdict changes in 0 of 3." in text["comparisons"]
    assert "No usable probabilities came from b, c." in text["calibration"]
    assert "These outcomes were imported" in text["index"]
    assert "An item is asked again" not in text["methods"]


@pytest.mark.parametrize(
    ("settings", "sentences"),
    [
        (
            {"record": {"retries": 1}},
            [
                "asked again up to 1 time after a 408, 429 or 5xx reply, a timeout or a dropped",
                "truncated reply is retried too.",
                "Parsing forgives fences",
                "The label that a model returns is the one that is scored.",
                "Every failed item counts as wrong.",
                "Probabilities are used as given",
                "Here that applies to 1 cost and 0 durations.",
            ],
        ),
        (
            {
                "record": {"retries": 2, "retry_on": "429-and-5xx", "retry_invalid": False},
                "scoring": {
                    "parse": "strict",
                    "answer": "most-probable",
                    "provider_errors": "left-out",
                    "probabilities": "rescaled",
                },
            },
            [
                "asked again up to 2 times after a 429 or 5xx reply.",
                "truncated reply is final.",
                "Parsing is strict",
                "The most probable option is scored",
                "Provider errors are left out",
                "Probabilities are rescaled to sum to 1.",
            ],
        ),
    ],
)
def test_the_methods_are_those_of_the_study(lab, settings, sentences):
    lab.server.respond = lambda call: right(call, cost=0.01) if call.number else error(400)
    lab.write(**settings).record()
    methods = pages("s")["methods"]
    assert [sentence for sentence in sentences if sentence not in methods] == []
    assert "That check was not made" not in methods


def test_a_diff_with_a_corrected_label():
    first, *rest = answers("a", 0)
    imported([first, *rest])
    imported([first | {"gold": "B"}, *rest], "j")
    assert said("diff", "i", "j")[2] == (
        "The right label changed for 1 item. Both recordings are scored against the newer labels."
    )


@pytest.mark.usefixtures("datasets")
def test_the_sentences_that_say_how_to_read_a_page(lab):
    def respond(call):
        number = int(re.search(r"case (\d+)", call.text)[1])
        return call.answer(gold(number), cost=len(call.model))

    lab.server.respond = respond
    pools = [{"name": "easy", "min_accuracy": 0.5}]
    task = {"file": "items.csv", "question": "Which?", "padding": [0, 80]}
    tasks = [task | {"name": name} for name in "tu"]
    lab.write(4, [lab.model("a"), lab.model("bb")], tasks=tasks, pools=pools).record()
    imported(answers("a", 0) + answers("b", 1))
    text = {name: " ".join(page.split()) for name, page in pages("s").items()}
    for page, sentence in [
        ("calibration", "below the diagonal it shows overconfidence."),
        ("calibration", "Brier and ECE are better when lower."),
        ("rot", "Padded minus unpadded, item by item."),
        ("cost", "No model measured better on both counts than one in bold"),
        ("comparisons", "Not significant does not mean equal"),
        ("methods", "averaged over the models, is at least 50%."),
        ("methods", "scored only if the item went on failing while the server answered other"),
    ]:
        assert sentence in text[page]
    assert "Overlapping intervals are no test of a difference" in pages("i")["index"]
