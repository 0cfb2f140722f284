"""What the pages say of several questions, of scores and of wordings."""

import json
from pathlib import Path

import pytest

from tests import tickets
from tests.imports import pick
from tests.report.test_sentences import found, pages
from tests.tickets import answering, golds, number_of
from toolkit.replayer.replayed import replay_recording
from toolkit.report.sentences.findings import findings
from toolkit.report.settings import Settings
from toolkit.report.site import study_site
from toolkit.report.view import View


def scores(model, choice, vector=None):
    given = {"probabilities": json.dumps(dict(zip("1234", vector)))} if vector else {}
    row = {"model": model, "task_set": "t", "gold": 1, "choice": choice, "type": "score"}
    return [row | {"item_id": n} | given for n in range(12)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_score_leads_with_the_error_in_levels(order):
    rows = scores("near", 2) + scores("far", 4) + scores("twin", 2)
    rows[12] |= {"choice": ""}
    rows[24] |= {"choice": 3}
    assert found(rows[::order])[0] == (
        "The smallest mean error on t was 1.00 levels (95% interval 1.00 to 1.00), by near, and "
        "100.0% of its answers were within one level. The largest was 3.00, by far. Always giving "
        "the median level would be off by 0."
    )
    assert set(found(rows[::order])[1:4]) == {
        "By the error in levels, near is significantly better than far.",
        "By the error in levels, near is not shown to be better or worse than twin.",
        "These errors leave out the answers that gave no level: 1 of far.",
    }


def test_one_model_is_held_against_the_median_level():
    rows = [row | {"gold": gold} for row, gold in zip(scores("a", 1), [1, 2, 2, 5])]
    [sentence] = found(rows)
    assert sentence.startswith("On t, a was off by a mean of 1.50 levels (95% interval")
    assert sentence.endswith(
        "75.0% of its answers were within one level. Always giving the median level would be off "
        "by 1.00."
    )


def test_the_smallest_error_may_come_with_worse_probabilities():
    rows = scores("a", 1, [0.28, 0.24, 0.24, 0.24]) + scores("b", 2, [0.49, 0.51, 0, 0])
    assert found(rows)[1] == "By the ranked probability score, a is significantly worse than b."


@pytest.fixture
def worded(lab):
    """Three wordings of two questions: one that is right, one nearly so and one poor."""

    def respond(call):
        number, asked = number_of(call), call.body["questions"]["team"]["instructions"]
        slips = number < {"Close?": 1, "Poor?": 12}.get(asked, 0)
        other = golds(number + 1)
        return answering(call, **({"team": other["team"], "mood": other["mood"]} if slips else {}))

    def variant(name):
        words = {"question": f"{name.title()}?"}
        return lab.model(name, model="m", wording={"team": words, "mood": words})

    lab.server.respond = respond
    models = [variant("poor"), lab.model("m"), variant("close")]
    tickets.write(lab, 24, models, families=[{"name": "own", "pairs": [["m", "poor"]]}]).record()
    return lab


def test_the_findings_go_by_question_and_name_the_unbeaten_wordings(worded):
    sentences = findings(View(replay_recording(worded.v1)))
    assert "An item counts as right only if all its answers are." in sentences
    team, urgent, mood = (s for s in sentences if " question of tickets" in s)
    picked = "that of m did best. Allowing for having picked it, it does not beat close. Expect an"
    assert team.startswith("The highest accuracy on the team question of tickets was 100.0%")
    assert f"Of 3 wordings, {picked} accuracy of about" in team
    assert "wordings" not in urgent
    assert mood.startswith("The smallest mean error on the mood question of tickets was 0 levels")
    assert f"{picked} error of about" in mood

    row = pick(worded.table("wordings"), question="team", model="poor")
    assert (row["observed"], row["p"], row["beaten"]) == (0.5, pytest.approx(0.5**12, 1e-5), True)
    family = [row for row in worded.table("comparisons") if row["family"] == "wording"]
    assert len([row for row in family if row["question"] == "team"]) == 3


def test_every_page_goes_by_question(worded):
    text = pages("s", draft=False)
    for name in ("index", "calibration", "cost", "recommendations", "comparisons"):
        assert "the mood question of tickets" in text[name]
    assert "(whole item)" in text["results"]
    assert "never add them up" in text["cost"]
    assert "difference below 0 favours A" in text["comparisons"]
    assert "On the mood question of tickets." in text["mistakes"]
    assert "Poor?" in text["methods"]


def test_a_private_site_holds_no_question_or_state(worded):
    site = study_site(Path("cassettes/s"), "", Settings(private=True, downloads=False))
    everything = b"".join(data for _, data in site.files()).decode()
    everything += "".join(page.markdown() for page in site.pages.values())
    assert "mood" in everything
    assert not [text for text in ("case 3", "Poor?", "How upset", "furious") if text in everything]


def test_padding_is_judged_by_the_error_in_levels():
    rows = [row | {"padding": 0} for row in scores("a", 2)]
    assert found(rows + [row | {"padding": 100} for row in scores("a", 4)])[0] == (
        "On t at 100 tokens, the mean error rose significantly from its unpadded level for a "
        "(2.00 levels)."
    )


def test_a_second_task_set_hides_no_question(lab):
    lab.server.respond = lambda call: (
        answering(call) if "team" in call.body["questions"] else call.answer("billing", 0.95)
    )
    plain = {"name": "plain", "file": "items.csv", "question": "?", "columns": {"label": "team"}}
    lab.write(tickets.tickets(12), tasks=[tickets.TASK, plain]).record()
    said = " ".join(findings(View(replay_recording(lab.v1))))
    assert "On the mood question of tickets, m was off by a mean of 0 levels" in said


def test_a_wording_that_seldom_answers_is_not_the_best(lab):
    def respond(call):
        shy = call.body["questions"]["mood"]["instructions"] == "Shy?"
        return answering(call, **({"mood": None if shy else "2"} if number_of(call) else {}))

    def variant(name, question):
        return lab.model(name, model="m", wording={question: {"question": f"{name.title()}?"}})

    lab.server.respond = respond
    tickets.write(lab, 12, [variant("shy", "mood"), lab.model(), variant("aside", "team")]).record()
    said = " ".join(findings(View(replay_recording(lab.v1))))
    assert ", by shy, and" not in said
    assert "leave out the answers that gave no level: 11 of shy" in said
    assert (
        "Of 2 wordings, that of m did best. Allowing for having picked it, it beats every" in said
    )
    assert "Of 2 wordings, that of shy tied for best." in said


def test_a_tie_for_the_smallest_error_is_told():
    first = found(scores("near", 2) + scores("twin", 2) + scores("far", 4))[0]
    assert "within one level. That ties with twin. The largest was 3.00, by far." in first
