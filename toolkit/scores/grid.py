"""The grid: every run's answers as arrays over one list of questions. All tables read it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from toolkit.protocols.reading import Answer
from toolkit.scores.outcome import Outcome, Run
from toolkit.stats.summaries import Counts, Flags, Floats, count, mean
from toolkit.study.distinct import cluster_numbers, distinct_items
from toolkit.study.item import Item, Key, Question
from toolkit.study.schema import Study
from toolkit.study.tuning import ItemName, Seen, held_out_items


def known_mean(values: Floats) -> float | None:
    """Return the mean, or None if any value is unknown."""
    return None if np.isnan(values).any() else mean(values)


def per_1k(costs_usd: Floats) -> float | None:
    """Return the mean cost of 1,000 items, or None if any cost is unknown."""
    each = known_mean(costs_usd)
    return None if each is None else each * 1000


WHOLE = -1
"""The `question_index` of an entry that stands for all of an item's questions together."""
MAX_HARMLESS_CLUSTER_SIZE = 1.08
_SEPARATOR = " \N{MIDDLE DOT} "


class Entry(NamedTuple):
    """One row of the grid: one question of an item, or all of its several questions together."""

    key: Key
    item: Item
    question_index: int
    """The question's index in the item, or WHOLE."""
    question: Question

    @property
    def name(self) -> str | None:
        """The value of the tables' `question` column, which is None for a whole item."""
        return (
            None
            if self.question_index == WHOLE or len(self.item.questions) == 1
            else self.question.name
        )

    @property
    def chance(self) -> float:
        """The probability that a guess at random is right."""
        questions = self.item.questions if self.question_index == WHOLE else (self.question,)
        return 1 / math.prod(len(question.options) for question in questions)

    def question_rows(self, row: int) -> range:
        """Return the rows of the single questions that this entry, which is at `row`, covers."""
        if self.question_index != WHOLE:
            return range(row, row + 1)
        return range(row + 1, row + 1 + len(self.item.questions))

    def answer_in(self, outcome: Outcome) -> Answer:
        """Return this entry's answer. A whole item's is its first failure, or its choices."""
        if self.question_index != WHOLE:
            return outcome.answers[self.question_index]
        if failed := next((answer for answer in outcome.answers if not answer.choice), None):
            return failed
        return Answer("valid", _SEPARATOR.join(answer.choice or "" for answer in outcome.answers))

    def first_right_in(self, outcome: Outcome) -> bool | None:
        """Return whether the first attempt got this entry right, or None if that is unknown."""
        if self.question_index != WHOLE:
            return outcome.first_right[self.question_index]
        return None if None in outcome.first_right else all(outcome.first_right)


def _entries(key: Key, item: Item) -> list[Entry]:
    """Return an item's entries. With several questions, one for the whole item comes first."""
    if len(item.questions) == 1:
        return [Entry(key, item, 0, item.questions[0])]
    entries = [Entry(key, item, *pair) for pair in enumerate(item.questions)]

    def joined(golds: list[str | None]) -> str | None:
        return None if None in golds else _SEPARATOR.join(map(str, golds))

    together = Question(
        name=_SEPARATOR.join(question.name for question in item.questions),
        text="",
        options={},
        gold=joined([question.gold for question in item.questions]),
        picked_gold=joined([question.any_gold for question in item.questions]),
    )
    return [Entry(key, item, WHOLE, together), *entries]


class RunAnswers:
    """One run's answers at rotation 0, in the order of the grid's entries. NaN means unknown."""

    def __init__(self, run: Run, entries: Sequence[Entry], study: Study) -> None:
        self.run = run
        self.model = run.model
        outcomes = [run.outcomes.get(entry.key) for entry in entries]
        pairs = list(zip(outcomes, entries))
        self.by_row: list[Answer | None] = [e.answer_in(o) if o else None for o, e in pairs]
        self.choices = [answer.choice if answer else None for answer in self.by_row]
        self.status = np.array([a.status if a else "" for a in self.by_row], dtype=object)
        self.present: Flags = self.status != ""
        """The rows that have an outcome."""
        self.valid: Flags = self.status == "valid"
        right = _floats([e.question.is_right(choice) for e, choice in zip(entries, self.choices)])
        self.correct: Flags = right == 1
        self.reached: Flags = self.present & (self.status != "provider_error")
        """The rows whose request reached the model, and so did not end in a provider error."""
        self.counted: Flags = self.present.copy()
        """The rows whose status the study does not leave out, with or without a gold."""
        for status in study.scoring.left_out:
            self.counted &= self.status != status
        self.scored: Flags = self.counted & ~np.isnan(right)
        """The counted rows that have a gold. Accuracy is computed on these."""
        self.first_right = _floats([e.first_right_in(o) if o else None for o, e in pairs])
        self.confidence = _floats([a.confidence if a else None for a in self.by_row])
        self.min_question_confidence = self.confidence.copy()
        """As `confidence`, but a whole item has the lowest confidence among its questions."""
        for row in (row for row, entry in enumerate(entries) if entry.question_index == WHOLE):
            questions = entries[row].question_rows(row)
            self.min_question_confidence[row] = self.confidence[
                questions.start : questions.stop
            ].min()
        self.has_probability: Flags = self.scored & ~np.isnan(self.confidence)
        self.has_vector: Flags = np.array([bool(a and a.probabilities) for a in self.by_row], bool)
        """The rows with a probability for each option. An import may give only a confidence."""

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
        """Return `latencies` at `rows`, with each captured call's instead of their mean."""
        values, order = latencies[rows], np.argsort(rows, kind="stable")
        ordered = rows[order]
        for row, calls_s in self._call_latencies_s.items():
            indexes = order[slice(*np.searchsorted(ordered, [row, row + 1]))]
            # A sample may count the item less often, so its calls are taken at even steps.
            steps = (np.arange(len(indexes)) + 0.5) * len(calls_s) / max(len(indexes), 1)
            values[indexes] = np.take(calls_s, steps.astype(np.int64))
        return values

    @cached_property
    def billed_usd(self) -> Floats:
        """The cost of all attempts, or of the final one where an import gives no more."""
        return np.where(np.isnan(self.cost_all_usd), self.cost_usd, self.cost_all_usd)

    @cached_property
    def waited_s(self) -> Floats:
        """The duration of all attempts, or of the final one where an import gives no more."""
        return np.where(np.isnan(self.latency_all_s), self.latency_s, self.latency_all_s)

    def probability_of(self, label: str, rows: Counts) -> Floats:
        """Return the probability given to `label` at each of `rows`, or NaN."""
        answers = (self.by_row[row] for row in rows.tolist())
        return _floats([(a.probabilities or {}).get(label) if a else None for a in answers])

    def correct_and_confidence(self, rows: Counts) -> tuple[Flags, Floats]:
        """Return correctness and confidence for those of `rows` that have a usable probability."""
        rows = rows[self.has_probability[rows]]
        return self.correct[rows], self.confidence[rows]


def _floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, dtype=np.float64)


@dataclass
class Grid:
    """A study's entries, and each run's answers to them. A "row" is an index into `entries`."""

    study: Study
    items: list[Item]
    """The items, sorted by key so that the order of a task file can't change a bootstrap."""
    entries: list[Entry]
    run_answers: list[RunAnswers]
    joins_copies: bool = True
    """Whether copies of an item form one cluster. See `has_few_copies` for when they do not."""
    looks: Mapping[str, list[int]] = field(default_factory=dict)
    """For each model, the versions in which it was judged."""
    seen: Sequence[Seen] = ()
    """The items that a wording may have been fitted to."""

    @cached_property
    def rows_of_seen(self) -> list[Flags]:
        """For each entry of `seen`, which rows hold its items."""
        seen_items = ({(seen.task_set, item_id) for item_id in seen.ids} for seen in self.seen)
        return [
            np.array([entry.key[:2] in items for entry in self.entries], bool)
            for items in seen_items
        ]

    @cached_property
    def held_out(self) -> set[ItemName]:
        """The items that are not for tuning, in the task sets that have `tuning`."""
        return held_out_items(self.items, self.study)

    @cached_property
    def first_runs(self) -> dict[str, RunAnswers]:
        """The answers of each model's first run, by the model's name."""
        first: dict[str, RunAnswers] = {}
        for answers in self.run_answers:
            first.setdefault(answers.model, answers)
        return first

    @cached_property
    def labelled(self) -> Flags:
        """Which rows have a gold that accuracy may be computed on."""
        return np.array([entry.question.gold is not None for entry in self.entries], bool)

    @cached_property
    def task_set_codes(self) -> Counts:
        """For each row, the index of its task set in the study."""
        indexes = {task.name: index for index, task in enumerate(self.study.tasks)}
        return np.array([indexes[entry.key.task_set] for entry in self.entries], np.int64)

    @cached_property
    def label_codes(self) -> "LabelCodes":
        return LabelCodes(self)

    @cached_property
    def units(self) -> Counts:
        """For each row, a number for its item, which is the same at any padding or task set."""
        return self._for_each_row(distinct_items(self.items, self.study))

    @cached_property
    def clusters(self) -> Counts:
        """For each row, the number of its cluster."""
        if not self.joins_copies:
            return self.units
        return self._for_each_row(
            cluster_numbers(self.items, self.units[self._first_rows].tolist())
        )

    def _for_each_row(self, item_values: list[int]) -> Counts:
        """Repeat each item's value for each of its rows."""
        sizes = np.diff(self._first_rows, append=len(self.entries))
        return np.repeat(np.array(item_values, np.int64), sizes)

    @cached_property
    def _first_rows(self) -> Counts:
        """The first row of each item."""
        n_questions = (len(item.questions) for item in self.items)
        return np.cumsum([0, *(n + 1 if n > 1 else 1 for n in n_questions)])[:-1]

    @cached_property
    def cluster_sizes(self) -> Counts:
        """How many distinct items each row's cluster holds."""
        first = np.unique(self.units, return_index=True)[1]
        return np.bincount(self.clusters[first])[self.clusters]

    @property
    def has_few_copies(self) -> bool:
        """Whether the clusters are too small to take a 95% interval's coverage below 94%.

        A recording that was sealed without clusters is corrected only if this is false.
        """
        return all(
            self.cluster_sizes[rows].mean() <= MAX_HARMLESS_CLUSTER_SIZE
            for levels in self.levels.values()
            for rows in levels.values()
        )

    @cached_property
    def counts(self) -> Counts:
        """How many times each row counts."""
        return np.array([entry.item.count for entry in self.entries], np.int64)

    @cached_property
    def independent_draws(self) -> Counts:
        """How many independent draws each row is worth: its count, or 1 if it is in a cluster."""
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
        """The number of entries times the number of runs."""
        return len(self.entries) * len(self.run_answers)

    @property
    def runs(self) -> list[Run]:
        return [answers.run for answers in self.run_answers]

    def answers_of_model(self, model: str) -> list[RunAnswers]:
        return [answers for answers in self.run_answers if answers.model == model]

    def at(self, rows: Counts) -> list[Entry]:
        """Return the entries at `rows`."""
        return [self.entries[row] for row in rows.tolist()]


NO_LABEL = -1


class LabelCodes:
    """Golds and choices as numbers, so that whole runs compare at once. NO_LABEL means none."""

    def __init__(self, grid: Grid) -> None:
        numbers: dict[str | None, int] = {None: NO_LABEL}

        def coded(labels: Iterable[str | None]) -> Counts:
            return np.array([numbers.setdefault(x, len(numbers)) for x in labels], np.int64)

        self.golds = coded(entry.question.any_gold for entry in grid.entries)
        """Each row's gold, including those that were labelled because models disagreed."""
        self.choices = {model: coded(answers.choices) for model, answers in grid.first_runs.items()}
        self.labels = {number: label for label, number in numbers.items()}


def build_grid(study: Study, items: Iterable[Item], runs: Sequence[Run]) -> Grid:
    """Arrange the runs' outcomes in a grid, and impute missing costs and latencies."""
    keyed = sorted(((item.key, item) for item in items), key=itemgetter(0))
    ordered = [item for _, item in keyed]
    entries = [entry for key, item in keyed for entry in _entries(key, item)]
    grid = Grid(study, ordered, entries, [RunAnswers(run, entries, study) for run in runs])
    for model in grid.first_runs:
        for levels in (levels for by_name in grid.parts.values() for levels in by_name.values()):
            _impute(grid.answers_of_model(model), np.concatenate(list(levels.values())))
    return grid


def _impute(runs: list[RunAnswers], rows: Counts) -> None:
    """Fill each missing cost or latency at `rows` with the mean of the model's observed ones."""

    def observed_mean(columns: Iterable[Floats]) -> float | None:
        values = np.concatenate([column[rows] for column in columns])
        return mean(values[~np.isnan(values)])

    cost = observed_mean(answers.cost_usd for answers in runs)
    latency = observed_mean(answers.latency_s for answers in runs)
    for answers in runs:
        asked = rows[answers.present[rows]]
        if latency is not None:
            missing = asked[np.isnan(answers.latency_s[asked])]
            answers.latency_s[missing], answers.latency_imputed[missing] = latency, True
        if answers.run.traffic:  # Its attempts were all timed, so only a stall leaves a gap.
            stalled = asked[np.isnan(answers.latency_all_s[asked])]
            answers.latency_all_s[stalled] = answers.latency_s[stalled]
        if cost is not None:
            missing = asked[np.isnan(answers.cost_usd[asked])]
            answers.cost_usd[missing], answers.cost_imputed[missing] = cost, True
        lacking = asked[answers.unpriced[asked] > 0]
        known = np.nan_to_num(answers.cost_all_usd[lacking])
        assumed = np.nan if cost is None else answers.unpriced[lacking] * cost
        answers.cost_all_usd[lacking] = known + assumed
