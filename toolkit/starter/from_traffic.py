"""A first study for an application's traffic, with its own model as the baseline."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, excerpt, listed
from toolkit.protocols.anthropic import SAMPLING_FIELDS, VERSION_WITH_SAMPLING
from toolkit.protocols.price_list import list_price
from toolkit.protocols.services import SERVICES
from toolkit.starter.preview import first_item
from toolkit.starter.project import TUNING_SHARE, Proposal, study_name
from toolkit.starter.rendering import render
from toolkit.starter.study_toml import traffic_toml
from toolkit.study.item import SOLE_QUESTION, as_text
from toolkit.study.schema import Model, Price
from toolkit.textfile import readable
from toolkit.traffic.addresses import CAPTURED
from toolkit.traffic.calls import CapturedCall
from toolkit.traffic.entries import CLUSTER_FIELDS, LeftOut
from toolkit.traffic.formats import HOW_TO_CAPTURE
from toolkit.traffic.kinds import MIN_SHARE, Kind, address, find_kinds
from toolkit.traffic.labels import likeliest_field, unlisted_answers
from toolkit.traffic.logs import TrafficLog
from toolkit.traffic.rows import questions_of
from toolkit.traffic.sharing import MIN_SOURCES, sources_of
from toolkit.traffic.task_sets import ProposedTaskSet, propose_task_set

BATCH_DISCOUNT = 0.5
"""OpenAI and Anthropic both bill a batch at half their list price."""
_UNKNOWN_URL = "https://unknown.invalid/v1/chat/completions"


def propose_from_traffic(path: Path, log: TrafficLog, cluster: str | None) -> Proposal:
    """Return a study, with its task files, for each model that the log's calls ask."""
    fields, left_out = [cluster] if cluster else CLUSTER_FIELDS, Counter(log.left_out)
    if cluster and log.calls and not any(cluster in call.entry.clusters for call in log.calls):
        raise BadInput(
            f"{path}: no call has the field {cluster!r}. Give a dotted path into the request or "
            "the line of the log, as in --cluster metadata.ticket."
        )
    # Asking again for a few missing replies would need a key, and mix two dates.
    answered = {address(call) for call in log.calls if call.entry.reply}
    calls = [call for call in log.calls if call.entry.reply or address(call) not in answered]
    left_out[LeftOut.FAILED] += len(log.calls) - len(calls)
    if not calls:
        found = "; ".join(_reasons(left_out)) or "it is empty"
        raise BadInput(f"{path}: it holds no call that can be studied ({found}). {HOW_TO_CAPTURE}")
    kinds = _choose_kinds(find_kinds(calls), left_out)
    if not kinds:
        raise BadInput(
            f"{path}: nearly each of its calls has its own questions or options, so no study fits "
            "them. Put them in a table with the columns text, question and options."
        )

    files: dict[str, bytes] = {}
    taken = sum(len(kind.calls) for kind in kinds)
    notes = [f"Took {counted(taken, 'call')} from {path}."]
    if log.unsampled:
        notes += [
            f"The log is large, so these are a random sample: {log.unsampled:,} are not in it."
        ]
    notes += [f"Left out {reason}." for reason in _reasons(left_out)]
    studies = _group_into_studies([propose_task_set(kind, fields) for kind in kinds])
    for number, task_sets in enumerate(studies, 1):
        name = study_name(path) + (f"-{number}" if number > 1 else "")
        baseline = _baseline(task_sets)
        files |= _files(name, readable(path.stem), task_sets, baseline)
        notes += _notes(name, task_sets, baseline)
    first = studies[0][0]
    notes += first_item(as_text(first.rows[0]["text"]), questions_of(first.task), with_gold=False)
    return Proposal(files, notes)


def _reasons(left_out: Counter[LeftOut]) -> list[str]:
    return [f"{count:,} that {why.value}" for why, count in left_out.most_common() if count]


def _choose_kinds(kinds: list[Kind], left_out: Counter[LeftOut]) -> list[Kind]:
    """Keep the common kinds. Those with no labels are kept only if there is nothing else."""
    unanswered = [kind for kind in kinds if not kind.calls[0].entry.reply]
    deciding = [kind for kind in kinds if kind.has_labels] or unanswered or kinds[:1]
    total = sum(len(kind.calls) for kind in deciding)
    chosen = [kind for kind in deciding if len(kind.calls) >= MIN_SHARE * total]
    if len(deciding) > 1:  # Such a kind's options may be one user's own words.
        chosen = [kind for kind in chosen if len({*sources_of(kind.calls)}) >= MIN_SOURCES]
    left_out[LeftOut.NO_DECISION] += sum(len(kind.calls) for kind in kinds) - total
    left_out[LeftOut.RARE] += total - sum(len(kind.calls) for kind in chosen)
    return chosen


def _group_into_studies(task_sets: list[ProposedTaskSet]) -> list[list[ProposedTaskSet]]:
    """Group the task sets that can share a baseline: the same address and answer fields."""
    studies: dict[object, list[ProposedTaskSet]] = {}
    for task_set in task_sets:
        key = address(task_set.kind.calls[0]), *task_set.answer_fields.items()
        studies.setdefault(key, []).append(task_set)
    return list(studies.values())


def _calls(task_sets: Sequence[ProposedTaskSet]) -> list[CapturedCall]:
    return [call for task_set in task_sets for call in task_set.kind.calls]


def _baseline(task_sets: Sequence[ProposedTaskSet]) -> Model:
    """Return the model that the calls asked, as the study will name it."""
    calls, paths = _calls(task_sets), task_sets[0].answer_fields
    model = replace(
        calls[0].baseline,
        captured=CAPTURED if calls[0].entry.reply else None,
        answer_field=paths[SOLE_QUESTION] if list(paths) == [SOLE_QUESTION] else paths or None,
    )
    if model.captured and not (model.url or SERVICES[model.service].url):
        model = replace(model, url=_UNKNOWN_URL)
    requests = (row["request"] for task_set in task_sets for row in task_set.rows)
    if model.service == "anthropic" and any(sent.keys() & SAMPLING_FIELDS for sent in requests):
        # The calls can only have used the older version, since today's rejects those fields.
        model = replace(model, headers={"anthropic-version": VERSION_WITH_SAMPLING})
    if all(call.entry.is_batch for call in calls) and (full := list_price(model)):
        rates = {name: getattr(full, name) for name in Price.__struct_fields__}
        halved = {name: rate * BATCH_DISCOUNT for name, rate in rates.items() if rate}
        model = replace(model, price=Price(**halved))
    return model


def _files(
    name: str, title: str, task_sets: list[ProposedTaskSet], baseline: Model
) -> dict[str, bytes]:
    tasks, files = [], {}
    for number, task_set in enumerate(task_sets, 1):
        task_name = f"{name}-set-{number}" if len(task_sets) > 1 else name
        tasks.append(
            replace(task_set.task, name=task_name, file=f"{task_name}.jsonl", tuning=TUNING_SHARE)
        )
        lines = (json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in task_set.rows)
        files[f"{task_name}.jsonl"] = b"".join(lines)
    study = traffic_toml(title, tasks, baseline)
    return {f"{name}.toml": render("study.toml", opening=study, baseline=baseline.name)} | files


def _notes(name: str, task_sets: list[ProposedTaskSet], baseline: Model) -> Iterator[str]:
    calls, items = _calls(task_sets), sum(len(task_set.rows) for task_set in task_sets)
    sets = f" in {len(task_sets)} task sets" if task_sets[1:] else ""
    repeats = ", and counts each as often as it occurred" if items < len(calls) else ""
    yield f"\ntasks/{name}.toml has {counted(items, 'item')}{sets}{repeats}."
    yield f"Its baseline is {excerpt(baseline.model or '')}, named {baseline.name}. " + (
        "Its answers are those that were captured, so it needs no key and costs nothing."
        if baseline.captured
        else "The log has no replies, so record will send each request as it is."
    )
    for task_set in task_sets:
        yield from _task_set_notes(task_set)
    if baseline.answer_field:
        yield f"Of each reply, it compares only {listed(task_sets[0].answer_fields.values(), 32)}."
    if any(call.entry.is_rebuilt for call in calls):
        yield "The log holds LangChain's messages, so each exchange was rebuilt as a chat call."
    if not any(call.entry.url for call in calls):
        yield f"The log has no addresses, so the service of {baseline.name} is a guess. Check it."
    if baseline.price:
        yield "These calls were a batch, so their price is half of the list's."
    elif not (SERVICES[baseline.service].states_cost or list_price(baseline)):
        yield f"Give {baseline.name} a price, so that the verdict can say what you would save."


def _task_set_notes(task_set: ProposedTaskSet) -> Iterator[str]:
    if "cluster" in task_set.task.columns:
        source = (
            f"with the same {task_set.cluster_field}"
            if task_set.cluster_field
            else "of one conversation"
        )
        count = len({row.get("cluster") or (row["id"],) for row in task_set.rows})
        yield (
            f"Calls {source} count as one cluster, which makes {counted(count, 'cluster')}. "
            "If they are unrelated, remove cluster from columns."
        )
    first = task_set.kind.calls[0]
    if not task_set.kind.has_labels:
        yield "Nothing shows which labels your call may give, so list them under options."
        if answers := likeliest_field(task_set.kind.calls)[1]:
            yield "A site shows labels. If these answers are labels, and not users' words, add:"
            yield f"  options = {json.dumps(answers, ensure_ascii=False)}"
    elif not (first.fields or first.questions):
        for labels in task_set.kind.fields.values():
            yield f"Its labels, which a site shows, seem to be {listed(map(excerpt, labels), 30)}."
        if others := unlisted_answers(task_set.kind.calls, task_set.kind.fields):
            seen = _with_counts(others)
            yield f"Other answers count as invalid, unless you add them to options: {seen}."


def _with_counts(answers: Counter[str]) -> str:
    return listed(f"{excerpt(text)!r} ({count:,})" for text, count in answers.most_common())
