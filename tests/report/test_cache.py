"""When the site takes a version's pages from its cache, and when it replays the version."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from toolkit.report import cache, site
from toolkit.report.built import BuiltPage, BuiltVersion
from toolkit.report.settings import Settings

SETTINGS = Settings(downloads=False)


@pytest.fixture
def drawn(lab, monkeypatch):
    """A function that builds a study of two versions, and returns those that it had to draw."""
    lab.write().record()
    lab.record("--new")

    def build(settings=SETTINGS, warnings=(), meanwhile=lambda: None):
        names = []

        def draw_version(view, *args, **options):
            names.append(view.replayed.folder.path.name)
            meanwhile()
            return BuiltVersion([BuiltPage("index", "", warnings=list(warnings))], "", "")

        monkeypatch.setattr("toolkit.report.drawing.draw_version", draw_version)
        site.study_site(lab.v1.parent, "", settings, cache.PageCache(Path("kept"), private=False))
        return names

    return build


def test_a_change_of_any_option_draws_every_version_again(drawn):
    assert (drawn(), drawn()) == (["v1", "v2"], [])
    changes = {"downloads": True, "plots": "all", "cassettes": "c", "repository": "r"}
    for name, value in (changes | {"private": True}).items():
        assert drawn(replace(SETTINGS, **{name: value})) == ["v1", "v2"], name


@pytest.mark.parametrize(
    "name", ["toolkit.report.cache._code_fingerprint", "toolkit.report.site.stored_keys"]
)
def test_other_code_or_another_key_to_mask_draws_every_version_again(drawn, monkeypatch, name):
    drawn()
    monkeypatch.setattr(name, lambda *args: ["other"])
    assert drawn() == ["v1", "v2"]


def test_a_change_to_a_version_draws_it_and_the_later_ones_again(drawn):
    drawn()
    Path("cassettes/s/v2/notes.txt").touch()
    assert drawn() == ["v2"]
    Path("cassettes/s/v1/notes.txt").touch()
    assert drawn() == ["v1", "v2"]
    shutil.rmtree("cassettes/s/v2")
    assert drawn() == ["v1"]


def test_pages_that_lacked_a_font_are_not_kept(drawn):
    drawn(warnings=["no installed font"])
    assert drawn() == ["v1", "v2"]


def test_pages_are_not_kept_if_an_earlier_version_changed_while_they_were_drawn(drawn):
    drawn()
    Path("cassettes/s/v2/notes.txt").touch()
    passing = Path("cassettes/s/v1/notes.txt")
    drawn(meanwhile=passing.touch)
    passing.unlink()
    assert drawn() == ["v2"]


def test_blobs_behind_a_link_are_part_of_a_recordings_hash():
    Path("elsewhere/ab").mkdir(parents=True)
    Path("v1").mkdir()
    Path("v1/blobs").symlink_to("../elsewhere")
    Path("elsewhere/ab/blob.json").write_text('"one"')
    before = cache.files_sha256(Path("v1"))
    Path("elsewhere/ab/blob.json").write_text('"two"')
    assert cache.files_sha256(Path("v1")) != before
