"""What a study found, by topic. Any claim of a difference rests on `p_holm`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from toolkit.advice.recommend import Advised
from toolkit.report.roster import MOST_NAMED
from toolkit.report.sentences.advice import advice_sections
from toolkit.report.sentences.finding import Finding, Weight, quoted
from toolkit.report.sentences.judges import pair_findings, rate_findings, trust_findings
from toolkit.report.sentences.levels import against_the_others, level_findings
from toolkit.report.sentences.rot import rot_findings
from toolkit.report.sentences.steadiness import is_steady, reach, uncorrected, within
from toolkit.report.sentences.wordings import wording_findings
from toolkit.report.view import View
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.measures.standings import StandingRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import ScopeKey
from toolkit.study.schema import Recommend

MOST_QUESTIONS = 6
MOST_GROUPS = 3
MAIN, SUPPORTING, DETAIL = Weight

Subject = Literal["Judge", "Verdict", "Guard", "Models"]


class Topic(NamedTuple):
    subject: Subject
    place: ScopeKey
    findings: list[Finding]

    def weighing(self, weight: Weight) -> list[str]:
        return [one.text for one in self.findings if one.weight == weight]


def findings(view: View) -> list[str]:
    """Return those of the scope that leads, the main one first."""
    if not view.replayed.complete or not view.featured:
        return []
    topics = [*opening_topics(view), *topics_at(view, ordered_places(view)[0])]
    opening = [text for topic in opening_topics(view) for text in topic.weighing(MAIN)]
    told = [text for weight in Weight for topic in topics for text in topic.weighing(weight)]
    return list(dict.fromkeys([*opening, *rot_findings(view), *told]))


def ordered_places(view: View) -> list[ScopeKey]:
    """Return every scope, with the one that `[recommend]` asks about first."""
    if not (_sets_out_to_decide(view) and view.replayed.complete and view.advised.scope_key):
        return view.places
    asked = view.advised.scope_key.whole if view.advised.guard else view.advised.scope_key
    return sorted(view.places, key=lambda place: place != asked)


def opening_topics(view: View) -> list[Topic]:
    """Return what goes above the findings on padding."""
    if not (view.tables.rot and view.replayed.complete):
        return []
    place = view.advised.scope_key
    advice = _advice(view, place) if place and _sets_out_to_decide(view) else []
    return [*_judge(view, view.featured[0]), *advice]


def topics_at(view: View, place: ScopeKey) -> list[Topic]:
    """Return what the study is for, and then how its models compare."""
    models = Topic("Models", place, list(_models(view, place)))
    judged = judge_findings(view, place)
    models.findings.extend(quoted(judged.rest, DETAIL, DETAIL))
    decides = _sets_out_to_decide(view) or not view.has_labels(place)
    topics = [*_judge(view, place), *(_advice(view, place) if decides else []), models]
    told = {(topic.subject, topic.place) for topic in opening_topics(view)}
    return [topic for topic in topics if (topic.subject, topic.place) not in told]


def _sets_out_to_decide(view: View) -> bool:
    return view.study.recommend != Recommend()


class Judged(NamedTuple):
    lead: list[str]
    rest: list[str]


def judge_findings(view: View, place: ScopeKey) -> Judged:
    """The true rate leads only where the study has no choice between models to make first."""
    lead = [*trust_findings(view, place), *pair_findings(view, place)]
    rates = list(rate_findings(view, place))
    if rates and not lead and _advice(view, place):
        return Judged([], rates)
    return Judged([*lead, *rates], [])


def _judge(view: View, place: ScopeKey) -> list[Topic]:
    lead = judge_findings(view, place).lead
    return [Topic("Judge", place, quoted(lead, MAIN, SUPPORTING))] if lead else []


def _advice(view: View, place: ScopeKey) -> list[Topic]:
    """Return the verdict and the first guard, unless there is nothing to decide."""
    own = view.advised.at(place)
    on_questions = map(view.advised.at, view.questions_of(place))
    wanted: list[tuple[Advised, Subject]] = [
        (one, "Guard") for one in (own, *on_questions) if one.guard
    ][:1]
    if _is_a_choice(own.verdict):
        wanted.insert(1 if own.guard else 0, (own, "Verdict"))
    topics = []
    for advised, subject in wanted:
        passage = next(one for one in advice_sections(view, advised) if one.title == subject)
        told = quoted([*passage.opening, *passage.vital], MAIN, SUPPORTING)
        topics.append(Topic(subject, advised.scope_key or place, told))
    return topics


def _is_a_choice(verdict: VerdictRow | None) -> bool:
    if not verdict or verdict.reason in ("no-saving", "unpriced"):
        return False
    return None not in (verdict.cost_per_1k_usd, verdict.baseline_cost_per_1k_usd)


def _models(view: View, place: ScopeKey) -> Iterator[Finding]:
    rows = view.first_runs(place)
    if not view.has_labels(place):
        yield from _without_labels(view, place)
    elif all(row.accuracy is None for row in rows):
        yield Finding("nothing_scored", MAIN)
        return
    else:
        on_all_items = [*_standing(view, place), *_spread(view, place)]
        if unseen := view.unseen(place):
            facts = {"where": view.name(place), "rows": unseen[:MOST_NAMED]}
            yield Finding("unseen", MAIN, unseen[0], facts)
            yield Finding("flattered", DETAIL, None, {"findings": on_all_items})
        else:
            yield from on_all_items
        if (baseline := view.baseline(place)).n < (total := len(view.rows_at(place))):
            yield Finding("partly_labelled", SUPPORTING, baseline, {"total": total})
        yield from _by_question(view, place)
        yield from _confident_errors(rows)
    yield from _failures(view, place, rows)


def _without_labels(view: View, place: ScopeKey) -> Iterator[Finding]:
    where = {"where": view.name(place)}
    if pairs := place.among(view.tables.agreement):
        row = max(pairs, key=lambda row: row.agreement * row.n)
        facts = {"total": len(view.rows_at(place)), "is_highest": len(pairs) > 1}
        yield Finding("agreement", MAIN, row, where | facts)
    yield Finding("unlabelled", SUPPORTING if pairs else MAIN, None, where)


def _standing(view: View, place: ScopeKey) -> Iterator[Finding]:
    """Yield who did best in one scope, and whether that is shown."""
    if errors := view.ordinal(place):
        best, *rest = level_findings(view, place, errors)
        tested = list(against_the_others(view, place, errors[0].model))
        yield from quoted([best, *tested], MAIN, SUPPORTING)
        yield from quoted(rest, DETAIL, DETAIL)
    elif rows := view.ranked(place):
        groups = list(_best_of_groups(view, place))
        yield from groups or [_most_accurate(view, place, rows)]
        yield from _against_the_best(view, place)
        if few := [row for row in view.first_runs(place) if row.n and row not in rows]:
            yield Finding("unranked", SUPPORTING, rows[0], {"rows": few})
        if view.has_several_questions(place):
            yield Finding("whole_items", SUPPORTING)
        else:
            yield Finding("constant", DETAIL, view.baseline(place))
    yield from quoted(wording_findings(place.among(view.tables.wordings)), SUPPORTING, SUPPORTING)


def _most_accurate(view: View, place: ScopeKey, rows: list[ResultRow]) -> Finding:
    where = {"where": view.name(place)}
    if len(rows) == 1:
        return Finding("only_model", MAIN, rows[0], where)
    tied = [row.model for row in rows if row.accuracy == rows[0].accuracy]
    return Finding("most_accurate", MAIN, rows[0], where | {"names": view.models.named(tied)})


def _best_of_groups(view: View, place: ScopeKey) -> Iterator[Finding]:
    if not (rows := view.standings(place)) or not (best := rows[0]).group:
        return
    leaders: dict[str, StandingRow] = {}
    for row in (row for row in rows if row.gap is not None):
        if row.group and row.group != best.group:
            leaders.setdefault(row.group, row)
    for at, row in enumerate(list(leaders.values())[:MOST_GROUPS]):
        facts = {"best": best, "is_significant": row.is_behind}
        yield Finding("best_of_groups", SUPPORTING if at else MAIN, row, facts)


def who_is_ahead(view: View, place: ScopeKey) -> list[str]:
    """Return what the paired tests say of the best model."""
    if errors := view.ordinal(place):
        return list(against_the_others(view, place, errors[0].model))
    return [one.text for one in _against_the_best(view, place)]


def _against_the_best(view: View, place: ScopeKey) -> Iterator[Finding]:
    if not (rows := view.standings(place)):
        return
    best, by_kind = rows[0], dict[str, list[StandingRow]]()
    for row in (row for row in rows if row.gap is not None):
        by_kind.setdefault(_outcome_of_test(row), []).append(row)

    def finding(kind: str, weight: Weight, **facts: object) -> Finding:
        names = view.models.named([row.model for row in by_kind[kind]], besides=best.model)
        return Finding(kind, weight, best, {"names": names, **facts})

    if "ahead" in by_kind:
        yield finding("ahead", SUPPORTING)
    if level := by_kind.get("level"):
        widest = max((row.interval for row in level), key=reach)
        yield finding("level", SUPPORTING, widest=within(widest))
    if rivals := by_kind.get("not_ahead"):
        told = rivals if len(rivals) <= MOST_NAMED else []
        note = uncorrected(row.interval for row in told)
        yield finding("not_ahead", SUPPORTING, rivals=told, note=note)
    if "untested" in by_kind:
        yield finding("untested", DETAIL if len(by_kind) > 1 else SUPPORTING)


def _outcome_of_test(row: StandingRow) -> str:
    if row.p_holm is None:
        return "untested"
    if row.is_behind:
        return "ahead"
    return "level" if is_steady(row.interval) else "not_ahead"


def _spread(view: View, place: ScopeKey) -> Iterator[Finding]:
    """Yield how the best model differs among a pool's task sets, or lengths that `rot` lacks."""
    members = view.members(place.task_set)
    parts = [place._replace(task_set=name) for name in members]
    if not (members or view.tables.rot):
        parts = [place._replace(padding=n) for n in view.replayed.grid.levels[place.task_set]]
    best = [row.model for row in view.ranked(place)[:1]]
    rows = [row for part in parts for row in view.first_runs(part) if row.n and row.model in best]
    rows.sort(key=lambda row: row.accuracy or 0)
    if rows and (rows[0].accuracy_high or 0) < (rows[-1].accuracy_low or 0):
        names = {"where": view.name(rows[-1]), "where_lowest": view.name(rows[0])}
        yield Finding("spread", SUPPORTING, rows[-1], {"lowest": rows[0], **names})


def _by_question(view: View, whole: ScopeKey) -> Iterator[Finding]:
    places = list(filter(view.has_labels, view.parts_of(whole)))
    for place in places[:MOST_QUESTIONS]:
        told = list(_standing(view, place))
        if told and told[0].kind == "best_of_groups":  # That one does not name its question.
            told.insert(0, _most_accurate(view, place, view.ranked(place)))
        yield Finding("question", DETAIL, None, {"findings": told})
    if more := places[MOST_QUESTIONS:]:
        yield Finding("more_questions", DETAIL, None, {"count": len(more)})


def _confident_errors(rows: list[ResultRow]) -> Iterator[Finding]:
    if sure := [row for row in rows if row.n_confident]:
        sure.sort(key=lambda row: (row.confident_wrong or 0) / (row.n_confident or 1))
        yield Finding("confident_errors", DETAIL, sure[0], {"worst": sure[-1]})


def _failures(view: View, place: ScopeKey, rows: list[ResultRow]) -> Iterator[Finding]:
    if failed := sum(row.failures for row in rows):
        totals = {
            one: sum(getattr(row, one) for row in rows) for one in view.study.scoring.left_out
        }
        facts = {
            "failed": failed,
            "left_out": {status: total for status, total in totals.items() if total},
            "of_several": view.has_several_questions(place),
            "all_labelled": view.replayed.grid.labelled.all(),
        }
        yield Finding("failures", DETAIL, None, facts)
