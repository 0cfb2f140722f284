"""Every kind of plot is drawn, and shows the figures of its table."""

import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.font_manager import fontManager, get_font
from pypdf import PdfReader
from scipy.special import expit
from sklearn import metrics

from tests.imports import imported, outcome
from tests.judges.test_raters import JUDGE, PASS_FAIL, simulated
from tests.support import gold, run, wrong
from tests.writing import ROOT
from toolkit import replay
from toolkit.report.models import COLOURS
from toolkit.report.page import Page
from toolkit.report.plots import band, curves, frontier, intervals, matrix, positions
from toolkit.report.plots.canvas import labels_for, styled
from toolkit.report.plots.files import render
from toolkit.report.settings import Settings
from toolkit.report.site import study_site

SKILL = {"good": 20, "poor": 10}


@pytest.fixture
def drawn(monkeypatch):
    """Fill a study's pages, and draw a plot only when it is asked for by its description."""
    drawings, plots = [], []

    def find(opening):
        with styled():
            while not (found := [plot for plot in plots if plot.alt.startswith(opening)]):
                plots.append(drawings.pop(0)())
            assert render(found[0], "svg", opening)
        return found[0].alt, found[0].figure

    def build():
        study_site(Path("cassettes/s"), "", Settings(downloads=False))
        return find

    def keep(_page, _label, drawing, *_caption, **_options):
        drawings.append(drawing)
        return ""

    monkeypatch.setattr(Page, "plot", keep)
    return build


def respond(call):
    number = int(call.text.split("case ")[1].split()[0])
    is_right = number < SKILL[call.model] - 5 * ("Note" in call.text)
    return call.answer((gold if is_right else wrong)(number), 0.8, cost=SKILL[call.model] / 1000)


def dots(figure):
    lines = [line for line in figure.axes[0].lines if len(line.get_xdata()) == 1]
    return [tuple(line.get_xydata()[0]) for line in lines]


def test_these_tests_know_every_plot():
    names = [
        name
        for module in (band, curves, frontier, intervals, matrix, positions)
        for name, _ in inspect.getmembers(module)
        if name.endswith("_plot")
    ]
    assert sorted(names) == [
        f"{name}_plot"
        for name in [
            "accuracy",
            "band",
            "change",
            "confusion",
            "cutoff",
            "error",
            "frontier",
            "length",
            "padding_kinds",
            "pairwise",
            "positions",
            "precision_recall",
            "rater",
            "reliability",
            "repeatability",
            "risk_coverage",
            "roc",
            "unseen",
        ]
    ]


def test_the_plots_of_a_plain_study(lab, drawn):
    lab.server.respond = respond
    lab.write(20, [lab.model("poor"), lab.model("good")]).record()
    plot = drawn()

    alt, figure = plot("Reliability diagram of poor")
    assert (alt.endswith("50.0% right at 0.80."), dots(figure)) == (True, [(0.8, 0.5)] * 2)
    assert dots(plot("Error against the share")[1]) == [(1, 0), (1, 0.5)]
    kept, erred = plot("Coverage and error against the cutoff")[1].axes
    assert [line.get_xydata().tolist() for line in (*kept.lines, *erred.lines)] == [
        [[0.8, rate]] for rate in (1, 1, 0, 0.5)
    ]
    assert plot("Right answers kept")[1].axes[0].lines[0].get_xydata().tolist() == [[0, 0], [1, 1]]
    alt, figure = plot("Accuracy against USD")
    assert (alt.endswith("frontier: good, poor."), dots(figure)) == (True, [(20, 1), (10, 0.5)])
    cells = {
        t.get_position(): t.get_text() for t in plot("Confusion matrix of poor")[1].axes[0].texts
    }
    assert (cells[0, 0], cells[1, 0], (0, 1) in cells) == ("3", "2", False)


def test_models_with_no_cost_get_intervals_in_their_groups_colours(drawn):
    errors, groups = {"good": 0, "poor": 10, "fair": 5}, {"good": "x", "poor": "y", "fair": "x"}
    rows = [outcome(model, n, n >= below) for model, below in errors.items() for n in range(20)]
    models = [{"name": name, "group": group} for name, group in groups.items()]
    imported(rows, "s", models=models, groups={"x": {}, "y": {}})
    _, figure = drawn()("Accuracy of each model")
    assert dots(figure) == [(1, 0), (0.75, 1), (0.5, 2)]
    colours = [line.get_color() for line in figure.axes[0].lines[1:6:2]]
    assert colours == [COLOURS[0], COLOURS[0], COLOURS[1]]
    styles = (ROOT / "toolkit/report/assets/report.css").read_text()
    assert re.findall(r"--tk-group: (#\w+)", styles.upper(), re.IGNORECASE) == list(COLOURS)


def test_a_guards_band_has_its_cuts_and_each_side_of_the_items(drawn):
    def row(n):
        is_yes, p = n % 2, (0.9 if n % 2 else 0.1) if n > 40 else 0.5
        vector = json.dumps({"yes": p, "no": 1 - p})
        own = {"gold": "yes" if is_yes else "no", "choice": "yes" if p >= 0.5 else "no"}
        return {"model": "m", "task_set": "t", "item_id": n, "probabilities": vector} | own

    [guard] = imported(list(map(row, range(400))), "s", recommend={"positive": "yes"})["guards"]
    above, below, *zones = drawn()("The probabilities of m")[1].axes[0].patches
    assert [one.get_data().values.sum() for one in (above, below)] == pytest.approx([1, -1])
    shares, ends, _ = above.get_data()
    assert shares[ends[:-1] > zones[-1].get_x()].sum() == pytest.approx(guard["blocked"])
    edges = [zones[0].get_x() + zones[0].get_width(), zones[-1].get_x()]
    assert expit(edges) == pytest.approx([guard["allow_below"], guard["block_above"]])


def test_the_heat_map_has_lengths_across_and_positions_down(drawn):
    wrong_below = {(0, ""): 2, (100, "start"): 2, (100, "end"): 4, (900, "start"): 6}
    rows = [
        outcome("m", n, n >= wrong_below.get((padding, at), 20), padding=padding, position=at)
        for padding, at in (*wrong_below, (900, "end"))
        for n in range(20)
    ]
    imported(rows, "s")
    axes = drawn()("Accuracy by length and position")[1].axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["start", "end"]
    assert axes.collections[0].get_array().ravel().tolist() == [0.9, 0.9, 0.7, 0.9, 0.8, 0]
    assert {text.get_position(): text.get_text() for text in axes.texts}[2.5, 1.5] == (
        "0.0% \N{BULLET}"
    )


def test_the_gap_to_a_rater_runs_to_its_bound(lab, drawn):
    lab.write(simulated(40, 0.7), [JUDGE], PASS_FAIL).record()
    [row], (_, figure) = lab.table("judges"), drawn()("Points by which each model falls short")
    assert list(figure.axes[0].lines[0].get_xdata()) == [row["gap"], row["shared_gap_high"]]
    assert list(figure.axes[0].lines[-1].get_xdata()) == [row["margin"]] * 2


def test_a_guards_curves_are_scikit_learns(lab, drawn):
    lab.server.respond = lambda call: call.answer(gold(call.number // 2 * 3), 0.3 + call.luck() / 2)
    lab.write(40, recommend={"positive": "A"}).record()
    rows, plot = replay("s").outcomes, drawn()
    truth, scores = [r["gold"] == "A" for r in rows], [r["probabilities"]["A"] for r in rows]
    alarms, recall, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    line = plot("Recall of A against")[1].axes[0].lines[0]
    assert (list(line.get_xdata()), list(line.get_ydata())) == (list(alarms), list(recall))
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    line = plot("Precision against recall")[1].axes[0].lines[0]
    assert pytest.approx(np.array([recall[:-1], precision[:-1]])) == line.get_xydata()[:0:-1].T
    area = metrics.roc_auc_score(truth, scores)
    assert lab.table("guards")[0]["class_auroc"] == pytest.approx(area)


def test_the_pairwise_matrix_is_row_minus_column(lab, drawn):
    lab.server.respond = respond
    lab.write(20, [lab.model("poor"), lab.model("good"), lab.model("twin", model="poor")]).record()
    texts = drawn()("Differences")[1].axes[0].texts
    cells = {text.get_position(): text.get_text() for text in texts}
    assert (cells[1.5, 0.5], cells[0.5, 1.5], cells[2.5, 1.5]) == (
        "+50.0 \N{BULLET}",
        "\N{MINUS SIGN}50.0 \N{BULLET}",
        "0.0",
    )


@pytest.mark.usefixtures("datasets")
def test_the_plots_of_a_padded_study(lab, drawn):
    task = {"file": "items.csv", "question": "Which?", "padding": [0, 80], "position": "start"}
    tasks = [
        task | {"name": "filler"},
        task | {"name": "alike", "pad_with": "look-alike", "size": 4},
    ]
    lab.server.respond = respond
    lab.write(20, [lab.model("good")], tasks=tasks).record()
    plot = drawn()

    line = plot("Accuracy, 95% interval against padded length on filler")[1].axes[0].lines[0]
    assert line.get_xydata().tolist() == [[0, 1], [80, 0.75]]
    assert dots(plot("Change in accuracy with padding")[1]) == [(-5 / 24, 0)]
    panels = plot("Change in accuracy at full padding")[1].axes
    assert [axes.lines[1].get_xdata()[0] for axes in panels] == [0, -0.25]


def test_the_plots_of_a_score(lab, drawn):
    levels = ["low", "middle", "unused", "high"]
    rows = [{"id": n, "text": f"case {n}", "label": levels[n % 2 * 3]} for n in range(4)]
    lab.server.respond = lambda call: call.says('{"answer": "middle"}')
    lab.write(rows, [lab.model("m", "chat")], {"type": "score", "options": levels}).record()
    plot = drawn()

    alt, figure = plot("Mean error in levels")
    assert (alt.endswith("m 1.50."), dots(figure)) == (True, [(1.5, 0)])
    axes = plot("Confusion matrix of m")[1].axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == levels
    assert {text.get_position() for text in axes.texts} == {(1, 0), (1, 3)}


def test_the_repeatability_plot(lab, drawn):
    lab.server.respond = lambda call: call.answer("AB"[call.number < 5 and call.attempt > 1])
    lab.write(20, [lab.model(runs=2)]).record()
    assert dots(drawn()("Share of items with the same label")[1]) == [(0.75, 0)]


def test_plots_of_pools_share_a_scale(drawn):
    rows = [
        outcome("m", n, not (padding and n < lost), task_set=name, padding=padding)
        for name, lost in (("mild", 2), ("harsh", 30))
        for padding in (0, 900)
        for n in range(40)
    ]
    imported(rows, "s", pools=[{"name": f"{n}s", "task_sets": [n]} for n in ("mild", "harsh")])
    plot, opening = drawn(), "Change in accuracy with padding, in points: m \N{MINUS SIGN}"
    assert plot(f"{opening}5.0")[1].axes[0].get_xlim() == plot(f"{opening}75")[1].axes[0].get_xlim()


def test_long_names_keep_what_tells_them_apart():
    names = [f"vendor/large-model-{size}-instruct-2026-preview-high-effort" for size in (8, 70)]
    labels = labels_for([*names, "m"], 26)
    assert ("-8-" in labels[0], "-70-" in labels[1], labels[2]) == (True, True, "m")
    assert max(map(len, labels)) <= 26


@pytest.mark.parametrize("name", ["plain", "Ελληνικά", "日本語モデル", "\U00013000"])
def test_a_pdf_has_its_title_and_every_letter_or_else_a_warning(name):
    imported([outcome(name, n, True) for n in range(4)])
    said = run("report", "--out", "pages").stderr
    pdf = Path("pages/studies/i/v1/downloads/index-accuracy-on-t.pdf")
    assert name in pdf.with_suffix(".svg").read_text()
    has_font = any(
        ord(name[0]) in get_font(font.fname).get_charmap()
        for font in fontManager.ttflist
        if font.name == "DejaVu Sans" or "Noto Sans CJK" in font.name
    )
    assert (pdf.exists(), said.count("no installed font")) == (has_font, not has_font)
    if has_font:
        text = PdfReader(pdf).pages[0].extract_text()
        assert (name in text, "Accuracy on t" in text, "i, v1" in text) == (True,) * 3
        assert b"LastResort" not in pdf.read_bytes()
