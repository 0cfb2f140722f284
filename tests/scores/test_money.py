"""Cost and latency."""

import pytest

from tests.support import right
from toolkit import replay


def test_latency_and_cost_are_stored_not_measured_again(lab):
    lab.server.respond = lambda call: right(call, cost=0.002).after(0.3)
    lab.write(1).record()
    first = lab.result()
    assert first["latency_median_s"] >= 0.3
    assert first["cost_per_1k_usd"] == 2
    assert lab.result() == first


def test_missing_usage_is_never_priced_at_zero(lab):
    def respond(call):
        if call.number == 1:
            return right(call, usage=None)
        return call.says("?", cost=0.004) if call.attempt == 1 else right(call, cost=0.001)

    lab.server.respond = respond
    lab.write(2, [lab.model(service="openrouter-chat")]).record()
    first, second = replay(lab.v1).outcomes
    assert (first["cost_usd"], first["cost_all_usd"], second["cost_usd"]) == (0.001, 0.005, None)
    row = lab.result()
    assert (row["cost_per_1k_usd"], row["cost_all_per_1k_usd"], row["cost_imputed"]) == (1, 3, 1)
    assert lab.warnings() == ["unpriced"]


@pytest.mark.parametrize(
    ("billed", "cost", "kind"), [({}, 0.00184, "estimated"), ({"cost": 0.5}, 0.5, "billed")]
)
def test_cached_and_reasoning_tokens_are_charged_once(lab, billed, cost, kind):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 400}}
    usage |= {"completion_tokens": 300, "completion_tokens_details": {"reasoning_tokens": 250}}
    lab.server.respond = lambda call: right(call, usage=usage | billed)
    price = {"input": 1, "cached_input": 0.1, "output": 4}
    lab.write(1, [lab.model(service="chat", price=price)]).record()
    [spend] = lab.table("spend")
    assert spend["spend_usd"] == pytest.approx(cost)
    assert spend[kind] == 1


def test_a_reply_that_counts_no_tokens_has_an_unknown_cost(lab):
    lab.server.respond = lambda call: right(call, tokens=0)
    lab.write(models=[lab.model(price={"input": 10})]).record()
    assert lab.result()["cost_per_1k_usd"] is None


@pytest.mark.parametrize(("service", "warned"), [("chat", True), ("systemone", False)])
def test_an_llm_whose_output_has_no_price_gets_a_warning(lab, service, warned):
    said = lab.write(models=[lab.model("m", service, price={"input": 1})]).record("--dry-run")
    assert ("what it writes counts as free" in said.stderr) == warned
