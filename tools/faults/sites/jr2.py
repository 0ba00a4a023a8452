"""jr2's verbs where no pod runs, each on an Instance of its own."""

import contextlib

from tests.harness.cluster.processes import wait_for
from tests.harness.jr2.instance import ALL_PARTS, CHAT_TOKEN, CONVERSATIONS, MODEL_KEY, NO_PARTS, Instance, with_secret
from tests.harness.kube import Kube, manifest

from ..admin import NAMESPACED, Object, is_there, title
from ..case import Case, Order, Site
from ..world import World
from .backups import IDENTITY
from .objects import abandoned, identities, recorded, secret_data, unrecorded

_NEW_MODEL_KEY = "canary-newer-key"
_TOKENS = ("JR2_INSTANCE_TOKEN", "JR2_PUBLISH_TOKEN", "JR2_SIGNING_KEY", "JR2_INSTANCE_HARNESS_TOKEN")
_AUTHORITY, _DEPLOY_SECRET, _DEPLOY_KEY = "ca.key", "deploy", "identity"
_EFFECTOR, _CLAIM = "Deployment/jr2-instance-effector", f"PersistentVolumeClaim/{CONVERSATIONS}"
_HARNESS = "StatefulSet/jr2-instance-harness"
_OF_A_PREFLIGHT = {"jr2.dev/instance", "jr2.dev/provider-preflight"}
_KEPT = {"Secret/jr2-instance", "Secret/jr2-held-ca", "PersistentVolumeClaim/jr2-state", _CLAIM}
_OPERATOR_KINDS = ("Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "PriorityClass")
_WITH_NEW_KEY = {"jr2_secrets": with_secret("ANTHROPIC_API_KEY", _NEW_MODEL_KEY)}
CHANGED = {**_WITH_NEW_KEY, "jr2_effects": []}


class Jr2(Site):
    canaries = (MODEL_KEY, _NEW_MODEL_KEY, CHAT_TOKEN, str(IDENTITY))

    def __init__(self, world: World, _cleanup: contextlib.ExitStack) -> None:
        self._world, self._admin = world, world.admin

    def begin(self, seed: int) -> None:
        self._name, self._seed = f"jr2-{seed}", seed
        self._kube = Kube(self._world.cluster, self._name)
        self._converge = Order("jr2_converge", "site.yml", Instance(self._world.cluster, self._kube).variables)

    def end(self, *, broken: bool) -> None:
        self._admin.delete(self._admin.get("Namespace", self._name))

    def first_converge(self) -> Case:
        """It makes a deploy key, and on every other seed it must install the operator too."""
        if self._seed % 2:
            self._world.run(self._teardown("operator"))
        self._await_an_earlier_operators_end()
        if not (self._seed % 2 or self._admin.get("Namespace", "jr2-system")):
            self._world.run(self._converge.given(jr2_name=f"{self._name}-neighbour", **NO_PARTS))
            self._admin.delete(self._admin.get("Namespace", f"{self._name}-neighbour"))
        workspaces = [{**ALL_PARTS["jr2_workspaces"][0], "repos": ["git@git.example.com:acme/app.git"]}]
        credentials = [{"match": "*", "sshKey": _DEPLOY_SECRET}]
        order = self._converge.given(jr2_workspaces=workspaces, jr2_git_credentials=credentials)
        return Case(order, self._verify_complete, other=self._teardown("jr2"))

    def change(self) -> Case:
        self._install()

        def verify() -> None:
            assert _EFFECTOR not in self._standing(), "the Effector was not pruned"
            self._verify_new_model_key()

        return Case(self._converge.given(**CHANGED), verify, other=self._converge)

    def new_model_key(self) -> Case:
        """It only updates objects, so one step does the whole run from one plan."""
        self._install()
        before = self._templates()[_HARNESS]

        def verify() -> None:
            self._verify_new_model_key()
            assert self._templates()[_HARNESS] != before, "the Instance Harness still runs with the old key"

        return Case(self._converge.given(**_WITH_NEW_KEY), verify, other=self._converge.given(jr2_effects=[]))

    def rotation(self) -> Case:
        self._install()
        before = self._templates()

        def verify() -> None:
            same = {name for name, template in self._templates().items() if template == before[name]}
            assert not same, f"these still run with the old keys: {same}"

        order = self._converge.given(jr2_token_rotation="1", jr2_signing_key_rotation="1", jr2_held_ca_rotation="1")
        return Case(order, verify, other=self._converge, replaces=(*_TOKENS, _AUTHORITY))

    def teardown(self) -> Case:
        self._install()

        def verify() -> None:
            assert self._standing() == {*_KEPT, "ConfigMap/agentinfra.jr2"}, f"these stay: {self._standing()}"

        return Case(self._teardown("jr2"), verify, other=self._converge)

    def purge(self) -> Case:
        """On every other seed the namespace is the user's, and stays."""
        if is_theirs := self._seed % 2:
            self._admin.create(manifest("Namespace", self._name))
        self._install()

        def verify() -> None:
            namespace = self._admin.get("Namespace", self._name)
            assert is_there(namespace) == is_theirs, "the namespace is not as it should be"
            if is_theirs:
                assert not self._standing(), f"these stay: {self._standing()}"
                assert "jr2.dev/instance" not in namespace["metadata"]["labels"], "the namespace is still marked"

        return Case(self._teardown("jr2").given(agentinfra_purge=True), verify, purges=True)

    def teardown_with_the_operator(self) -> Case:
        self._install()

        def verify() -> None:
            shared = (title(body) for body in self._admin.find(_OPERATOR_KINDS) if is_there(body))
            left = {name for name in shared if "jr2" in name and name != f"Namespace/{self._name}"}
            left |= {title(body) for body in self._admin.find(["Lease"], "default")}
            assert not left, f"these stay: {left}"

        return Case(self._teardown("jr2", "operator"), verify)

    def status(self) -> Case:
        self._install()
        order = Order("jr2_status_info", "status.yml", self._converge.variables)
        return Case(order, self._verify_installed, other=self._converge.given(**CHANGED), only_reads=True)

    def keys(self) -> dict[str, tuple[str, ...]]:
        found = (
            self._admin.get("Secret", name, self._name) for name in ("jr2-instance", "jr2-held-ca", _DEPLOY_SECRET)
        )
        data = {name: text for secret in found for name, text in secret_data(secret).items()}
        return {name: (data[name],) for name in (*_TOKENS, _AUTHORITY, _DEPLOY_KEY) if name in data}

    def holdings(self) -> dict[str, str]:
        return identities(self._admin.find(["PersistentVolumeClaim"], self._name))

    def orphans(self, *, settled: bool) -> set[str]:
        if not is_there(self._admin.get("Namespace", self._name)):
            return set()
        objects, inventory = self._admin.find(NAMESPACED, self._name), self._inventory()
        # A converge finds a killed preflight's objects by these labels, and sweeps them once they have expired.
        objects = [body for body in objects if not body["metadata"].get("labels", {}).keys() >= _OF_A_PREFLIGHT]
        # The claim's StatefulSet makes it, and a deploy key is the user's from the start.
        found = unrecorded(objects, inventory) - {_CLAIM, f"Secret/{_DEPLOY_SECRET}"}
        if settled:
            return found | abandoned(self._admin.find(["Lease"], self._name), inventory)
        return {name for name in found if not name.startswith(("Pod/", "Secret/agentinfra.jr2.before-publish"))}

    def leases(self) -> list[Object]:
        return [*self._admin.find(["Lease"], self._name), *self._admin.find(["Lease"], "default")]

    def _install(self) -> None:
        self._await_an_earlier_operators_end()
        self._world.run(self._converge)
        wait_for(_CLAIM, lambda: _CLAIM in self.holdings())

    def _await_an_earlier_operators_end(self) -> None:
        if not is_there(namespace := self._admin.get("Namespace", "jr2-system")):
            self._admin.delete(namespace, wait=True)

    def _teardown(self, *parts: str) -> Order:
        return Order("jr2_teardown", "teardown.yml", self._converge.variables).given(agentinfra_teardown=list(parts))

    def _inventory(self) -> Object | None:
        return self._admin.get("ConfigMap", "agentinfra.jr2", self._name)

    def _standing(self) -> set[str]:
        return unrecorded(self._admin.find(NAMESPACED, self._name), None)

    def _templates(self) -> dict[str, Object]:
        workloads = self._admin.find(["Deployment", "StatefulSet"], self._name)
        return {title(body): body["spec"]["template"] for body in workloads}

    def _verify_installed(self) -> None:
        missing = {*recorded(self._inventory()), "Deployment/jr2-orchestrator"} - self._standing() - {_CLAIM}
        assert not missing, f"these are missing: {missing}"

    def _verify_new_model_key(self) -> None:
        values = [text for body in self._admin.find(["Secret"], self._name) for text in secret_data(body).values()]
        assert _NEW_MODEL_KEY in values and MODEL_KEY not in values, "the model's key was not replaced"

    def _verify_complete(self) -> None:
        self._verify_installed()
        assert _EFFECTOR in self._standing(), "there is no Effector"
        assert _DEPLOY_KEY in self.keys(), "there is no deploy key"
        assert self._admin.find(["Deployment"], "jr2-system"), "there is no operator"
