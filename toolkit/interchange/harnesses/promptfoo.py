"""The results that `promptfoo eval --output` writes, as JSON or JSON Lines."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from toolkit.errors import BadInput, counted, excerpt, listed
from toolkit.interchange.harnesses.records import WRITE_AGAIN, LocatedValue, typed
from toolkit.interchange.harnesses.sample import (
    Harness,
    LoggedItem,
    failure_after,
    not_a_choice_error,
)
from toolkit.interchange.options import Warn
from toolkit.protocols.documents import Document, amount, child, integer_amount

PROMPTFOO = Harness("promptfoo", leaves_out_errors=False)
_GOLD_ASSERTIONS = ("equals", "contains", "icontains", "starts-with")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class _Assertion(Struct):
    type: str = ""
    value: Any = None


class _Test(Struct, rename={"assertions": "assert"}):
    vars: Document = {}
    assertions: list[_Assertion] = []


class _Check(Struct, rename={"passed": "pass"}):
    passed: bool
    assertion: _Assertion | None = None
    metadata: Document = {}


class _Grading(Struct, rename="camel"):
    component_results: list[_Check] = []


class _Response(Struct, rename="camel"):
    output: Any = None
    cached: bool = False
    cost: float | None = None
    finish_reason: str | None = None
    is_refusal: bool = False
    log_probs: list[float] | None = None
    token_usage: Document = {}


class _Provider(Struct):
    id: str
    label: str | None = None


class _Prompt(Struct):
    raw: str = ""
    label: str = ""


class _Result(Struct, rename="camel"):
    provider: _Provider
    prompt: _Prompt
    prompt_idx: int
    test_idx: Annotated[int, Meta(ge=0)]
    test_case: _Test
    success: bool
    response: _Response | None = None
    grading_result: _Grading | None = None
    error: str | None = None
    latency_ms: float | None = None


def is_output(value: Document) -> bool:
    return isinstance(child(value, "results").get("results"), list)


def is_result(value: Document) -> bool:
    return {"testCase", "promptIdx"} <= value.keys()


def read_output(path: Path, output: Document, warn: Warn) -> list[LoggedItem]:
    records = ((f"result {n}", result) for n, result in enumerate(output["results"]["results"], 1))
    return read_results(path, records, warn, child(output, "config").get("description"))


def read_results(
    path: Path, records: Iterable[LocatedValue], warn: Warn, description: object = None
) -> list[LoggedItem]:
    rows = [
        (location, typed(record, _Result, f"{path}, {location}")) for location, record in records
    ]
    if not rows:
        raise BadInput(f"{path}: it holds no results. {WRITE_AGAIN}")
    rows.sort(key=lambda row: (row[1].prompt_idx, row[1].test_idx))
    results = [result for _, result in rows]
    models, repeats = _models(results), _repeats(results)
    samples = []
    for location, result in rows:
        assertion = _gold_assertion(result, f"{path}, {location}")
        item, run = divmod(result.test_idx, repeats)
        sample = LoggedItem(
            harness=PROMPTFOO,
            file=str(path),
            location=location,
            model=models[result.prompt_idx],
            run=run + 1,
            task_set=excerpt(str(description or ""), 100) or "promptfoo",
            item_id=str(item + 1),
            text=_input(result, assertion),
            identity=json.dumps(result.test_case.vars, sort_keys=True),
            gold=_gold(result, assertion, f"{path}, {location}"),
            reply="",
            right=False,
            searched=assertion.type != "equals",
            failure="provider_error",
        )
        if check := _check_of(result, assertion):
            _add_reply(sample, result, check)
        elif result.success or not result.error:
            raise BadInput(f"{sample.where}: its assertion has no result. {WRITE_AGAIN}")
        samples.append(sample)
    if differing := sum(sample.right != result.success for sample, result in zip(samples, results)):
        warn(
            f"{path}: other assertions decided {counted(differing, 'result')}. Accuracy rests on "
            "the label's assertion alone, so it differs from promptfoo's pass rate."
        )
    return samples


def _models(results: list[_Result]) -> dict[int, str]:
    """Name a model for each column of promptfoo's table, which is a provider with a prompt."""
    columns = {
        result.prompt_idx: (result.provider.label or result.provider.id, result.prompt.label)
        for result in results
    }
    providers = Counter(provider for provider, _ in columns.values())
    labels = Counter(columns.values())
    names = {}
    for index, (provider, label) in columns.items():
        is_name = labels[provider, label] == 1 and re.fullmatch(r"[\w .:-]{1,30}", label)
        detail = label if is_name else f"column {index + 1}"
        names[index] = provider if providers[provider] == 1 else f"{provider} ({detail})"
    return names


def _repeats(results: list[_Result]) -> int:
    """Return how often each test was repeated.

    `--repeat` numbers each repeat as the next test, and leaves no other sign.
    """
    tests = {result.test_idx: result.test_case for result in results}
    alike = (list(same) for _, same in groupby(sorted(tests), key=tests.__getitem__))
    return math.gcd(*(edge for same in alike for edge in (same[0], len(same))))


def _gold_assertion(result: _Result, where: str) -> _Assertion:
    assertions = result.test_case.assertions
    if (
        len(naming := [assertion for assertion in assertions if assertion.type in _GOLD_ASSERTIONS])
        != 1
    ):
        found = listed(excerpt(assertion.type) for assertion in assertions) or "none"
        raise not_a_choice_error(
            where,
            f"exactly one assertion must name the right answer ({listed(_GOLD_ASSERTIONS)}), and "
            f"it has {found}",
        )
    return naming[0]


def _check_of(result: _Result, assertion: _Assertion) -> _Check | None:
    checks = (result.grading_result or _Grading()).component_results
    return next((c for c in checks if c.assertion and c.assertion.type == assertion.type), None)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _gold(result: _Result, assertion: _Assertion, where: str) -> str:
    """Return the right answer. A failed call has no rendered value, so variables are filled in."""
    check, variables = _check_of(result, assertion), result.test_case.vars
    gold = _as_text(
        (check.metadata if check else {}).get("renderedAssertionValue", assertion.value)
    )
    gold = _VARIABLE.sub(lambda name: _as_text(variables.get(name[1], name[0])), gold).strip()
    if assertion.value is None or not gold or re.search(r"\{[{%]|^file://", gold):
        raise BadInput(
            f"{where}: the right answer is not in the file, only {excerpt(gold)!r}. Give the "
            "assertion a plain value, or one variable as in {{label}}."
        )
    return gold


def _input(result: _Result, assertion: _Assertion) -> str:
    """Return the test's variables as text, without the one that holds the gold."""
    gold_variables = _VARIABLE.findall(_as_text(assertion.value))
    shown = {k: value for k, value in result.test_case.vars.items() if k not in gold_variables}
    if not shown:
        return result.prompt.raw
    return _as_text(next(iter(shown.values())) if len(shown) == 1 else shown)


def _add_reply(sample: LoggedItem, result: _Result, check: _Check) -> None:
    response = result.response or _Response()
    sample.right = check.passed
    sample.reply = "" if response.output is None else _as_text(response.output)
    sample.failure = "refused" if response.is_refusal else failure_after(response.finish_reason)
    if response.log_probs and all(-math.inf < logprob <= 0 for logprob in response.log_probs):
        sample.reply_probability = float(f"{math.exp(sum(response.log_probs)):.6g}")
    if not response.cached:  # The cache answers at once and for nothing, which the model does not.
        sample.cost_usd = amount(response.cost)  # The result's own cost is 0 where it is unknown.
        latency_ms = amount(result.latency_ms)
        sample.latency_s = None if latency_ms is None else latency_ms / 1000
        sample.input_tokens = integer_amount(response.token_usage.get("prompt")) or None
