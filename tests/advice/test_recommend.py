"""`toolkit recommend`: the verdict, thresholds, guards and harms, in tables and in words."""

import json
import re

import pytest
from pytest import approx

import toolkit
from tests.imports import imported, outcome, published
from tests.report.test_sentences import found, pages
from tests.support import figures, gold, right, run, wrong
from tests.writing import ROOT

PROMISE = "With 95% certainty, that loses at most 2 points of accuracy on t."


def model(name, is_right, confidence=None, n=600, cost=0.001, **more):
    sure = confidence or (lambda _: None)
    return [outcome(name, i, is_right(i), sure(i), cost_usd=cost, **more) for i in range(n)]


def llm(n=600, cost=0.1, **more):
    return model("llm", lambda _: True, None, n, cost, **more)


def cheap(n=600, name="cheap", **more):
    """Right whenever it is sure, which is on 70% of items."""
    return model(name, lambda i: i % 10 > 1, lambda i: 0.95 if i % 10 > 2 else 0.6, n, **more)


def said(*flags):
    return [line.removeprefix("- ") for line in run("recommend", "i", *flags).stdout.splitlines()]


def assert_tells(lines, *expected):
    """Each line has a pattern that shows its meaning, and its figures."""
    for line, (pattern, numbers) in zip(lines, expected, strict=True):
        assert re.search(pattern, line), line
        assert figures(line) == numbers, line


def is_on(page, sentences):
    """A page may part the sentences, and gives a cascade's share in its own headline."""
    text = " ".join(page.replace("|", " ").split())
    return all(part in text for part in re.split(r" It then answers .*? the rest\. ", sentences))


def test_a_cascade():
    tables = imported(cheap(latency_s=1) + llm(latency_s=4))
    assert_tells(
        said("--volume", 2_000_000)[:3],
        ("^Cascade: ask cheap .* llm the rest", "0.95 70.0% 95% 2 69.0 1,000 69.0% 138,000 1.80"),
        ("cheap scored .* for llm", "600 80.0% 100.0% 1/100"),
        ("baseline is llm, the dearest", ""),
    )
    [verdict], [cascade], safe = tables["verdicts"], tables["cascades"], tables["thresholds"][0]
    assert (verdict["verdict"], verdict["threshold"], verdict["kept"]) == ("cascade", 0.95, 0.7)
    assert (cascade["n"], cascade["accuracy"], cascade["cost_per_1k_usd"]) == (600, 1, approx(31))
    assert (safe["threshold"], safe["coverage"], safe["error"]) == (0.95, 0.7, 0)


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        (
            model("cheap", lambda i: i > 2, latency_s=5) + llm(latency_s=4),
            f"Replace llm with cheap. {PROMISE} It saves USD 99.0 per 1,000 items (99.0%), and "
            "adds a mean of 1.00 s an item.",
        ),
        (
            model("cheap", lambda i: True, cost=0, latency_s=1) + llm(cost=0, latency_s=4),
            f"Replace llm with cheap. {PROMISE} Both are free, and it saves a mean of "
            "3.00 s an item.",
        ),
        (
            model("cheap", lambda i: i % 3, lambda _: 0.9) + llm(),
            "Keep llm: on t, each way of saving with cheap is shown to lose more than 2 points of "
            "accuracy.",
        ),
        (
            # Its safe answers spare less than it costs.
            cheap(cost=0.08) + llm(),
            "Keep llm: on t, each way of saving with cheap is shown to lose more than 2 points of "
            "accuracy.",
        ),
        (
            model("cheap", lambda i: i % 4 == 0, lambda _: 0.9) + llm(),
            "Keep llm: on t, cheap does no better than always giving the commonest label.",
        ),
        (
            cheap(cost="") + llm(),
            "Undecided: the cost of cheap is unknown. Give it a price, which is 0 if it is free.",
        ),
    ],
)
def test_each_verdict(rows, sentence):
    imported(rows)
    assert said()[0] == toolkit.recommend("i").verdict == sentence


def test_a_dearer_model_is_never_advised():
    imported(cheap(cost=20) + llm())
    assert_tells(
        said("--baseline", "llm")[:2],
        ("^Keep llm.* costs no less", ""),
        ("times the cost", "600 80.0% 100.0% 200"),
    )
    assert said()[0].startswith("Replace cheap with llm.")


def test_too_few_items_say_what_they_support():
    imported(cheap(100) + llm(100))
    lines = said()
    needed = toolkit.recommend("i").tables["verdicts"][0]["items_needed"]
    assert_tells(
        [lines[0], *lines[2:5]],
        ("^Undecided.* too few items", "100 2"),
        ("support a margin", "3 70.0% 0.95 69.0 1,000 69.0%"),
        ("next version", "2 217"),
        ("very likely", f"{needed:,}"),
    )
    assert said("--margin", 0.03)[0].startswith("Cascade")


def test_the_published_tie():
    imported(published("claim-support"))
    assert_tells(said()[1:2], ("jev-latest tied openai/gpt-5.4", "42 5.4 85.7% 1/52"))


def test_the_verdict_allows_for_the_choice_of_model():
    imported(
        cheap(160) + cheap(160, "other") + model("dear", lambda i: i > 9, n=160, cost=1) + llm(160)
    )
    assert said()[0].startswith("Undecided")
    assert "among 2 candidates" in " ".join(said())
    assert said("--model", "cheap")[0].startswith("Cascade")


def test_a_model_with_few_items_is_neither_the_best_nor_the_baseline():
    few = model("few", lambda _: True, n=12, cost=1)
    tables = imported(cheap() + model("llm", lambda i: i > 9, cost=0.1) + few)
    assert {row["baseline"] for row in tables["verdicts"]} == {"llm"}
    first = pages("i")["index"]
    assert "98.3%, by llm" in first
    assert "rank few (12 of 600)" in first


def test_a_failure_counts_against_the_candidate_even_where_it_is_left_out():
    rows = model("cheap", lambda _: True, lambda _: 0.9)
    for row in rows[:60]:
        row |= {"status": "provider_error", "choice": "", "probabilities": ""}
    [row] = imported(rows + llm(), scoring={"provider_errors": "left-out"})["verdicts"]
    assert (row["verdict"], row["kept"]) == ("cascade", 0.9)


@pytest.mark.parametrize("rule", ["wrong", "left-out"])
def test_an_outage_of_the_baseline_is_no_gain(rule):
    down = [row | {"status": "provider_error", "choice": ""} for row in llm()[:240]]
    imported(cheap() + down + llm()[240:], scoring={"provider_errors": rule})
    assert said()[0].startswith("Cascade: ask cheap first")
    assert_tells(
        said()[1:3],
        ("cheap scored .* for llm", "360 80.0% 100.0% 1/100"),
        ("llm gave no valid answer.* counts as a loss.* import", "240"),
    )


def test_no_promise_covers_a_task_set_that_was_not_answered():
    hard = [row | {"task_set": "hard"} for row in llm(80)]
    tables = imported(cheap() + llm() + hard)
    rows = tables["verdicts"] + tables["thresholds"]
    assert {row["task_set"] for row in rows if row["model"] == "cheap"} == {"t"}
    assert "no advice on hard" in run("recommend", "i", "--task-set", "hard", code=2).stderr


def test_a_candidate_with_few_items_does_not_lead():
    imported(model("few", lambda _: True, n=250, cost=0) + cheap() + llm())
    assert said()[0].startswith("Cascade: ask cheap first")


def test_a_model_with_no_price_can_be_the_baseline():
    imported(cheap() + cheap(name="mid", cost=0.01) + llm(cost=""))
    assert re.match("Undecided.* llm is unknown.* price", said()[0])
    assert [figures(line) for line in said() if "accuracy alone" in line] == ["70.0% 2 0.95"]


def test_a_sliver_is_no_cascade():
    imported(model("cheap", lambda i: i % 2, lambda i: 0.3 + i / 2000, 1400) + llm(1400))
    assert said()[0].startswith("Keep llm")


def test_thresholds():
    rows = cheap(name="sure") + model("few", lambda _: True, lambda _: 0.9, 50)
    imported(rows + model("poor", lambda i: i % 2, lambda _: 0.9, 40) + llm())
    lines = said("--max-error", 0.05)
    needed = toolkit.recommend("i").tables["thresholds"][1]["items_needed"]
    assert_tells(
        lines[lines.index("Thresholds:") + 1 :][:3],
        ("^Trust sure", "0.95 70.0% 95% 5%"),
        ("no threshold .* few", f"50 5% 10% 0.9 100.0% {needed:,} 5%"),
        ("no threshold .* poor", "40 5%"),
    )
    assert re.match("Keep sure.* costs no less", said("--model", "llm", "--baseline", "sure")[0])


def guard(name, p_yes, n=1955, positives=70):
    def row(i):
        truth = "yes" if i < positives else "no"
        base = {"model": name, "task_set": "t", "item_id": i, "gold": truth}
        if (p := p_yes(i)) is None:
            return base | {"status": "refused"}
        vector = json.dumps({"yes": p, "no": round(1 - p, 6)})
        return base | {"choice": "yes" if p >= 0.5 else "no", "probabilities": vector}

    return list(map(row, range(n)))


def test_a_model_that_always_says_no_is_never_trusted():
    tables = imported(guard("always-no", lambda _: 0.01))
    assert tables["thresholds"][0]["threshold"] is None
    assert re.match("always-no gets no threshold.* no better", said()[0])
    assert_tells(said("--positive", "yes")[:1], ("^No guard.* chance", "0.500"))
    run("recommend", "i", "--out", "policy.json", code=1)


def test_a_threshold_that_misses_a_rare_label_says_so():
    imported(guard("lax", lambda i: 0.9 if i < 5 else 0.01))
    assert "label yes (65 of 70 wrong)" in said()[0]


@pytest.mark.parametrize(("overlap", "is_told"), [(0.001, True), (0.3, False)])
def test_a_guard_that_is_nearly_as_good_is_named(overlap, is_told):
    def guarding(model, lift):
        return guard(model, lambda i: 0.3 + i / 200 if i < 100 else i % 100 / 200 + lift, 400, 100)

    imported(guarding("g", 0) + guarding("h", overlap), recommend={"positive": "yes"})
    assert said()[1].startswith("The next best guard, h, sends ") == is_told


def test_a_guard_whose_cuts_meet_reviews_only_that_value():
    imported(guard("g", lambda i: 0.9 if i < 100 else 0.1, 400, 100), recommend={"positive": "yes"})
    assert "review that very value" in said()[0]


@pytest.mark.parametrize(
    ("positives", "missed", "shortfall"),
    [
        (20, 0, "Nothing can be allowed.* 99 positives"),
        (100, 9, "allows nothing.* probability of 0"),
    ],
)
def test_the_findings_say_what_a_guard_cannot_do(positives, missed, shortfall):
    rows = guard("g", lambda i: 0 if i < missed else 0.9 if i < positives else 0.1, 400, positives)
    assert any(re.search(shortfall, line) for line in found(rows, recommend={"positive": "yes"}))


def test_a_guard():
    def p_yes(i):
        return None if i in (0, 100) else round(0.3 + i / 200 if i < 100 else (i % 100) / 200, 3)

    imported(guard("g", p_yes, 1100, 100), recommend={"positive": "yes"})
    assert_tells(
        said("--miss-cost", 20)[:5],
        ("^Guard with g.* allow below .* block above", "0.305 0.48 9.1% 36.2% 95% 95% 5%"),
        ("reviewed.* wrongly blocked.* missed", "1,000 362 27 0"),
        ("prevalence", "9.1%"),
        ("class AUROC", "100 1,000 0.923 100.0% 63.0% 3.0%"),
        ("no guarantee.* held-out", "20 0.305 99.0% 38.9% 372 1,000 909"),
    )
    assert_tells(
        said("--min-recall", 0.99)[:2],
        ("^Undecided.* too few items", ""),
        ("Nothing can be allowed", "437 99%"),
    )
    assert "blocked or reviewed" not in " ".join(said("--max-false-alarms", 0.05))
    page = pages("i", draft=False)["recommendations"]
    assert is_on(page, said()[0])
    assert "Precision and recall" in page


def test_harm_to_a_slice_is_named_but_a_private_site_hides_its_value(lab):
    from toolkit.report.settings import Settings
    from toolkit.report.site import study_site

    items = [
        {"text": f"case {n} x", "label": gold(n), "language": "Welsh" if n < 8 else "English"}
        for n in range(400)
    ]
    lab.server.respond = lambda call: (
        call.answer(wrong(call.number), cost=1e-6)
        if call.model == "m" and call.number < 3
        else right(call, cost=1e-6 if call.model == "m" else 1e-3)
    )
    lab.write(items, [lab.model(), lab.model("llm")]).record()
    harm = run("recommend", "s").stdout.splitlines()[1]
    assert_tells([harm], ("worse on the slice language = Welsh", "3 8 0"))
    site = study_site(lab.v1.parent, "", Settings(private=True), draft=True)
    everything = "".join(p.markdown() for p in site.pages.values()) + str(list(site.files()))
    assert "much worse on the slice (private)" in everything
    assert "Welsh" not in everything


def test_flags_kept_in_the_study_give_the_site_the_same_verdict():
    rows = cheap(100) + llm(100)
    imported(rows)
    verdict = said("--margin", 0.05, "--volume", 1000)[0]
    assert not is_on(pages("i")["recommendations"], verdict)
    imported(rows, recommend={"margin": 0.05, "volume": 1000})
    assert is_on(pages("i")["recommendations"], verdict)


def test_the_terminal_shows_only_the_advice_that_was_asked_for():
    imported(cheap() + llm())
    for flags, further_sections in [
        ([], []),
        (["--max-error", 0.05], ["Thresholds:"]),
        (["--positive", "A"], []),
        (["--positive", "A", "--baseline", "llm"], ["Verdict:"]),
    ]:
        assert [line for line in said(*flags) if line.endswith(":")] == further_sections


def test_the_terminal_shows_only_the_question_that_was_named():
    rows = cheap(40) + cheap(40, "other") + llm(40)
    imported([row | {"question": name} for name in ("team", "mood") for row in rows])
    assert "mood" in " ".join(said())
    shown = " ".join(said("--question", "team"))
    assert "other" in shown
    assert "mood" not in shown


def test_an_old_recording_gets_the_best_methods_and_keeps_its_figures():
    old = toolkit.replay(ROOT / "tests/recordings/format-1/advice")
    advice = toolkit.recommend(old).tables
    assert old.reproduced
    assert advice["cascades"][0]["n"] > old.tables["cascades"][0]["n"]
    assert advice["verdicts"] == old.tables["verdicts"]


def test_markdown_keeps_names_as_text():
    imported(cheap(name="[x](y)|@z") + cheap(name="b") + llm())
    text = run("recommend", "i", "--markdown").stdout
    assert text == toolkit.recommend("i").markdown + "\n"
    assert text.startswith("**Cascade: ask \\[x\\](y)\\|@\N{WORD JOINER}z first")
    assert toolkit.replay("i").digest in text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--baseline", "lm"], "Did you mean 'llm'"),
        (["--model", "llm", "--baseline", "llm"], "can't be its own baseline"),
        (["--positive", "E"], "unknown positive label 'E'"),
        (["--min-recall", 0.9], "Give it as positive"),
        (["--positive", "A", "--miss-cost", "nan"], "miss_cost"),
        (["--task-set", "u"], "unknown task set"),
        (["--out", "cassettes/i/v1/p.json"], "inside a recording"),
    ],
)
def test_bad_flags(flags, words):
    imported(cheap() + llm())
    assert words in run("recommend", "i", *flags, code=2).stderr


def test_calibration_is_judged_by_the_test():
    rows = model("bold", lambda i: i % 2, lambda _: 0.95, 200)
    rows += model("shy", lambda i: i > 3, lambda _: 0.6, 200)
    imported(rows + model("fair", lambda i: i % 7, lambda _: 0.8, 50))
    page = pages("i")["calibration"]
    assert re.search(r"bold is overconfident\D*0.450", page)
    assert "Brier score from 0.453 to 0.25" in page
    assert "shy is underconfident" in page
    assert "Not shown to be miscalibrated: fair." in page


def test_a_gate_on_one_label():
    imported(guard("lax", lambda i: 0.9 if i < 63 else 0.01))
    check = ["check", "i", "--label", "yes", "--require"]
    assert "(0.9; yes, lax, t" in run(*check, "recall >= 0.9").stdout
    run(*check, "recall_low >= 0.85", code=1)
    assert "give --label" in run("check", "i", "--require", "recall > 0", code=2).stderr
    assert (
        "no label 'ye'" in run("check", "i", "--label", "ye", *check[-1:], "n > 0", code=2).stderr
    )
