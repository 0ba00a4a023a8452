"""Chooses one API server from the options and the environment. A credential never goes to another source's host."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from ..._core.inputs import Input
from ..._core.specs import CONNECTION_OPTIONS
from .access import Access, Credential, Impersonation, basic, bearer, read_file
from .kubeconfig import load_kubeconfig, token_from_file
from .proxies import choose_proxy

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_CREDENTIALS = ("api_key", "username", "password", "client_cert", "client_key")
BOUND_TO_A_SERVER = ("host", "ca_cert", "validate_certs", *_CREDENTIALS)


def resolve_access(params: Mapping[str, Any], warn: Callable[[str], None], show: Callable[[str], None]) -> Access:
    """`show` gets what a credential plugin says."""
    explicit = {name: params[name] for name in CONNECTION_OPTIONS if params.get(name) not in (None, "")}
    ambient = _ambient_options(explicit)
    options = {**ambient, **explicit}
    _refuse_a_stray_credential(ambient, explicit)
    access = _base(options, explicit, ambient, show)
    if "ca_cert" in options:
        access.ca, access.verify = read_file(options["ca_cert"], "the CA"), True
    access.verify = options.get("validate_certs", access.verify)
    if any(name in options for name in _CREDENTIALS):
        access.credential = lambda: _credential(options)
    if access.address.scheme == "http":
        if access.credential is not Credential or access.login:
            warn(f"{access.server} is not https, so no credential is sent to it.")
        access.credential = Credential
    elif access.login:
        access.credential = _or_login(access.credential, access.login)
    if "impersonate_user" in options:
        access.impersonation = Impersonation(options["impersonate_user"])
    if options.get("impersonate_groups"):
        access.impersonation = replace(access.impersonation, groups=tuple(options["impersonate_groups"]))
    access.proxy = choose_proxy(access.address, access.proxy_url, options)
    return access


def _ambient_options(explicit: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, spec in CONNECTION_OPTIONS.items():
        if variable := _variable_set_for(name):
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


def _variable_set_for(option: str) -> str:
    spellings = (option, *CONNECTION_OPTIONS[option].get("aliases", ()))
    return next(filter(os.environ.get, (f"K8S_AUTH_{each.upper()}" for each in spellings)), "")


def _refuse_a_stray_credential(ambient: Mapping[str, Any], explicit: Mapping[str, Any]) -> None:
    stray = [_variable_set_for(name) for name in _CREDENTIALS if name in ambient and name not in explicit]
    if stray and "host" not in explicit and not ambient.keys() & {"host", "kubeconfig", "context"}:
        raise Failure(
            f"The environment has a credential ({', '.join(stray)}), but does not say which server it is for. "
            "Set K8S_AUTH_HOST or K8S_AUTH_KUBECONFIG too, or unset it."
        )


def _needs_no_kubeconfig(options: Mapping[str, Any], explicit: Mapping[str, Any], ambient: Mapping[str, Any]) -> bool:
    """A host is joined with a kubeconfig only if one source names both."""
    if "host" not in options or explicit.keys() & {"kubeconfig", "context"}:
        return False
    named_together = ambient.get("host") == options["host"] and ambient.keys() & {"kubeconfig", "context"}
    return not named_together or ("kubeconfig" not in ambient and any(name in options for name in _CREDENTIALS))


def _base(
    options: Mapping[str, Any], explicit: Mapping[str, Any], ambient: Mapping[str, Any], show: Callable[[str], None]
) -> Access:
    if _needs_no_kubeconfig(options, explicit, ambient):
        return Access.to(options["host"])
    usual = Path("~/.kube/config").expanduser()
    source = options.get("kubeconfig") or os.environ.get("KUBECONFIG") or (str(usual) if usual.exists() else None)
    if source:
        return load_kubeconfig(source, options.get("context", ""), options.get("host", ""), show)
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    if host and "context" not in options:
        address = f"[{host}]" if ":" in host else host
        access = Access.to(f"https://{address}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}")
        access.credential = lambda: token_from_file(_SERVICE_ACCOUNT / "token")
        access.ca = read_file(_SERVICE_ACCOUNT / "ca.crt", "the pod's CA")
        return access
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


def _or_login(find: Callable[[], Credential], login: str) -> Callable[[], Credential]:
    def credential() -> Credential:
        found = find()
        return replace(found, authorization=found.authorization or basic(login))

    return credential
