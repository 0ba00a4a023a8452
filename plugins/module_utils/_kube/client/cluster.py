"""Reads objects. Only an API server's own 404 means that one is absent."""

from __future__ import annotations

import contextlib
import itertools
import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

from ..._core.errors import Failure, TimedOut
from ..._core.poll import poll
from ..._core.task import Task
from ..._readiness.nodes import outage
from ..objects import Object, Ref, dig, namespace_ref
from ..pod_secrets import secrets_read_by
from .connection import resolve_access
from .http import CONCURRENCY, ApiError, Client, Forbidden, NotFound
from .resources import ALWAYS_SERVED, Resource

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_WORTH_A_LIST = 3
_DISCOVERY_LAG_SECONDS = 3
_FIRST_PAGE, _LARGEST_PAGE = 20, 200


class ScanCutShort(Exception):
    """There are more objects than a scan was allowed to read."""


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
        self._learned: set[Ref] = set()
        self._is_an_api_server = False

    def resource(self, api_version: str, kind: str) -> Resource | None:
        return ALWAYS_SERVED.get(api_version, {}).get(kind) or self.discovered(api_version).get(kind)

    def discovered(self, api_version: str) -> dict[str, Resource]:
        with self._discovering.setdefault(api_version, threading.Lock()):
            if api_version not in self._served:
                entries = self._discover(_prefix(api_version)).get("resources") or []
                names = {entry["name"] for entry in entries}
                self._served[api_version] = {
                    entry["kind"]: Resource(entry["name"], entry["namespaced"], f"{entry['name']}/scale" in names)
                    for entry in entries
                    if "/" not in entry["name"]
                }
            return self._served[api_version]

    def rediscover(self, api_version: str) -> None:
        with self._discovering.setdefault(api_version, threading.Lock()):
            self._served.pop(api_version, None)

    def expect_kind(self, api_version: str, kind: str) -> None:
        """For a kind whose definition exists. Another run can have made that since discovery was read."""
        if self.resource(api_version, kind) is None:
            self._await_discovery(Ref(api_version, kind, ""), served=True)

    def version(self) -> Object:
        return self.call("GET", "/version")

    def path(self, ref: Ref) -> str:
        resource = self.resource(ref.api_version, ref.kind)
        if resource is None:
            raise Failure(f"{ref}: the cluster does not serve {ref.kind} in {ref.api_version}.")
        namespace = f"/namespaces/{quote(ref.namespace, safe='')}" if resource.namespaced and ref.namespace else ""
        name = f"/{quote(ref.name, safe=':')}" if ref.name else ""
        return f"{_prefix(ref.api_version)}{namespace}/{resource.plural}{name}"

    def get(self, ref: Ref) -> Object | None:
        try:
            return self.call("GET", self.path(ref)) if self.resource(ref.api_version, ref.kind) else None
        except NotFound:
            return None
        except ApiError as error:
            if not self._kind_has_gone(ref, error):
                raise
            return None

    def get_in_any_version(self, ref: Ref) -> Object | None:
        """A kind's served versions change, and a group's preferred one need not have every kind."""
        found = self.get(ref)
        if found or not ref.group or self.resource(ref.api_version, ref.kind):
            return found
        versions = (each["groupVersion"] for each in self._discover(f"/apis/{ref.group}").get("versions") or [])
        served = next((version for version in versions if self.resource(version, ref.kind)), None)
        return self.get(Ref(served, ref.kind, ref.name, ref.namespace)) if served else None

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
        bodies, _ = self.page(Ref(api_version, kind, "", namespace), labels=labels, fields=fields, brief=brief)
        return [self.learn(body) for body in bodies]

    def names(self, api_version: str, kind: str, namespace: str, *, labels: str) -> list[str]:
        """Far shorter than even a brief list, since the server sends the table that kubectl prints."""
        path, query = (
            self.path(Ref(api_version, kind, "", namespace)),
            {"labelSelector": labels, "includeObject": "None"},
        )
        return [row["cells"][0] for row in self.call("GET", path, query, accept=_TABLE).get("rows") or []]

    def scan(self, api_version: str, kind: str, *, labels: str = "", pages: int | None = None) -> Iterator[Object]:
        """For a search that can stop early. Pages are read as they are needed, up to `pages` of them."""
        limit, after = _FIRST_PAGE, ""
        for _ in itertools.islice(itertools.count(), pages):
            bodies, after = self.page(Ref(api_version, kind, ""), labels=labels, limit=limit, after=after)
            yield from map(self.learn, bodies)
            if not after:
                return
            limit = min(4 * limit, _LARGEST_PAGE)
        raise ScanCutShort

    def page(
        self, kind: Ref, *, labels: str = "", fields: str = "", brief: bool = False, limit: int = 0, after: str = ""
    ) -> tuple[list[Object], str]:
        """`kind` has no name. With the objects comes the next page's `after`, which is "" if there is none."""
        if self.resource(kind.api_version, kind.kind) is None:
            return [], ""
        asked = {"labelSelector": labels, "fieldSelector": fields, "limit": limit, "continue": after}
        query = {key: value for key, value in asked.items() if value}
        try:
            listing = self.call("GET", self.path(kind), query, accept=_METADATA_ONLY if brief else "*/*")
        except ApiError as error:
            if not self._kind_has_gone(kind, error):
                raise
            return [], ""
        bodies = [{**item, "apiVersion": kind.api_version, "kind": kind.kind} for item in listing.get("items") or []]
        return bodies, dig(listing, "metadata", "continue") or ""

    def find_if_allowed(self, api_version: str, kind: str, namespace: str = "", **how: Any) -> list[Object] | None:
        try:
            return self.find(api_version, kind, namespace, **how)
        except Forbidden:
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

    def with_outage(self, message: str) -> str:
        """Adds the nodes that are down, if there are any and this account may see them."""
        with contextlib.suppress(Failure):
            return f"{message}\n{outage(self.find('v1', 'Node'))}".strip()
        return message

    def log(self, pod: Object, container: str, *, lines: int, previous: bool = False, since: float = 0) -> str:
        """A container's last lines, scrubbed, or "" if there are none to be had."""
        query = {"container": container, "tailLines": lines, "previous": str(previous).lower(), "limitBytes": 1 << 20}
        if since:
            query["sinceTime"] = f"{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}"
        try:
            path = f"{self.path(Ref.of(pod))}/log"
            text = self.client.request("GET", path, query, patient=False).decode(errors="replace")
        except Failure:
            return ""
        if text.startswith("unable to retrieve container logs") or not self.learn_secrets_of(pod):
            return ""
        return self.client.redactor.scrub_log(text)

    def learn_secrets_of(self, pod: Object) -> bool:
        """Have the redactor know the pod's Secrets, where we may read them. False if one could not be fetched."""
        for ref in secrets_read_by(pod) - self._learned:
            try:
                with contextlib.suppress(Forbidden):
                    self.get(ref)
            except Failure:
                return False
            self._learned.add(ref)
        return True

    def call(self, method: str, path: str, *arguments: Any, **how: Any) -> Object:
        """A 404, or an answer of no kind, counts only from a server that has proved to be an API server."""
        try:
            body = self._json(method, path, *arguments, **how)
        except ApiError as error:
            if error.status == 404:
                self.require_api_server()
            raise
        self._is_an_api_server |= "kind" in body
        self.require_api_server()
        return self.learn(body)

    def learn(self, body: Object) -> Object:
        if body.get("kind") == "Secret":
            self.client.redactor.learn_secret(body)
        return body

    def require_api_server(self) -> None:
        if not self._is_an_api_server:
            self.discovered("v1")

    def _json(self, method: str, path: str, *arguments: Any, **how: Any) -> Object:
        reply = self.client.request(method, path, *arguments, **how)
        try:
            return {**json.loads(reply)}
        except (ValueError, TypeError):
            raise Failure(f"{self.client.access.server} gave no JSON for {path}. Is it an API server?") from None

    def _discover(self, path: str) -> Object:
        """An API server answers a bare 404 for a group that it does not serve, and it always serves the core."""
        try:
            found = self._json("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            found = {}
        if path == _prefix("v1") and not found.get("resources"):
            raise Failure(
                f"{self.client.access.server} does not serve {path}, so it is not a Kubernetes API server. "
                "Check the server's URL, and above all its path."
            )
        if not found:
            self.require_api_server()
        return found

    def _kind_has_gone(self, ref: Ref, error: ApiError) -> bool:
        """A custom kind's path goes with its definition, a moment before discovery shows that."""
        return error.status == 404 and ref.is_custom and self._await_discovery(ref, served=False)

    def _await_discovery(self, ref: Ref, *, served: bool) -> bool:
        def lagging() -> str:
            self.rediscover(ref.api_version)
            return "" if bool(self.resource(ref.api_version, ref.kind)) == served else ref.kind

        return not poll(lagging, _DISCOVERY_LAG_SECONDS)


@contextlib.contextmanager
def connect(
    task: Task, options: dict[str, Any], cluster_uid: str = "", timeout: int | None = None
) -> Iterator[Cluster]:
    access = resolve_access(options, task.warn, task.prompt or task.progress)
    client = Client(access, task.warn, max(5, min(30, timeout or 30)), task.progress)
    task.result["server"] = client.access.server
    cluster = Cluster(client)
    try:
        if cluster_uid and (found := dig(cluster.get(namespace_ref("kube-system")), "metadata", "uid")) != cluster_uid:
            raise Failure(
                f"{client.access.server} is the wrong cluster: its kube-system has the UID {found}, "
                f"and agentinfra_cluster_uid (a module's cluster_uid) is {cluster_uid}."
            )
        yield cluster
    except TimedOut as failure:
        raise Failure(cluster.with_outage(str(failure))) from None
    finally:
        client.close()


def _prefix(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"
