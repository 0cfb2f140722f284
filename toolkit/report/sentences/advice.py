"""All the advice in plain sentences. The terminal, Markdown and the site show the same ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkit.advice.recommend import Advised
from toolkit.errors import clipped, counted, listed
from toolkit.report.numbers import limit, percent
from toolkit.report.sentences.guards import guard_action, guard_sentences, shortfalls
from toolkit.report.sentences.looks import ALL_SEEN, look_sentences
from toolkit.report.sentences.sample import how_to_settle, sample_sentences
from toolkit.report.sentences.verdict import (
    evidence,
    looser_margin,
    verdict_action,
    verdict_sentence,
)
from toolkit.report.view import View
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.harms import PADDING, HarmRow
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import ScopeKey
from toolkit.stats.summaries import count

MOST_HARMS_NAMED = 5
MOST_THRESHOLD_SENTENCES = 6
MOST_LACKING_TOLD_APART = 3
CLOSE_REVIEW_SHARES = 0.02
NOT_CONFIDENCE = "Every cut is on a label's probability, never on a reply's confidence field."
_SCOPE = "model task_set? question? padding?"
VERDICT_COLUMNS = (
    f"{_SCOPE} verdict reason threshold kept saving_per_1k_usd saving_s n n_effective? "
    "look? margin_shown threshold_then kept_then items_needed"
)
THRESHOLD_COLUMNS = (
    f"{_SCOPE} n n_effective? threshold coverage error error_shown threshold_then coverage_then "
    "items_needed"
)
GUARD_COLUMNS = (
    f"{_SCOPE} positives allow_below block_above recall blocked false_alarms reviewed class_auroc"
)

AdviceRow = GuardRow | ThresholdRow | VerdictRow


class Passage(NamedTuple):
    title: str
    sentences: list[str]
    rows: Sequence[AdviceRow]
    """Empty where the sentences say all."""
    columns: str
    vital: Sequence[str] = ()
    """Those of the sentences that must go wherever the first one does."""
    action: str = ""
    """The start of the first of them, if that says what to do."""

    @property
    def opening(self) -> list[str]:
        """The first of the sentences, parted into what to do and what that gives."""
        return list(
            filter(None, [self.action, self.sentences[0].removeprefix(self.action).strip()])
        )


def advice_sections(view: View, advised: Advised) -> list[Passage]:
    """The first sentence of the first section is the answer."""
    tables, sections = advised.tables, []

    def add(
        title: str,
        sentences: list[str],
        rows: Sequence[AdviceRow],
        told: int,
        columns: str,
        vital: Sequence[str] = (),
        action: str = "",
    ) -> None:
        known = (n for n in columns.split() if any(getattr(r, n.rstrip("?")) for r in rows))
        sections.append(
            Passage(
                title, sentences, rows if len(rows) > told else [], " ".join(known), vital, action
            )
        )

    if guard := advised.guard:
        sentences = list(_guard(view, advised, guard))
        vital = [*_harms(view, advised, guard), *_next_best_guard(advised, guard)]
        vital += [one for one in shortfalls(guard) if one in sentences]
        add("Guard", sentences, tables.guards, 1, GUARD_COLUMNS, vital, guard_action(guard))
    elif label := advised.settings.positive:
        why = f"no model gives a probability of {label} for each item"
        why = why if advised.thresholds else "it needs labels that were drawn at random"
        add("Guard", [f"No guard: {why}."], [], 0, "")
    if verdict := advised.verdict:
        sentences, vital = list(_verdict(view, advised, verdict)), [*_harms(view, advised, verdict)]
        vital += [looser_margin(verdict)] if verdict.saving_then_per_1k_usd else []
        action = verdict_action(view, verdict)
        add("Verdict", sentences, tables.verdicts, 1, VERDICT_COLUMNS, vital, action)
    giving = {row.model for row in tables.thresholds if row.n_probability}
    if leading := [row for row in advised.thresholds if row.model in giving or not sections]:
        leading.sort(key=lambda row: (row.error_shown or 1, -(row.coverage_then or 0)))
        leading.sort(key=lambda row: (-(row.coverage or 0) * row.n, not row.n_probability))
        # Each question's best model is told of before any other.
        best = [r for r in leading if r is next(o for o in leading if o.question == r.question)]
        rest = [row for row in leading if row not in best]
        lacking = [row for row in rest if row.coverage is None]
        lacking = lacking if len(lacking) > MOST_LACKING_TOLD_APART else []
        leading = [*best, *(row for row in rest if row not in lacking)][:MOST_THRESHOLD_SENTENCES]
        sentences = [
            " ".join([threshold_sentence(view, r), *_harms(view, advised, r)]) for r in leading
        ]
        sentences += _no_thresholds(view, lacking)
        if (first := leading[0]).candidates > 1 and first.coverage:
            sentences.append(f"The certainty allows for choosing among {first.candidates} models.")
        if not sections:
            sentences += look_sentences(view.study, first)
            sentences += sample_sentences(
                view, advised, ScopeKey.of(first), first.n, first.n_effective
            )
        rows = [row for row in tables.thresholds if row.model in giving]
        add("Thresholds", sentences, rows, len(leading), THRESHOLD_COLUMNS)
    why = (
        "no two models answered the same items"
        if view.models[1:]
        else "one model alone needs labels"
    )
    return sections or [Passage("Verdict", [f"Nothing is advised, since {why}."], [], "")]


def _no_thresholds(view: View, rows: list[ThresholdRow]) -> Iterator[str]:
    """Their reasons are much alike, so they are left to the table."""
    for question in dict.fromkeys(row.question for row in rows):
        own = {row.model for row in rows if row.question == question}
        names = view.models.named([model for model in view.models if model in own])
        about = f" on the {question} question" if question else ""
        bound = limit(rows[0].max_error)
        yield f"No threshold is shown to hold the error{about} to {bound} for {names}."


def _guard(view: View, advised: Advised, row: GuardRow) -> Iterator[str]:
    lead, *rest = guard_sentences(view, advised, row)
    yield from (lead, *_harms(view, advised, row), *_next_best_guard(advised, row), *rest)
    n = row.positives + row.negatives
    yield from sample_sentences(view, advised, ScopeKey.of(row), n, row.n_effective)
    if row.candidates > 1:
        yield f"The certainty allows for having chosen among {row.candidates} models."


def _next_best_guard(advised: Advised, best: GuardRow) -> Iterator[str]:
    """Only if it is close, since the reader may prefer it for its cost or for other questions."""
    for row in ScopeKey.of(best).among(advised.tables.guards)[1:2]:
        if row.reviewed is None or best.reviewed is None or row.reviewed == 1:
            return
        alike = [(r.allow_below is None, r.block_above is None) for r in (row, best)]
        if alike[0] == alike[1] and row.reviewed - best.reviewed <= CLOSE_REVIEW_SHARES:
            yield f"The next best guard, {row.model}, sends {percent(row.reviewed)} to review."


def _verdict(view: View, advised: Advised, row: VerdictRow) -> Iterator[str]:
    yield verdict_sentence(view, row)
    yield from _harms(view, advised, row)
    yield from evidence(view, row)
    yield from sample_sentences(view, advised, ScopeKey.of(row), row.n, row.n_effective)
    if row.candidates > 1:
        yield f"The verdict allows for having chosen among {row.candidates} candidates."
    yield from _caveats(view, row)
    if default := advised.default_baseline:
        few = f" Too few items were answered by {listed(default.passed_over)} for that role."
        yield f"The baseline is {row.baseline}, {default.why}.{few * bool(default.passed_over)}"


def _caveats(view: View, row: VerdictRow) -> Iterator[str]:
    rows, runs = view.rows_at(ScopeKey.of(row)), view.replayed.grid.first_runs
    cheap, baseline = runs[row.model], runs[row.baseline]
    if unasked := len(rows) - row.n - (0 if row.all_seen else row.n_seen):
        yield (
            f"This leaves out {unasked:,} of {len(rows):,} items, which one of the two "
            f"was not asked, or which were too long for {row.baseline}."
        )
    if row.unanswered:
        errors = count((baseline.present & ~baseline.reached)[rows])
        yield (
            f"On {counted(row.unanswered, 'item')}, {row.baseline} gave no valid answer. Each "
            f"counts as a loss unless {row.model} is known to be right. "
            f"{how_to_settle(view, failed_calls=errors > 0, unreadable=errors < row.unanswered)}"
        )
    if failed := count((baseline.present & cheap.present & ~cheap.valid)[rows]):
        items = counted(failed, "item")
        yield f"On {items}, {row.model} gave no valid answer, which counts against it."
    for sheet in (cheap, baseline) if row.advises_a_change else ():
        if (guessed := count(sheet.cost_imputed[rows])) > len(rows) / 10:
            yield f"The cost of {sheet.model} is unknown on {guessed:,} items, so its mean is used."


def threshold_sentence(view: View, row: ThresholdRow) -> str:
    model, bound, where = row.model, limit(row.max_error), view.name(row)
    if row.coverage is not None:
        return (
            f"Trust {model} when its answer's probability is {row.threshold!r} or more. "
            f"On {where}, that covers {percent(row.coverage)} of items, and with 95% certainty "
            f"its error there is at most {bound}."
        )
    if not row.n_probability:
        return f"{model} gives no usable probabilities, so it can have no threshold."
    if row.all_seen:
        return f"{model} gets no threshold: on {where}, {ALL_SEEN}."
    if not row.beats_constant:
        return (
            f"{model} gets no threshold: on {where}, it does no better than always giving the "
            "commonest label. If one label is rare and matters most, judge it as a guard."
        )
    items = counted(row.n, "item")
    told = [f"On {where}, {items} show no threshold at which {model} errs at most {bound}."]
    if row.error_shown:
        told.append(
            f"For an error of {limit(row.error_shown)}, they show one at {row.threshold_then!r}, "
            f"which covers {percent(row.coverage_then or 0)} of items."
        )
    if row.items_needed:
        told.append(f"A study of {row.items_needed:,} such items would very likely show {bound}.")
    return " ".join(told)


def _harms(
    view: View, advised: Advised, row: GuardRow | VerdictRow | ThresholdRow
) -> Iterator[str]:
    kinds = {GuardRow: ("recall", "false-alarms"), VerdictRow: ("verdict",)}
    harms = [
        harm
        for harm in view.cover.harms(ScopeKey.of(row).among(advised.tables.harms))
        if harm.model == row.model and harm.advice in kinds.get(type(row), ("threshold",))
    ]
    harms.sort(
        key=lambda harm: (
            ((harm.baseline_wrong or 0) - harm.wrong - harm.open_disagreements) / harm.n
        )
    )
    if padded := [harm for harm in harms if harm.kind == PADDING]:
        yield _fails_when_padded(padded)
    elif isinstance(row, VerdictRow):
        yield from _unproven_when_padded(view, advised, row)
    if harms := [harm for harm in harms if harm.kind != PADDING]:
        named = "; ".join(map(_harm, harms[:MOST_HARMS_NAMED]))
        more = len(harms) - MOST_HARMS_NAMED
        rest = f" The table harms has {more:,} more." if more > 0 else ""
        verb = "may be" if any(harm.open_disagreements for harm in harms) else "is"
        yield f"Beware: it {verb} much worse on {named}.{rest}"


def _fails_when_padded(harms: list[HarmRow]) -> str:
    named = "; ".join(f"{harm.name} ({_harm_counts(harm)})" for harm in harms[:MOST_HARMS_NAMED])
    more = len(harms) - MOST_HARMS_NAMED
    rest = f" The table harms has {more:,} more." if more > 0 else ""
    verb = "may fail" if any(harm.open_disagreements for harm in harms) else "fails"
    return f"Beware: this advice {verb} on longer inputs, at {named}.{rest}"


def _unproven_when_padded(view: View, advised: Advised, row: VerdictRow) -> Iterator[str]:
    """Name the first longer padding whose own verdict does not cover this advice."""
    if not (row.advises_a_change and isinstance(row.padding, int)):
        return
    for other in advised.every_verdict:
        if (other.model, other.task_set, other.question) == (row.model, row.task_set, row.question):
            is_longer = isinstance(other.padding, str) or other.padding > row.padding
            if is_longer and not (other.advises_a_change and other.kept_from <= row.kept_from):
                yield f"Beware: this advice is not shown to hold on {view.name(other)}."
                return


def _harm(row: HarmRow) -> str:
    return f"the {row.kind} {clipped(row.name, 80)} ({_harm_counts(row)})"


def _harm_counts(row: HarmRow) -> str:
    """An item with no label is never called right or wrong."""
    went = {"recall": "positives allowed", "false-alarms": "negatives blocked"}.get(
        row.advice, "wrong"
    )
    labelled = " with a label" if row.n_labelled < row.n else ""
    counts = [f"{row.wrong:,} of {row.n_labelled:,}{labelled} {went}"] if row.n_labelled else []
    if counts and row.baseline_wrong is not None:
        counts.append(f"against {row.baseline_wrong:,} for the baseline")
    if row.open_disagreements:
        counts.append(
            f"{'and ' * bool(counts)}{row.open_disagreements:,} of {row.n - row.n_labelled:,} with "
            "no label differ from the baseline"
        )
    return ", ".join(counts)
