"""What the cluster holds of an Instance, read once for each plan."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..._kube.apply.inventory import Inventory
from ..._kube.apply.ownership import Owner
from ..._kube.client.cluster import Cluster, concurrently
from ..._kube.client.listings import Listings
from ..._kube.comparison import content
from ..._kube.objects import Object, Ref, dig, is_terminating, labels_of, namespace_ref, secret_data
from ..inputs.settings import Instance, KeyRef
from ..upstream import release

API_VERSIONS = {
    **dict.fromkeys(("Secret", "ConfigMap", "Service", "ServiceAccount", "PersistentVolumeClaim", "Pod"), "v1"),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Role", "RoleBinding"), "rbac.authorization.k8s.io/v1"),
    "NetworkPolicy": "networking.k8s.io/v1",
}
OPERATOR = Ref("apps/v1", "Deployment", release.OPERATOR, release.OPERATOR_NAMESPACE)
CLASSES = {
    tier: Ref("scheduling.k8s.io/v1", "PriorityClass", name)
    for tier, name in (("control", release.CONTROL_CLASS), ("sandbox", release.SANDBOX_CLASS))
}
# An inventory note: no menu model asks for the Instance Harness, so `jr2_menu_models: []` does not mean to remove it.
HARNESS_BY_FLAG = "harnessByFlag"
TORN_DOWN = "tornDown"
# The Secret that holds what a refused publish puts back.
BEFORE_PUBLISH = "agentinfra.jr2.before-publish"
# There is one of these pods on every node.
_OF_INTEREST = {"Pod": f"app!={release.REPO_CACHE}"}
# Before 0.5 the Orchestrator wrote these itself, with no label.
_OLD_CLONE_SECRET = re.compile(r"jr2-git-[0-9a-f]{8}")


def local_ref(instance: Instance, kind: str, name: str) -> Ref:
    return Ref(API_VERSIONS[kind], kind, name, instance.namespace)


def inventory_ref(namespace: str) -> Ref:
    return Ref("v1", "ConfigMap", "agentinfra.jr2", namespace)


def owner_name(instance_name: str) -> str:
    return f"the jr2 Instance {instance_name}"


def is_old_clone_secret(body: Object) -> bool:
    keys = (body.get("data") or {}).keys()
    return (
        body["kind"] == "Secret"
        and bool(_OLD_CLONE_SECRET.fullmatch(body["metadata"]["name"]))
        and keys == {"username", "password"}
    )


def owner_of(instance: Instance, adopt: bool = False) -> Owner:
    def marked_owner(body: Object) -> str | None:
        name = labels_of(body).get(release.INSTANCE_LABEL) or (is_old_clone_secret(body) and instance.name)
        return owner_name(name) if name else None

    return Owner(owner_name(instance.name), marked_owner, adopt)


@dataclass
class Observation:
    instance: Instance
    inventory: Inventory
    now: float
    # None for an object that was looked for and is absent.
    objects: dict[Ref, Object | None] = field(default_factory=dict)
    sandbox_pods: list[Object] = field(default_factory=list)
    # Counted only for an Instance of an older jr2. None if they were not, or could not be.
    live_runs: int | None = None
    # For what few plans need, which is read when it is first asked for.
    listings: Listings | None = None

    @cached_property
    def sandboxes(self) -> list[Object]:
        if self.listings is None:
            return []
        return self.listings.cluster.find_if_allowed(release.SANDBOX_API, "Sandbox", self.instance.namespace) or []

    @cached_property
    def neighbours(self) -> list[str] | None:
        """The namespaces of other Instances, or None if we may not list namespaces."""
        if self.listings is None:
            return None
        found = self.listings.cluster.find_if_allowed("v1", "Namespace", labels=release.INSTANCE_LABEL, brief=True)
        if found is None:
            return None
        names = (each["metadata"]["name"] for each in found if not is_terminating(each))
        return [name for name in names if name != self.instance.namespace]

    @property
    def namespace(self) -> Object | None:
        return self.objects.get(namespace_ref(self.instance.namespace))

    @property
    def present(self) -> list[tuple[Ref, Object]]:
        return [(ref, body) for ref, body in self.objects.items() if body and ref.namespace == self.instance.namespace]

    def named(self, kind: str, name: str) -> Object | None:
        return self.objects.get(local_ref(self.instance, kind, name))

    @property
    def older_version(self) -> str:
        """Empty unless the Orchestrator is behind this release."""
        version = labels_of(self.named("Deployment", release.ORCHESTRATOR)).get(release.VERSION_LABEL, release.VERSION)
        return version if release.version_order(version) < release.version_order(release.VERSION) else ""

    @property
    def predates_0_5(self) -> bool:
        return bool(self.older_version) and release.version_order(self.older_version) < release.version_order("0.5")

    def secret(self, name: str) -> dict[str, bytes]:
        return secret_data(self.named("Secret", name))

    def is_bound(self, claim: str) -> bool:
        return bool(dig(self.named("PersistentVolumeClaim", claim), "spec", "volumeName"))

    def stored_value(self, source: KeyRef) -> bytes | None:
        return self.secret(source.secret).get(source.key)

    def read_also(self, cluster: Cluster, refs: Iterable[Ref]) -> None:
        missing = [ref for ref in refs if ref not in self.objects]
        homeless = [ref for ref in missing if ref.namespace == self.instance.namespace and self.namespace is None]
        self.objects.update(dict.fromkeys(homeless))
        self.objects.update((self.listings or cluster).get_many(ref for ref in missing if ref not in self.objects))

    def namespace_problem(self) -> str:
        claimed = labels_of(self.namespace).get(release.INSTANCE_LABEL, self.instance.name)
        if claimed == self.instance.name:
            return ""
        return (
            f"The namespace {self.instance.namespace} belongs to {owner_name(claimed)}. Choose another jr2_namespace."
        )


def observe(cluster: Cluster, instance: Instance, also: Iterable[Ref] = (), *, sweep: bool = True) -> Observation:
    """Without `sweep`, a crowded namespace is searched for old clone Secrets only until a run has recorded them."""
    namespace, listings = instance.namespace, Listings(cluster, _OF_INTEREST)
    record = inventory_ref(namespace)
    # Keys are read by name: one that has lost its label must not look absent.
    keys = [local_ref(instance, "Secret", name) for name in (release.INSTANCE_SECRET, release.HELD_CA_SECRET)]
    named = list(dict.fromkeys([namespace_ref(namespace), *keys, *also]))
    labelled = concurrently(lambda kind: _labelled(listings, instance, kind), API_VERSIONS)
    found = listings.get_many([record, *named])
    inventory = Inventory.of(record, owner_name(instance.name), found[record])
    seen = Observation(instance, inventory, cluster.client.now(), listings=listings)
    seen.objects = {Ref.of(body): body for bodies in labelled for body in bodies} | {ref: found[ref] for ref in named}
    pods = listings.all_of("v1", "Pod", namespace)
    seen.sandbox_pods = [
        pod
        for pod in (cluster.find("v1", "Pod", namespace, labels=release.SANDBOX_POD_LABEL) if pods is None else pods)
        if release.SANDBOX_POD_LABEL in labels_of(pod) and dig(pod, "status", "phase") not in ("Succeeded", "Failed")
    ]
    secrets = listings.all_of("v1", "Secret", namespace)
    if secrets is None and (sweep or not inventory.live or seen.predates_0_5):
        secrets = cluster.find("v1", "Secret", namespace, labels=f"!{release.INSTANCE_LABEL}", brief=True)
    unlabelled = (Ref.of(body) for body in secrets or [] if release.INSTANCE_LABEL not in labels_of(body))
    seen.read_also(cluster, [*(ref for ref in unlabelled if _OLD_CLONE_SECRET.fullmatch(ref.name)), *inventory.entries])
    return seen


def is_as_observed(cluster: Cluster, seen: Observation) -> bool:
    """Whether the Instance's namespace still holds just what it held. That is all that its lock protects."""

    def state(of: Observation) -> object:
        bodies = [of.inventory.live, *(body for _, body in of.present), *of.sandbox_pods]
        return {body["metadata"]["uid"]: content(body) for body in bodies if body}

    own = (ref for ref in seen.objects if ref.namespace == seen.instance.namespace)
    return state(observe(cluster, seen.instance, own, sweep=False)) == state(seen)


def _labelled(listings: Listings, instance: Instance, kind: str) -> list[Object]:
    cluster, where = listings.cluster, (API_VERSIONS[kind], kind, instance.namespace)
    if (bodies := listings.all_of(*where)) is None:
        terms = (f"{release.INSTANCE_LABEL}={instance.name}", f"!{release.RUN_TIME_LABEL}", _OF_INTEREST.get(kind))
        bodies = cluster.find(*where, labels=",".join(filter(None, terms)))
        listings.add(bodies)
    ours = (body for body in bodies if labels_of(body).get(release.INSTANCE_LABEL) == instance.name)
    return [cluster.learn(body) for body in ours if release.RUN_TIME_LABEL not in labels_of(body)]
