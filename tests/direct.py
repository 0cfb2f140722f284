"""Reaching the stand-in with no socket, since HTTP takes most of the time of a recording."""

import httpx
import pytest

from tests.standin import StandIn
from toolkit.transport.http import Connection


class Direct(httpx.AsyncBaseTransport):
    def __init__(self, server):
        self._server = server

    async def handle_async_request(self, request):
        path = request.url.raw_path.decode()
        reply = await self._server.reply_to(path, dict(request.headers), request.content)
        if reply.drop or reply.endless:
            pytest.fail("such a reply needs a socket")
        data = reply.data
        return httpx.Response(reply.status, headers=reply.head(data), stream=httpx.ByteStream(data))


def connect_directly(monkeypatch):
    over_http = Connection.__init__

    def connect(connection, endpoint, timeout_s):
        over_http(connection, endpoint, timeout_s)
        if server := StandIn.listening.get("/".join(endpoint.url.split("/")[:3])):
            connection.client = httpx.AsyncClient(transport=Direct(server))

    monkeypatch.setattr(Connection, "__init__", connect)
