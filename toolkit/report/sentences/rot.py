"""What padding did, in plain sentences. Any claim of a change rests on `p_holm`."""

from collections.abc import Callable, Iterable, Iterator

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.numbers import MINUS, points, significant, span, unsigned_points
from toolkit.report.sentences.safe_lengths import safe_length_findings
from toolkit.report.sentences.steadiness import is_steady, uncorrected, within
from toolkit.report.view import PLACED, View
from toolkit.scores.measures.comparisons import is_significant
from toolkit.scores.measures.rot import RotRow
from toolkit.scores.measures.rot_contrasts import RotContrastRow
from toolkit.scores.scopes import ScopeKey

MOST_NAMED = 12
MOST_POSITION_CONTRASTS = 3
FAILURES_MATTER_FROM = 0.02


def headline_rot(view: View) -> list[RotRow]:
    """The changes at full padding in the study's first pool, or else in all its task sets."""
    for name in [*(pool.name for pool in view.study.pools), "all"]:
        if rows := ScopeKey(name, "full").among(view.tables.rot):
            return rows
    wholes = [row for row in view.tables.rot if not (row.question or row.position)]
    return ScopeKey.of(wholes[-1]).among(wholes) if wholes else []


def pooled_rot(view: View) -> list[RotRow]:
    """The changes of whole items at full padding, in every pool."""
    return [row for row in view.tables.rot if row.padding == "full" and not row.question]


def is_a_drop(row: RotRow) -> bool:
    return is_significant(row) and _loss(row) > 0 and not row.from_failures


def _loss(row: RotRow) -> float:
    return -row.change if row.mae_change is None else row.mae_change


def _change(row: RotRow) -> float:
    return row.change if row.mae_change is None else row.mae_change


def _size(row: RotRow) -> str:
    if row.mae_change is None:
        return f"{points(row.change)} points"
    return f"{'+' * (row.mae_change > 0)}{significant(row.mae_change)} levels"


def _with_failures(row: RotRow) -> str:
    failures = f", counting {counted(row.failed, 'failure')}" if row.failed else ""
    return f"{row.model} ({_size(row).lstrip('+' + MINUS)}{failures})"


def rot_findings(view: View) -> list[str]:
    return [*rot_changes(view), *safe_length_findings(view), *rot_details(view)]


def rot_lead(view: View) -> Iterator[str]:
    yield from safe_length_findings(view)
    yield from rot_changes(view)


def rot_changes(view: View) -> Iterator[str]:
    """What changed, and whatever would make that misleading."""
    if not (rows := headline_rot(view)):
        return
    where = view.name_of_change(rows[0])
    if any(row.question for row in view.tables.rot):
        where = f"whole items of {where}"
    figure = "accuracy" if rows[0].mae_change is None else "the mean error"
    significant_rows = sorted(filter(is_significant, rows), key=_change)
    moved = [row for row in significant_rows if not row.from_failures]
    for verb, sign in (("fell", -1), ("rose", 1)):
        if models := [row for row in moved if _change(row) * sign > 0]:
            sizes = listed(map(_with_failures, models), MOST_NAMED)
            yield f"On {where}, {figure} {verb} significantly from its unpadded level for {sizes}."
    if not moved:
        of_answers = " of the answers that came back" if significant_rows else ""
        yield (
            f"On {where}, padding made no significant change to the {figure.removeprefix('the ')}"
            f"{of_answers}, after Holm's correction."
        )
    yield from _positions(view)
    yield from _failures(view, filter(is_significant, view.tables.rot))
    yield from _hidden_by_the_pool(view, rows)
    yield from cut_inputs(view)
    yield from _contrasts(view, rows[0].task_set, leading=True)


def cut_inputs(view: View) -> Iterator[str]:
    """The `input-cut` warnings in short: one sentence for the models that share their task sets."""
    task_sets: dict[str, list[str]] = {}
    for row in view.tables.warnings:
        if row.kind == "input-cut" and row.model and row.task_set:
            task_sets.setdefault(row.model, []).append(row.task_set)
    models: dict[str, list[str]] = {}
    for model, names in task_sets.items():
        models.setdefault(listed(names), []).append(model)
    for where, cut in models.items():
        yield (
            f"The input of {listed(cut, MOST_NAMED)} was probably cut on {where}, so a loss there "
            "is not context rot."
        )


def untested_changes(view: View) -> Iterator[str]:
    """What length seems to do where no padded item has an unpadded twin."""
    for task_set, levels in view.replayed.grid.levels.items():
        shortest, longest = (ScopeKey(task_set, end(levels)) for end in (min, max))
        before = {row.model: row for row in view.first_runs(shortest) if row.n}
        changes = [
            f"{row.model} ({cell_text(before[row.model], 'accuracy')} to "
            f"{cell_text(row, 'accuracy')})"
            for row in view.first_runs(longest)
            if row.n and row.model in before
        ]
        if changes and shortest != longest and view.replayed.complete:
            yield (
                f"From {min(levels):,} to {max(levels):,} tokens on {task_set}, accuracy went as "
                f"follows: {listed(changes, MOST_NAMED)}. That is not tested, since no item was "
                "scored both padded and unpadded."
            )


def rot_details(view: View) -> Iterator[str]:
    if not (rows := headline_rot(view)):
        return
    yield from _contrasts(view, rows[0].task_set, leading=False)
    unmoved = [row for row in rows if not is_significant(row)]
    intervals = {row.model: row.interval for row in unmoved if row.mae_change is None}
    if steady := {model: one for model, one in intervals.items() if is_steady(one)}:
        names = (f"{model} ({within(one)})" for model, one in steady.items())
        is_pooled = view.members(rows[0].task_set) or rows[0].task_set in view.with_positions
        figure = "Pooled accuracy" if is_pooled else "Accuracy"
        yield f"{figure} held steady, at 95% certainty, for {listed(names, MOST_NAMED)}."
    if unsure := [row for row in unmoved if row.model not in steady]:
        note = uncorrected(one for model, one in intervals.items() if model not in steady)
        if any(row.widened_low is not None and row.model in intervals for row in unsure):
            note += " Since some items count more than once, these intervals are widened."
        quoted = {model: f", 95% interval {span(*one)}" for model, one in intervals.items()}
        names = (f"{row.model} ({_size(row)}{quoted.get(row.model, '')})" for row in unsure)
        yield (
            f"After Holm's correction, a change on {view.name_of_change(rows[0])} is neither "
            f"shown nor ruled out for {listed(names, MOST_NAMED)}.{note}"
        )
    yield from _other_pools(view, rows[0].task_set)
    yield from _by_question(view, ScopeKey.of(rows[0]))


def _failures(view: View, rows: Iterable[RotRow]) -> Iterator[str]:
    own = [r for r in rows if r.from_failures and r.task_set in view.replayed.grid.levels]
    if own := [row for row in own if row.question is None] or [
        r for r in headline_rot(view) if is_significant(r) and r.from_failures
    ]:
        cases = (
            f"{r.model} on {view.name_of_change(r)} ({_size(r)}, {counted(r.failed, 'failure')})"
            for r in own
        )
        yield (
            f"These changes come from failures, such as provider errors, and are not shown to be "
            f"context rot: {listed(cases)}."
        )


def _hidden_by_the_pool(view: View, headline: list[RotRow]) -> Iterator[str]:
    """Each other model's worst drop, in any task set and at any padding."""
    told, worst = {row.model for row in headline if is_a_drop(row)}, dict[str, RotRow]()
    for row in sorted(filter(is_a_drop, view.tables.rot), key=_loss, reverse=True):
        if row.task_set in view.replayed.grid.levels and not row.question:
            worst.setdefault(row.model, row)
    cases = {model: f"{model} on {view.name(row)} ({_size(row)})" for model, row in worst.items()}
    if hidden := [case for model, case in cases.items() if model not in told]:
        names = listed(hidden, MOST_NAMED)
        yield f"A closer look, by task set and padding, finds a significant loss for {names}."
    elif (largest := next(iter(worst.values()), None)) and largest not in headline:
        yield f"The largest significant loss in one task set was for {cases[largest.model]}."


def _other_pools(view: View, headline: str) -> Iterator[str]:
    for pool in dict.fromkeys(row.pool for row in view.tables.pools if row.pool != headline):
        if rows := ScopeKey(pool, "full").among(view.tables.rot):
            drops = listed(map(_with_failures, filter(is_a_drop, rows)), MOST_NAMED)
            yield f"On {view.name_of_change(rows[0])}, " + (
                f"these lost significantly: {drops}." if drops else "no loss is significant."
            )


def _by_question(view: View, whole: ScopeKey) -> Iterator[str]:
    """Whole items can hold steady while one of their questions does not."""
    rows = [row for row in view.tables.rot if row.question and not row.position]
    told = [row for row in rows if ScopeKey.of(row).whole == whole]
    pooled, levels = {row.question for row in told}, view.replayed.grid.levels
    for name in view.padded_members(whole.task_set):  # A pool has only the questions that all ask.
        own = (row for row in rows if ScopeKey.of(row).whole == ScopeKey(name, max(levels[name])))
        told += [row for row in own if row.question not in pooled]
    moved = [
        f"{row.model} on {row.question}{f' of {row.task_set}' * (row.question not in pooled)} "
        f"({_size(row)})"
        for row in filter(is_significant, told)
        if not row.from_failures
    ]
    if moved:
        yield f"By question, padding made a significant change for {listed(moved)}."


def _contrasts(view: View, task_set: str, *, leading: bool) -> Iterator[str]:
    """The first contrast of paddings leads, and so does that of the study's first two groups."""
    rows = [row for row in view.tables.rot_contrasts if row.task_set == task_set]
    paddings = [row for row in rows if row.kind == "padding"]
    where = f"On {view.name_of_change(ScopeKey(task_set, 'full')).removesuffix(' at full padding')}"
    groups = [row for row in rows if row.kind == "groups"]
    for row in groups[:1] if leading else groups[1:]:
        yield f"{where}, {_contrast(row, 'for {} models'.format)}"
    for row in paddings[:1] if leading else filter(is_significant, paddings[1:]):
        whom = f"for {row.model}" if row.model else "over all models"
        caveat = "" if row.same_items else " The two kinds pad different tasks, which blurs this."
        yield f"{where} and {whom}, {_contrast(row, 'with {} padding'.format)}{caveat}"


def _positions(view: View) -> Iterator[str]:
    """For each task set with several positions: each model's largest significant contrast."""
    rows = [row for row in view.tables.rot_contrasts if row.kind == "positions"]
    for task_set in dict.fromkeys(row.task_set for row in rows):
        where = f"On {task_set} at {max(view.replayed.grid.levels[task_set]):,} tokens"
        own = [row for row in rows if row.task_set == task_set]
        largest: dict[str | None, RotContrastRow] = {}
        for row in sorted(filter(is_significant, own), key=lambda row: -abs(row.difference)):
            largest.setdefault(row.model, row)
        for model, row in list(largest.items())[:MOST_POSITION_CONTRASTS]:
            told = _contrast(row, lambda position: f"with the task {PLACED[position]}")
            yield f"{where} and for {model}, {told}"
        if others := list(largest)[MOST_POSITION_CONTRASTS:]:
            yield f"{where}, the positions also differ for {listed(others, MOST_NAMED)}."
        if not largest:
            yield f"{where}, no two positions are shown to differ, which does not make them equal."


def _contrast(row: RotContrastRow, side: Callable[[str], str]) -> str:
    worse, better = (row.a, row.b) if row.difference <= 0 else (row.b, row.a)
    low, high = (-row.high, -row.low) if row.difference <= 0 else (row.low, row.high)
    verdict = "is significant" if is_significant(row) else "is not significant"
    without, if_valid = "", row.difference_if_valid
    if is_significant(row) and row.from_failures:
        verdict = "comes from failures, and is not shown to be context rot"
    elif if_valid is not None and abs(if_valid - row.difference) > FAILURES_MATTER_FROM:
        way = "worse" if (if_valid <= 0) == (row.difference <= 0) else "better"
        without = f" Without failures, it was {unsigned_points(if_valid)} points {way}."
    # In words, since the table's signs depend on which of the two comes first.
    reach = f"{unsigned_points(low)}{' better' * (low < 0)} to {unsigned_points(high)} worse"
    return (
        f"the change in accuracy was {unsigned_points(row.difference)} points worse {side(worse)} "
        f"than {side(better)} (95% interval {reach}), which {verdict}.{without}"
    )
