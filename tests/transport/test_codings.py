import random
import zlib

import pytest

from tests.fixtures.service import CODINGS
from toolkit.transport import codings
from toolkit.transport.codings import decoded

BODY = random.Random(0).randbytes(500) * 4


@pytest.mark.parametrize("name", sorted(CODINGS.keys() - {"identity"}))
def test_a_body_is_decoded_only_in_a_known_coding_and_within_the_limit(name, monkeypatch):
    packed = CODINGS[name][0](BODY)
    monkeypatch.setattr(codings, "MAX_DECODED_BYTES", len(BODY))
    assert decoded(packed, name.upper()) == BODY
    assert decoded(CODINGS["gzip"][0](packed), f"{name}, gzip") == BODY
    assert decoded(packed, "rare") is None
    assert decoded(CODINGS[name][0](BODY + b"!"), name) is None


def test_what_servers_and_clients_get_wrong_is_read_all_the_same():
    assert decoded(zlib.compress(BODY, wbits=-15), "deflate") == BODY
    assert decoded(b"", "deflate") == decoded(b"", "gzip") == b""
    assert decoded(b"\xff" + BODY, "gzip") is None
    assert decoded(b'{"already": "plain"}', "gzip") == b'{"already": "plain"}'
