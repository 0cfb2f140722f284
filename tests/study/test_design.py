"""The hash of a design, from the dry run to the reviewer."""

import html
import re
from pathlib import Path

import pytest

from tests.support import cases, run
from toolkit.report.settings import Settings
from toolkit.report.site import study_site
from toolkit.study.design import Design
from toolkit.study.schema import Model, Study, TaskSet


def design(lab):
    return re.search(r"^Design: ([0-9a-f]{64})$", lab.record("--dry-run").stdout, re.MULTILINE)[1]


def methods(*, private):
    settings = Settings(private=private, downloads=False)
    *_, page = (
        p
        for p in study_site(Path("cassettes/s"), "", settings, draft=True).pages.values()
        if p.name == "methods"
    )
    return html.unescape(page.markdown())


def test_the_hash_that_was_posted_is_the_one_that_replay_expects(lab):
    posted = design(lab.write())
    assert not Path("cassettes").exists()
    lab.record()
    assert f"the one expected: {posted}" in run("replay", "s", "--expect", posted).stdout
    assert posted in run("replay", "s", "--expect", "0" * 64, code=1).output
    assert "recorded already" in lab.record("--dry-run").stdout


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"title": "Another", "description": "More words."}, True),
        ({"record": {"concurrency": 2}}, True),
        ({"scoring": {"parse": "lenient"}, "task": {"credit": "Ours."}}, True),
        ({"scoring": {"parse": "strict"}}, False),
        ({"recommend": {"margin": 0.03}}, False),
        ({"subsets": [{"name": "some", "exclude": ["q1"]}]}, False),
        ({"items": [row | {"label": "A"} for row in cases(4)]}, False),
        ({"task": {"options": list("DCBA")}}, False),
    ],
)
def test_it_covers_what_can_move_a_figure(lab, change, is_same):
    assert (design(lab.write()) == design(lab.write(**change))) == is_same


def test_it_does_not_move_when_a_release_adds_a_key():
    study = Study(tasks=[TaskSet(name="t", size=3)], models=[Model(name="m", runs=2)], seed=5)
    assert Design.of(study, "").keys == {
        "models": [{"name": "m", "runs": 2}],
        "seed": 5,
        "tasks": [{"name": "t", "size": 3}],
    }


def test_a_private_site_names_only_the_key_that_changed(lab):
    lab.write(models=[lab.model(body={"user": "x"})]).record()
    lab.write(models=[lab.model(body={"user": "x", "tenant_acme": 1})]).record()
    page = methods(private=True)
    assert ("The setting body of the model m changed." in page, "acme" in page) == (True, False)


def test_what_changed_since_is_kept_although_the_pilot_is_updated_in_place(lab):
    posted = design(lab.write())
    lab.record("--limit", 2)
    lab.write(5, scoring={"parse": "strict"}).record()
    assert not Path("cassettes/s/v2").exists()
    changes = ['scoring.parse: "lenient" -> "strict"', "the items or their labels changed"]
    run("export", "s", "--format", "archive", "--out", "s.zip")
    said = run("replay", "s.zip", "--expect", posted, code=1).output
    assert [line.strip() for line in said.splitlines()[1:]] == changes

    page = methods(private=False)
    sentences = ['scoring.parse changed from "lenient" to "strict".', "or their labels changed."]
    assert all(text in page for text in (posted, design(lab), *sentences))
