"""The messages that say why a model stopped, and how to fix it."""

from collections.abc import Iterator, Mapping

from toolkit.cassette.exchange import Exchange
from toolkit.errors import counted, excerpt, listed
from toolkit.protocols.answers import UNUSABLE
from toolkit.protocols.costs import CostBound
from toolkit.protocols.documents import parse_object
from toolkit.protocols.failures import TIMEOUT, embedded_status, error_message
from toolkit.protocols.reading import Reading
from toolkit.protocols.services import is_chat, written_text
from toolkit.protocols.wire import read_reply
from toolkit.recorder.budget import Budget
from toolkit.recorder.steps import Stop
from toolkit.recorder.work import Work
from toolkit.replayer.replayed import Replayed
from toolkit.study.item import Item, Key
from toolkit.study.schema import Model, Study
from toolkit.transport.endpoints import Endpoint

_GIVE_A_PRICE = "Give it a price, as in price = { input = 0.04, output = 0 }"
_ACCEPT_INVALID = "To score such replies as wrong, record again with --accept-errors."
_CACHED = (
    "An item that was asked again came back with the id of its earlier reply, as from a cache, "
    "which does not show that the model is answering. Turn off any cache in front of the model."
)
_ACCEPT_ERRORS = "If these items can never succeed, --accept-errors scores them as provider errors."
_SKIP_ADVICE = (
    'If the model is gone for good, add skip = "retired" to it, and the study can finish.'
)
NO_LOGPROBS = (
    "its reply holds no logprobs, so it can give no probabilities. Turn them on in the server, "
    'or use reply = "probabilities" or "label".'
)
MAX_UNEXPLAINED_FAILURE_SHARE = 0.25
"""The share of a model's outcomes above which one of its failures is shown."""
SPEND_UNKNOWN = (
    f"its replies state no cost, so --budget can't be kept. {_GIVE_A_PRICE}, or "
    "price = { input = 0 } if it is free, or leave out --budget."
)


def missing_keys(endpoint: Endpoint) -> str:
    return f"set {' and '.join(endpoint.missing)} in the environment or in a .env file."


def unreachable(endpoint: Endpoint, detail: str) -> str:
    why = f" ({excerpt(detail, 160)})" if detail else ""
    if "certificate" in detail.lower():
        return (
            f"the certificate of {endpoint.host} is not trusted{why}. Check the url. If it is "
            "right, set SSL_CERT_FILE to the certificate of your own authority or proxy."
        )
    if "SSL" in detail:
        fix = "If the server speaks plain HTTP, begin the model's url with http://."
    elif endpoint.is_loopback:
        fix = "Start the server, or correct the model's url."
    else:
        fix = "Check the network, any proxy that is set, and the model's url."
    return f"can't reach {endpoint.host}{why}. {fix}"


def rejected(endpoint: Endpoint, exchange: Exchange, reading: Reading) -> str:
    status = _status(exchange)
    if reading.fault == "spent":
        fix = "Wait for the allowance to renew, or add credit."
    elif reading.culprit == "key":
        key = endpoint.key_env
        fix = f"Check the key in {key}." if key else "Name a key with key_env."
    elif 300 <= status < 400:
        fix = "Redirects are never followed, so give the final address as url."
    elif reading.culprit == "model":
        fix = f"Check the model's id and url. {_SKIP_ADVICE}"
    else:
        fix = "Check the model's settings and url."
    return f"{endpoint.host} answered {described(exchange)}. {fix}"


def function_failed(model: Model, exchange: Exchange, problem: str) -> str:
    return f"for {exchange.key}, {model.function} {problem}. Mend it, and record again."


def wait_too_long(endpoint: Endpoint, wait_s: float) -> str:
    return f"{endpoint.host} asks for a wait of {wait_s / 60:,.0f} minutes. Come back after that."


def why_stopped(
    stop: Stop, study: Study, work: Work, endpoint: Endpoint, connection_error: str
) -> str:
    """Explain why the rule stopped a model, quoting the server. `connection_error` is masked."""
    model, cached = work.model, any(entry.from_cache for entry in stop.failures)
    # A control from a cache looks like an answer, so any other failure says more.
    if not (
        last := next((entry for entry in reversed(stop.failures) if not entry.from_cache), None)
    ):
        return _CACHED
    assert last.failure
    if last.fault == "unreachable":
        return unreachable(endpoint, connection_error)
    reading = read_reply(last.failure, work.log.items[last.ask.key], model, study.scoring)
    if last.fault == "rejected" and not work.log.was_answered:
        return rejected(endpoint, last.failure, reading)
    if last.fault:
        return _explain_errors(stop, endpoint, last.failure, reading) + (
            f" {_CACHED}" if cached else ""
        )

    # A model that has answered before has no wrong setting to mend.
    needs_fix = stop.why == "never answered" or reading.status != "invalid"
    sample = _sample_reply(study, work.log.items, model, last.failure, with_fix=needs_fix)
    count = len(stop.failures)
    if stop.why == "never answered" and stop.question:
        problem = f"the question {stop.question} got no valid answer on any of {count} items."
    elif stop.why == "never answered":
        problem = f"none of its first {count} replies held a valid answer."
    elif stop.why == "no control":
        items = counted(len({entry.ask.key for entry in stop.failures}), "long item")
        problem = (
            f"{items} got no valid answer, and only shorter ones are being answered, so none of "
            "them is scored. Check the account's credit and limits."
        )
    elif cached:
        problem = f"its last replies held no valid answer. {_CACHED}"
    else:
        answer = f"an answer to {stop.question}" if stop.question else "a valid answer"
        problem = (
            f"its replies have stopped holding {answer}, even for items that it answered before, "
            "so they are not scored. Check the server and the account's credit."
        )
    return f"{problem} {sample}\n{_ACCEPT_INVALID}"


def _explain_errors(stop: Stop, endpoint: Endpoint, last: Exchange, reading: Reading) -> str:
    """Explain a stop whose last failure was a provider error."""
    if reading.fault == "throttled":
        return (
            f"{endpoint.host} keeps answering {described(last)}. That is a limit of the account, "
            "so wait, or set a lower requests_per_minute or concurrency."
        )
    if stop.why == "no control":
        return (
            f"requests for {counted(len(stop.failures), 'item')} keep failing, such as "
            f"{last.key} with {described(last)}. No item of that length is being answered, so "
            f"none of them is scored. Check the account's credit and limits. {_ACCEPT_ERRORS}"
        )
    fix = "or raise timeout_s" if last.error == TIMEOUT else "and the model's settings"
    return (
        f"requests to {endpoint.host} keep failing, the last with {described(last)}. Nothing "
        f"shows that the items are at fault, so none is scored. Check the server, {fix}. "
        + (f"{_SKIP_ADVICE} " if reading.culprit == "model" else "")
        + _ACCEPT_ERRORS
    )


def no_longer_read(
    study: Study, asked: Mapping[Key, Item], model: Model, question: str | None, exchange: Exchange
) -> str:
    """Explain that a changed study would find no valid answer in replies that had one."""
    sample = _sample_reply(study, asked, model, exchange)
    answer = f"an answer to the question {question}" if question else "a valid answer"
    return (
        f"model {model.name!r}: after this change none of its recorded replies "
        f"holds {answer}, so nothing was asked. {sample}\n{_ACCEPT_INVALID}"
    )


def _sample_reply(
    study: Study,
    asked: Mapping[Key, Item],
    model: Model,
    exchange: Exchange,
    *,
    with_fix: bool = True,
) -> str:
    """Quote one reply that has no valid answer, and give the likely fix."""
    reading = read_reply(exchange, asked[exchange.key], model, study.scoring)
    flaw = reading.flaw
    fixes = {
        "truncated": "Raise max_tokens, or lower effort.",
        "too_long": "Lower max_tokens if it fills the window, or use shorter items.",
        "refused": "Check the prompt, and the account's standing.",
    }
    if flaw == UNUSABLE:
        fixes["invalid"] = 'To let such a label stand, set unusable_probabilities = "ignored".'
    elif model.function:
        labels = (label for question in asked[exchange.key].questions for label in question.options)
        fixes["invalid"] = f"Have the function return one of the labels: {listed(labels, 12)}."
    elif model.reply == "text":
        fixes["invalid"] = "Have the prompt ask for one of the labels, or check answer_field."
    elif not is_chat(model):
        fixes["invalid"] = "Check that the server speaks the API that service names."
    elif study.scoring.parse == "strict":
        fixes["invalid"] = 'Check that the server follows JSON schemas, or set parse = "lenient".'
    else:
        fixes["invalid"] = "Check that the server follows JSON schemas, and the model's prompt."
    words = written_text(parse_object(exchange.reply) or {}, model) if is_chat(model) else ""
    shown = (words or exchange.reply) if reading.from_model else described(exchange)
    cause = flaw.cause if flaw else ""
    sample = f"For {exchange.key} ({cause}), it sent:\n  {excerpt(shown, 300)}"
    return f"{sample}\n{fixes[reading.status]}" if with_fix else sample


def uncapped(model: Model, bound: CostBound) -> str:
    text = (
        f"{model.name} has no max_tokens, so one request could cost USD {bound.worst_usd:.3g}. "
        "With less left of --budget, requests go one at a time, and the last can pass it."
    )
    fix = " To avoid both, set max_tokens first, since changing it asks the items again."
    return text if model.request else text + fix  # A captured request is sent as it is.


def over_budget(budget: Budget, work: Work, bound: CostBound | None) -> str:
    spent = sum(meter.known_usd or 0 for meter in budget.meters)
    if spent > (budget.limit_usd or 0):
        opening = "spending has passed"
    elif needed := work.meter.needed_usd(bound):
        opening = f"the next request may cost USD {needed:.4g}, which could pass"
    else:
        opening = "another request could pass"
    text = f"{opening} the budget of USD {budget.limit_usd:g}, with {spent:.4g} spent"
    if set_aside := sum(meter.set_aside_usd for meter in budget.meters):
        lost = counted(
            sum(meter.unpriced for meter in budget.meters if meter.set_aside_usd), "request"
        )
        text += f" and {set_aside:.4g} set aside for {lost} whose cost never came back"
    text += ". Raise --budget to go on."
    if work.meter.cost_is_unknown:
        return f"{text} None of its costs is known yet. {_GIVE_A_PRICE}, for a closer bound."
    return text


def explain_failures(replayed: Replayed) -> Iterator[str]:
    """Yield an example of each model's provider errors, and of any other common failure."""
    folder = replayed.folder
    for model in folder.study.asked_models:
        runs = [answers.run for answers in replayed.grid.answers_of_model(model.name)]
        failed: dict[str, list[tuple[int, Key]]] = {}
        for run in runs:
            for key, outcome in run.outcomes.items():
                if flaw := Reading(outcome.answers).flaw:
                    failed.setdefault(flaw.status, []).append((run.number, key))
        max_unexplained = MAX_UNEXPLAINED_FAILURE_SHARE * sum(len(run.outcomes) for run in runs)
        for status, failures in failed.items():
            if status != "provider_error" and len(failures) <= max_unexplained:
                continue
            number, key = failures[0]
            last = folder.cassette(model, number).attempts()[key][-1]
            if status == "provider_error":
                yield (
                    f"{model.name} has {counted(len(failures), 'provider error')}, such as "
                    f"{described(last)} for {key}. --retry-errors asks them again."
                )
            else:
                sample = _sample_reply(folder.study, folder.asked, model, last)
                yield f"{model.name} has {counted(len(failures), f'{status} outcome')}. {sample}"


def described(exchange: Exchange) -> str:
    """Return a failed exchange's status and the server's message."""
    if exchange.error:
        return f"no whole reply ({exchange.error})"
    message = excerpt(error_message(exchange.reply), 300)
    # An error inside a 200 that names no status of its own is read as a 502, which nobody sent.
    status = _status(exchange) if str(_status(exchange)) in exchange.reply else exchange.status
    return f"HTTP {status}" + (f' ("{message}")' if message else "")


def _status(exchange: Exchange) -> int:
    """Return the status that the body states, if an error came with a 200, or else the HTTP one."""
    inner = embedded_status(parse_object(exchange.reply) or {}) if exchange.status == 200 else None
    return inner or exchange.status or 0
