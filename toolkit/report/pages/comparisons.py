"""Paired comparisons, and whether they survive other ways of counting."""

from toolkit.errors import counted
from toolkit.report.columns import varying
from toolkit.report.findings import is_significant
from toolkit.report.page import Page
from toolkit.report.plots.matrix import pairwise_plot
from toolkit.report.view import Place, View
from toolkit.scores.grid import Row

_COLUMNS = (
    *("n", "only_a", "only_b", "difference", "bootstrap_interval", "newcombe_interval"),
    *("p", "p_holm", "detectable_holm"),
)


def write(page: Page, view: View) -> None:
    page.text(
        "Each pair is compared on the items scored for both, in the first run, by McNemar's exact "
        "test with Holm's correction within the family. Not significant does not mean equal: "
        "'detectable' is the smallest true gap, in points, that would be found four times in five."
    )
    every = view.rows("comparisons")
    for family in dict.fromkeys(row["family"] for row in every):
        page.heading(f"Family: {family}")
        for place in view.featured:
            _matrix(page, view, family, place)
        rows = view.rows("comparisons", family=family)
        names = [*varying(rows, "task_set", "padding"), "a", "b", *_COLUMNS]
        page.table(f"Comparisons in {family}", rows, names)
    _sensitivity(page, view)


def _matrix(page: Page, view: View, family: str, place: Place) -> None:
    rows = [row for row in view.rows("comparisons", place, family=family) if row["n"]]
    found = sum(map(is_significant, rows))
    page.text(
        f"On {view.name(place)}, significant: {found:,} of {counted(len(rows), 'comparison')}."
    )
    ranked = [row["model"] for row in view.first_runs(place)]
    # Pairs that share no model would leave the matrix all but empty.
    if len({row[side] for row in rows for side in "ab"}) < 2 * len(rows):
        caption = (
            "Most accurate first. A dot marks a significant difference; blank is not compared."
        )
        page.plot(f"{family} on {view.name(place)}", pairwise_plot(rows, ranked), caption)


def _sensitivity(page: Page, view: View) -> None:
    def verdict(row: Row) -> int:
        return is_significant(row) and (1 if row["difference"] > 0 else -1)

    def pair(row: Row) -> tuple[object, ...]:
        return tuple(row[key] for key in ("family", "task_set", "padding", "a", "b"))

    main = {pair(row): verdict(row) for row in view.rows("comparisons")}
    rows = [
        row | {"verdict_changes": verdict(row) != main[pair(row)]}
        for row in view.rows("sensitivity_comparisons")
    ]
    page.heading("Sensitivity")
    page.text(
        "The same comparisons on each subset, on first attempts alone, and on items where both "
        "answers were valid. For one model's accuracy, both-valid means its own valid answers."
    )
    sentences = []
    for analysis in dict.fromkeys(row["analysis"] for row in rows):
        changes = [row["verdict_changes"] for row in rows if row["analysis"] == analysis]
        sentences.append(
            f"{analysis}: the verdict changes in {sum(changes):,} of {len(changes):,}."
        )
    page.bullets(sentences)

    accuracies = view.rows("sensitivity")
    names = ["analysis", "model", *varying(accuracies, "task_set", "padding")]
    page.table("Accuracy by analysis", accuracies, [*names, "n", "accuracy", "accuracy_interval"])
    names = ["analysis", *varying(rows, "family", "task_set", "padding"), "a", "b", "n"]
    names += ["difference", "newcombe_interval", "p_holm", "verdict_changes"]
    page.table(
        "Comparisons by analysis", sorted(rows, key=lambda r: not r["verdict_changes"]), names
    )
