"""Looks at each node's asset cache with a short-lived pod, and remembers what it saw.

It writes without the lock, since status.yml runs it too and must not wait for a converge. It touches only its record
and the pods of such checks.
"""

from __future__ import annotations

import contextlib
import hashlib
import re
import secrets
import time
from datetime import UTC, datetime

from ..._core.errors import Failure
from ..._core.poll import poll
from ..._core.task import Task
from ..._kube.client.cluster import Cluster, concurrently
from ..._kube.client.http import ApiError, Conflict
from ..._kube.client.mutations import Mutations
from ..._kube.objects import DOMAIN, Object, Ref, dig, is_terminating, skeleton
from ..._readiness.nodes import is_up
from ..._readiness.pods import delay, pod_verdict
from ..._readiness.verdict import Observed, epoch
from ..live.nodes import name_of
from ..live.workloads import has_ended, node_of, pod_spec
from ..names import NAMESPACE
from ..stored import asset_results
from ..stored.release import Release
from .evaluators.assets import Hashes, Sighting, assets_for, first_sights, node_troubles

POD_LABEL = f"{DOMAIN}/asset-check"
_PODS_AT_ONCE = 50
# Long enough to pull the image and to hash a microvm's disk.
_POD_SECONDS = 180
_LINE = re.compile(r"([0-9a-f]{64})  ([^/]+)/?(.*)")
# Arguments: the cache, the seconds to wait for entries that atelet is still fetching, then the entries.
# A pod's log keeps no order between its two streams, so there is only one.
SCRIPT = """\
exec 2>&1
cache=$1; patience=$2; shift 2
for entry in "$@"; do
  while [ ! -e "$cache/$entry" ] && [ "$patience" -gt 0 ]; do sleep 1; patience=$((patience - 1)); done
done
if [ -e "$cache" ]; then
  cd "$cache" || exit 1
  for entry in "$@"; do
    if [ -e "$entry" ]; then find "$entry" -type f -exec sha256sum {} + || exit 1; fi
  done
  ls -A | grep -q -e -download- -e -extract- && echo unfinished
fi
echo end
"""


class AssetCheck:
    def __init__(self, cluster: Cluster, release: Release, task: Task) -> None:
        self._cluster, self._release, self._task = cluster, release, task
        self._send = Mutations(cluster, task.require_playbook)
        self._stored = cluster.get(asset_results.RESULTS)
        self.first, self.sightings = asset_results.from_data(dig(self._stored, "data") or {})

    def forget_outdated(self, configs: list[Object], nodes: list[Object]) -> None:
        prints = {name_of(node): _fingerprint(node, configs) for node in nodes}
        self.sightings = {name: seen for name, seen in self.sightings.items() if prints.get(name) == seen.fingerprint}

    def refresh(self, configs: list[Object], nodes: list[Object], *, every_node: bool, patience: int) -> None:
        """Look again at each node that has changed or was not in order. All share the seconds of `patience`."""
        until = time.monotonic() + patience
        due = [
            node
            for node in nodes
            if _entries(node, configs)
            and (every_node or any(any(node_troubles(c, node, self.sightings, self.first)) for c in configs))
        ]
        if not due:
            return
        self._task.progress(f"Checking the sandbox assets on {len(due)} nodes")
        try:
            earlier, now = left_pods(self._cluster), self._cluster.client.now()
            concurrently(self._send.delete, [pod for pod in earlier if now - _created(pod) > 2 * _POD_SECONDS])
            for start in range(0, len(due), _PODS_AT_ONCE):
                self._look(due[start : start + _PODS_AT_ONCE], configs, max(0, round(until - time.monotonic())))
            self.first = first_sights(self.sightings, self.first)
            with contextlib.suppress(Conflict):  # Another run has looked meanwhile, and what it saw is as good.
                self._save()
                # Their run was killed, or else it takes the result that is now on record.
                seen = set(map(name_of, due))
                concurrently(self._send.delete, [pod for pod in earlier if node_of(pod) in seen])
        except ApiError as error:
            if error.status not in (400, 403, 422):
                raise
            for node in due:
                self.sightings[name_of(node)] = self._sighting(node, configs, "", error.detail)

    def _look(self, nodes: list[Object], configs: list[Object], patience: int) -> None:
        run, pods = secrets.token_hex(4), dict[str, Object]()

        def start(node: Object) -> None:
            if is_up(node):
                pods[name_of(node)] = self._start(self._pod(node, _entries(node, configs), run, patience))
            else:
                self.sightings[name_of(node)] = self._sighting(node, configs, "", "it is NotReady")

        def finish(node: Object) -> None:
            pod = pods[name_of(node)]
            done = dig(pod, "status", "phase") == "Succeeded"
            output = self._cluster.log(pod, "check", lines=10_000) if has_ended(pod) else ""
            trouble = "" if done and output.endswith("end\n") else f"{self._fault(pod) or delay(pod)} {output[-300:]}"
            theirs = self._seen_instead(pod, _fingerprint(node, configs)) if trouble else None
            self.sightings[name_of(node)] = theirs or self._sighting(node, configs, output, trouble.strip())

        def running() -> str:
            found = self._cluster.find("v1", "Pod", NAMESPACE, labels=f"{POD_LABEL}={run}")
            pods.update((pod["spec"]["nodeName"], pod) for pod in found)
            return "" if all(has_ended(pod) or self._fault(pod) for pod in found) else "the checks"

        try:
            concurrently(start, nodes)
            poll(running, patience + _POD_SECONDS, check=self._task.require_playbook, longest_pause=0.3)
            concurrently(finish, [node for node in nodes if name_of(node) in pods])
        finally:
            with contextlib.suppress(Failure):
                concurrently(self._send.delete, pods.values())

    def _start(self, pod: Object) -> Object:
        try:
            return self._send.create(pod)
        except Conflict:  # The name is this run's own, so the reply to an earlier attempt was lost.
            if made := self._cluster.get(Ref.of(pod)):
                return made
            raise

    def _seen_instead(self, pod: Object, fingerprint: str) -> Sighting | None:
        """The result of a later check, if that has removed this pod."""
        live = self._cluster.get(Ref.of(pod))
        if live and not is_terminating(live):
            return None
        _, stored = asset_results.from_data(dig(self._cluster.get(asset_results.RESULTS), "data") or {})
        theirs = stored.get(node_of(pod))
        return theirs if theirs and theirs.fingerprint == fingerprint and epoch(theirs.date) >= _created(pod) else None

    def _fault(self, pod: Object) -> str:
        verdict = pod_verdict(Observed(pod, now=self._cluster.client.now()))
        return verdict.reason if verdict.state == "failed" else ""

    def _sighting(self, node: Object, configs: list[Object], output: str, trouble: str) -> Sighting:
        entries: dict[str, Hashes] = {}
        for line in filter(None, map(_LINE.fullmatch, [] if trouble else output.splitlines())):
            entries.setdefault(line[2], {})[line[3] or "."] = line[1]
        date = f"{datetime.fromtimestamp(self._cluster.client.now(), UTC):%Y-%m-%dT%H:%M:%SZ}"
        return Sighting(_fingerprint(node, configs), date, entries, "unfinished" in output.splitlines(), trouble)

    def _pod(self, node: Object, entries: list[str], run: str, patience: int) -> Object:
        atelet = pod_spec(self._release.atelet)
        container = {
            "name": "check",
            "image": self._release.asset_image,
            "command": ["sh", "-c", SCRIPT, "check", "/state/static-files", str(patience), *entries],
            "resources": {"requests": {"cpu": "0", "memory": "0"}, "limits": {"cpu": "1", "memory": "128Mi"}},
            "securityContext": {
                "runAsUser": 0,
                "readOnlyRootFilesystem": True,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [{"name": "state", "mountPath": "/state", "readOnly": True}],
        }
        spec = {
            "nodeName": name_of(node),
            "restartPolicy": "Never",
            "activeDeadlineSeconds": patience + _POD_SECONDS,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "tolerations": [{"operator": "Exists"}],
            "imagePullSecrets": atelet.get("imagePullSecrets") or [],
            "containers": [container],
            "volumes": [
                {"name": "state", "hostPath": {"path": state_root(self._release), "type": "DirectoryOrCreate"}}
            ],
        }
        ref = Ref("v1", "Pod", f"asset-check-{secrets.token_hex(5)}", NAMESPACE)
        return {**skeleton(ref, labels={POD_LABEL: run}), "spec": spec}

    def _save(self) -> None:
        before = dig(self._stored, "data") or {}
        data = asset_results.as_data(self.first, self.sightings, before)
        if data != before:
            self._stored = self._send.apply({**skeleton(asset_results.RESULTS), "data": data}, self._stored)


def state_root(release: Release) -> str:
    paths = [dig(volume, "hostPath", "path") or "" for volume in pod_spec(release.atelet).get("volumes") or []]
    if root := next((path for path in paths if path.rstrip("/").rpartition("/")[2].startswith("ate")), ""):
        return root
    raise Failure(
        "atelet mounts no host folder whose name starts with `ate`, so its asset cache cannot be found. "
        "If a patch has moved that folder, give it such a name."
    )


def left_pods(cluster: Cluster) -> list[Object]:
    """Those of other runs, which may have been killed."""
    return cluster.find("v1", "Pod", NAMESPACE, labels=POD_LABEL)


def _created(pod: Object) -> float:
    return epoch(pod["metadata"]["creationTimestamp"])


def _entries(node: Object, configs: list[Object]) -> list[str]:
    return sorted({asset.entry for config in configs for asset in assets_for(node, config)})


def _fingerprint(node: Object, configs: list[Object]) -> str:
    facts = [node["metadata"]["uid"], dig(node, "status", "nodeInfo", "bootID"), _entries(node, configs)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
