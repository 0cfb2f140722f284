"""How the study was run, written from its manifest."""

import json
import shlex
from typing import Annotated

from toolkit.earlier_rules import UNCHECKED_PROVIDER_ERRORS
from toolkit.errors import counted, listed
from toolkit.protocols.services import is_chat
from toolkit.report.pages import Contents
from toolkit.report.pages.held_out import held_out_rows
from toolkit.report.pages.prices import price_rows
from toolkit.report.sentences.advice import NOT_CONFIDENCE
from toolkit.report.sentences.changes import change_sentence
from toolkit.report.sentences.sample import sampling_rules
from toolkit.report.settings import Settings
from toolkit.report.view import View
from toolkit.scores.columns import COUNT, TEXT, Column, ModelName, Row, TaskSetName
from toolkit.scores.measures.accounts import Concurrency, FirstStarted, LastStarted, SpendRow
from toolkit.scores.measures.comparisons import ALL_PAIRS, WORDING
from toolkit.study.item import as_text
from toolkit.study.schema import Model, NamedQuestion, Study, Subset, TaskSet, Wording
from toolkit.textfile import readable


class AskedModelRow(Row, kw_only=True):
    """One row for each model."""

    model: ModelName
    title: Annotated[str, Column("Title", TEXT, "Its longer name.")]
    service: Annotated[str, Column("Service", TEXT, "The API that was spoken.")]
    asked_as: Annotated[str, Column("Asked as", TEXT, "The id that was asked for.")]
    pinned_to: Annotated[str, Column("Pinned to", TEXT, "The one provider that could answer.")]
    runs: Annotated[int, Column("Runs", COUNT, "How many times it was asked everything.")]
    concurrency: Concurrency
    first_started: FirstStarted
    last_started: LastStarted


class TaskSetRow(Row, kw_only=True):
    """One row for each task set."""

    task_set: TaskSetName
    source: Annotated[str, Column("Source", TEXT, "Its file, data set or generator.")]
    type: Annotated[str, Column("Type", TEXT, "The type of its questions.")]
    settings: Annotated[str, Column("Settings", TEXT, "Its generator's.")]
    n: Annotated[int, Column("Items", COUNT, "How many it has.")]
    padding: Annotated[str, Column("Padding", TEXT, "Its lengths, and the kind of padding.")]
    rotations: Annotated[int | str, Column("Rotations", COUNT, "How many, if there are several.")]
    swap: Annotated[str, Column("Swapped", TEXT, "The fields that were also asked exchanged.")]
    raters: Annotated[int | str, Column("Raters", COUNT, "How many labelled it.")]


class QuestionRow(Row, kw_only=True):
    """One row for each named question, and for each model's own wording of a question."""

    name: Annotated[str, Column("Question", TEXT, "Its name.")]
    asked_in: Annotated[str, Column("Task set or model", TEXT, "Whose wording it is.")]
    type: Annotated[str, Column("Type", TEXT, "What kind of answer it has.")]
    text: Annotated[str, Column("Wording", TEXT, "What is asked.")]
    options: Annotated[str, Column("Options", TEXT, "With their descriptions, as JSON.")]


class RequestFieldsRow(Row, kw_only=True):
    """One row for each model whose requests have more fields."""

    model: ModelName
    fields: Annotated[str, Column("Fields", TEXT, "As JSON.")]


def contents(view: View, settings: Settings) -> Contents:
    study = view.study
    path = "/".join(
        [settings.cassettes.rstrip("/"), *view.replayed.folder.path.absolute().parts[-2:]]
    )
    prompts: dict[str, list[str]] = {}
    for model in (model for model in study.asked_models if model.service):
        prompts.setdefault(_templates(model, study), []).append(model.name)
    single = [
        row
        for row in view.tables.results
        if row.task_set in view.outline.paddings and not row.question
    ]
    spend = {row.model: row for row in view.tables.spend}
    rules = view.replayed.folder.manifest.rules
    return {
        "checks_provider_errors": not UNCHECKED_PROVIDER_ERRORS.applies_to(rules),
        "path": shlex.quote(readable(path)),
        "repository": settings.repository,
        "models": [_model_row(model, spend[model.name]) for model in study.models],
        "earlier_designs": _earlier_designs(view),
        "families": _families(view),
        "subsets": {one.name: _subset(one) for one in study.subsets},
        "prices": price_rows(view),
        "skipped": [
            f"{model.name}{f' ({model.title})' if model.title else ''}: {model.skip_note}"
            for model in view.privacy.study(view.replayed.folder.manifest.study).models
            if model.skip
        ],
        "task_sets": [_task_set_row(view, task) for task in study.tasks],
        "questions": [] if view.private else _question_rows(view.study),
        "held_out": held_out_rows(view),
        "credits": list(dict.fromkeys(task.credit for task in study.tasks if task.credit)),
        "accepted": view.outline.n_unchecked_errors,
        "imputed_costs": sum(row.cost_imputed for row in single),
        "imputed_durations": sum(row.latency_imputed for row in single),
        "sampling": list(sampling_rules(view)),
        "not_confidence": NOT_CONFIDENCE,
        "prompts": prompts,
        "request_fields": [
            RequestFieldsRow(model=model.name, fields=json.dumps(model.body))
            for model in study.models
            if model.body
        ],
    }


def _families(view: View) -> dict[str, str]:
    """Return the pairs of each family that has tests, in words."""
    words = {ALL_PAIRS: "every pair of models", WORDING: "each model against its other wordings"}
    for family in view.study.families:
        pairs = (f"{a} against {'each other' if a == b else b}" for a, b in family.pairs)
        words[family.name] = listed(pairs, 100)
    return {row.family: words[row.family] for row in view.tables.comparisons}


def _subset(subset: Subset) -> str:
    """Describe a subset. A private study has no ids to count."""
    of = f" of {subset.task_set}" if subset.task_set else ""
    if subset.include is None and not subset.exclude:
        return f"a part of the items{of}"
    if subset.include is None:
        return f"all the items{of} but the {len({*subset.exclude}):,} that the study file lists"
    kept = {*map(str, subset.include)} - {*map(str, subset.exclude)}
    return f"the {counted(len(kept), 'item')}{of} that the study file lists"


def _earlier_designs(view: View) -> dict[str, list[str]]:
    """Return what changed since each, by its hash. A private site names only the keys."""
    manifest = view.replayed.folder.manifest
    return {
        earlier.sha256: [
            change_sentence(change)
            for change in view.privacy.changes(manifest.design.changes_since(earlier))
        ]
        for earlier in manifest.earlier_designs
    }


def _model_row(model: Model, spend: SpendRow) -> AskedModelRow:
    return AskedModelRow(
        model=model.name,
        title=model.title or "",
        service=model.service or "",
        asked_as=model.model or "",
        pinned_to=model.provider or "",
        runs=model.runs,
        concurrency=spend.concurrency,
        first_started=spend.first_started,
        last_started=spend.last_started,
    )


def _task_set_row(view: View, task: TaskSet) -> TaskSetRow:
    levels = view.outline.paddings[task.name]
    kind = f" ({task.pad_with}, {listed(task.positions)})" if task.pad_with else ""
    return TaskSetRow(
        task_set=task.name,
        source=task.dataset or task.generator or task.file or "a file" * view.private,
        type=task.type or "",
        settings=", ".join(f"{key} {json.dumps(value)}" for key, value in task.settings.items()),
        n=view.outline.n_items_in(task.name),
        padding=listed(levels, 20) + kind if max(levels) else "",
        rotations=task.rotations if task.rotations > 1 else "",
        swap=listed(task.swap),
        raters=view.outline.n_raters_in(task.name) or "",
    )


def _question_rows(study: Study) -> list[QuestionRow]:
    def row(name: str, whose: str, kind: str, words: NamedQuestion | Wording) -> QuestionRow:
        options = json.dumps(words.options, ensure_ascii=False) if words.options else ""
        text = as_text(words.question or "")
        return QuestionRow(name=name, asked_in=whose, type=kind, text=text, options=options)

    named = [row(n, t.name, q.type, q) for t in study.tasks for n, q in t.questions.items()]
    return named + [row(n, m.name, "", w) for m in study.models for n, w in m.wording.items()]


def _templates(model: Model, study: Study) -> str:
    """Return a model's prompts, each under its name."""
    if model.request:
        named = {
            "request": f"as it stands in the column {model.request}",
            "answer field": model.answer_field and as_text(model.answer_field),
        }
    elif is_chat(model):
        several = model.prompt_for_questions if any(t.questions for t in study.tasks) else None
        named = {
            "system": model.system,
            "user": None if several and all(t.questions for t in study.tasks) else model.prompt,
            "user, for named questions": several,
            "reply": model.reply,
            "answer field": model.answer_field and as_text(model.answer_field),
        }
    else:
        named = {"state": model.prompt, "instructions": model.instructions}
    return "\n\n".join(f"[{name}]\n{text}" for name, text in named.items() if text)
