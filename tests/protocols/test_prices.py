"""Costs: stated, by the user's price, or by the list, which each version freezes."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import genai_prices
import pytest
from genai_prices import data_snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.protocols.wire import CHOICE, completion, model, read
from tests.report.test_sentences import pages
from tests.standin import Reply, error
from tests.support import everything_in, right, run
from tests.writing import ROOT
from toolkit.protocols.costs import cost_bound, cost_usd
from toolkit.protocols.price_list import context_window, list_price
from toolkit.protocols.reading import Reading, Usage
from toolkit.protocols.wire import build_request
from toolkit.study.schema import Price

DAY = datetime(2026, 12, 29, tzinfo=UTC)
NOW = DAY.isoformat()
LISTED = [
    ("openai-chat", "openai", "gpt-6-luna"),
    ("openai-decisions", "openai-decisions", "gpt-6-luna"),
    ("anthropic", "anthropic", "claude-sonnet-5-5"),
    ("gemini", "google", "gemini-3.8-flash"),
    ("gemini-decisions", "google", "gemini-decision-2"),
    ("typesafe", "typesafe", "jev-1.16.0"),
    ("cloudflare", "cloudflare", "clef"),
    ("openrouter-chat", "openrouter", "qwen/qwen3.8-27b"),
]
TOKENS = st.integers(0, 150_000)


@pytest.mark.parametrize(("service", "provider", "name"), LISTED)
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(1, 300_000), TOKENS, TOKENS, TOKENS)
def test_stored_rates_give_the_lists_own_cost(service, provider, name, plain, cached, stored, out):
    total = plain + cached + stored
    theirs = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=total,
            cache_read_tokens=cached,
            cache_write_tokens=stored,
            output_tokens=out,
        ),
        name,
        provider_id=provider,
        genai_request_timestamp=DAY,
    )
    price = list_price(model(service, model=name, url=None), DAY)
    ours = cost_usd(Reading((), Usage(total, out, cached, None, stored)), price, NOW)
    assert ours == pytest.approx(float(theirs.total_price), rel=1e-12)


def test_a_long_prompt_is_billed_as_a_cache_write():
    details = {"cached_tokens": 0, "cache_write_tokens": 19_990}
    sent = completion(
        "A", prompt_tokens=20_000, completion_tokens=10, prompt_tokens_details=details
    )
    reading = read(sent, "openai-chat")
    price = Price(input=0.1, cache_write=0.125, output=0.5)
    assert cost_usd(reading, price, NOW) == pytest.approx(0.00250475)
    assert cost_usd(reading, Price(input=0.1, output=0.5), NOW) == pytest.approx(0.002005)


@pytest.mark.parametrize(
    ("service", "keys", "entry"),
    [
        ("chat", {"url": "https://api.x.ai/v1/chat/completions", "model": "grok-4"}, "x-ai"),
        ("chat", {"model": "gpt-6-luna"}, None),
        ("chat", {"url": "https://llm.example/v1/chat/completions", "model": "gpt-6-luna"}, None),
        ("openai-chat", {"model": "gpt-6-luna"}, "openai"),
        ("openai-chat", {"model": "gpt-6-luna", "body": {"service_tier": "unlisted"}}, None),
        (
            "gemini",
            {"model": "models/gemini-3.8-flash", "url": None},
            "google",
        ),
        ("openai-chat", {"model": "a-model-of-next-year"}, None),
        (
            "openai-chat",
            {"url": "https://mine.openai.azure.com/openai/v1", "served_as": ["gpt-6-luna"]},
            "azure",
        ),
    ],
)
def test_a_model_is_looked_up_by_its_address_or_else_by_its_service(service, keys, entry):
    price = list_price(model(service, **keys))
    assert (price and price.listed_as.partition(":")[0]) == entry


def test_the_day_and_the_service_tier_choose_the_rate():
    gemini = model("gemini", model="gemini-3.8-flash")
    assert list_price(gemini, DAY.replace(year=2027)).input == 2 * list_price(gemini, DAY).input
    flex = model("openai-chat", model="gpt-6-luna", body={"service_tier": "flex"})
    assert list_price(flex, DAY).input == 0.05


def luna(lab, served, **keys):
    """Return a listed model whose replies come from that tier, with 1,000 tokens in and out."""
    reply = completion('{"answer": "A"}', prompt_tokens=1000, completion_tokens=1000)
    lab.server.respond = lambda call: Reply(reply | {"service_tier": served})
    return lab.model(service="openai-chat", model="gpt-6-luna", **keys)


@pytest.mark.parametrize(
    ("requested", "served", "usd"),
    [
        ("auto", "priority", 0.0012),
        ("priority", "default", 0.0006),
        ("flex", None, 0.0003),
        ("auto", "unlisted", None),
    ],
)
def test_a_request_costs_what_the_tier_that_served_it_does(lab, requested, served, usd):
    lab.write(1, [luna(lab, served, body={"service_tier": requested})]).record()
    assert spend(lab) == [pytest.approx(usd)]
    if served == "priority":
        cells = re.sub(r"[|\s]+", " ", pages("s")["methods"])
        assert ("m priority 0.2 " in cells, "flex" in cells) == (True, False)


def test_claudes_speed_is_its_tier():
    price = list_price(model("anthropic", model="claude-opus-5", body={"speed": "fast"}), DAY)

    def cost(speed):
        usage = {"input_tokens": 1000, "output_tokens": 0, "speed": speed}
        return cost_usd(read({"usage": usage}, "anthropic"), price, NOW)

    assert cost("fast") == cost(None) == pytest.approx(2 * cost("standard"))


def test_a_budget_allows_for_the_cap_and_for_a_projects_priority_tier(lab):
    lab.write(4, [luna(lab, "priority", max_tokens=1000)]).record("--budget", 0.001, code=3)
    assert not lab.server.calls
    lab.record("--budget", 0.003, code=3)
    assert len(lab.server.calls) == 2


def test_windows_come_from_the_list_where_it_has_them():
    assert context_window(model("typesafe", model="jev-1.16.0")) == 32_000
    assert context_window(model("cloudflare", model="clef-2")) == 65_536
    assert context_window(model("openrouter-decisions", model="liquid/d1")) == 65_536
    assert context_window(model("systemone", model="clef")) is None


OWN_KEY = {"modelAttempts": [{"providerAttempts": [{"credentialType": "byok", "success": True}]}]}


@pytest.mark.parametrize(
    ("gateway", "cost"),
    [
        ({"cost": "0.25", "marketCost": "0.25"}, 0.25),
        ({"cost": 0.25}, 0.25),
        ({"cost": "0", "marketCost": "0.5"}, 0.5),
        ({"cost": "0.25", "marketCost": "0.5", "routing": OWN_KEY}, 0.75),
        ({"cost": "0", "marketCost": "0", "routing": OWN_KEY}, None),
        ({"cost": "nan"}, None),
        ({"cost": "free"}, None),
    ],
)
def test_the_cost_that_vercel_states(gateway, cost):
    assert read({"provider_metadata": {"gateway": gateway}}, "systemone").usage.billed_usd == cost


@given(
    st.integers(1, 500),
    st.sampled_from(["chat", "openai-chat", "openai-responses", "anthropic", "gemini-generate"]),
)
@settings(derandomize=True, deadline=None, max_examples=20)
def test_the_worst_case_covers_a_token_for_each_byte_and_the_whole_cap(cap, service):
    asked, price = model(service, max_tokens=cap), Price(input=1, cache_write=2, output=1000)
    request = build_request(CHOICE, asked)
    dearest = cost_usd(Reading((), Usage(len(request), cap, 0, None, len(request))), price, NOW)
    usual, worst = cost_bound(request, CHOICE, asked, price)
    assert dearest <= usual == worst <= dearest + 0.0021


def jev(lab, name="m", **keys):
    return lab.model(name, "typesafe", model="jev-1.13.0", **keys)


def spend(lab):
    return [row["spend_usd"] for row in lab.table("spend")]


def test_a_stated_cost_comes_first_then_the_price_then_the_list(lab):
    lab.server.respond = lambda call: right(call, cost=call.body.get("states"))
    own = {"price": {"input": 3}}
    models = [jev(lab, "a", body={"states": 0.5}, **own), jev(lab, "b", **own), jev(lab, "c")]
    lab.write(1, models).record()
    assert spend(lab) == pytest.approx([0.5, 100 * 3e-6, 100 * 0.042e-6])
    cells = re.sub(r"[|\s]+", " ", pages("s")["methods"].partition("### Prices")[2])
    [stored] = json.loads((lab.v1 / "manifest.json").read_text())["list_prices"].values()
    source = f"genai-prices {genai_prices.__version__} (typesafe: jev-1.13.0)"
    assert f"As of b 3 the study file c 0.042 {source} {stored['date']}" in cells


@pytest.fixture
def raise_prices(monkeypatch):
    def newer_list():
        _, entry = data_snapshot.get_snapshot().find_provider_model(
            "jev-1.13.0", None, "typesafe", None
        )
        doubled = genai_prices.types.ModelPrice(input_mtok=2 * entry.get_prices(DAY).input_mtok)
        monkeypatch.setattr(entry, "prices", doubled)

    return newer_list


def test_a_newer_list_changes_no_figure_and_makes_no_version(lab, raise_prices):
    lab.write(4, [jev(lab)]).record()
    sealed = everything_in("cassettes")
    raise_prices()
    lab.record()
    assert everything_in("cassettes") == sealed


def test_each_answer_costs_what_the_list_said_when_it_was_asked(lab, raise_prices):
    each = 100 * 0.042e-6
    lab.write(4, [jev(lab)]).record("--limit", 2)
    raise_prices()
    unfinished = everything_in("cassettes")
    lab.record("--dry-run")
    assert everything_in("cassettes") == unfinished
    lab.record()
    assert spend(lab) == [pytest.approx((2 + 2 * 2) * each)]
    assert not lab.v1.with_name("v2").exists()
    assert re.search(r"m 0.042 .* m 0.084 ", re.sub(r"[|\s]+", " ", pages("s")["methods"]))

    raise_prices()
    lab.write(5, [jev(lab, "renamed"), jev(lab, "later", instructions="So: {question}")]).record()
    assert spend(lab) == pytest.approx([(6 + 4) * each, 5 * 4 * each])


def test_correcting_served_as_corrects_the_rates(lab):
    for name, rate in (("gpt-6-luna", 0.0006), ("gpt-4.1", 0.01)):
        lab.write(1, [luna(lab, None, served_as=[name])]).record()
        assert (spend(lab), len(lab.server.calls)) == ([pytest.approx(rate)], 1)


def test_replay_needs_no_list_and_notices_an_edited_rate(lab):
    lab.write(2, [jev(lab)]).record()
    without = (
        "import sys; sys.modules['genai_prices'] = None; import toolkit.cli.main as m; m.main()"
    )
    command = [sys.executable, "-c", without, "replay", "cassettes/s", "--json"]
    replayed = json.loads(subprocess.check_output(command))
    assert replayed["reproduced"]
    assert replayed["tables"]["spend"][0]["spend_usd"] == pytest.approx(200 * 0.042e-6)
    manifest = lab.v1 / "manifest.json"
    manifest.write_text(manifest.read_text().replace("0.042", "0.001"))
    assert "edited" in run("replay", "cassettes/s", code=1).stderr


def test_a_budget_holds_by_the_list(lab):
    lab.server.respond = lambda call: right(call, tokens=1000)
    lab.write(20, [jev(lab)]).record("--budget", 10_500 * 0.042e-6, code=3)
    assert 8 <= len(lab.server.calls) <= 10


def test_a_price_by_the_request_is_not_charged_for_errors(lab):
    lab.server.respond = lambda call: error(503) if call.attempt == 1 else right(call)
    lab.write(2, [lab.model(price={"request": 0.002, "input": 1})]).record()
    assert spend(lab) == pytest.approx([2 * (0.002 + 100e-6)])


def test_a_function_is_priced_by_the_request(lab):
    Path("rules.py").write_text("def pick(state, question):\n    return 'A'\n")
    function = {"name": "m", "service": "python", "function": "rules:pick"}
    lab.write(4, [function | {"price": {"input": 1}}])
    assert "price = { request" in lab.record("--dry-run").stderr
    lab.write(4, [function | {"price": {"request": 0.002}}])
    assert "about USD 0.00800" in lab.record("--dry-run").stdout
    lab.record("--budget", 0.005, code=3)
    lab.record()
    assert (spend(lab), lab.result()["cost_per_1k_usd"]) == ([0.008], 2)


def test_a_price_needs_input_or_request(lab):
    said = lab.write(1, [lab.model(price={"output": 1})]).record(code=2).stderr
    assert "needs input" in said


def test_a_price_that_lacks_openais_cache_write_is_pointed_out(lab):
    luna = lab.model(service="openai-chat", model="gpt-6-luna", price={"input": 1, "output": 1})
    for words, warned in ((10, False), (2000, True)):
        lab.write([{"text": "word " * words, "label": "A"}], [luna])
        assert ("no cache_write" in lab.record("--dry-run").stderr) == warned


@pytest.mark.usefixtures("datasets")
def test_a_dry_run_of_medqa_has_an_estimate_and_names_what_it_lacks():
    said = run("record", ROOT / "tasks/medqa.toml", "--dry-run", "--limit", 20).stdout
    # Twenty items would cost over USD 18 if every LLM wrote up to its cap.
    assert 0.1 < float(re.search(r"In all: .* about USD ([\d.]+)", said)[1]) < 2
    assert re.search("No price .* mercury-decide, liquid-d1", said)
