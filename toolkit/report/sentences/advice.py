"""All the advice in plain sentences. The terminal, Markdown and the site show the same ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from toolkit.advice.caveats import VerdictCaveats, verdict_caveats
from toolkit.advice.recommend import Advised
from toolkit.errors import clipped, counted, listed
from toolkit.report.numbers import limit, percent
from toolkit.report.sentences.finding import Finding, Sentence, Weight, weighted, with_a_lead
from toolkit.report.sentences.guards import guard_opening, guard_sentences
from toolkit.report.sentences.looks import ALL_SEEN, look_sentences
from toolkit.report.sentences.sample import how_to_settle, sample_sentences
from toolkit.report.sentences.verdict import evidence, verdict_opening, what_would_settle
from toolkit.report.view import View
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.harms import PADDING, HarmRow
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import ScopeKey

MAX_HARMS_NAMED = 5
MAX_THRESHOLD_SENTENCES = 6
MAX_LACKING_NAMED_SINGLY = 3
MAX_CLOSE_REVIEW_GAP = 0.02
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

MAIN, SUPPORTING, DETAIL, OFF_PAGE = Weight

AdviceRow = GuardRow | ThresholdRow | VerdictRow


@dataclass
class Passage:
    """One kind of advice: its answer, what else to know, and every model's row."""

    title: Literal["Guard", "Verdict", "Thresholds"]
    opening: list[str]
    """The answer. Where a change is advised, it is what to do and then what that gives."""
    rest: Sequence[Sentence] = ()
    rows: Sequence[AdviceRow] = ()
    """Empty where the sentences say all."""
    possible_columns: str = ""
    headline: Finding | None = None
    """The gain at a glance, which a page puts first, in place of the middle of the opening."""

    @property
    def answer(self) -> list[Finding | Sentence]:
        """What a page opens with, the main sentence first."""
        if self.headline:
            action, *_, promise = self.opening
            return [self.headline, Sentence(f"{action} {promise}", SUPPORTING)]
        return [*with_a_lead(self.opening)]

    @cached_property
    def sentences(self) -> list[str]:
        """Every sentence, with the whole answer as the first."""
        return [" ".join(self.opening), *(sentence.text for sentence in self.rest)]

    @property
    def on_its_page(self) -> list[str]:
        """What "When to trust" says after the answer."""
        return [sentence.text for sentence in self.rest if sentence.weight != OFF_PAGE]

    @property
    def columns(self) -> str:
        """The columns that hold anything."""
        names = self.possible_columns.split()
        return " ".join(n for n in names if any(getattr(row, n.rstrip("?")) for row in self.rows))


def advice_sections(view: View, advised: Advised) -> list[Passage]:
    """Return each kind of advice that applies. The first one opens with the answer."""
    sections = []
    if advised.guard:
        sections.append(_guard(view, advised, advised.guard))
    elif label := advised.settings.positive:
        why = f"no model gives a probability of {label} for each item"
        why = why if advised.thresholds else "it needs labels that were drawn at random"
        sections.append(Passage("Guard", [f"No guard: {why}."]))
    if advised.verdict:
        sections.append(_verdict(view, advised, advised.verdict))
    sections += _thresholds(view, advised, leads=not sections)
    why = "one model alone needs labels"
    if len(view.models) > 1:
        why = "no two models answered the same items"
    return sections or [Passage("Verdict", [f"Nothing is advised, since {why}."])]


def _thresholds(view: View, advised: Advised, *, leads: bool) -> Iterator[Passage]:
    """Yield the passage on thresholds, unless it follows another and has nothing to say."""
    with_probabilities = {row.model for row in advised.tables.thresholds if row.n_probability}
    ranked = [row for row in advised.thresholds if leads or row.model in with_probabilities]
    if not ranked:
        return
    ranked.sort(key=lambda row: (row.error_shown or 1, -(row.coverage_then or 0)))
    ranked.sort(key=lambda row: (-(row.coverage or 0) * row.n, not row.n_probability))
    best_by_question: dict[str | None, ThresholdRow] = {}
    for row in ranked:
        best_by_question.setdefault(row.question, row)
    best = list(best_by_question.values())
    lacking = [row for row in ranked if row.coverage is None and row not in best]
    lacking = lacking if len(lacking) > MAX_LACKING_NAMED_SINGLY else []
    others = [row for row in ranked if row not in best and row not in lacking]
    named = [*best, *others][:MAX_THRESHOLD_SENTENCES]
    opening, *texts = (
        " ".join([threshold_sentence(view, row), *_harms(view, advised, row)]) for row in named
    )
    rest = weighted(texts, DETAIL) + weighted(
        _no_thresholds(view, ranked if lacking else []), OFF_PAGE
    )
    if (first := named[0]).candidates > 1 and first.coverage:
        allowing = f"The certainty allows for choosing among {first.candidates} models."
        rest.append(Sentence(allowing, OFF_PAGE))
    if leads:
        rest += weighted(look_sentences(view.study, first), DETAIL)
        rest += weighted(sample_sentences(view, advised, first, first.n, first.n_effective), DETAIL)
    rows = [row for row in advised.tables.thresholds if row.model in with_probabilities]
    rows = rows if len(rows) > len(named) else []
    yield Passage("Thresholds", [opening], rest, rows, THRESHOLD_COLUMNS)


def _no_thresholds(view: View, rows: list[ThresholdRow]) -> Iterator[str]:
    """Count the models that have no threshold. Their reasons are alike, and left to the table."""
    rows = [row for row in rows if row.coverage is None]
    for question in dict.fromkeys(row.question for row in rows):
        models = {row.model for row in rows if row.question == question}
        names = view.models.named([model for model in view.models if model in models])
        about = f" on the {question} question" if question else ""
        bound = limit(rows[0].max_error)
        yield f"No threshold is shown to hold the error{about} to {bound} for {names}."


def _guard(view: View, advised: Advised, row: GuardRow) -> Passage:
    n = row.positives + row.negatives
    rest = [
        *weighted([*_harms(view, advised, row), *_next_best_guard(advised, row)], SUPPORTING),
        *guard_sentences(view, advised, row),
        *weighted(sample_sentences(view, advised, row, n, row.n_effective), DETAIL),
    ]
    if row.candidates > 1:
        allowing = f"The certainty allows for having chosen among {row.candidates} models."
        rest.append(Sentence(allowing, OFF_PAGE))
    rows = advised.tables.guards if len(advised.tables.guards) > 1 else []
    return Passage("Guard", guard_opening(view, row), rest, rows, GUARD_COLUMNS)


def _next_best_guard(advised: Advised, best: GuardRow) -> Iterator[str]:
    """Name the second guard if it is close, since the reader may prefer it for its cost."""
    for row in ScopeKey.of(best).among(advised.tables.guards)[1:2]:
        if row.reviewed is None or best.reviewed is None or row.reviewed == 1:
            return
        alike = [(r.allow_below is None, r.block_above is None) for r in (row, best)]
        if alike[0] == alike[1] and row.reviewed - best.reviewed <= MAX_CLOSE_REVIEW_GAP:
            yield f"The next best guard, {row.model}, sends {percent(row.reviewed)} to review."


def _verdict(view: View, advised: Advised, row: VerdictRow) -> Passage:
    caveats = verdict_caveats(advised, row, view.outline.rows_at(ScopeKey.of(row)))
    rest = [
        *weighted(_harms(view, advised, row), SUPPORTING),
        *weighted(evidence(view, row, caveats), DETAIL),
        *what_would_settle(row),
        *weighted(sample_sentences(view, advised, row, row.n, row.n_effective), DETAIL),
    ]
    if row.candidates > 1:
        allowing = f"The verdict allows for having chosen among {row.candidates} candidates."
        rest.append(Sentence(allowing, OFF_PAGE))
    rest += weighted(_caveats(view, row, caveats), DETAIL)
    if default := advised.default_baseline:
        why = f"The baseline is {row.baseline}, {default.why}."
        if default.passed_over:
            why += f" Too few items were answered by {listed(default.passed_over)} for that role."
        rest.append(Sentence(why, DETAIL))
    rows = advised.tables.verdicts if len(advised.tables.verdicts) > 1 else []
    headline = Finding("cascade", MAIN, row) if row.verdict == "cascade" else None
    return Passage("Verdict", verdict_opening(view, row), rest, rows, VERDICT_COLUMNS, headline)


def _caveats(view: View, row: VerdictRow, caveats: VerdictCaveats) -> Iterator[str]:
    if caveats.left_out:
        yield (
            f"This leaves out {caveats.left_out:,} of {view.outline.size(ScopeKey.of(row)):,} "
            f"items, which one of the two was not asked, or which were too long for {row.baseline}."
        )
    if row.unanswered:
        errors = caveats.baseline_failed_calls
        fix = how_to_settle(
            view, row.baseline, failed_calls=errors > 0, unreadable=errors < row.unanswered
        )
        yield (
            f"On {counted(row.unanswered, 'item')}, {row.baseline} gave no valid answer. Each "
            f"counts as a loss unless {row.model} is known to be right. {fix}"
        )
    if caveats.model_failures:
        items = counted(caveats.model_failures, "item")
        yield f"On {items}, {row.model} gave no valid answer, which counts against it."
    for model, n in caveats.imputed_costs.items() if row.advises_a_change else ():
        yield f"The cost of {model} is unknown on {n:,} items, so its mean is used."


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
    sentences = [f"On {where}, {items} show no threshold at which {model} errs at most {bound}."]
    if row.error_shown:
        sentences.append(
            f"For an error of {limit(row.error_shown)}, they show one at {row.threshold_then!r}, "
            f"which covers {percent(row.coverage_then or 0)} of items."
        )
    if row.items_needed:
        sentences.append(
            f"A study of {row.items_needed:,} such items would very likely show {bound}."
        )
    return " ".join(sentences)


def _harms(
    view: View, advised: Advised, row: GuardRow | VerdictRow | ThresholdRow
) -> Iterator[str]:
    """Warn of the paddings, slices and labels on which some advice is much worse."""
    kinds = {GuardRow: ("recall", "false-alarms"), VerdictRow: ("verdict",)}
    harms = [
        harm
        for harm in view.privacy.harms(ScopeKey.of(row).among(advised.tables.harms))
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
        named = "; ".join(map(_harm, harms[:MAX_HARMS_NAMED]))
        more = len(harms) - MAX_HARMS_NAMED
        rest = f" The table harms has {more:,} more." if more > 0 else ""
        verb = "may do" if any(harm.open_disagreements for harm in harms) else "did"
        yield f"Beware: it {verb} much worse on {named}.{rest}"


def _fails_when_padded(harms: list[HarmRow]) -> str:
    named = "; ".join(f"{harm.name} ({_harm_counts(harm)})" for harm in harms[:MAX_HARMS_NAMED])
    more = len(harms) - MAX_HARMS_NAMED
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
    """Return a harm's counts. An item with no label is never called right or wrong."""
    outcome = {"recall": "positives allowed", "false-alarms": "negatives blocked"}.get(
        row.advice, "wrong"
    )
    labelled = " with a label" if row.n_labelled < row.n else ""
    counts = [f"{row.wrong:,} of {row.n_labelled:,}{labelled} {outcome}"] if row.n_labelled else []
    if counts and row.baseline_wrong is not None:
        counts.append(f"against {row.baseline_wrong:,} for the baseline")
    if row.open_disagreements:
        counts.append(
            f"{'and ' * bool(counts)}{row.open_disagreements:,} of {row.n - row.n_labelled:,} with "
            "no label differ from the baseline"
        )
    return ", ".join(counts)
