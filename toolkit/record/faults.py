"""Why a model stopped, in words that end with the fix."""

from toolkit.cassette.exchange import Exchange
from toolkit.errors import excerpt
from toolkit.protocols.documents import parse_object
from toolkit.protocols.failures import embedded_status, error_message
from toolkit.record.budget import Budget
from toolkit.record.endpoints import Endpoint

SPEND_UNKNOWN = (
    "its replies state no cost, so --budget can't be kept. Give it a price, as in "
    "price = { input = 0.04, output = 0 }, or leave out --budget."
)


def missing_keys(endpoint: Endpoint) -> str:
    return f"set {' and '.join(endpoint.missing)} in the environment or in a .env file."


def unreachable(endpoint: Endpoint, detail: str) -> str:
    why = f" ({excerpt(detail)})" if detail else ""
    return f"can't reach {endpoint.host}{why}. Start the server, or correct the model's url."


def turned_away(endpoint: Endpoint, exchange: Exchange) -> str:
    status = _status(exchange)
    if status in (401, 403, 407):
        fix = (
            f"Check the key in {endpoint.key_env}."
            if endpoint.key_env
            else "Name a key with key_env."
        )
    elif status in (402, 429):
        fix = "Add credit, or wait for the allowance to renew."
    elif 300 <= status < 400:
        fix = "Redirects are never followed, so give the final address as url."
    else:
        fix = "Check the model's id, url and settings."
    return f"{endpoint.host} answered {_described(exchange)}. {fix}"


def told_to_wait(endpoint: Endpoint, wait_s: float) -> str:
    return f"{endpoint.host} asks for a wait of {wait_s / 60:,.0f} minutes. Come back after that."


def outage(endpoint: Endpoint, last: Exchange) -> str:
    return (
        f"item after item failed at {endpoint.host}, the last with {_described(last)}. Check the "
        "server and the model's settings. If these items can never succeed, --accept-errors "
        "scores them as provider errors."
    )


def over_budget(budget: Budget) -> str:
    return (
        f"another request could pass the budget of USD {budget.limit_usd:g}, with "
        f"{budget.spent_usd():.4g} spent. Raise --budget to go on."
    )


def _status(exchange: Exchange) -> int:
    inner = embedded_status(parse_object(exchange.reply) or {}) if exchange.status == 200 else None
    return inner or exchange.status or 0


def _described(exchange: Exchange) -> str:
    if exchange.error:
        return f"a failure ({exchange.error})"
    said = excerpt(error_message(parse_object(exchange.reply), exchange.reply), 200)
    return f"HTTP {_status(exchange)}" + (f' ("{said}")' if said else "")
