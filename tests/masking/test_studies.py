"""No key, cookie or account id is stored or shown."""

import gzip
from pathlib import Path

from tests.standin import Reply, error
from tests.support import everything_in, published_in, right, run

CANARY = "canary-7f3a"


def test_a_key_reaches_no_file_or_message(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", CANARY)
    escaped = CANARY.replace("-", "\\u002d").encode()
    body = b'{"error":"bad key %s or %s"}' % (CANARY.encode(), escaped)
    lab.server.respond = lambda call: Reply(
        gzip.compress(body), 401, [("Content-Encoding", "gzip")]
    )
    url = f"{lab.server.url}/v1/systemone?api_key={CANARY}&k={CANARY}"
    lab.write(models=[lab.model(url=url, key_env="MY_KEY", key_header="Api-Key")])
    said = lab.record(code=3).output + lab.record("--dry-run").output
    said += run("show", lab.v1, "q0").output + run("replay", code=3).output
    run("report", "--out", "pages")
    assert lab.server.calls[0].headers["api-key"] == CANARY
    assert CANARY in lab.server.calls[0].path
    written = published_in("cassettes", "pages")
    assert b"bad key REDACTED or REDACTED" in written
    assert b"canary" not in written
    assert "canary" not in said


def test_cookies_and_account_ids_are_not_stored(lab, monkeypatch):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "canary-account")
    headers = [("Set-Cookie", "s=canary-cookie; Path=/"), ("SET-COOKIE", "t=canary")]
    headers += [("openai-organization", "canary-org"), ("X-Request-Id", "r1")]

    def respond(call):
        echo = "canary-cookie canary-org canary-account"
        return Reply(right(call, echo=echo).body, headers=headers)

    lab.server.respond = respond
    url = lab.server.url + "/accounts/{account_id}/ai/run/@cf/cloudflare/{model}"
    lab.write(models=[lab.model(service="cloudflare", url=url)]).record()
    assert lab.server.calls[0].path == "/accounts/canary-account/ai/run/@cf/cloudflare/m"
    assert b"canary" not in b"".join(everything_in("cassettes").values())
    assert lab.lines()[0]["headers"] == {"content-type": "application/json", "x-request-id": "r1"}
    assert lab.result()["accuracy"] == 1


def test_a_missing_key_stops_one_model_and_dotenv_gives_it(lab):
    lab.write(models=[lab.model(key_env="MY_KEY"), lab.model("open")])
    assert "set MY_KEY" in lab.record(code=3).stderr
    Path(".env").write_text('\ufeffexport MY_KEY="from-dotenv" \r\n', "utf-8")
    assert {call.headers["authorization"] for call in lab.asked_by()} == {"Bearer from-dotenv"}


def test_a_services_key_goes_to_another_url_only_if_named(lab, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "typesafe-secret")
    models = [lab.model("a", "typesafe"), lab.model("b", "typesafe", key_env="TYPESAFE_API_KEY")]
    calls = lab.write(models=models).asked_by()
    sent = {(call.model, call.headers.get("authorization")) for call in calls}
    assert sent == {("a", None), ("b", "Bearer typesafe-secret")}


def test_a_key_never_goes_over_plain_http_off_the_machine(lab):
    lab.write(models=[lab.model(url="http://models.invalid/v1/systemone", key_env="MY_KEY")])
    assert "plain HTTP" in lab.record("--dry-run", code=2).stderr


def test_half_hidden_keys_and_user_ids_are_masked(lab):
    lab.server.respond = lambda call: error(401, "Wrong: sk-abcd*****wxyz.", user_id="user_2abc")
    said = lab.write().record(code=3).stderr
    written = said.encode() + b"".join(everything_in("cassettes").values())
    assert not any(part in written for part in (b"sk-abcd", b"wxyz", b"user_2abc"))
