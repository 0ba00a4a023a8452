"""A test's own hands on a cluster. It acts as the admin, whom the audit leaves out."""

import base64
import contextlib
import json

from tests.harness.cluster.processes import wait_for
from tests.harness.quick_kubectl import NeedsKubectl, quick_create, quick_get, quick_patch


class Kube:
    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace

    def __call__(self, *arguments, **options):
        return self.cluster.kubectl(f"--namespace={self.namespace}", *arguments, **options).stdout

    def get(self, *what):
        with contextlib.suppress(NeedsKubectl):
            return quick_get(self.cluster, self.namespace, *what)
        text = self("get", *what, "--output=json", "--ignore-not-found", "--show-managed-fields")
        return json.loads(text) if text else None

    def names(self, *what):
        with contextlib.suppress(NeedsKubectl):
            if all(word.startswith("--") for word in what[1:]):
                listed = quick_get(self.cluster, self.namespace, *what) or {"items": []}
                return {item["metadata"]["name"] for item in listed["items"]}
        return {line.rpartition("/")[2] for line in self("get", *what, "--output=name").split()}

    def secret(self, name):
        return {
            key: base64.b64decode(value).decode() for key, value in self.get("secret", name).get("data", {}).items()
        }

    def create(self, *objects):
        left = self._placed(objects)
        try:
            while left:
                quick_create(self.cluster, left[0])
                del left[0]
        except NeedsKubectl:
            self._send("create", left)

    def apply(self, *objects):
        """Client-side, as `jr2 up` does."""
        self._send("apply", self._placed(objects))

    def patch(self, kind, name, patch, *options):
        style = "json" if isinstance(patch, list) else "merge"
        with contextlib.suppress(NeedsKubectl):
            if not options:
                quick_patch(self.cluster, self.namespace, kind, name, style, patch)
                return
        self("patch", kind, name, f"--type={style}", f"--patch={json.dumps(patch)}", *options)

    def make_namespace(self, **labels):
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}})
        wait_for("the default ServiceAccount", lambda: self.get("serviceaccount", "default"))
        return self

    def _placed(self, objects):
        return [{**body, "metadata": {"namespace": self.namespace, **body["metadata"]}} for body in objects]

    def _send(self, verb, objects):
        """Not as a List, which kubectl validates itself, by the server's whole OpenAPI document."""
        self.cluster.kubectl(verb, "--filename=-", input="".join(map(json.dumps, objects)))


def manifest(kind, name, api_version="v1", labels=None, **fields):
    metadata = {"name": name, **({"labels": labels} if labels else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def lapsed_lease(name):
    """As a run leaves it that is killed before it unlocks."""
    spec = {"holderIdentity": "a-dead-run", "leaseDurationSeconds": 20, "renewTime": "2020-01-01T00:00:00.000000Z"}
    return manifest("Lease", name, "coordination.k8s.io/v1", spec=spec)


def workload(kind, name, container=None, pod=None, **spec):
    """A Deployment, StatefulSet or DaemonSet of one idle container."""
    main = {"name": "main", "image": "localhost/busybox:1", "command": ["sleep", "3600"], **(container or {})}
    pod = {"terminationGracePeriodSeconds": 0, "containers": [main], **(pod or {})}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return manifest(
        kind, name, "apps/v1", spec={"selector": {"matchLabels": {"app": name}}, "template": template, **spec}
    )
