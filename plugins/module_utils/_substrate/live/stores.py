"""Where an install keeps its state and whom it lets in, read from its objects. They may be live or only planned."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from urllib.parse import parse_qsl, unquote

from ..._core.libraries import may_be_missing
from ..._kube.objects import Object, Ref, dig, secret_data
from ..names import NAMESPACE
from ..render.database import BUNDLED_URL, CONNECTION
from .workloads import pod_spec

with may_be_missing():
    import yaml

Lookup = Callable[[Ref], Object | None]

API_SERVER = Ref("apps/v1", "Deployment", "ate-api-server", NAMESPACE)
URL, SCHEMA = "ATE_API_POSTGRES_CONNECTION_STRING", "ATE_API_POSTGRES_SCHEMA"
# Upstream's installer has kept the URL in each. The later one wins.
SETTINGS = (Ref("v1", "ConfigMap", "ate-api-server-envvars", NAMESPACE), CONNECTION)
BUNDLED, EXTERNAL = "bundled", "external"
# Not urlsplit, which refuses a list of hosts.
_URL = re.compile(r"postgres(?:ql)?://(?:(?P<user>[^:@/?]*)[^/?]*@)?(?P<hosts>[^/?]*)/?(?P<name>[^?]*)\??(?P<more>.*)")
_KEYWORD = re.compile(r"(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S*))")


def database_of(url: str) -> str:
    """`BUNDLED`, or a digest that is the same for any login and options. Empty if there is no URL."""
    if not url:
        return ""
    address = _address(url)
    return BUNDLED if address == _address(BUNDLED_URL) else hashlib.sha256(repr(address).encode()).hexdigest()[:16]


def _address(url: str) -> tuple[str, str, str]:
    if parts := _URL.fullmatch(url.strip()):
        places = [re.fullmatch(r"(.*?)(?::(\d+))?", place) for place in parts["hosts"].split(",")]
        given = {
            "host": ",".join(unquote(place[1]).strip("[]") for place in places if place),
            "port": ",".join(place[2] or "" for place in places if place),
            "dbname": unquote(parts["name"]),
            "user": unquote(parts["user"] or ""),
            **dict(parse_qsl(parts["more"])),
        }
    else:
        given = {key: quoted or bare for key, quoted, bare in _KEYWORD.findall(url)}
    hosts = (re.sub(r"(?<=\.svc)\.cluster\.local$", "", host.rstrip(".")) for host in given.get("host", "").split(","))
    ports = {port or "5432" for port in given.get("port", "").split(",")}
    name = given.get("dbname") or given.get("user", "")
    return (",".join(sorted(hosts)).lower(), ",".join(sorted(ports)), name)


def api_environment(lookup: Lookup) -> dict[str, str]:
    """The settings count even if no server reads them yet, since they can be the only copy."""
    stored = {name: value for ref in SETTINGS for name, value in _entries(lookup(ref)).items()}
    return stored | environment(lookup(API_SERVER), lookup)


def environment(workload: Object | None, lookup: Lookup) -> dict[str, str]:
    def entries(kind: str, source: Object | None) -> dict[str, str]:
        return _entries(lookup(Ref("v1", kind, source["name"], NAMESPACE))) if source else {}

    found: dict[str, str] = {}
    for container in (pod_spec(workload).get("containers") or []) if workload else []:
        for source in container.get("envFrom") or []:
            read = entries("ConfigMap", source.get("configMapRef")) | entries("Secret", source.get("secretRef"))
            found |= {source.get("prefix", "") + name: value for name, value in read.items()}
        for variable in container.get("env") or []:
            found[variable["name"]] = variable.get("value", "")
            for kind, field in (("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")):
                if source := dig(variable, "valueFrom", field):
                    found[variable["name"]] = entries(kind, source).get(source["key"], "")
    return found


def snapshot_store(variables: dict[str, str]) -> str:
    """Empty if they name none. The region is left out, since a bucket's name is the same in all of them."""
    backend = variables.get("ATE_STORAGE_BACKEND", "")
    endpoint = re.sub(r"//.*@", "//", variables.get("AWS_ENDPOINT_URL", "")).rstrip("/").lower()
    return f"{backend} at {endpoint}" if backend == "s3" and endpoint else backend


def issuers(config: Object | None) -> dict[str, str]:
    """Each login provider's, by its name."""
    try:
        providers = yaml.safe_load(_entries(config).get("authentication.yaml", ""))["jwtProviders"]
        return {str(provider["name"]): str(provider["issuer"]) for provider in providers}
    except (yaml.YAMLError, KeyError, TypeError):  # No server starts on it, so nobody is let in.
        return {}


def exposed_urls(lookup: Lookup) -> list[str]:
    """Where upstream's installer or a person has put the URL outside a Secret, a diff would show it."""
    found = [_entries(lookup(SETTINGS[0])).get(URL, ""), environment(lookup(API_SERVER), lambda _: None).get(URL, "")]
    return [url for url in found if url]


def _entries(body: Object | None) -> dict[str, str]:
    if body and body["kind"] == "Secret":
        return {name: value.decode(errors="replace") for name, value in secret_data(body).items()}
    return dig(body, "data") or {}
