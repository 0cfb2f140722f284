"""The built site, in real Chromium and on disk."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from playwright.sync_api import expect, sync_playwright

from tests.standin import StandIn, error
from tests.support import Lab, everything_in, gold, right, run, wrong
from tests.writing import ROOT
from toolkit.report import page as page_module

HOSTILE = '<img src=x onerror="window.ran=1"></script> {{ 7*7 }} $x^$ **b** [l](//x.invalid)'
MODEL = "<img src=x onerror=ran=1>$_$ {{1}}"
FOLDER = "studies/s/v2"


def mkdocs(*args, code=0):
    done = subprocess.run([sys.executable, "-m", "mkdocs", *args], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def respond(call):
    if call.number == 3:
        return error(400, HOSTILE)
    is_right = call.number % 5 or call.model == "good"
    label = (gold if is_right else wrong)(call.number)
    return call.answer(
        label, 0.95 if call.number % 2 else 0.6, cost=len(call.model) / 1000, note=HOSTILE
    )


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
                "text": f"case {n} \\ é\n{HOSTILE}",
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
        mkdocs("build", "--strict")
    server.close()
    return folder, server.calls


@pytest.fixture
def browser(built):
    """A page and the site's address, under a sub-path. Any error or outside request fails."""
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=built[0])
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as driver,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}/build/site"
        page, problems = driver.chromium.launch(executable_path=program).new_page(), []
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", problems.append)
        page.on("request", lambda request: site in request.url or problems.append(request.url))
        yield page, site
        server.shutdown()
    assert problems == []


@pytest.mark.xdist_group("site")
class TestInChromium:
    def test_from_a_count_to_an_item_to_its_raw_reply(self, browser, built):
        page, site = browser
        page.goto(f"{site}/index.html")
        page.locator(".tk-card", has_not_text="Simulated").click()
        expect(page.locator("h2").last).to_have_text("From the authors")
        page.locator("tr", has_text=MODEL).locator("a[href$='show=confident-wrong']").press("Enter")
        expect(page.locator("#tk-count")).to_have_text("3 items")
        page.get_by_role("link", name="15", exact=True).click()
        page.reload()
        page.locator(".tk summary").first.press("Enter")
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
            for address, count in links[:12]:
                page.goto(address)
                expect(page.locator("#tk-count")).to_contain_text(re.compile(f"^{count} item"))
        page.goto(f"{site}/{FOLDER}/items.html")
        page.get_by_label("Show").select_option("disagree")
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
        headings = [f"Question {name}" for name in ("team", "urgent", "mood")]
        expect(page.locator("#tk-explorer h3")).to_have_text([*headings, "Exchanges"])
        expect(page.locator(".tk-wrong")).to_have_text(["3 \N{BALLOT X}"])

    def test_a_table_sorts_with_dashes_last(self, browser):
        page, site = browser
        page.goto(f"{site}/{FOLDER}/index.html")
        for expected in (["0", "3", "\N{EN DASH}"], ["3", "0", "\N{EN DASH}"]):
            page.get_by_role("button", name="Wrong at 0.90 or more").press("Enter")
            assert page.locator("tbody td:nth-child(7)").all_text_contents() == expected

    def test_hostile_text_stays_text_and_pages_fit_a_phone(self, browser, built):
        page, site = browser
        page.set_viewport_size({"width": 375, "height": 700})
        names = [path.name for path in (built[0] / "build/site" / FOLDER).glob("*.html")]
        assert len(names) == 10
        for name in [*names, f"items.html#task_set={MODEL}&item=0{HOSTILE}"]:
            page.goto(f"{site}/{FOLDER}/{name}", wait_until="networkidle")
            assert HOSTILE in page.locator("article").text_content()
            assert page.locator("img, a[href*='x.invalid']:not([href*='#'])").count() == 0
            assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [
                None,
                375,
            ]
        page.goto(f"{site}/index.html?q=onerror")
        expect(page.locator(".md-search-result__item").first).to_be_attached()
        assert page.locator("img").count() == 0

    def test_two_builds_give_the_same_bytes_and_publish_pushes_them(
        self, built, monkeypatch, tmp_path
    ):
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
            make -s site
            cp -r build/site {tmp_path}/first
            make -s publish
            git clone -q -b gh-pages {tmp_path}/remote {tmp_path}/published
            diff -r -x .git -x .nojekyll {tmp_path}/first {tmp_path}/published
        """
        subprocess.run(["sh", "-ec", steps], check=True)
        kinds = {path.suffix for path in (tmp_path / "published" / FOLDER / "downloads").iterdir()}
        assert kinds == {".csv", ".svg", ".pdf"}


def test_a_recording_that_fails_replay_fails_the_build(lab):
    run("init", ".")
    lab.write().record()
    scores = lab.v1 / "scores.json"
    scores.write_text(scores.read_text().replace('"correct":4', '"correct":3'))
    said = mkdocs("build", code=1)
    assert "scores.json" in said
    assert "Traceback" not in said


def test_a_private_project_publishes_no_text(lab):
    lab.server.respond = lambda call: right(call, note="hush")
    items = [{"text": f"case {n} hush", "label": gold(n), "who": "hush"} for n in range(4)]
    lab.write(items, task={"question": "hush?", "options": dict.fromkeys("ABCD", "hush")}).record()
    run("report", "--out", "pages")
    assert b"hush" in b"".join(everything_in("pages").values())

    run("init", ".", "--private")
    run("report", "--out", "pages")
    mkdocs("build", "--strict")
    assert b"hush" not in b"".join((everything_in("pages") | everything_in("build")).values())
    assert not Path(".github").exists()
    subprocess.run(["git", "init", "-q"], check=True)
    tracked = subprocess.check_output(["git", "add", "--dry-run", "."], text=True)
    assert ("demo.toml" in tracked, "demo.csv" in tracked, "cassettes" in tracked) == (
        True,
        False,
        False,
    )


def test_a_partial_recording_is_labelled_and_unranked(lab):
    lab.write(models=[lab.model("a"), lab.model("b")]).record("--limit", 2)
    run("report", "--out", "pages")
    first = Path("pages/studies/s/v1/index.md").read_text()
    assert "Partial recording: 4 of 8" in first
    assert "tk-findings" not in first
    assert not Path("pages/studies/s/v1/comparisons.md").exists()


def test_serving_redraws_only_when_a_recording_changes(lab, monkeypatch):
    run("init", ".")
    lab.write().record("--limit", 2)
    drawn, render = [], page_module.render
    monkeypatch.setattr(
        page_module, "render", lambda plot, kind: drawn.append(kind) or render(plot, kind)
    )

    def rebuild():
        drawn.clear()
        build(load_config("mkdocs.yml"))
        return set(drawn)

    load_config("mkdocs.yml").plugins.on_startup(command="serve", dirty=False)
    assert rebuild() == {"svg"}
    Path("site/index.md").write_text("# Edited")
    assert rebuild() == set()
    lab.record()
    assert rebuild() == {"svg"}
    assert "Partial" not in Path("build/site/studies/s/v1/index.html").read_text()
