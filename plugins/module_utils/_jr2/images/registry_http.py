"""One HTTP request for a registry's sake, with its TLS settings and the user's proxy."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import ssl
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..._core.errors import Failure
from ..._core.libraries import may_be_missing
from ..._kube.client.http import is_untrusted
from .registry_logins import Login, config_home, docker_home
from .registry_names import is_insecure_registry, is_loopback

with may_be_missing(globals(), "urllib3"):
    import urllib3
    from urllib3 import exceptions

_TIMEOUT = urllib3.Timeout(connect=5, read=15)
_LARGEST_BODY = 8 << 20


class Unanswered(Failure):
    """The registry gave no definite answer, so the image may or may not be there."""


class Unreachable(Unanswered):
    """No HTTP answer came at all."""


@dataclass(frozen=True, repr=False)
class Reply:
    url: str
    status: int
    headers: urllib3.HTTPHeaderDict
    body: bytes


@dataclass
class Transport:
    """A URL can be signed, so no message quotes one, nor an error of urllib3's that might."""

    registry: str
    insecure: Collection[str]
    _pools: dict[tuple[str, bool], urllib3.PoolManager] = field(default_factory=dict, repr=False)

    def request(self, url: str, headers: Mapping[str, str], form: bytes | None = None) -> Reply:
        scheme, host = origin(url)
        unverified = is_insecure_registry(host, self.insecure)
        if scheme != "https" and not is_insecure_registry(self.registry, self.insecure):
            raise Unanswered(f"it points to {host} without TLS.")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", exceptions.InsecureRequestWarning)
                reply = self._pool(_proxy_for(scheme, host), verify=scheme == "https" and not unverified).request(
                    "GET" if form is None else "POST",
                    url,
                    body=form,
                    headers=dict(headers),
                    redirect=False,
                    retries=False,
                    timeout=_TIMEOUT,
                    preload_content=False,
                )
            body = reply.read(_LARGEST_BODY + 1)
        except (exceptions.HTTPError, OSError, ValueError) as error:
            raise Unreachable(_describe(error, host)) from None
        if len(body) > _LARGEST_BODY:
            reply.close()
            raise Unanswered(f"the answer of {host} is too large.")
        return Reply(url, reply.status, reply.headers, body)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()

    def _pool(self, proxy: str, verify: bool) -> urllib3.PoolManager:
        if (proxy, verify) not in self._pools:
            context = _tls_context(self.registry, verify)
            if proxy:
                parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
                login = Login(unquote(parts.username or ""), unquote(parts.password or ""))
                self._pools[proxy, verify] = urllib3.ProxyManager(
                    f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
                    proxy_headers={"Proxy-Authorization": login.basic} if login.user else {},
                    ssl_context=context,
                    cert_reqs=context.verify_mode,
                )
            else:
                self._pools[proxy, verify] = urllib3.PoolManager(ssl_context=context, cert_reqs=context.verify_mode)
        return self._pools[proxy, verify]


def origin(url: str) -> tuple[str, str]:
    """The scheme and the host with its port, as urllib3 will read them."""
    with contextlib.suppress(ValueError):
        parts = urllib3.util.parse_url(url)
        if parts.scheme in ("http", "https") and parts.netloc:
            return parts.scheme, parts.netloc.rpartition("@")[2]
    raise Unanswered("it points to an address that is not an HTTP URL.")


def _tls_context(registry: str, verify: bool) -> ssl.SSLContext:
    # Not the default context: from Python 3.13 that refuses private CAs which the builders accept.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if verify:
        context.load_default_certs()
    else:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    homes = (Path("/etc/docker"), Path("/etc/containers"), config_home() / "docker", config_home() / "containers")
    for home in (*homes, docker_home()):
        with contextlib.suppress(OSError):  # Most are absent, and Docker's own may be for root alone.
            for file in sorted((home / "certs.d" / registry).iterdir()):
                with contextlib.suppress(OSError):
                    if file.suffix == ".crt":
                        context.load_verify_locations(file)
                    elif file.suffix == ".cert":
                        context.load_cert_chain(file, file.with_suffix(".key"), password="")
    return context


def _proxy_for(scheme: str, host: str) -> str:
    exempt = _variable("no_proxy").lower().replace(",", " ").split()
    if is_loopback(host) or any(_covers(entry, host) for entry in exempt):
        return ""
    return _variable(f"{scheme}_proxy")


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _covers(entry: str, host: str) -> bool:
    name = urlsplit(f"//{host}").hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(name) in ipaddress.ip_network(entry, strict=False)
    return entry == "*" or any(f".{spelling}".endswith(f".{entry.lstrip('*.')}") for spelling in (name, host))


def _describe(error: Exception, host: str) -> str:
    if isinstance(error, exceptions.ProxyError | exceptions.ProxySchemeUnknown):
        return f"the proxy did not connect to {host}. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
    if isinstance(error, exceptions.SSLError):
        problem = "has a certificate that is not trusted" if is_untrusted(error) else "did not speak TLS"
        return f"{host} {problem}. Put its CA in a certs.d folder, or list it in jr2_insecure_registries."
    if isinstance(error, exceptions.NameResolutionError):
        return f"the name of {host} does not resolve."
    if isinstance(error, exceptions.NewConnectionError):
        return f"{host} does not take connections."
    if isinstance(error, exceptions.TimeoutError):
        return f"{host} did not answer in time."
    return f"the connection to {host} failed."
