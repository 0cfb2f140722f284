"""Outcomes as arrays over one list of questions, which is what every table reads."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from toolkit.outcomes.outcome import Outcome, Run
from toolkit.protocols.reading import Answer
from toolkit.stats.summaries import Counts, Flags, Floats, count, mean
from toolkit.study.distinct import cluster_numbers, distinct_items
from toolkit.study.item import Item, Key, Question
from toolkit.study.schema import Study
from toolkit.study.tuning import Seen


def known_mean(values: Floats) -> float | None:
    """The mean, or None if any value is unknown."""
    return None if np.isnan(values).any() else mean(values)


def per_1k(costs_usd: Floats) -> float | None:
    each = known_mean(costs_usd)
    return None if each is None else each * 1000


WHOLE = -1
_BETWEEN = " \N{MIDDLE DOT} "


class Entry(NamedTuple):
    """One row of the grid: one question of one item or, where it has several, all of them."""

    key: Key
    item: Item
    place: int
    """Of the question, among the item's; or WHOLE."""
    question: Question

    @property
    def name(self) -> str | None:
        """The `question` of its rows, which is None for a whole item."""
        return None if self.place == WHOLE or len(self.item.questions) == 1 else self.question.name

    @property
    def chance(self) -> float:
        questions = self.item.questions if self.place == WHOLE else (self.question,)
        return 1 / math.prod(len(question.options) for question in questions)

    def answer_in(self, outcome: Outcome) -> Answer:
        if self.place != WHOLE:
            return outcome.answers[self.place]
        if flawed := next((one for one in outcome.answers if not one.choice), None):
            return flawed
        return Answer("valid", _BETWEEN.join(one.choice or "" for one in outcome.answers))

    def first_right_in(self, outcome: Outcome) -> bool | None:
        if self.place != WHOLE:
            return outcome.first_right[self.place]
        return None if None in outcome.first_right else all(outcome.first_right)


def _entries(key: Key, item: Item) -> list[Entry]:
    if len(item.questions) == 1:
        return [Entry(key, item, 0, item.questions[0])]
    entries = [Entry(key, item, *pair) for pair in enumerate(item.questions)]

    def joined(golds: list[str | None]) -> str | None:
        return None if None in golds else _BETWEEN.join(map(str, golds))

    together = Question(
        name=_BETWEEN.join(question.name for question in item.questions),
        text="",
        options={},
        gold=joined([question.gold for question in item.questions]),
        picked_gold=joined([question.any_gold for question in item.questions]),
    )
    return [Entry(key, item, WHOLE, together), *entries]


class Sheet:
    """One run's answers at rotation 0, in the order of the grid's entries. NaN means unknown."""

    def __init__(self, run: Run, entries: Sequence[Entry], study: Study) -> None:
        self.run = run
        self.model = run.model
        outcomes = [run.outcomes.get(entry.key) for entry in entries]
        pairs = list(zip(outcomes, entries))
        self.answers: list[Answer | None] = [e.answer_in(o) if o else None for o, e in pairs]
        self.choices = [answer.choice if answer else None for answer in self.answers]
        self.status = np.array([a.status if a else "" for a in self.answers], dtype=object)
        self.present: Flags = self.status != ""
        self.valid: Flags = self.status == "valid"
        right = _floats([e.question.is_right(choice) for e, choice in zip(entries, self.choices)])
        self.correct: Flags = right == 1
        self.reached: Flags = self.present & (self.status != "provider_error")
        """Those that say something of the model, and not just of its provider."""
        self.counted: Flags = self.present.copy()
        """Those that the study does not leave out, whether or not their gold is known."""
        for status in study.scoring.left_out:
            self.counted &= self.status != status
        self.scored: Flags = self.counted & ~np.isnan(right)
        self.first_right = _floats([e.first_right_in(o) if o else None for o, e in pairs])
        self.confidence = _floats([a.confidence if a else None for a in self.answers])
        self.least_confidence = self.confidence.copy()
        """The same, but an item of several questions has that of its least sure answer."""
        for row in (row for row, entry in enumerate(entries) if entry.place == WHOLE):
            own = slice(row + 1, row + 1 + len(entries[row].item.questions))
            self.least_confidence[row] = self.confidence[own].min()
        self.has_probability: Flags = self.scored & ~np.isnan(self.confidence)
        self.has_vector: Flags = np.array([bool(a and a.probabilities) for a in self.answers], bool)
        """An import may give a confidence without one."""

        self.attempts = _floats([o.attempts if o else None for o in outcomes])
        self.input_tokens = _floats([o.input_tokens if o else None for o in outcomes])
        self.cost_usd = _floats([o.cost_usd if o else None for o in outcomes])
        self.cost_all_usd = _floats([o.cost_all_usd if o else None for o in outcomes])
        self.unpriced = _floats([o.unpriced_attempts if o else None for o in outcomes])
        self.latency_s = _floats([o.latency_s if o else None for o in outcomes])
        self.latency_all_s = _floats([o.latency_all_s if o else None for o in outcomes])
        self.cost_imputed = np.zeros(len(entries), bool)
        self.latency_imputed = np.zeros(len(entries), bool)
        self._call_latencies_s = {
            row: o.call_latencies_s for row, o in enumerate(outcomes) if o and o.call_latencies_s
        }

    def per_call(self, latencies: Floats, rows: Counts) -> Floats:
        """Return `latencies` at `rows`, with captured repeats' own in the place of their mean."""
        values, order = latencies[rows], np.argsort(rows, kind="stable")
        ordered = rows[order]
        for row, own in self._call_latencies_s.items():
            places = order[slice(*np.searchsorted(ordered, [row, row + 1]))]
            # A sample may count the item less often, so its calls are taken at even steps.
            steps = (np.arange(len(places)) + 0.5) * len(own) / max(len(places), 1)
            values[places] = np.take(own, steps.astype(np.int64))
        return values

    @cached_property
    def billed_usd(self) -> Floats:
        """The cost of all attempts, or of the final one where an import gives no more."""
        return np.where(np.isnan(self.cost_all_usd), self.cost_usd, self.cost_all_usd)

    @cached_property
    def waited_s(self) -> Floats:
        """The same, for their durations."""
        return np.where(np.isnan(self.latency_all_s), self.latency_s, self.latency_all_s)

    def probability_of(self, label: str, rows: Counts) -> Floats:
        answers = (self.answers[row] for row in rows.tolist())
        return _floats([(a.probabilities or {}).get(label) if a else None for a in answers])

    def calibrated(self, rows: Counts) -> tuple[Flags, Floats]:
        """Rightness and confidence of those of `rows` that have a usable probability."""
        rows = rows[self.has_probability[rows]]
        return self.correct[rows], self.confidence[rows]


def _floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, dtype=np.float64)


@dataclass
class Grid:
    study: Study
    items: list[Item]
    """Sorted by id, so the order of a task file's rows can't move a bootstrap."""
    entries: list[Entry]
    sheets: list[Sheet]
    joins_copies: bool = True
    """Whether copies are one cluster. See `has_few_copies` for when they are not."""
    looks: Mapping[str, list[int]] = field(default_factory=dict)
    seen: Sequence[Seen] = ()
    """Both as the manifest gives them."""

    @cached_property
    def rows_of_seen(self) -> list[Flags]:
        """For each of `seen`, the rows of its items."""
        names = ({(seen.task_set, one) for one in seen.ids} for seen in self.seen)
        return [np.array([entry.key[:2] in own for entry in self.entries], bool) for own in names]

    @cached_property
    def first_runs(self) -> dict[str, Sheet]:
        first: dict[str, Sheet] = {}
        for sheet in self.sheets:
            first.setdefault(sheet.model, sheet)
        return first

    @cached_property
    def labelled(self) -> Flags:
        """The rows that accuracy may rest on."""
        return np.array([entry.question.gold is not None for entry in self.entries], bool)

    @cached_property
    def task_set_codes(self) -> Counts:
        """Which task set each row is in, by its place in the study."""
        places = {task.name: place for place, task in enumerate(self.study.tasks)}
        return np.array([places[entry.key.task_set] for entry in self.entries], np.int64)

    @cached_property
    def label_codes(self) -> "LabelCodes":
        return LabelCodes(self)

    @cached_property
    def units(self) -> Counts:
        """Which item each row is. Task sets may hold the very same items, padded or asked anew."""
        return self._by_row(distinct_items(self.items, self.study))

    @cached_property
    def clusters(self) -> Counts:
        """Which cluster each row is in."""
        if not self.joins_copies:
            return self.units
        return self._by_row(cluster_numbers(self.items, self.units[self._first_rows].tolist()))

    def _by_row(self, of_items: list[int]) -> Counts:
        sizes = np.diff(self._first_rows, append=len(self.entries))
        return np.repeat(np.array(of_items, np.int64), sizes)

    @cached_property
    def _first_rows(self) -> Counts:
        """The first row of each item."""
        several = (len(item.questions) for item in self.items)
        return np.cumsum([0, *(n + 1 if n > 1 else 1 for n in several)])[:-1]

    @cached_property
    def cluster_sizes(self) -> Counts:
        """How many distinct items each row's cluster holds."""
        first = np.unique(self.units, return_index=True)[1]
        return np.bincount(self.clusters[first])[self.clusters]

    @property
    def has_few_copies(self) -> bool:
        """Whether the clusters are too small to take a 95% interval's coverage below 94%.

        Rules 1 and 2 knew no clusters. What they sealed is corrected only where this is false.
        """
        rows = (rows for levels in self.levels.values() for rows in levels.values())
        return all(self.cluster_sizes[some].mean() <= 1.08 for some in rows)

    @cached_property
    def counts(self) -> Counts:
        """How many times each row counts."""
        return np.array([entry.item.count for entry in self.entries], np.int64)

    @cached_property
    def independent_counts(self) -> Counts:
        """The same, but 1 for an item in a cluster, since all its occurrences belong to that."""
        alone = np.array([entry.item.cluster is None for entry in self.entries], bool)
        return np.where(alone & (self.cluster_sizes == 1), self.counts, 1)

    @cached_property
    def unlabelled_share(self) -> Floats:
        """For each row, the share of its task set's items that lack a label for its question."""
        shares = np.zeros(len(self.entries))
        for by_question in self.parts.values():
            for rows in (rows for levels in by_question.values() for rows in levels.values()):
                shares[rows] = 1 - count(self.labelled[rows]) / len(rows)
        return shares

    def occurrences(self, rows: Counts) -> Counts:
        """Repeat each of `rows` as often as its item counts."""
        return np.repeat(rows, self.counts[rows])

    @cached_property
    def parts(self) -> dict[str, dict[str | None, dict[int, Counts]]]:
        """The rows of each task set by question, whole items first, and by padding."""
        found: dict[str, dict[str | None, dict[int, list[int]]]] = {
            t.name: {} for t in self.study.tasks
        }
        for row, entry in enumerate(self.entries):
            by_level = found[entry.key.task_set].setdefault(entry.name, {})
            by_level.setdefault(entry.key.padding, []).append(row)
        return {
            task_set: {
                name: {level: np.array(rows[level], np.int64) for level in sorted(rows)}
                for name, rows in questions.items()
            }
            for task_set, questions in found.items()
        }

    @cached_property
    def levels(self) -> dict[str, dict[int, Counts]]:
        """The rows of each task set's whole items at each padding, shortest first."""
        return {task_set: questions[None] for task_set, questions in self.parts.items()}

    @property
    def size(self) -> int:
        """How many answers it has room for."""
        return len(self.entries) * len(self.sheets)

    @property
    def runs(self) -> list[Run]:
        return [sheet.run for sheet in self.sheets]

    def sheets_of(self, model: str) -> list[Sheet]:
        return [sheet for sheet in self.sheets if sheet.model == model]

    def at(self, rows: Counts) -> list[Entry]:
        return [self.entries[row] for row in rows.tolist()]


NO_LABEL = -1


class LabelCodes:
    """Labels as numbers, to compare whole sheets at once. A failure has NO_LABEL."""

    def __init__(self, grid: Grid) -> None:
        numbers: dict[str | None, int] = {None: NO_LABEL}

        def coded(labels: Iterable[str | None]) -> Counts:
            return np.array([numbers.setdefault(x, len(numbers)) for x in labels], np.int64)

        self.golds = coded(entry.question.any_gold for entry in grid.entries)
        """Picked ones too."""
        self.choices = {model: coded(sheet.choices) for model, sheet in grid.first_runs.items()}
        self.labels = {number: label for label, number in numbers.items()}


def build_grid(study: Study, items: Iterable[Item], runs: Sequence[Run]) -> Grid:
    keyed = sorted(((item.key, item) for item in items), key=itemgetter(0))
    ordered = [item for _, item in keyed]
    entries = [entry for key, item in keyed for entry in _entries(key, item)]
    grid = Grid(study, ordered, entries, [Sheet(run, entries, study) for run in runs])
    for model in grid.first_runs:
        for levels in (levels for by_name in grid.parts.values() for levels in by_name.values()):
            _impute(grid.sheets_of(model), np.concatenate(list(levels.values())))
    return grid


def _impute(sheets: list[Sheet], rows: Counts) -> None:
    """A missing cost or duration takes the mean of the model's observed ones in the task set."""

    def observed_mean(columns: Iterable[Floats]) -> float | None:
        values = np.concatenate([column[rows] for column in columns])
        return mean(values[~np.isnan(values)])

    cost = observed_mean(sheet.cost_usd for sheet in sheets)
    latency = observed_mean(sheet.latency_s for sheet in sheets)
    for sheet in sheets:
        asked = rows[sheet.present[rows]]
        if latency is not None:
            missing = asked[np.isnan(sheet.latency_s[asked])]
            sheet.latency_s[missing], sheet.latency_imputed[missing] = latency, True
        if sheet.run.traffic:  # Its attempts were all timed, so only a stall leaves a gap.
            stalled = asked[np.isnan(sheet.latency_all_s[asked])]
            sheet.latency_all_s[stalled] = sheet.latency_s[stalled]
        if cost is not None:
            missing = asked[np.isnan(sheet.cost_usd[asked])]
            sheet.cost_usd[missing], sheet.cost_imputed[missing] = cost, True
        lacking = asked[sheet.unpriced[asked] > 0]
        known = np.nan_to_num(sheet.cost_all_usd[lacking])
        assumed = np.nan if cost is None else sheet.unpriced[lacking] * cost
        sheet.cost_all_usd[lacking] = known + assumed
