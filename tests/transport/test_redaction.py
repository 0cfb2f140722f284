import json
import random
import string
from urllib.parse import quote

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
