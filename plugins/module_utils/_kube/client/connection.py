"""Chooses one API server from the options and the environment. A credential never goes to another source's host."""

from __future__ import annotations

import contextlib
import ipaddress
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ..._core.errors import Failure
from ..._core.inputs import Input
from ..._core.specs import CONNECTION_OPTIONS
from .access import Access, Credential, bearer, read_file
from .kubeconfig import basic, impersonation, load_kubeconfig, token_from_file

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_CREDENTIALS = ("api_key", "username", "password", "client_cert", "client_key")
BOUND_TO_A_SERVER = ("host", "ca_cert", "validate_certs", *_CREDENTIALS)


def resolve_access(params: Mapping[str, Any]) -> Access:
    explicit = {name: params[name] for name in CONNECTION_OPTIONS if params.get(name) not in (None, "")}
    options = {**_ambient_options(explicit), **explicit}
    access = _base(options, explicit)
    if "://" not in access.server:
        access.server = f"https://{access.server}"
    access.server = access.server.rstrip("/")
    if "ca_cert" in options:
        access.ca, access.verify = read_file(options["ca_cert"], "the CA"), True
    access.verify = options.get("validate_certs", access.verify)
    if any(name in options for name in _CREDENTIALS):
        access.credential = lambda: _credential(options)
    if "impersonate_user" in options:
        access.impersonation = impersonation(options["impersonate_user"], options.get("impersonate_groups"))
    _choose_proxy(access, options)
    return access


def _ambient_options(explicit: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, spec in CONNECTION_OPTIONS.items():
        variables = (f"K8S_AUTH_{spelling.upper()}" for spelling in (name, *spec.get("aliases", ())))
        if variable := next(filter(os.environ.get, variables), None):
            value = Input(os.environ[variable], variable)
            found[name] = value.flag() if spec["type"] == "bool" else value.value
            value.finish()
    if "impersonate_groups" in found:
        found["impersonate_groups"] = found["impersonate_groups"].split(",")
    found["proxy_headers"] = {
        key: os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{key.upper()}")
        for key in CONNECTION_OPTIONS["proxy_headers"]["options"]
    }
    other_host = "host" in explicit and found.get("host", explicit["host"]) != explicit["host"]
    if other_host or "kubeconfig" in explicit or ("context" in explicit and "host" in found):
        return {name: value for name, value in found.items() if name not in BOUND_TO_A_SERVER}
    return found


def _base(options: Mapping[str, Any], explicit: Mapping[str, Any]) -> Access:
    if "host" in options and "kubeconfig" not in explicit and "context" not in explicit:
        return Access(options["host"])
    usual = Path("~/.kube/config").expanduser()
    source = options.get("kubeconfig") or os.environ.get("KUBECONFIG") or (str(usual) if usual.exists() else None)
    if source:
        access = load_kubeconfig(source, options.get("context", ""))
        access.server = options.get("host", access.server)
        return access
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    if host and "context" not in options:
        address = f"[{host}]" if ":" in host else host
        return Access(
            f"https://{address}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}",
            lambda: token_from_file(_SERVICE_ACCOUNT / "token"),
            read_file(_SERVICE_ACCOUNT / "ca.crt", "the pod's CA"),
        )
    raise Failure(
        "No cluster is configured. Set agentinfra_kubeconfig (a module's kubeconfig option), KUBECONFIG, "
        "or K8S_AUTH_HOST and K8S_AUTH_API_KEY."
    )


def _credential(options: Mapping[str, Any]) -> Credential:
    authorization = bearer(options.get("api_key", ""))
    if not authorization and "username" in options:
        authorization = basic(f"{options['username']}:{options.get('password', '')}")
    files = (read_file(options[name], name) if name in options else b"" for name in ("client_cert", "client_key"))
    return Credential(authorization, next(files), next(files))


def _choose_proxy(access: Access, options: Mapping[str, Any]) -> None:
    server = urlsplit(access.server)
    host = server.hostname or ""
    access.proxy = options.get("proxy", access.proxy)
    if not access.proxy and not _listed(host, f"localhost,127.0.0.0/8,::1,{_environment('no_proxy')}"):
        access.proxy = _environment(f"{server.scheme}_proxy")
    if not access.proxy or _listed(host, options.get("no_proxy", "")):
        access.proxy = ""
        return
    proxy = urlsplit(access.proxy if "://" in access.proxy else f"http://{access.proxy}")
    if proxy.scheme not in ("http", "https"):
        raise Failure(f"The proxy for the API server must be http or https, not {proxy.scheme}.")
    access.proxy = f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}"
    given = options["proxy_headers"]
    in_url = unquote(f"{proxy.username}:{proxy.password or ''}") if proxy.username else ""
    if login := given.get("proxy_basic_auth") or in_url:
        access.proxy_headers["Proxy-Authorization"] = basic(login)
    if given.get("basic_auth"):
        access.proxy_headers["Authorization"] = basic(given["basic_auth"])
    if given.get("user_agent"):
        access.proxy_headers["User-Agent"] = given["user_agent"]


def _environment(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _listed(host: str, no_proxy: str) -> bool:
    for entry in no_proxy.replace(",", " ").split():
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
        if entry == "*" or f".{host}".endswith(f".{entry.lstrip('*.').partition(':')[0]}"):
            return True
    return False
