"""From an observation to a verdict. Existing is never enough to be ready, except for kinds that do nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._core.libraries import may_be_missing
from .pods import pod_verdict
from .refusals import last_refusal, refusal_verdict
from .reported_kinds import api_service_verdict, autoscaler_verdict, condition_verdict, ingress_verdict, volume_verdict
from .services import service_verdict
from .simple_kinds import claim_verdict, definition_verdict, namespace_verdict
from .verdict import Object, Observed, Verdict, conditions
from .workloads import daemon_set_verdict, deployment_verdict, job_verdict, replica_set_verdict, stateful_set_verdict

with may_be_missing():
    import jmespath
    from jmespath.exceptions import JMESPathError, JMESPathTypeError

_AWAITED: dict[tuple[str, str], Callable[[Observed], Verdict]] = {
    ("apps", "Deployment"): deployment_verdict,
    ("apps", "StatefulSet"): stateful_set_verdict,
    ("apps", "DaemonSet"): daemon_set_verdict,
    ("batch", "Job"): job_verdict,
    ("", "Pod"): pod_verdict,
    ("", "PersistentVolumeClaim"): claim_verdict,
    ("", "Service"): service_verdict,
    ("", "Namespace"): namespace_verdict,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): definition_verdict,
}
# `apply` only reports on these. Many work without ever saying so, and playbooks rely on it not waiting for them.
_REPORTED: dict[tuple[str, str], Callable[[Observed], Verdict]] = {
    ("apps", "ReplicaSet"): replica_set_verdict,
    ("", "ReplicationController"): replica_set_verdict,
    ("", "PersistentVolume"): volume_verdict,
    ("autoscaling", "HorizontalPodAutoscaler"): autoscaler_verdict,
    ("networking.k8s.io", "Ingress"): ingress_verdict,
    ("apiregistration.k8s.io", "APIService"): api_service_verdict,
}
_EVALUATORS = _AWAITED | _REPORTED
_NOTHING_TO_WAIT_FOR = {
    "": ("ConfigMap", "Endpoints", "Secret", "ServiceAccount", "LimitRange", "ResourceQuota", "PodTemplate"),
    "admissionregistration.k8s.io": (
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
    ),
    "batch": ("CronJob",),
    "coordination.k8s.io": ("Lease",),
    "discovery.k8s.io": ("EndpointSlice",),
    "networking.k8s.io": ("NetworkPolicy", "IngressClass"),
    "node.k8s.io": ("RuntimeClass",),
    "policy": ("PodDisruptionBudget",),
    "rbac.authorization.k8s.io": ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
    "scheduling.k8s.io": ("PriorityClass",),
    "storage.k8s.io": ("StorageClass", "CSIDriver"),
}


@dataclass(frozen=True)
class Rule:
    """A user's JMESPath expressions over the live object."""

    ready_when: str = ""
    failed_when: str = ""


def syntax_error(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except JMESPathError as error:
        return str(error).partition("\n")[0].rstrip(":")
    return ""


def is_awaited(group: str, kind: str) -> bool:
    """Whether `apply` waits for this kind without a rule."""
    return (group, kind) in _AWAITED or kind in _NOTHING_TO_WAIT_FOR.get(group, ())


def evaluate(observed: Observed, rule: Rule | None = None) -> Verdict:
    body, rule = observed.body, rule or Rule()
    if not body:
        return Verdict("absent", "it does not exist")
    if body["metadata"].get("deletionTimestamp"):
        return Verdict("pending", "it is being deleted")
    group, kind = body["apiVersion"].rpartition("/")[0], body["kind"]
    if lagging := _unobserved(observed, must_report=group == "apps"):
        # A Deployment whose ReplicaSet is refused never reports the new generation.
        refusal = last_refusal(observed) if (group, kind) == ("apps", "Deployment") else None
        stuck = refusal and refusal.refused_kind == "ReplicaSet"
        return (stuck and refusal_verdict(observed, lagging.reason, lagging.evidence)) or lagging
    try:
        if rule.failed_when and _holds(rule.failed_when, body):
            return Verdict("failed", f"failed_when holds: {rule.failed_when}")
        if rule.ready_when:
            return _by_rule(observed, rule.ready_when)
    except JMESPathError as error:
        return Verdict("unknown", f"its rule cannot be evaluated: {error}")
    if evaluator := _EVALUATORS.get((group, kind)):
        return evaluator(observed)
    if kind in _NOTHING_TO_WAIT_FOR.get(group, ()):
        return Verdict("ready", f"a {kind} has nothing to wait for")
    if reported := condition_verdict(observed):
        return reported
    lacks = "Ready condition" if observed.status else "status"
    return Verdict("unknown", f"there is no evaluator for {kind}, and it has no {lacks}; give it a ready_when rule")


def _by_rule(observed: Observed, ready_when: str) -> Verdict:
    if _holds(ready_when, observed.body):
        return Verdict("ready", f"ready_when holds: {ready_when}")
    return Verdict(
        "pending", f"ready_when does not hold{'' if observed.status else ' (it has no status)'}: {ready_when}"
    )


def _holds(expression: str, body: Object) -> bool:
    try:
        return bool(jmespath.search(expression, body))
    except (JMESPathTypeError, TypeError):  # A function was given a field that is not there yet.
        return False


def _unobserved(observed: Observed, must_report: bool) -> Verdict | None:
    """A status that describes an older spec proves nothing about this one."""
    generation = observed.body["metadata"].get("generation")
    ready = conditions(observed.body, "Ready")
    reported = [holder.get("observedGeneration") for holder in (observed.status, *ready)]
    # Some controllers report a string, and a few a hash, which cannot be compared.
    seen = [int(str(value)) for value in reported if str(value).isdecimal()] or ([0] if must_report else [])
    if generation and seen and min(seen) < generation:
        evidence = {"generation": generation, "observedGeneration": min(seen)}
        return Verdict("pending", f"its observedGeneration is {min(seen)}, behind generation {generation}", evidence)
    return None
