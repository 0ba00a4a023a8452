"""Pieces that several workloads share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._kube.merging import merged
from ..._kube.objects import Object, dig
from ..inputs.settings import Secret
from ..upstream import release
from .context import Context

_SECCOMP = {"type": "RuntimeDefault"}
CONFINED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "seccompProfile": _SECCOMP}
HARDENED = {"runAsNonRoot": True, **CONFINED}
READ_ONLY_ROOT = {"readOnlyRootFilesystem": True}
# For the pods that run Agents' code or hold secrets.
UNPRIVILEGED_POD = {
    "automountServiceAccountToken": False,
    "securityContext": {"runAsNonRoot": True, "seccompProfile": _SECCOMP, "fsGroup": 2000},
}
STARTS_QUICKLY = {"initialDelaySeconds": 1, "periodSeconds": 2, "failureThreshold": 15}


def container(name: str, image: str, cpu: str, memory: str, memory_limit: str = "", **fields: Any) -> Object:
    resources = {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory_limit or memory}}
    stated = {key: value for key, value in fields.items() if value}
    return {"name": name, "image": image, "imagePullPolicy": "IfNotPresent", "resources": resources, **stated}


def probe(port: int, **timing: int) -> Object:
    return {"httpGet": {"path": "/healthz", "port": port}, **timing}


def mount(name: str, path: str, *, read_only: bool = True) -> Object:
    return {"name": name, "mountPath": path, **({"readOnly": True} if read_only else {})}


def env(**values: str) -> list[Object]:
    return [{"name": name, "value": value} for name, value in values.items()]


def env_from_fields(**paths: str) -> list[Object]:
    return [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in paths.items()]


def projection(kind: str, name: str, files: Iterable[tuple[str, str]]) -> Object:
    """`files` pairs each key with its file's name."""
    return {kind: {"name": name, "items": [{"key": key, "path": path} for key, path in files]}}


def secret_projections(
    own_secret: str, key_prefix: str, secrets: Iterable[Secret], *, grouped: bool = False
) -> list[Object]:
    """One file for each secret, literals first. With `grouped`, a user's Secret is one source for all its keys."""
    own: list[tuple[str, str]] = []
    theirs: dict[str, tuple[str, list[tuple[str, str]]]] = {}
    for secret in secrets:
        if source := secret.source:
            _, files = theirs.setdefault(source.secret if grouped else secret.name, (source.secret, []))
            files.append((source.key, secret.name))
        else:
            own.append((key_prefix + secret.name, secret.name))
    return [projection("secret", name, files) for name, files in [(own_secret, own), *theirs.values()] if files]


def pod_spec(context: Context, tier: str, **fields: Any) -> Object:
    pull_secrets = [{"name": name} for name in context.settings.pull_secrets]
    extra = {"imagePullSecrets": pull_secrets} if pull_secrets else {}
    return {"priorityClassName": context.settings.priority_class(tier), **extra, **fields}


def workload(context: Context, kind: str, name: str, annotations: dict[str, str], pod: Object, **spec: Any) -> Object:
    settings = context.settings
    if resources := settings.resources.get(name):
        pod = {**pod, "containers": [merged(main, {"resources": resources}, {}) for main in pod["containers"]]}
    if name != release.REPO_CACHE:  # It runs where Sandboxes do.
        pod = {**pod, **settings.own_placement}
    metadata = {"labels": {**settings.instance.labels, "app": name}}
    template = {"metadata": {**metadata, "annotations": annotations} if annotations else metadata, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": name}}, **spec, "template": template}
    return context.object(kind, name, {release.VERSION_LABEL: release.VERSION}, spec=spec)


def service(context: Context, name: str, app: str, port: int, **spec: Any) -> Object:
    ports = [{"port": port, "targetPort": port}]
    return context.object("Service", name, spec={**spec, "selector": {"app": app}, "ports": ports})


def only_from_orchestrator(context: Context, name: str, pods: Object) -> Object:
    orchestrator = {"app": release.ORCHESTRATOR, release.INSTANCE_LABEL: context.settings.instance.name}
    ingress = [{"from": [{"podSelector": {"matchLabels": orchestrator}}]}]
    return context.object(
        "NetworkPolicy", name, spec={"podSelector": pods, "policyTypes": ["Ingress"], "ingress": ingress}
    )


def identity(context: Context, name: str, rules: Iterable[tuple[str, list[str], list[str]]]) -> list[Object]:
    """A ServiceAccount and its rights. A rule is a group, its resources and the verbs."""
    return [
        context.object("ServiceAccount", name),
        context.object("Role", name, rules=[{"apiGroups": [g], "resources": r, "verbs": v} for g, r, v in rules]),
        context.object(
            "RoleBinding",
            name,
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": context.settings.instance.namespace}],
        ),
    ]


def claim_spec(context: Context, live: Object | None) -> Object:
    return sized_claim_spec(context.settings.storage_class, context.settings.storage_size, live)


def sized_claim_spec(storage_class: str, size: str, live: Object | None) -> Object:
    """A setting that is unset keeps the live claim's value: neither class nor size can go back."""
    size = size or dig(live, "spec", "resources", "requests", "storage") or release.DEFAULT_VOLUME
    storage_class = storage_class or dig(live, "spec", "storageClassName")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return spec if storage_class is None else {**spec, "storageClassName": storage_class}
