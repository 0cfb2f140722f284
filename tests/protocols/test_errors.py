"""What an error reply is taken to mean, and the advice that follows."""

import time

import pytest

from tests.protocols.wire import completion, item_of, read
from tests.standin import Reply
from tests.support import right


def failed(status, message="", **more):
    return read({"error": {"message": message} | more}, "chat", status=status)


@pytest.mark.parametrize(
    "message",
    [
        "Unbalanced quotation mark",
        "Quotation mark limit exceeded",
        "Unknown field 'quota'",
        "Invalid value for daily_report",
        "The monthly field must be a date",
        "Could not generate limit clause",
        "Upper section is empty",
        "Bad word: unaffordable",
    ],
)
def test_a_word_or_part_of_one_is_no_limit_of_the_account(message):
    assert failed(400, message).fault == "rejected"


@pytest.mark.parametrize(
    ("status", "message", "fields", "kind"),
    [
        (400, "Quota exceeded in the JSON parser", {"code": "invalid_json"}, "rejected"),
        (400, "Over the rate limit or window", {"code": "context_length_exceeded"}, "too_long"),
        (400, "Your daily limit of flags", {"code": "content_filter"}, "refused"),
        (400, "The prompt is too long to afford", {"code": "insufficient_quota"}, "spent"),
        (400, "maximum context length", {"code": "unsupported_parameter"}, "setup"),
        (429, "Monthly limit", {"details": {"error_code": "ramp_limit_exceeded"}}, "throttled"),
        (429, "No", {"details": {"error_code": "contract_spend_limit_reached"}}, "spent"),
        (429, "No", {"details": {"error_code": "enforced_spend_limit_reached"}}, "spent"),
        (400, "", {"details": {"error_code": "linked_organization_spend_limit_reached"}}, "spent"),
        # With no code that decides, the wording does.
        (429, "Limit reached on requests per day", {"code": "rate_limit_exceeded"}, "spent"),
        (
            429,
            "The monthly plan's limit is 3 per min",
            {"code": "rate_limit_exceeded"},
            "throttled",
        ),
        (429, "Your prepayment credits are depleted.", {}, "spent"),
        (403, "Quota exceeded", {}, "throttled"),
    ],
)
def test_a_vendors_code_is_preferred_to_its_wording(status, message, fields, kind):
    reading = failed(status, message, **fields)
    assert (reading.fault or reading.status) == kind


def test_an_echo_of_the_item_is_no_limit_of_the_account():
    item = item_of({"A": None}, "They say that my quota was exceeded, and my daily limit too")
    assert read({"error": f"Bad text: {item.state.text}"}, "chat", item, 400).fault == "rejected"


@pytest.mark.parametrize(
    ("usage", "status"),
    [
        ({}, "provider_error"),
        ({"prompt_tokens": 0}, "provider_error"),
        ({"prompt_tokens": 7}, "invalid"),
    ],
)
def test_a_reply_with_no_answer_is_the_models_only_if_it_counts_input(usage, status):
    assert read(completion("Please top up", **usage), "chat").status == status
    assert read({"answers": {}, "usage": usage}, "systemone").status == status
    assert read(completion('{"answer": "A"}', **usage), "chat").status == "valid"


def test_a_function_counts_no_tokens_and_its_wrong_label_is_still_its_own():
    assert read({"answers": {"answer": {"label": "Z"}}}, "python").status == "invalid"


@pytest.mark.parametrize(
    ("status", "error", "advice"),
    [
        (400, {"message": "temperature: Extra inputs are not permitted"}, None),
        (400, {"message": "No logprobs with this model", "code": "unsupported_parameter"}, None),
        (400, {"message": "Reasoning is mandatory for this endpoint"}, None),
        (404, {"message": "No endpoints found that can handle the requested parameters."}, None),
        (400, {"message": "Please pass a valid API key"}, "key"),
        (404, {"message": "No endpoints found for m."}, "skip"),
        (400, {"message": "No", "code": "model_not_found"}, "skip"),
    ],
)
def test_skip_is_advised_only_for_a_model_that_is_unknown_or_gone(lab, status, error, advice):
    lab.server.respond = lambda call: Reply({"error": error}, status)
    said = lab.write(3, [lab.model(service="chat")]).record(code=3).stderr
    assert error["message"] in said
    assert ("skip =" in said, "key_env" in said) == (advice == "skip", advice == "key")
    assert "--accept-errors" not in said


def told_to_wait(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return Reply(
        [{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}}], 429
    )


def test_a_wait_in_the_body_is_kept(lab):
    arrivals = []

    def respond(call):
        arrivals.append(time.monotonic())
        return told_to_wait("0.4s") if len(arrivals) == 1 else right(call)

    lab.server.respond = respond
    lab.write(1).record()
    assert arrivals[1] - arrivals[0] >= 0.4


def test_a_long_wait_in_the_body_stops_the_model(lab):
    lab.server.respond = lambda call: told_to_wait("3600s")
    assert "60 minutes" in lab.write(1).record(code=3).stderr
    assert len(lab.server.calls) == 1
