import json
import random
import string
from urllib.parse import quote, urlencode

import pytest

from toolkit.transport.redaction import Redactor

SPELLINGS = [
    str,
    lambda key: quote(key, safe=""),
    lambda key: key.replace("/", "\\/"),
    lambda key: "".join(f"\\u{ord(char):04X}" for char in key),
    lambda key: json.dumps(key.replace("/", "\\/"))[1:-1],
]


@pytest.mark.parametrize("spell", SPELLINGS)
def test_a_key_is_masked_however_it_is_escaped(spell):
    dice = random.Random(0)
    for _ in range(20):
        key = "".join(dice.choices(string.ascii_letters + "/+=.-", k=dice.randint(8, 60)))
        _, body = Redactor([key]).reply(200, [], f'{{"echo": "{spell(key)}"}}', b"")
        assert json.loads(body) == {"echo": "REDACTED"}


def test_an_id_inside_a_quoted_upstream_body_is_masked():
    reply = json.dumps({"message": json.dumps({"user_id": "u-1", "account_id": 123456})})
    _, body = Redactor([]).reply(400, [], reply, b"")
    assert json.loads(json.loads(body)["message"]) == {"user_id": "REDACTED", "account_id": 0}


def test_masking_never_touches_an_answer():
    reply = '{"choice": "technical", "probabilities": {"technical": 1, "user_id": 0.0001}}'
    headers = [("Set-Cookie", "route=technical")]
    assert Redactor(["short"]).reply(200, headers, reply, b'"technical"') == ({}, reply)


def chat(content, **more):
    return json.dumps({"choices": [{"message": {"content": content}} | more], "usage": {}})


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        chat(json.dumps({"account_id": "AC-20417", "user_id": 48213, "token": "USD-2024"})),
        chat(json.dumps({"prior_authorization": "not_required", "answer": "not_required"})),
        chat(json.dumps({"issue_key": "JavaScript2Python", "password": "not_given"})),
        chat("https://shop.invalid/p?code=ABCDEFGH12345678"),
        json.dumps({"response": json.dumps({"issue_key": "JavaScript2Python"})}),
        '{"payer_authorization": "pending", "has_password": "yes", "pwd": "/home/me"}',
        '{"eos_token": "<|endoftext|>", "token": "<|im_start|>"}',
        '{"time_to_first_token": 123456789, "pass": "first-round"}',
        chat("x", logprobs={"content": [{"token": "Base64EncoderFactory", "logprob": -1}]}),
        chat("x", logprobs={"content": [{"token": "0123456789", "logprob": float("-inf")}]}),
        '{"answers": {"secret": "yes", "password": "forgotten"}, "error": null}',
        '{"content": [{"type": "thinking", "signature": "EqQBCgIYAhIM1gbcDa9GJwZA2b3h"}]}',
        '{"errors": {"password": "is too short"}, "user_id": "held-by-the-request"}',
        '{"next_page_token": "Cg9Zt7Lm2Xw8Rb5NcAAA", "key": "PROJ-1234", "keyword": "tax-2024"}',
        '{"authorization": "approved", "tokens": [{"token": "internationalization"}]}',
        '{"top": [{"token": "Base64EncoderFactory", "logprob": -1}]}',
        '{"required": ["password", "address1"], "name": "has_password", "value": "yes"}',
        '{"response": "Try postgres://user:pass@host/db", "url": "https://a.invalid:80/@me"}',
        chat("postgres://user:pass@host/db"),
        chat("<password>hunter2</password>"),
        '{"embedding": "q83v+AIzaQ9Zt7Lm2Xw8Rb5Nc/AAAA"}',
    ],
)
def test_what_only_resembles_a_key_is_kept(reply, own):
    assert Redactor([]).reply(200, [], reply, b"held-by-the-request", own=own) == ({}, reply)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        '{"auth": {"api_key": "canary"}}',
        '{"data": [{"token": "canary-7f3a"}]}',
        '{"token": "canary@word#"}',
        '{"refreshToken": "canary\\/1"}',
        '{"value": "Use this:\\nsk-canary0123456789abcdef"}',
        '{"private_key": "-----BEGIN KEY-----\\ncanary\\n-----END KEY-----\\n"}',
        '{"url": "https://files.invalid/a?sig=canary9Zt7Lm2Xw8Rb5N%2Bc&b=1"}',
        '{"usage": {}, "model": "m", "user_id": "canary", "logprobs": [], "token": "canary-7f3a"}',
        'event: x\ndata: {"access_token": "canary"}\n\n',
        '{"access_token": "canary", "cut": "sho',
        "access_token=canary&scope=all",
        json.dumps({"SecretString": json.dumps({"db_password": "canary-7f3a"})}),
        chat(json.dumps({"api_key": "canary-7f3a"})),
        '<a href="/in?token=canary-7f3a">',
        '{"tokens": [{"token": "canary-7f3a"}]}',
    ],
)
def test_a_key_that_a_reply_gives_out_is_masked(reply, own):
    _, body = Redactor([]).reply(200, [], reply, b"", own=own)
    assert ("canary" in body, "REDACTED" in body) == (False, True)


@pytest.mark.parametrize("password", ["x", "hunter2", "open sesame", 'p"a\\s/s', "pä😀ss&w=rd%"])
def test_a_password_is_masked_in_its_place_alone(password):
    def spellings(fields):
        return json.dumps(fields), json.dumps(fields, ensure_ascii=False), urlencode(fields)

    sent, kept = ({"user": "xavier", "password": value} for value in (password, "REDACTED"))
    assert [Redactor([]).request("/", body)[1] for body in spellings(sent)] == [*spellings(kept)]
    assert Redactor([]).request(f"/?{urlencode(sent)}", "")[0] == f"/?{urlencode(kept)}"


@pytest.mark.parametrize(
    ("body", "secret"),
    [
        ('{"token": %s}', '"p4ss@word#2024"'),
        ('{"password": %s}', "83920174"),
        ('{"db_password": %s}', '"postgres"'),
        ('{"pwd": %s}', '"S3cr3t!pass"'),
        ('{"smtp_pass": %s}', '"S3cr3t!pass"'),
        ('{"auth": {"pass": %s}}', '"hunter"'),
        ('{"auth": ["me", %s]}', '"S3cr3t!pass"'),
        ('{"user": "me", "pass": %s}', '"hunter"'),
    ],
)
def test_a_password_leaves_not_even_a_hash(body, secret):
    assert Redactor([]).request("/", body % secret)[1] == body % '"REDACTED"'
    assert Redactor([]).reply(200, [], body % secret, b"")[1] == body % '"REDACTED"'


@pytest.mark.parametrize("secret", ["pw1", "canary4Fq9Zt7Lm2Xw8Rb5Nc"])
@pytest.mark.parametrize(
    "body",
    [
        '{"url": "https://bob:%s@db.invalid/x"}',
        '{"urls": ["redis://:%s@h"]}',
        "postgres://u:%s@h/db",
        '{"env": [{"name": "DB_PASSWORD", "value": "%s"}, {"name": "N", "value": "pw2"}]}',
        '[{"Value": "%s", "Key": "api_key"}]',
        '{"dsn": "Server=x;User Id=sa;Password=%s;"}',
        '{"dsn": "host=x password=%s user=me"}',
        "<r><password>%s</password></r>",
        '<r>\n<a:Password Type="text">\n%s\n</a:Password></r>',
        "<r><password><![CDATA[%s]]></password></r>",
        '<db user="me" password="%s"/>',
    ],
)
def test_a_credential_is_masked_in_any_notation(body, secret):
    assert Redactor([]).request("/", body % secret)[1] == body % "REDACTED"
    assert Redactor([]).reply(200, [], body % secret, b"")[1] == body % "REDACTED"


@pytest.mark.parametrize(
    "body",
    [
        '{"headers": [{"name": "Authorization", "value": "Bearer %s"}]}',
        '{"headers": [["x-api-key", "%s"]]}',
        '{"connection": "Endpoint=https://x/;AccountKey=%s+a/b==;"}',
        '{"messages": [{"content": "Why does postgres://u:%s@h/db fail?"}]}',
        '{"xml": "<password>%s</password>"}',
    ],
)
def test_a_random_key_is_masked_within_a_pair_or_a_text(body):
    assert "canary" not in Redactor([]).request("/", body % "canary4Fq9Zt7Lm2Xw8Rb5Nc")[1]


def test_a_questions_wording_is_never_taken_for_a_key():
    criteria = {"password": "Resets and lockouts", "auth": "Authentication", "token": None}
    body = json.dumps({"questions": {"secret": {"criteria": criteria}}, "auth": "required"})
    assert Redactor([]).request("/", body)[1] == body


@pytest.mark.parametrize(
    "reply",
    [
        '{"user_id": 48213, "name": "x", "error": ""}',
        '{"account_id": 48213, "usage": {"seats": 3}}',
        '{"polls": [{"user_id": 48213, "choices": ["a"]}]}',
        '{"model": "m", "usage": {}, "content": [{"input": {"account_id": 99812, "error": "no"}}]}',
    ],
)
def test_an_id_that_the_application_asked_for_is_kept(reply):
    assert Redactor([]).reply(200, [], reply, b"", own=True) == ({}, reply)


def test_every_link_header_is_kept():
    links = [("Link", '</2>; rel="next"'), ("link", '</9>; rel="last"')]
    stored, _ = Redactor([]).reply(200, links, "[]", b"", own=True)
    assert stored == {"link": '</2>; rel="next", </9>; rel="last"'}


@pytest.mark.parametrize(
    "inner", ['"error": {"user_id": "canary-7f3a"}', '"choices": [], "user_id": "canary-7f3a"']
)
def test_an_envelope_hides_no_account(inner):
    _, stored = Redactor([]).reply(200, [], f'{{"data": {{{inner}}}}}', b"", own=True)
    assert "canary" not in stored
