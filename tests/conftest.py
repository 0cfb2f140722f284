import gc
import os
import shutil

import pytest

from tests.direct import connect_directly
from tests.standin import StandIn
from tests.support import Lab, right, shared
from toolkit.protocols.services import SERVICES

WITHOUT_SOCKETS = (
    *("advice/", "guides/", "judges/", "planner/", "scores/", "traffic/", "watching/"),
    *("cli/test_tuning", "recorder/test_blame"),
)
"""These ask many requests, and test only what is made of the answers."""


def pytest_configure():
    """The libraries hold a million objects, and searching them for cycles slows everything."""
    gc.set_threshold(100_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    """One search finds what a test left open. pytest and Python would make several more."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    """Only a power cut could show the difference."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def _own_folder_and_no_keys(tmp_path, monkeypatch):
    """A developer's real keys must never reach a test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_MKDOCS_2_WARNING", "1")
    keys = [name for service in SERVICES.values() for name in service.key_envs]
    for name in {*keys, "CLOUDFLARE_ACCOUNT_ID", "TOOLKIT_DATA"} & os.environ.keys():
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _sockets_only_where_they_matter(request, monkeypatch):
    if request.node.nodeid.removeprefix("tests/").startswith(WITHOUT_SOCKETS):
        connect_directly(monkeypatch)


@pytest.fixture
def server():
    standin = StandIn(right)
    yield standin
    standin.close()


@pytest.fixture
def lab(server):
    return Lab(server)


@pytest.fixture(scope="module")
def _recordings():
    made = {}
    yield made
    for server, *_ in made.values():
        server.close()


@pytest.fixture
def recorded(_recordings, tmp_path_factory):
    """Gives a lab as a function left it. Each function runs once a module, and tests get copies."""

    def lab_after(record):
        if record not in _recordings:
            server, folder = StandIn(right), tmp_path_factory.mktemp("recorded")
            record(Lab(server))
            shutil.copytree(".", folder, dirs_exist_ok=True)
            _recordings[record] = server, folder, server.respond, server.calls
        server, folder, respond, calls = _recordings[record]
        server.respond, server.calls = respond, calls.copy()
        shutil.copytree(folder, ".", dirs_exist_ok=True)
        return Lab(server)

    return lab_after


@pytest.fixture
def datasets(monkeypatch):
    monkeypatch.setenv("TOOLKIT_DATA", str(shared("datasets")))
