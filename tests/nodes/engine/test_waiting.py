"""Waits for real pods."""

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.samples import claim, config_map, job, service
from tests.harness.engine.verdicts import NEVER, verdict
from tests.harness.kube import manifest, workload
from tests.harness.operations import failure, outcomes, succeeded

pytestmark = pytest.mark.usefixtures("nodes")


def test_every_kind_gets_ready_and_a_restarting_pod_is_no_change(apply, kube, no_writes):
    volume = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    web = workload("Deployment", "web", {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}, volume)
    pod = manifest("Pod", "single", spec=workload("Deployment", "x")["spec"]["template"]["spec"])
    objects = web, service(), claim(), workload("StatefulSet", "db"), workload("DaemonSet", "agent"), job(), pod
    assert {each["state"] for each in succeeded(apply(*objects, wait=True))["readiness"]} == {"ready"}
    kube("delete", "pod", "--selector=app=web", "--wait=false")
    with no_writes():
        assert not succeeded(apply(*objects, wait=True))["changed"]


def test_a_failed_job_gives_its_exit_code_and_log_and_nothing_is_pruned(apply, kube):
    apply(config_map())
    message = failure(apply(job(script="echo the schema is locked; exit 3"), wait=True, timeout=NEVER))
    assert "exit code 3" in message
    assert "the schema is locked" in message
    assert kube.get("configmap", "settings")


def test_a_wrong_image_fails_early_and_its_stuck_pod_is_replaced(apply, kube):
    def database(image):
        container = {"image": image, "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
        return workload("StatefulSet", "db", container, volumeClaimTemplates=[claim()])

    message = failure(apply(database("localhost/nothing:1"), wait=True, timeout=NEVER))
    assert "pod db-0, container main, image localhost/nothing:1" in message
    assert "Likely cause: the image does not exist" in message
    volume = kube.get("pvc", "data-db-0")["metadata"]["uid"]
    stuck = kube.get("pod", "db-0")["metadata"]["uid"]
    # A rerun does not go by the old error: it has the image pulled again.
    assert "localhost/nothing:1" in failure(apply(database("localhost/nothing:1"), wait=True, timeout=NEVER))
    assert kube.get("pod", "db-0")["metadata"]["uid"] != stuck
    mended = apply(database("localhost/busybox:1"), wait=True)
    assert outcomes(mended) == {"StatefulSet/db": "updated", "Pod/db-0": "deleted"}
    assert kube.get("pvc", "data-db-0")["metadata"]["uid"] == volume


def test_a_crash_shows_its_log_without_the_secret_and_does_not_fail_the_next_revision(apply, cluster, kube):
    login = manifest("Secret", "login", stringData={"KEY": "canary-in-the-log"})
    crashing = {
        "command": ["sh", "-c", "echo refusing $KEY; exit 7"],
        "readinessProbe": {"tcpSocket": {"port": 80}},
        "envFrom": [{"secretRef": {"name": "login"}}],
    }
    message = failure(apply(login, workload("Deployment", "web", crashing), wait=True, timeout=NEVER))
    assert "exit code 7" in message
    assert "refusing ********" in message
    assert "canary" not in message
    succeeded(apply(login, workload("Deployment", "web"), wait=True))
    wait_for("the verdict", lambda: verdict(cluster, kube, workload("Deployment", "web"))[0] == "ready")


def test_rolling_updates_take_turns_under_a_tight_quota(apply, kube):
    def fleet(revision):
        container = {"env": [{"name": "REVISION", "value": revision}]}
        return [workload("Deployment", name, container) for name in ("web", "api")]

    quota = manifest("ResourceQuota", "small", spec={"hard": {"pods": "3"}})
    succeeded(apply(quota, *fleet("1"), wait=True))
    succeeded(apply(quota, *fleet("2"), wait=True))
    assert "exceeded quota" in kube("get", "events")
    message = failure(apply(quota, *fleet("2"), workload("DaemonSet", "agent"), wait=True, timeout=NEVER))
    assert "agent will not become ready: its pods are refused" in message


def test_a_wait_that_a_dead_node_outlasts_names_it(apply, cluster):
    def pinned(name):
        return workload("Deployment", name, pod={"nodeName": "node2", "terminationGracePeriodSeconds": 1})

    succeeded(apply(pinned("old"), wait=True))
    with cluster.node_down("node2"):
        starting = failure(apply(pinned("old"), pinned("new"), wait=True, timeout=4))
        going = failure(apply(state="absent", wait=True, timeout=3))
    assert "has not been started by its node, node2" in starting
    assert "is shutting down on node node2" in going
    for message in (starting, going):
        assert (
            "These nodes are NotReady, which can be the cause: node2 (Kubelet stopped posting node status)." in message
        )
