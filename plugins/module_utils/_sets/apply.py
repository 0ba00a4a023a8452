"""The `apply` module: converge a named set of objects."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from .._core.inputs import Input
from .._core.task import Task
from .._kube.apply.definitions import defined_kind
from .._kube.apply.inventory import Inventory
from .._kube.apply.ownership import OWNER_ANNOTATION, Owner
from .._kube.apply.plan import Wanted, plan_objects, refuse_problems
from .._kube.apply.prune import plan_removal, read_recorded
from .._kube.apply.reconciler import Home, Plan, Reconciler
from .._kube.client.cluster import concurrently, connect
from .._kube.manifests import read_manifests
from .._kube.objects import DNS_LABEL, DOMAIN, Object, Ref, annotations_of, dig, labels_of, namespace_ref
from .._readiness.evaluate import Rule
from .readiness_options import DEFAULT_TIMEOUT, assign_rules, read_rules
from .waiting import wait_for_set

_SET_LABEL = f"{DOMAIN}/set"
_NAME = "lowercase letters, digits and hyphens, at most 63"


def apply_set(task: Task) -> None:
    options = Input(task.params, warn=task.warn)
    name = options["name"].matching(DNS_LABEL, _NAME, required=True)
    owner = options["owner"].matching(DNS_LABEL, _NAME) or "ansible"
    namespace = options["namespace"].matching(DNS_LABEL, _NAME)
    timeout = options["timeout"].integer(minimum=1)
    rules = read_rules(options["readiness"])
    manifests = list(read_manifests(options["objects"])) if task.params["state"] == "present" else []
    if task.params["state"] == "present" and not manifests and not options.problems:
        options["objects"].complain("is empty. To remove the whole set, use state: absent")
    home = options["inventory_namespace"].matching(DNS_LABEL, _NAME) or namespace
    if not home:
        options["inventory_namespace"].complain("is required when namespace is not set")
    options.finish()
    with connect(task, task.params, options["cluster_uid"].text(), timeout) as cluster:
        inventory = Ref("v1", "ConfigMap", f"agentinfra.set.{name}", home)
        where = Home(inventory, f"the set {name} of {owner} in {home}")
        with Reconciler(task, cluster, where, timeout) as reconciler:
            objects = _ObjectSet(reconciler, where)
            objects.want(manifests, namespace)
            assigned = assign_rules(rules, (item.ref for item in objects.wanted))
            options.finish()
            objects.converge(assigned)


@dataclass(kw_only=True)
class _SetPlan(Plan):
    inventory: Inventory


class _ObjectSet:
    def __init__(self, reconciler: Reconciler, home: Home) -> None:
        self._reconciler, self._task, self._cluster = reconciler, reconciler.task, reconciler.cluster
        self._inventory = home.record
        self._owner = Owner(home.owner, lambda _live: None, self._task.params["adopt"])
        self._id = hashlib.sha256(home.owner.encode()).hexdigest()[:16]
        self.wanted: list[Wanted] = []

    def want(self, manifests: list[tuple[Input, Object]], default_namespace: str) -> None:
        definitions = (body for _, body in manifests if Ref.of(body).is_a("CustomResourceDefinition"))
        scopes = {defined_kind(body): dig(body, "spec", "scope") == "Namespaced" for body in definitions}
        seen = set()
        for source, body in manifests:
            ref, metadata = Ref.of(body), body["metadata"]
            resource = self._cluster.resource(ref.api_version, ref.kind)
            namespaced = resource.namespaced if resource else scopes.get((ref.group, ref.kind))
            if (namespace := metadata.pop("namespace") or default_namespace) and namespaced is not False:
                metadata["namespace"] = namespace
            elif namespaced:
                source.complain(f"{ref} needs metadata.namespace, or the namespace option")
            if (ref := Ref.of(body)) in seen:
                source.complain(f"{ref} is listed twice")
            seen.add(ref)
            self.wanted.append(self._marked(body))

    def converge(self, rules: dict[Ref, Rule]) -> None:
        plan = self._reconciler.reconcile(self._plan, self._write, still_holds=self._still_holds)
        if not self._task.check_mode:
            wait_for_set(self._reconciler, plan.changes, rules)
            self._prune(plan)
        self._task.result["msg"] = self._reconciler.report.summary()

    def _marked(self, body: Object) -> Wanted:
        if Ref.of(body).is_a("Namespace"):  # Many sets can share one.
            return Wanted(body, shared=True, partial_manager=f"{DOMAIN}/{self._id}")
        body["metadata"]["labels"] = {**labels_of(body), _SET_LABEL: self._id}
        body["metadata"]["annotations"] = {**annotations_of(body), OWNER_ANNOTATION: self._owner.name}
        return Wanted(body)

    def _plan(self) -> _SetPlan:
        cluster, home = self._cluster, namespace_ref(self._inventory.namespace)
        inventory = Inventory.read(cluster, self._inventory, self._owner.name)
        live = cluster.get_many((item.ref for item in self.wanted), f"{_SET_LABEL}={self._id}")
        changes = plan_objects(cluster, self.wanted, live, self._owner, inventory.uids)
        homeless = self.wanted and not inventory.live and home not in live and cluster.get(home) is None
        in_use = any(item.ref.namespace == home.name for item in self.wanted)
        refuse_problems(
            changes, [f"{home} does not exist, and is not among the objects"] if homeless and in_use else []
        )
        stale = [(ref, entry) for ref, entry in inventory.entries.items() if ref not in live]
        removals = concurrently(lambda item: plan_removal(*item, read_recorded(cluster, item[0]), self._owner), stale)
        obsolete = bool(inventory.live) and not self.wanted
        other_work = bool(removals) or obsolete or inventory.lacks(changes)
        if other_work:
            inventory.require_room(changes)
        return _SetPlan(inventory=inventory, changes=changes, removals=removals, other_work=other_work)

    def _still_holds(self, first: _SetPlan) -> bool:
        """Every run records before it writes, so while there is no inventory, no other run has written."""
        complete = not self._task.result["changed"] and not any(change.unvalidated for change in first.changes)
        return complete and not first.inventory.live and self._cluster.get(self._inventory) is None

    def _write(self, plan: _SetPlan) -> None:
        if self.wanted:
            self._reconciler.writer.write(plan.changes, plan.inventory)

    def _prune(self, plan: _SetPlan) -> None:
        writer, seconds = self._reconciler.writer, DEFAULT_TIMEOUT if self._task.params["wait"] else None
        if plan.removals:
            writer.prune(plan.removals, plan.inventory, await_seconds=seconds)
        if plan.inventory.live and not self.wanted:
            writer.delete(plan.inventory.live)
            self._task.result["changed"] = True
