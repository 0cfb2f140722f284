"""Generated items, padding and data sets."""

import hashlib
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from scripts.make_tickets import TASKS, ticket_files
from tests.support import cases
from tests.tasks import solver
from tests.writing import write_csv
from toolkit.cassette.items import encode_items
from toolkit.study.schema import Study, TaskSet
from toolkit.tasks.build import build_items
from toolkit.tasks.datasets import banking77
from toolkit.tasks.generators.catalogue import GENERATORS
from toolkit.tasks.tokens import count_tokens, count_tokens_by_line

SOLVED = [name for name in GENERATORS if name != "routing"]


def items(seed=1, **keys):
    return build_items(Study(seed=seed, tasks=[TaskSet(name="t", **keys)]), Path("s.toml"))[1]


def solve(generator, item):
    return getattr(solver, generator.replace("-", "_"))(item)


@pytest.mark.parametrize(
    ("generator", "settings"),
    [
        *((name, {}) for name in SOLVED),
        *(
            (f"stacked-{kind}", {"hops": hops})
            for kind in ("office", "banking")
            for hops in (3, 4, 20)
        ),
        *(
            (name, {"shortcuts": True})
            for name in ("stacked-office", "stacked-banking", "office-lookup")
        ),
        ("ticket-counting", {"rows": 7}),
        ("office-lookup", {"hops": 1, "rows": 8, "choice": True}),
    ],
)
def test_a_solver_gets_every_item_right_with_no_download(generator, settings):
    for seed in range(12):
        for item in items(seed, generator=generator, settings=settings, size=16):
            assert solve(generator, item) == item.questions[0].gold


@pytest.mark.usefixtures("datasets")
@pytest.mark.parametrize("pad_with", ["look-alike", "filler"])
@pytest.mark.parametrize("generator", SOLVED)
def test_padding_hits_its_length_and_keeps_the_answer(generator, pad_with):
    settings = {"rows": 30} if generator == "ticket-counting" else {}
    for seed, position in enumerate(["start", "middle", "end", "spread"] * 2):
        levels = [1000, 1501, 4000] + [16000, 26000] * (seed == 3)
        keys = {"settings": settings, "padding": levels, "pad_with": pad_with, "position": position}
        for item in items(seed, generator=generator, size=4, **keys):
            assert solve(generator, item) == item.questions[0].gold
            assert item.state.tokens == count_tokens(item.state.text)
            assert abs(item.state.tokens - item.padding) <= 5


@pytest.mark.usefixtures("datasets")
def test_counting_by_line_gives_the_count_of_the_whole():
    dice = random.Random(1)
    parts = [*"\n\n\n\r \t\x1c\x85\xa0\u2028.'s7中", "word", "1234", "?!"]
    for _ in range(3000):
        text = "".join(dice.choices(parts, k=12))
        assert count_tokens_by_line(text) == count_tokens(text)


@pytest.mark.usefixtures("datasets")
def test_stacked_banking_on_real_messages():
    intents = {draft.text: draft.gold for draft in banking77().drafts}
    for item in items(
        generator="stacked-banking", settings={"messages": "banking77"}, padding=[0, 3000]
    ):
        assert intents[solver.end_of_chain(item)] == item.questions[0].gold
        assert item.questions[0].gold not in map(
            intents.get, re.findall(r"Closed case \d+: (.*)", item.state.text)
        )


@pytest.mark.parametrize("mention", [0, -1])
def test_naive_rules_stay_near_chance(mention):
    office = items(generator="stacked-office", size=600)
    guesses = [
        re.findall(r"is in (\w+)", item.state.text)[mention] in item.questions[0].text
        for item in office
    ]
    right = sum(solver.yes_or_no(g) == item.questions[0].gold for g, item in zip(guesses, office))
    assert 0.42 < right / 600 < 0.58
    assert Counter(item.questions[0].gold for item in office) == {"yes": 300, "no": 300}
    assert len({solver.end_of_chain(item) for item in office}) == 16

    banking = items(generator="stacked-banking", size=77)
    reports = [re.findall(r'reads "(.*)"', item.state.text)[mention] for item in banking]
    questions = [item.questions[0] for item in banking]
    assert sum(solver.intent_of(r, q.options) == q.gold for r, q in zip(reports, questions)) <= 2
    assert len({item.questions[0].gold for item in banking}) == 77


def test_the_published_shortcuts_are_a_setting():
    published = {"shortcuts": True}
    banking = items(generator="stacked-banking", settings=published)
    assert len({item.questions[0].gold for item in banking}) == 2
    assert all(
        "Lisbon" in item.questions[0].text
        for item in items(generator="stacked-office", settings=published)
    )


def test_items_are_the_same_bytes_everywhere():
    made = b"".join(encode_items(i for name in GENERATORS for i in items(generator=name, size=4)))
    assert hashlib.sha256(made).hexdigest()[:16] == "627389461f46dd18"
    assert {name: (TASKS / name).read_bytes() for name in ticket_files()} == ticket_files()


@pytest.mark.usefixtures("datasets")
@pytest.mark.parametrize(("position", "offset"), [("start", 0), ("middle", 0.5), ("end", 1)])
def test_any_file_can_be_padded_with_its_other_rows(position, offset):
    write_csv("a.csv", cases(60))
    keys = {
        "file": "a.csv",
        "question": "Which?",
        "size": 8,
        "pad_with": "look-alike",
        "position": position,
    }
    padded = items(padding=[2000], **keys)
    targets = {item.id: item.state.text for item in items(**keys)}
    for item in padded:
        tag = re.search(r"record (\w+)", item.questions[0].text)[1]
        assert re.findall(rf"\[Record {tag}\] (.*)", item.state.text) == [targets[item.id]]
        assert item.state.text.index(tag) / len(item.state.text) == pytest.approx(offset, abs=0.03)
        classes = [int(number) % 4 for number in re.findall(r"case (\d+) here", item.state.text)]
        assert classes.count("ABCD".index(item.questions[0].gold)) == 1
        assert sum(text in item.state.text for text in targets.values()) == 1


@pytest.mark.usefixtures("datasets")
def test_an_item_longer_than_a_level_is_reported_and_never_cut(lab):
    text = "case 0 <|endoftext|> " + "word " * 300 + "end"
    lab.write([{"text": text, "label": "A"}], task={"padding": [0, 100]}).record()
    assert [call.text for call in lab.server.calls] == [text, text]
    assert "over-length" in lab.warnings()


@pytest.mark.usefixtures("datasets")
def test_data_sets():
    assert Counter(item.questions[0].gold for item in items(dataset="medqa")) == {
        "A": 353,
        "B": 309,
        "C": 346,
        "D": 265,
    }
    assert Counter(
        item.questions[0].gold for item in items(dataset="boolq", size=50, balanced=True)
    ) == {
        "yes": 25,
        "no": 25,
    }
    banking = items(dataset="banking77")
    assert (len(banking), len(banking[0].questions[0].options)) == (3080, 77)
    assert count_tokens("hello world") == 2
