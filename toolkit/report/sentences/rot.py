"""What padding did, in plain sentences. Any claim of a change rests on `p_holm`."""

from collections.abc import Callable, Iterable, Iterator

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.numbers import points, significant, span, unsigned_points
from toolkit.report.sentences.finding import Sentence, Weight, weighted, with_a_lead
from toolkit.report.sentences.safe_lengths import safe_length_findings
from toolkit.report.sentences.steadiness import is_steady, uncorrected, within
from toolkit.report.view import POSITION_WORDS, View
from toolkit.scores.measures.comparisons import is_significant
from toolkit.scores.measures.rot import RotRow
from toolkit.scores.measures.rot_contrasts import RotContrastRow
from toolkit.scores.scopes import ScopeKey

MAX_NAMED = 12
MAX_INTERVALS_QUOTED = 4
MAX_POSITION_CONTRASTS = 3
MIN_NOTABLE_EFFECT_OF_FAILURES = 0.02


def headline_rot(view: View) -> list[RotRow]:
    """Return the changes at full padding in the first pool, or else in all the task sets."""
    for name in [*(pool.name for pool in view.study.pools), "all"]:
        if rows := ScopeKey(name, "full").among(view.tables.rot):
            return rows
    wholes = [row for row in view.tables.rot if not (row.question or row.position)]
    return ScopeKey.of(wholes[-1]).among(wholes) if wholes else []


def pooled_rot(view: View) -> list[RotRow]:
    """Return the changes of whole items at full padding, in every pool."""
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
    if row.mae_change is None:
        return f"{row.model} ({unsigned_points(row.change)} points{failures})"
    return f"{row.model} ({significant(abs(row.mae_change))} levels{failures})"


def rot_findings(view: View) -> list[str]:
    return [*(s.text for s in rot_changes(view)), *safe_length_findings(view), *rot_details(view)]


def rot_lead(view: View) -> Iterator[str]:
    yield from safe_length_findings(view)
    yield from (sentence.text for sentence in rot_changes(view))


def rot_changes(view: View) -> Iterator[Sentence]:
    """Yield what changed, whatever would make that misleading, and the two leading contrasts."""
    if not (rows := headline_rot(view)):
        return
    task_set = rows[0].task_set
    yield from with_a_lead(
        [
            *_significant_changes(view, rows),
            *_positions(view),
            *_failures(view, filter(is_significant, view.tables.rot)),
            *_drops_in_single_task_sets(view, rows),
            *cut_inputs(view),
        ]
    )
    yield from weighted(_group_contrasts(view, task_set)[:1], Weight.MAIN)
    yield from weighted(_padding_contrasts(view, task_set, leading=True), Weight.SUPPORTING)


def _significant_changes(view: View, rows: list[RotRow]) -> Iterator[str]:
    where = view.name_of_change(rows[0])
    if any(row.question for row in view.tables.rot):
        where = f"whole items of {where}"
    measure = "accuracy" if rows[0].mae_change is None else "mean error"
    figure = measure if rows[0].mae_change is None else f"the {measure}"
    significant_rows = sorted(filter(is_significant, rows), key=_change)
    moved = [row for row in significant_rows if not row.from_failures]
    for verb, sign in (("fell", -1), ("rose", 1)):
        if models := [row for row in moved if _change(row) * sign > 0]:
            sizes = listed(map(_with_failures, models), MAX_NAMED)
            yield f"On {where}, {figure} {verb} significantly from its unpadded level for {sizes}."
    if not moved:
        of_answers = " of the answers that came back" if significant_rows else ""
        yield (
            f"On {where}, padding made no significant change to the {measure}"
            f"{of_answers}, after Holm's correction."
        )


def cut_inputs(view: View) -> Iterator[str]:
    """Yield the `input-cut` warnings, with one sentence for models that share their task sets."""
    task_sets: dict[str, list[str]] = {}
    for row in view.tables.warnings:
        if row.kind == "input-cut" and row.model and row.task_set:
            task_sets.setdefault(row.model, []).append(row.task_set)
    models: dict[tuple[str, ...], list[str]] = {}
    for model, names in task_sets.items():
        models.setdefault(tuple(names), []).append(model)
    for where, cut in models.items():
        is_padded = any(any(view.outline.paddings[name]) for name in where)
        effect = "a loss there is not context rot" if is_padded else "not all of it was read"
        yield (
            f"The input of {listed(cut, MAX_NAMED)} was probably cut on {listed(where)}, "
            f"so {effect}."
        )


def untested_changes(view: View) -> Iterator[str]:
    """Say what length seems to do, where no item was asked both padded and unpadded."""
    for task_set, levels in view.outline.paddings.items():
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
                f"follows: {listed(changes, MAX_NAMED)}. That is not tested, since no item was "
                "scored both padded and unpadded."
            )


def rot_details(view: View) -> Iterator[str]:
    if not (rows := headline_rot(view)):
        return
    yield from _group_contrasts(view, rows[0].task_set)[1:]
    yield from _padding_contrasts(view, rows[0].task_set, leading=False)
    unmoved = [row for row in rows if not is_significant(row)]
    intervals = {row.model: row.interval for row in unmoved if row.mae_change is None}
    if steady := {model: interval for model, interval in intervals.items() if is_steady(interval)}:
        names = (f"{model} ({within(interval)})" for model, interval in steady.items())
        is_pooled = (
            view.members(rows[0].task_set) or rows[0].task_set in view.outline.with_positions
        )
        figure = "Pooled accuracy" if is_pooled else "Accuracy"
        yield f"{figure} held steady, at 95% certainty, for {listed(names, MAX_NAMED)}."
    if unsure := [row for row in unmoved if row.model not in steady]:
        note = uncorrected(interval for model, interval in intervals.items() if model not in steady)
        if any(row.widened_low is not None and row.model in intervals for row in unsure):
            note += " Since some items count more than once, these intervals are widened."
        quoted = {
            model: f", 95% interval {span(*interval)}" for model, interval in intervals.items()
        }
        names = (f"{row.model} ({_size(row)}{quoted.get(row.model, '')})" for row in unsure)
        whom = listed(names)
        if len(unsure) > MAX_INTERVALS_QUOTED:
            whom = view.models.named([row.model for row in unsure])
        yield (
            f"After Holm's correction, a change on {view.name_of_change(rows[0])} is neither "
            f"shown nor ruled out for {whom}.{note}"
        )
    yield from _other_pools(view, rows[0].task_set)
    yield from _by_question(view, ScopeKey.of(rows[0]))


def _failures(view: View, rows: Iterable[RotRow]) -> Iterator[str]:
    matching = [r for r in rows if r.from_failures and r.task_set in view.outline.paddings]
    if matching := [row for row in matching if row.question is None] or [
        r for r in headline_rot(view) if is_significant(r) and r.from_failures
    ]:
        cases = (
            f"{r.model} on {view.name_of_change(r)} ({_size(r)}, {counted(r.failed, 'failure')})"
            for r in matching
        )
        yield (
            f"These changes come from failures, such as provider errors, and are not shown to be "
            f"context rot: {listed(cases)}."
        )


def _drops_in_single_task_sets(view: View, headline: list[RotRow]) -> Iterator[str]:
    """Name each model's worst drop in any task set and padding, if the pool hides it."""
    described, worst = {row.model for row in headline if is_a_drop(row)}, dict[str, RotRow]()
    for row in sorted(filter(is_a_drop, view.tables.rot), key=_loss, reverse=True):
        if row.task_set in view.outline.paddings and not row.question:
            worst.setdefault(row.model, row)
    cases = {model: f"{model} on {view.name(row)} ({_size(row)})" for model, row in worst.items()}
    if hidden := [case for model, case in cases.items() if model not in described]:
        names = listed(hidden, MAX_NAMED)
        yield f"A closer look, by task set and padding, finds a significant loss for {names}."
    elif (largest := next(iter(worst.values()), None)) and largest not in headline:
        yield f"The largest significant loss in one task set was for {cases[largest.model]}."


def _other_pools(view: View, headline: str) -> Iterator[str]:
    for pool in dict.fromkeys(row.pool for row in view.tables.pools if row.pool != headline):
        if rows := ScopeKey(pool, "full").among(view.tables.rot):
            drops = listed(map(_with_failures, filter(is_a_drop, rows)), MAX_NAMED)
            yield f"On {view.name_of_change(rows[0])}, " + (
                f"these lost significantly: {drops}." if drops else "no loss is significant."
            )


def _by_question(view: View, whole: ScopeKey) -> Iterator[str]:
    """Name the questions that changed, since whole items can hold steady while one does not."""
    rows = [row for row in view.tables.rot if row.question and not row.position]
    described = [row for row in rows if ScopeKey.of(row).whole == whole]
    pooled, levels = {row.question for row in described}, view.outline.paddings
    for name in view.padded_members(whole.task_set):  # A pool has only the questions that all ask.
        matching = (
            row for row in rows if ScopeKey.of(row).whole == ScopeKey(name, max(levels[name]))
        )
        described += [row for row in matching if row.question not in pooled]
    moved = [
        f"{row.model} on {row.question}{f' of {row.task_set}' * (row.question not in pooled)} "
        f"({_size(row)})"
        for row in filter(is_significant, described)
        if not row.from_failures
    ]
    if moved:
        yield f"By question, padding made a significant change for {listed(moved)}."


def _group_contrasts(view: View, task_set: str) -> list[str]:
    """Return a sentence for each pair of groups, with the study's first two groups first."""
    return [
        f"On {view.name_of_padded_sets(task_set)}, {_contrast(row, 'for {} models'.format)}"
        for row in view.tables.rot_contrasts
        if (row.task_set, row.kind) == (task_set, "groups")
    ]


def _padding_contrasts(view: View, task_set: str, *, leading: bool) -> Iterator[str]:
    """Yield the first contrast of kinds of padding, or else the significant ones after it."""
    rows = (row for row in view.tables.rot_contrasts if row.task_set == task_set)
    paddings = [row for row in rows if row.kind == "padding"]
    where = f"On {view.name_of_padded_sets(task_set)}"
    for row in paddings[:1] if leading else filter(is_significant, paddings[1:]):
        whom = f"for {row.model}" if row.model else "over all models"
        caveat = "" if row.same_items else " The two kinds pad different tasks, which blurs this."
        yield f"{where} and {whom}, {_contrast(row, 'with {} padding'.format)}{caveat}"


def _positions(view: View) -> Iterator[str]:
    """Yield each model's largest significant contrast of positions, for each task set."""
    rows = [row for row in view.tables.rot_contrasts if row.kind == "positions"]
    for task_set in dict.fromkeys(row.task_set for row in rows):
        where = f"On {task_set} at {max(view.outline.paddings[task_set]):,} tokens"
        matching = [row for row in rows if row.task_set == task_set]
        largest: dict[str | None, RotContrastRow] = {}
        for row in sorted(filter(is_significant, matching), key=lambda row: -abs(row.difference)):
            largest.setdefault(row.model, row)
        for model, row in list(largest.items())[:MAX_POSITION_CONTRASTS]:
            described = _contrast(row, lambda position: f"with the task {POSITION_WORDS[position]}")
            yield f"{where} and for {model}, {described}"
        if others := list(largest)[MAX_POSITION_CONTRASTS:]:
            yield f"{where}, the positions also differ for {listed(others, MAX_NAMED)}."
        if not largest:
            yield f"{where}, no two positions are shown to differ, which does not make them equal."


def _contrast(row: RotContrastRow, side: Callable[[str], str]) -> str:
    worse, better = (row.a, row.b) if row.difference <= 0 else (row.b, row.a)
    low, high = (-row.high, -row.low) if row.difference <= 0 else (row.low, row.high)
    verdict = "is significant" if is_significant(row) else "is not significant"
    without, if_valid = "", row.difference_if_valid
    if is_significant(row) and row.from_failures:
        verdict = "comes from failures, and is not shown to be context rot"
    elif if_valid is not None and abs(if_valid - row.difference) > MIN_NOTABLE_EFFECT_OF_FAILURES:
        way = "worse" if (if_valid <= 0) == (row.difference <= 0) else "better"
        without = f" Without failures, it was {unsigned_points(if_valid)} points {way}."
    # In words, since the table's signs depend on which of the two comes first.
    reach = f"{unsigned_points(low)}{' better' * (low < 0)} to {unsigned_points(high)} worse"
    return (
        f"the change in accuracy was {unsigned_points(row.difference)} points worse {side(worse)} "
        f"than {side(better)} (95% interval {reach}), which {verdict}.{without}"
    )
