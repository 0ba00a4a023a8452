"""Verdicts on live objects, and waits that end as soon as a failure is certain."""

import pytest

from tests.cluster.processes import wait_for
from tests.support.kube import manifest, workload
from tests.support.operations import call, failure, outcomes, succeeded

from .samples import claim, config_map, definition, job, service, widget

READY = "status.conditions[?type=='Ready' && status=='True']"
# Far longer than any of these tests may take, so that only an early end can pass them.
NEVER = 900


def verdict(cluster, kube, body, **options):
    [found] = succeeded(call("readiness_info", cluster, objects=[body], namespace=kube.namespace, **options))["objects"]
    return found["state"], found["reason"]


def test_w1_nothing_is_ready_because_it_exists(apply, cluster, kube):
    group = f"{kube.namespace}.example.com"
    ruled = {"readiness": [{"kind": "Widget", "ready_when": READY, "failed_when": "status.broken"}]}
    result = apply(definition(group), widget(group), config_map(), wait=True)
    assert "Widget" in result["warnings"][0]
    assert [each["state"] for each in result["readiness"]] == ["ready", "unknown", "ready"]
    assert verdict(cluster, kube, config_map("missing")) == ("absent", "it does not exist")
    assert "no status" in verdict(cluster, kube, widget(group))[1]
    assert verdict(cluster, kube, widget(group), **ruled)[0] == "pending"

    kube.patch(f"widgets.{group}", "one", {"spec": {"size": 2}})
    for status, state in (
        ({"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}, "pending"),
        ({"observedGeneration": "2"}, "ready"),
        ({"observedGeneration": "7d9f"}, "ready"),
        ({"broken": True}, "failed"),
    ):
        kube.patch(f"widgets.{group}", "one", {"status": status}, "--subresource=status")
        assert verdict(cluster, kube, widget(group), **ruled)[0] == state

    apply(job(), name="jobs")
    assert verdict(cluster, kube, job()) == ("pending", "it is still running")


def test_w2_a_daemon_set_that_matches_no_node_says_so(apply):
    assert "no node matches" in failure(apply(workload("DaemonSet", "agent"), wait=True, timeout=3))


def test_a_rule_is_checked_before_any_write(apply, no_writes):
    with no_writes():
        assert "is not JMESPath" in failure(apply(config_map(), readiness=[{"kind": "ConfigMap", "ready_when": "a ="}]))
        assert "matches none" in failure(apply(config_map(), readiness=[{"kind": "Widget", "ready_when": "a"}]))


def test_w3_one_503_in_a_wait_is_retried(apply, kube, proxy):
    apply(config_map())
    reads = []

    def fault(request):
        if request.path.endswith("/configmaps/settings"):
            reads.append(request)
            if len(reads) == 2:
                kube.patch("configmap", "settings", {"data": {"done": "yes"}})
                return 503, "a passing trouble"
        return None

    proxy.fault = fault
    rule = [{"kind": "ConfigMap", "ready_when": "data.done"}]
    options = {"objects": [config_map()], "namespace": kube.namespace, "readiness": rule, "wait": True}
    assert succeeded(call("readiness_info", proxy, **options))["ready"]
    assert len(reads) == 3


def test_pods_that_admission_refuses_fail_the_wait_at_once(apply, kube):
    kube("label", "namespace", kube.namespace, "pod-security.kubernetes.io/enforce=restricted")
    message = failure(apply(workload("Deployment", "web"), wait=True, timeout=NEVER))
    assert "will not become ready: its pods are refused" in message
    assert "violates PodSecurity" in message


@pytest.mark.usefixtures("nodes")
class TestOnNodes:
    def test_every_kind_gets_ready_and_c1_a_restarting_pod_is_no_change(self, apply, kube, no_writes):
        volume = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
        web = workload("Deployment", "web", {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}, volume)
        pod = manifest("Pod", "single", spec=workload("Deployment", "x")["spec"]["template"]["spec"])
        objects = web, service(), claim(), workload("StatefulSet", "db"), workload("DaemonSet", "agent"), job(), pod
        assert {each["state"] for each in succeeded(apply(*objects, wait=True))["readiness"]} == {"ready"}
        kube("delete", "pod", "--selector=app=web", "--wait=false")
        with no_writes():
            assert not succeeded(apply(*objects, wait=True))["changed"]

    def test_w2_a_failed_job_gives_its_exit_code_and_log_and_nothing_is_pruned(self, apply, kube):
        apply(config_map())
        message = failure(apply(job(script="echo the schema is locked; exit 3"), wait=True, timeout=NEVER))
        assert "exit code 3" in message
        assert "the schema is locked" in message
        assert kube.get("configmap", "settings")

    def test_w4_a_wrong_image_fails_early_and_its_stuck_pod_is_replaced(self, apply, kube):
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

    def test_a_crash_shows_its_log_without_the_secret_and_does_not_fail_the_next_revision(self, apply, cluster, kube):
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
