"""Registration's verbs, against the doubles of both servers on loopback."""

import contextlib
import json

from tests.harness.doubles.ateapi import local_ateapi, trust_objects
from tests.harness.doubles.ax import local_ax
from tests.harness.registration.documents import CANARY, gateway, model, template, workspace
from tests.harness.registration.rig import HOME, Rig
from tests.harness.registration.sources import source_variables

from ..admin import Object
from ..case import Case, Order, Site
from ..world import World

_FIRST = {"templates": [template("stays")], "ax": [workspace(), gateway(), model("old")]}
_SECOND = {"templates": [template("stays"), template()], "ax": [workspace(branch="next"), gateway(), model()]}
_THEIRS = {"templates": [template("theirs")], "ax": [model("their-model")], "owner": "team-b"}
_THEIR_NAMES = {"theirs", "their-model"}


class Registration(Site):
    canaries = (CANARY,)

    def __init__(self, world: World, cleanup: contextlib.ExitStack) -> None:
        self._world, self._admin = world, world.admin
        servers = cleanup.enter_context(local_ateapi(world.cluster)), cleanup.enter_context(local_ax())
        self._rig = Rig(world.cluster, *servers, source_variables(world.new_folder()))
        # Substrate's verbs come next, and would take these for an install.
        cleanup.callback(self._admin.delete, *trust_objects()[1:])

    def begin(self, seed: int) -> None:
        self._rig.reset_servers()
        self._kept = {"stays", "src", "out", *_THEIR_NAMES}

    def end(self, *, broken: bool) -> None:
        self._admin.delete(self._admin.get("ConfigMap", "ledger", HOME), *self.leases())

    def first_converge(self) -> Case:
        """Another owner may come at the same time."""
        return Case(self._converge(_SECOND), self._verify_second, other=self._converge(_THEIRS))

    def change(self) -> Case:
        self._install()
        return Case(self._converge(_SECOND), self._verify_second, other=self._converge(_FIRST))

    def teardown(self) -> Case:
        self._install()
        self._kept = {"stays", *_THEIR_NAMES}

        def verify() -> None:
            assert set(self._rig.stored()) == self._kept, f"there are {set(self._rig.stored())}"

        order = Order("registration_teardown", "teardown.yml", self._rig.variables(agentinfra_teardown="registration"))
        return Case(order, verify, other=self._converge(_FIRST))

    def status(self) -> Case:
        self._install()
        order = Order("registration_status_info", "status.yml", self._rig.variables(**_FIRST))

        def verify() -> None:
            assert self._kept <= self._ledger().keys(), "the ledger lacks a record"

        return Case(order, verify, other=self._converge(_SECOND), only_reads=True)

    def keys(self) -> dict[str, tuple[str, ...]]:
        return {}

    def holdings(self) -> dict[str, str]:
        stored = {name: record["metadata"] for name, record in self._rig.stored().items() if name in self._kept}
        return {f"the record {name}": it.get("uid") or it["creation_timestamp"] for name, it in stored.items()}

    def orphans(self, *, settled: bool) -> set[str]:
        stored, ledger = self._rig.stored(), self._ledger()
        found = {f"the record {name}" for name in stored.keys() - ledger.keys()}
        unsettled = (name for name, row in ledger.items() if settled and (name not in stored or "intent" in row))
        return found | {f"the ledger's row {name}" for name in unsettled}

    def leases(self) -> list[Object]:
        return self._admin.find(["Lease"], HOME)

    def _install(self) -> None:
        for lists in (_FIRST, _THEIRS):
            self._world.run(self._converge(lists))

    def _converge(self, lists: dict[str, object]) -> Order:
        return Order("registration_converge", "site.yml", self._rig.variables(**lists))

    def _ledger(self) -> dict[str, Object]:
        found = self._admin.get("ConfigMap", "ledger", HOME)
        return {row["name"]: row for row in json.loads(found["data"]["ledger.json"])} if found else {}

    def _verify_second(self) -> None:
        stored = self._rig.stored()
        assert stored.keys() - _THEIR_NAMES == {"stays", "bot", "src", "out", "planner"}, f"there are {set(stored)}"
        assert stored["src"]["spec"]["git"][0]["branch"] == "next", "the Workspace was not updated"
