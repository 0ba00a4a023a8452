"""Substrate's verbs that need its pods, with actors in its database."""

import json
from dataclasses import replace

from ansible_collections.agentinfra.kube.plugins.module_utils._archive.reader import Archive

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.substrate import build
from tests.harness.proxy import Request
from tests.harness.substrate.install import Install, is_ready

from ..case import Case, Order
from ..world import World
from .backups import Backups
from .substrate import Substrate

_ACTORS = "SELECT body FROM records WHERE kind = 'actor'"
_HAS_RECORDS = "SELECT to_regclass('records')"


class SubstrateOnNodes(Substrate):
    def _set_up(self, world: World) -> Install:
        doubles = build()
        world.cluster.load_images(doubles.archive)
        install = Install(world.cluster, doubles, agentinfra_timeout=300)
        self._upgrade = Order("substrate_move", "substrate_upgrade.yml", install.new, {"direction": "upgrade"})
        self._rollback = Order("substrate_move", "substrate_rollback.yml", install.new, {"direction": "rollback"})
        self._busy_node, self._is_fenced = "", False
        return install

    def status(self) -> Case:
        """With the asset check, whose pods and result are all that it may write."""
        self._start_from(self._converge)
        order = self._status.given(substrate_verify_assets=True)
        return Case(order, self._verify_installed, other=self._converge, again=lambda: order, idle=self._status)

    def upgrade(self) -> Case:
        self._start_from(self._converge)
        self._wake_an_actor()
        return Case(self._upgrade, lambda: self._verify_installed("v2"), other=self._rollback)

    def rollback(self) -> Case:
        if not (self._way_back and self._node_versions() == {"v2"}):
            self._start_from(self._converge)
            self._world.run(self._upgrade)
        self._wake_an_actor()

        def verify() -> None:
            self._verify_installed()
            assert not self._admin.get("DaemonSet", "atelet-v2", "ate-system"), "the newer atelet stays"

        return Case(self._rollback, verify, other=self._converge)

    def retirement(self) -> Case:
        self._start_from(self._converge)
        self._world.run(self._upgrade)
        self._way_back = None  # No rollback leads back from here.

        def verify() -> None:
            self._verify_installed("v2")
            assert not self._admin.get("DaemonSet", "atelet-v1", "ate-system"), "the older atelet stays"

        return Case(self._upgrade.given(substrate_retire=True), verify)

    def backup(self) -> Case:
        self._start_from(self._converge)

        def verify(archive: Archive) -> None:
            self._verify_backup(archive)
            assert b"billing/asleep" in b"".join(archive.stream("substrate/database.sql")), "the dump lacks an actor"

        return Backups(self._world.new_folder(), "substrate", self._converge).case(verify, other=self._converge)

    def restore(self) -> Case:
        self._start_from(self._converge)
        backups, keys, actors = (
            Backups(self._world.new_folder(), "substrate", self._converge),
            self.keys(),
            self._actors(),
        )
        self._world.run(backups.take())
        self._wipe()
        self._way_back = self._converge

        def verify() -> None:
            assert not self._world.run(self._converge).get("losses")
            assert (self.keys(), self._actors()) == (keys, actors), "the keys or the actors are not the backup's"

        return Case(backups.restore(), verify)

    def key_renewal(self) -> Case:
        """Up to where it waits for the workers, which only their owner may restart."""
        return replace(super().key_renewal(), other=None, resumes_after=0)

    def holdings(self) -> dict[str, str]:
        return super().holdings() | self._actors()

    def notice(self, request: Request) -> None:
        """The application suspends its actor once that node's worker is drained, and no sooner."""
        self._is_fenced |= bool(self._busy_node) and f"/nodes/{self._busy_node}" in request.path
        if self._is_fenced and request.path.endswith("/DrainWorker"):
            self._busy_node, self._is_fenced = "", False
            self._install.suspend("busy")

    def _start_from(self, converge: Order) -> None:
        if self._way_back and self._node_versions() == {"v2"}:
            self._world.run(self._rollback)
        super()._start_from(converge)
        if not self._actors():
            self._install.add_actors(asleep=("SUSPENDED", ""), busy=("SUSPENDED", ""))

    def _wipe(self) -> None:
        super()._wipe()
        for name in ("ate-system", "podcertificate-controller-system", "workers"):
            # Kubernetes never collects a pool's Deployment if the pool's definition went too soon after the pool.
            self._admin.delete(*self._admin.find(["Deployment"], name))
            wait_for("the pods to go", lambda name=name: not self._admin.find(["Pod"], name))
        # The signer has published them again meanwhile.
        self._admin.delete(*self._admin.find(["ClusterTrustBundle"], labels="podcert.ate.dev/canarying"))

    def _wake_an_actor(self) -> None:
        self._busy_node, self._is_fenced = max(self._install.worker_pods()), False
        self._install.api.set_state(actor="billing/busy", state="RUNNING", node=self._busy_node)

    def _actors(self) -> dict[str, str]:
        """One that has crashed counts as lost."""
        if not self._admin.get("StatefulSet", "postgres", "ate-system"):
            return {}
        wait_for("the database", lambda: any(map(is_ready, self._admin.find(["Pod"], "ate-system", "app=postgres"))))
        rows = self._install.sql(_ACTORS).splitlines() if self._install.sql(_HAS_RECORDS) else []
        actors = (actor for actor in map(json.loads, rows) if "CRASHED" not in actor["status"]["state"])
        return {f"the actor {actor['metadata']['name']}": actor["metadata"]["uid"] for actor in actors}
