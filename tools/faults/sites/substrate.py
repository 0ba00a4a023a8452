"""Substrate's verbs where no pod runs. A cluster has one install, so each verb first brings that to where it starts."""

import contextlib
import json

from ansible_collections.agentinfra.kube.plugins.module_utils._archive.reader import Archive

from tests.harness.kube import manifest
from tests.harness.registration.rig import HOME
from tests.harness.substrate.backups import POOLS
from tests.harness.substrate.install import LABEL, POOL, SITE, STORAGE_KEY, Install, without_pods
from tests.harness.substrate.key_pools import CA_POOLS
from tests.harness.substrate.sources import build_without_images

from ..admin import NAMESPACED, Object, title
from ..case import Case, Order, Site
from ..world import World
from .backups import IDENTITY, Backups
from .objects import identities, recorded, secret_data, unrecorded

_NEW_STORAGE_KEY, _PASSWORD = "canary-newer-storage-key", "canary-password"
_EXTERNAL = {"url": f"postgresql://app:{_PASSWORD}@db.example.org/ate"}
_ROWS = json.dumps([{"kind": "ActorTemplate", "atespace": "billing", "name": "bot", "owner": "a", "proto": "p"}])
_NAMESPACES = ("ate-system", "podcertificate-controller-system", "workers")
# A renewal gives the kubelets 3 s to hear of a root, by a clock that is good to a second.
_KUBELETS_SECONDS = 5
_MARK = "agentinfra.kube/substrate"
_CLUSTER_WIDE = (
    "ValidatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "SandboxConfig",
    "ClusterRoleBinding",
    "ClusterRole",
    "CustomResourceDefinition",
)
# They are outside the record, so that nothing can prune them.
_NEVER_RECORDED = {
    *(f"Secret/{name}" for name in (*POOLS, "actor-id-ca-certs")),
    "PersistentVolumeClaim/data-postgres-0",
    "ConfigMap/agentinfra.substrate.assets",
}


class Substrate(Site):
    canaries = (STORAGE_KEY, _NEW_STORAGE_KEY, _PASSWORD, str(IDENTITY))

    def __init__(self, world: World, _cleanup: contextlib.ExitStack) -> None:
        self._world, self._admin, self._install = world, world.admin, self._set_up(world)
        self._converge = Order("substrate_converge", "site.yml", self._install.old)
        self._status = Order("substrate_status_info", "status.yml", self._install.old)
        self._teardown = Order("substrate_teardown", "teardown.yml", self._install.old)
        self._teardown = self._teardown.given(agentinfra_teardown=["substrate"])
        # The converge that leads from what the last verb left to a plain install, if there is one.
        self._way_back: Order | None = None

    def _set_up(self, world: World) -> Install:
        return without_pods(world.cluster, build_without_images(world.new_folder()))

    def begin(self, seed: int) -> None:
        """What has to be prepared depends on the verb."""

    def end(self, *, broken: bool) -> None:
        self._admin.delete(*self.leases())
        if broken:
            self._way_back = None

    def install(self) -> Case:
        self._wipe()
        self._admin.delete(*(self._admin.get("Namespace", name) for name in _NAMESPACES), wait=True)
        self._way_back = self._converge
        return Case(self._converge, self._verify_installed, other=self._teardown)

    def change(self) -> Case:
        self._start_from(self._converge)
        snapshots = {**self._install.old["substrate_snapshots"], "secretAccessKey": _NEW_STORAGE_KEY}
        order = self._converge.given(substrate_snapshots=snapshots, substrate_worker_pools=[{**POOL, "name": "other"}])

        def verify() -> None:
            self._verify_installed()
            assert [title(pool) for pool in self._admin.find(["WorkerPool"])] == ["WorkerPool/other"], "wrong pools"
            stored = secret_data(self._admin.get("Secret", "ate-snapshot-storage", "ate-system"))
            assert _NEW_STORAGE_KEY in stored.values(), "the storage key was not replaced"

        return Case(order, verify, other=self._converge)

    def status(self) -> Case:
        """Without the asset check, which would record anew each time that the node is down."""
        self._start_from(self._converge)
        order = self._status.given(agentinfra_skip_checks=[*SITE["agentinfra_skip_checks"], "substrate_sandbox"])
        other = self._converge.given(substrate_worker_pools=[{**POOL, "replicas": 3}])
        return Case(order, self._verify_installed, other, only_reads=True)

    def teardown(self) -> Case:
        self._start_from(self._converge)

        def verify() -> None:
            serving = ("Deployment", "DaemonSet", "WorkerPool", "ClusterRoleBinding")
            left = {name for name in unrecorded(self._objects(), None) if name.startswith(serving)}
            assert not left, f"these stay: {left}"
            assert self._node_versions() == {None}, "a node is still labelled"

        return Case(self._teardown, verify, other=self._converge)

    def key_renewal(self) -> Case:
        """Up to where it waits for pods: each pool gains a root, and keeps the one that it has."""
        self._start_from(self._converge)
        self._way_back, before = None, self.keys()

        def verify() -> None:
            for name, keys in self.keys().items():
                assert set(before[name]) <= set(keys), f"{name} lost its old key"
                assert len(keys) == 1 + (name in CA_POOLS), f"{name} has {len(keys)} keys"

        order = self._converge.given(substrate_key_rotation="1")
        return Case(order, verify, self._converge, resumes_after=_KUBELETS_SECONDS, replaces=CA_POOLS)

    def backup(self) -> Case:
        backups = self._with_an_external_database()
        return backups.case(self._verify_backup, other=self._way_back)

    def restore(self) -> Case:
        backups = self._with_an_external_database()
        self._world.run(backups.take())
        keys, converge = self.keys(), self._way_back
        self._wipe()

        def verify() -> None:
            assert self.keys() == keys, "the keys are not those of the backup"
            assert json.loads(self._ledger()["data"]["ledger.json"]) == json.loads(_ROWS), "the ledger has other rows"
            assert not self._world.run(converge).get("losses")

        return Case(backups.restore(), verify)

    def keys(self) -> dict[str, tuple[str, ...]]:
        secrets = (self._admin.get("Secret", name, CA_POOLS.get(name, "ate-system")) for name in POOLS)
        return {secret["metadata"]["name"]: _private_keys(secret) for secret in secrets if secret}

    def holdings(self) -> dict[str, str]:
        return identities([*self._admin.find(["PersistentVolumeClaim"], "ate-system"), *filter(None, [self._ledger()])])

    def orphans(self, *, settled: bool) -> set[str]:
        found = unrecorded(self._objects(), self._record()) - _NEVER_RECORDED
        passing = ("Pod/asset-check-", "ConfigMap/agentinfra.substrate.census")
        if not settled:
            return {name for name in found if not name.startswith(passing)}
        for node in self._admin.find(["Node"]):
            marks = {*node["metadata"]["labels"], *node["metadata"].get("annotations", {})}
            found |= {f"{mark} on {title(node)}" for mark in marks if mark.startswith("agentinfra.kube/")}
        return found

    def leases(self) -> list[Object]:
        found = (self._admin.get("Lease", *at) for at in (("agentinfra.substrate", "ate-system"), ("ledger", HOME)))
        return list(filter(None, found))

    def _start_from(self, converge: Order) -> None:
        if self._way_back != converge:
            self._wipe()
        self._world.run(converge)
        self._way_back = converge

    def _with_an_external_database(self) -> Backups:
        converge = self._converge.given(substrate_database=_EXTERNAL)
        self._start_from(converge)
        if not self._admin.get("Namespace", HOME):
            self._admin.create(manifest("Namespace", HOME))
        if not self._ledger():
            self._admin.create(manifest("ConfigMap", "ledger", data={"format": "1", "ledger.json": _ROWS}), HOME)
        return Backups(self._world.new_folder(), "substrate", converge)

    def _wipe(self) -> None:
        """All but the namespaces, which take long to go."""
        self._way_back, objects = None, self._objects()
        doomed = unrecorded(objects, None)
        bundles = self._admin.find(["ClusterTrustBundle"], labels="podcert.ate.dev/canarying")
        self._admin.delete(*(body for body in objects if title(body) in doomed), *bundles, self._ledger(), wait=True)
        for node in self._admin.find(["Node"]):
            ours = dict.fromkeys((LABEL, "agentinfra.kube/fenced", "agentinfra.kube/moving"))
            self._admin.patch(node, {"metadata": {"labels": ours, "annotations": ours}})

    def _objects(self) -> list[Object]:
        within = (body for name in _NAMESPACES for body in self._admin.find(("WorkerPool", *NAMESPACED), name))
        return [*within, *self._admin.find(_CLUSTER_WIDE, labels=_MARK)]

    def _record(self) -> Object | None:
        return self._admin.get("ConfigMap", "agentinfra.substrate", "ate-system")

    def _ledger(self) -> Object | None:
        return self._admin.get("ConfigMap", "ledger", HOME)

    def _node_versions(self) -> set[str | None]:
        return {node["metadata"]["labels"].get(LABEL) for node in self._admin.find(["Node"])}

    def _verify_installed(self, version: str = "v1") -> None:
        missing = {*recorded(self._record()), f"DaemonSet/atelet-{version}"} - set(map(title, self._objects()))
        assert not missing, f"these are missing: {missing}"
        assert self.keys().keys() == POOLS, "a key pool is missing"
        assert self._node_versions() == {version}, f"the nodes are at {self._node_versions()}"

    def _verify_backup(self, archive: Archive) -> None:
        pools = archive.record("substrate/install.json")["pools"]
        assert {pool["metadata"]["name"]: _private_keys(pool) for pool in pools} == self.keys(), "it has other keys"


def _private_keys(secret: Object) -> tuple[str, ...]:
    pool = json.loads(secret_data(secret)["pool"])
    entries = pool.get("CAs") or pool["Authorities"]
    return tuple(sorted(entry.get("SigningKeyPKCS8") or entry["SigningKeyPEM"] for entry in entries))
