"""Chooses the proxy for an API server, by kubectl's rules for `HTTPS_PROXY` and `NO_PROXY`."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..._core.errors import Failure
from .access import Address, Proxy, basic, parse_url

_SCHEMES = ("http", "https", "socks5", "socks5h")
_NEVER_PROXIED = ("127.0.0.0/8", "::1")
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d*)")


def choose_proxy(server: Address, from_kubeconfig: str, options: Mapping[str, Any]) -> Proxy | None:
    url = options.get("proxy") or from_kubeconfig or _ambient_proxy(server)
    # In the option, unlike in NO_PROXY, spaces separate too, and `.example.com` covers `example.com`.
    exempt = (re.sub(r"^\*?\.", "", entry) for entry in options.get("no_proxy", "").replace(",", " ").split())
    if not url or _is_listed(server, exempt):
        return None
    address, login = parse_url(url, "http", _SCHEMES, "the proxy for the API server")
    given = options["proxy_headers"]
    login = given.get("proxy_basic_auth") or login
    if not re.fullmatch("[ -~]*", given.get("user_agent") or ""):
        raise Failure("The user_agent in proxy_headers must be one line of ASCII text.")
    headers = {
        "Proxy-Authorization": basic(login),
        # With no tunnel, the proxy would pass it on to the server in clear.
        "Authorization": basic(given.get("basic_auth") or "") if server.scheme == "https" else "",
        "User-Agent": given.get("user_agent"),
    }
    return Proxy(address, login, {name: value for name, value in headers.items() if value})


def _ambient_proxy(server: Address) -> str:
    if server.host == "localhost" or _is_listed(server, (*_NEVER_PROXIED, *_environment("no_proxy").split(","))):
        return ""
    return _environment(f"{server.scheme}_proxy")


def _environment(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _is_listed(server: Address, entries: Iterable[str]) -> bool:
    return any(_covers(entry.strip().lower(), server) for entry in entries)


def _covers(entry: str, server: Address) -> bool:
    if entry == "*":
        return True
    if parts := _WITH_PORT.fullmatch(entry):
        if parts[2] not in ("", str(server.port)):
            return False
        entry = parts[1].strip("[]")
    try:
        address = ipaddress.ip_address(server.host)
    except ValueError:
        if entry.startswith((".", "*.")):
            return server.host.endswith(entry.removeprefix("*"))
        return bool(entry) and f".{server.host}".endswith(f".{entry}")
    with contextlib.suppress(ValueError):
        return address in ipaddress.ip_network(entry, strict=False)
    return False
