"""Why a model stopped, in words that end with the fix."""

from collections.abc import Iterator

from toolkit.cassette.exchange import Exchange
from toolkit.errors import counted, excerpt, listed
from toolkit.planner.prepare import Prepared
from toolkit.protocols.answers import UNUSABLE
from toolkit.protocols.documents import child, parse_object
from toolkit.protocols.failures import TIMEOUT, embedded_status, error_message
from toolkit.protocols.reading import Reading
from toolkit.protocols.services import is_chat, written_text
from toolkit.protocols.wire import read_reply
from toolkit.recorder.budget import Budget
from toolkit.recorder.unread import UnreadQuestion
from toolkit.recorder.work import Work
from toolkit.replayer.replayed import Replayed
from toolkit.study.item import Item, Key
from toolkit.study.schema import Model, Study
from toolkit.transport.endpoints import Endpoint

_GIVE_A_PRICE = "Give it a price, as in price = { input = 0.04, output = 0 }"
_ACCEPT = "To score such replies as wrong, record again with --accept-errors."
_CACHED = (
    "An item that was asked again came back with the id of its earlier reply, as from a cache, "
    "which does not show that the model is answering. Turn off any cache in front of the model."
)
_SKIP = 'If the model is gone for good, add skip = "retired" to it, and the study can finish.'
NO_LOGPROBS = (
    "its reply holds no logprobs, so it can give no probabilities. Turn them on in the server, "
    'or use reply = "probabilities" or "label".'
)
MOST_FAILURES_UNEXPLAINED = 0.25
"""The share of a model's outcomes above which one of its failures is shown."""
SPEND_UNKNOWN = (
    f"its replies state no cost, so --budget can't be kept. {_GIVE_A_PRICE}, or leave out --budget."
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


def turned_away(endpoint: Endpoint, exchange: Exchange, reading: Reading) -> str:
    status = _status(exchange)
    if reading.fault == "spent":
        fix = "Wait for the allowance to renew, or add credit."
    elif reading.culprit == "key":
        key = endpoint.key_env
        fix = f"Check the key in {key}." if key else "Name a key with key_env."
    elif 300 <= status < 400:
        fix = "Redirects are never followed, so give the final address as url."
    else:
        fix = f"Check the model's id, url and settings. {_SKIP * (reading.culprit == 'model')}"
    return f"{endpoint.host} answered {described(exchange)}. {fix}".rstrip()


def function_failed(model: Model, exchange: Exchange, complaint: str) -> str:
    said = child(parse_object(exchange.reply) or {}, "error").get("message")
    return f"for {exchange.key}, {model.function} {said}{complaint}. Mend it, and record again."


def told_to_wait(endpoint: Endpoint, wait_s: float) -> str:
    return f"{endpoint.host} asks for a wait of {wait_s / 60:,.0f} minutes. Come back after that."


def outage(endpoint: Endpoint, last: Exchange, reading: Reading, *, cached: bool) -> str:
    if reading.fault == "throttled":
        return (
            f"{endpoint.host} keeps answering {described(last)}. That is a limit of the account, "
            "so wait, or set a lower requests_per_minute or concurrency."
        )
    fix = "or raise timeout_s" if last.error == TIMEOUT else "and the model's settings"
    return (
        f"requests to {endpoint.host} keep failing, the last with {described(last)}. Nothing "
        f"shows that the items are at fault, so none is scored. Check the server, {fix}. "
        + (f"{_CACHED} " if cached else "")
        + (f"{_SKIP} " if reading.culprit == "model" else "")
        + "If these items can never succeed, --accept-errors scores them as provider errors."
    )


def never_usable(prepared: Prepared, work: Work) -> str:
    sample = _sample(prepared.study, prepared.asked, work.model, work.useless[0][1])
    return f"none of its first {len(work.useless)} replies held a valid answer. {sample} {_ACCEPT}"


def never_read(prepared: Prepared, model: Model, unread: UnreadQuestion) -> str:
    sample = _sample(prepared.study, prepared.asked, model, unread.first)
    return (
        f"the question {unread.name} of {unread.first.task_set} got no valid answer on any of "
        f"{len(unread.items)} items. {sample} If you mend the server and not the study, record "
        f"with --new. {_ACCEPT}"
    )


def no_longer_read(prepared: Prepared, model: Model, exchange: Exchange) -> str:
    sample = _sample(prepared.study, prepared.asked, model, exchange)
    return (
        f"{prepared.path}, model {model.name!r}: after this change none of its recorded replies "
        f"holds a valid answer, so nothing was asked. {sample} {_ACCEPT}"
    )


def no_longer_usable(prepared: Prepared, work: Work, exchange: Exchange, *, cached: bool) -> str:
    sample = _sample(prepared.study, prepared.asked, work.model, exchange)
    if cached:
        return f"its last replies held no valid answer. {_CACHED} {sample} {_ACCEPT}"
    return (
        "its replies have stopped holding a valid answer, even for items that it answered before, "
        f"so they are not scored. {sample} {_ACCEPT}"
    )


def _sample(study: Study, asked: dict[Key, Item], model: Model, exchange: Exchange) -> str:
    """One reply without a valid answer, and the likely fix."""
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
    return (
        f"For {exchange.key} ({cause}), it sent:\n  {excerpt(shown, 300)}\n{fixes[reading.status]}"
    )


def over_budget(budget: Budget) -> str:
    passed = sum(meter.known_usd or 0 for meter in budget.meters) > (budget.limit_usd or 0)
    who = "a request cost more than foreseen and passed" if passed else "another request could pass"
    opening = f"{who} the budget of USD {budget.limit_usd:g}"
    if not (guessed := [meter for meter in budget.meters if meter.assumed_usd()]):
        return f"{opening}, with {budget.spent_usd():.4g} spent. Raise --budget to go on."
    assumed = sum(meter.assumed_usd() for meter in guessed)
    blind = next((meter.model.name for meter in guessed if meter.is_blind), None)
    price = f" No cost of {blind} is known yet. {_GIVE_A_PRICE}, for a closer guess."
    return (
        f"{opening}, with {budget.spent_usd() - assumed:.4g} spent and {assumed:.4g} set aside for "
        f"{counted(sum(meter.unpriced for meter in guessed), 'request')} whose cost never came "
        f"back. Raise --budget to go on.{price if blind else ''}"
    )


def explain_failures(replayed: Replayed) -> Iterator[str]:
    """The server's words behind scored provider errors, and behind any common failure."""
    folder = replayed.folder
    for model in folder.study.models:
        runs = [sheet.run for sheet in replayed.grid.sheets_of(model.name)]
        failed: dict[str, list[tuple[int, Key]]] = {}
        for run in runs:
            for key, outcome in run.outcomes.items():
                if flaw := Reading(outcome.answers).flaw:
                    failed.setdefault(flaw.status, []).append((run.number, key))
        common = MOST_FAILURES_UNEXPLAINED * sum(len(run.outcomes) for run in runs)
        for status, places in failed.items():
            if status != "provider_error" and len(places) <= common:
                continue
            number, key = places[0]
            last = folder.cassette(model, number).attempts()[key][-1]
            if status == "provider_error":
                yield (
                    f"{model.name} has {counted(len(places), 'provider error')}, such as "
                    f"{described(last)} for {key}. --retry-errors asks them again."
                )
            else:
                sample = _sample(folder.study, folder.asked, model, last)
                yield f"{model.name} has {counted(len(places), f'{status} outcome')}. {sample}"


def described(exchange: Exchange) -> str:
    if exchange.error:
        return f"no whole reply ({exchange.error})"
    said = excerpt(error_message(exchange.reply), 300)
    return f"HTTP {_status(exchange)}" + (f' ("{said}")' if said else "")


def _status(exchange: Exchange) -> int:
    inner = embedded_status(parse_object(exchange.reply) or {}) if exchange.status == 200 else None
    return inner or exchange.status or 0
