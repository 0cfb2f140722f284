"""A blocking connection to one host, through the environment's HTTP proxy if it names one."""

from base64 import b64encode
from http.client import HTTPConnection, HTTPSConnection
from urllib.request import getproxies, proxy_bypass

import httpx

from toolkit.errors import BadInput
from toolkit.transport.endpoints import is_loopback
from toolkit.transport.http import MAX_CONNECT_S, tls_context


def connection_to(url: httpx.URL) -> HTTPConnection:
    """It is not open yet. Plain HTTP is for loopback, which no proxy may carry."""
    host = url.raw_host.decode()
    if url.scheme == "http":
        return HTTPConnection(host, url.port or 80, timeout=MAX_CONNECT_S)
    proxy = None if is_loopback(str(url)) or proxy_bypass(host) else _proxy()
    first_hop = (proxy.host, proxy.port or 80) if proxy else (host, url.port or 443)
    connection = HTTPSConnection(*first_hop, timeout=MAX_CONNECT_S, context=tls_context())
    if proxy:
        login = b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        headers = {"Proxy-Authorization": f"Basic {login}"} if proxy.userinfo else {}
        connection.set_tunnel(host, url.port or 443, headers)
    return connection


def _proxy() -> httpx.URL | None:
    proxies = getproxies()
    if not (named := proxies.get("https") or proxies.get("all")):
        return None
    try:
        proxy = httpx.URL(named if "://" in named else f"http://{named}")
        if proxy.scheme == "http" and proxy.host:
            return proxy
    except (ValueError, httpx.InvalidURL):
        pass  # Its text would show the proxy's password.
    raise BadInput(
        "--record can't use the proxy in HTTPS_PROXY or ALL_PROXY. Write it as http://HOST:PORT, "
        "or unset it."
    )
