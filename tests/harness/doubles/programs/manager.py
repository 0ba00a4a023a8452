"""A double of the operator and of its repo cache agent: they check their access, and reconcile nothing."""

import argparse
import signal
import sys

import startup
from kubernetes_api import Api
from serving import log, serve

AGENT_RIGHTS = {
    "repos.core.jr2.dev": ["get", "list", "watch"],
    "repos/status.core.jr2.dev": ["patch", "update"],
    "pods": ["list", "watch"],
    "secrets": ["get"],
}


def repo_cache():
    startup.variable("NODE_NAME")
    for folder in ("/cache", "/tmp", startup.variable("HOME")):
        startup.writable(folder)
    Api().require_rights(startup.variable("JR2_NAMESPACE"), AGENT_RIGHTS)
    log(watching="repos")
    signal.pause()


def operator(arguments):
    parser = argparse.ArgumentParser(prog="manager")
    parser.add_argument("--metrics-bind-address")
    parser.add_argument("--health-probe-bind-address", default=":8081")
    parser.add_argument("--leader-elect", action="store_true")
    options = parser.parse_args(arguments)
    api = Api()
    for resource in ("sandboxes", "repos"):
        api.require_list(f"/apis/core.jr2.dev/v1alpha1/{resource}")
    api.require_rights("", {"pods": ["create", "watch"], "services": ["create"]})
    if options.leader_elect:
        api.require_rights(api.namespace, {"leases.coordination.k8s.io": ["create", "update"]})
    port = int(options.health_probe_bind_address.rpartition(":")[2])
    serve(lambda request: (200, "ok") if request.route in ("GET /healthz", "GET /readyz") else None, port)


if __name__ == "__main__":
    if sys.argv[1:] == ["repo-cache"]:
        repo_cache()
    else:
        operator(sys.argv[1:])
