"""Many nodes in memory, behind what the real Mover asks of a run. It counts the records that are read.

Only the nodes have to move: every stage is as the target wants it. A node has room for one worker of its pool. As
upstream's, the API has no filters, and an actor crashes if its worker's pod goes or its node's label changes.
"""

import contextlib
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref, skeleton
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate import names
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move.mover import Drain, plan_move
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.manifests import Item
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.record import Move
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import Release
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.substrate_records import Actor, Name, Worker

UPGRADE, ROLLBACK = Move("upgrade", "v1", "v2"), Move("rollback", "v2", "v1")
REQUESTS = {"requests": {"cpu": "1"}}
_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def _release(version, pools, replicas, resources):
    atelet = skeleton(Ref("apps/v1", "DaemonSet", f"atelet-{version}", names.NAMESPACE))
    atelet["spec"] = {"selector": {"matchLabels": {"atelet": version}}, "template": {"spec": {"containers": []}}}
    items = [Item("atelet", atelet)]
    for pool in pools:
        ref = Ref(names.API_VERSION, "WorkerPool", f"{pool}-{version}", "workers")
        spec = {"replicas": replicas, "template": {"resources": resources}}
        items.append(Item("pools", {**skeleton(ref, annotations={names.POOL_NAME: pool}), "spec": spec}))
    return Release(version, version, "", {}, items, {}, "", {}, "", "public", version, [])


def _pod(name, namespace, node, labels):
    metadata = {"name": name, "namespace": namespace, "uid": f"uid-{name}", "labels": labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node}, "status": _READY}


class Fleet:
    def __init__(self, size, pool_of=lambda _number: "general", resources=REQUESTS, worker_name=lambda uid: uid):
        self.pool_of = {f"n{number:04}": pool_of(number) for number in range(size)}
        self.releases = {v: _release(v, set(self.pool_of.values()), size, resources) for v in ("v1", "v2")}
        self.objects = {item.ref: item.body for release in self.releases.values() for item in release.items}
        # By the node's name.
        self.nodes, self.pods, self.atelets, self.workers = {}, {}, {}, {}
        self.actors, self._actors_of, self.node_of_worker, self._worker_name = {}, {}, {}, worker_name
        self.read, self.calls, self.writes, self.most_drained = Counter(), Counter(), [], 0
        self.drained, self.handed, self.denied = set(), [], set()
        # By an API method's name: called before it, and may raise.
        self.before, self.before_drain = {}, lambda _worker: None
        self.new_capacity, self.unready, self.timeout = 10, None, 600
        for name in self.pool_of:
            labels = {names.VERSION_LABEL: "v1"}
            self.nodes[name] = {**skeleton(Ref("v1", "Node", name), labels=labels, uid=name), "status": _READY}
            self._actors_of[name] = set()
            self._catch_up(name)

    def move(self, move=UPGRADE, *, hand_over=False, check_mode=False):
        """As the role does. Returns the last task's result."""
        handed = ()
        while True:
            run = _Run(self, check_mode)

            def operation(task, run=run, handed=handed):
                mover = plan_move(run, move, Drain(None, "x" * hand_over, handed)).mover
                if check_mode:
                    mover.show_plan()
                elif comparison := mover.go():
                    task.result["records"] = vars(comparison)

            result = run.task.run(operation)
            if "drain" not in result:
                return result
            handed = tuple(entry["node"] for entry in result["drain"]["nodes"])
            for actor in (actor for entry in result["drain"]["nodes"] for actor in entry["actors"]):
                self.handed.append(f"{actor['atespace']}/{actor['name']}")
                self.set_actor(self.handed[-1], "SUSPENDED")

    def versions(self):
        return Counter(node["metadata"]["labels"][names.VERSION_LABEL] for node in self.nodes.values())

    def states(self):
        return Counter(actor.state for actor in self.actors.values())

    def set_actor(self, text, state, node=""):
        name = Name(*text.split("/"))
        old = self.actors.get(name)
        left = old and (old.node or "".join(old.snapshot_nodes))
        pod = self.workers[node].pod if state in ("RUNNING", "PAUSING") else ""
        place = ("workers", "", pod, node) if pod else ("", "", "", "")
        self.actors[name] = Actor(name, text, name, state, *place, (node,) * (state == "PAUSED"), "s3://kept", ())
        if left:
            self._actors_of[left].discard(name)
        if node:
            self._actors_of[node].add(name)
        for each in {left, node} & self.workers.keys():
            self.set_worker(each, actors=sum(bool(self.actors[a].worker_pod) for a in self._actors_of[each]))

    def set_worker(self, node, **fields):
        self.workers[node] = replace(self.workers[node], **fields)

    def suspend_on_drained_nodes(self, choose=list):
        for name in choose(sorted(name for node in self.drained for name in self._actors_of[node])):
            self.set_actor(str(name), "SUSPENDED")

    def patch_node(self, name, patch):
        metadata = self.nodes[name]["metadata"]
        before = metadata["labels"][names.VERSION_LABEL]
        for part in ("labels", "annotations"):
            metadata[part] = {k: v for k, v in {**metadata.get(part, {}), **patch[part]}.items() if v is not None}
        if metadata["labels"][names.VERSION_LABEL] != before:
            self._crash(name, lambda _actor: True)
        self._catch_up(name)

    def delete_pod(self, node):
        self._crash(node, lambda actor: actor.worker_pod)
        del self.pods[node], self.node_of_worker[self.workers.pop(node).name]
        self.drained.discard(node)
        self._catch_up(node)

    def _crash(self, node, is_hit):
        for name in [name for name in self._actors_of[node] if is_hit(self.actors[name])]:
            self.set_actor(str(name), "CRASHED")

    def _catch_up(self, node):
        labels = self.nodes[node]["metadata"]["labels"]
        version = labels[names.VERSION_LABEL]
        self.atelets[node] = _pod(f"atelet-{version}-{node}", names.NAMESPACE, node, {"atelet": version})
        if node not in self.pods and names.FENCE_LABEL not in labels:
            pool = f"{self.pool_of[node]}-{version}"
            name = f"{pool}-{node}-{len(self.writes)}"
            self.pods[node] = _pod(name, "workers", node, {names.POOL_LABEL: pool})
            uid, capacity = f"uid-{name}", self.new_capacity if version == "v2" else 10
            worker = Worker(self._worker_name(uid), "workers", pool, name, uid, node, "", {}, "ACTIVE", 0, capacity)
            self.workers[node], self.node_of_worker[worker.name] = worker, node


class _Cluster:
    client = SimpleNamespace(now=lambda: 0.0)

    def __init__(self, fleet):
        self._fleet = fleet

    def get(self, ref):
        fleet = self._fleet
        fleet.read["kubernetes"] += 1
        if ref.kind == "Pod":
            return fleet.pods.get(ref.name.split("-")[2])
        return fleet.nodes.get(ref.name) if ref.kind == "Node" else fleet.objects.get(ref)

    def get_many(self, refs):
        return {ref: self.get(ref) for ref in refs}

    def find(self, _api_version, kind, namespace="", *, labels="", fields="", brief=False):
        fleet = self._fleet
        by_node = {"Node": fleet.nodes, "Pod": fleet.atelets if namespace else fleet.pods}.get(kind, {})
        node = fields.removeprefix("spec.nodeName=")
        found = [by_node[node]] if node in by_node else [] if fields else list(by_node.values())
        key, _, value = labels.partition("=")
        if value:
            found = [body for body in found if body["metadata"]["labels"].get(key) == value]
        fleet.read["kubernetes"] += len(found) or 1
        return found

    def call(self, _method, _path, _query, review):
        asked = review["spec"]["resourceAttributes"]
        return {"status": {"allowed": asked["resource"] not in {"*", *self._fleet.denied}}}


class _Substrate:
    def __init__(self, fleet):
        self._fleet = fleet

    def _answer(self, method, find):
        fleet = self._fleet
        fleet.calls[method] += 1
        fleet.before.get(method, lambda: None)()
        found = find()
        fleet.read["substrate"] += len(found) if isinstance(found, list) else 1
        return found

    def workers(self):
        return self._answer("workers", lambda: list(self._fleet.workers.values()))

    def actors(self):
        return self._answer("actors", lambda: list(self._fleet.actors.values()))

    def worker(self, name):
        return self._answer("worker", lambda: self._fleet.workers.get(self._fleet.node_of_worker.get(name)))

    def actor(self, name):
        return self._answer("actor", lambda: self._fleet.actors.get(name))

    def templates(self):
        return self._answer("templates", dict)

    def tags(self):
        return self._answer("tags", list)

    def drain_worker(self, name):
        fleet = self._fleet
        fleet.before_drain(name)
        if node := self._answer("drain_worker", lambda: fleet.node_of_worker.get(name)):
            fleet.writes.append(("drain", node))
            fleet.set_worker(node, state="DRAINING")
            fleet.drained.add(node)
            fleet.most_drained = max(fleet.most_drained, len(fleet.drained))
        return bool(node)


class _Writer:
    def __init__(self, fleet):
        self._fleet = fleet

    def check(self):
        """The lock is always held."""

    def patch(self, live, patch):
        self._fleet.writes.append(("patch", live["metadata"]["name"]))
        self._fleet.patch_node(live["metadata"]["name"], patch["metadata"])

    def remove(self, changes):
        for change in changes:
            self._fleet.writes.append(("delete", change.ref.name))
            self._fleet.delete_pod(change.live["spec"]["nodeName"])

    def store(self, ref, _live, patch):
        self._fleet.writes.append(("store", ref.name))
        self._fleet.objects[ref] = patch


class _Run:
    def __init__(self, fleet, check_mode):
        self._fleet, self.task, self.wrote_at = fleet, Task({}, check_mode), 0.0
        self.cluster, self.writer = _Cluster(fleet), _Writer(fleet)
        self.timeout = fleet.timeout
        self.options = SimpleNamespace(timeout=self.timeout)
        self.api = SimpleNamespace(session=lambda *_: contextlib.nullcontext(_Substrate(fleet)), close=lambda: None)
        self.substrate, self.releases = self.api.session, fleet.releases
        self.record = SimpleNamespace(previous="", inventory=SimpleNamespace(entries={}))
        report = SimpleNamespace(add=lambda _changes: None)
        self.reconciler = SimpleNamespace(report=report, check=self.writer.check, unblock=print)

    def plan(self, _items):
        return []

    def volume_losses(self, _release):
        return []

    def inspector(self, _release):
        def wait(*_):
            if self._fleet.unready:
                raise self._fleet.unready

        no_pods = SimpleNamespace(pods=[])
        return SimpleNamespace(wait=wait, all_findings=list, atelet_pods=lambda: no_pods, explain_node=lambda _: "")
