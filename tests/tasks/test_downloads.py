"""Pinned downloads."""

import hashlib

import pytest

from tests.standin import Reply
from toolkit.errors import BadInput
from toolkit.tasks.downloads import Download, fetch


def test_a_download_is_checked_and_cached(server, monkeypatch, tmp_path):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    download = Download("set/a.txt", hashlib.sha256(b"data").hexdigest(), (f"{server.url}/a",))
    server.respond = lambda call: Reply(b"other data")
    with pytest.raises(BadInput, match=r"save it as .*a\.txt.*TOOLKIT_DATA"):
        fetch(download)
    server.respond = lambda call: Reply(b"data")
    assert fetch(download) == fetch(download) == b"data"
    assert len(server.calls) == 2
