"""Verdicts on live objects, and waits that end as soon as a failure is certain."""

from tests.harness.engine.samples import config_map, definition, job, widget
from tests.harness.engine.verdicts import NEVER, verdict
from tests.harness.kube import workload
from tests.harness.operations import call, failure, succeeded

READY = "status.conditions[?type=='Ready' && status=='True']"


def test_nothing_is_ready_because_it_exists(apply, cluster, kube):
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


def test_a_daemon_set_that_matches_no_node_says_so(apply):
    assert "no node matches" in failure(apply(workload("DaemonSet", "agent"), wait=True, timeout=3))


def test_a_rule_is_checked_before_any_write(apply, no_writes):
    with no_writes():
        assert "is not JMESPath" in failure(apply(config_map(), readiness=[{"kind": "ConfigMap", "ready_when": "a ="}]))
        assert "matches none" in failure(apply(config_map(), readiness=[{"kind": "Widget", "ready_when": "a"}]))


def test_one_503_in_a_wait_is_retried(apply, kube, proxy):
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
