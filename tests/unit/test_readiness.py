"""States that a test cluster cannot be brought into at will."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.evaluate import evaluate
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Observed, epoch

START = "2026-01-01T00:00:00Z"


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
    ],
)
def test_verdict(body, expected):
    assert state(body) == expected
