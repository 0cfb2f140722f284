"""Reading mistakes: the Items, Mistakes and Versions pages of one built site, in one Chromium."""

import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from mkdocs.commands.build import build
from mkdocs.config import load_config
from playwright.sync_api import expect

import toolkit
from tests.imports import imported, outcome
from tests.standin import StandIn
from tests.support import Lab, cases, gold, run, wrong
from tests.writing import write_toml
from toolkit.replayer.replayed import replay_recording
from toolkit.report.page import Page
from toolkit.report.pages import history
from toolkit.report.pages.explorer import data_files
from toolkit.report.view import View
from toolkit.textfile import write_files

pytestmark = pytest.mark.xdist_group("items")
MARKUP = "<img src=x onerror=ran=1>"
FILLER = "The patient waited in the hall. " * 12


def respond(call):
    """`small` is wrong on each third item, `large` on each fourth, and `llm` rambles on item 5."""
    number = call.number
    if call.model == "llm" and number == 5:
        return call.says(f"I would say {MARKUP}")
    is_wrong = number % {"small": 3, "large": 4, "llm": 12}[call.model] == 0
    is_wrong ^= "edited" in call.text
    return call.answer((wrong if is_wrong else gold)(number), 0.95 if number % 2 else 0.6)


def items(edited=()):
    def text(n):
        ending = "chest\n pain (acute)" if n in (7, 9) else "pain in the chest" * (n == 8)
        return f"case {n} {FILLER}{ending} {MARKUP}{' edited' * (n in edited)}"

    return [
        {"id": f"q{n}", "text": text(n), "label": gold(n), "ward": ("east", "west")[n % 2]}
        for n in range(60)
    ]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """`s` has two versions, `tuned` holds items out, and `lengths` has several paddings."""
    server, draw = StandIn(respond), Page.plot
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("project"))
        run("init", ".")
        lab = Lab(server)
        small = lab.model("small")
        models = [small, lab.model("large"), lab.model("llm", "chat", system="Be brief.")]
        lab.write(items(), models, title="Wards").record()
        lab.write(items(edited=[2]), models, title="Wards").record()
        lab.path = Path("tuned.toml")
        lab.write(12, [small], {"tuning": 0.5}, title="Tuned").record()
        lengths = [("a", 0), ("a", 900), ("a", 4000), ("b", 0), ("b", 5000), ("c", 0)]
        asked = product("xy", lengths, range(4))
        imported([outcome(m, n, n > 0, task_set=t, padding=p) for m, (t, p), n in asked], "lengths")

        def draw_only_matrices(page, label, *args, **options):
            is_matrix = page.built.name in ("mistakes", "comparisons")
            return draw(page, label, *args, **options) if is_matrix else ""

        patch.setattr(Page, "plot", draw_only_matrices)
        build(load_config("mkdocs.yml"))
    server.close()
    return folder


@pytest.fixture(scope="module")
def chromium(launched):
    return launched.new_page()


@pytest.fixture
def visit(chromium, project):
    """Open a page from disk. An error in a script fails the test."""
    errors = []

    def on_error(error):
        errors.append(error)

    def opened(address, study="s/v2"):
        chromium.goto("about:blank")
        chromium.goto(f"{project.as_uri()}/build/site/studies/{study}/{address}")
        return chromium

    chromium.set_viewport_size({"width": 1280, "height": 720})
    chromium.emulate_media(color_scheme="light")
    chromium.on("pageerror", on_error)
    yield opened
    chromium.remove_listener("pageerror", on_error)
    assert errors == []


def expect_listed(page, numbers):
    expect(page.locator(".tk-items tbody a")).to_have_text([f"q{n}" for n in numbers])


def test_keys_and_buttons_step_through_the_list_as_it_is_filtered_and_sorted(visit):
    page = visit("items.html#model=large&show=wrong&sort=Item&down=1")
    expect(page.locator("#tk-count")).to_have_text("16 items")
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(title := page.locator("#tk-item")).to_have_text("Item q52")
    for key, number in (("n", 48), ("ArrowRight", 44), ("k", 48), ("ArrowLeft", 52)):
        page.keyboard.press(key)
        expect(title).to_have_text(f"Item q{number}")
    page.get_by_role("button", name="Previous").click()
    expect(page.locator("#tk-place")).to_have_text("1 of 16 · Wrong")
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    expect(title).to_be_in_viewport(ratio=1)
    page.go_back()
    expect(page.locator("#tk-count")).to_have_text("16 items")


def test_escape_returns_to_the_open_items_row_on_its_page(visit):
    page = visit("items.html#task_set=t&item=q49")
    expect(page.locator("#tk-place")).to_have_text("50 of 60")
    page.keyboard.press("j")
    expect(page.locator("#tk-item")).to_have_text("Item q50")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="q50")).to_be_focused()
    expect_listed(page, range(50, 60))


def test_two_models_stand_side_by_side(visit):
    page = visit("items.html#model=large")
    page.get_by_label("Compare with").select_option("small")
    page.get_by_role("link", name="large right, small wrong").click()
    expect_listed(page, [n for n in range(60) if n % 3 == 0 and n % 4])
    page.get_by_role("link", name="Both wrong").click()
    expect_listed(page, [0, 2, 12, 24, 36, 48])
    page.get_by_role("link", name="small right, large wrong").click()
    page.get_by_role("link", name="q4", exact=True).click()
    expect(page.locator(".tk-sides .tk-said")).to_have_text(["B ✗ 0.6", "A ✓ 0.6"])
    left, right = (side.bounding_box() for side in page.locator(".tk-sides > *").all())
    assert (left["y"], left["x"] < right["x"]) == (right["y"], True)


def test_filters_for_labels_confidence_and_columns_combine(visit):
    page = visit("items.html#model=small")
    page.get_by_label("Right label").select_option("D")
    page.locator("select[name=choice]").select_option("A")
    expect_listed(page, [3, 15, 27, 39, 51])
    page.get_by_role("link", name="Clear the filters").click()
    page.get_by_role("link", name=re.compile(r"^Wrong \d")).click()
    page.get_by_label("Confidence to").fill("0.6")
    expect_listed(page, [0, 2, *range(6, 60, 6)])
    page.get_by_label("Confidence to").fill("")
    page.get_by_label("Confidence from").fill("0.95")
    expect_listed(page, range(3, 60, 6))
    page.locator("select[name='column.ward']").select_option("east")
    expect(page.locator("#tk-count")).to_have_text("0 items")


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("CHEST pain", [7, 8, 9]),
        ('"chest pain"', [7, 9]),
        ("“chest pain (ac", [7, 9]),
        ("chest east", [8]),
        ("(invalid)", [5]),
        ("q59", [59]),
    ],
)
def test_search_finds_words_phrases_columns_and_the_lists_cells(visit, query, numbers):
    page = visit("items.html")
    page.locator("#tk-explorer").get_by_label("Search").fill(query)
    expect_listed(page, numbers)


def test_search_shows_a_snippet_and_says_what_it_leaves_out(visit):
    page = visit("items.html#search=chest pain")
    expect(page.locator("td.tk-preview mark").first).to_have_text("chest pain")
    expect(page.locator("td.tk-preview").first).to_have_text(re.compile(r"^….*hall\. chest pain"))
    expect(page.get_by_text("Left out: prompts, replies")).to_be_visible()
    page.get_by_role("link", name="q7").click()
    expect(page.locator(".tk-text mark")).to_have_text(["chest pain"])


def test_the_transcript_says_why_each_attempt_is_invalid(visit):
    page = visit("items.html#model=llm&show=invalid")
    page.get_by_role("link", name="q5").click()
    why = "Invalid: the label is not an option"
    expect((reply := page.locator(".tk-sides")).locator(".tk-said")).to_contain_text(why)
    expect(reply.locator(".tk-why").first).to_contain_text(why)
    reply.get_by_text("Request", exact=True).click()
    expect(reply.locator(".tk-field")).to_contain_text(["system", "user", "assistant"])
    turns = ["Be brief.", "the item's text, as above", f"I would say {MARKUP}"]
    expect(reply.locator(".tk-text")).to_contain_text(turns)
    assert page.locator("img").count() == 0


def test_held_out_texts_are_hidden_from_the_list_the_search_and_the_item(visit, project):
    every = toolkit.replay(project / "cassettes/tuned").items
    hidden = [item for item in every if not item["tuning"]]
    page = visit("items.html", "tuned/v1")
    expect(page.get_by_text("(held out)")).to_have_count(len(hidden))
    search = page.locator("#tk-explorer").get_by_label("Search")
    search.fill("here")
    expect(page.locator("#tk-count")).to_have_text(f"{12 - len(hidden)} items")
    expect(page.get_by_text(f"Left out: {len(hidden)} held-out texts")).to_be_visible()
    search.fill("")
    page.get_by_label("Split").select_option("held-out")
    expect(page.locator("#tk-count")).to_have_text(f"{len(hidden)} items")
    page.get_by_role("link", name=hidden[0]["item_id"], exact=True).click()
    expect(page.locator("#tk-item")).to_be_visible()
    assert "holds only if its author has not read them" in page.content()
    assert hidden[0]["text"] not in page.content()
    expect(page.get_by_text("Exact bytes")).to_have_count(0)
    page.get_by_role("button", name="Show them").click()
    expect(page.get_by_text(hidden[0]["text"])).to_be_visible()
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_text(" here")).to_have_count(len(hidden))


@pytest.mark.usefixtures("datasets")
def test_the_task_is_marked_inside_its_padding(visit, project, lab):
    lab.server.respond = lambda call: call.answer((call.options or ["yes"])[0])
    lab.write([{"id": n, "text": f"case {n}\nsame 🙂", "label": gold(n)} for n in range(8)])
    rows = {"name": "rows", "file": "items.csv", "question": "Which?", "size": 1, "padding": [600]}
    made = {"name": "made", "generator": "card-needle", "size": 1, "padding": [0, 600]}
    write_toml(
        lab.path, {"tasks": [rows | {"options": list("ABCD")}, made], "models": [lab.model()]}
    )
    lab.record()
    view, folder = View(replay_recording(lab.v1)), project / "build/site/studies/padded/v1"
    write_files({folder / name: data for name, data in data_files(view, ()).items()})
    shutil.copy(project / "build/site/studies/s/v2/items.html", folder)
    bare, padded, row = view.replayed.grid.items

    page = visit(f"items.html#task_set=made&padding=600&item={padded.id}", "padded/v1")
    expect(task := page.locator("mark.tk-task")).to_have_text(bare.state.text.split("\n"))
    page = visit(f"items.html#task_set=rows&item={row.id}", "padded/v1")
    expect(task).to_have_text(
        [re.compile(rf"^\[Record \w+\] case {row.id}\ssame 🙂 \[End of record\]$")]
    )
    text = page.locator(".tk-text").first
    for _ in ("before", "after"):
        text.get_by_role("button", name="characters of padding").first.click()
    assert text.text_content() == row.state.text


def test_versions_shows_no_private_or_held_out_text(lab):
    lab.write(12, task={"tuning": 0.5}).record()
    lab.server.respond = lambda call: call.answer(wrong(call.number))
    edited = [item | {"text": f"{item['text']} edited"} for item in cases(12)]
    lab.write(edited, task={"tuning": 0.5}).record()
    tuning = {item["item_id"] for item in toolkit.replay(lab.v1).items if item["tuning"]}
    old, new = (replay_recording(lab.v1.with_name(name)) for name in ("v1", "v2"))

    public = history.contents(View(new), [], View(old))
    for table in ("flips", "edited"):
        assert {row.item_id for row in public[table]} == tuning
    assert public["held_out_flips"] == 12 - len(tuning) > 0
    private = history.contents(View(new, private=True), [], View(old, private=True))
    assert ({row.text for row in private["flips"]}, private["edited"]) == ({""}, [])


def test_a_rebuild_leaves_the_open_item_alone_and_offers_to_reload(visit):
    page = visit("items.html#task_set=t&item=q3")
    expect(page.locator("#tk-item")).to_be_visible()
    page.evaluate("window.isOld = true; location.reload()")
    expect(button := page.get_by_role("button", name="Reload")).to_be_visible()
    assert page.evaluate("window.isOld")
    with page.expect_navigation():
        button.click()
    expect(page.locator("#tk-item")).to_have_text("Item q3")
    assert not page.evaluate("window.isOld")


@pytest.mark.parametrize(
    ("name", "links"),
    [("mistakes", "a[href*='column.ward']"), ("comparisons", "a[href*='show=only']")],
)
def test_counts_of_slices_and_pairs_lead_to_that_many_items(visit, name, links):
    page = visit(f"{name}.html")
    found = page.locator(links).evaluate_all("all => all.map(a => [a.href, a.text])")
    assert len(found) >= 4
    for address, count in found:
        page.goto(address)
        expect(page.locator("#tk-count")).to_have_text(re.compile(f"^{count} item"))


def test_a_confusion_cell_leads_to_its_items_and_a_mistake_to_the_next(visit):
    page = visit("mistakes.html")
    page.locator("svg > a[href*='model=large']", has_text="B where A is right").click()
    expect_listed(page, range(0, 60, 4))
    page.go_back()
    page.locator("a[href$='model=small&item=q3']").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#tk-item")).to_have_text("Item q6")


def test_versions_shows_the_text_of_what_changed(visit):
    page = visit("history.html")
    expect(page.get_by_label("Items that flipped", exact=True)).to_contain_text("case 2 The pat")
    cells = page.get_by_label("Edited items", exact=True).locator("td")
    expect(cells).to_have_text(["q2", re.compile(r"^….*ran=1>$"), re.compile(r"ran=1> edited$")])


def test_a_cell_of_the_matrix_leads_to_its_pair_past_a_filter(visit):
    page = visit("comparisons.html")
    for _ in range(2):  # The second time, the address is already that of the pair.
        box = page.locator(".tk-tabled", has=page.get_by_label("Comparisons", exact=True))
        box.locator("input").evaluate("i => { i.value = 'nothing'; i.oninput() }")
        expect(box.locator("tbody tr:visible")).to_have_count(0)
        page.locator("svg > a", has_text="small and large").click()
        expect(page.locator("tr:target")).to_be_in_viewport()


def test_the_selector_keeps_the_nearest_padding(visit):
    page = visit("comparisons.html#task_set=a&padding=4000", "lengths/v1")
    for task_set, padding in (("b", "5000"), ("all", "full"), ("c", "0"), ("a", "4000")):
        page.locator("select[name=task_set]").select_option(task_set)
        expect(page.locator("select[name=padding]")).to_have_value(padding)


def test_a_shared_link_opens_at_its_choice(visit, chromium):
    chromium.set_viewport_size({"width": 390, "height": 160})
    expect(visit("cost.html", "lengths/v1").locator("#tk-selector")).not_to_be_in_viewport()
    page = visit("cost.html#task_set=b&padding=5000", "lengths/v1")
    expect(page.locator("#tk-selector")).to_be_in_viewport()


def test_the_sites_search_names_each_page_after_its_study_and_skips_older_versions(project):
    entries = json.loads((project / "build/site/search/search_index.json").read_text())["docs"]
    titles = [one["title"] for one in entries if one["location"].endswith("/mistakes.html")]
    assert sorted(titles) == ["Mistakes: Tuned", "Mistakes: Wards", "Mistakes: lengths"]


@pytest.mark.parametrize(
    ("address", "scheme", "width"),
    [
        ("items.html#model=small&versus=large&search=chest", "light", 390),
        ("items.html#model=llm&versus=small&item=q5&search=case", "light", 1280),
        ("items.html#model=llm&versus=small&item=q5&search=case", "dark", 390),
        ("mistakes.html", "dark", 390),
    ],
)
def test_axe_finds_no_serious_fault_and_nothing_overflows(visit, chromium, address, scheme, width):
    chromium.emulate_media(color_scheme=scheme)
    chromium.set_viewport_size({"width": width, "height": 800})
    page = visit(address)
    expect(page.locator("mark, .tk-findings").first).to_be_visible()
    page.evaluate("document.querySelectorAll('tr:nth-child(n+4)').forEach(r => r.remove())")
    faults = (
        Axe()
        .run(page, context="article", options={"resultTypes": ["violations"]})
        .response["violations"]
    )
    serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
    assert not serious, [(fault["id"], fault["nodes"][0]) for fault in serious]
    assert page.evaluate("document.documentElement.scrollWidth") == width
