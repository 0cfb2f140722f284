"""How the study was run, written from its manifest."""

import json
import shlex

from toolkit.errors import counted, listed
from toolkit.protocols import chat
from toolkit.protocols.services import SERVICES
from toolkit.report.page import Page
from toolkit.report.view import View
from toolkit.study.schema import Model
from toolkit.textfile import readable

_RETRIED = {
    "transient": "a 408, 429 or 5xx reply, a timeout or a dropped connection",
    "429-and-5xx": "a 429 or 5xx reply",
    "any-error": "any provider error",
}
_SCORING = {
    ("parse", "lenient"): "Parsing forgives fences, think blocks, letter case and stray marks.",
    ("parse", "strict"): "Parsing is strict: a reply must be exactly the JSON that was asked for.",
    ("answer", "returned"): "The label that a model returns is the one that is scored.",
    ("answer", "most-probable"): "The most probable option is scored, whatever label came back.",
    ("provider_errors", "wrong"): "Every failed item counts as wrong.",
    ("provider_errors", "left-out"): "Provider errors are left out; other failures count as wrong.",
    ("probabilities", "as-given"): "Probabilities are used as given, but an LLM's are rescaled.",
    ("probabilities", "rescaled"): "Probabilities are rescaled to sum to 1.",
}


def write(page: Page, view: View) -> None:
    _check(page, view)
    _models(page, view)
    _task_sets(page, view)
    _rules(page, view)
    if not view.replayed.grid.imported:
        _prompts(page, view)


def _check(page: Page, view: View) -> None:
    replayed = view.replayed
    path = shlex.quote(
        readable("/".join(["cassettes", *replayed.folder.path.resolve().parts[-2:]]))
    )
    page.heading("Check it")
    if not replayed.digest:
        page.text("This recording is not sealed yet, so it has no digest.")
        return
    page.text("This recording's digest, for citing:")
    page.code(replayed.digest)
    page.text("With toolkit installed, this recomputes every figure, with no key or network:")
    page.code(f"toolkit replay {path} --expect {replayed.digest}")
    manifest = replayed.folder.manifest
    page.text(
        f"Format {manifest.format}, rules {manifest.rules}, toolkit {replayed.scored_by}. "
        "The seal shows that nothing has changed since. It can't prove what a provider sent.",
        "tk-note",
    )
    if replayed.corrections:
        page.heading("Corrected figures")
        if view.private:  # The lines name labels, and the values of other columns.
            page.text(f"toolkit replay lists {counted(len(replayed.corrections), 'correction')}.")
        else:
            page.bullets(replayed.corrections)


def _models(page: Page, view: View) -> None:
    page.heading("Models")
    spend = {row["model"]: row for row in view.rows("spend")}
    if view.replayed.grid.imported:
        page.table(
            "Models",
            [{"model": m.name, "runs": m.runs} for m in view.study.models],
            ("model", "runs"),
        )
        return
    asked = [
        {"model": model.name, "title": model.title or "", "service": model.service}
        | {"asked_as": model.model, "pinned_to": model.provider or "", "runs": model.runs}
        | {key: spend[model.name][key] for key in ("concurrency", "first_started", "last_started")}
        for model in view.study.models
    ]
    page.table(
        "Models as asked", asked, [name for name in asked[0] if any(row[name] for row in asked)]
    )
    if served := view.rows("served"):
        page.text("What the replies say about who answered:")
        page.table(
            "Models as served", served, ("model", "served_model", "served_provider", "replies")
        )
    if late := view.replayed.folder.manifest.added_late:
        page.text(f"Added after an earlier version had been scored: {listed(late, 100)}.")


def _task_sets(page: Page, view: View) -> None:
    page.heading("Task sets")
    rows = []
    for task in view.study.tasks:
        levels = view.replayed.grid.levels[task.name]
        settings = ", ".join(f"{key} {json.dumps(value)}" for key, value in task.settings.items())
        padding = (
            f"{listed(levels, 20)} ({task.pad_with}, {task.position})"
            if task.pad_with
            else listed(levels, 20)
        )
        source = task.dataset or task.generator or ("a file" if view.private else task.file)
        rows.append(
            {"task_set": task.name, "source": source, "type": task.type or "", "settings": settings}
            | {"n": max(map(len, levels.values())), "padding": padding if max(levels) else ""}
            | {"rotations": task.rotations if task.rotations > 1 else ""}
        )
    page.table("Task sets", rows, [name for name in rows[0] if any(row[name] for row in rows)])
    if credits := dict.fromkeys(task.credit for task in view.study.tasks if task.credit):
        page.heading("Data credits and licences", 3)
        page.bullets(credits)


def _rules(page: Page, view: View) -> None:
    study, record = view.study, view.study.record
    rules = [
        text for (key, value), text in _SCORING.items() if getattr(study.scoring, key) == value
    ]
    if not view.replayed.grid.imported:
        invalid = "is retried too" if record.retry_invalid else "is final"
        rules.insert(
            0,
            f"An item is asked again up to {counted(record.retries, 'time')} after "
            f"{_RETRIED[record.retry_on]}. An invalid, refused or truncated reply {invalid}. "
            f"The seed is {study.seed}.",
        )
        if view.replayed.folder.manifest.rules > 1:
            rules.insert(1, _whose_fault(view))
    single = [row for row in view.rows("results") if row["task_set"] in view.replayed.grid.levels]
    costs, durations = (
        sum(row[key] for row in single) for key in ("cost_imputed", "latency_imputed")
    )
    rules.append(
        "A missing cost or duration takes the mean of that model's in the task set. Here that "
        f"applies to {counted(costs, 'cost')} and {counted(durations, 'duration')}."
    )
    for pool in study.pools:
        if pool.min_accuracy:
            rules.append(
                f"The pool {pool.name} holds the task sets whose unpadded accuracy, averaged over "
                f"the models, is at least {pool.min_accuracy:.0%}."
            )
    rules.append(
        "Intervals are 95%: Wilson's for a rate, and percentile bootstraps of 10,000 resamples for "
        "AUROC, for differences, and wherever an item appears more than once."
    )
    page.heading("Rules")
    page.bullets(rules)


def _whose_fault(view: View) -> str:
    accepted = sum(answers.run.accepted for answers in view.replayed.grid.runs)
    return (
        "A provider error is scored only if the item went on failing while the server answered "
        "other requests. Otherwise its attempts were voided and it was asked again."
    ) + (f" That check was not made for {accepted:,} of them." if accepted else "")


def _prompts(page: Page, view: View) -> None:
    page.heading("Prompts and request fields")
    sharing: dict[str, list[str]] = {}
    for model in view.study.models:
        sharing.setdefault(_templates(model), []).append(model.name)
    for templates, names in sharing.items():
        page.text(f"For {listed(names, 100)}:")
        page.code(templates)
    fields = [{"model": m.name, "fields": json.dumps(m.body)} for m in view.study.models if m.body]
    page.table("Request fields", fields, ("model", "fields"))


def _templates(model: Model) -> str:
    if SERVICES[model.service].api is chat:
        named = {"system": model.system, "user": model.prompt, "reply schema": model.reply}
    else:
        named = {"state": model.prompt, "instructions": model.instructions}
    return "\n\n".join(f"[{name}]\n{text}" for name, text in named.items() if text)
