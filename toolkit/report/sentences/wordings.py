"""Which wording to use, allowing for having picked the best."""

from collections.abc import Iterator

from toolkit.errors import listed
from toolkit.report.cells import cell_text
from toolkit.report.numbers import percent, significant
from toolkit.scores.measures.wordings import WordingRow


def wording_findings(rows: list[WordingRow]) -> Iterator[str]:
    for best in (row for row in rows if row.model == row.best):
        others = [row for row in rows if row.best == best.model and row is not best]
        if best.all_seen:
            yield (
                f"Of {len(others) + 1} wordings, that of {best.model} did best, but on items that "
                "it may have been fitted to. Add new items to learn what to expect."
            )
            continue
        unbeaten = [row.model for row in others if not row.beaten]
        whom = f"does not beat {listed(unbeaten, 100)}" if unbeaten else "beats every other"
        expect = ""
        if best.expected is not None and best.measure == "mae":
            expect = f" Expect an error of about {significant(best.expected)} levels on new items."
        elif best.expected is not None:
            reach = f"95% interval {cell_text(best, 'low')}"
            expect = (
                f" Expect an accuracy of about {percent(best.expected)} on new items ({reach})."
            )
        tied = any(row.observed == best.observed for row in others)
        where = f" on the {best.n:,} items that none was fitted to" * bool(best.n_seen)
        yield (
            f"Of {len(others) + 1} wordings, that of {best.model} "
            f"{'tied for best' if tied else 'did best'}{where}. Allowing for having picked it, it "
            f"{whom}.{expect}"
        )
