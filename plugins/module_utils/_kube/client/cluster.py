"""Reads and writes objects by name. Only a 404 means that one is absent."""

from __future__ import annotations

import contextlib
import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

from ..._core.errors import Failure
from ..._core.task import Task
from ..objects import DOMAIN, Object, Ref, dig, namespace_ref
from .connection import resolve_access
from .http import CONCURRENCY, ApiError, Client

Item = TypeVar("Item")
Answer = TypeVar("Answer")

FIELD_MANAGER = DOMAIN
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_WORTH_A_LIST = 3


@dataclass(frozen=True)
class Resource:
    plural: str
    namespaced: bool


def concurrently(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """Map in order. After a failure, calls that have not begun are dropped."""
    work = list(items)
    if len(work) < 2:
        return [function(item) for item in work]
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        return list(pool.map(function, work))


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._served: dict[str, dict[str, Resource]] = {}
        self._discovering: dict[str, threading.Lock] = {}

    def resource(self, api_version: str, kind: str) -> Resource | None:
        with self._discovering.setdefault(api_version, threading.Lock()):
            if api_version not in self._served:
                listing = self._get_or_none(_prefix(api_version)) or {}
                self._served[api_version] = {
                    entry["kind"]: Resource(entry["name"], entry["namespaced"])
                    for entry in listing.get("resources") or []
                    if "/" not in entry["name"]
                }
        return self._served[api_version].get(kind)

    def rediscover(self, api_version: str) -> None:
        self._served.pop(api_version, None)

    def preferred_version(self, group: str) -> str | None:
        version: str | None = dig(self._get_or_none(f"/apis/{group}"), "preferredVersion", "groupVersion")
        return version

    def version(self) -> Object:
        return self._call("GET", "/version")

    def path(self, ref: Ref) -> str:
        resource = self.resource(ref.api_version, ref.kind)
        if resource is None:
            raise Failure(f"{ref}: the cluster does not serve {ref.kind} in {ref.api_version}.")
        namespace = f"/namespaces/{quote(ref.namespace, safe='')}" if resource.namespaced and ref.namespace else ""
        name = f"/{quote(ref.name, safe=':')}" if ref.name else ""
        return f"{_prefix(ref.api_version)}{namespace}/{resource.plural}{name}"

    def get(self, ref: Ref) -> Object | None:
        return self._get_or_none(self.path(ref)) if self.resource(ref.api_version, ref.kind) else None

    def find(
        self,
        api_version: str,
        kind: str,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        brief: bool = False,
    ) -> list[Object]:
        """List objects. With `brief`, only their metadata."""
        if self.resource(api_version, kind) is None:
            return []
        query = {key: value for key, value in (("labelSelector", labels), ("fieldSelector", fields)) if value}
        path = self.path(Ref(api_version, kind, "", namespace))
        listing = json.loads(self.client.request("GET", path, query, accept=_METADATA_ONLY if brief else "*/*"))
        items = listing.get("items") or []
        return [self._learn({**item, "apiVersion": api_version, "kind": kind}) for item in items]

    def find_if_allowed(self, api_version: str, kind: str, namespace: str = "", **how: Any) -> list[Object] | None:
        try:
            return self.find(api_version, kind, namespace, **how)
        except ApiError as error:
            if error.status != 403:
                raise
            return None

    def get_many(self, refs: Iterable[Ref], labels: str = "") -> dict[Ref, Object | None]:
        """Read objects, most of which carry `labels`, with one list for each kind that has several."""
        groups: dict[tuple[str, str, str], list[Ref]] = defaultdict(list)
        wanted = list(dict.fromkeys(refs))
        for ref in wanted:
            groups[ref.api_version, ref.kind, ref.namespace].append(ref)
        large = [key for key, members in groups.items() if labels and len(members) >= _WORTH_A_LIST]
        lists = concurrently(lambda key: self.find_if_allowed(*key, labels=labels) or [], large)
        found: dict[Ref, Object | None] = {Ref.of(body): body for bodies in lists for body in bodies}
        missed = [ref for ref in wanted if ref not in found]
        found.update(zip(missed, concurrently(self.get, missed), strict=True))
        return {ref: found[ref] for ref in wanted}

    def create(self, body: Object, *, dry_run: bool = False) -> Object:
        ref = Ref.of(body)
        collection = self.path(Ref(ref.api_version, ref.kind, "", ref.namespace))
        return self._call("POST", collection, _write_options(dry_run), self._learn(body))

    def replace(self, body: Object) -> Object:
        return self._call("PUT", self.path(Ref.of(body)), _write_options(False), self._learn(body))

    def apply(self, body: Object, *, dry_run: bool = False, manager: str = FIELD_MANAGER) -> Object:
        options = {**_write_options(dry_run), "fieldManager": manager, "force": "true"}
        return self._call("PATCH", self.path(Ref.of(body)), options, self._learn(body), "application/apply-patch+yaml")

    def patch(self, ref: Ref, patch: Object | list[Object], *, dry_run: bool = False) -> Object:
        """A map is a merge patch, and a list a JSON patch."""
        style = "merge" if isinstance(patch, dict) else "json"
        return self._call("PATCH", self.path(ref), _write_options(dry_run), patch, f"application/{style}-patch+json")

    def delete(self, live: Object, *, unchanged: bool = False, dependents_first: bool = False) -> None:
        """Delete this very object, and never a successor of the same name."""
        keys = ("uid", "resourceVersion") if unchanged else ("uid",)
        options = {
            "preconditions": {key: live["metadata"][key] for key in keys},
            "propagationPolicy": "Foreground" if dependents_first else "Background",
        }
        try:
            self.client.request("DELETE", self.path(Ref.of(live)), body=options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def log(self, pod: Ref, container: str, *, lines: int, previous: bool = False) -> str:
        """A container's last lines, scrubbed, or "" if there are none to be had."""
        query = {"container": container, "tailLines": lines, "previous": str(previous).lower(), "limitBytes": 1 << 20}
        try:
            text = self.client.request("GET", f"{self.path(pod)}/log", query).decode(errors="replace")
        except Failure:
            return ""
        return "" if text.startswith("unable to retrieve container logs") else self.client.redactor.scrub(text)

    def _get_or_none(self, path: str) -> Object | None:
        try:
            return self._call("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _call(self, method: str, path: str, *arguments: Any) -> Object:
        reply = self.client.request(method, path, *arguments)
        try:
            return self._learn(json.loads(reply))
        except (ValueError, AttributeError):
            raise Failure(f"{self.client.access.server} gave no JSON for {path}. Is it an API server?") from None

    def _learn(self, body: Object) -> Object:
        if body.get("kind") == "Secret":
            self.client.redactor.learn_secret(body)
        return body


@contextlib.contextmanager
def connect(
    task: Task, options: dict[str, Any], cluster_uid: str = "", timeout: int | None = None
) -> Iterator[Cluster]:
    client = Client(resolve_access(options), task.warn, max(5, min(30, timeout or 30)))
    task.result["server"] = client.access.server
    try:
        cluster = Cluster(client)
        if cluster_uid and (found := dig(cluster.get(namespace_ref("kube-system")), "metadata", "uid")) != cluster_uid:
            raise Failure(
                f"{client.access.server} is the wrong cluster: its kube-system has the UID {found}, "
                f"and agentinfra_cluster_uid (a module's cluster_uid) is {cluster_uid}."
            )
        yield cluster
    finally:
        client.close()


def _prefix(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"


def _write_options(dry_run: bool) -> dict[str, str]:
    return {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict", **({"dryRun": "All"} if dry_run else {})}
