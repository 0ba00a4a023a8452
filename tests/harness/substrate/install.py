"""A test's hold on one install: the collection's modules, and the part of the application that owns the actors."""

import json
import signal
import subprocess
import sys

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.ateapi import in_pod
from tests.harness.doubles.substrate import SINGLE_FILE_CONFIG
from tests.harness.kube import Kube
from tests.harness.operations import call, succeeded
from tests.harness.playbooks import ROOT

LABEL = "ate.dev/substrate-version"
POOL = {"name": "general", "namespace": "workers", "labels": {"tier": "general"}, "replicas": 2}
STORAGE_KEY = "canary-storage-key"
SITE = {
    "substrate_install": True,
    "agentinfra_skip_checks": ["kubernetes_version", "certificate_apis"],
    "agentinfra_timeout": 120,
    "substrate_database": {"size": "1Gi", "resources": {"requests": {"cpu": "10m"}}},
    "substrate_snapshots": {
        "backend": "s3",
        "region": "here",
        "accessKeyId": "canary-id",
        "secretAccessKey": STORAGE_KEY,
    },
    "substrate_worker_pools": [POOL],
    "substrate_sandbox_configs": [SINGLE_FILE_CONFIG],
    "substrate_atespaces": ["billing"],
}
TEMPLATE = {
    "metadata": {"atespace": "billing", "name": "bot"},
    "containers": [{"name": "bot", "image": f"localhost/bot@sha256:{'0' * 64}"}],
    "snapshotConfig": {"storageLocation": "s3://snapshots/billing"},
    "sandboxConfig": {"sandboxClass": "SANDBOX_CLASS_GVISOR", "configName": "gvisor-default"},
}


class Install:
    def __init__(self, cluster, build, **common):
        self.cluster, self.kube, self.workers = cluster, Kube(cluster, "ate-system"), Kube(cluster, "workers")
        self.old, self.new = (
            {**SITE, **common, **pin, "substrate_version": name} for name, pin in (("v1", build.old), ("v2", build.new))
        )

    def call(self, module, variables, **options):
        return call(cluster=self.cluster, variables=variables, **_operation(module), **options)

    def converge(self, check_mode=False, **changes):
        return self.call("converge", {**self.old, **changes}, check_mode=check_mode)

    def upgrade(self, check_mode=False, **changes):
        return self.call("upgrade", {**self.new, **changes}, check_mode=check_mode)

    def rollback(self, check_mode=False, **changes):
        return self.call("rollback", {"agentinfra_timeout": 120, **changes}, check_mode=check_mode)

    def teardown(self, check_mode=False):
        return self.call("teardown", {"agentinfra_timeout": 120}, check_mode=check_mode)

    def verdict(self, component, subject="", **variables):
        """`(state, reason)`"""
        chosen = [] if component == "release" else [component]
        found = succeeded(self.call("status_info", variables, components=chosen or ["definitions"]))["components"]
        (entry,) = (entry for entry in found if entry["component"] == component and subject in entry["subject"])
        return entry["state"], entry["reason"]

    def await_state(self, component, state, subject=""):
        """Returns the reason."""

        def reason():
            found = self.verdict(component, subject)
            if found[0] != state:
                raise OSError(found)
            return found[1]

        return wait_for(f"{component} to be {state}", reason, timeout=60, interval=0.3)

    def kill(self, module, variables, at):
        """Run a module until it shows a line with `at` in it, and end it there with SIGKILL."""
        order = {**_operation(module), "at": at, "kubeconfig": str(self.cluster.kubeconfig), "variables": variables}
        command = [sys.executable, "-m", "tests.harness.substrate.doomed_run"]
        done = subprocess.run(command, input=json.dumps(order), text=True, capture_output=True, cwd=ROOT)
        assert done.returncode == -signal.SIGKILL, done.stdout + done.stderr
        # The engine's own tests wait for a lock to lapse.
        self.kube("delete", "lease", "agentinfra.substrate")

    def pod(self, app):
        def ready():
            pods = self.kube.get("pods", f"--selector=app={app}")["items"]
            return [p["metadata"]["name"] for p in pods if is_ready(p)]

        return wait_for(f"a pod of {app}", ready)[0]

    @property
    def api(self):
        return in_pod(self.cluster, "ate-system", self.pod("ate-api-server"))

    def sql(self, statement, database="atepg"):
        return self.kube(
            "exec", "postgres-0", "--", "psql", "-U", "postgres", "-d", database, "-Atc", statement
        ).strip()

    def state_folder(self, node):
        return self.cluster.folder / node / "lib/ateom-gvisor"

    def add_node(self, name, labels=None, **spec):
        """Only the object: it has no kubelet."""
        metadata = {"name": name, "labels": {"kubernetes.io/os": "linux", **(labels or {})}}
        self.kube.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec})

    def node_versions(self):
        return {
            node["metadata"]["name"]: node["metadata"]["labels"].get(LABEL) for node in self.kube.get("nodes")["items"]
        }

    def worker_pods(self):
        """The uid of each ready worker pod, by its node."""
        return {p["spec"]["nodeName"]: p["metadata"]["uid"] for p in self.workers.get("pods")["items"] if is_ready(p)}

    def add_actors(self, **actors):
        """Each is `name=(state, node)`, in the atespace billing."""
        api = self.api
        if not api.records(kind="template"):
            api.add_template(document=TEMPLATE)
        for name, (state, node) in actors.items():
            api.add_actor(
                actor=f"billing/{name}", template="billing/bot", state=state, node=node, volumes=[f"disk-{name}"]
            )

    def suspend(self, *names):
        for name in names:
            self.api.set_state(actor=f"billing/{name}", state="SUSPENDED")

    def actors(self):
        records = self.api.records(kind="actor")
        return {actor["metadata"]["name"]: actor["status"]["state"].removeprefix("ACTOR_STATE_") for actor in records}

    def forget_actors(self):
        self.sql("DELETE FROM records WHERE kind IN ('actor', 'journal')")

    def fault(self, app, port, message):
        in_pod(self.cluster, "ate-system", self.pod(app), port).fault(message=message)


def _operation(name):
    moves = name in ("upgrade", "rollback")
    return {"module": "substrate_move", "direction": name} if moves else {"module": f"substrate_{name}"}


def without_pods(cluster, sources):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "example.org/none"}
    cluster.kubectl(
        "create", "-f-", input=json.dumps({**storage, "metadata": {"name": "only", "annotations": default}})
    )
    install = Install(cluster, sources, agentinfra_wait=False)
    install.add_node("node1")
    return install


def is_ready(pod):
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]
