"""Waiting, and rate limits."""

import time
from datetime import datetime
from email.utils import formatdate

import pytest

from tests.standin import error
from tests.support import right
from toolkit.recorder import engine
from toolkit.recorder.pacing import Pacer, backoff_s, retry_after_s


def test_retry_after_is_obeyed_and_is_no_latency(lab):
    arrivals = []

    def respond(call):
        arrivals.append(time.monotonic())
        return error(429, headers=[("Retry-After", "1")]) if call.attempt == 1 else right(call)

    lab.server.respond = respond
    lab.write(1).record()
    assert arrivals[1] - arrivals[0] >= 1
    assert lab.result()["latency_all_median_s"] < arrivals[1] - arrivals[0] - 0.9


def test_a_very_long_retry_after_stops_the_model(lab):
    lab.server.respond = lambda call: error(429, headers=[("Retry-After", "86400")])
    assert "1,440 minutes" in lab.write().record(code=3).stderr


def test_models_of_one_provider_share_a_rate_limit(lab):
    lab.write(5, [lab.model("a", requests_per_minute=600), lab.model("b")]).record()
    stamps = sorted(line["started"] for model in "ab" for line in lab.lines(model))
    assert (
        datetime.fromisoformat(stamps[-1]) - datetime.fromisoformat(stamps[0])
    ).total_seconds() > 0.85


@pytest.mark.parametrize(
    ("busy_share", "concurrency", "told"), [(0, 2, True), (2, 2, False), (0, 1, False)]
)
def test_an_overloaded_recorder_says_that_latency_is_distorted(
    lab, monkeypatch, busy_share, concurrency, told
):
    monkeypatch.setattr(engine, "BUSY_FOR_S", 0)
    monkeypatch.setattr(engine, "BUSY_SHARE", busy_share)
    said = lab.write().record("--concurrency", concurrency).stderr
    assert ("lower the concurrency" in said) == told


def test_waits():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 50 < retry_after_s({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert retry_after_s({"retry-after": "soon"}) is None
    assert [backoff_s(1, failures) for failures in (1, 2, 3, 7, 500)] == [1, 2, 4, 64, 64]


def test_throttling_slows_a_provider_down_until_it_answers():
    pacer = Pacer(None, first_backoff_s=1)
    for _ in range(3):
        pacer.throttled(0, None)
    assert pacer.gap_s == 1 / 8
    for _ in range(30):
        pacer.answered()
    assert pacer.gap_s == 0
