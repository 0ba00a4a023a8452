"""jr2's verbs that need its pods. They share one running Instance, until a schedule breaks it."""

import contextlib
import itertools

from ansible_collections.agentinfra.kube.plugins.module_utils._archive.reader import Archive
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.archive import write_assembly
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.tree import scan

from tests.harness.doubles import build_images
from tests.harness.jr2.backups import IN_HARNESS, IN_ORCHESTRATOR, stored
from tests.harness.operations import consent_to

from ..case import Case, Order
from ..world import World
from .backups import Backups
from .jr2 import CHANGED, Jr2
from .objects import secret_data

_CONVERSATION = "agent/one/conversation.json"


class Jr2OnNodes(Jr2):
    def __init__(self, world: World, cleanup: contextlib.ExitStack) -> None:
        super().__init__(world, cleanup)
        world.cluster.load_images(*build_images())
        self._numbers, self._is_running = itertools.count(), False

    def begin(self, seed: int) -> None:
        if not self._is_running:
            super().begin(seed)
            self._converge = self._converge.given(jr2_workspaces=[], jr2_effects=[], agentinfra_timeout=300)
            self._converge = self._with_new_assembly()
        self._install()
        self._is_running = True
        self._kube(*IN_HARNESS, f"cd /conversations && mkdir -p agent/one && echo '{{}}' >{_CONVERSATION}")
        self._runs = self._stored_runs(runs=3)
        self._backups = Backups(self._world.new_folder(), "jr2", self._converge)

    def end(self, *, broken: bool) -> None:
        if broken:
            self._is_running = False
            self._admin.delete(self._admin.get("Namespace", self._name), wait=True)

    def publish(self) -> Case:
        """With a new model key, so that pods restart first."""
        earlier, was_current = self._converge, self._current()
        order = self._with_new_assembly().given(**CHANGED)

        def verify() -> None:
            assert self._current() != was_current, "the earlier Assembly still serves"
            self._verify_data()

        return Case(order, verify, other=earlier)

    def backup(self) -> Case:
        def verify(archive: Archive) -> None:
            saved = secret_data(archive.record("jr2/instance.json")["secrets"]["jr2-instance"])
            assert saved == secret_data(self._admin.get("Secret", "jr2-instance", self._name)), "it has other keys"
            assert "state.db" in archive.paths("jr2/state"), "it lacks the database"
            assert _CONVERSATION in archive.paths("jr2/conversations"), "it lacks the conversation"
            self._verify_data()

        return self._backups.case(verify, other=self._converge)

    def restore(self) -> Case:
        """Over the running Instance, which has stored more since."""
        self._world.run(self._backups.take())
        self._stored_runs(runs=2)
        order = self._backups.restore()

        def verify() -> None:
            self._world.run(self._converge)
            self._verify_data()

        return Case(order.given(**consent_to(self._world.attempt(order))), verify)

    def _with_new_assembly(self) -> Order:
        folder = self._world.new_folder()
        for name in ("package.json", f"{next(self._numbers)}.txt"):
            (folder / name).write_text("{}")
        packed = write_assembly(list(scan(folder, lambda *_: False)), folder.with_suffix(".tar"))
        return self._converge.given(jr2_assembly=str(packed.archive))

    def _current(self) -> str:
        return self._kube(*IN_ORCHESTRATOR, "cat /instance/.jr2/assemblies/current")

    def _stored_runs(self, **orders: int) -> list[str]:
        return stored(self._kube, *self.keys()["JR2_INSTANCE_TOKEN"], **orders)["runs"]

    def _verify_data(self) -> None:
        assert self._stored_runs() == self._runs, "the stored runs are not the same"
        assert self._kube(*IN_HARNESS, f"cat /conversations/{_CONVERSATION}") == "{}\n", "the conversation was lost"
