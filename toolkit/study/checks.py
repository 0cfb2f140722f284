"""Checks that span several keys of a study."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, product

from toolkit.errors import BadInput, listed, suggest
from toolkit.study.item import Item
from toolkit.study.judging import check_raters, check_swap
from toolkit.study.mix import check_prevalence
from toolkit.study.schema import ALL, Family, Model, Study, TaskSet

FIRST_ATTEMPT, BOTH_VALID = "first-attempt", "both-valid"


def check_study(study: Study, groups: Sequence[str], where: str) -> None:
    """Check the names in a study, and the keys of each task set, group and pool."""
    check_names([model.name for model in study.models], "model", where)
    pools = [ALL, *(pool.name for pool in study.pools)] if len(study.tasks) != 1 else []
    check_names([*pools, *(task.name for task in study.tasks)], "task set", where)
    check_names([family.name for family in study.families], "family", where)
    check_names(
        [FIRST_ATTEMPT, BOTH_VALID, *(subset.name for subset in study.subsets)], "subset", where
    )
    for task in study.tasks:
        _check_task(task, f"{where}, task set {task.name!r}")
        check_raters(task, f"{where}, task set {task.name!r}")
        check_swap(task, f"{where}, task set {task.name!r}")
    for model in study.models:
        if groups and model.group:
            _check_known(model.group, groups, f"{where}, model {model.name!r}: unknown group")
        if model.group and study.model_named(model.group):
            raise BadInput(f"{where}: {model.group!r} names a model and a group. Rename one.")
    for pool in study.pools:
        if bool(pool.task_sets) == (pool.min_accuracy is not None):
            raise BadInput(f"{where}, pool {pool.name!r}: give task_sets or min_accuracy.")


def check_references(study: Study, where: str) -> None:
    """Check the names that point at models and task sets. An import knows those only later."""
    models = [model.name for model in study.models]
    sides = [*models, *(model.group for model in study.models if model.group)]
    task_sets = [task.name for task in study.tasks]
    for family in study.families:
        for name in (name for pair in family.pairs for name in pair):
            _check_known(name, sides, f"{where}, family {family.name!r}: unknown model or group")
        if not pairs_of(family, study):
            raise BadInput(f'{where}, family {family.name!r}: give it pairs = [["a", "b"]].')
    for pool in study.pools:
        for name in pool.task_sets:
            _check_known(name, task_sets, f"{where}, pool {pool.name!r}: unknown task set")
    for subset in study.subsets:
        if subset.task_set:
            problem = f"{where}, subset {subset.name!r}: unknown task set"
            _check_known(subset.task_set, task_sets, problem)
    for role in ("baseline", "model"):
        if name := getattr(study.recommend, role):
            _check_known(name, models, f"{where}: unknown {role}")
            if not study.without_skipped().model_named(name):
                raise BadInput(f"{where}: the {role} is skipped. Name another under [recommend].")


def check_recommend(study: Study, items: Sequence[Item], where: str) -> None:
    """Check that `[recommend]` names a task set, question and label that the items have."""
    settings = study.recommend
    names = [ALL, *(task.name for task in study.tasks), *(pool.name for pool in study.pools)]
    if settings.model and settings.model == settings.baseline:
        raise BadInput(f"{where}: {settings.model} can't be its own baseline. Name another.")
    if settings.task_set:
        _check_known(settings.task_set, names, f"{where}: unknown task set")
    in_scope = [i for i in items if i.task_set == settings.task_set] or items
    asked = [question for item in in_scope for question in item.questions]
    if settings.question:
        known = list(dict.fromkeys([ALL, *(question.name for question in asked)]))
        _check_known(settings.question, known, f"{where}: unknown question")
    if settings.positive:
        chosen = [question for question in asked if question.name == settings.question] or asked
        labels = list(dict.fromkeys(label for question in chosen for label in question.options))
        _check_known(settings.positive, labels, f"{where}: unknown positive label")
    elif settings.min_recall or settings.max_false_alarms or settings.miss_cost:
        raise BadInput(f"{where}: a guard needs the label that it must catch. Give it as positive.")
    check_prevalence(settings, in_scope, where)


def check_subsets(study: Study, known: Mapping[str, Collection[str]], where: str) -> None:
    """Refuse an id that no item has. `known` has each task set's ids, sampled or not."""
    for subset in study.subsets:
        ids = {
            item_id for name in known if subset.task_set in (None, name) for item_id in known[name]
        }
        if unknown := [
            item_id
            for item_id in (*(subset.include or []), *subset.exclude)
            if str(item_id) not in ids
        ]:
            raise BadInput(
                f"{where}, subset {subset.name!r}: no item has the id {listed(unknown)}. "
                "Correct the ids, or remove the subset."
            )


def check_answer_field(model: Model, items: Sequence[Item], where: str) -> None:
    """Check that `answer_field` gives paths by question where there are several."""
    if isinstance(model.answer_field, dict):
        names = list(dict.fromkeys(q.name for item in items for q in item.questions))
        for name in model.answer_field:
            _check_known(name, names, f"{where}, answer_field: unknown question")
    elif model.answer_field and (item := next((i for i in items if len(i.questions) > 1), None)):
        raise BadInput(
            f"{where}: {item.task_set} has several questions, so give each its path, as in "
            f'answer_field = {{ {item.questions[0].name} = "{model.answer_field}" }}.'
        )


def pairs_of(family: Family, study: Study) -> list[tuple[str, str]]:
    """Return a family's pairs of models in order, each once, with groups expanded."""

    def members(name: str) -> list[str]:
        return [model.name for model in study.models if name in (model.name, model.group)]

    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for a, b in family.pairs:
        for pair in combinations(members(a), 2) if a == b else product(members(a), members(b)):
            if pair[0] != pair[1]:
                pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


def check_names(names: Sequence[str], kind: str, where: str) -> None:
    """Refuse a name that is unprintable, too long, like a path or used twice."""
    seen = set()
    for name in names:
        if not name.strip() or not name.isprintable() or len(name) > 100:
            fix = "Use 1 to 100 printable characters, on one line."
            raise BadInput(f"{where}: {name!r} can't name a {kind}. {fix}")
        if re.search(r"(^|[/\\])\.\.($|[/\\])|^[/\\]", name):
            raise BadInput(f"{where}: the {kind} name {name!r} looks like a path. Rename it.")
        # Some file systems ignore letter case.
        if name.casefold() in seen:
            raise BadInput(f"{where}: the {kind} name {name!r} is taken. Choose another.")
        seen.add(name.casefold())


def _check_task(task: TaskSet, where: str) -> None:
    check_names([ALL, *task.questions], "question", where)
    if task.questions and (task.question or task.options or task.type or "label" in task.columns):
        raise BadInput(
            f"{where}: it has questions, so move its question, options, type and label column "
            "into one of them."
        )
    if not task.padding or len(set(task.padding)) < len(task.padding):
        raise BadInput(f"{where}: list each padding once, as in padding = [0, 4000].")
    if task.position == [] or len(set(task.positions)) < len(task.positions):
        raise BadInput(f'{where}: list each position once, as in position = ["start", "end"].')
    if len(task.positions) > 1 and 0 not in task.padding:
        raise BadInput(f"{where}: positions are compared with the unpadded item. Add 0 to padding.")
    if any(isinstance(name, list) for role, name in task.columns.items() if role != "options"):
        raise BadInput(f"{where}: only options can be several columns. To join texts, use state.")
    if task.questions and isinstance(task.columns.get("options"), list):
        raise BadInput(f"{where}: it has questions, so give each of them its own options.")
    if task.balanced and "count" in task.columns:
        raise BadInput(f"{where}: counts describe a random sample, so remove balanced.")
    if task.settings and not task.generator:
        raise BadInput(f"{where}: only a generator has settings. Remove them.")


def check_source(task: TaskSet, where: str) -> None:
    """Check that a task set has one source, and only the keys that this source takes.

    Only recording needs this. A study that just gives settings to an import has no source.
    """
    if sum(source is not None for source in (task.file, task.dataset, task.generator)) != 1:
        raise BadInput(f"{where}: give exactly one of file, dataset and generator.")
    if not task.file and (task.columns or task.sheet or task.options):
        raise BadInput(f"{where}: only a file has columns, sheet and options. Remove them.")
    if not task.file and (task.label_is or task.header or task.encoding):
        raise BadInput(f"{where}: only a file has label_is, header and encoding. Remove them.")
    if not task.file and (task.unlabelled or task.labels):
        raise BadInput(f"{where}: only a file can lack labels. Remove unlabelled and labels.")
    if not task.file and (task.state or task.questions or task.raters):
        raise BadInput(f"{where}: only a file has state, questions and raters. Remove them.")


def _check_known(name: str, known: Sequence[str], problem: str) -> None:
    if name not in known:
        raise BadInput(f"{problem} {name!r}. {suggest(name, known)}")
