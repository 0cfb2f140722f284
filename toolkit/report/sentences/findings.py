"""What a study found, by topic. Any claim of a difference rests on `p_holm`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from toolkit.advice.recommend import Advised
from toolkit.report.models import MAX_NAMED
from toolkit.report.sentences.advice import Passage, advice_sections
from toolkit.report.sentences.finding import Finding, Sentence, Weight, weighted, with_a_lead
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

MAX_QUESTIONS = 6
MAX_GROUPS = 3
MAIN, SUPPORTING, DETAIL, OFF_PAGE = Weight

Subject = Literal["Judge", "Verdict", "Guard", "Models"]


class Topic(NamedTuple):
    """One block of the first page: a subject, its scope and its findings."""

    subject: Subject
    scope_key: ScopeKey
    findings: list[Finding | Sentence]

    def texts_of(self, weight: Weight) -> list[str]:
        return [finding.text for finding in self.findings if finding.weight == weight]


def findings(view: View) -> list[str]:
    """Return the findings of the leading scope, the main one first."""
    if not view.replayed.complete or not view.featured:
        return []
    topics = [*opening_topics(view), *topics_at(view, ordered_scope_keys(view)[0])]
    opening = [text for topic in opening_topics(view) for text in topic.texts_of(MAIN)]
    shown = [text for weight in Weight for topic in topics for text in topic.texts_of(weight)]
    return list(dict.fromkeys([*opening, *rot_findings(view), *shown]))


def ordered_scope_keys(view: View) -> list[ScopeKey]:
    """Return every scope, with the one that `[recommend]` asks about first."""
    if not (_asks_for_advice(view) and view.replayed.complete and view.advised.scope_key):
        return view.scope_keys
    asked = view.advised.scope_key.whole if view.advised.guard else view.advised.scope_key
    return sorted(view.scope_keys, key=lambda scope_key: scope_key != asked)


def opening_topics(view: View) -> list[Topic]:
    """Return what goes above the findings on padding."""
    if not (view.tables.rot and view.replayed.complete):
        return []
    scope_key = view.advised.scope_key
    advice = _advice(view, scope_key) if scope_key and _asks_for_advice(view) else []
    return [*_judge(view, view.featured[0]), *advice]


def topics_at(view: View, scope_key: ScopeKey) -> list[Topic]:
    """Return what the study is for, and then how its models compare."""
    models = Topic("Models", scope_key, list(_models(view, scope_key)))
    judged = judge_findings(view, scope_key)
    models.findings.extend(weighted(judged.rest, DETAIL))
    decides = _asks_for_advice(view) or not view.outline.has_labels(scope_key)
    topics = [*_judge(view, scope_key), *(_advice(view, scope_key) if decides else []), models]
    shown = {(topic.subject, topic.scope_key) for topic in opening_topics(view)}
    return [topic for topic in topics if (topic.subject, topic.scope_key) not in shown]


def _asks_for_advice(view: View) -> bool:
    return view.study.recommend != Recommend()


class JudgeFindings(NamedTuple):
    lead: list[str]
    rest: list[str]


def judge_findings(view: View, scope_key: ScopeKey) -> JudgeFindings:
    """Return the findings on judges. The true rate leads only if there is no advice to lead."""
    lead = [*trust_findings(view, scope_key), *pair_findings(view, scope_key)]
    rates = list(rate_findings(view, scope_key))
    if rates and not lead and _advice(view, scope_key):
        return JudgeFindings([], rates)
    return JudgeFindings([*lead, *rates], [])


def _judge(view: View, scope_key: ScopeKey) -> list[Topic]:
    lead = judge_findings(view, scope_key).lead
    return [Topic("Judge", scope_key, [*with_a_lead(lead)])] if lead else []


def advice_at(view: View, scope_key: ScopeKey) -> list[tuple[Advised, Passage]]:
    """Return a scope's passages. A whole item has no guard, so it takes its first question's."""
    scoped = view.advised.at(scope_key)
    found = (
        [(scoped, passage) for passage in advice_sections(view, scoped)] if scoped.scope_key else []
    )
    guarded = (
        advised for advised in map(view.advised.at, view.questions_of(scope_key)) if advised.guard
    )
    if not scoped.guard and (advised := next(guarded, None)):
        found.insert(1 if scoped.verdict else 0, (advised, advice_sections(view, advised)[0]))
    return found


def _advice(view: View, scope_key: ScopeKey) -> list[Topic]:
    """Return the verdict and the guard, unless there is nothing to decide."""
    topics = []
    for advised, passage in advice_at(view, scope_key):
        found = [*passage.answer, *(s for s in passage.rest if s.weight == SUPPORTING)]
        if passage.title == "Guard" and advised.guard:
            topics.append(Topic("Guard", ScopeKey.of(advised.guard), found))
        elif passage.title == "Verdict" and _offers_a_saving(advised.verdict):
            topics.append(Topic("Verdict", scope_key, found))
    return topics


def _offers_a_saving(verdict: VerdictRow | None) -> bool:
    if not verdict or verdict.reason in ("no-saving", "unpriced"):
        return False
    return None not in (verdict.cost_per_1k_usd, verdict.baseline_cost_per_1k_usd)


def _models(view: View, scope_key: ScopeKey) -> Iterator[Finding | Sentence]:
    rows = view.first_runs(scope_key)
    if not view.outline.has_labels(scope_key):
        yield from _without_labels(view, scope_key)
    elif all(row.accuracy is None for row in rows):
        yield Finding("nothing_scored", MAIN)
        return
    else:
        on_all_items = [*_standing(view, scope_key), *_spread(view, scope_key)]
        if unseen := view.unseen(scope_key):
            facts = {"where": view.name(scope_key), "rows": unseen[:MAX_NAMED]}
            yield Finding("unseen", MAIN, unseen[0], facts)
            yield Finding("flattered", DETAIL, None, {"findings": _on_page(on_all_items)})
        else:
            yield from on_all_items
        if (baseline := view.baseline(scope_key)).n < (total := view.outline.size(scope_key)):
            yield Finding("partly_labelled", SUPPORTING, baseline, {"total": total})
        yield from _by_question(view, scope_key)
    yield from _failures(view, scope_key)


def _without_labels(view: View, scope_key: ScopeKey) -> Iterator[Finding]:
    where = {"where": view.name(scope_key)}
    if pairs := scope_key.among(view.tables.agreement):
        row = max(pairs, key=lambda row: row.agreement * row.n)
        facts = {"total": view.outline.size(scope_key), "is_highest": len(pairs) > 1}
        yield Finding("agreement", MAIN, row, where | facts)
    yield Finding("unlabelled", SUPPORTING if pairs else MAIN, None, where)


def _standing(view: View, scope_key: ScopeKey) -> Iterator[Finding | Sentence]:
    """Yield who did best in one scope, and whether that is shown."""
    if errors := view.ordinal(scope_key):
        best, *rest = level_findings(view, scope_key, errors)
        tested = list(against_the_others(view, scope_key, errors[0].model))
        yield from with_a_lead([best, *tested])
        yield from weighted(rest, DETAIL)
    elif rows := view.ranked(scope_key):
        groups = list(_best_of_groups(view, scope_key))
        yield from groups or [_most_accurate(view, scope_key, rows)]
        yield from _against_the_best(view, scope_key)
        if few := [row for row in view.first_runs(scope_key) if row.n and row not in rows]:
            yield Finding("unranked", SUPPORTING, rows[0], {"rows": few})
        if view.outline.has_several_questions(scope_key):
            yield Finding("whole_items", SUPPORTING)
        else:
            yield Finding("constant", DETAIL, view.baseline(scope_key))
    yield from weighted(wording_findings(scope_key.among(view.tables.wordings)), SUPPORTING)


def _most_accurate(view: View, scope_key: ScopeKey, rows: list[ResultRow]) -> Finding:
    where = {"where": view.name(scope_key)}
    if len(rows) == 1:
        return Finding("only_model", MAIN, rows[0], where)
    tied = [row.model for row in rows if row.accuracy == rows[0].accuracy]
    return Finding("most_accurate", MAIN, rows[0], where | {"names": view.models.named(tied)})


def _best_of_groups(view: View, scope_key: ScopeKey) -> Iterator[Finding]:
    if not (rows := view.standings(scope_key)) or not (best := rows[0]).group:
        return
    leaders: dict[str, StandingRow] = {}
    for row in (row for row in rows if row.gap is not None):
        if row.group and row.group != best.group:
            leaders.setdefault(row.group, row)
    for at, row in enumerate(list(leaders.values())[:MAX_GROUPS]):
        facts = {"best": best, "is_significant": row.is_behind}
        yield Finding("best_of_groups", SUPPORTING if at else MAIN, row, facts)


def who_is_ahead(view: View, scope_key: ScopeKey) -> list[str]:
    """Return what the paired tests say of the best model."""
    if errors := view.ordinal(scope_key):
        return list(against_the_others(view, scope_key, errors[0].model))
    found = list(_against_the_best(view, scope_key))
    frontier = {row.model: row for row in scope_key.among(view.tables.frontiers)}
    if found and (best := frontier.get(view.standings(scope_key)[0].model)):
        found.insert(1, Finding("picked", DETAIL, best, {"count": len(view.first_runs(scope_key))}))
    return [finding.text for finding in found]


def _against_the_best(view: View, scope_key: ScopeKey) -> Iterator[Finding]:
    if not (rows := view.standings(scope_key)):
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
        shown = rivals if len(rivals) <= MAX_NAMED else []
        note = uncorrected(row.interval for row in shown)
        yield finding("not_ahead", SUPPORTING, rivals=shown, note=note)
    if "untested" in by_kind:
        yield finding("untested", OFF_PAGE if len(by_kind) > 1 else SUPPORTING)


def _outcome_of_test(row: StandingRow) -> str:
    if row.p_holm is None:
        return "untested"
    if row.is_behind:
        return "ahead"
    return "level" if is_steady(row.interval) else "not_ahead"


def _spread(view: View, scope_key: ScopeKey) -> Iterator[Finding]:
    """Yield how the best model differs among a pool's task sets, or lengths that `rot` lacks."""
    members = view.members(scope_key.task_set)
    parts = [scope_key._replace(task_set=name) for name in members]
    if not (members or view.tables.rot):
        parts = [scope_key._replace(padding=n) for n in view.outline.paddings[scope_key.task_set]]
    best = [row.model for row in view.ranked(scope_key)[:1]]
    rows = [row for part in parts for row in view.first_runs(part) if row.n and row.model in best]
    rows.sort(key=lambda row: row.accuracy or 0)
    if rows and (rows[0].accuracy_high or 0) < (rows[-1].accuracy_low or 0):
        names = {"where": view.name(rows[-1]), "where_lowest": view.name(rows[0])}
        yield Finding("spread", SUPPORTING, rows[-1], {"lowest": rows[0], **names})


def _by_question(view: View, whole: ScopeKey) -> Iterator[Finding]:
    scope_keys = list(filter(view.outline.has_labels, view.parts_of(whole)))
    for scope_key in scope_keys[:MAX_QUESTIONS]:
        shown = list(_standing(view, scope_key))
        # The finding on the groups does not name its question.
        if shown and isinstance(shown[0], Finding) and shown[0].kind == "best_of_groups":
            shown.insert(0, _most_accurate(view, scope_key, view.ranked(scope_key)))
        yield Finding("question", DETAIL, None, {"findings": _on_page(shown)})
    if more := scope_keys[MAX_QUESTIONS:]:
        yield Finding("more_questions", DETAIL, None, {"count": len(more)})


def _on_page(found: list[Finding | Sentence]) -> list[Finding | Sentence]:
    return [finding for finding in found if finding.weight != OFF_PAGE]


def _failures(view: View, scope_key: ScopeKey) -> Iterator[Finding]:
    """Yield the model with the most failures, and how failures are counted."""
    if rows := [row for row in view.summaries(scope_key) if row.failed]:
        left_out = view.study.scoring.left_out
        facts = {
            "has_others": len(rows) > 1,
            "left_out": [status for status in left_out if any(getattr(r, status) for r in rows)],
            "of_several": view.outline.has_several_questions(scope_key),
            "all_labelled": view.outline.is_all_labelled,
        }
        yield Finding("failures", DETAIL, max(rows, key=lambda row: row.failed), facts)
