"""Pages read the tables and the outline. Few may read the answers themselves."""

import re

from tests.writing import ROOT

SHOW_ITEMS = {"explorer", "history", "item_details", "mistakes", "texts"}
DRAW_CURVES = {"calibration", "recommendations"}


def test_only_pages_that_show_items_or_draw_curves_read_the_grid():
    report = ROOT / "toolkit/report"
    sources = (path for path in report.rglob("*") if path.suffix in (".py", ".html", ".jinja"))
    readers = {path for path in sources if re.search(r"replayed\.grid", path.read_text())}
    pages = {report / f"pages/{name}.py" for name in SHOW_ITEMS | DRAW_CURVES}
    assert readers == {report / "view.py", *pages}
