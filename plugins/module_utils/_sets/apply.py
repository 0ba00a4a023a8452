"""The `apply` module: converge a named set of objects."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from .._core.errors import TimedOut, refuse
from .._core.inputs import Input
from .._core.poll import poll
from .._core.task import Task
from .._kube.apply.definitions import defined_kind
from .._kube.apply.handover import set_inventory, set_title
from .._kube.apply.inventory import Entry, Inventory
from .._kube.apply.order import WEBHOOK_KINDS
from .._kube.apply.ownership import OWNER_ANNOTATION, Owner
from .._kube.apply.plan import Change, Wanted, missing_namespace_message, refuse_problems
from .._kube.apply.planner import plan_objects
from .._kube.apply.prune import plan_removal
from .._kube.apply.reconciler import Home, Plan, Reconciler
from .._kube.client.cluster import concurrently, connect
from .._kube.client.http import WebhookDown
from .._kube.jobs import removes_itself
from .._kube.manifests import read_manifests
from .._kube.objects import DNS_LABEL, DOMAIN, Object, Ref, annotations_of, dig, labels_of, namespace_ref
from .._readiness.evaluate import Rule
from .finished_jobs import END_UNKNOWN, already_run, record_ends
from .own_webhooks import admission_webhooks, converted_groups
from .readiness_options import DEFAULT_TIMEOUT, assign_rules, read_rules
from .waiting import wait_for_set

_SET_LABEL = f"{DOMAIN}/set"
_NAME = "lowercase letters, digits and hyphens, at most 63"
# With waits off: enough for the API server to see a changed webhook configuration.
_WEBHOOK_GRACE_SECONDS = 10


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
        where = Home(set_inventory(name, home), set_title(name, owner, home))
        with Reconciler(task, cluster, where, timeout) as reconciler:
            objects = _ObjectSet(reconciler, where)
            objects.want(manifests, namespace)
            assigned = assign_rules(rules, (item.ref for item in objects.wanted))
            options.finish()
            objects.converge(assigned)


@dataclass(kw_only=True)
class _SetPlan(Plan):
    inventory: Inventory

    @property
    def blocked(self) -> list[Change]:
        return [change for change in (*self.changes, *self.removals) if change.blocked]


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
        if self._task.check_mode:
            for change in plan.blocked:
                self._task.warn(f"{change.ref} was not checked, since the set's own webhook is down: {change.blocked}")
        else:
            plan = self._outlast_own_webhooks(plan)
            self._wait(plan, rules)
            self._prune(plan)
        if not self.wanted:
            self._reconciler.clear_lock()
        self._task.result["msg"] = self._reconciler.report.summary()

    def _marked(self, body: Object) -> Wanted:
        if Ref.of(body).is_a("Namespace"):  # Many sets can share one.
            return Wanted(body, shared=True, partial_manager=f"{DOMAIN}/{self._id}")
        body["metadata"]["labels"] = {**labels_of(body), _SET_LABEL: self._id}
        body["metadata"]["annotations"] = {**annotations_of(body), OWNER_ANNOTATION: self._owner.name}
        return Wanted(body, succeeds_terminating=True, runs_once=body) if removes_itself(body) else Wanted(body)

    def _plan(self) -> _SetPlan:
        cluster, home = self._cluster, namespace_ref(self._inventory.namespace)
        inventory = Inventory.read(cluster, self._inventory, self._owner.name)
        bodies, refs = [item.body for item in self.wanted], {item.ref for item in self.wanted}
        groups = frozenset(converted_groups(bodies))
        defined = (ref.name.partition(".")[2] for ref in inventory.entries if ref.is_a("CustomResourceDefinition"))
        cluster.client.own_webhooks = groups.union(defined)
        removals = concurrently(self._plan_removal, (each for each in inventory.entries.items() if each[0] not in refs))
        live, unread = self._read(groups)
        standing = (body for body in (*live.values(), *(each.live for each in removals if each.writes)) if body)
        cluster.client.own_webhooks |= admission_webhooks([*bodies, *standing])
        settled = unread | {
            item.ref: change
            for item in self.wanted
            if (change := already_run(cluster, item, live.get(item.ref), inventory))
        }
        rest = [item for item in self.wanted if item.ref not in settled]
        settled |= {change.ref: change for change in plan_objects(cluster, rest, live, self._owner, inventory.uids)}
        changes = [settled[item.ref] for item in self.wanted]
        homeless = self.wanted and not inventory.live and home not in live and cluster.get(home) is None
        in_use = any(item.ref.namespace == home.name for item in self.wanted)
        refuse_problems(changes, [missing_namespace_message(home.name)] if homeless and in_use else [])
        obsolete = bool(inventory.live) and not self.wanted
        other_work = bool(removals) or obsolete or inventory.lacks(changes)
        if other_work:
            inventory.require_room(changes)
        return _SetPlan(inventory=inventory, changes=changes, removals=removals, other_work=other_work)

    def _read(self, converted: frozenset[str]) -> tuple[dict[Ref, Object | None], dict[Ref, Change]]:
        """The live objects, and a change for each one that cannot be read."""
        labels, refs = f"{_SET_LABEL}={self._id}", [item.ref for item in self.wanted]
        live = self._cluster.get_many((ref for ref in refs if ref.group not in converted), labels)
        unread: dict[Ref, Change] = {}
        for group in converted:
            members = [ref for ref in refs if ref.group == group]
            try:
                live |= self._cluster.get_many(members, labels)
            except WebhookDown as down:
                unread |= {ref: Change(ref, "updated", blocked=str(down)) for ref in members}
        return live, unread

    def _plan_removal(self, recorded: tuple[Ref, Entry]) -> Change:
        ref, entry = recorded
        try:
            return plan_removal(ref, entry, self._cluster.get_in_any_version(ref), self._owner)
        except WebhookDown as down:
            return Change(ref, "kept", blocked=str(down), postponed=True)

    def _still_holds(self, first: _SetPlan) -> bool:
        """Every run records before it writes, so while there is no inventory, no other run has written."""
        complete = not self._task.result["changed"] and not any(change.unvalidated for change in first.changes)
        return complete and not first.inventory.live and self._cluster.get(self._inventory) is None

    def _write(self, plan: _SetPlan) -> None:
        if self.wanted:
            self._reconciler.writer.write(plan.changes, plan.inventory)
        if (
            self.wanted
            and plan.blocked
            and (unwanted := [each for each in plan.removals if each.ref.is_a(*WEBHOOK_KINDS)])
        ):
            self._reconciler.writer.prune(unwanted, plan.inventory)

    def _outlast_own_webhooks(self, plan: _SetPlan) -> _SetPlan:
        """What has been written may bring the webhook up, and the rest can then be judged."""

        def pending() -> str:
            nonlocal plan
            plan = self._reconciler.reconcile(self._plan, self._write)
            return f"Waiting for the set's own webhook, in order to write {plan.blocked[0].ref}" if plan.blocked else ""

        seconds = self._reconciler.timeout or (DEFAULT_TIMEOUT if self._task.params["wait"] else _WEBHOOK_GRACE_SECONDS)
        if plan.blocked:
            poll(pending, seconds, self._task.progress, self._reconciler.check)
        self._cluster.client.own_webhooks = frozenset()
        refuse(
            f"The set's own webhook is still down after {seconds} s. What it does not block has been written. "
            "Run again once it is up, for these:",
            (f"{change.ref}: {change.blocked}" for change in plan.blocked),
            TimedOut,
        )
        return plan

    def _wait(self, plan: _SetPlan, rules: dict[Ref, Rule]) -> None:
        for change in plan.changes:
            if change.reason == END_UNKNOWN and self._task.params["wait"]:
                self._task.warn(f"{change.ref}: {change.reason}. To run it again, change its manifest.")
        try:
            wait_for_set(self._reconciler, plan.changes, rules)
        finally:
            verdicts = self._task.result.get("readiness", [])
            states = {Ref(v["api_version"], v["kind"], v["name"], v["namespace"]): v["state"] for v in verdicts}
            record_ends(self._reconciler, plan.inventory, states)

    def _prune(self, plan: _SetPlan) -> None:
        writer, seconds = self._reconciler.writer, DEFAULT_TIMEOUT if self._task.params["wait"] else None
        if plan.removals:
            writer.prune(plan.removals, plan.inventory, await_seconds=seconds)
        if plan.inventory.live and not self.wanted:
            writer.delete(plan.inventory.live)
            self._task.result["changed"] = True
