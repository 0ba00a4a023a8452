"""Verdicts on live objects, and waits that end as soon as a failure is certain."""

from tests.harness.engine.samples import config_map, definition, job, service, widget
from tests.harness.engine.verdicts import verdict
from tests.harness.kube import manifest, workload
from tests.harness.operations import call, failure, outcomes, succeeded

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


def test_a_set_with_nothing_to_wait_for_succeeds_and_prunes(apply, cluster, kube):
    def labelled(body):
        body["spec"]["template"]["metadata"] = {"labels": {"app": body["metadata"]["name"]}}
        return body

    schedule = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": labelled(job("nightly"))["spec"]}}
    backends = {
        "is scaled to zero": workload("Deployment", "off", replicas=0),
        "db is scaled to zero": workload("StatefulSet", "db", replicas=0),
        "is paused": workload("Deployment", "held", paused=True),
        "matches no node": workload("DaemonSet", "agent"),
        "Job later has pods only while it runs": labelled(job("later", suspend=True)),
        "CronJob nightly has pods only": manifest("CronJob", "nightly", "batch/v1", spec=schedule),
    }
    services = {words: service(body["metadata"]["name"]) for words, body in backends.items()}
    services["it has no selector"] = manifest("Service", "by-hand", spec={"ports": [{"port": 80}]})
    services["elsewhere is scaled to zero"] = service("elsewhere")
    kube.create(workload("Deployment", "elsewhere", replicas=0))
    lingering = {"addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"], "conditions": {"ready": False}}]}
    kube.create(
        manifest("EndpointSlice", "off", "discovery.k8s.io/v1", {"kubernetes.io/service-name": "off"}, **lingering)
    )
    apply(config_map())
    result = apply(*services.values(), *backends.values(), wait=True, timeout=20)
    assert outcomes(result)["ConfigMap/settings"] == "deleted"
    assert "warnings" not in result
    assert result["notes"][0].startswith("Nothing to wait for: Service")
    for words, found in zip(services, result["readiness"], strict=False):
        assert (found["state"], words in found["reason"]) == ("pending", True), found
    assert verdict(cluster, kube, backends["is paused"])[1].startswith("it is paused")


def test_a_service_finds_its_workload_in_the_set_without_the_right_to_list(apply, proxy):
    proxy.fault = lambda request: (403, "forbidden") if request.path.endswith("/deployments") else None
    objects = workload("Deployment", "web", replicas=0), service()
    result = succeeded(apply(*objects, wait=True, timeout=5, kubeconfig=str(proxy.kubeconfig)))
    assert "Deployment web is scaled to zero" in result["notes"][0]


def test_a_service_whose_selector_is_mistyped_is_waited_for(apply):
    message = failure(apply(workload("Deployment", "web", replicas=0), service("wbe"), wait=True, timeout=1))
    assert "wbe is not ready after 1 s: it has no ready endpoint, and no workload was found" in message


def test_kinds_that_apply_only_reports_on_fail_it_only_under_a_rule(apply, cluster, kube):
    group = f"{kube.namespace}.example.com"
    target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "none"}, "maxReplicas": 2}
    backend = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    objects = [
        manifest("HorizontalPodAutoscaler", "web", "autoscaling/v1", spec=target),
        manifest("Ingress", "web", "networking.k8s.io/v1", spec=backend),
        workload("ReplicaSet", "web"),
        widget(group),
        definition(group),
    ]
    succeeded(apply(*objects, wait=True, timeout=20))
    stalled = [{"type": "Ready", "status": "False"}, {"type": "Stalled", "status": "True", "message": "no such size"}]
    kube.patch(f"widgets.{group}", "one", {"status": {"conditions": stalled}}, "--subresource=status")
    unable = {"type": "AbleToScale", "status": "False", "reason": "FailedGetScale"}
    kube.patch("hpa.v2.autoscaling", "web", {"status": {"conditions": [unable]}}, "--subresource=status")
    result = succeeded(apply(*objects, wait=True, timeout=20))
    assert [each["state"] for each in result["readiness"]] == ["pending", "pending", "pending", "failed", "ready"]
    assert "web (it cannot scale: FailedGetScale" in result["warnings"][0]
    assert "one (it has stalled: no such size)" in result["warnings"][0]
    ruled = [{"kind": "Widget", "failed_when": "status.broken"}]
    assert "no such size" in failure(apply(*objects, wait=True, timeout=20, readiness=ruled))
    local = manifest("APIService", "v1.apps", "apiregistration.k8s.io/v1")
    assert verdict(cluster, kube, local) == ("ready", "its Available condition is True")


def test_a_new_custom_resource_is_given_time_to_report(apply, kube, proxy):
    group = f"{kube.namespace}.example.com"
    apply(definition(group), widget(group))
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}

    def report_before_the_second_look(_request):
        if sum(each.path.endswith("/widgets/one") for each in proxy.requests) == 2:
            kube.patch(f"widgets.{group}", "one", ready, "--subresource=status")

    proxy.fault = report_before_the_second_look
    result = call("readiness_info", proxy, objects=[widget(group)], namespace=kube.namespace, wait=True)
    assert succeeded(result)["ready"]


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
