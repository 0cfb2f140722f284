"""Each published sentence, on outcomes whose answer is known."""

import html
import re
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.imports import imported, outcome, pick
from tests.report.captions import caption_only
from tests.standin import error
from tests.support import cases, gold, right, run, wrong
from toolkit import replay
from toolkit.cassette.versions import find_recording
from toolkit.planner.prepare import prepare
from toolkit.replayer.replayed import replay_recording
from toolkit.report.numbers import MINUS, percent
from toolkit.report.page import Page
from toolkit.report.sentences.findings import findings
from toolkit.report.sentences.safe_lengths import safe_length_findings
from toolkit.report.settings import Settings
from toolkit.report.site import study_site
from toolkit.report.view import View


def answers(model, wrong_below, total=40, **more):
    return [outcome(model, n, n >= wrong_below, **more) for n in range(total)]


def found(rows, **study):
    imported(rows, **study)
    view = View(replay_recording(find_recording(Path("i"))))
    safe_lengths = list(safe_length_findings(view))  # They have their own tests.
    return [sentence for sentence in findings(view) if sentence not in safe_lengths]


def said(*command, code=0):
    return [line[2:] for line in run(*command, code=code).stdout.splitlines() if line[:2] == "- "]


def pages(study, *, draft=True):
    """Return each page's text, with a bar for each tag. A plot is only its title and caption."""
    with patch.object(Page, "plot", caption_only):
        site = study_site(Path("cassettes", study), "", Settings(downloads=False), draft=draft)
    texts = {Path(path).stem: page.markdown() for path, page in site.pages.items()}
    return {name: html.unescape(re.sub("<[^>]*>", "|", text)) for name, text in texts.items()}


def test_one_model():
    assert found(answers("a", 10)) == [
        "a scored 75.0% (95% interval 59.8% to 85.8%) on t.",
        "Always giving the commonest label would score 25.0%.",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_the_leader_and_whom_it_beats(order):
    rows = answers("a", 0) + answers("b", 1) + answers("c", 20)
    assert found(rows[::order])[:3] == [
        "The highest accuracy on t was 100.0%, by a.",
        "a is significantly ahead of c.",
        f"a is not shown to be ahead of b (+2.5 points, 95% interval {MINUS}6.5 to +12.9).",
    ]


def test_a_tie_on_few_items_shows_nothing_and_on_many_is_level():
    first, second, _ = found(answers("a", 1, 4) + answers("b", 1, 4))
    assert (first.endswith(", by a and b."), "not shown to be ahead" in second) == (True, True)
    assert re.fullmatch(
        r"a is level with b: within 1\.\d points, at 95% certainty\.",
        found(answers("a", 40, 400) + answers("b", 41, 400))[1],
    )


def test_many_models_are_counted_by_group():
    errors = {"best": 0, "near": 1, "l1": 20, "l2": 20} | {f"d{n}": 20 + n for n in range(5)}
    models = [{"name": name, "group": "decision" if "d" in name else "llm"} for name in errors]
    rows = [row for name, n in errors.items() for row in answers(name, n)]
    assert found(rows, models=models, groups={"llm": {}, "decision": {}})[:2] == [
        "The best llm model, best (100.0%), is 50.0 points ahead of the best decision model, d0 "
        "(50.0%). The gap is significant (95% interval +32.8 to +64.8).",
        "best is significantly ahead of 2 of the 3 other llm models and all 5 decision models.",
    ]


def test_a_lead_must_hold_in_every_family():
    rows = answers("a", 0) + answers("b", 6) + answers("c", 1)
    pairs = [["a", "b"], ["a", "c"]]
    families = [{"name": "one", "pairs": pairs[:1]}, {"name": "two", "pairs": pairs}]
    assert "significantly ahead of b" in found(rows, families=families[:1])[1]
    assert found(rows, families=families)[1].startswith("a is not shown to be ahead of c (")


def test_models_that_were_not_compared():
    rows = answers("a", 0) + answers("b", 20) + answers("c", 20)
    sentences = found(rows, families=[{"name": "f", "pairs": [["b", "a"]]}])
    assert sentences[1] == "a is significantly ahead of b."
    assert "Not tested against a, by the study's design: c." in pages("i")["comparisons"]


@pytest.mark.usefixtures("no_plots")
def test_a_dash_gives_its_reason_in_its_cell_and_in_methods():
    imported(answers("a", 0, confidence=0.95) + answers("b", 1))
    built, why = study_site(Path("cassettes/i"), "", Settings()).pages, "no answer had a usable"
    assert f'<td data-sort="" title="{why}' in built["studies/i/v1/index.md"].markdown()
    assert f"Wrong at 0.90 or more</b>, {why}" in built["studies/i/v1/methods.md"].markdown()


def first_page():
    return re.sub(r"\s*\|[|\s]*", "|", pages("i")["index"])


@pytest.mark.parametrize(
    ("total", "tile"),
    [(40, "None|is shown to be."), (400, "twin|99.8%, at 1/20 of the cost|")],
)
def test_the_cheapest_within_the_margin_must_be_shown_to_be(total, tile):
    rows = answers("best", 0, total, cost_usd=0.002) + answers("twin", 0, total, cost_usd=0.0001)
    rows[total]["choice"] = wrong(0)
    imported(rows + answers("poor", total // 10, total, cost_usd=0.00001))
    text = first_page()
    assert f"|Cheapest within 2 points of it|{tile}" in text
    assert "|Cheapest|poor|90.0%, at USD 0.0100 per 1,000|" in text
    assert "|Rank|Model|Accuracy|95% interval|USD per 1,000|Items|Wrong|" in text


@pytest.mark.parametrize(("recommend", "opening"), [({}, "The highest"), ({"margin": 0.2}, "Repl")])
def test_the_verdict_leads_only_where_the_study_asks_for_one(recommend, opening):
    rows = answers("big", 0, cost_usd=0.002) + answers("small", 1, cost_usd=0.0001)
    assert found(rows, recommend=recommend)[0].startswith(opening)


@pytest.mark.parametrize(
    ("rule", "ending"),
    [
        ("wrong", "Each failure counts as wrong."),
        ("left-out", "Provider errors are left out, and any others count as wrong."),
    ],
)
def test_failures(rule, ending):
    rows = answers("a", 0)
    for row, status in zip(rows, ["provider_error", "provider_error", "refused"]):
        row["status"] = status
    sentences = found(rows, scoring={"provider_errors": rule})
    assert sentences[-1] == f"a gave no valid answer on 3 items. {ending}"


def test_items_that_are_too_long_and_left_out():
    rows = answers("a", 0)
    for row, status in zip(rows, ["provider_error", "too_long", "too_long"]):
        row["status"] = status
    rules = {"provider_errors": "left-out", "too_long": "left-out"}
    assert found(rows, scoring=rules | {"unusable_probabilities": "wrong"})[-1].endswith(
        "Provider errors and items rejected as too long are left out, and any others count "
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
        "After Holm's correction, a change on t at 900 tokens is neither shown nor ruled out for "
        f"stays ({MINUS}2.5 points, 95% interval {MINUS}12.9 to +6.5).",
    ]


def test_a_model_that_held_steady():
    rows = padded("a", 0, 1, total=400)
    assert found(rows)[1] == "Accuracy held steady, at 95% certainty, for a (within 1.4 points)."


def test_provider_errors_are_not_context_rot():
    rows = padded("a", 0, 0)
    for row in rows[40:55]:
        row["status"] = "provider_error"
    assert found(rows)[:2] == [
        "On t at 900 tokens, padding made no significant change to the accuracy of the answers "
        "that came back, after Holm's correction.",
        "These changes come from failures, such as provider errors, and are not shown to be "
        f"context rot: a on t at 900 tokens ({MINUS}37.5 points, 15 failures).",
    ]


def test_a_pool_hides_no_loss_and_every_pool_is_read():
    rows = padded("a", 0, 12, task_set="t") + padded("a", 12, 0, task_set="u")
    pools = [{"name": "both", "task_sets": ["t", "u"]}, {"name": "hard", "task_sets": ["t"]}]
    sentences = found(rows, pools=pools)
    assert "no significant change" in sentences[0]
    assert sentences[1] == (
        "A closer look, by task set and padding, finds a significant loss for a on t at 900 tokens "
        f"({MINUS}30.0 points)."
    )
    assert (
        "On the hard task sets (pooled) at full padding, these lost significantly: a (30.0 points)."
    ) in sentences


@pytest.mark.usefixtures("datasets")
def test_the_two_claims_of_context_rot(lab):
    def respond(call):
        number = int(re.search(r"case (\d+)", call.text)[1])
        errs = call.model == "quick" and call.text.count("case") > 1 and number in hard
        return call.answer((wrong if errs else gold)(number))

    lab.server.respond = respond
    task = {"file": "items.csv", "question": "Which?", "padding": [0, 80], "position": "start"}
    task |= {"size": 60}
    tasks = [task | {"name": kind, "pad_with": kind} for kind in ("look-alike", "filler")]
    models = [lab.model("quick", group="decision"), lab.model("slow", group="reasoning")]
    lab.write(120, models, tasks=tasks, groups={"decision": {}, "reasoning": {}})
    hard = sorted({int(item.id[1:]) for item in prepare(lab.path).items})[:30]
    lab.record()
    rows = {(row["kind"], row["model"]): row["difference"] for row in lab.table("rot_contrasts")}
    assert rows == {
        ("padding", None): -0.25,
        ("padding", "quick"): -0.5,
        ("padding", "slow"): 0,
        ("groups", None): -0.25,
        ("models", None): -0.25,
    }
    text = re.sub(r"\s*\|[|\s]*", "|", pages("s")["rot"])
    for opening in (
        "On all task sets (pooled) and over all models, the change in accuracy was 25.0 points "
        "worse with look-alike padding than with filler padding",
        "On all task sets (pooled), the change in accuracy was 25.0 points worse for decision "
        "models than for reasoning models",
    ):
        assert re.search(
            re.escape(opening) + r" \(95% interval 1\d\.\d to 3\d\.\d worse\), which is s", text
        )
    assert "|quick|1|1|2|slow|0|0|2|" in text


def test_rot_that_is_not_significant_and_input_that_is_cut():
    assert found(padded("a", 1, 0) + padded("b", 0, 2))[0] == (
        "On t at 900 tokens, padding made no significant change to the accuracy, after Holm's "
        "correction."
    )
    rows = answers("a", 0, padding=300, input_tokens=256) + padded("a", 0, 12, input_tokens=256)
    assert "The input of a was probably cut on t, so a loss there is not context rot." in found(
        rows
    )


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
        "A change is not ruled out, since the 95% interval is wide, for m on t "
        f"({MINUS}95.4 to +10.7 points).",
        "3 answers changed.",
        "m was answered by m-20260202, where it had been m-20260101.",
    ]


def test_the_pages_own_sentences():
    rows = answers("a", 0, confidence=0.9, first_attempt_correct=False)
    imported(rows + answers("b", 12, first_attempt_correct=False) + answers("c", 13))
    text = pages("i")
    assert "2 of 3 differences are significant" in text["comparisons"]
    assert "a is significantly ahead of b and c." in text["comparisons"]
    assert "shortest padding" not in text["mistakes"]
    assert "|first attempts only||1||1|" in text["comparisons"]
    assert "|valid answers only||3||0|" in text["comparisons"]
    assert "No usable probabilities came from b, c." in text["calibration"]
    assert "These answers were imported" in text["index"]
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
    assert (
        "The right label changed for 1 item. Both recordings are scored against the newer labels."
    ) in said("diff", "i", "j")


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
    text = {name: " ".join(page.split()) for name, page in pages("s", draft=False).items()}
    for page, sentence in [
        ("calibration", "Below the diagonal, a line shows overconfidence."),
        ("calibration", "Brier and ECE are better when lower."),
        ("rot", "Padded minus unpadded, item by item."),
        ("cost", "Bold models are on the frontier: none is both cheaper and more accurate."),
        ("comparisons", "Not significant does not mean equal"),
        ("methods", "averaged over the models, is at least 50%."),
        ("methods", "scored only if the item went on failing while the server answered other"),
    ]:
        assert sentence in text[page]
    assert "Overlapping intervals are no test of a difference" in pages("i")["index"]


def test_many_models_are_summed_up_in_a_few_sentences():
    rows = [row for n in (1, 2, 3) for row in answers(f"bold{n}", 40 * n, 200, confidence=0.99)]
    imported(
        rows + answers("shy", 0, 200, confidence=0.7) + answers("fair", 40, 200, confidence=0.8)
    )
    text = pages("i")
    for sentence in (
        "Of 5 models with probabilities, 4 are shown to be miscalibrated.",
        "Overconfident, from the highest ECE down: bold3 (0.590), bold2 (0.390), bold1 (0.190).",
        "Underconfident, from the highest ECE down: shy (0.300).",
        "Not shown to be miscalibrated: fair.",
    ):
        assert sentence in text["calibration"]
    printed = " ".join(run("recommend", "i", "--max-error", 0.05).stdout.split())
    assert "shown to hold the error to 5% for bold1, bold2, bold3 and fair." in printed


def test_the_count_of_models_with_no_threshold_includes_the_leading_one():
    imported([row for n in range(6) for row in answers(f"m{n}", 10 + n, confidence=0.9)])
    printed = run("recommend", "i", "--max-error", 0.05).stdout
    assert "to 5% for all 6 models." in " ".join(printed.split())


def test_a_cascade_opens_with_its_gain_on_both_pages():
    rows = [outcome("small", n, n >= 100, 0.5 + n / 800, cost_usd=0.0001) for n in range(400)]
    imported(rows + answers("big", 0, 400, cost_usd=0.001), recommend={"baseline": "big"})
    [row], text = replay("cassettes/i").tables["verdicts"], pages("i")
    gain = f"small can answer {percent(row['kept'])} of items in place of big, saving "
    gain += f"{percent(row['kept'] - 0.1)} of the cost."
    assert (gain in text["index"], gain in text["recommendations"]) == (True, True)


def test_a_tie_is_named_and_mistakes_draws_the_model_that_it_names():
    imported([row for n in (0, 1, 2, 3) for row in answers(f"m{n}", 0)] + answers("poor", 20))
    assert "|Most accurate|m0, m1, m2 and m3|" in first_page()
    assert re.findall(r"Confusion of (\w+)", pages("i", draft=False)["mistakes"])[0] == "poor"


@pytest.mark.parametrize("sample", [{}, {"size": 12, "balanced": True}])
def test_a_suspect_shows_its_text_and_its_line_and_a_corrected_one_is_listed(lab, sample):
    lab.server.respond = lambda call: call.answer(wrong(call.number), 0.99)
    items, models = cases(30)[::-1], [lab.model("a"), lab.model("b")]
    lab.write(items, models, sample).record()
    text = re.sub(r"\s*\|[|\s]*", "|", pages("s")["mistakes"])
    shown = re.findall(r"\|q(\d+)\|case (\d+) here\|.\|.\|2\|1\.97\|items.csv, \w+ (\d+)", text)
    assert len(shown) == sample.get("size", 30)
    assert all(int(item) == int(case) == 31 - int(line) for item, case, line in shown)
    if not sample:
        lab.write([items[0] | {"label": "C"}, *items[1:]], models).record()
        assert re.search(r"were relabelled.*\|q29\|+B\|+C\|", pages("s")["history"], re.DOTALL)


@pytest.mark.usefixtures("no_plots")
def test_methods_says_where_the_recording_is_and_how_to_check_it(lab):
    digest = lab.write().record().stdout.split("Digest: ")[1].split()[0]
    settings = Settings(downloads=False, cassettes="data/kept", repository="https://git.example/p")
    site = study_site(Path("cassettes/s"), "", settings)
    text = html.unescape(site.pages["studies/s/v1/methods.md"].markdown())
    assert f"toolkit replay data/kept/s/v1 --expect {digest}" in text
    assert "of the repository at https://git.example/p." in text


@pytest.mark.parametrize(
    ("short", "long", "ending"),
    [
        ({"task_set": "u"}, {"task_set": "v"}, "100.0% on u to 50.0% on v."),
        (
            {"padding": 50},
            {"padding": 900},
            "100.0% on t at 50 tokens to 50.0% on t at 900 tokens.",
        ),
    ],
)
def test_a_wide_spread_is_not_hidden(short, long, ending):
    rows = answers("a", 0, **short)
    assert not any("varies" in one for one in found(rows + answers("a", 1, **long)))
    assert found(rows + answers("a", 20, **long))[1].endswith(f"varies widely, from {ending}")


def test_the_largest_loss_is_the_largest():
    rows = padded("a", 0, 30) + answers("a", 10, padding=500)
    assert not any("largest" in sentence for sentence in found(rows))
    assert found(padded("a", 0, 10) + answers("a", 30, padding=500))[1] == (
        "The largest significant loss in one task set was for a on t at 500 tokens "
        f"({MINUS}75.0 points)."
    )


def test_a_contrast_that_comes_from_failures_says_so():
    rows = padded("a", 0, 0) + padded("b", 0, 0)
    for row in rows[40:60]:
        row["status"] = "provider_error"
    models = [{"name": name, "group": name * 2} for name in "ab"]
    assert found(rows, models=models, groups={"aa": {}, "bb": {}})[2].endswith(
        "which comes from failures, and is not shown to be context rot."
    )


def test_a_loss_too_sure_for_floating_point_is_still_a_loss():
    rows = padded("a", 0, 1100, total=1200)
    rows[-1]["status"] = "provider_error"
    assert "fell significantly" in found(rows)[0]


@pytest.mark.usefixtures("datasets")
def test_a_few_items_that_are_asked_twice_show_no_steadiness(lab):
    lab.server.respond = lambda call: call.answer(gold(int(re.search(r"case (\d+)", call.text)[1])))
    task = {"file": "items.csv", "question": "Which?", "padding": [0, 80]}
    lab.write(6, tasks=[task | {"name": at, "position": at} for at in ("start", "end")]).record()
    assert (
        f"m (0.0 points, 95% interval {MINUS}39.0 to +39.0). Since some items count more than "
        "once, these intervals are widened."
    ) in pages("s")["rot"]


def test_a_diff_is_steady_only_if_every_scope_is():
    imported(answers("m", 0, 400) + answers("m", 0, task_set="u"))
    imported(answers("m", 0, 400) + answers("m", 4, task_set="u"))
    assert "wide, for m on u (" in said("diff", "i/v1", "i/v2")[1]
    imported(answers("m", 0, 400), "j")
    assert said("diff", "j", "j")[1] == (
        "Accuracy held steady, at 95% certainty, for m (within 1.0 points)."
    )


def test_the_cheapest_is_only_among_those_with_a_cost():
    rows = answers("best", 0, cost_usd=0.002) + answers("dear", 4, cost_usd=0.02) + answers("c", 9)
    imported(rows)
    assert "|Cheapest of the 2 that are known|best|" in first_page()


def test_an_interval_that_leaves_out_zero_is_explained_where_the_test_finds_nothing():
    rows = answers("best", 0, 100, cost_usd=0.002) + answers("b", 5, 100, cost_usd=0.001)
    note = "since the test is stricter and allows for the number of comparisons."
    assert sum(sentence.endswith(note) for sentence in found(rows)) == 1
    assert found(padded("a", 0, 5, total=100))[1].endswith(note)


def test_a_diff_names_the_models_that_it_could_not_compare():
    imported(answers("a", 0))
    imported(answers("a", 0) + answers("b", 20))
    assert "Changed: not compared, since the older recording lacks them: b" in said(
        "diff", "i/v1", "i"
    )


@pytest.mark.parametrize("questions", [["mood"], ["mood", "size"]])
def test_failures_on_a_score_or_on_one_question_are_not_context_rot(questions):
    rows = [
        {"model": "m", "task_set": "t", "item_id": n, "padding": padding, "question": question}
        | {"type": "score", "gold": n % 3, "choice": n % 3}
        | ({"status": "provider_error", "choice": ""} if padding and n % 2 else {})
        for n in range(60)
        for padding in (0, 1000)
        for question in questions
    ]
    said = " ".join(found(rows))
    assert "come from failures" in said
    assert not re.search("rose significantly|made a significant change", said)


def test_the_best_of_each_other_group_is_named():
    rows = answers("big", 0) + answers("quick", 4) + answers("tiny", 20)
    models = [{"name": "big", "group": "llm"}]
    models += [{"name": name, "group": "decision"} for name in ("tiny", "quick")]
    sentences = found(rows, models=models, groups={"llm": {}, "decision": {}})
    assert sentences[0] == (
        "The best llm model, big (100.0%), is 10.0 points ahead of the best decision model, quick "
        f"(90.0%). The gap is not significant (95% interval {MINUS}0.6 to +23.1)."
    )
    rows = answers("big", 0, 100) + answers("quick", 5, 100) + answers("tiny", 20, 100)
    assert found(rows, models=models, groups={"llm": {}, "decision": {}})[0].endswith(
        "after allowing for the number of comparisons."
    )


def test_a_contrast_that_could_go_either_way_says_so_in_words():
    models = [{"name": name, "group": name * 2} for name in "ab"]
    rows = padded("a", 0, 1) + padded("b", 0, 2)
    assert found(rows, models=models, groups={"aa": {}, "bb": {}})[1] == (
        "On t, the change in accuracy was 2.5 points worse for bb models than for aa models "
        "(95% interval 8.3 better to 13.3 worse), which is not significant."
    )
    row = pick(replay("cassettes/i").tables["rot_contrasts"], kind="groups", a="aa")
    assert [round(row[end], 3) for end in ("low", "high")] == [-0.083, 0.133]


def test_lengths_with_no_unpadded_twin_are_told_of_and_cuts_take_one_sentence():
    imported(
        [
            row
            for model in "ab"
            for padding, errors in ((300, 0), (900, 10))
            for row in answers(model, errors, padding=padding, input_tokens=256)
        ]
    )
    text = pages("i")
    assert (
        "From 300 to 900 tokens on t, accuracy went as follows: a (100.0% to 75.0%), b (100.0% to "
        "75.0%). That is not tested"
    ) in text["rot"]
    assert "Padded minus unpadded" not in text["rot"]
    assert "The input of a, b was probably cut on t," in text["index"].partition("highest")[0]


def test_a_scores_first_screen_says_who_is_not_shown_to_be_behind():
    def scored(model, errors):
        row = {"model": model, "task_set": "t", "type": "score"}
        levels = ((n, n % 3, (n + (n < errors)) % 3) for n in range(40))
        return [row | {"item_id": n, "gold": gold, "choice": own} for n, gold, own in levels]

    imported(scored("a", 1) + scored("b", 2))
    first_screen = pages("i")["index"].partition("Leaderboard")[0]
    assert "a is not shown to be better or worse than b." in first_screen


def test_mistakes_opens_where_most_goes_wrong_and_an_untitled_import_has_its_name():
    rows = answers("a", 4, task_set="easy") + answers("a", 20, task_set="hard")
    imported(rows, scoring={"provider_errors": "wrong"})
    text = pages("i")
    assert re.findall(r"commonest mistake on (\w+)", text["mistakes"]) == ["hard", "easy"]
    assert "# i" in text["index"].splitlines()


def test_rot_in_a_score_is_judged_by_its_error_though_exact_matches_rise():
    def scored(padding, choice):
        row = {"model": "a", "task_set": "t", "type": "score", "padding": padding}
        return [row | {"item_id": n, "gold": n % 2, "choice": choice(n)} for n in range(60)]

    rows = scored(0, lambda n: n % 2 + 1) + scored(900, lambda n: n % 2 if n < 4 else 4)
    rows[-1]["status"] = "provider_error"
    task = {"name": "t", "type": "score", "options": list("01234")}
    assert "the mean error rose significantly" in found(rows, tasks=[task])[0]
    [row] = replay("cassettes/i").tables["rot"]
    assert row["mae_change_if_valid"] == pytest.approx((-4 + 28 * 3 + 27 * 2) / 59)


def test_a_diff_calls_no_carried_reply_steady(lab):
    lab.write(100).record()
    lab.write(101).record()
    copied = "The replies of m were carried over, so they say nothing about drift."
    text = " ".join(said("diff", "s/v1", "s/v2"))
    assert (copied in text, "held steady" in text) == (True, False)
    lab.record("--new")
    text = " ".join(said("diff", "s/v2", "s/v3"))
    assert (copied in text, "held steady" in text) == (False, True)


def test_a_diff_tells_of_a_models_first_few_changes():
    for errors in (0, 20):
        imported([row for name in "tuvwx" for row in answers("m", errors, task_set=name)])
    assert said("diff", "i/v1", "i/v2", code=1)[4] == (
        "The table has 2 more significant changes for m."
    )


def test_a_pools_change_names_only_its_padded_sets_and_all_their_questions():
    rows = padded("a", 0, 0, question="team") + padded("a", 0, 20, question="fraud")
    sentences = found(rows + answers("a", 0, task_set="u", question="team"))
    assert sentences[0].startswith("On whole items of t at full padding, accuracy fell")
    assert f"significant change for a on fraud of t ({MINUS}50.0 points)." in " ".join(sentences)


def test_a_contrast_that_failures_turn_round_says_so():
    rows = padded("a", 0, 0) + padded("b", 0, 6)
    for row in rows[72:80]:
        row["status"] = "provider_error"
    models = [{"name": name, "group": name * 2} for name in "ab"]
    text = " ".join(found(rows, models=models, groups={"aa": {}, "bb": {}}))
    assert "5.0 points worse for aa models" in text
    assert "which is not significant. Without failures, it was 15.0 points better." in text


@pytest.mark.parametrize(
    ("latency_s", "opening"),
    [(0.5, "Replace big with a."), (0.98, "Keep big: a is not 10% faster")],
)
def test_a_free_model_must_be_clearly_faster(latency_s, opening):
    free = {"total": 200, "cost_usd": 0}
    rows = padded("big", 0, 0, latency_s=1, **free) + padded("a", 0, 0, latency_s=latency_s, **free)
    first = found(rows, recommend={"baseline": "big"})[0]
    assert run("recommend", "i").stdout.startswith(opening)
    assert first.startswith(opening if latency_s == 0.5 else "On t at 900 tokens")


def test_the_terminal_shows_the_advice_on_one_task_set():
    rows = [
        row
        for name in ("first", "second")
        for model, usd in (("big", 1), ("a", 0.1), ("b", 0.2))
        for row in answers(model, 0, task_set=name, cost_usd=usd)
    ]
    imported(rows)
    shown = run("recommend", "i", "--task-set", "second").stdout
    assert ("first" in shown, "For other task sets, give --task-set." in shown) == (False, True)


def test_models_that_tie_as_the_cheapest_are_all_named():
    prices = {"a": 0.001, "b": 0.001, "c": 0.002}
    imported([row for name, usd in prices.items() for row in answers(name, 0, cost_usd=usd)])
    assert "On t, the cheapest are a, b, at USD 1.00 per 1,000 items" in pages("i")["cost"]


def test_methods_defines_each_group_pool_family_and_subset():
    rows = [row for m in "abc" for name in "tu" for row in answers(m, 4, 8, task_set=name)]
    imported(
        rows,
        models=[{"name": m, "group": "big" if m == "a" else "small"} for m in "abc"],
        groups={"big": {}, "small": {}},
        pools=[{"name": "one", "task_sets": ["t"]}],
        families=[{"name": "main", "pairs": [["big", "small"], ["small", "small"]]}],
        subsets=[{"name": "kept", "task_set": "t", "exclude": ["q1", "q2"]}],
    )
    text = pages("i")
    for words in (
        "The group |small| is b, c.",
        "The pool |one| takes the items of t together.",
        "The family |main| is big against small, small against each other.",
        "The subset |kept| is all the items of t but the 2 that the study file lists.",
    ):
        assert words in text["methods"]
    assert not re.search("too-few|both-valid|first-attempt|[eE]xchanges", " ".join(text.values()))
