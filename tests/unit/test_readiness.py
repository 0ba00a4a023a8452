"""States that a test cluster cannot be brought into at will."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.evaluate import evaluate
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.services import is_backend
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Observed, epoch

START = "2026-01-01T00:00:00Z"
AUTOSCALER = ("autoscaling/v2", "HorizontalPodAutoscaler")


def pod(labels=None, **status):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web-1", "uid": "pod", "labels": labels or {}},
        "spec": {"containers": [{"name": "main", "image": "web:1"}]},
        "status": {"phase": "Pending", "startTime": START, "containerStatuses": [{"name": "main", **status}]},
    }


def waiting(reason, message="", **more):
    return pod(state={"waiting": {"reason": reason, "message": message}}, **more)


def state(body, age=1, wrote=None, **around):
    since = 0 if wrote is None else epoch(START) + wrote
    return evaluate(Observed(body, epoch(START) + age, since, **around)).state


def typed(api_version, kind, spec=None, metadata=None, **status):
    metadata = {"name": "web", "generation": 1, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec or {}, "status": status}


def said(reason="", **statuses):
    return [{"type": kind, "status": status, "reason": reason} for kind, status in statuses.items()]


@pytest.mark.parametrize(
    ("body", "soon", "later"),
    [
        (waiting("ErrImagePull", "web:1: not found"), "failed", "failed"),
        (waiting("ErrImagePull", "pull access denied"), "failed", "failed"),
        (waiting("InvalidImageName"), "failed", "failed"),
        (waiting("ImagePullBackOff", "no such host"), "pending", "failed"),
        (waiting("CreateContainerConfigError", 'secret "x" not found'), "pending", "failed"),
        (waiting("ErrImagePull", "429 Too Many Requests"), "pending", "pending"),
        (waiting("ErrImagePull", "dial tcp: i/o timeout"), "pending", "pending"),
        (waiting("ContainerCreating"), "pending", "pending"),
    ],
)
def test_only_a_certain_failure_ends_a_wait(body, soon, later):
    assert (state(body), state(body, age=20)) == (soon, later)


def test_a_back_off_takes_its_cause_from_the_event():
    event = {"involvedObject": {"uid": "pod"}, "message": 'Failed to pull image "web:1": i/o timeout'}
    assert state(waiting("ImagePullBackOff", "Back-off pulling image"), age=60, events=[event]) == "pending"


def test_a_crash_from_before_our_write_gets_another_chance():
    crashing = waiting(
        "CrashLoopBackOff", restartCount=5, lastState={"terminated": {"exitCode": 1, "finishedAt": START}}
    )
    assert (state(crashing, age=60), state(crashing, age=60, wrote=50)) == ("failed", "pending")


def test_only_the_current_revision_fails_a_deployment():
    def revision(number):
        return {"annotations": {"deployment.kubernetes.io/revision": number}, "labels": {"pod-template-hash": number}}

    sets = [{"metadata": revision(number)} for number in "12"]
    broken = [waiting("InvalidImageName", labels={"pod-template-hash": "1"})]
    for number, expected in (("1", "failed"), ("2", "pending")):
        rolling = typed(
            "apps/v1",
            "Deployment",
            metadata=revision(number),
            observedGeneration=1,
            replicas=2,
            updatedReplicas=1,
            availableReplicas=1,
        )
        assert state(rolling, pods=broken, replica_sets=sets) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (typed("apps/v1", "Deployment", {"replicas": 0}), "pending"),
        (typed("apps/v1", "Deployment", {"replicas": 0}, observedGeneration=1), "ready"),
        (typed("apps/v1", "StatefulSet", observedGeneration=1, replicas=1, availableReplicas=1), "pending"),
        (typed("v1", "PersistentVolumeClaim", phase="Lost"), "failed"),
        (typed("v1", "Service"), "pending"),
        (typed("v1", "Service", {"type": "ExternalName"}), "ready"),
        (typed("v1", "Namespace", metadata={"deletionTimestamp": START}, phase="Active"), "pending"),
        (
            typed(
                "apiextensions.k8s.io/v1",
                "CustomResourceDefinition",
                conditions=[{"type": "NamesAccepted", "status": "False"}],
            ),
            "failed",
        ),
        (typed("example.com/v1", "Deployment", conditions="odd", observedGeneration=None), "unknown"),
        (typed("example.com/v1", "Secret"), "unknown"),
        (typed("example.com/v1", "Widget", conditions=["odd", *said(Ready="True")]), "ready"),
        (typed("example.com/v1", "Widget", conditions=said(Ready="False")), "pending"),
        (typed("example.com/v1", "Widget", conditions=said(Ready="Unknown")), "pending"),
        (typed("example.com/v1", "Widget", conditions=said(Ready="False", Stalled="True")), "failed"),
        (typed("example.com/v1", "Widget", conditions=said(Ready="True"), observedGeneration=0), "pending"),
        (typed("example.com/v1", "Widget", conditions=said(Synced="True")), "unknown"),
        (typed(*AUTOSCALER), "pending"),
        (typed(*AUTOSCALER, conditions=said(AbleToScale="True", ScalingActive="True")), "ready"),
        (typed(*AUTOSCALER, conditions=said(AbleToScale="True", ScalingActive="False")), "pending"),
        (typed(*AUTOSCALER, conditions=said(AbleToScale="False", ScalingActive="True")), "pending"),
        (typed(*AUTOSCALER, conditions=said("ScalingDisabled", ScalingActive="False")), "ready"),
        (typed("networking.k8s.io/v1", "Ingress", loadBalancer={"ingress": [{"ip": "192.0.2.1"}]}), "ready"),
        (typed("apiregistration.k8s.io/v1", "APIService", conditions=said(Available="False")), "pending"),
        (typed("apps/v1", "ReplicaSet", observedGeneration=1, replicas=1, availableReplicas=1), "ready"),
        (typed("apps/v1", "ReplicaSet", observedGeneration=1, replicas=1), "pending"),
        (typed("v1", "PersistentVolume", phase="Available"), "ready"),
        (typed("v1", "PersistentVolume", phase="Released"), "pending"),
        (typed("v1", "PersistentVolume", phase="Failed"), "failed"),
    ],
)
def test_verdict(body, expected):
    assert state(body) == expected


SELECTING = {"selector": {"app": "web"}}
OFF, ON = (typed("apps/v1", "Deployment", {"replicas": count}) for count in (0, 1))


@pytest.mark.parametrize(
    ("body", "backends", "idle"),
    [
        (typed("v1", "Service", SELECTING), [OFF], True),
        (typed("v1", "Service", SELECTING), [OFF, ON], False),
        (typed("v1", "Service", SELECTING), [typed("v1", "Pod", phase="Succeeded")], True),
        (typed("v1", "Service", SELECTING), [typed("apps/v1", "DaemonSet")], False),
        (typed("v1", "Service", {**SELECTING, "type": "LoadBalancer"}), [OFF], False),
        (typed("batch/v1", "Job", {"suspend": True}), None, True),
        (typed("batch/v1", "Job", {"parallelism": 0}), None, True),
        (typed("batch/v1", "Job", {"suspend": True}, {"labels": {"kueue.x-k8s.io/queue-name": "a"}}), None, False),
    ],
)
def test_only_what_has_nothing_under_way_is_idle_and_that_is_never_ready(body, backends, idle):
    verdict = evaluate(Observed(body, backends=backends))
    assert (verdict.state, verdict.idle) == ("pending", idle)


@pytest.mark.parametrize(("pod_name", "selected"), [("web-0", True), ("other-0", False)])
def test_a_service_for_one_pod_belongs_to_its_stateful_set(pod_name, selected):
    service = typed("v1", "Service", {"selector": {"statefulset.kubernetes.io/pod-name": pod_name}})
    assert is_backend(typed("apps/v1", "StatefulSet"), service) == selected


FORBIDDEN = 'pods "web-1" is forbidden: '
FULL = FORBIDDEN + "exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2"
NONE_AT_ALL = FORBIDDEN + "exceeded quota: small, requested: pods=1, used: pods=0, limited: pods=0"
POLICY = 'admission webhook "policy.example.com" denied the request: no'
SERVING = {"metadata": {"name": "old"}, "spec": {"restartPolicy": "Always"}}
LEAVING = {**SERVING, "metadata": {"deletionTimestamp": START}}


def revisions(*available):
    owned = {"ownerReferences": [{"uid": "web"}]}
    return [{"metadata": owned, "status": {"replicas": 1, "availableReplicas": count}} for count in available]


@pytest.mark.parametrize(
    ("complaint", "dry_run", "around", "expected"),
    [
        (FULL, FULL, {"namespace_pods": [SERVING], "namespace_replica_sets": revisions(1, 1)}, "failed"),
        (FULL, FULL, {"namespace_replica_sets": revisions(1, 0)}, "pending"),
        (FULL, FULL, {"namespace_pods": [LEAVING]}, "pending"),
        (NONE_AT_ALL, NONE_AT_ALL, {"namespace_pods": [LEAVING]}, "failed"),
        (FULL, "", {"wrote": -5}, "pending"),
        (FULL, POLICY, {}, "pending"),
        (POLICY, POLICY, {"age": 900, "wrote": 899}, "failed"),
        (POLICY, "", {}, "pending"),
        (POLICY, "", {"wrote": 1}, "pending"),
        # It refuses the controller and not us.
        (POLICY, "", {"wrote": -5}, "failed"),
        # We may not create pods.
        (POLICY, None, {}, "failed"),
        (POLICY, None, {"wrote": 1}, "pending"),
        (POLICY, None, {"age": 900}, "pending"),
        (FULL, None, {}, "failed"),
        (FULL, None, {"pods": [SERVING]}, "pending"),
        (FORBIDDEN + "status unknown for quota: small, resources: pods", None, {}, "pending"),
        ('Internal error occurred: failed calling webhook "a.example.com": connection refused', None, {}, "pending"),
    ],
)
def test_only_a_refusal_that_lasts_fails_a_workload(complaint, dry_run, around, expected):
    body = typed("apps/v1", "StatefulSet", {"replicas": 2}, {"uid": "web"}, observedGeneration=1)
    assert state(body, events=[failed_create(complaint)], dry_run_refusal=dry_run, **around) == expected


@pytest.mark.parametrize(
    ("pods", "surge", "expected"), [([], 0, "failed"), ([SERVING], 0, "pending"), ([SERVING], 1, "failed")]
)
def test_a_daemon_set_is_refused_only_while_it_lacks_a_pod(pods, surge, expected):
    spec = {"updateStrategy": {"rollingUpdate": {"maxSurge": surge}}}
    body = typed("apps/v1", "DaemonSet", spec, {"uid": "web"}, observedGeneration=1, desiredNumberScheduled=1)
    assert state(body, events=[failed_create(FULL)], dry_run_refusal=FULL, pods=pods) == expected


def failed_create(message):
    return {"involvedObject": {"uid": "web"}, "reason": "FailedCreate", "message": message, "lastTimestamp": START}
