"""The Items page hides held-out texts until its reader asks."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import toolkit
from tests.writing import ROOT
from toolkit.replayer.replayed import replay_recording
from toolkit.report.pages.explorer import data_files
from toolkit.report.view import View
from toolkit.textfile import write_files


def test_held_out_texts_are_hidden_from_the_list_the_search_and_the_item(lab):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    lab.write(12, task={"tuning": 0.5}).record()
    hidden = [item for item in toolkit.replay(lab.v1).items if not item["tuning"]]
    files = data_files(View(replay_recording(lab.v1)), ())
    write_files({Path(name): data for name, data in files.items()})
    assets = (ROOT / "toolkit/report/assets").as_uri()
    scripts = "".join(f'<script src="{assets}/{x}.js"></script>' for x in ("report", "explorer"))
    Path("items.html").write_text(f'<div id="tk-explorer"></div>{scripts}')

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page()
        page.goto(Path("items.html").resolve().as_uri())
        expect(page.get_by_text("(held out)")).to_have_count(len(hidden))
        page.get_by_role("searchbox").fill("here")
        expect(page.locator("#tk-count")).to_have_text(f"{12 - len(hidden)} items")
        page.get_by_role("searchbox").fill("")
        page.get_by_role("link", name=hidden[0]["item_id"], exact=True).click()
        expect(page.locator("#tk-item")).to_be_visible()
        assert "holds only if its author has not read them" in page.content()
        assert hidden[0]["text"] not in page.content()
        expect(page.locator("details")).to_have_count(0)
        page.get_by_role("button", name="Show them").click()
        expect(page.get_by_text(hidden[0]["text"])).to_be_visible()
        page.get_by_role("link", name="Back to the list").click()
        expect(page.get_by_text(" here")).to_have_count(12)
