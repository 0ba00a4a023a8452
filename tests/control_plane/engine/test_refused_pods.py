"""Admission's refusal of a workload's pods ends a wait, unless it is stale or will pass."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube import evidence

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.samples import claim, job
from tests.harness.engine.verdicts import NEVER, verdict
from tests.harness.kube import manifest, workload
from tests.harness.operations import call, failure, succeeded

ADMISSION = "admissionregistration.k8s.io/v1"
VOLUME = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}


@pytest.fixture(autouse=True)
def _short_settling(monkeypatch):
    monkeypatch.setattr(evidence, "SETTLING_SECONDS", 0.3)


def set_quota(kube, hard):
    kube.apply(manifest("ResourceQuota", "small", spec={"hard": hard}))
    wait_for("the quota", lambda: kube.get("quota", "small")["status"].get("hard") == hard)


def by_policy(kube):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    only_here = {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": only_here},
        "validations": [{"expression": "false", "message": "pods need a team"}],
    }
    binding = {"policyName": kube.namespace, "validationActions": ["Deny"]}
    kube.create(
        manifest("ValidatingAdmissionPolicy", kube.namespace, ADMISSION, spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", kube.namespace, ADMISSION, spec=binding),
    )
    probe = ("run", "probe", "--image=x", "--dry-run=server", f"--namespace={kube.namespace}")
    wait_for("the policy", lambda: kube.cluster.kubectl(*probe, check=False).returncode)


def by_pod_security(kube):
    kube("label", "namespace", kube.namespace, "pod-security.kubernetes.io/enforce=restricted")


@pytest.mark.parametrize(
    ("forbid", "pod", "words"),
    [
        (lambda kube: set_quota(kube, {"pods": "0"}), {}, "exceeded quota: small"),
        (lambda kube: set_quota(kube, {"cpu": "1"}), {}, "must specify cpu"),
        (by_policy, {}, "pods need a team"),
        (by_pod_security, {}, "violates PodSecurity"),
        (lambda _kube: None, {"runtimeClassName": "none"}, 'RuntimeClass "none" not found'),
    ],
)
def test_a_refusal_fails_every_kind_with_the_servers_reason(apply, cluster, kube, forbid, pod, words):
    forbid(kube)
    once = job()
    once["spec"]["template"]["spec"] |= pod
    database = workload("StatefulSet", "db", VOLUME, pod, volumeClaimTemplates=[claim()])
    objects = [workload("Deployment", "web", pod=pod), database, once, workload("ReplicaSet", "plain", pod=pod)]
    message = failure(apply(*objects, wait=True, timeout=NEVER))
    assert "will not become ready: its pods are refused" in message
    assert words in message.splitlines()[0]

    def all_are_refused():
        found = call("readiness_info", cluster, objects=objects, namespace=kube.namespace)["objects"]
        return all(each["state"] == "failed" and words in each["reason"] for each in found)

    wait_for("each kind's refusal", all_are_refused)


@pytest.mark.parametrize(
    ("hard", "body"),
    [
        ({"pods": "1"}, workload("Deployment", "web", replicas=2)),
        ({"count/replicasets.apps": "0"}, workload("Deployment", "web")),
        ({"persistentvolumeclaims": "0"}, workload("StatefulSet", "db", VOLUME, volumeClaimTemplates=[claim()])),
    ],
)
def test_a_quota_fails_the_wait_until_it_is_raised(apply, cluster, kube, hard, body):
    set_quota(kube, hard)
    assert "exceeded quota: small" in failure(apply(body, wait=True, timeout=NEVER)).splitlines()[0]
    set_quota(kube, dict.fromkeys(hard, "9"))
    assert verdict(cluster, kube, body)[0] == "pending"


def test_a_complaint_that_the_server_no_longer_makes_fails_nothing(apply, cluster, kube):
    """With no kubelet, the second pod is never tried, as when the controller backs off."""
    database = workload("StatefulSet", "db", VOLUME, replicas=2, volumeClaimTemplates=[claim()])
    succeeded(apply(database))
    made = kube.get("statefulset", "db")["metadata"]
    complaint = {
        "involvedObject": {key: made[key] for key in ("namespace", "name", "uid")},
        "type": "Warning",
        "reason": "FailedCreate",
        "message": 'pods "db-1" is forbidden: pod rejected: RuntimeClass "late" not found',
        "lastTimestamp": made["creationTimestamp"],
    }
    kube.create(manifest("Event", "refused", **complaint))
    wait_for("the first pod", lambda: kube.get("statefulset", "db")["status"].get("observedGeneration"))
    state, reason = verdict(cluster, kube, database)
    assert (state, "could go on now" in reason) == ("pending", True)


def test_a_job_waits_for_the_quota_that_another_job_will_give_back(apply, cluster, kube):
    set_quota(kube, {"pods": "1"})
    succeeded(apply(job("first")))
    wait_for("the first pod", lambda: kube.names("pods"))
    succeeded(apply(job("first"), job("second")))
    wait_for("the refusal", lambda: "exceeded quota" in verdict(cluster, kube, job("second"))[1])
    assert verdict(cluster, kube, job("second"))[0] == "pending"


def test_a_missing_service_account_is_named_and_waited_for(apply):
    web = workload("Deployment", "web", pod={"serviceAccountName": "later"})
    first_line = failure(apply(web, wait=True, timeout=1)).splitlines()[0]
    assert "is not ready after 1 s" in first_line
    assert 'serviceaccount "later" not found' in first_line


def test_a_refusal_that_ends_within_a_moment_fails_nothing(apply, cluster, kube, proxy, monkeypatch):
    set_quota(kube, {"pods": "0"})
    web = workload("Deployment", "web")
    failure(apply(web, wait=True, timeout=NEVER))

    def mend_after_the_first_dry_run(request):
        if request.method == "POST" and sum(each.method == "POST" for each in proxy.requests) == 2:
            set_quota(kube, {"pods": "1"})

    # The moment must outlast the mend, and then the controller's pod, which fills the quota again.
    monkeypatch.setattr(evidence, "SETTLING_SECONDS", 60)
    proxy.fault = mend_after_the_first_dry_run
    assert verdict(proxy, kube, web)[0] == "pending"
