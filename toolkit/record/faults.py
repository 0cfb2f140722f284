"""Why a model stopped, in words that end with the fix."""

from collections.abc import Iterator

from toolkit.cassette.exchange import Exchange
from toolkit.errors import counted, excerpt
from toolkit.protocols import chat
from toolkit.protocols.documents import parse_object
from toolkit.protocols.failures import TIMEOUT, embedded_status, error_message
from toolkit.protocols.reading import Reading
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import read_reply
from toolkit.record.budget import Budget
from toolkit.record.endpoints import Endpoint
from toolkit.record.prepare import Prepared
from toolkit.record.work import Work
from toolkit.scores.replayed import Replayed

_GIVE_A_PRICE = "Give it a price, as in price = { input = 0.04, output = 0 }"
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
    elif status in (401, 403, 407):
        key = endpoint.key_env
        fix = f"Check the key in {key}." if key else "Name a key with key_env."
    elif 300 <= status < 400:
        fix = "Redirects are never followed, so give the final address as url."
    else:
        fix = "Check the model's id, url and settings."
    return f"{endpoint.host} answered {described(exchange)}. {fix}"


def told_to_wait(endpoint: Endpoint, wait_s: float) -> str:
    return f"{endpoint.host} asks for a wait of {wait_s / 60:,.0f} minutes. Come back after that."


def outage(endpoint: Endpoint, last: Exchange, reading: Reading) -> str:
    if reading.fault == "throttled":
        return (
            f"{endpoint.host} keeps answering {described(last)}. That is a limit of the account, "
            "so wait, or set a lower requests_per_minute or concurrency."
        )
    fix = "or raise timeout_s" if last.error == TIMEOUT else "and the model's settings"
    return (
        f"requests to {endpoint.host} keep failing, the last with {described(last)}. Nothing "
        f"shows that the items are at fault, so none is scored. Check the server, {fix}. "
        "If these items can never succeed, --accept-errors scores them as provider errors."
    )


def unreadable(prepared: Prepared, work: Work) -> str:
    _, exchange = work.unreadable[0]
    model, scoring = work.model, prepared.study.scoring
    reading = read_reply(exchange, prepared.asked[exchange.key], model, scoring)
    if reading.status == "truncated":
        fix = "Raise max_tokens, or lower effort."
    elif SERVICES[model.service].api is not chat:
        fix = "Check that the server speaks the API that service names."
    elif scoring.parse == "strict":
        fix = 'Check that the server follows JSON schemas, or set parse = "lenient" in [scoring].'
    else:
        fix = "Check that the server follows JSON schemas, and that the prompt asks for a label."
    return (
        f"none of its first {len(work.unreadable)} replies could be read: {reading.cause}. For "
        f"{exchange.key} it sent:\n  {excerpt(_answer_part(exchange.reply), 300)}\n{fix} To score "
        "such replies as wrong, record again with --accept-errors."
    )


def over_budget(budget: Budget) -> str:
    opening = f"another request could pass the budget of USD {budget.limit_usd:g}"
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
    """For each model, the server's words behind the provider errors that were scored."""
    for model in replayed.grid.first_runs:
        runs = [one.run for one in replayed.grid.runs_of(model)]
        errors = [
            (run.number, key)
            for run in runs
            for key, outcome in run.outcomes.items()
            if outcome.status == "provider_error"
        ]
        if errors:
            run, key = errors[0]
            last = replayed.folder.cassette(replayed.folder.model(model), run).attempts()[key][-1]
            yield (
                f"{model} has {counted(len(errors), 'provider error')}, such as {described(last)} "
                f"for {key}. --retry-errors asks them again."
            )


def described(exchange: Exchange) -> str:
    if exchange.error:
        return f"a failure ({exchange.error})"
    said = excerpt(error_message(exchange.reply), 300)
    return f"HTTP {_status(exchange)}" + (f' ("{said}")' if said else "")


def _status(exchange: Exchange) -> int:
    inner = embedded_status(parse_object(exchange.reply) or {}) if exchange.status == 200 else None
    return inner or exchange.status or 0


def _answer_part(reply: str) -> str:
    """A reply may open with ids and dates that would fill the excerpt."""
    starts = (reply.find(field) for field in ('"message"', '"choices"', '"answers"'))
    return reply[next((start for start in starts if start >= 0), 0) :]
