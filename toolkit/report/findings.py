"""A study's findings in plain sentences. Any claim of a difference rests on `p_holm`."""

from collections.abc import Iterator

from toolkit.errors import counted, listed
from toolkit.protocols.reading import FAILURES
from toolkit.report.columns import cell_text, percent, points, significant, unsigned_points
from toolkit.report.view import Place, View
from toolkit.scores.grid import Row
from toolkit.stats.paired import SIGNIFICANCE


def is_significant(row: Row) -> bool:
    return row["p_holm"] is not None and bool(row["p_holm"] <= SIGNIFICANCE)


def findings(view: View) -> list[str]:
    if not view.replayed.complete or not view.featured:
        return []
    place = view.featured[0]
    rows = [row for row in view.first_runs(place) if row["accuracy"] is not None]
    if not rows:
        return ["No item was scored, since every call ended in a provider error."]
    return [
        *_rot(view),
        _accuracy(view, place, rows),
        *_lead(view, place, rows[0]["model"]),
        *_confidence(rows),
        *_cost(rows),
        *_failures(view, rows),
    ]


def _accuracy(view: View, place: Place, rows: list[Row]) -> str:
    best, worst = rows[0], rows[-1]
    score = f"{percent(best['accuracy'])} (95% interval {cell_text(best, 'accuracy_interval')})"
    constant = percent(view.rows("baselines", place)[0]["commonest"])
    ending = f"Always giving the commonest label would score {constant}."
    if len(rows) == 1:
        return f"{best['model']} scored {score} on {view.name(place)}. {ending}"
    leaders = listed([row["model"] for row in rows if row["accuracy"] == best["accuracy"]], 3)
    lowest = f"The lowest was {percent(worst['accuracy'])}, by {worst['model']}. "
    lowest = lowest if worst["accuracy"] < best["accuracy"] else ""
    return f"The highest accuracy on {view.name(place)} was {score}, by {leaders}. {lowest}{ending}"


def _lead(view: View, place: Place, leader: str) -> Iterator[str]:
    """A pair may stand in several families. It counts as a lead only if each says so."""
    rivals: dict[str, list[Row]] = {}
    for row in view.rows("comparisons", place):
        if leader in (row["a"], row["b"]) and row["n"]:
            rivals.setdefault(row["b"] if row["a"] == leader else row["a"], []).append(row)

    def leads(row: Row) -> bool:
        return is_significant(row) and (row["difference"] > 0) == (row["a"] == leader)

    beaten = [rival for rival, rows in rivals.items() if all(map(leads, rows))]
    others = [rival for rival in rivals if rival not in beaten]
    if beaten:
        whom = listed(beaten) if len(beaten) <= 3 else f"{len(beaten)} models"
        untested = len(view.models) - 1 - len(rivals)
        rest = f" It was not tested against {counted(untested, 'other')}." if untested else ""
        yield f"{leader} is significantly more accurate than {whom}, after Holm's correction.{rest}"
    if others:
        sizes = [row["detectable_holm"] for rival in others for row in rivals[rival]]
        limit = "there are too few items to detect any gap"
        if None not in sizes:
            limit = f"gaps of up to about {max(sizes) * 100:.0f} points could be missed"
        yield (
            f"{leader} is not shown to be more accurate than {listed(others, 4)}. "
            f"That does not make them equal: {limit}."
        )


def _confidence(rows: list[Row]) -> Iterator[str]:
    def described(row: Row) -> str:
        rate = percent(row["confident_wrong"] / row["n_confident"])
        return f"{rate} ({row['model']}, {row['confident_wrong']:,} of {row['n_confident']:,})"

    confident = [row for row in rows if row["n_confident"]]
    confident.sort(key=lambda row: row["confident_wrong"] / row["n_confident"])
    if confident and not confident[-1]["confident_wrong"]:
        total = sum(row["n_confident"] for row in confident)
        yield f"None of the {counted(total, 'answer')} given 0.90 or more was wrong."
    elif len(confident) > 1:
        span = f"from {described(confident[0])} to {described(confident[-1])}"
        yield f"Of answers given 0.90 or more, the share wrong ran {span}."
    elif confident:
        yield f"Of answers given 0.90 or more, the share wrong was {described(confident[0])}."


def _cost(rows: list[Row]) -> Iterator[str]:
    priced = [row for row in rows if row["cost_per_1k_usd"] is not None]
    cheapest, best = min(priced, key=lambda row: row["cost_per_1k_usd"], default=rows[0]), rows[0]
    if cheapest is not best and best["cost_per_1k_usd"]:
        yield (
            f"Per 1,000 items, {best['model']} cost USD {significant(best['cost_per_1k_usd'])}. "
            f"The lowest known cost was USD {significant(cheapest['cost_per_1k_usd'])}, for "
            f"{cheapest['model']}, which scored {percent(cheapest['accuracy'])}."
        )


def _failures(view: View, rows: list[Row]) -> Iterator[str]:
    if failed := sum(row[status] for row in rows for status in FAILURES):
        left_out = sum(row["provider_error"] for row in rows)
        rule = "Each counts as wrong."
        if left_out and view.study.scoring.provider_errors == "left-out":
            rule = f"Provider errors ({left_out:,}) are left out, and any others count as wrong."
        yield f"Of these outcomes, {failed:,} ended without a valid answer. {rule}"


def headline_rot(view: View) -> list[Row]:
    """The changes at full padding in the study's first pool, or else in all its task sets."""
    for name in [*(pool.name for pool in view.study.pools), "all"]:
        if rows := view.rows("rot", Place(name, "full")):
            return rows
    rows = view.rows("rot")
    return [row for row in rows if row["padding"] == max(one["padding"] for one in rows)]


def _rot(view: View) -> Iterator[str]:
    if not (rows := headline_rot(view)):
        return
    where = view.name(Place(rows[0]["task_set"], rows[0]["padding"]))
    moved = sorted(filter(is_significant, rows), key=lambda row: row["change"])
    for verb, sign in (("fell", -1), ("rose", 1)):
        if models := [row for row in moved if row["change"] * sign > 0]:
            sizes = listed(f"{r['model']} ({unsigned_points(r['change'])} points)" for r in models)
            yield f"On {where}, accuracy {verb} significantly from its unpadded level for {sizes}."
    if not moved:
        largest = max(rows, key=lambda row: abs(row["change"]))
        yield (
            f"On {where}, no change from unpadded accuracy is significant after Holm's correction, "
            f"which does not rule one out. The largest was {points(largest['change'])} points, for "
            f"{largest['model']}."
        )
    elif steady := [row["model"] for row in rows if row not in moved]:
        yield f"For {listed(steady)}, a change is neither shown nor ruled out."
    warned = {row["model"] for row in view.rows("warnings", kind="input-cut")}
    if cut := [model for model in view.models if model in warned]:
        yield f"The input of {listed(cut)} was probably cut, so a loss there is not context rot."
