"""The keys under running pods: renewal by overlap, replacement, and a signer that stalls."""

import re
from pathlib import Path

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.kube import Kube, manifest
from tests.harness.operations import failure, succeeded
from tests.harness.substrate import key_pools
from tests.harness.substrate.install import is_ready

CLIENT = Path(key_pools.__file__).with_name("steady_client.py")
DISTRUST = re.compile("CERTIFICATE_VERIFY_FAILED|unknown ca|TLSV1_ALERT", re.IGNORECASE)
ROTATION = {"substrate_key_rotation": "2027"}


class Client:
    def __init__(self, site, name):
        self._kube, self._name = site.kube, name
        live = {"matchLabels": {"podcert.ate.dev/canarying": "live"}}
        signer = key_pools.SIGNERS["service-dns-ca-pool"]
        sources = [
            {"clusterTrustBundle": {"signerName": signer, "labelSelector": live, "path": "roots.pem"}},
            {"serviceAccountToken": {"audience": "api.ate-system.svc", "path": "token"}},
        ]
        container = {
            "name": "client",
            "image": site.old["substrate_images"]["ateapi"],
            "command": ["python3", "-B", "-c", CLIENT.read_text()],
            "workingDir": "/opt/double",
            "volumeMounts": [{"name": "client", "mountPath": "/run/client"}],
        }
        spec = {"serviceAccountName": "ate-client", "terminationGracePeriodSeconds": 0, "containers": [container]}
        spec["volumes"] = [{"name": "client", "projected": {"sources": sources}}]
        site.kube.create(manifest("Pod", name, labels={"app": "client"}, spec=spec))
        wait_for("the client to start", lambda: is_ready(site.kube.get("pod", name)))
        self.await_success()

    def calls(self):
        lines = self._kube("logs", self._name).splitlines()
        assert [line for line in lines if DISTRUST.search(line)] == []
        return lines

    def await_success(self):
        earlier = len(self.calls())
        wait_for("a call to succeed", lambda: "ok" in self.calls()[earlier + 1 :], timeout=40)

    def stop(self):
        self.await_success()
        self._kube("delete", "pod", self._name)


@pytest.fixture
def client(site):
    yield lambda name: Client(site, name)
    site.kube("delete", "pods", "--selector=app=client")


def pod_uids(site):
    pods = site.kube.get("pods", "--all-namespaces")["items"]
    return {pod["metadata"]["labels"].get("app"): pod["metadata"]["uid"] for pod in pods if is_ready(pod)}


def published(site):
    bundles = site.kube.get("clustertrustbundles")["items"]
    texts = {bundle["spec"].get("signerName"): bundle["spec"]["trustBundle"] for bundle in bundles}
    return {name: texts[signer] for name, signer in key_pools.SIGNERS.items()}


def test_a_client_never_loses_trust_and_no_actor_is_crashed_while_the_keys_are_renewed(site, client, no_writes):
    site.add_actors(busy=("RUNNING", "node1"))
    early, old = client("early"), key_pools.all_roots(site)
    workers, pods, digests = site.worker_pods(), pod_uids(site), key_pools.config_digests(site)

    warnings = succeeded(site.converge(**ROTATION))["warnings"]
    (held,) = (line for line in warnings if "service-dns-ca-pool still signs" in line)
    assert "ate-system/early, workers/general-" in held
    both = key_pools.all_roots(site)
    assert {name for name in old if both[name][:1] != old[name]} == {"actor-id-ca-pool"}
    restarted = {app for app, uid in pod_uids(site).items() if uid != pods[app]}
    gateways = {"atenet-router", "atenet-egress"}
    assert restarted == {"podcertificate-controller", "ate-api-server", "ate-controller", "atelet", *gateways}
    assert (site.worker_pods(), site.actors()) == (workers, {"busy": "RUNNING"})
    with no_writes():
        assert held in succeeded(site.converge(**ROTATION))["warnings"]

    site.suspend("busy")
    site.workers("delete", "pods", "--selector=ate.dev/worker-pool")
    late = client("late")
    early.stop()
    assert "drops the old one" in " ".join(succeeded(site.converge(**ROTATION))["notes"])
    new = {name: roots[:1] for name, roots in key_pools.all_roots(site).items()}
    assert not any(new[name] == old[name] for name in old)
    # Within a day the kubelets renew every certificate. First the API's, which the database must accept as it runs.
    for pod in (site.pod("ate-api-server"), "postgres-0"):
        site.kube("delete", "pod", pod)
        late.await_success()

    key_pools.let_hours_pass(site, 26)
    dropped = succeeded(site.converge(**ROTATION))
    assert [loss["consent"] for loss in dropped["losses"]] == ["substrate_key_rotation"] * 3
    assert key_pools.all_roots(site) == new
    wait_for("the bundles to follow", lambda: published(site) == {name: new[name][0] for name in key_pools.SIGNERS})
    assert site.kube.secret("actor-id-ca-certs")["ca.crt"] == new["actor-id-ca-pool"][0]
    client("last").stop()
    late.stop()
    assert key_pools.config_digests(site) == digests


def test_the_database_comes_to_trust_a_replaced_pod_identity_pool(site):
    Kube(site.cluster, "podcertificate-controller-system")("delete", "secret", "pod-identity-ca-pool")
    result = succeeded(site.converge())
    assert [loss["consent"] for loss in result["losses"]] == ["the deletion of its Secret"]
    assert {found["state"] for found in result["components"]} == {"ready"}


def test_a_signer_that_is_ready_and_signs_nothing_is_not_ready_and_shows_its_log(site):
    site.kube("delete", "clusterrolebinding", "pod-certificate-signer")
    site.kube("delete", "pod", site.pod("ate-api-server"))
    try:
        reason = site.await_state("signer", "pending")
        message = failure(site.call("status_info", {"agentinfra_timeout": 1}, components=["signer"], wait=True))
    finally:
        succeeded(site.converge())
    assert "has left the certificate requests of the pods ate-system/ate-api-server-" in reason
    assert "podcertificaterequests.certificates.k8s.io is forbidden" in message
