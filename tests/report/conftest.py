import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.captions import caption_only
from toolkit.report.page import Page


@pytest.fixture(scope="module")
def launched():
    """One Chromium for a module. Its event loop must end before other modules start their own."""
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(Page, "plot", caption_only)
