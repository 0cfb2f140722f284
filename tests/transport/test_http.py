"""Replies as they come off the wire."""

import gzip
import json
import random
import socket

import pytest

from tests.standin import Reply
from tests.support import right, run


def test_concurrent_calls_are_all_kept_and_a_missing_one_is_named(lab, monkeypatch):
    delays = random.Random(1)
    lab.server.respond = lambda call: right(call).after(0.05 + delays.random() / 20)
    lab.write(200, record={"concurrency": 16}).record()
    assert len(lab.lines()) == 200
    assert 1 < lab.server.most_in_flight <= 16
    assert lab.result()["accuracy"] == 1

    path = lab.v1 / "m.run1.jsonl"
    path.write_bytes(b"".join(x for x in path.read_bytes().splitlines(True) if b'"q77"' not in x))
    monkeypatch.setattr(socket, "socket", None)
    message = run("replay", code=1).stderr
    assert "m.run1.jsonl" in message
    assert "'q77'" in message


def test_compressed_replies_are_stored_readable(lab):
    zipped = [("Content-Encoding", "gzip")]

    def respond(call):
        text = json.dumps(right(call, note="µg 中文\u2028").body, ensure_ascii=False)
        return (
            Reply(b"", 502, zipped)
            if call.attempt == 1
            else Reply(gzip.compress(text.encode()), 200, zipped)
        )

    lab.server.respond = respond
    lab.write(1).record()
    assert "µg 中文" in (lab.v1 / "m.run1.jsonl").read_text("utf-8")
    assert [line["status"] for line in lab.lines()] == [502, 200]
    assert (lab.result()["correct"], lab.result()["attempts"]) == (1, 2)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(b" ", endless=True), "timeout"),
        (
            Reply(gzip.compress(b" " * 40_000_000), headers=[("Content-Encoding", "gzip")]),
            "reply too large",
        ),
        (Reply(b"not gzip", headers=[("Content-Encoding", "gzip")]), "undecodable body"),
        (Reply(b'{"answers":' + b"[" * 200_000), "not a reply of this API"),
        (Reply(b"\xff\xfe not text"), "not a reply of this API"),
        (Reply(b'"error":{"user_id":"abcdefgh\xff"' + b"\\" * 100_000), "not a reply of this API"),
    ],
)
def test_a_hostile_reply_is_one_counted_failure(lab, reply, cause):
    lab.server.respond = lambda call: reply if call.number == 0 else right(call)
    lab.write(record={"retries": 0, "timeout_s": 1.5 if reply.endless else 60}).record()
    assert [(row["cause"], row["outcomes"]) for row in lab.table("failures")] == [(cause, 1)]
    assert max(map(len, (lab.v1 / "m.run1.jsonl").read_bytes().splitlines())) < 250_000
