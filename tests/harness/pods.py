"""Short ways to make and watch pods."""

import json

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles import BUSYBOX_IMAGE


def resource(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {"app": name}}, **fields}


def pod(name, container, **spec):
    containers = [{"name": "main", "image": BUSYBOX_IMAGE, **container}]
    return resource("Pod", name, spec={"containers": containers, "restartPolicy": "Never", **spec})


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def apply(cluster, *objects):
    cluster.kubectl("apply", "--server-side", "-f-", input="".join(map(json.dumps, objects)))


def field(cluster, target, path):
    return cluster.kubectl("get", target, f"--output=jsonpath={{{path}}}").stdout


def until(probe):
    return wait_for("the cluster", probe, timeout=60, interval=0.3)


def await_ready(cluster, *names):
    cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "pod", *names)


def last_words(cluster, name):
    """Wait for a pod to end, and return its exit code and log."""
    code = until(lambda: field(cluster, f"pod/{name}", ".status.containerStatuses[0].state.terminated.exitCode"))
    return int(code), cluster.kubectl("logs", name).stdout


def shell(cluster, name, script):
    return cluster.kubectl("exec", name, "--", "sh", "-ec", script).stdout
