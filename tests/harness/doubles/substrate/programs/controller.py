"""Turns each WorkerPool into a Deployment and a NetworkPolicy.

Each build renders workers differently, so a new controller rolls every pool whose Deployment is left to follow it.
Like upstream's, it does not spread workers, and it tells only its log of a pool that it cannot apply.
It then backs off, until the pool or its Deployment changes.
It never gets round to a pool with the annotation `double/behind`.
"""

import time

from in_cluster import BUILD, forever
from kubernetes_client import Kubernetes
from serving import log

RESYNC_SECONDS = 10
kubernetes = Kubernetes()
# By a pool's UID: its failures in a row, when to try again, and the versions that were last tried.
attempts = {}


def bundle_of(signer):
    live = {"matchLabels": {"podcert.ate.dev/canarying": "live"}}
    source = {"signerName": f"{signer}.podcert.ate.dev/identity", "labelSelector": live, "path": f"{signer}.pem"}
    return {"clusterTrustBundle": source}


def pod_template(pool, selector):
    template = pool["spec"].get("template", {})
    container = {
        "name": "ateom",
        "image": pool["spec"]["workerImage"],
        "env": [{"name": "RENDERED_BY", "value": BUILD["name"]}],
        "resources": template.get("resources", {}),
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": "trust", "projected": {"sources": list(map(bundle_of, ("podidentity", "servicedns")))}}],
        "terminationGracePeriodSeconds": 3600,
        "nodeSelector": template.get("nodeSelector", {}),
        "tolerations": template.get("tolerations", []),
        "affinity": {"nodeAffinity": template.get("nodeAffinity", {})},
    }
    labels = {**template.get("labels", {}), **selector}
    return {"metadata": {"labels": labels, "annotations": template.get("annotations", {})}, "spec": spec}


def own(pool, api_version, kind, plural, name, spec):
    metadata = pool["metadata"]
    owner = {"apiVersion": "ate.dev/v1alpha1", "kind": "WorkerPool", "name": metadata["name"], "uid": metadata["uid"]}
    body = {"apiVersion": api_version, "kind": kind, "spec": spec}
    body["metadata"] = {"name": name, "ownerReferences": [{**owner, "controller": True}]}
    path = f"/apis/{api_version}/namespaces/{metadata['namespace']}/{plural}/{name}"
    try:
        return kubernetes.apply(path, body, "workerpool-controller")
    except OSError as error:
        raise OSError(f"failed to apply {kind}: {error}") from None


def reconcile(pool):
    name, namespace = pool["metadata"]["name"], pool["metadata"]["namespace"]
    selector = {"ate.dev/worker-pool": name}
    spec = {"replicas": pool["spec"]["replicas"], "selector": {"matchLabels": selector}}
    seen = own(pool, "apps/v1", "Deployment", "deployments", name, {**spec, "template": pod_template(pool, selector)})
    status = {"replicas": seen["status"].get("replicas", 0), "readyReplicas": seen["status"].get("readyReplicas")}
    if {key: pool.get("status", {}).get(key) for key in status} != status:
        router = {"namespaceSelector": {}, "podSelector": {"matchLabels": {"app": "atenet-router"}}}
        policy = {"podSelector": {"matchLabels": selector}, "ingress": [{"from": [router]}]}
        own(pool, "networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", f"substrate-{name}", policy)
        if BUILD["name"] == "new":  # Only the new version's CRD has this field.
            status["observedBy"] = BUILD["name"]
        path = f"/apis/ate.dev/v1alpha1/namespaces/{namespace}/workerpools/{name}/status?fieldValidation=Strict"
        kubernetes.call(path, "PATCH", {"status": status}, "application/merge-patch+json")


def versions_of(pool):
    path = "/apis/apps/v1/namespaces/{namespace}/deployments".format(**pool["metadata"])
    deployments = kubernetes.watched(path, fieldSelector=f"metadata.name={pool['metadata']['name']}")
    return [each["metadata"]["resourceVersion"] for each in (pool, *deployments)]


def reconcile_all():
    if BUILD["name"] == "new":  # Only the new version's role allows this.
        kubernetes.watched("/apis/ate.dev/v1alpha1/sandboxconfigs")
    for pool in kubernetes.watched("/apis/ate.dev/v1alpha1/workerpools"):
        uid, versions = pool["metadata"]["uid"], versions_of(pool)
        failures, due, tried = attempts.get(uid, (0, 0, None))
        if time.monotonic() < due and versions == tried:
            continue
        try:
            if "double/behind" not in pool["metadata"].get("annotations", {}):
                reconcile(pool)
            attempts[uid] = 0, time.monotonic() + RESYNC_SECONDS, versions
        except OSError as error:
            subject = {key: pool["metadata"][key] for key in ("name", "namespace")}
            log(level="ERROR", msg="Reconciler error", WorkerPool=subject, err=str(error))
            attempts[uid] = failures + 1, time.monotonic() + min(0.005 * 2**failures, 1000), versions


forever(reconcile_all)
