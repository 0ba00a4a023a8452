"""Explains an object that is not ready: its pods' states, their events, a log tail and the likely cause."""

from __future__ import annotations

from .._readiness.pods import container_statuses, has_silent_node, is_ready
from .._readiness.verdict import Observed
from .client.cluster import Cluster
from .objects import Object, dig, is_terminating

_PODS, _EVENTS, _LOG_LINES = 3, 4, 20
_CAUSES = (
    ("exec format error", "the image is built for another architecture than the node's"),
    ("InvalidImageName", "the image reference is malformed"),
    ("ImagePull", "the image does not exist, or the node may not pull it. A name with no registry goes to Docker Hub"),
    ("CreateContainerConfigError", "the container's settings cannot be met; see the Secret, key or user named above"),
    ("credential bundle is not issued", "the pod's certificate has not been signed"),
    ("FailedMount", "a Secret, ConfigMap or volume that the pod mounts is missing"),
    ("OOMKilled", "the container ran out of memory"),
    ("violates PodSecurity", "the namespace's Pod Security level refuses this pod"),
    ("exceeded quota", "the namespace's quota has no room for it"),
    ("unbound immediate PersistentVolumeClaims", "no volume was provisioned; check the claim's storage class"),
    ("FailedScheduling", "no node can take the pod"),
    ("exit code", "the program stopped by itself; its log says why"),
    ("probe failed", "the program runs but does not pass its probe"),
    ("It has no pod", "a quota, an admission rule or the selector keeps its pods from being made"),
)


def diagnose(cluster: Cluster, observed: Observed) -> str:
    subject = observed.body
    if not subject:
        return ""
    lines = _event_lines(observed, subject, "")
    pods = [subject] if subject["kind"] == "Pod" else observed.pods
    for pod in sorted(pods, key=lambda pod: (is_terminating(pod), is_ready(pod)))[:_PODS]:
        if not cluster.learn_secrets_of(pod):
            lines.append(f"Pod {pod['metadata']['name']} is not shown, since reading its Secrets to mask them failed.")
            continue
        lines += _pod_lines(cluster, pod) + (_event_lines(observed, pod, "  ") if pod is not subject else [])
    if not pods and dig(subject, "spec", "template"):
        lines.append("It has no pod.")
    text = cluster.client.redactor.scrub_log("\n".join(lines))
    # Events can be about a trouble that has passed, so the containers' own states speak first.
    states = "\n".join(line for line in text.splitlines() if line.startswith(("  container ", "    ")))
    evidences = (observed.dry_run_refusal,) if observed.dry_run_refusal else (states, text)
    cause = next((cause for evidence in evidences for sign, cause in _CAUSES if sign in evidence), "")
    if silent := next(filter(has_silent_node, pods), None):
        cause = f"node {dig(silent, 'spec', 'nodeName')} is down"
    return f"{text}\nLikely cause: {cause}." if cause else text


def _pod_lines(cluster: Cluster, pod: Object) -> list[str]:
    node = dig(pod, "spec", "nodeName")
    phase = "Terminating" if is_terminating(pod) else dig(pod, "status", "phase")
    lines = [f"Pod {pod['metadata']['name']}: {phase}, {f'on node {node}' if node else 'on no node'}"]
    statuses = container_statuses(pod)
    for status in statuses:
        lines.append(f"  container {status['name']} ({status['image']}): {_state(status)}")
    troubled = (s for s in statuses if not s.get("ready") and (s.get("restartCount") or "waiting" not in s["state"]))
    if first := next(troubled, None):
        name = first["name"]
        log = cluster.log(pod, name, lines=_LOG_LINES) or cluster.log(pod, name, lines=_LOG_LINES, previous=True)
        if log.strip():
            lines += [f"  last log lines of {name}:", *(f"    {line[:500]}" for line in log.splitlines())]
    return lines


def _state(status: Object) -> str:
    word = next(iter(status["state"]), "unknown")
    details = status["state"].get(word, {})
    parts = [details.get("reason") or word, "ready" if status.get("ready") else "not ready"]
    if status.get("restartCount"):
        parts.append(f"{status['restartCount']} restarts")
    ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated")
    if ended and (ended.get("exitCode") or status.get("restartCount")):
        parts.append(f"last exit code {ended.get('exitCode')} ({ended.get('reason')})")
    return ", ".join(parts) + (f": {details['message']}" if details.get("message") else "")


def _event_lines(observed: Observed, subject: Object, indent: str) -> list[str]:
    return [f"{indent}event {e.get('reason')}: {e.get('message')}" for e in observed.events_of(subject)[-_EVENTS:]]
