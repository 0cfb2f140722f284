"""A private site holds no text, and `toolkit report` knows when a project is private."""

from pathlib import Path

import pytest

from tests.report.captions import caption_only
from tests.support import published_in, run
from toolkit.report.page import Page

PRIVATE = "plugins:\n  - toolkit:\n      private: true\n"


@pytest.fixture
def recorded(lab, monkeypatch):
    monkeypatch.setattr(Page, "plot", caption_only)
    lab.write([{"text": f"case {n} hush", "label": "ABCD"[n]} for n in range(4)]).record()


def report(*flags, code=0):
    said = run("report", "--out", "pages", *flags, code=code).stderr
    return said, b"hush" in published_in("pages")


@pytest.mark.parametrize(
    "files",
    [
        {"mkdocs.yaml": PRIVATE},
        {"mkdocs.yml": "plugins:\n  search: {}\n  toolkit: {private: yes}\n"},
        {"mkdocs.yml": "INHERIT: base.yml\n", "base.yml": PRIVATE},
        {"mkdocs.yml": PRIVATE.replace("true", "!ENV [NOT_SET_AT_ALL, true]")},
        {"mkdocs.yml": PRIVATE + "x: !!python/object/apply:os.mkdir [ran]\n"},
    ],
)
@pytest.mark.usefixtures("recorded")
def test_the_configuration_is_read_as_mkdocs_reads_it(files):
    for name, text in files.items():
        Path(name).write_text(text)
    said, published = report()
    assert ("They are private, as mkdocs.y" in said, published) == (True, False)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "config",
    [
        PRIVATE.replace("private", "privat"),
        PRIVATE.replace("true", '"true"'),
        PRIVATE.replace("      private", "    private"),
        PRIVATE.replace("toolkit", "tookit"),
        "private: true\n",
        "plugins: [",
    ],
)
@pytest.mark.usefixtures("recorded")
def test_a_slip_in_the_configuration_publishes_nothing(config):
    Path("mkdocs.yml").write_text(config)
    said, published = report(code=2)
    assert ("mkdocs.yml" in said, published) == (True, False)


@pytest.mark.usefixtures("recorded")
def test_it_says_when_the_pages_are_public():
    said, published = report()
    assert ("They are public" in said, published) == (True, True)


@pytest.mark.usefixtures("recorded")
def test_a_project_is_private_from_any_working_folder(monkeypatch):
    Path("project/data").mkdir(parents=True)
    Path("cassettes").rename("project/data/kept")
    Path("project/mkdocs.yml").write_text(PRIVATE + "      cassettes: data/kept\n")
    assert report("--cassettes", "project/data/kept")[1] is False
    monkeypatch.chdir("project")
    assert report()[1] is False


@pytest.mark.usefixtures("recorded")
def test_versions_words_a_change_and_hides_its_values_whatever_a_model_is_named(lab):
    name = "a.body"
    lab.write(models=[lab.model(name, body={"hush": 1})]).record()
    models = [lab.model(name, body={"hush": 2}), lab.model("b")]
    lab.write(models=models).record()
    history = Path("pages/studies/s/v3/history.md")
    assert report("--private")[1] is False
    assert "The setting body of the model a.body changed." in history.read_text()
    assert "The model b was added." in history.read_text()


def test_each_items_own_options_are_hidden(lab):
    def items(shift):
        own = [["hush same", f"hush {n} a", f"hush {n} b"] for n in range(12)]
        return [
            {
                "id": n,
                "text": f"case {n}",
                "label": own[n][1 + (n < shift)],
                "options": "|".join(own[n]),
            }
            for n in range(12)
        ]

    lab.server.respond = lambda call: call.answer(call.options[2], 0.95)
    lab.write(items(0), task={"options": None}).record()
    lab.server.respond = lambda call: call.answer(call.options[0], 0.95)
    lab.write(items(2), task={"options": None}).record("--new")
    assert "same-answer" in lab.warnings()
    assert report()[1] is True
    lab.write([row | {"label": "A", "options": ""} for row in items(0)]).record()
    assert report("--private")[1] is False
    assert b'"choice":"option 1"' in published_in("pages/studies/s/v2/items")
