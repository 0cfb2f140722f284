"""A key that is put in the wrong place reaches no file and no message."""

from pathlib import Path

import pytest

from tests.standin import error
from tests.support import cases, everything_in, published_in, right, run

PREFIXED = "sk-or-v1-canary0123456789abcdef"
BARE = "canary4Fq9Zt7Lm2Xw8Rb5Nc"


@pytest.mark.parametrize(
    "keys",
    [
        {"key_env": PREFIXED},
        {"key_env": BARE},
        {"key_env": "gsk_canary0123456789"},
        {"key_env": "canary0123456789abcdef"},
        {"key_header": PREFIXED},
        {"body": {"api_key": "canary-word"}},
        {"body": {"extra": {"auth": {"token": BARE}}}},
        {"body": {"Authorization": f"Bearer {BARE}"}},
        {"body": {"azure_key": "0123456789abcdef0123456789canary"}},
        {"body": {"pwd": "canary!pass3"}},
        {"body": {"auth": {"user": "me", "pass": "canary!pass"}}},
        {"body": {"password": 83920174}},
        {"body": {"notes": [PREFIXED]}},
        {"body": {"server_url": f"https://tools.invalid/mcp?api_key={BARE}"}},
        {"body": {"store": "postgres://bob:canary@db.invalid/x"}},
        {"body": {"store": "Server=x;Password=canary"}},
        {"body": {"headers": [{"name": "Authorization", "value": f"Bearer {BARE}"}]}},
        {"body": {"config": f'{{"api_key": "{BARE}"}}'}},
        {"body": {"password": "canary2"}},
        {"body": {"user": "from-" + BARE + "-x"}, "effort": "low"},
        {"prompt": f"{{text}} {PREFIXED}"},
        {"title": PREFIXED},
    ],
)
@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_pasted_key_is_refused_and_never_shown(lab, monkeypatch, keys, flags):
    if "effort" in keys:
        monkeypatch.setenv("OPENAI_API_KEY", BARE)
    said = lab.write(models=[lab.model(**keys)]).record(*flags, code=2).output
    assert ("model 'm'" in said, "key_env" in said, "canary" in said) == (True, True, False)
    assert (lab.server.calls, Path("cassettes").exists()) == ([], False)


def test_a_short_key_that_could_be_a_name_is_neither_shown_nor_stored(lab):
    lab.write(models=[lab.model(key_env="canary_77"), lab.model("b")])
    said = lab.record(code=3).output + lab.record("--dry-run").output
    assert "set the variable that key_env names" in said
    assert b"canary" not in said.encode() + b"".join(everything_in("cassettes").values())


@pytest.mark.parametrize(
    "value", [PREFIXED, f'{{"api_key":"{BARE}"}}', f"https://a.invalid/?api_key={BARE}"]
)
def test_a_key_in_any_header_is_sent_and_masked(lab, value):
    lab.write(models=[lab.model(headers={"X-Custom": value})]).record()
    assert lab.server.calls[0].headers["x-custom"] == value
    assert b"canary" not in b"".join(everything_in("cassettes").values())


def test_ordinary_settings_are_not_taken_for_keys(lab, monkeypatch):
    monkeypatch.setenv("myOwnKey2", "some-value")
    body = {"stop_token": "<|endoftext|>", "prompt_cache_key": "tickets-v2", "max_tokens": 5}
    body["eos_token"] = "<|endoftext|>"
    body["schema"] = {"password": {"type": "string"}}
    task = {"options": {"A": "ay", "B": "bee", "C": "sk-learn-pipelines-and-such", "D": "d"}}
    lab.write(models=[lab.model(body=body, key_env="myOwnKey2")], task=task).record()
    assert lab.result()["correct"] == 4


def test_an_item_that_holds_the_studys_key_is_refused(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", "very-secret")
    items = [*cases(2), {"id": "bad", "text": "case 3 very-secret", "label": "D"}]
    message = lab.write(items, [lab.model(key_env="MY_KEY")]).record(code=2).stderr
    assert ("'bad'" in message, "very-secret" in message) == (True, False)
    assert not Path("cassettes").exists()


@pytest.mark.parametrize(("value", "warned"), [("not-needed", False), (BARE, True)])
def test_a_variable_that_the_study_does_not_use_refuses_and_masks_nothing(
    lab, monkeypatch, value, warned
):
    monkeypatch.setenv("OPENAI_API_KEY", value)
    lab.server.respond = lambda call: right(call, echo=call.text)
    said = (
        lab.write([*cases(2), {"id": "x", "text": f"case 3 {value}", "label": "D"}]).record().stderr
    )
    assert ("item 'x' of t holds the value" in said, value in said) == (warned, False)
    assert "REDACTED" not in run("show", "s", "x").stdout


def test_the_page_that_manages_a_key_is_masked(lab):
    lab.server.respond = lambda call: error(403, f"Key limit exceeded. See /keys/{'ab12' * 16}")
    said = lab.write().record(code=3).stderr
    assert b"ab12ab12" not in said.encode() + b"".join(everything_in("cassettes").values())


def test_a_services_key_in_a_url_or_a_header_is_masked(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", BARE)
    model = lab.model(url=f"{lab.server.url}/{BARE}/v1", headers={"X-Upstream": BARE})
    lab.write(models=[model]).record()
    assert b"canary" not in b"".join(everything_in("cassettes").values())


def test_a_key_in_place_of_a_word_is_not_shown(lab):
    assert "canary" not in lab.write(models=[lab.model(effort=PREFIXED)]).record(code=2).output


def test_names_with_a_vendors_prefix_are_no_keys(lab):
    url = f"{lab.server.url}/hf_llama-3-8b-instruct/v1"
    lab.write(models=[lab.model("xai-grok-4-fast-reasoning", url=url)]).record()
    assert url in (lab.v1 / "manifest.json").read_text()


def test_a_key_that_an_earlier_release_stored_is_reported_and_kept_off_the_site(lab, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("toolkit.planner.leaks.refuse_pasted_keys", lambda *given: None)
        lab.write(models=[lab.model(body={"api_key": "gsk_" + BARE})]).record("--limit", 1)
    assert "v1 holds a key. Revoke" in lab.write().record().stderr
    run("report", "--out", "pages")
    assert b"canary" not in published_in("pages")


def test_a_placeholder_in_the_body_is_no_key(lab):
    lab.write(models=[lab.model(body={"api_key": "EMPTY"})]).record()
    assert lab.server.calls[0].body["api_key"] == "EMPTY"
