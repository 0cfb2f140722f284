"""policy.json: a piece of advice, frozen for an application to apply."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from toolkit.advice.recommend import Advised
from toolkit.advice.request import Request, shared_request
from toolkit.cassette.lines import sha256
from toolkit.errors import BadInput, CheckFailed, excerpt, listed, needs_upgrade
from toolkit.protocols.answers import sum_tolerance
from toolkit.protocols.prompts import instructions_content
from toolkit.protocols.services import is_chat
from toolkit.protocols.systemone_questions import systemone_question
from toolkit.replayer.replayed import Replayed
from toolkit.scores.columns import Level
from toolkit.scores.grid import Grid
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.hits import hit_limit, label_shares
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.sampling import LabelMix, Mix
from toolkit.scores.scopes import Scope, ScopeKey, all_scopes
from toolkit.stats.monitor import HORIZON
from toolkit.stats.recalibration import CLIP
from toolkit.study.item import Item, Question
from toolkit.study.schema import Count, Fraction, Model, Recommend
from toolkit.study.watched import LabelShares
from toolkit.study.wording import worded
from toolkit.textfile import read_text

POLICY_FORMAT = 2
DEFAULT_AUDIT_SHARE, MAX_AUDIT_SHARE = 0.02, 0.1
Probability = Annotated[float, Meta(ge=0, le=1)]
_NOTE = "Every cut is on probabilities[label], never on a reply's confidence field."


class Build(Struct):
    """A model as it was when the policy was written."""

    name: str
    service: str | None
    model: str | None
    served: list[str]
    """What its replies called it."""
    settings: dict[str, str]
    """A hash of each key that shapes its requests. The keys themselves may quote users."""
    labels: LabelShares = {}
    """How often it gave each label, in a policy that has a baseline."""


class Audit(Struct):
    """The settings with which an application draws audits, and `toolkit watch` tests them."""

    share: Probability
    """The share of live requests to send to the baseline too."""
    limit: Fraction
    """The share of audits that may be hits."""
    horizon: Count
    """How many audits share a 5% chance of a false alarm."""
    n_effective: Count
    """How many independent items stood behind the policy's own figures."""


class Recalibration(Struct):
    """The Platt scaling that corrects a question's probabilities. The cuts never use it."""

    label: str | None
    slope: float
    intercept: float
    clip: float


class AskedQuestion(Struct):
    """A question as the model is asked it. A field that differs between items is None."""

    type: str | None
    instructions: Any
    criteria: Any
    options: int | None
    sum: tuple[float, float]
    """The bounds of a usable vector's sum."""
    label: str | None = None
    """The label whose probability is read. None means the chosen label."""
    recalibration: Recalibration | None = None


class Policy(Struct, kw_only=True):
    """The contents of policy.json."""

    format: int = POLICY_FORMAT
    kind: Literal["replace", "cascade", "threshold", "guard"]
    note: str = _NOTE
    cuts: dict[Literal["threshold", "allow_below", "block_above"], Probability]
    otherwise: Literal["accept", "escalate", "review"]
    positive: str | None = None
    promises: dict[Literal["margin", "max_error", "min_recall", "max_false_alarms"], Fraction]
    observed: dict[str, float | None]
    mix: list[LabelMix] = []
    """The shares of labels for which the promises were made, if they are not the sample's own."""
    returned: bool = True
    """Whether the choice is the one that came back, and not the most probable."""
    rescale: bool = False
    questions: dict[str, AskedQuestion] = {}
    request: Request | None = None
    """None if the items' requests differ in more than their state, or were not made by toolkit."""
    audit: Audit | None = None
    """None if there is no baseline to audit with."""
    model: Build
    baseline: Build | None = None
    study: str | None = None
    task_set: str
    question: str | None
    padding: Level
    digest: str | None

    @property
    def scope_key(self) -> ScopeKey:
        return ScopeKey(self.task_set, self.padding, self.question)

    @property
    def kept_from(self) -> float:
        """The lowest confidence at which the cheap model's answer is kept."""
        return -math.inf if self.kind == "replace" else self.cuts.get("threshold", math.inf)

    def move_to(self, task_set: str) -> None:
        """Make it a policy for another task set, with the same mix."""
        self.mix = [
            replace(mix, task_set=task_set) if mix.task_set == self.task_set else mix
            for mix in self.mix
        ]
        self.task_set = task_set

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def read_policy(path: Path) -> Policy:
    try:
        raw = msgspec.json.decode(read_text(path), type=dict[str, Any])
        if isinstance(file_format := raw.get("format"), int) and file_format > POLICY_FORMAT:
            raise needs_upgrade(path, f"it has policy format {file_format}")
        for build in (raw.get("model"), raw.get("baseline")):
            # Policy format 1 stored the settings themselves, under "request".
            if isinstance(build, dict) and isinstance(build.get("request"), dict):
                build["settings"] = _hashed(build["request"])
        return msgspec.convert(raw, Policy)
    except (msgspec.DecodeError, msgspec.ValidationError, RecursionError) as error:
        raise BadInput(
            f"{path}: this is no policy ({excerpt(str(error), 150)}). Write one with toolkit "
            "recommend --out."
        ) from None


def policy_row(advised: Advised) -> GuardRow | VerdictRow | ThresholdRow | None:
    """Return the row that a policy would hold: a guard, else the verdict, else a threshold."""
    if advised.settings.positive:
        return guard if (guard := advised.guard) and guard.reviewed is not None else None
    if (verdict := advised.verdict) and verdict.advises_a_change:
        return verdict
    if verdict and not advised.wants_a_threshold:
        return None
    scope_key = ScopeKey.of(advised.thresholds[0]) if advised.thresholds else None
    safe = [row for row in advised.thresholds if ScopeKey.of(row) == scope_key and row.coverage]
    return max(safe, key=lambda row: (row.coverage or 0) * row.n, default=None)


def policy_for(advised: Advised) -> Policy:
    """Return the policy for the leading advice. Raise `CheckFailed` if no change is advised."""
    replayed = advised.replayed
    if not (row := policy_row(advised)):
        hint = ""
        if not advised.settings.positive and any(cut.coverage for cut in advised.thresholds):
            hint = " For one model's threshold, give --model and --max-error."
        raise CheckFailed(
            f"{replayed.folder.path}: no change is advised, so no policy is written.{hint}"
        )
    if isinstance(row, GuardRow | ThresholdRow) and advised.settings.question in (None, "all"):
        table = advised.tables.guards if isinstance(row, GuardRow) else advised.thresholds
        names = {other.question: None for other in table if other.task_set == row.task_set}
        if len(names) > 1:
            raise BadInput(
                f"A policy is for one question. Choose it with --question: {listed(names, 20)}."
            )
    model, scoring = replayed.folder.model(row.model), replayed.grid.study.scoring
    policy = Policy(
        **_policy_fields(row),
        positive=row.positive if isinstance(row, GuardRow) else None,
        mix=advised.mix.mixes_at(scope_at(replayed.grid, ScopeKey.of(row)).rows),
        returned=scoring.answer == "returned",
        rescale=scoring.probabilities == "rescaled" or is_chat(model),
        model=build_of(replayed, row.model),
        baseline=build_of(replayed, row.baseline) if isinstance(row, VerdictRow) else None,
        task_set=row.task_set,
        question=row.question,
        padding=row.padding,
        digest=replayed.digest,
    )
    policy.questions = questions_of(items_at(replayed.grid, policy.scope_key), model, policy)
    add_request_and_audit(policy, replayed, advised.settings)
    _add_recalibrations(policy, replayed)
    return policy


def _add_recalibrations(policy: Policy, replayed: Replayed) -> None:
    wanted = policy.model.name, policy.task_set, policy.padding
    for row in replayed.tables.calibration:
        asked = policy.questions.get(row.question or next(iter(policy.questions)))
        if (row.model, row.task_set, row.padding) == wanted and asked and row.is_fixed_by_scaling:
            scaling = row.slope or 0.0, row.intercept or 0.0
            asked.recalibration = Recalibration(row.scaled_label, *scaling, CLIP)


def add_request_and_audit(policy: Policy, replayed: Replayed, settings: Recommend) -> None:
    """Fill in what an application and `toolkit watch` need, from the policy's own recording."""
    grid, model = replayed.grid, replayed.folder.model(policy.model.name)
    items = items_at(grid, policy.scope_key)
    policy.study = replayed.folder.path.resolve().parent.name
    if not replayed.folder.manifest.is_import:
        task = next(task for task in grid.study.tasks if task.name == items[0].task_set)
        policy.request = shared_request(items, model, task.state)
    if not policy.baseline:
        return
    cheap, baseline = (grid.first_runs[build.name] for build in (policy.model, policy.baseline))
    pair = Pairing(grid, cheap, baseline, scope_at(grid, policy.scope_key), Mix(grid, settings))
    answered = baseline.reached[pair.rows]
    rows, sample = pair.rows[answered], pair.sample.where(answered)
    for build in (policy.model, policy.baseline):
        build.labels = label_shares(grid, build.name, rows, sample)
    kept = pair.kept_from(policy.kept_from)
    limit = hit_limit(pair, kept, policy.promises["margin"])
    n_effective = max(1, pair.sample.effective_size(kept))
    policy.audit = Audit(_audit_share(settings.volume), limit, HORIZON, n_effective)


def _audit_share(monthly_volume: int | None) -> float:
    """Return the share that fills one horizon in a year, to two digits."""
    if not monthly_volume:
        return DEFAULT_AUDIT_SHARE
    return min(float(f"{HORIZON / 12 / monthly_volume:.2g}"), MAX_AUDIT_SHARE)


def _policy_fields(row: GuardRow | VerdictRow | ThresholdRow) -> dict[str, Any]:
    """Return the fields of a policy that depend on the kind of advice."""

    def figures(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(row, name)) is not None}

    if isinstance(row, GuardRow):
        promises = {} if row.allow_below is None else figures("min_recall")
        promises |= {} if row.block_above is None else figures("max_false_alarms")
        observed = figures("positives", "negatives", "recall", "false_alarms", "reviewed")
        kind, otherwise, cuts = "guard", "review", figures("allow_below", "block_above")
    elif isinstance(row, VerdictRow):
        promises, observed = figures("margin"), figures("n", "kept", "saving_per_1k_usd")
        kind, cuts = row.verdict, figures("threshold")
        otherwise = "accept" if kind == "replace" else "escalate"
    else:
        promises, observed = figures("max_error"), figures("n", "coverage", "error")
        kind, otherwise, cuts = "threshold", "escalate", figures("threshold")
    return {
        "kind": kind,
        "cuts": cuts,
        "otherwise": otherwise,
        "promises": promises,
        "observed": observed,
    }


def scope_at(grid: Grid, scope_key: ScopeKey) -> Scope:
    """Return the scope that a policy applies to, or raise `BadInput` if the recording lacks it."""
    if scope := next((other for other in all_scopes(grid) if other.key == scope_key), None):
        return scope
    question = f", question {scope_key.question}" if scope_key.question else ""
    raise BadInput(
        f"--policy: the recording has nothing for the task set {scope_key.task_set}{question} at "
        f"padding {scope_key.padding}. Name its task set with --task-set."
    )


def build_of(replayed: Replayed, name: str) -> Build:
    model = replayed.folder.model(name)
    served = {row.served_model: None for row in replayed.tables.served if row.model == name}
    return Build(name, model.service, model.model, list(filter(None, served)), settings_of(model))


def settings_of(model: Model) -> dict[str, str]:
    """Return a hash of each key that shapes the model's requests."""
    keys = ["prompt", "prompt_for_questions", "system", "body"]
    if is_chat(model):
        keys.append("reply")
    return _hashed({key: value for key in keys if (value := getattr(model, key))})


def _hashed(settings: dict[str, Any]) -> dict[str, str]:
    encode = msgspec.json.Encoder(order="sorted").encode
    return {key: sha256(encode(value))[:16] for key, value in settings.items()}


def changed_settings(build: Build, model: Model) -> list[str]:
    """Return the keys of the model that have changed since the policy was written."""
    old, new = build.settings, settings_of(model)
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return keys if build.model == model.model else ["model", *keys]


def items_at(grid: Grid, scope_key: ScopeKey) -> list[Item]:
    return list(
        {entry.key: entry.item for entry in grid.at(scope_at(grid, scope_key).rows)}.values()
    )


def questions_of(items: Sequence[Item], model: Model, policy: Policy) -> dict[str, AskedQuestion]:
    """Return the questions whose answers the policy reads, as this model is asked them."""
    by_name: dict[str, list[tuple[Question, dict[str, Any]]]] = {}
    for item in (worded(item, model) for item in items):
        for question in item.questions:
            if policy.question in (None, question.name):
                instructions = instructions_content(model.instructions, item, question)
                sent = systemone_question(question, instructions)
                by_name.setdefault(question.name, []).append((question, sent))
    if any(len(asked) < len(items) for asked in by_name.values()):
        raise BadInput("A policy is for one set of questions. Choose it with --task-set.")
    return {name: _asked_question(asked, model, policy) for name, asked in by_name.items()}


def reworded_questions(items: Sequence[Item], model: Model, policy: Policy) -> list[str]:
    """Return the names of the questions that are no longer asked as the policy has them."""
    now = questions_of(items, model, policy)
    return [
        name
        for name in now | policy.questions
        if (old := policy.questions.get(name)) is None
        or (new := now.get(name)) is None
        or any(
            getattr(old, part) not in (None, getattr(new, part))
            for part in ("type", "instructions", "criteria")
        )
    ]


def _asked_question(
    asked: list[tuple[Question, dict[str, Any]]], model: Model, policy: Policy
) -> AskedQuestion:
    """Describe one question, given each item's version of it and how that is sent."""
    first, label = asked[0][0], policy.positive
    answers_by_label = model.service in (None, "python") or (
        is_chat(model) and model.reply != "systemone"
    )
    if label and first.traits.has_levels and not answers_by_label:
        # System One numbers the levels from 0.
        label = str(list(first.options).index(label))
    tolerance = sum_tolerance(min(len(question.options) for question, _ in asked))
    return AskedQuestion(
        type=_common_value(sent["type"] for _, sent in asked),
        instructions=_common_value(sent["instructions"] for _, sent in asked) or None,
        criteria=_common_value(sent.get("criteria", {}) for _, sent in asked),
        options=_common_value(len(question.options) for question, _ in asked),
        sum=(1e-9, 1e15) if policy.rescale else (round(1 - tolerance, 9), round(1 + tolerance, 9)),
        label=label,
    )


def _common_value(values: Iterable[Any]) -> Any:
    """Return the value if all are equal, and otherwise None."""
    first, *rest = values
    return first if all(value == first for value in rest) else None
