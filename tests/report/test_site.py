"""The built site, in real Chromium and on disk."""

import contextlib
import functools
import http.server
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import product
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort
from playwright.sync_api import expect

from tests.imports import imported, outcome
from tests.report.captions import caption_only
from tests.standin import StandIn, error
from tests.support import Lab, everything_in, gold, published_in, right, run, wait_for, wrong
from tests.writing import ROOT
from toolkit.report import page as page_module

HOSTILE = '<img src=x onerror="window.ran=1"></script> {{ 7*7 }} $x^$ **b** [l](//x.invalid)'
MODEL = "<img src=x onerror=ran=1>$_$ {{1}}"
FOLDER, CHOICES = "studies/s/v2", "studies/choices/v1"


def mkdocs(*args, code=0):
    done = subprocess.run([sys.executable, "-m", "mkdocs", *args], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def build_here():
    """Build the site as `mkdocs build --strict` does, with no second process."""
    config = load_config("mkdocs.yml", strict=True)
    config.plugins.on_startup(command="build", dirty=False)
    build(config)


def respond(call):
    if call.number == 3:
        return error(400, HOSTILE)
    is_right = call.number % 5 or call.model == "good"
    label = (gold if is_right else wrong)(call.number)
    return call.answer(
        label, 0.95 if call.number % 2 else 0.6, cost=len(call.model) / 1000, note=HOSTILE
    )


def add_a_study_with_choices():
    """On `easy`, the cheap model's errors are its 40 least confident answers."""
    rows = []
    for name, padding, n in product(("easy", "hard"), (0, 900), range(200)):
        where = {"task_set": name, "padding": padding}
        is_right = n >= (40 if name == "easy" and not padding else 100)
        rows.append(
            outcome("cheap", n, is_right, 0.5 + n / 400, cost_usd=1.2e-5, latency_s=1, **where)
        )
        rows.append(outcome("dear", n, True, cost_usd=1e-3, latency_s=2, **where))
        rows.append(outcome("twin", n, n > 0, cost_usd=1e-3, **where))
    imported(rows, "choices")


def draw_less(patch):
    """Draw one PDF for all, and only two plots of each page but the first."""
    draw, render, pdfs, drawn = page_module.Page.plot, page_module.render, [], Counter()

    def first_two(page, *args, **options):
        drawn[page] += page.built.name != "index"
        return (draw if drawn[page] <= 2 else caption_only)(page, *args, **options)

    def one_pdf(plot, kind, *texts):
        if kind == "pdf" and not pdfs:
            pdfs.append(render(plot, kind, *texts))
        return pdfs[0] if kind == "pdf" else render(plot, kind, *texts)

    patch.setattr(page_module.Page, "plot", first_two)
    patch.setattr(page_module, "render", one_pdf)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A site of two versions, with hostile text wherever a user or a model can put some."""
    server = StandIn(respond)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("project"))
        run("init", ".")
        Path("site/notes").mkdir()
        Path("site/notes/s.md").write_text("## From the *authors*\n")
        lab = Lab(server)
        items = [
            {
                "id": f"{n}{HOSTILE * (n == 0)}",
                "text": f"case {n} \\ é\n{HOSTILE}{' metformin' * (n % 10 == 1)}",
                "label": gold(n),
                HOSTILE: HOSTILE,
            }
            for n in range(30)
        ]
        task = {"name": MODEL, "question": HOSTILE, "credit": HOSTILE}
        models = [
            lab.model(MODEL, model="m", runs=2),
            lab.model("good"),
            lab.model("llm", "chat", system=HOSTILE.replace("{", "")),
        ]
        lab.write(items, models[:1], task).record()
        lab.write(items, models, task, title=HOSTILE, description=HOSTILE).record()
        shutil.copytree(ROOT / "tests/recordings/format-2/questions", "cassettes/questions")
        add_a_study_with_choices()
        Path("site/flags.md").write_text("# Flags\n\nCap the spend with `--budget`.\n")
        draw_less(patch)
        build_here()
    server.close()
    return folder, server.calls


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def served(built):
    """The site's address, under a sub-path."""
    handler = functools.partial(QuietHandler, directory=built[0])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/build/site"
        server.shutdown()


@pytest.fixture
def browser(launched, served):
    """A new page and the site's address. Any error or outside request fails the test."""
    page, problems = launched.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: served in request.url or problems.append(request.url))
    yield page, served
    for context in launched.contexts:
        context.close()
    assert problems == []


def open_whole(page, address):
    """Open a page, and wait for the Items page to load its data."""
    page.goto(address)
    if "/items.html" in address:
        expect(page.locator("#tk-item" if "item=" in address else "#tk-count")).to_be_visible()


@pytest.mark.xdist_group("site")
class TestInChromium:
    def test_from_a_count_to_an_item_to_its_raw_reply(self, browser, built):
        page, site = browser
        page.goto(f"{site}/index.html")
        page.locator(".tk-card", has_text="onerror").click()
        expect(page.locator("h2").last).to_have_text("From the authors")
        page.locator("tr", has_text=MODEL).locator("a[href$='show=confident-wrong']").press("Enter")
        expect(page.locator("#tk-count")).to_have_text("3 items")
        page.get_by_role("link", name="15", exact=True).click()
        page.reload()
        page.locator("summary", has_text="Exact bytes").first.press("Enter")
        expect(raw := page.locator(".tk details pre")).to_have_count(2)
        sent = next(call for call in built[1] if (call.model, call.number) == ("m", 15))
        assert raw.all_text_contents() == [sent.raw.decode(), respond(sent).data.decode()]

    def test_every_count_links_to_that_many_items(self, browser):
        page, site = browser
        for name in ("index", "results", "mistakes"):
            page.goto(f"{site}/{FOLDER}/{name}.html")
            links = page.locator("td[data-sort] a").evaluate_all(
                "all => all.map(a => [a.href, a.text])"
            )
            assert links
            for address, count in links[:6]:
                page.goto(address)
                expect(page.locator("#tk-count")).to_contain_text(re.compile(f"^{count} item"))
        page.goto(f"{site}/{FOLDER}/items.html")
        page.get_by_role("link", name="Models disagree").click()
        expect(page.locator("#tk-count")).to_have_text("6 items")

    def test_the_explorer_goes_by_question(self, browser):
        page, site = browser
        page.goto(f"{site}/studies/questions/v1/results.html")
        links = page.locator("td[data-sort] a").evaluate_all(
            "all => all.map(a => [a.href, a.text])"
        )
        for address, count in links[:12]:
            page.goto(address)
            expect(page.locator("#tk-count")).to_contain_text(re.compile(f"^{count} item"))
        page.goto(f"{site}/studies/questions/v1/items.html#show=wrong")
        expect(page.locator("#tk-count")).to_have_text("3 items")
        page.locator("select[name=question]").select_option("mood")
        expect(page.locator("#tk-count")).to_have_text("2 items")
        page.get_by_role("link", name="q1", exact=True).click()
        expect(page.locator("#tk-explorer h3")).to_have_text(["Question mood", "Answer"])
        page.get_by_role("link", name="Show all its questions").click()
        headings = [f"Question {name}" for name in ("team", "urgent", "mood")]
        expect(page.locator("#tk-explorer h3")).to_have_text([*headings, "Answer"])
        expect(page.locator(".tk-said .tk-is-wrong")).to_have_text(["3 \N{BALLOT X}"])

    def test_the_selector_shows_one_scope_and_keeps_it_in_the_address(self, browser):
        page, site = browser
        page.goto(f"{site}/{CHOICES}/cost.html")
        page.get_by_label("Task set", exact=False).first.select_option("hard")
        page.locator("select[name=padding]").select_option("900")
        page.reload()
        shown = page.locator("section:visible .tk-findings")
        expect(shown).to_have_text([re.compile("On hard at 900 tokens, the cheapest is cheap")])
        expect(page.locator("table").first.locator("tbody tr:visible")).to_have_count(3)
        page.go_back()
        expect(shown).to_have_text([re.compile("On hard without padding")])
        page.emulate_media(media="print")
        expect(shown).to_have_count(scopes := page.locator("section .tk-findings").count())
        plain = page.context.browser.new_page(java_script_enabled=False)
        plain.goto(page.url)
        assert plain.locator("section:visible .tk-findings").count() == scopes >= 4

    def test_the_choice_is_carried_to_the_studys_other_pages(self, browser):
        page, site = browser
        page.goto(f"{site}/{CHOICES}/cost.html")
        page.locator("select[name=task_set]").select_option("hard")
        for name in ("When to trust", "Findings"):
            page.locator(".md-nav--primary a:visible", has_text=name).click()
            expect(page.locator("select[name=task_set]")).to_have_value("hard")

        page.goto(f"{site}/{CHOICES}/cost.html")
        page.locator("select[name=task_set]").select_option("hard")
        page.locator("select[name=padding]").select_option("900")
        for name in ("mistakes", "methods", "index"):
            page.locator(f".md-nav--primary a[href*='/{name}.html#']:visible").click()
            page.wait_for_url(f"**/{name}.html#*")
        expect(page.locator("select[name=task_set]")).to_have_value("hard")
        expect(page.locator("select[name=padding]")).to_have_value("900")

    def test_the_slider_tells_what_is_guaranteed_from_what_is_observed(self, browser):
        page, site = browser
        page.goto(f"{site}/{CHOICES}/recommendations.html#task_set=easy&padding=0")
        slider = page.locator(".tk-slider:visible")
        expect(slider.get_by_role("status")).to_contain_text("Guaranteed")
        slider.get_by_role("slider").press("Home")
        expect(slider.locator("strong")).to_have_text(["0.5", "100.0%", "20.0%", "0.0120"])
        expect(slider.get_by_role("status")).to_contain_text("Observed")
        slider.get_by_role("slider").press("End")
        expect(slider.locator("strong")).to_have_text(["0.9975", "0.5%", "0.0%", "1.01"])
        expect(slider).to_contain_text("0.7% more than 1.00 for dear alone")
        slider.get_by_role("button", name="a cascade loses at most 2 points").click()
        expect(slider.get_by_role("status")).to_contain_text("Guaranteed")

    def test_the_slider_marks_a_looser_limit(self, browser):
        page, site = browser
        page.goto(f"{site}/{FOLDER}/recommendations.html")
        slider = page.locator(".tk-slider:visible")
        slider.get_by_role("button").filter(has_text="△").first.click()
        expect(slider.get_by_role("status")).to_contain_text("At a looser limit")

    def test_the_first_plot_switches_to_latency_and_fits_a_phone(self, browser):
        page, site = browser
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(f"{site}/{CHOICES}/index.html")
        title = page.locator("section .tk-title:visible")
        expect(title).to_have_text([re.compile("Accuracy against cost")])
        page.get_by_role("button", name="Latency", exact=True).press("Enter")
        expect(title).to_have_text([re.compile("Accuracy against latency")])
        plot = page.locator("section .tk-plot .tk-scroll:visible")
        assert plot.evaluate("box => box.scrollWidth - box.clientWidth") == 0
        size_px = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
        assert plot.locator("text").first.evaluate(size_px) >= 11

    def test_a_choice_with_no_plot_says_why_and_focus_clears_the_top_bar(self, browser):
        page, site = browser
        page.goto(f"{site}/{CHOICES}/cost.html#task_set=hard&padding=900")
        expect(page.locator(".tk-no-plot:visible")).to_have_count(1)
        page.set_viewport_size({"width": 1280, "height": 300})
        select = page.locator("select[name=task_set]")
        select.evaluate("one => scrollBy(0, one.getBoundingClientRect().top - 5)")
        select.focus()
        assert select.bounding_box()["y"] >= page.locator(".md-header").bounding_box()["height"]

    def test_a_cell_of_the_matrix_leads_to_its_pair_and_a_long_table_filters(self, browser):
        page, site = browser
        page.goto(f"{site}/{CHOICES}/comparisons.html")
        page.locator("section:visible svg > a", has_text="twin and cheap").click()
        expect(page.locator("tr:target td").first).to_have_text("cheap against twin")
        page.goto(f"{site}/{CHOICES}/results.html")
        page.get_by_label("Filter").first.fill("hard twin")
        expect(page.locator("table").first.locator("tbody tr:visible")).to_have_count(2)

    def test_search_reads_the_whole_text_as_the_reader_types(self, browser):
        page, site = browser
        page.goto(f"{site}/{FOLDER}/items.html#show=right")
        page.locator("#tk-explorer").get_by_label("Search").press_sequentially("METFORM case")
        expect(page.locator("#tk-count")).to_have_text("3 items")
        page.locator(".md-skip").dispatch_event("click")
        assert page.url.endswith("#show=right&search=METFORM+case")
        page.goto(f"{site}/index.html")
        page.locator(".md-search__input").press_sequentially("--budget")
        expect(page.locator(".md-search-result__item").first).to_contain_text("Cap the spend")

    def test_next_goes_to_the_top_and_a_failed_load_can_be_tried_again(self, browser):
        page, site = browser
        page.goto(f"{site}/{CHOICES}/items.html")
        page.get_by_role("button", name="Next page").click()
        expect(page.locator("tbody tr").first).to_be_in_viewport()
        quiet = page.context.browser.new_page()
        quiet.route("**/items/0.js", lambda route: route.abort(), times=1)
        quiet.goto(f"{site}/{CHOICES}/items.html#task_set=easy&item=q0")
        quiet.get_by_role("button", name="Try again").click()
        expect(quiet.locator("#tk-item")).to_have_text("Item q0")

    def test_every_page_of_an_older_version_can_be_reached(self, browser, built):
        page, site = browser
        page.goto(f"{site}/{FOLDER}/history.html")
        page.get_by_role("link", name="v1", exact=True).click()
        page.wait_for_url("**/v1/index.html")
        linked = page.locator(".tk-older > a").evaluate_all("all => all.map(a => a.href)")
        assert {Path(address).name for address in linked} == {
            path.name for path in (built[0] / "build/site/studies/s/v1").glob("*.html")
        }

    @pytest.mark.parametrize(
        ("scheme", "width", "names"),
        [
            ("light", 1280, "index recommendations rot comparisons calibration cost methods"),
            ("dark", 390, "index recommendations rot comparisons"),
        ],
    )
    def test_axe_finds_no_serious_fault_and_plots_can_be_read(self, browser, scheme, width, names):
        page, site = browser
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        options = {"resultTypes": ["violations"]}
        for name in names.split():
            page.goto(f"{site}/{CHOICES}/{name}.html")
            # A table's later rows are like its first ones, and axe is slow over them.
            page.evaluate("document.querySelectorAll('tr:nth-child(n+5)').forEach(r => r.remove())")
            # The theme around the article is the same on every page.
            part = "html" if name == "index" else "article"
            faults = Axe().run(page, part, options).response["violations"]
            serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
            assert not serious, [(name, f["id"], f["nodes"][0]["html"][:200]) for f in serious]
            sizes = page.locator(".tk-plot text:visible").evaluate_all(
                "all => all.map(t => parseFloat(getComputedStyle(t).fontSize)"
                " * t.ownerSVGElement.getScreenCTM().a)"
            )
            assert min(sizes, default=8) >= 8

    def test_a_table_that_stands_beside_another_goes_without_a_word(self, browser):
        page, site = browser
        page.goto(f"{site}/studies/questions/v1/index.html")
        expect(page.get_by_label("Error in levels", exact=True)).to_be_hidden()
        expect(page.get_by_text("This table has nothing").locator("visible=true")).to_have_count(0)

    def test_a_table_sorts_with_dashes_last(self, browser):
        page, site = browser
        page.goto(f"{site}/{FOLDER}/index.html")
        for expected in (["0", "3", "\N{EN DASH}"], ["3", "0", "\N{EN DASH}"]):
            page.get_by_role("button", name="Wrong at 0.90 or more").press("Enter")
            assert page.locator("tbody td:last-child").all_text_contents() == expected

    def test_hostile_text_stays_text_and_pages_fit_a_phone(self, browser, built):
        page, site = browser
        page.set_viewport_size({"width": 375, "height": 700})
        names = [path.name for path in (built[0] / "build/site" / FOLDER).glob("*.html")]
        assert len(names) == 10
        for name in [*names, f"items.html#task_set={MODEL}&item=0{HOSTILE}"]:
            open_whole(page, f"{site}/{FOLDER}/{name}")
            assert HOSTILE in page.locator("article").text_content()
            assert page.locator("img, a[href*='x.invalid']:not([href*='#'])").count() == 0
            assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [
                None,
                375,
            ]
        page.goto(f"{site}/index.html?q=onerror")
        expect(page.locator(".md-search-result__item").first).to_be_attached()
        assert page.locator("img").count() == 0

    def test_publish_pushes_the_built_site(self, built, monkeypatch, tmp_path):
        monkeypatch.chdir(built[0])
        monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        steps = f"""
            git init -q --bare {tmp_path}/remote
            git init -q
            git config user.name test
            git config user.email test@example.invalid
            git add .
            git commit -qm study
            git remote add origin {tmp_path}/remote
            cp -r build/site {tmp_path}/first
            make -s publish
            git clone -q -b gh-pages {tmp_path}/remote {tmp_path}/published
            diff -r -x .git -x .nojekyll {tmp_path}/first {tmp_path}/published
        """
        subprocess.run(["sh", "-ec", steps], check=True)
        kinds = {path.suffix for path in (tmp_path / "published" / FOLDER / "downloads").iterdir()}
        assert kinds == {".csv", ".svg", ".pdf"}


def test_a_recording_that_fails_replay_fails_the_build_though_its_pages_are_cached(lab):
    run("init", ".")
    lab.write().record()
    build_here()
    scores = lab.v1 / "scores.json"
    scores.write_text(scores.read_text().replace('"correct":4', '"correct":3'))
    said = mkdocs("build", code=1)
    assert "scores.json" in said
    assert "Traceback" not in said


def test_a_broken_archive_fails_the_build_with_a_message():
    run("init", ".")
    Path("cassettes").mkdir(exist_ok=True)
    Path("cassettes/s.zip").write_bytes(b"PK")
    with pytest.raises(Abort) as stopped:
        build_here()
    assert "s.zip: this is no zip file" in str(stopped.value.__context__)


@pytest.mark.usefixtures("no_plots")
def test_a_rebuild_shows_the_archive_that_replaced_another(lab):
    run("init", ".")
    for items in (4, 6):
        lab.write(items).record("--cassettes", "elsewhere")
        run("export", "elsewhere/s", "--format", "archive", "--out", "s.zip")
        shutil.rmtree("elsewhere")
        Path("cassettes").mkdir(exist_ok=True)
        Path("s.zip").replace("cassettes/s.zip")
        build_here()
        methods = Path("build/site/studies/s.zip/v1/methods.html").read_text()
        assert lab.replay("cassettes/s.zip")["digest"] in methods


def test_a_private_project_publishes_no_text(lab):
    lab.server.respond = lambda call: right(call, note="hush")
    items = [{"text": f"case {n} hush", "label": gold(n), "who": "hush"} for n in range(4)]
    lab.write(items, task={"question": "hush?", "options": dict.fromkeys("ABCD", "hush")}).record()
    run("report", "--out", "pages")
    assert b"hush" in published_in("pages")

    run("init", ".")
    build_here()
    for name in ("mkdocs.yml", "Makefile", ".gitignore", "site/index.md"):
        Path(name).unlink()
    shutil.rmtree(".github")
    run("init", ".", "--private")
    run("report", "--out", "pages")
    build_here()
    assert b"hush" not in published_in("pages", "build", ".cache")
    assert not Path(".github").exists()
    subprocess.run(["git", "init", "-q"], check=True)
    tracked = subprocess.check_output(["git", "add", "--dry-run", "."], text=True)
    assert ("mkdocs.yml" in tracked, "demo" in tracked, "cassettes" in tracked) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize("out", ["site", "pages"])
@pytest.mark.usefixtures("no_plots")
def test_a_report_fills_the_list_of_studies_in_the_projects_own_page(out):
    run("init", ".")
    for name in ("first", "second"):
        imported([outcome("a", n, True) for n in range(4)], name)
        run("report", "--out", out)
    text = Path(out, "index.md").read_text()
    assert text.startswith("# Overview")
    assert re.findall(r'href="studies/(\w+)/v1/index.html"', text) == ["first", "second"]


@pytest.mark.usefixtures("no_plots")
def test_a_partial_recording_is_labelled_and_unranked(lab):
    lab.write(models=[lab.model("a"), lab.model("b")]).record("--limit", 2)
    run("report", "--out", "pages")
    first = Path("pages/studies/s/v1/index.md").read_text()
    assert "Partial recording: 4 of 8" in first
    assert "tk-answer" not in first
    assert not Path("pages/studies/s/v1/comparisons.md").exists()


def test_serving_redraws_only_when_a_recording_changes(lab, monkeypatch):
    run("init", ".")
    lab.write().record("--limit", 2)
    drawn, render = [], page_module.render
    monkeypatch.setattr(page_module, "render", lambda *args: drawn.append(args[1]) or render(*args))

    def rebuild():
        drawn.clear()
        build(load_config("mkdocs.yml"))
        return set(drawn)

    load_config("mkdocs.yml").plugins.on_startup(command="serve", dirty=False)
    rebuild()
    Path("site/index.md").write_text("# Edited")
    assert rebuild() == set()
    lab.record()
    assert rebuild() == {"svg"}
    assert "Partial" not in Path("build/site/studies/s/v1/index.html").read_text()


def test_a_cached_build_replays_nothing_and_gives_the_same_bytes(lab, monkeypatch):
    run("init", ".")
    lab.write().record()
    build_here()
    lab.record("--new")
    build_here()
    with monkeypatch.context() as patch:
        patch.delattr(page_module, "render")
        patch.delattr("toolkit.report.site.replay_recording")
        patch.setattr(load_config("mkdocs.yml").plugins["toolkit"], "_built", {})
        build(load_config("mkdocs.yml"))
    cached = everything_in("build")
    for entry in Path(".cache/toolkit").glob("*.public"):
        entry.write_bytes(entry.read_bytes().replace(b"100.0%", b"999.9%"))
    mkdocs("build")
    assert everything_in("build") == cached


@pytest.mark.parametrize("reloads", [True, False])
def test_serve_puts_off_the_plots_only_if_it_can_reload_the_page(lab, reloads):
    run("init", ".")
    lab.write().record()
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    url, seen = f"http://{address}/studies/s/v1/calibration.html", []
    client = httpx.Client(timeout=120, trust_env=False)

    def has_its_plots():
        with contextlib.suppress(httpx.ConnectError):
            text = client.get(url).text
            seen.append(("still being drawn" in text, "Reliability diagram" in text))
        time.sleep(0.05)
        return (False, True) in seen or (seen and not reloads)

    flags = ["-qa", address] if reloads else ["-qa", address, "--no-livereload"]
    with client, subprocess.Popen([sys.executable, "-m", "mkdocs", "serve", *flags]) as server:
        try:
            wait_for(has_its_plots, server)
        finally:
            server.terminate()
    assert (seen[0], seen[-1]) == ((reloads, not reloads), (False, True))
