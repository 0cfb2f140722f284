"""What is masked in a request and in its reply, and what is left alone."""

import json
import random
import string
from urllib.parse import quote, urlencode

import pytest

from toolkit.masking.calls import CallMasker
from toolkit.masking.masks import ANY_MASK
from toolkit.masking.names import SecretNames
from toolkit.masking.studies import Redactor

KEY = "canary4Fq9Zt7Lm2Xw8Rb5Nc"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{KEY * 2}\n{KEY}AA==\n-----END RSA PRIVATE KEY-----\n"
TO_A_MODEL = '{"model": "m"}'
SPELLINGS = [
    str,
    lambda key: quote(key, safe=""),
    lambda key: key.replace("/", "\\/"),
    lambda key: "".join(f"\\u{ord(char):04X}" for char in key),
    lambda key: json.dumps(key.replace("/", "\\/"))[1:-1],
]


def masker(body="", url="/", headers=(), names=()):
    return CallMasker(url, list(headers), body, SecretNames(names))


def masked_reply(reply, request="", status=200, headers=()):
    call = masker(request, headers=headers)
    return call.reply(status, [], reply, call.body.encode())[1]


def untagged(text):
    return ANY_MASK.sub("REDACTED", text)


def prompt(text):
    return json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]})


def chat(content, **more):
    return json.dumps({"choices": [{"message": {"content": content}} | more], "usage": {}})


@pytest.mark.parametrize("spell", SPELLINGS)
def test_a_key_is_masked_however_it_is_escaped(spell):
    dice = random.Random(0)
    for _ in range(10):
        key = "".join(dice.choices(string.ascii_letters + "/+=.-", k=dice.randint(20, 60)))
        reply = f'{{"echo": "{spell(key)}"}}'
        assert json.loads(Redactor([key]).reply(200, [], reply, b"")[1]) == {"echo": "REDACTED"}
        stored = masked_reply(reply, headers=[("X-Api-Key", key)])
        assert json.loads(untagged(stored)) == {"echo": "REDACTED"}


IN_A_TEXT = [
    "Why does postgres://u:%s@h/db fail?",
    "curl -H 'Authorization: Bearer %s' localhost",
    "db:\n  user: me\n  password: %s\n  port: 5432",
    "db:\n  password: '%s'  # the old one",
    "env:\n- name: DB_PASSWORD\n  value: %s\n",
    'client = Client(api_key="%s", retries=2)',
    'DB_PASSWORD: str = "%s"',
    'os.environ["CLIENT_SECRET"] = "%s"',
    "const config = {clientSecret: `%s`};",
    "['password' => '%s']",
    "export PGPASSWORD=%s\npsql",
    "SECRET_KEY_BASE=%s",
    "My API key: %s. Is it valid?",
    "Server=x;User Id=sa;Password=%s;Pooling=true",
    "host=x password=%s user=me",
    "https://a.invalid/in?password=%s&next=1",
    'The file is {"auth": {"refresh_token": "%s"}}',
    r'It logged "{\"password\": \"%s\"}"',
    "<r><password>%s</password></r>",
    '<r>\n<a:Password Type="text">\n%s\n</a:Password></r>',
    "<r><password><![CDATA[%s]]></password></r>",
    '<db user="me" password="%s"/>',
    'const password: string = "%s";',
    'var dbPassword string = "%s"',
    'const PASSWORD: &str = "%s";',
    'password: str | None = "%s"',
    'api_key: Optional[str] = "%s"',
    "db:\n  password: |\n    %s\n  port: 5432",
    "password: >-\n  %s",
    "password: |2 # the old one\n  %s",
    'password = """%s"""',
    "password = b'%s'",
    'char password[] = "%s";',
    'password <- "%s"',
    "CREATE USER me WITH PASSWORD '%s';",
    "mysql --password %s -h db",
    'run(["login", "--api-key", "%s"])',
    "**Password:** %s",
    "**Password**: %s",
    '<add key="DbPassword" value="%s"/>',
    'It has {"name": "DB_PASSWORD", "value": "%s"}',
]


@pytest.mark.parametrize("secret", ["hunter2x", KEY])
@pytest.mark.parametrize("text", IN_A_TEXT)
def test_a_secret_in_a_text_is_masked_and_nothing_else(text, secret):
    stored = masker(prompt(text % secret)).body
    assert (untagged(stored), "REDACTED-" in stored) == (prompt(text % "REDACTED"), True)
    assert untagged(masker(text % secret).body) == text % "REDACTED"
    assert untagged(masked_reply(text % secret)) == text % "REDACTED"


@pytest.mark.parametrize(
    "text",
    [
        PEM,
        PEM.replace("\n", "\\n"),
        PEM.replace("\n", " "),
        PEM.partition("-----END")[0],
        f"private_key: |\n  {PEM}",
        f"Is sk-{KEY} a key?",
        f"ghp_{KEY} or xoxb-123456-{KEY}",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{KEY}",
        f"GITHUB_TOKEN={KEY}",
        f"access_token: {KEY * 99}",
        f'access_token = "{KEY * 99}"',
        f"Endpoint=https://x/;AccountKey={KEY}+a/b==;",
        f"https://files.invalid/a?sig={KEY}%2Bc&b=1",
        "Authorization: Basic canary0K",
        "password: canary\nuser: me",
        'password = "my canary sings"',
        "password: canary&p;ss!#1",
        "db:\n  password: my canary sings  # the old one\n  port: 1",
        "password: c0rrect canary staple",
        "password: |\n  one\n  canary\nuser: me",
        "PASSWORD=ab(canary25",
        "export PASSWORD=ab(canary)\nUSER=me",
        'PASSWORD=ab"<canary',
        "password: |\n  one\n\n  canary\nuser: me",
        "[db]\npassword = my canary sings\nuser = me",
        "PASSWORD=ab[1]canary",
        "mysql --password canary -h db",
        f"key: a/B+{KEY}",
        f"token: prod/{KEY.lower()}",
        "pwd=canary/1",
    ],
)
def test_a_secret_of_any_shape_leaves_no_trace_in_a_prompt_or_its_echo(text):
    assert "canary" not in masker(prompt(text)).body + masked_reply(chat(text), prompt(text))
    assert "p;ss" not in masker(prompt(text)).body


@pytest.mark.parametrize(
    "text",
    [
        "Password: forgotten again, says the customer.",
        "The secret: patience is all.",
        "I can't reset my password. The key: reports/2026/Q3-summary.pdf",
        "def sign_in(password: str, api_key: str = None): connect(password=password)",
        'api_key = os.environ["KEY"]; self.password = password; secret = getpass()',
        "client = Client(api_key=settings.API_KEY)",
        "password: ${DB_PASSWORD}\napi_key: <your key>\nsecret: '{{ vault }}'",
        "Pass --password to sign in, or --password --help. The password hunter2 is weak.",
        "class User:\n  password: str | None\n  secret: Optional[str] = None\n  pwd = read(\n)",
        'PASSWORD=os.getenv("P")\nSECRET=$(cat file)\nAPI_KEY=${KEY}',
        "PWD=/home/app\nkey: docs/internationalization.md",
        "if password == other: use Bearer authentication",
        "sk-learn-pipelines-and-such, hf_llama-3-8b-instruct, q83v+AIzaQ9Zt7Lm2Xw8Rb5Nc/AAAA",
        "-----BEGIN PUBLIC KEY-----\nMIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8A\n-----END PUBLIC KEY-----",
    ],
)
def test_prose_and_code_about_secrets_are_kept(text):
    assert masker(prompt(text)).body == prompt(text)


@pytest.mark.parametrize(
    "reply",
    [
        '{"token": "COVID-19-vaccine", "key": "reports/2026/Q3-summary.pdf"}',
        '[{"key": "exports/20261229183800/Report.pdf"}, {"Key": "internationalization.md"}]',
        '{"s3_key": "uploads/550e8400-e29b-41d4-a716-446655440000", "pwd": "/home/app"}',
        '{"payer_authorization": "pending", "has_password": "yes", "pass": "first-round"}',
        '{"eos_token": "<|endoftext|>", "time_to_first_token": 123456789}',
        '{"errors": {"password": "is too short"}, "user_id": 48213}',
        '{"next_page_token": "Cg9Zt7Lm2Xw8Rb5NcAAAAA", "keyword": "tax-2024"}',
        '{"required": ["password", "address1"], "name": "has_password", "value": "yes"}',
        '{"url": "https://a.invalid:80/@me", "x": -Infinity, "s": "\\ud83d\\u00e9"}',
        '{"key": "held4Fq9Zt7Lm2Xw8Rb5Nc"}',
    ],
)
def test_what_only_resembles_a_secret_is_kept(reply):
    assert masked_reply(reply, '{"q": "held4Fq9Zt7Lm2Xw8Rb5Nc"}') == reply


@pytest.mark.parametrize(
    "reply",
    [
        chat(json.dumps({"account_id": "AC-20417", "password": "not_given", "token": KEY})),
        chat("Try postgres://user:pass123@host/db with Bearer abc123def456"),
        chat("x", logprobs={"content": [{"token": "AbstractSingletonFactory", "logprob": -1}]}),
        '{"answers": {"secret": "maybe", "password": "forgotten"}, "error": null}',
    ],
)
def test_a_models_reply_is_never_masked_by_name(reply):
    assert masked_reply(reply, TO_A_MODEL) == Redactor([]).reply(200, [], reply, b"")[1] == reply


@pytest.mark.parametrize(
    "reply",
    [
        '{"auth": {"api_key": "canary"}}',
        f'{{"data": [{{"token": "{KEY}"}}]}}',
        '{"refreshToken": "canary\\/1"}',
        f'{{"value": "Use this:\\nsk-{KEY}"}}',
        json.dumps({"private_key": PEM}),
        'event: x\ndata: {"access_token": "canary"}\n\n',
        '{"access_token": "canary", "cut": "sho',
        "access_token=canary&scope=all",
        json.dumps({"SecretString": json.dumps({"db_password": "canary-7f3a"})}),
        f'<a href="/in?token={KEY}">',
    ],
)
def test_a_secret_that_a_reply_gives_out_is_masked(reply):
    stored = masked_reply(reply)
    assert ("canary" in stored, "REDACTED" in stored) == (False, True)


def test_a_secret_that_a_stream_repeats_in_pieces_is_masked():
    pieces = ["It is can", *KEY[3:20], f"{KEY[20:]}, and", " no other."]
    stream = "".join(f"data: {json.dumps({'delta': {'content': one}})}\n\n" for one in pieces)
    stored = masked_reply(stream, prompt(f"password: {KEY}"))
    said = [json.loads(line[6:])["delta"]["content"] for line in stored.split("\n\n")[:-1]]
    assert list(map(untagged, said)) == ["It is REDACTED", *[""] * 17, ", and", " no other."]


@pytest.mark.parametrize("password", ["x", "hunter2", "open sesame", 'p"a\\s/s', "pä😀ss&w=rd%"])
def test_a_password_is_masked_in_its_place_alone(password):
    def spellings(fields):
        return json.dumps(fields), json.dumps(fields, ensure_ascii=False), urlencode(fields)

    sent, kept = ({"user": "xavier", "password": value} for value in (password, "REDACTED"))
    assert [masker(body).body for body in spellings(sent)] == [*spellings(kept)]
    assert masker(url=f"/?{urlencode(sent)}").url == f"/?{urlencode(kept)}"


@pytest.mark.parametrize(
    ("body", "secret"),
    [
        ('{"password": %s}', "83920174"),
        ('{"db_password": %s}', '"postgres"'),
        ('{"pwd": %s}', '"S3cr3t(pass"'),
        ('{"user": "me", "pass": %s}', '"hunter"'),
        ('[{"name": "DB_PASSWORD", "value": %s}, {"name": "N", "value": "pw2"}]', '"pw1"'),
        ('[{"Value": %s, "Key": "api_key"}]', '"pw1"'),
    ],
)
def test_a_password_leaves_not_even_a_hash(body, secret):
    assert masker(body % secret).body == masked_reply(body % secret) == body % '"REDACTED"'


def test_masking_twice_changes_nothing_more():
    once = masker(prompt("\n".join([PEM, *(text % KEY for text in IN_A_TEXT)]))).body
    assert masker(once).body == once


def test_a_questions_wording_is_never_taken_for_a_secret():
    criteria = {"password": "Resets and lockouts", "auth": "Authentication", "token": None}
    body = json.dumps({"model": "m", "questions": {"secret": {"criteria": criteria}}})
    assert masker(body).body == body


def test_a_user_can_add_a_name():
    assert masker(url="/?appid=abc").url == "/?appid=abc"
    added = masker(prompt("APP_ID=abc123"), url="/?appid=abc", names=["app-id"])
    assert (added.url, "abc" in added.body) == ("/?appid=REDACTED", False)


def test_a_replys_headers_are_kept_but_for_cookies_and_accounts():
    headers = [("Link", "</2>"), ("link", "</9>"), ("X-Auth-Token", KEY), ("X-State", "final")]
    headers += [("Set-Cookie", f"s={KEY}x"), ("OpenAI-Organization", "acme")]
    kept, body = masker().reply(200, headers, f'["{KEY}", "{KEY}x", "acme"]', b"")
    assert {name: untagged(text) for name, text in kept.items()} == {
        "link": "</2>, </9>",
        "x-auth-token": "REDACTED",
        "x-state": "final",
    }
    assert untagged(body) == '["REDACTED", "REDACTED", "acme"]'


@pytest.mark.parametrize(("status", "wrapper"), [(400, "message"), (200, "error")])
def test_an_error_loses_the_accounts_ids(status, wrapper):
    reply = json.dumps({wrapper: json.dumps({"user_id": "u-1", "account_id": 123456})})
    in_a_study = Redactor([]).reply(status, [], reply, b"")[1]
    assert in_a_study == masked_reply(reply, TO_A_MODEL, status)
    assert json.loads(json.loads(in_a_study)[wrapper]) == {"user_id": "REDACTED", "account_id": 0}


def test_a_studys_answer_is_kept_though_a_cookie_has_the_same_value():
    reply = '{"choice": "technical", "probabilities": {"technical": 1, "user_id": 0.0001}}'
    headers = [("Set-Cookie", "route=technical")]
    assert Redactor(["short"]).reply(200, headers, reply, b'"technical"') == ({}, reply)
