"""The verbs of `apply`, each on a set and in a namespace of its own."""

import contextlib
from dataclasses import replace

from tests.harness.kube import manifest, workload

from ..admin import NAMESPACED, Object, is_there, title
from ..case import Case, Order, Site
from ..world import World
from .objects import abandoned, identities, secret_data, unrecorded

_PASSWORD, _NEW_PASSWORD, _KEY = "canary-password-one", "canary-password-two", "canary-signing-key"
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
_WIDGETS = {
    "group": "faults.example.org",
    "scope": "Namespaced",
    "names": {"kind": "Widget", "plural": "widgets"},
    "versions": [{"name": "v1", "served": True, "storage": True, "schema": _SCHEMA}],
}
_DEFINITION = manifest(
    "CustomResourceDefinition", "widgets.faults.example.org", "apiextensions.k8s.io/v1", spec=_WIDGETS
)
_KINDS = (*NAMESPACED, "Job", "Widget")
_CLAIM_NAME, _THEIRS = "PersistentVolumeClaim/data", "ConfigMap/theirs"


class Sets(Site):
    canaries = (_PASSWORD, _NEW_PASSWORD, _KEY)

    def __init__(self, world: World, _cleanup: contextlib.ExitStack) -> None:
        self._world, self._admin = world, world.admin

    def begin(self, seed: int) -> None:
        self._namespace, self._is_removed = f"set-{seed}", False

    def end(self, *, broken: bool) -> None:
        self._admin.delete(self._admin.get("Namespace", self._namespace), self._role())
        self._admin.delete(self._admin.get("CustomResourceDefinition", _DEFINITION["metadata"]["name"]), wait=True)

    def first_converge(self) -> Case:
        objects = [*self._first(), _DEFINITION, manifest("Widget", "one", "faults.example.org/v1", spec={"size": 1})]
        return Case(self._order(objects), lambda: self._verify(objects), other=self._order(self._second()))

    def change_and_prune(self) -> Case:
        self._install()
        return Case(self._order(self._second()), lambda: self._verify(self._second()), self._order(self._first()))

    def absent(self) -> Case:
        self._install()
        self._is_removed = True

        def verify() -> None:
            assert self._standing() == {_CLAIM_NAME, _THEIRS}, f"these stay: {self._standing()}"

        order = self._order([])
        return Case(replace(order, options=order.options | {"state": "absent"}), verify)

    def keys(self) -> dict[str, tuple[str, ...]]:
        secret = None if self._is_removed else self._admin.get("Secret", "key", self._namespace)
        return {"key": (secret_data(secret)["key"],)} if secret else {}

    def holdings(self) -> dict[str, str]:
        found = identities(self._admin.find(["PersistentVolumeClaim", "ConfigMap"], self._namespace))
        return {name: found[name] for name in found.keys() & {_CLAIM_NAME, _THEIRS}}

    def orphans(self, *, settled: bool) -> set[str]:
        objects, inventory = self._objects(), self._admin.get("ConfigMap", "agentinfra.set.app", self._namespace)
        # A claim is kept on purpose, and leaves the set.
        kept = {_THEIRS, _CLAIM_NAME} if self._is_removed else {_THEIRS}
        return unrecorded(objects, inventory) - kept | (abandoned(self.leases(), inventory) if settled else set())

    def leases(self) -> list[Object]:
        return self._admin.find(["Lease"], self._namespace)

    def _install(self) -> None:
        self._world.run(self._order(self._first()))
        self._admin.create(manifest("ConfigMap", "theirs"), self._namespace)

    def _order(self, objects: list[Object]) -> Order:
        return Order("apply", options={"name": "app", "namespace": self._namespace, "objects": objects, "wait": False})

    def _first(self) -> list[Object]:
        return [
            *self._common(_PASSWORD, "1"),
            manifest("ConfigMap", "old", data={"a": "b"}),
            manifest("Service", "old", spec={"ports": [{"port": 80}]}),
            manifest("ClusterRole", self._namespace, "rbac.authorization.k8s.io/v1"),
        ]

    def _second(self) -> list[Object]:
        return [*self._common(_NEW_PASSWORD, "2"), manifest("ConfigMap", "new"), manifest("ServiceAccount", "new")]

    def _common(self, password: str, version: str) -> list[Object]:
        container = {"image": f"localhost/app:{version}"}
        template = workload("Job", "migrate", container, {"restartPolicy": "Never"})["spec"]["template"]
        return [
            manifest("Namespace", self._namespace),
            manifest("Secret", "key", stringData={"key": _KEY}),
            manifest("Secret", "login", stringData={"password": password}),
            manifest("PersistentVolumeClaim", "data", spec=_CLAIM),
            workload("Deployment", "app", container),
            manifest("Job", "migrate", "batch/v1", spec={"template": template}),
        ]

    def _verify(self, objects: list[Object]) -> None:
        wanted = {title(body): body for body in objects}
        names = {name for name in wanted if not name.startswith(("Namespace", "CustomResourceDefinition"))}
        assert self._standing() - {_THEIRS, "ConfigMap/agentinfra.set.app"} == names, f"there are {self._standing()}"
        assert secret_data(self._admin.get("Secret", "login", self._namespace)) == wanted["Secret/login"]["stringData"]
        images = {_image(body) for body in self._admin.find(["Deployment", "Job"], self._namespace)}
        assert images == {_image(wanted["Deployment/app"])}, f"the images are {images}"

    def _objects(self) -> list[Object]:
        return [*self._admin.find(_KINDS, self._namespace), *filter(is_there, [self._role()])]

    def _standing(self) -> set[str]:
        return unrecorded(self._objects(), None)

    def _role(self) -> Object | None:
        return self._admin.get("ClusterRole", self._namespace)


def _image(body: Object) -> str:
    return body["spec"]["template"]["spec"]["containers"][0]["image"]
